#include "core/review/tried.h"

#include "core/event/describe.h"
#include "core/event/journal.h"
#include "core/review/marks.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/tree.h"

struct digest tried_base(const struct overlay *overlay)
{
	struct hasher *hasher = hasher_new();
	scoped_strlist lines = { 0 };

	table_foreach(entry, &overlay->bases.paths) {
		const struct base *base = &((const struct base_history *)entry->value)->now;
		const struct file_state *state = &base->state;

		/* An undo can record what the snapshot has anyway. */
		if (base->source == BASE_IN_SNAPSHOT || text_starts(entry->key, BESIDE_PREFIX) ||
		    (!state->kind && !snapshot_find(&overlay->snapshot, entry->key)) ||
		    git_path_is_inside(entry->key) ||
		    ignore_matches(&overlay->ignore, entry->key, state->kind == KIND_DIRECTORY))
			continue;
		strlist_adopt(&lines, xasprintf("%d %s %jd %s", state->kind, state->digest.hex,
						(intmax_t)(*state->digest.hex ? 0 : state->mtime),
						entry->key));
	}
	strlist_sort(&lines);
	hasher_add_text(hasher, overlay->setup.snapshot);
	for (size_t i = 0; i < lines.count; i++)
		hasher_add_text(hasher, lines.items[i]);
	for (size_t i = 0; i < PARTS_MAX && overlay->parts[i]; i++)
		hasher_add_text(hasher, tried_base(overlay->parts[i]).hex);
	return hasher_finish(hasher);
}

struct digest tried_accepted(const struct review *review, int64_t *hunks)
{
	struct hasher *hasher = hasher_new();

	*hunks = 0;
	array_foreach(const struct change, change, review->changes, review->count) {
		for (size_t i = 0; i < change->hunk_count && !change->ignored; i++) {
			const struct hunk *hunk = &change->hunks[i];

			if (!hunk_is_chosen(hunk))
				continue;
			++*hunks;
			hasher_add_text(hasher, hunk->id);
			for (const char *mark = hunk->marks; *mark; mark++)
				hasher_add(hasher, *mark == 'y' ? "y" : "-", 1);
		}
	}
	return hasher_finish(hasher);
}

const char *tried_why_stale(const struct try_event *try, const struct review *review,
			    const struct digest *base)
{
	int64_t hunks;

	if (review->overlay.session->pack)
		return "it ran before the pack was made";
	if (!text_equal(try->base, base->hex))
		return "the base has changed";
	return text_equal(try->accepted, tried_accepted(review, &hunks).hex)
		       ? NULL
		       : "what is accepted has changed";
}

void tried_describe(struct buffer *out, const struct try_event *try, const char *why_stale)
{
	if (why_stale)
		buffer_printf(out, "stale (%s); it ", why_stale);
	event_describe_try(out, try);
}

static struct journal_event *find_last(const struct session *session)
{
	struct error ignored;
	scoped_journal_walk walk = journal_walk(session->dir, &ignored);
	struct journal_event *last = NULL;
	const char *line;
	size_t length;

	while (walk.result == 0 && lines_next(&walk.lines, &line, &length) > 0) {
		/* Parsing every line would take far longer. */
		struct journal_event *event = memmem(line, length, "\"try\"", strlen("\"try\""))
						      ? journal_event_parse(line, length)
						      : NULL;

		if (event && event->type == EVENT_TRY) {
			journal_event_free(last);
			last = event;
		} else {
			journal_event_free(event);
		}
	}
	return last;
}

char *tried_describe_last(const struct session *session)
{
	scoped_event *last = find_last(session);
	scoped_review *review = NULL;
	scoped_marks marks = { 0 };
	struct buffer text = { 0 };
	struct digest base;
	struct error err;

	if (!last)
		return NULL;
	if (review_open(&review, session, &err) < 0 || marks_open(&marks, review, &err) < 0 ||
	    marks_attach_all(&marks, &err) < 0) {
		tried_describe(&text, &last->try, "the marks cannot be read");
		return buffer_take(&text);
	}
	base = tried_base(&review->overlay);
	tried_describe(&text, &last->try, tried_why_stale(&last->try, review, &base));
	return buffer_take(&text);
}
