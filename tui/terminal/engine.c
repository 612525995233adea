#include "tui/terminal/engine.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <vterm.h>

#include "core/util/utf8.h"

#define BATCH_BYTES 2048 /* libvterm decodes each write into a buffer of its own, on the stack. */
#define NARROW_PLACEHOLDER 0xe9
#define WIDE_PLACEHOLDER 0x4e00

struct engine {
	struct grid *grid;
	VTerm *vterm;
	VTermState *state;
	char batch[BATCH_BYTES];
	size_t batch_length;
	uint32_t characters[BATCH_BYTES]; /* The real characters of the batch's placeholders. */
	size_t character_count, next_character;
	struct cell pen;
	uint32_t last_character;
	struct position last, main_cursor;
	bool at_edge;
};

int character_width(uint32_t character)
{
	static locale_t unicode;
	locale_t before;
	int width;

	if (MB_CUR_MAX > 1 || (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
		return wcwidth((wchar_t)character);
	before = uselocale(unicode);
	width = wcwidth((wchar_t)character);
	uselocale(before);
	return width;
}

static int on_glyph(VTermGlyphInfo *glyph, VTermPos at, void *context)
{
	struct engine *engine = context;
	struct cell cell = engine->pen;
	uint32_t character = glyph->chars[0];

	if ((character == NARROW_PLACEHOLDER || character == WIDE_PLACEHOLDER) &&
	    engine->next_character < engine->character_count)
		character = engine->characters[engine->next_character++];
	if (engine->at_edge && at.col == 0 && grid_line(engine->grid, at.row - 1))
		grid_line(engine->grid, at.row - 1)->wrapped = true;
	cell.character = engine->last_character = character;
	engine->last = (struct position){ at.row, at.col };
	engine->at_edge = at.col + glyph->width >= engine->grid->columns - 1;
	grid_put(engine->grid, engine->last, cell, glyph->width > 1 ? 2 : 1);
	return 1;
}

/* libvterm reports no move for a wrap, so any reported move ends the wrapped line. */
static int on_move(VTermPos at, VTermPos before UNUSED, int visible UNUSED, void *context)
{
	struct engine *engine = context;

	engine->at_edge &= at.row == engine->last.row && at.col >= engine->last.column;
	return 1;
}

static struct area area_of(VTermRect rect)
{
	return (struct area){ rect.start_row, rect.end_row, rect.start_col, rect.end_col };
}

static int on_scroll(VTermRect rect, int up, int left, void *context)
{
	struct engine *engine = context;

	grid_scroll(engine->grid, area_of(rect), up, left, engine->pen.background);
	return 1;
}

static int on_erase(VTermRect rect, int selective UNUSED, void *context)
{
	struct engine *engine = context;

	grid_erase(engine->grid, area_of(rect), engine->pen.background);
	return 1;
}

static uint32_t colour_of(const VTermColor *colour)
{
	if (VTERM_COLOR_IS_DEFAULT_FG(colour) || VTERM_COLOR_IS_DEFAULT_BG(colour))
		return 0;
	if (VTERM_COLOR_IS_INDEXED(colour))
		return COLOUR_INDEXED | colour->indexed.idx;
	return COLOUR_RGB |
	       (uint32_t)(colour->rgb.red << 16 | colour->rgb.green << 8 | colour->rgb.blue);
}

static int on_pen(VTermAttr attribute, VTermValue *value, void *context)
{
	/* libvterm has no dim attribute, so we use a font number. */
	static const unsigned int bits[VTERM_N_ATTRS] = {
		[VTERM_ATTR_BOLD] = STYLE_BOLD,	      [VTERM_ATTR_FONT] = STYLE_DIM,
		[VTERM_ATTR_ITALIC] = STYLE_ITALIC,   [VTERM_ATTR_UNDERLINE] = STYLE_UNDERLINE,
		[VTERM_ATTR_REVERSE] = STYLE_REVERSE, [VTERM_ATTR_BLINK] = STYLE_BLINK,
	};
	struct cell *pen = &((struct engine *)context)->pen;

	if (attribute == VTERM_ATTR_FOREGROUND)
		pen->foreground = colour_of(&value->color);
	else if (attribute == VTERM_ATTR_BACKGROUND)
		pen->background = colour_of(&value->color);
	else if (attribute < VTERM_N_ATTRS && value->number) /* A boolean is the same int. */
		pen->attributes |= bits[attribute];
	else if (attribute < VTERM_N_ATTRS)
		pen->attributes &= ~bits[attribute];
	return 1;
}

static int on_bell(void *context)
{
	((struct engine *)context)->grid->bell = true;
	return 1;
}

#if VTERM_VERSION_MAJOR > 0 || VTERM_VERSION_MINOR >= 3
/* From 0.3, libvterm leaves these arrays to its user, and overruns them if they are not resized. */
static int on_resize(int rows, int columns UNUSED, VTermStateFields *fields, void *context UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields->lineinfos); i++) {
		free(fields->lineinfos[i]);
		fields->lineinfos[i] = xcalloc((size_t)rows, sizeof(VTermLineInfo));
	}
	return 1;
}
#else
#define on_resize NULL
#endif

struct engine *engine_new(struct grid *grid)
{
	static const VTermStateCallbacks callbacks = {
		.putglyph = on_glyph,
		.movecursor = on_move,
		.scrollrect = on_scroll,
		.erase = on_erase,
		.setpenattr = on_pen,
		.bell = on_bell,
		.resize = on_resize,
	};
	struct engine *engine = xcalloc(1, sizeof(*engine));

	engine->grid = grid;
	engine->vterm = vterm_new(grid->rows, grid->columns);
	vterm_set_utf8(engine->vterm, 1);
	engine->state = vterm_obtain_state(engine->vterm);
	vterm_state_set_callbacks(engine->state, &callbacks, engine);
	vterm_state_reset(engine->state, 1);
	engine_command(engine, "\0337");
	return engine;
}

void engine_free(struct engine *engine)
{
	vterm_free(engine->vterm);
	free(engine);
}

struct position engine_flush(struct engine *engine)
{
	VTermPos cursor;

	vterm_input_write(engine->vterm, engine->batch, engine->batch_length);
	engine->batch_length = engine->character_count = engine->next_character = 0;
	vterm_state_get_cursorpos(engine->state, &cursor);
	return (struct position){ cursor.row, cursor.col };
}

void engine_write(struct engine *engine, const char *checked, size_t length)
{
	while (length) {
		size_t part = MIN(length, BATCH_BYTES);

		if (engine->batch_length + part > BATCH_BYTES)
			engine_flush(engine);
		memcpy(engine->batch + engine->batch_length, checked, part);
		engine->batch_length += part;
		checked += part;
		length -= part;
	}
}

void engine_command(struct engine *engine, const char *format, ...)
{
	char text[64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	engine_write(engine, text, strlen(text));
}

void engine_character(struct engine *engine, uint32_t character)
{
	int width = character_width(character);
	bool shapes = character == 0x200c || character == 0x200d ||
		      (character >= 0xfe00 && character <= 0xfe0f);

	if (character < 0xa0 || (utf8_is_invisible(character) && !shapes && width < 1))
		return;
	if (width == 0) {
		engine_flush(engine);
		grid_combine(engine->grid, engine->last, character);
		return;
	}
	engine_write(engine, width == 2 ? "\xe4\xb8\x80" : "\xc3\xa9", width == 2 ? 3 : 2);
	engine->characters[engine->character_count++] = width < 0 ? 0xfffd : character;
}

void engine_repeat(struct engine *engine, int count)
{
	uint32_t character;

	engine_flush(engine);
	character = engine->last_character;
	for (int i = 0; character && i < MIN(count, engine->grid->columns); i++) {
		if (character < 0x80)
			engine_write(engine, &(char){ (char)character }, 1);
		else
			engine_character(engine, character);
	}
}

static void move_to(struct engine *engine, struct position at)
{
	engine_command(engine, "\033[%d;%dH", at.row + 1, at.column + 1);
}

/* The saved position may be outside a screen that has shrunk, and libvterm does not check. */
void engine_restore_cursor(struct engine *engine)
{
	struct position at;

	engine_command(engine, "\0338");
	at = engine_flush(engine);
	if (at.row >= engine->grid->rows || at.column >= engine->grid->columns) {
		vterm_state_reset(engine->state, 0);
		move_to(engine, at);
	}
}

void engine_use_alternate(struct engine *engine, bool alternate, bool with_cursor)
{
	struct position cursor = engine_flush(engine);

	if (engine->grid->alternate == alternate)
		return;
	grid_use_alternate(engine->grid, alternate);
	if (alternate) {
		engine->main_cursor = cursor;
		grid_erase(engine->grid,
			   (struct area){ 0, engine->grid->rows, 0, engine->grid->columns }, 0);
	} else if (with_cursor) {
		engine_command(engine, "\033[m");
		move_to(engine, engine->main_cursor);
	}
}

void engine_reset(struct engine *engine)
{
	engine_use_alternate(engine, false, false);
	vterm_state_reset(engine->state, 1);
}

void engine_resize(struct engine *engine, int columns, int rows)
{
	struct position cursor = engine_flush(engine);

	if (columns == engine->grid->columns && rows == engine->grid->rows)
		return;
	/* libvterm would keep margins and a cursor that no longer fit. */
	engine_command(engine, "\033[r\033[H");
	engine_flush(engine);
	grid_resize(engine->grid, columns, rows,
		    engine->grid->alternate ? &engine->main_cursor : &cursor);
	vterm_set_size(engine->vterm, rows, columns);
	move_to(engine, cursor);
}
