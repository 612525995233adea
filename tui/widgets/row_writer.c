#include "tui/widgets/row_writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "core/util/escape.h"
#include "core/util/utf8.h"

#define TAB_WIDTH 4

/* One character as it will be shown. */
struct shape {
	size_t bytes;
	int width;
	wchar_t cluster[3];
	char stand_in[16]; /* Empty, unless it has to be escaped. */
};

const char *glyph(const struct canvas *canvas, enum glyph which)
{
	static const char *const glyphs[][2] = {
		{ "+", "✓" }, { "x", "✗" }, { "~", "…" }, { ">", "▸" }, { "v", "▾" },
		{ "-", "·" }, { "*", "●" }, { "^", "↑" }, { "v", "↓" }, { "x", "×" },
		{ ">", "▌" }, { "|", "│" }, { "/", "±" }, { "|", "▎" },
	};

	return glyphs[which][canvas->facts.unicode];
}

struct style canvas_style(const struct canvas *canvas, enum look look, enum look under)
{
	const struct style *looks = canvas->theme.looks;
	struct style style = looks[look];

	/* On a bar, other colours might not be readable. */
	if (under != LOOK_TEXT && look != LOOK_MATCH &&
	    (looks[under].background || looks[under].attributes & STYLE_REVERSE)) {
		style = looks[under];
		style.attributes |= looks[look].attributes & (STYLE_BOLD | STYLE_UNDERLINE);
	}
	style.foreground = style.foreground ? style.foreground : looks[LOOK_TEXT].foreground;
	style.background = style.background ? style.background : looks[LOOK_TEXT].background;
	style.attributes |= looks[LOOK_TEXT].attributes;
	return style;
}

static struct shape shape_of(const struct canvas *canvas, const char *text, size_t length,
			     int tab_column)
{
	struct shape shape = { 1, 1, { (unsigned char)*text }, "" };
	uint32_t character, mark;
	size_t mark_bytes;

	if (*text >= ' ' && *text < 0x7f && (length == 1 || !(text[1] & 0x80)))
		return shape;
	if (*text == '\t' && tab_column >= 0)
		return (struct shape){ 1, TAB_WIDTH - tab_column % TAB_WIDTH, { L'\t' }, "" };
	shape.bytes = utf8_decode(text, length, &character);
	shape.cluster[0] = (wchar_t)character;
	shape.width = escape_is_needed(character) || (character > 0x7f && !canvas->facts.unicode)
			      ? 0
			      : wcwidth((wchar_t)character);
	if (shape.width <= 0) {
		scoped_buffer escaped = { 0 };

		escape_character(&escaped, character, *text);
		shape.width = snprintf(shape.stand_in, sizeof(shape.stand_in), "%s", escaped.data);
	} else if (shape.bytes < length && canvas->facts.unicode) {
		mark_bytes = utf8_decode(text + shape.bytes, length - shape.bytes, &mark);
		if (!escape_is_needed(mark) && wcwidth((wchar_t)mark) == 0) {
			shape.cluster[1] = (wchar_t)mark;
			shape.bytes += mark_bytes;
		}
	}
	return shape;
}

struct row_writer row_writer_start(const struct canvas *canvas, struct rect rect, int row,
				   enum look under)
{
	screen_fill(rect.x, rect.y + row, rect.width, canvas_style(canvas, under, LOOK_TEXT));
	return (struct row_writer){ .canvas = canvas,
				    .x = rect.x,
				    .y = rect.y + row,
				    .right = rect.x + rect.width,
				    .under = under };
}

static void put_shape(struct row_writer *row_out, const struct shape *shape, enum look look)
{
	const struct style style = canvas_style(
		row_out->canvas, *shape->stand_in ? LOOK_ESCAPE : look, row_out->under);

	if (shape->cluster[0] == L'\t' && !*shape->stand_in)
		screen_fill(row_out->x, row_out->y, shape->width, style);
	else if (!*shape->stand_in)
		screen_put(row_out->x, row_out->y, shape->cluster, style);
	for (int i = 0; shape->stand_in[i]; i++)
		screen_put(row_out->x + i, row_out->y,
			   (wchar_t[]){ (unsigned char)shape->stand_in[i], 0 }, style);
	row_out->x += shape->width;
}

void row_writer_bytes(struct row_writer *row_out, enum look look, const char *text, size_t length)
{
	size_t wanted = row_out->highlight ? strlen(row_out->highlight) : 0, match_end = 0;

	for (size_t at = 0; at < length && row_out->x < row_out->right;) {
		const struct shape shape =
			shape_of(row_out->canvas, text + at, length - at,
				 row_out->tab_origin ? row_out->x - row_out->tab_origin : -1);

		if (wanted && wanted <= length - at &&
		    strncasecmp(text + at, row_out->highlight, wanted) == 0)
			match_end = at + wanted;
		if (row_out->x + shape.width + (at + shape.bytes < length) > row_out->right) {
			put_shape(row_out,
				  &(struct shape){ 0,
						   1,
						   { row_out->canvas->facts.unicode ? L'…' : L'>' },
						   "" },
				  look);
			row_out->x = row_out->right;
			return;
		}
		put_shape(row_out, &shape, at < match_end ? LOOK_MATCH : look);
		at += shape.bytes;
	}
}

void row_writer_text(struct row_writer *row_out, enum look look, const char *text)
{
	row_writer_bytes(row_out, look, text, strlen(text));
}

void row_writer_printf(struct row_writer *row_out, enum look look, const char *format, ...)
{
	scoped_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	row_writer_text(row_out, look, text);
}

void row_writer_path(struct row_writer *row_out, enum look look, const char *path)
{
	size_t length = strlen(path), skipped = 0;
	int excess = text_columns(row_out->canvas, path, length) - (row_out->right - row_out->x);

	if (excess > 0) {
		row_writer_text(row_out, LOOK_FAINT, row_out->canvas->facts.unicode ? "…" : "<");
		skipped = text_fit(row_out->canvas, path, length, excess + 1, false);
	}
	row_writer_text(row_out, look, path + skipped);
}

void row_writer_right(struct row_writer *row_out, enum look look, int keep, const char *format, ...)
{
	scoped_free char *text = NULL;
	struct row_writer end = *row_out;
	va_list arguments;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	end.x = row_out->right - text_columns(row_out->canvas, text, strlen(text));
	if (end.x - row_out->x < keep)
		return;
	row_out->right = end.x;
	row_writer_text(&end, look, text);
}

int text_columns(const struct canvas *canvas, const char *text, size_t length)
{
	int columns = 0;

	for (size_t at = 0; at < length;) {
		const struct shape shape = shape_of(canvas, text + at, length - at, -1);

		columns += shape.width;
		at += shape.bytes;
	}
	return columns;
}

size_t text_fit(const struct canvas *canvas, const char *text, size_t length, int columns,
		bool tabs)
{
	size_t at = 0;

	for (int used = 0; at < length;) {
		const struct shape shape =
			shape_of(canvas, text + at, length - at, tabs ? used : -1);

		used += shape.width;
		if (used > columns && at)
			break;
		at += shape.bytes;
	}
	return at;
}

size_t text_fit_words(const struct canvas *canvas, const char *text, size_t length, int columns)
{
	size_t fits = text_fit(canvas, text, length, columns, false);
	const char *space = fits < length ? memrchr(text + fits / 2, ' ', fits - fits / 2) : NULL;

	return space ? (size_t)(space + 1 - text) : fits;
}

struct rect frame_draw(const struct canvas *canvas, struct rect rect, const char *title,
		       bool focused, struct row_writer *title_row_writer)
{
	static const wchar_t *const sets[] = { L"─│┌┐└┘", L"─│╭╮╰╯", L"━┃┏┓┗┛", L"═║╔╗╚╝",
					       L"-|++++" };
	const wchar_t *set = sets[canvas->facts.unicode ? canvas->theme.borders : BORDERS_ASCII];
	const struct style style =
		canvas_style(canvas, focused ? LOOK_FOCUS : LOOK_BORDER, LOOK_TEXT);
	int right = rect.x + rect.width - 1, bottom = rect.y + rect.height - 1;
	struct row_writer row_out = {
		.canvas = canvas, .x = rect.x + 1, .y = rect.y, .right = right - 1
	};

	for (int y = rect.y; y <= bottom; y++) {
		bool edge = y == rect.y || y == bottom;

		for (int x = rect.x; x <= right; x = edge || x == right ? x + 1 : right) {
			bool side = x == rect.x || x == right;

			screen_put(
				x, y,
				(wchar_t[]){ set[side && edge ? 2 + (x == right) + 2 * (y == bottom)
							      : side],
					     0 },
				style);
		}
	}
	if (*title)
		row_writer_printf(&row_out, focused ? LOOK_FOCUS : LOOK_STRONG,
				  focused ? "[%s]" : " %s ", title);
	if (title_row_writer)
		*title_row_writer = row_out;
	return (struct rect){ rect.x + 1, rect.y + 1, rect.width - 2, rect.height - 2 };
}

struct row_writer frame_lower_edge(const struct canvas *canvas, struct rect rect)
{
	return (struct row_writer){ .canvas = canvas,
				    .x = rect.x + 1,
				    .y = rect.y + rect.height - 1,
				    .right = rect.x + rect.width - 1 };
}

void rect_clear(const struct canvas *canvas, struct rect rect)
{
	for (int row = 0; row < rect.height; row++)
		row_writer_start(canvas, rect, row, LOOK_TEXT);
}

bool rect_holds(struct rect rect, int x, int y)
{
	return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}
