/*
 * The diff of what is left may place or group its lines differently, so lines are matched by their
 * text, and equal lines by their order.
 */
#include "core/review/revert_marks.h"

#define UNMATCHED '?'

/* The lines that stay and have one key. */
struct equal_lines {
	struct buffer marks;
	size_t accepted, count_after, next;
};

static void equal_lines_free(void *lines)
{
	buffer_free(&((struct equal_lines *)lines)->marks);
	free(lines);
}

static void index_kept_lines(struct table *by_key, const struct change *change,
			     const struct change *plan)
{
	const uint64_t *key = change->line_keys;

	for (size_t i = 0; i < change->hunk_count; i++) {
		const struct hunk *hunk = &change->hunks[i];

		for (size_t line = 0; line < hunk->added + hunk->removed; line++, key++) {
			struct equal_lines *equal = table_get(by_key, NUMBER_KEY(*key));

			if (hunk_mark(&plan->hunks[i], line) != 'y')
				continue;
			if (!equal) {
				equal = xcalloc(1, sizeof(*equal));
				table_put(by_key, NUMBER_KEY(*key), equal);
			}
			buffer_add_byte(&equal->marks, hunk_mark(hunk, line) == 'y' ? 'y' : '-');
			equal->accepted += hunk_mark(hunk, line) == 'y';
		}
	}
}

static char next_mark(struct equal_lines *equal)
{
	if (!equal)
		return UNMATCHED;
	if (equal->count_after == equal->marks.length)
		return equal->marks.data[equal->next++];
	return equal->accepted == equal->marks.length ? 'y' : '-';
}

static void accept_lines(struct marks *marks, struct hunk *hunk, const char *letters)
{
	/* An unmatched line was context before, and goes with a hunk that is otherwise accepted. */
	if (strchr(letters, 'y') && !strchr(letters, '-')) {
		marks_set(marks, hunk, 0, SIZE_MAX, 'y');
		return;
	}
	for (const char *run = letters; (run = strchr(run, 'y')); run += strspn(run, "y"))
		marks_set(marks, hunk, (size_t)(run - letters), strspn(run, "y"), 'y');
}

static bool was_kind_accepted(const struct change *change, enum hunk_kind kind)
{
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		if (hunk->kind == kind)
			return hunk_is_chosen(hunk);
	return false;
}

static void carry(struct marks *marks, const struct change *change, const struct table *by_key,
		  const struct change *rest)
{
	const uint64_t *key = rest->line_keys;
	scoped_table old_ids = { 0 };

	for (size_t i = 0; i < change->hunk_count; i++)
		table_put(&old_ids, change->hunks[i].id, NULL);
	for (size_t i = 0; i < rest->added + rest->removed; i++) {
		struct equal_lines *equal = table_get(by_key, NUMBER_KEY(key[i]));

		if (equal)
			equal->count_after++;
	}
	array_foreach(struct hunk, hunk, rest->hunks, rest->hunk_count) {
		scoped_buffer letters = { 0 };

		for (size_t line = 0; line < hunk->added + hunk->removed; line++, key++)
			buffer_add_byte(&letters, next_mark(table_get(by_key, NUMBER_KEY(*key))));
		if (hunk->kind != HUNK_TEXT && was_kind_accepted(change, hunk->kind))
			buffer_add_byte(&letters, 'y');
		if (!table_has(&old_ids, hunk->id))
			accept_lines(marks, hunk, buffer_text(&letters));
	}
}

int revert_carry_acceptances(struct marks *marks, const struct change *change,
			     const struct change *plan, const struct change *rest,
			     struct error *err)
{
	scoped_change opened = { 0 };
	struct table by_key = { 0 };
	bool has_accepted = false;

	for (size_t i = 0; i < change->hunk_count; i++)
		has_accepted |=
			hunk_is_chosen(&change->hunks[i]) && hunk_is_chosen(&plan->hunks[i]);
	if (!has_accepted)
		return 0;
	if (change_open_copy(&opened, rest, &marks->rejections.review->overlay, err) < 0)
		return -1;
	index_kept_lines(&by_key, change, plan);
	carry(marks, change, &by_key, &opened);
	table_free(&by_key, equal_lines_free);
	return 0;
}
