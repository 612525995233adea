#include "core/event/reviewers.h"

const char *review_verdict_phrase(enum review_verdict verdict)
{
	static const char *const phrases[] = { "commented", "approved", "changes requested" };

	return phrases[verdict];
}

const char *reviewer_trust(const struct review_event *review)
{
	if (text_equal(review->signature, SIGNATURE_CLAIMED))
		return "claimed by the pack";
	return text_equal(review->signature, "trusted")	    ? "signed"
	       : text_equal(review->signature, "unknown")   ? "unknown signer"
	       : text_equal(review->signature, "unchecked") ? "signature unchecked"
							    : "unsigned";
}

char *reviewer_label(const struct review_event *review)
{
	return xasprintf("%s (%s)", review->reviewer, reviewer_trust(review));
}

void reviewers_list_acceptances(struct strlist *out, const struct timeline *timeline,
				const char *hunk)
{
	array_foreach(const struct loaded_review, review, timeline->reviews,
		      timeline->review_count) {
		const char *letters = field_text(review->about->accepted, hunk);
		scoped_free char *label =
			strchr(letters, 'y') ? reviewer_label(review->about) : NULL;

		if (label)
			strlist_adopt(out, xasprintf("Accepted%s by the reviewer %s",
						     letters[1] ? " in part" : "", label));
	}
}

bool review_is_outdated(const struct timeline *timeline, const struct review_event *review)
{
	return timeline->files_changed > review->packed;
}

void review_event_describe(struct buffer *out, const struct review_event *review, bool is_outdated)
{
	scoped_free char *label = reviewer_label(review);

	buffer_printf(out, "%s by %s", review_verdict_phrase(review->verdict), label);
	if (is_outdated)
		buffer_add_text(out, ", before the latest changes");
	if (review->summary && *review->summary)
		buffer_printf(out, ": %s", review->summary);
}
