#include "tui/screens/review_diff.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "core/event/reviewers.h"
#include "core/review/flags.h"
#include "core/workspace/text_diff.h"
#include "tui/output/format.h"

#define FOLD_FROM 12 /* A hunk with fewer changed lines is always shown whole. */

static const struct diff_cell no_cell = { 0, 0, 0, 0, -1, -1 };

const char *diff_view_line(const struct diff_view *view, char sign, size_t line, size_t *length)
{
	const char *text = text_lines(
		sign == '-' ? &view->change->old.text : &view->change->new.text, line, 1, length);

	*length -= *length && text[*length - 1] == '\n';
	return text;
}

/* Subtracts the cursor column, and each side's mark, line number and sign. */
static int text_width(const struct diff_view *view)
{
	int side = view->side_by_side ? (view->width - 2) / 2 : view->width - 1;

	return MAX(side - view->digits - 3, 8);
}

static struct diff_row *add_row(struct diff_view *view)
{
	struct diff_row *row = array_push(view->rows, view->row_count);

	*row = (struct diff_row){ .part = (int32_t)view->part_count - 1,
				  .cells = { no_cell, no_cell } };
	return row;
}

static void add_note(struct diff_view *view, enum look look, const char *text)
{
	for (size_t at = 0, length = strlen(text), part; at < length; at += part) {
		struct diff_row *row = add_row(view);

		part = text_fit_words(view->canvas, text + at, length - at,
				      MAX(view->width - 4, 8));
		row->look = look;
		row->note = xstrndup(text + at, part);
	}
}

/* Whether a note on some lines belongs after the row with these cells. */
static bool is_due(const struct placed_note *note, const struct diff_cell *cells)
{
	const struct edit *lines = &note->lines;

	array_foreach(const struct diff_cell, cell, cells, 2)
		if (lines->new_count
			    ? is_one_of(cell->sign, "+ ") &&
				      cell->line + 1 >= lines->new_start + lines->new_count
			    : cell->sign == '-' &&
				      cell->line + 1 >= lines->old_start + lines->old_count)
			return true;
	return false;
}

/*
 * Adds notes of a hunk that are not yet shown: those on the whole hunk, those whose last line is in
 * `cells` unless that is NULL, and at the hunk's end all others.
 */
static void add_user_notes(struct diff_view *view, const char *hunk, const struct diff_cell *cells,
			   bool is_end)
{
	size_t count = 0;
	const struct placed_note *notes =
		view->notes ? notes_on_path(view->notes, view->change->path, &count) : NULL;

	for (size_t i = 0; i < count; i++) {
		const struct placed_note *note = &notes[i];
		scoped_free char *text = NULL;
		size_t row = view->row_count;

		if (!text_equal(note->hunk, hunk) ||
		    table_has(&view->notes_shown, NUMBER_KEY(note->seq)) ||
		    (!is_end && note_has_selection(note->about) && !(cells && is_due(note, cells))))
			continue;
		table_put(&view->notes_shown, NUMBER_KEY(note->seq), NULL);
		text = format_note(note);
		add_note(view,
			 note->state == NOTE_UNCHANGED ? LOOK_WAITING
			 : note->state == NOTE_CHANGED ? LOOK_WARNING
						       : LOOK_FAINT,
			 text);
		while (row < view->row_count)
			view->rows[row++].note_seq = note->seq;
	}
}

/* Adds the row for the lines that were just folded, and the withdrawals before line `end`. */
static void add_pending(struct diff_view *view, size_t end)
{
	scoped_buffer text = { 0 };

	if (view->folded)
		buffer_printf(&text, "... %zu line%s that you have seen", view->folded,
			      plural(view->folded));
	if (view->folded_rejected)
		buffer_printf(&text, ", of which you had rejected %zu", view->folded_rejected);
	add_note(view, LOOK_FAINT, buffer_text(&text));
	view->folded = view->folded_rejected = 0;
	while (view->news && view->withdrawals_shown < view->news->withdrawal_count &&
	       view->news->withdrawals[view->withdrawals_shown].line < end) {
		const struct withdrawal *withdrawal =
			&view->news->withdrawals[view->withdrawals_shown++];

		buffer_truncate(&text, 0);
		format_withdrawal(&text, withdrawal);
		add_note(view, LOOK_WARNING, text.data);
		view->rows[view->row_count - 1].withdrawal = withdrawal;
	}
}

/* Returns true if the cells are seen lines that are far from anything new, and counts them. */
static bool fold(struct diff_view *view, const struct diff_cell cells[2])
{
	size_t index = view->parts[view->part_count - 1].hunk, end = 0;
	const struct hunk *hunk = &view->change->hunks[index];
	bool is_folded =
		view->news->hunks[index].is_new && hunk->added + hunk->removed >= FOLD_FROM;

	array_foreach(const struct diff_cell, cell, cells, 2) {
		if (!cell->sign)
			continue;
		end = cell->sign == '-' ? end : (size_t)cell->line + 1;
		is_folded &= cell->mark >= 0 &&
			     !news_are_near(view->news, index, (size_t)cell->mark,
					    cell->sign == '+' ? cell->line : SIZE_MAX);
	}
	for (int side = 0; is_folded && side < 2; side++) {
		view->folded += cells[side].mark >= 0;
		view->folded_rejected +=
			cells[side].mark >= 0 && hunk_mark(hunk, (size_t)cells[side].mark) == 'n';
	}
	if (!is_folded && (cells[0].sign || cells[1].sign))
		add_pending(view, end);
	return is_folded;
}

static void add_lines(struct diff_view *view, struct diff_cell left, struct diff_cell right)
{
	struct diff_cell cells[2] = { left, right };
	bool unterminated = false;

	if (view->news && fold(view, cells))
		return;
	while (cells[0].sign || cells[1].sign) {
		struct diff_row *row = add_row(view);

		array_foreach(struct diff_cell, cell, cells, 2) {
			size_t length;
			const char *text =
				cell->sign ? diff_view_line(view, cell->sign, cell->line, &length)
					   : NULL;

			if (!text)
				continue;
			cell->from = cell->to;
			cell->to += (uint32_t)text_fit(view->canvas, text + cell->from,
						       length - cell->from, text_width(view), true);
			row->cells[cell - cells] = *cell;
			unterminated |= cell->sign != ' ' && text[length] != '\n';
			cell->sign = (char)(cell->to < length ? cell->sign : 0);
		}
	}
	if (unterminated)
		add_note(view, LOOK_FAINT, "\\ no newline at the end of the file");
	cells[0] = left;
	cells[1] = right;
	add_user_notes(view, view->change->hunks[view->parts[view->part_count - 1].hunk].id, cells,
		       false);
}

static void add_context(struct diff_view *view, size_t old_line, size_t new_line, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		/* For context, the partner is the old line's number. */
		const struct diff_cell cell = { ' ', (uint32_t)(new_line + i), 0, 0,
						-1,  (int32_t)(old_line + i) };

		add_lines(view, cell, view->side_by_side ? cell : no_cell);
	}
}

static struct diff_cell cell_of(const struct edit *edit, size_t first_mark, char sign, size_t i)
{
	bool old = sign == '-';

	if (i >= (old ? edit->old_count : edit->new_count))
		return no_cell;
	return (struct diff_cell){
		sign,
		(uint32_t)((old ? edit->old_start : edit->new_start) + i),
		0,
		0,
		(int32_t)(first_mark + (old ? 0 : edit->old_count) + i),
		i < MIN(edit->old_count, edit->new_count)
			? (int32_t)((old ? edit->new_start : edit->old_start) + i)
			: -1,
	};
}

static void add_edit(struct diff_view *view, const struct edit *edit, size_t first_mark)
{
	for (size_t i = 0; i < MAX(edit->old_count, edit->new_count); i++)
		add_lines(view, cell_of(edit, first_mark, '-', i),
			  view->side_by_side ? cell_of(edit, first_mark, '+', i) : no_cell);
	for (size_t i = 0; i < edit->new_count && !view->side_by_side; i++)
		add_lines(view, cell_of(edit, first_mark, '+', i), no_cell);
}

static void add_part(struct diff_view *view, struct hunk_part part, size_t index, size_t parts)
{
	const struct authors *authors = view->authors ? &view->authors[part.hunk] : NULL;
	scoped_buffer header = { 0 };
	scoped_strlist accepted = { 0 };
	struct diff_row *row;

	if (!index && view->change->hunks[part.hunk].kind == HUNK_TEXT)
		add_pending(view,
			    hunk_range(view->change, &view->change->hunks[part.hunk]).new_start);
	else
		add_pending(view, 0);
	part.row = view->row_count;
	*array_push(view->parts, view->part_count) = part;
	format_hunk(&header, view->change, &view->change->hunks[part.hunk]);
	if (parts > 1)
		buffer_printf(&header, " part %zu of %zu", index + 1, parts);
	for (size_t i = 0; authors && i < authors->count; i++)
		buffer_printf(&header, "%s%.100s", i ? "; " : "  by ", authors->items[i].line);
	row = add_row(view);
	row->look = LOOK_HUNK;
	row->note = buffer_take(&header);
	if (view->change->hunks[part.hunk].is_rewritten && !index)
		add_note(view, LOOK_WARNING,
			 "Rewritten since you rejected it: accept it, or reject it again");
	if (view->timeline && !index)
		reviewers_list_acceptances(&accepted, view->timeline,
					   view->change->hunks[part.hunk].id);
	for (size_t i = 0; i < accepted.count; i++)
		add_note(view, LOOK_FAINT, accepted.items[i]);
	add_user_notes(view, view->change->hunks[part.hunk].id, NULL, false);
}

static void add_link(struct diff_view *view, const struct side *side, enum look look)
{
	scoped_free char *text = xasprintf("%s link to %s", look == LOOK_ADDED ? "+" : "-",
					   buffer_text(&side->text.bytes));

	if (side->state.kind == KIND_SYMLINK)
		add_note(view, look, text);
}

static void add_hunk(struct diff_view *view, size_t index)
{
	const struct hunk *hunk = &view->change->hunks[index];
	size_t parts = table_has(&view->split, hunk->id) ? hunk->edit_count : 1, mark = 0, old_line;
	struct edit range;

	if (parts == 1)
		add_part(view,
			 (struct hunk_part){ index, 0, MAX(hunk->added + hunk->removed, 1), 0 }, 0,
			 1);
	if (hunk->kind == HUNK_WHOLE) {
		add_link(view, &view->change->old, LOOK_REMOVED);
		add_link(view, &view->change->new, LOOK_ADDED);
	}
	if (hunk->kind != HUNK_TEXT)
		return;
	range = hunk_range(view->change, hunk);
	old_line = range.old_start;
	for (size_t i = 0; i < hunk->edit_count; i++) {
		const struct edit *edit = &view->change->edits.items[hunk->first_edit + i];
		size_t before = edit->old_start - old_line;

		if (parts > 1)
			add_part(view,
				 (struct hunk_part){ index, mark, edit->old_count + edit->new_count,
						     0 },
				 i, parts);
		add_context(view, old_line, edit->new_start - before, before);
		add_edit(view, edit, mark);
		mark += edit->old_count + edit->new_count;
		old_line = edit->old_start + edit->old_count;
	}
	mark = range.old_start + range.old_count - old_line;
	add_context(view, old_line, range.new_start + range.new_count - mark, mark);
}

static void add_flags(struct diff_view *view)
{
	scoped_buffer overlap = { 0 };

	if (view->overlaps && format_overlap(&overlap, view->overlaps, view->change->path))
		add_note(view, LOOK_WAITING, overlap.data);
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		unsigned int flag = view->change->flags & 1U << bit;
		scoped_free char *text = format_flag(view->change, bit);

		if (flag)
			add_note(view,
				 flag & (FLAGS_HELD | FLAG_CONFLICT) ? LOOK_DENIED : LOOK_WARNING,
				 text);
	}
}

static void forget_rows(struct diff_view *view)
{
	while (view->row_count)
		free(view->rows[--view->row_count].note);
	view->part_count = 0;
}

static void find_anchor(struct diff_view *view)
{
	struct diff_selection *selection = &view->selection;
	bool is_same = selection->is_active && view->change &&
		       text_equal(selection->old.hex, view->change->old.state.digest.hex) &&
		       text_equal(selection->new.hex, view->change->new.state.digest.hex);

	selection->is_active = false;
	for (size_t at = 0; is_same && at < view->row_count && !selection->is_active; at++) {
		selection->anchor_row = at;
		array_foreach(const struct diff_cell, cell, view->rows[at].cells, 2)
			selection->is_active |= cell->sign == selection->anchor.sign &&
						cell->line == selection->anchor.line;
	}
}

void diff_view_build(struct diff_view *view)
{
	const struct change *change = view->change;

	forget_rows(view);
	if (change) {
		view->digits = MAX(snprintf(NULL, 0, "%zu",
					    MAX(change->old.text.count, change->new.text.count)),
				   3);
		add_flags(view);
		add_user_notes(view, "", NULL, true);
	}
	for (size_t i = 0; change && i < change->hunk_count; i++) {
		if (view->news && !news_include(view->news, view->notes, change, &change->hunks[i]))
			continue;
		add_hunk(view, i);
		add_pending(view, 0);
		add_user_notes(view, change->hunks[i].id, NULL, true);
	}
	add_pending(view, SIZE_MAX);
	view->withdrawals_shown = 0;
	table_free(&view->notes_shown, NULL);
	find_anchor(view);
	list_fit(&view->list, view->row_count, view->list.height);
}

void diff_view_update_notes(struct diff_view *view)
{
	int32_t part = view->row_count ? view->rows[view->list.cursor].part : -1;
	size_t offset = part < 0 ? 0 : view->list.cursor - view->parts[part].row;

	diff_view_build(view);
	if (part < 0 || (size_t)part >= view->part_count)
		return;
	view->list.cursor = view->parts[part].row;
	while (offset-- && view->list.cursor + 1 < view->row_count &&
	       view->rows[view->list.cursor + 1].part == part)
		view->list.cursor++;
	list_fit(&view->list, view->row_count, view->list.height);
}

bool diff_view_select(struct diff_view *view)
{
	for (size_t at = view->list.cursor; at < view->row_count; at++) {
		const struct diff_cell *cells = view->rows[at].cells;

		if (!cells[0].sign && !cells[1].sign)
			continue;
		list_move(&view->list, (long)(at - view->list.cursor));
		view->selection = (struct diff_selection){ true, cells[!cells[0].sign], at,
							   view->change->old.state.digest,
							   view->change->new.state.digest };
		return true;
	}
	return false;
}

void diff_view_selected_rows(const struct diff_view *view, size_t *first, size_t *end)
{
	const struct diff_selection *selection = &view->selection;

	*first = MIN(selection->anchor_row, view->list.cursor);
	*end = selection->is_active ? MAX(selection->anchor_row, view->list.cursor) + 1 : *first;
}

const struct hunk_part *diff_view_part(const struct diff_view *view)
{
	return view->part_count ? &view->parts[MAX(view->rows[view->list.cursor].part, 0)] : NULL;
}

void diff_view_go(struct diff_view *view, size_t part)
{
	size_t end = part + 1 < view->part_count ? view->parts[part + 1].row : view->row_count;

	view->list.cursor = part < view->part_count ? view->parts[part].row : 0;
	if (!part)
		view->list.top = 0;
	else if (end > view->list.top + (size_t)view->list.height)
		view->list.top = view->list.cursor;
	list_fit(&view->list, view->row_count, view->list.height);
}

static void reshape(struct diff_view *view)
{
	const struct hunk_part *part = diff_view_part(view);
	size_t index = part ? (size_t)(part - view->parts) : 0;

	diff_view_build(view);
	diff_view_go(view, index);
}

bool diff_view_split(struct diff_view *view)
{
	const struct hunk_part *part = diff_view_part(view);

	if (!part || view->change->hunks[part->hunk].edit_count < 2)
		return false;
	table_put(&view->split, view->change->hunks[part->hunk].id, NULL);
	reshape(view);
	return true;
}

void diff_view_toggle_sides(struct diff_view *view)
{
	view->side_by_side = !view->side_by_side;
	reshape(view);
}

bool diff_view_find(struct diff_view *view, const char *query, long from_row, int step)
{
	for (long at = from_row; at >= 0 && at < (long)view->row_count; at += step) {
		for (const struct diff_cell *cell = view->rows[at].cells;
		     cell < view->rows[at].cells + 2; cell++) {
			size_t length;
			const char *text =
				cell->sign ? diff_view_line(view, cell->sign, cell->line, &length)
					   : NULL;
			scoped_free char *part =
				text ? xstrndup(text + cell->from,
						MIN(length, cell->to + strlen(query) - 1) -
							cell->from)
				     : NULL;

			if (part && strcasestr(part, query)) {
				list_move(&view->list, at - (long)view->list.cursor);
				return true;
			}
		}
	}
	return false;
}

void diff_view_free(struct diff_view *view)
{
	forget_rows(view);
	diff_syntax_free(&view->syntax);
	free(view->rows);
	free(view->parts);
	free(view->authors);
	table_free(&view->split, NULL);
}
