#include "tui/screens/review_diff_draw.h"

#include <string.h>

#include "core/review/word_diff.h"
#include "tui/output/format.h"
#include "tui/screens/review_tree.h"

static bool has_match(const struct row_writer *out, const char *text, size_t length)
{
	scoped_free char *line = out->highlight ? xstrndup(text, length) : NULL;

	return line && strcasestr(line, out->highlight);
}

/* Draws a part of the new side. */
static void draw_syntax(const struct diff_view *view, struct row_writer *out, enum look plain,
			const char *text, size_t length)
{
	const char *file = view->change->new.text.bytes.data;

	for (size_t at = (size_t)(text - file), stop = at + length, end; at < stop; at = end) {
		enum syntax_class class;

		end = stop;
		class = syntax_run(&view->syntax.classes, at, &end);
		row_bytes(out, theme_syntax_look(&view->canvas->theme, class, plain), file + at,
			  end - at);
	}
}

/* Removed and rejected lines get no syntax colours, and an added line's sign then stands out. */
static void draw_text(const struct diff_view *view, struct row_writer *out,
		      const struct diff_cell *cell, bool rejected)
{
	enum look plain = rejected	      ? LOOK_FAINT
			  : cell->sign == '+' ? LOOK_ADDED
			  : cell->sign == '-' ? LOOK_REMOVED
					      : LOOK_TEXT;
	size_t length, other_length = 0;
	const char *text = diff_view_line(view, cell->sign, cell->line, &length);
	const char *other = cell->sign != ' ' && cell->partner >= 0
				    ? diff_view_line(view, cell->sign == '+' ? '-' : '+',
						     (size_t)cell->partner, &other_length)
				    : NULL;
	bool changed[WORDS_LINE_MAX] = { false };
	/* A match is found only within text that is drawn in one piece. */
	bool has_syntax = view->syntax.classes.length && cell->sign != '-' && !rejected &&
			  !has_match(out, text + cell->from, cell->to - cell->from);
	bool by_words =
		other && !rejected && words_compare(changed, text, length, other, other_length);

	row_text(out, has_syntax && cell->sign == '+' ? LOOK_ADDED_WORD : plain,
		 (char[]){ cell->from ? ' ' : cell->sign, 0 });
	out->tab_origin = out->x;
	for (size_t at = cell->from, end; at < cell->to; at = end) {
		for (end = by_words ? at + 1 : cell->to;
		     end < cell->to && changed[end] == changed[at];)
			end++;
		if (by_words && changed[at])
			row_bytes(out, cell->sign == '+' ? LOOK_ADDED_WORD : LOOK_REMOVED_WORD,
				  text + at, end - at);
		else if (has_syntax)
			draw_syntax(view, out, plain, text + at, end - at);
		else
			row_bytes(out, plain, text + at, end - at);
	}
}

static bool is_new_line(const struct diff_view *view, const struct diff_row *row,
			const struct diff_cell *cell)
{
	return view->news && cell->mark >= 0 &&
	       view->news->is_new[view->news->hunks[view->parts[row->part].hunk].first +
				  (size_t)cell->mark];
}

static void draw_cell(const struct diff_view *view, struct row_writer out,
		      const struct diff_row *row, int side)
{
	const struct diff_cell *cell = &row->cells[side];
	char mark =
		(char)(cell->mark < 0 ? '-'
				      : hunk_mark(&view->change->hunks[view->parts[row->part].hunk],
						  (size_t)cell->mark));
	bool by_old_number = cell->sign == ' ' && view->side_by_side && side == 0;

	if (!cell->sign)
		return;
	mark_draw(&out, (char)(cell->from ? '-' : mark));
	if (cell->from)
		out.x += view->digits + 1;
	else
		row_printf(&out, LOOK_FAINT, "%*u%s", view->digits,
			   (by_old_number ? (uint32_t)cell->partner : cell->line) + 1,
			   is_new_line(view, row, cell) ? NEW_LINE_MARK : " ");
	draw_text(view, &out, cell, mark == 'n');
}

static char part_mark(const struct diff_view *view, const struct hunk_part *part)
{
	const struct hunk *hunk = &view->change->hunks[part->hunk];
	char mark = hunk_mark(hunk, part->first_mark);

	for (size_t i = 1; hunk->marks && hunk->marks[1] && i < part->mark_count; i++)
		if (hunk_mark(hunk, part->first_mark + i) != mark)
			return '~';
	return mark;
}

static void draw_row(const struct diff_view *view, struct row_writer out, size_t at)
{
	const struct diff_row *row = &view->rows[at];
	int right = out.right;

	if (row->note) {
		mark_draw(&out, (char)(row->part >= 0 && view->parts[row->part].row == at
					       ? part_mark(view, &view->parts[row->part])
					       : '-'));
		out.x++;
		row_text(&out, row->look, row->note);
		return;
	}
	out.right = view->side_by_side ? out.x + (view->width - 2) / 2 : right;
	draw_cell(view, out, row, 0);
	if (!view->side_by_side)
		return;
	out.x = out.right;
	out.right = right;
	row_text(&out, LOOK_BORDER, glyph(view->canvas, GLYPH_BAR));
	draw_cell(view, out, row, 1);
}

void diff_view_draw(struct diff_view *view, struct rect inside, bool focused, const char *query)
{
	size_t first, end;
	int32_t current;

	diff_syntax_follow(&view->syntax, view->change);
	if (view->width != inside.width) {
		view->width = inside.width;
		diff_view_build(view);
	}
	list_fit(&view->list, view->row_count, inside.height);
	diff_view_selected_rows(view, &first, &end);
	current = view->row_count ? MAX(view->rows[view->list.cursor].part, 0) : 0;
	for (size_t at = view->list.top;
	     at < MIN(view->row_count, view->list.top + (size_t)inside.height); at++) {
		struct row_writer out =
			row_start(view->canvas, inside, (int)(at - view->list.top),
				  at >= first && at < end ? LOOK_SELECTED : LOOK_TEXT);
		bool in_part = focused && view->rows[at].part == current;

		row_text(&out, LOOK_FOCUS,
			 focused && at == view->list.cursor ? glyph(view->canvas, GLYPH_FOLDED)
			 : in_part			    ? glyph(view->canvas, GLYPH_EDGE)
							    : " ");
		out.highlight = query;
		draw_row(view, out, at);
		view->rows[at].is_drawn = true;
	}
}
