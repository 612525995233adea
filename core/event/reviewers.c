#include "core/event/reviewers.h"

#define CLAIMED "claimed by the pack"

const char *review_verdict_phrase(enum review_verdict verdict)
{
	static const char *const phrases[] = { "commented", "approved", "changes requested" };

	return phrases[verdict];
}

const char *reviewer_trust(const struct review_event *review)
{
	if (text_equal(review->signature, SIGNATURE_CLAIMED))
		return CLAIMED;
	return text_equal(review->signature, "trusted")	    ? "signed"
	       : text_equal(review->signature, "unknown")   ? "unknown signer"
	       : text_equal(review->signature, "unchecked") ? "signature unchecked"
							    : "unsigned";
}

char *reviewer_label(const struct review_event *review)
{
	return xasprintf("%s (%s)", review->reviewer, reviewer_trust(review));
}

/* What is loaded into a pack has the pack's hash, which nothing inside the pack can have. */
static bool is_claimed(const struct journal_event *event, const char *pack)
{
	const struct note_event *note = &event->note;

	if (event->type == EVENT_REVIEW)
		return !text_equal(event->review.loaded_in, pack);
	return event->type == EVENT_NOTE && !text_ends(note->loaded ?: "", pack) &&
	       ((note->loaded && *note->loaded) || strcasestr(note->author ?: "", "signed)"));
}

static void relabel(const char **name, const char *label)
{
	scoped_free char *text = NULL;
	int length = (int)strcspn(*name, "(<");

	while (length && (*name)[length - 1] == ' ')
		length--;
	text = xasprintf("%.*s%s", length, *name, label);
	schema_set_text(name, text);
}

struct journal_event *reviewer_as_claimed(const struct journal_event *event, const char *pack)
{
	struct journal_event *copy;

	if (!pack || !is_claimed(event, pack))
		return NULL;
	copy = journal_event_copy(event);
	if (copy->type == EVENT_NOTE) {
		relabel(&copy->note.author, " (" CLAIMED ")");
	} else {
		relabel(&copy->review.reviewer, "");
		schema_set_text(&copy->review.signature, SIGNATURE_CLAIMED);
	}
	return copy;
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
