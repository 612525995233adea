#include "tui/screens/review_diff.h"

#include <stdio.h>

#include "core/review/flags.h"
#include "tui/format.h"
#include "tui/screens/review_tree.h"
#include "tui/widgets/word_diff.h"

static const struct half no_half = { 0, 0, 0, 0, -1, -1 };

/* Context is read from the new side. Without its newline. */
static const char *text_of(const struct diff_view *view, char sign, size_t line, size_t *length)
{
	const char *text = text_lines(
		sign == '-' ? &view->change->old.text : &view->change->new.text, line, 1, length);

	*length -= *length && text[*length - 1] == '\n';
	return text;
}

/* The cursor's column, then for each side a mark, a number and a sign. */
static int text_width(const struct diff_view *view)
{
	int side = view->side_by_side ? (view->width - 2) / 2 : view->width - 1;

	return MAX(side - view->digits - 3, 8);
}

static struct diff_row *add_row(struct diff_view *view)
{
	struct diff_row *row = array_push(view->rows, view->row_count);

	*row = (struct diff_row){ .piece = (int32_t)view->piece_count - 1,
				  .halves = { no_half, no_half } };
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

static void add_lines(struct diff_view *view, struct half left, struct half right)
{
	struct half halves[2] = { left, right };
	bool unterminated = false;

	while (halves[0].sign || halves[1].sign) {
		struct diff_row *row = add_row(view);

		for (struct half *half = halves; half < halves + 2; half++) {
			size_t length;
			const char *text =
				half->sign ? text_of(view, half->sign, half->line, &length) : NULL;

			if (!text)
				continue;
			half->from = half->to;
			half->to += (uint32_t)text_fit(view->canvas, text + half->from,
						       length - half->from, text_width(view), true);
			row->halves[half - halves] = *half;
			unterminated |= half->sign != ' ' && text[length] != '\n';
			half->sign = (char)(half->to < length ? half->sign : 0);
		}
	}
	if (unterminated)
		add_note(view, LOOK_FAINT, "\\ no newline at the end of the file");
}

static void add_context(struct diff_view *view, size_t old_line, size_t new_line, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		/* For context, the partner is the old line's number. */
		const struct half half = { ' ', (uint32_t)(new_line + i), 0, 0,
					   -1,	(int32_t)(old_line + i) };

		add_lines(view, half, view->side_by_side ? half : no_half);
	}
}

static struct half half_of(const struct edit *edit, size_t first_mark, char sign, size_t i)
{
	bool old = sign == '-';

	if (i >= (old ? edit->old_count : edit->new_count))
		return no_half;
	return (struct half){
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
		add_lines(view, half_of(edit, first_mark, '-', i),
			  view->side_by_side ? half_of(edit, first_mark, '+', i) : no_half);
	for (size_t i = 0; i < edit->new_count && !view->side_by_side; i++)
		add_lines(view, half_of(edit, first_mark, '+', i), no_half);
}

static void add_piece(struct diff_view *view, struct piece piece, size_t part, size_t parts)
{
	const struct authors *authors = view->authors ? &view->authors[piece.hunk] : NULL;
	scoped_buffer header = { 0 };
	struct diff_row *row;

	piece.row = view->row_count;
	*array_push(view->pieces, view->piece_count) = piece;
	format_hunk(&header, view->change, &view->change->hunks[piece.hunk]);
	if (parts > 1)
		buffer_printf(&header, " part %zu of %zu", part + 1, parts);
	for (size_t i = 0; authors && i < authors->count; i++)
		buffer_printf(&header, "%s%.100s", i ? "; " : "  by ", authors->items[i].line);
	row = add_row(view);
	row->look = LOOK_HUNK;
	row->note = buffer_take(&header);
	for (size_t i = 0; !part && i < view->timeline->note_count; i++) {
		const struct reviewer_note *note = &view->timeline->notes[i];
		scoped_free char *text =
			text_equal(note->hunk, view->change->hunks[piece.hunk].id)
				? xasprintf("Note by %s: %s", note->author, note->text)
				: NULL;

		if (text)
			add_note(view, LOOK_WAITING, text);
	}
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
		add_piece(view, (struct piece){ index, 0, MAX(hunk->added + hunk->removed, 1), 0 },
			  0, 1);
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
			add_piece(
				view,
				(struct piece){ index, mark, edit->old_count + edit->new_count, 0 },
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
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		unsigned int flag = view->change->flags & 1U << bit;
		bool has_detail = flag == FLAG_SECRET && view->change->secret;
		scoped_free char *text =
			xasprintf("%s%s: %s%s%s", flag & FLAGS_HELD ? "held, " : "",
				  flag_texts[bit].name, flag_texts[bit].meaning,
				  has_detail ? ": " : "", has_detail ? view->change->secret : "");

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
	view->piece_count = 0;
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
	}
	for (size_t i = 0; change && i < change->hunk_count; i++)
		add_hunk(view, i);
	list_fit(&view->list, view->row_count, view->list.height);
}

const struct piece *diff_view_piece(const struct diff_view *view)
{
	return view->piece_count ? &view->pieces[MAX(view->rows[view->list.cursor].piece, 0)]
				 : NULL;
}

void diff_view_go(struct diff_view *view, size_t piece)
{
	size_t end = piece + 1 < view->piece_count ? view->pieces[piece + 1].row : view->row_count;

	view->list.cursor = piece < view->piece_count ? view->pieces[piece].row : 0;
	if (!piece)
		view->list.top = 0;
	else if (end > view->list.top + (size_t)view->list.height)
		view->list.top = view->list.cursor;
	list_fit(&view->list, view->row_count, view->list.height);
}

bool diff_view_find(struct diff_view *view, const char *query, long from_row, int step)
{
	for (long at = from_row; at >= 0 && at < (long)view->row_count; at += step) {
		for (const struct half *half = view->rows[at].halves;
		     half < view->rows[at].halves + 2; half++) {
			size_t length;
			const char *text =
				half->sign ? text_of(view, half->sign, half->line, &length) : NULL;
			scoped_free char *part =
				text ? xstrndup(text + half->from,
						MIN(length, half->to + strlen(query) - 1) -
							half->from)
				     : NULL;

			if (part && strcasestr(part, query)) {
				list_move(&view->list, at - (long)view->list.cursor);
				return true;
			}
		}
	}
	return false;
}

static void draw_text(const struct diff_view *view, struct row_writer *row_out,
		      const struct half *half, bool rejected)
{
	enum look plain = rejected	      ? LOOK_FAINT
			  : half->sign == '+' ? LOOK_ADDED
			  : half->sign == '-' ? LOOK_REMOVED
					      : LOOK_TEXT;
	size_t length, other_length = 0;
	const char *text = text_of(view, half->sign, half->line, &length);
	const char *other = half->sign != ' ' && half->partner >= 0
				    ? text_of(view, half->sign == '+' ? '-' : '+',
					      (size_t)half->partner, &other_length)
				    : NULL;
	bool changed[WORDS_LINE_MAX],
		by_words = other && !rejected &&
			   words_compare(changed, text, length, other, other_length);

	row_writer_text(row_out, plain, (char[]){ half->from ? ' ' : half->sign, 0 });
	row_out->tab_origin = row_out->x;
	for (size_t at = half->from, end; at < half->to; at = end) {
		for (end = by_words ? at + 1 : half->to;
		     end < half->to && changed[end] == changed[at];)
			end++;
		row_writer_bytes(row_out,
				 by_words && changed[at]
					 ? (half->sign == '+' ? LOOK_ADDED_WORD : LOOK_REMOVED_WORD)
					 : plain,
				 text + at, end - at);
	}
}

static void draw_half(const struct diff_view *view, struct row_writer row_out,
		      const struct diff_row *row, int side)
{
	const struct half *half = &row->halves[side];
	char mark = (char)(half->mark < 0
				   ? '-'
				   : hunk_mark(&view->change->hunks[view->pieces[row->piece].hunk],
					       (size_t)half->mark));
	bool by_old_number = half->sign == ' ' && view->side_by_side && side == 0;

	if (!half->sign)
		return;
	mark_draw(&row_out, (char)(half->from ? '-' : mark));
	if (half->from)
		row_out.x += view->digits + 1;
	else
		row_writer_printf(&row_out, LOOK_FAINT, "%*u ", view->digits,
				  (by_old_number ? (uint32_t)half->partner : half->line) + 1);
	draw_text(view, &row_out, half, mark == 'n');
}

static char piece_mark(const struct diff_view *view, const struct piece *piece)
{
	const struct hunk *hunk = &view->change->hunks[piece->hunk];
	char mark = hunk_mark(hunk, piece->first_mark);

	for (size_t i = 1; hunk->marks && hunk->marks[1] && i < piece->mark_count; i++)
		if (hunk_mark(hunk, piece->first_mark + i) != mark)
			return '~';
	return mark;
}

static void draw_row(const struct diff_view *view, struct row_writer row_out, size_t at)
{
	const struct diff_row *row = &view->rows[at];
	int right = row_out.right;

	if (row->note) {
		mark_draw(&row_out, (char)(row->piece >= 0 && view->pieces[row->piece].row == at
						   ? piece_mark(view, &view->pieces[row->piece])
						   : '-'));
		row_out.x++;
		row_writer_text(&row_out, row->look, row->note);
		return;
	}
	row_out.right = view->side_by_side ? row_out.x + (view->width - 2) / 2 : right;
	draw_half(view, row_out, row, 0);
	if (!view->side_by_side)
		return;
	row_out.x = row_out.right;
	row_out.right = right;
	row_writer_text(&row_out, LOOK_BORDER, glyph(view->canvas, GLYPH_BAR));
	draw_half(view, row_out, row, 1);
}

void diff_view_draw(struct diff_view *view, struct rect inside, bool focused, const char *query)
{
	int32_t current;

	if (view->width != inside.width) {
		view->width = inside.width;
		diff_view_build(view);
	}
	list_fit(&view->list, view->row_count, inside.height);
	current = view->row_count ? MAX(view->rows[view->list.cursor].piece, 0) : 0;
	for (size_t at = view->list.top;
	     at < MIN(view->row_count, view->list.top + (size_t)inside.height); at++) {
		struct row_writer row_out = row_writer_start(view->canvas, inside,
							     (int)(at - view->list.top), LOOK_TEXT);
		bool in_piece = focused && view->rows[at].piece == current;

		row_writer_text(&row_out, LOOK_FOCUS,
				focused && at == view->list.cursor
					? glyph(view->canvas, GLYPH_FOLDED)
				: in_piece ? glyph(view->canvas, GLYPH_EDGE)
					   : " ");
		row_out.highlight = query;
		draw_row(view, row_out, at);
	}
}

void diff_view_free(struct diff_view *view)
{
	forget_rows(view);
	free(view->rows);
	free(view->pieces);
	free(view->authors);
	table_free(&view->split, NULL);
}
