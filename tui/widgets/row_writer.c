#include "tui/widgets/row_writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "core/util/escape.h"
#include "core/util/utf8.h"

#define TAB_WIDTH 4

/* One character as it will be shown. */
struct shown_char {
	size_t bytes;
	int width;
	wchar_t cluster[3];
	char escaped_as[16]; /* Empty, unless it has to be escaped. */
};

const char *glyph(const struct canvas *canvas, enum glyph which)
{
	static const char *const glyphs[][2] = {
		{ "+", "✓" }, { "x", "✗" }, { "~", "…" }, { ">", "▸" }, { "v", "▾" },
		{ "-", "·" }, { "*", "●" }, { "^", "↑" }, { "v", "↓" }, { "x", "×" },
		{ ">", "▌" }, { "|", "│" }, { "/", "±" }, { "|", "▎" },
	};

	return glyphs[which][canvas->traits.unicode];
}

struct style canvas_style(const struct canvas *canvas, enum look look, enum look under)
{
	const struct style *looks = canvas->theme.looks;
	struct style style = looks[look];

	/* On a coloured bar, use the bar's colours, because others might be unreadable. */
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

static struct shown_char shape_of(const struct canvas *canvas, const char *text, size_t length,
				  int tab_column)
{
	struct shown_char shape = { 1, 1, { (unsigned char)*text }, "" };
	uint32_t character, mark;
	size_t mark_bytes;

	if (*text >= ' ' && *text < 0x7f && (length == 1 || !(text[1] & 0x80)))
		return shape;
	if (*text == '\t' && tab_column >= 0)
		return (struct shown_char){ 1, TAB_WIDTH - tab_column % TAB_WIDTH, { L'\t' }, "" };
	shape.bytes = utf8_decode(text, length, &character);
	shape.cluster[0] = (wchar_t)character;
	shape.width = escape_is_needed(character) || (character > 0x7f && !canvas->traits.unicode)
			      ? 0
			      : wcwidth((wchar_t)character);
	if (shape.width <= 0) {
		scoped_buffer escaped = { 0 };

		escape_character(&escaped, character, *text);
		shape.width =
			snprintf(shape.escaped_as, sizeof(shape.escaped_as), "%s", escaped.data);
	} else if (shape.bytes < length && canvas->traits.unicode) {
		mark_bytes = utf8_decode(text + shape.bytes, length - shape.bytes, &mark);
		if (!escape_is_needed(mark) && wcwidth((wchar_t)mark) == 0) {
			shape.cluster[1] = (wchar_t)mark;
			shape.bytes += mark_bytes;
		}
	}
	return shape;
}

struct row_writer row_start(const struct canvas *canvas, struct rect rect, int row, enum look under)
{
	screen_fill(rect.x, rect.y + row, rect.width, canvas_style(canvas, under, LOOK_TEXT));
	return (struct row_writer){ .canvas = canvas,
				    .x = rect.x,
				    .y = rect.y + row,
				    .right = rect.x + rect.width,
				    .under = under };
}

static void put_shape(struct row_writer *out, const struct shown_char *shape, enum look look)
{
	const struct style style =
		canvas_style(out->canvas, *shape->escaped_as ? LOOK_ESCAPE : look, out->under);

	if (shape->cluster[0] == L'\t' && !*shape->escaped_as)
		screen_fill(out->x, out->y, shape->width, style);
	else if (!*shape->escaped_as)
		screen_put(out->x, out->y, shape->cluster, style);
	for (int i = 0; shape->escaped_as[i]; i++)
		screen_put(out->x + i, out->y,
			   (wchar_t[]){ (unsigned char)shape->escaped_as[i], 0 }, style);
	out->x += shape->width;
}

void row_bytes(struct row_writer *out, enum look look, const char *text, size_t length)
{
	size_t wanted = out->highlight ? strlen(out->highlight) : 0, match_end = 0;

	for (size_t at = 0; at < length && out->x < out->right;) {
		const struct shown_char shape =
			shape_of(out->canvas, text + at, length - at,
				 out->tab_origin ? out->x - out->tab_origin : -1);

		if (wanted && wanted <= length - at &&
		    strncasecmp(text + at, out->highlight, wanted) == 0)
			match_end = at + wanted;
		if (out->x + shape.width + (at + shape.bytes < length) > out->right) {
			put_shape(out,
				  &(struct shown_char){
					  0, 1, { out->canvas->traits.unicode ? L'…' : L'>' }, "" },
				  look);
			out->x = out->right;
			return;
		}
		put_shape(out, &shape, at < match_end ? LOOK_MATCH : look);
		at += shape.bytes;
	}
}

void row_text(struct row_writer *out, enum look look, const char *text)
{
	row_bytes(out, look, text, strlen(text));
}

void row_printf(struct row_writer *out, enum look look, const char *format, ...)
{
	scoped_free char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	row_text(out, look, text);
}

void row_path(struct row_writer *out, enum look look, const char *path)
{
	size_t length = strlen(path), skipped = 0;
	int excess = text_columns(out->canvas, path, length) - (out->right - out->x);

	if (excess > 0) {
		row_text(out, LOOK_FAINT, out->canvas->traits.unicode ? "…" : "<");
		skipped = text_fit(out->canvas, path, length, excess + 1, false);
	}
	row_text(out, look, path + skipped);
}

void row_right(struct row_writer *out, enum look look, int keep, const char *format, ...)
{
	scoped_free char *text = NULL;
	struct row_writer end = *out;
	va_list arguments;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	end.x = out->right - text_columns(out->canvas, text, strlen(text));
	if (end.x - out->x < keep)
		return;
	out->right = end.x;
	row_text(&end, look, text);
}

int text_columns(const struct canvas *canvas, const char *text, size_t length)
{
	int columns = 0;

	for (size_t at = 0; at < length;) {
		const struct shown_char shape = shape_of(canvas, text + at, length - at, -1);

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
		const struct shown_char shape =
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
		       bool focused, struct row_writer *title_out)
{
	static const wchar_t *const sets[] = { L"─│┌┐└┘", L"─│╭╮╰╯", L"━┃┏┓┗┛", L"═║╔╗╚╝",
					       L"-|++++" };
	const wchar_t *set = sets[canvas->traits.unicode ? canvas->theme.borders : BORDERS_ASCII];
	const struct style style =
		canvas_style(canvas, focused ? LOOK_FOCUS : LOOK_BORDER, LOOK_TEXT);
	int right = rect.x + rect.width - 1, bottom = rect.y + rect.height - 1;
	struct row_writer out = {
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
		row_printf(&out, focused ? LOOK_FOCUS : LOOK_STRONG, focused ? "[%s]" : " %s ",
			   title);
	if (title_out)
		*title_out = out;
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
		row_start(canvas, rect, row, LOOK_TEXT);
}

bool rect_holds(struct rect rect, int x, int y)
{
	return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}
