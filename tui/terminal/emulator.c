#include "tui/terminal/emulator.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/util/utf8.h"

#define REPLIES_BYTES_MAX 4096
#define LINKS_MAX 64
#define SIZE_LIMIT 1000
#define CSI_PARAMETERS_MAX 32
#define CSI_VALUE_MAX 9999
#define OSC_BYTES_MAX 8192
#define ESC 0x1b
#define CAN 0x18
#define SUB 0x1a
#define REPLACEMENT 0xfffd

struct csi {
	char leader, intermediate, final; /* The first two may be 0. */
	int count;
	int values[CSI_PARAMETERS_MAX];	 /* 0 where one is left out. */
	bool joined[CSI_PARAMETERS_MAX]; /* It came after a colon. */
};

/*
 * The parser splits untrusted output into complete, bounded pieces of text and escape sequences,
 * however it was divided into writes. DCS, APC, PM and SOS strings are dropped.
 */
struct escape_parser {
	struct emulator *emulator;
	enum { IN_TEXT, IN_ESCAPE, IN_CSI, IN_OSC, IN_STRING } state;
	bool is_invalid; /* The sequence is read to its end, and dropped. */
	struct csi csi;
	struct buffer string;
	char partial[4];
	size_t partial_length;
};

static PRINTF_LIKE(2, 3) void reply(struct emulator *emulator, const char *format, ...)
{
	char text[64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (emulator->replies.length < REPLIES_BYTES_MAX)
		buffer_add_text(&emulator->replies, text);
}

static void on_character(struct emulator *emulator, uint32_t character)
{
	if (!emulator->modes_only)
		engine_character(emulator->engine, character);
}

static void on_escape(struct emulator *emulator, char intermediate, char final)
{
	if (!intermediate && final == 'c') {
		emulator->modes = (struct modes){ 0 };
		engine_reset(emulator->engine);
	} else if (!intermediate && final == '8') {
		engine_restore_cursor(emulator->engine);
	} else if (!intermediate && strchr("7DEHM", final)) {
		engine_command(emulator->engine, "\033%c", final);
	} else if ((intermediate == '(' || intermediate == ')') && (final == '0' || final == 'B')) {
		engine_command(emulator->engine, "\033%c%c", intermediate, final);
	}
}

/* Returns how many parameters after the first belong to it. */
static int set_colour(struct engine *engine, const struct csi *csi, int at)
{
	const int *value = csi->values + at;
	int left = csi->count - at - 1, joined = 0;

	while (joined < left && csi->joined[at + joined + 1])
		joined++;
	if (left >= 2 && value[1] == 5) {
		if (*value != 58)
			engine_command(engine, "\033[%d;5;%dm", *value, value[2] & 255);
		return MAX(joined, 2);
	}
	if (left < 4 || value[1] != 2)
		return left;
	/* With colons, a colour space may come before the three values. */
	if (*value != 58)
		engine_command(engine, "\033[%d;2;%d;%d;%dm", *value, value[2 + (joined > 4)] & 255,
			       value[3 + (joined > 4)] & 255, value[4 + (joined > 4)] & 255);
	return MAX(joined, 4);
}

/* Send one attribute at a time, because libvterm overflows beyond 16 parameters. */
static void set_rendition(struct engine *engine, const struct csi *csi)
{
	for (int at = 0; at < MAX(csi->count, 1); at++) {
		int code = csi->values[at];
		bool has_variant = at + 1 < csi->count && csi->joined[at + 1];

		if (at && csi->joined[at])
			continue;
		if (code == 38 || code == 48 || code == 58)
			at += set_colour(engine, csi, at);
		else if (code == 2 || code == 22)
			engine_command(engine, code == 2 ? "\033[11m" : "\033[22;10m");
		else if (code == 4 && has_variant && !csi->values[at + 1])
			engine_command(engine, "\033[24m");
		else if (code < 10 || code > 20)
			engine_command(engine, "\033[%dm", code);
	}
}

static bool *flag_of(struct modes *modes, int mode)
{
	switch (mode) {
	case 1:
		return &modes->application_cursor;
	case 1004:
		return &modes->focus_events;
	case 1006:
		return &modes->sgr_mouse;
	case 2004:
		return &modes->bracketed_paste;
	case 2026:
		return &modes->synchronised;
	default:
		return NULL;
	}
}

static void set_private_mode(struct emulator *emulator, int mode, bool on)
{
	bool *flag = flag_of(&emulator->modes, mode);

	if (flag)
		*flag = on;
	else if (mode == 25)
		emulator->modes.cursor_hidden = !on;
	else if (mode == 1000 || mode == 1002 || mode == 1003)
		emulator->modes.mouse = on ? mode : 0;
	else if (mode == 47 || mode == 1047 || mode == 1049)
		engine_use_alternate(emulator->engine, on, mode == 1049);
	else if (mode == 1048)
		on_escape(emulator, 0, on ? '7' : '8');
	else if (mode == 6 || mode == 7)
		engine_command(emulator->engine, "\033[?%d%c", mode, on ? 'h' : 'l');
}

static void report_mode(struct emulator *emulator, int mode)
{
	const bool *flag = flag_of(&emulator->modes, mode);
	int state = flag					   ? *flag
		    : mode == 25				   ? !emulator->modes.cursor_hidden
		    : mode == 1049				   ? emulator->grid.alternate
		    : mode == 1000 || mode == 1002 || mode == 1003 ? emulator->modes.mouse == mode
								   : -1;

	reply(emulator, "\033[?%d;%d$y", mode, state < 0 ? 0 : 2 - state);
}

/* Implements the first level of the kitty keyboard protocol, which disambiguates keys. */
static void set_keyboard(struct emulator *emulator, const struct csi *csi)
{
	struct modes *modes = &emulator->modes;
	int *flags = &modes->keyboard[modes->keyboard_depth], wanted = csi->values[0] & 1;
	int how = csi->count > 1 ? csi->values[1] : 1;

	if (csi->leader == '?')
		reply(emulator, "\033[?%du", *flags);
	else if (csi->leader == '=')
		*flags = how == 2 ? *flags | wanted : how == 3 ? *flags & ~wanted : wanted;
	else if (csi->leader == '>')
		modes->keyboard[modes->keyboard_depth = MIN(modes->keyboard_depth + 1,
							    KEYBOARD_STACK_MAX - 1)] = wanted;
	else
		modes->keyboard_depth = MAX(modes->keyboard_depth - MAX(csi->values[0], 1), 0);
}

static void report_cursor(struct emulator *emulator, const char *leader)
{
	struct position at = engine_flush(emulator->engine);

	reply(emulator, "\033[%s%d;%dR", leader, at.row + 1, at.column + 1);
}

static void on_private_csi(struct emulator *emulator, const struct csi *csi)
{
	if (csi->final == 'u') {
		set_keyboard(emulator, csi);
	} else if (csi->leader == '?' && (csi->final == 'h' || csi->final == 'l')) {
		for (int i = 0; i < csi->count; i++)
			set_private_mode(emulator, csi->values[i], csi->final == 'h');
	} else if (csi->leader == '?' && csi->intermediate == '$' && csi->final == 'p') {
		report_mode(emulator, csi->values[0]);
	} else if (csi->leader == '?' && csi->final == 'n' && csi->values[0] == 6) {
		report_cursor(emulator, "?");
	} else if (csi->leader == '>' && csi->final == 'm' && csi->values[0] == 4) {
		emulator->modes.modify_other_keys = csi->count > 1 ? csi->values[1] : 0;
	} else if (csi->leader == '>' && csi->final == 'c') {
		reply(emulator, "\033[>1;100;0c");
	} else if (csi->leader == '>' && csi->final == 'q') {
		reply(emulator, "\033P>|fumehood\033\\");
	}
}

static void set_margins(struct emulator *emulator, int top, int bottom)
{
	bottom = bottom ? MIN(bottom, emulator->grid.rows) : emulator->grid.rows;
	if (MAX(top, 1) < bottom)
		engine_command(emulator->engine, "\033[%d;%dr\033[H", MAX(top, 1), bottom);
}

static void on_plain_csi(struct emulator *emulator, const struct csi *csi)
{
	struct engine *engine = emulator->engine;
	int first = MIN(csi->values[0], SIZE_LIMIT),
	    second = csi->count > 1 ? MIN(csi->values[1], SIZE_LIMIT) : 0;
	char final = csi->final;

	if (final == 'm')
		set_rendition(engine, csi);
	else if (final == 'H' || final == 'f')
		engine_command(engine, "\033[%d;%dH", MAX(first, 1), MAX(second, 1));
	else if (strchr("@ABCDEFGILMPSTXZ`ade", final))
		engine_command(engine, "\033[%d%c", MAX(first, 1), final);
	else if (final == 'J' && first == 3)
		(void)engine_flush(engine), emulator->grid.history_count = 0;
	else if (strchr("JKg", final) || (strchr("hl", final) && first == 4))
		engine_command(engine, "\033[%d%c", first, final);
	else if (final == 'r')
		set_margins(emulator, first, second);
	else if (final == 'b')
		engine_repeat(engine, MAX(first, 1));
	else if (final == 's' || final == 'u')
		on_escape(emulator, 0, final == 's' ? '7' : '8');
	else if (final == 'c' && !first)
		reply(emulator, "\033[?62;22c");
	else if (final == 'n' && first == 5)
		reply(emulator, "\033[0n");
	else if (final == 'n' && first == 6)
		report_cursor(emulator, "");
	else if (final == 't' && first == 18)
		reply(emulator, "\033[8;%d;%dt", emulator->grid.rows, emulator->grid.columns);
}

static void on_csi(struct emulator *emulator, const struct csi *csi)
{
	if (csi->leader)
		on_private_csi(emulator, csi);
	else if (csi->intermediate == ' ' && csi->final == 'q')
		emulator->modes.cursor_shape = csi->values[0] <= 6 ? csi->values[0] : 0;
	else if (csi->intermediate == '!' && csi->final == 'p')
		engine_command(emulator->engine, "\033[!p");
	else if (!csi->intermediate && !emulator->modes_only)
		on_plain_csi(emulator, csi);
}

static void add_link(struct strlist *links, const char *target)
{
	if (!*target || strlist_has(links, target))
		return;
	if (links->count == LINKS_MAX) {
		free(links->items[0]);
		memmove(links->items, links->items + 1, links->count-- * sizeof(char *));
	}
	strlist_add(links, target);
}

/* The jail may not set the title, the clipboard or notifications, so those are dropped. */
static void on_osc(struct emulator *emulator, const char *text)
{
	if (text_equal(text, "10;?") || text_equal(text, "11;?")) {
		uint32_t colour = text[1] == '0' ? emulator->foreground : emulator->background;

		reply(emulator, "\033]1%c;rgb:%04x/%04x/%04x\033\\", text[1],
		      (colour >> 16 & 255) * 257, (colour >> 8 & 255) * 257, (colour & 255) * 257);
	} else if (text_starts(text, "8;") && strchr(text + 2, ';')) {
		add_link(&emulator->links, strchr(text + 2, ';') + 1);
	} else if (text_starts(text, "7770;")) {
		snprintf(emulator->cue, sizeof(emulator->cue), "%s", text + strlen("7770;"));
	}
}

/* Plain bytes are printable ASCII, and the controls from BEL to SI. */
static bool is_plain(unsigned char byte)
{
	return (byte >= ' ' && byte < 0x7f) || (byte >= '\a' && byte <= 0x0f);
}

static void enter(struct escape_parser *parser, int state)
{
	parser->state = state;
	parser->is_invalid = false;
	parser->csi.leader = parser->csi.intermediate = 0;
	parser->csi.count = parser->csi.values[0] = 0;
	buffer_truncate(&parser->string, 0);
}

static void parse_escape(struct escape_parser *parser, char byte)
{
	struct csi *csi = &parser->csi;

	if (byte < '0') {
		parser->is_invalid |= csi->intermediate != 0;
		csi->intermediate = byte;
	} else if (!csi->intermediate && strchr("[]PX^_k", byte)) {
		enter(parser, byte == '[' ? IN_CSI : byte == ']' ? IN_OSC : IN_STRING);
	} else {
		if (!parser->is_invalid)
			on_escape(parser->emulator, csi->intermediate, byte);
		parser->state = IN_TEXT;
	}
}

static void parse_csi(struct escape_parser *parser, char byte)
{
	struct csi *csi = &parser->csi;

	if (byte >= '@') {
		csi->final = byte;
		parser->state = IN_TEXT;
		if (!parser->is_invalid)
			on_csi(parser->emulator, csi);
	} else if (byte < '0') {
		parser->is_invalid |= csi->intermediate != 0;
		csi->intermediate = byte;
	} else if (byte > ';') {
		parser->is_invalid |= csi->leader || csi->count;
		csi->leader = byte;
	} else if (byte <= '9') {
		int *value = &csi->values[(csi->count = MAX(csi->count, 1)) - 1];

		*value = MIN(*value * 10 + byte - '0', CSI_VALUE_MAX);
	} else if ((csi->count = MAX(csi->count, 1)) < CSI_PARAMETERS_MAX) {
		csi->joined[csi->count] = byte == ':';
		csi->values[csi->count++] = 0;
	} else {
		parser->is_invalid = true;
	}
}

static void end_string(struct escape_parser *parser)
{
	if (parser->state == IN_OSC && !parser->is_invalid)
		on_osc(parser->emulator, buffer_text(&parser->string));
	parser->state = IN_TEXT;
}

static void parse_high_byte(struct escape_parser *parser, char byte)
{
	uint32_t character;

	parser->partial[parser->partial_length++] = byte;
	if (parser->partial_length < sizeof(parser->partial) &&
	    utf8_unfinished(parser->partial, parser->partial_length) == parser->partial_length)
		return;
	utf8_decode(parser->partial, parser->partial_length, &character);
	parser->partial_length = 0;
	on_character(parser->emulator, character == UTF8_INVALID ? REPLACEMENT : character);
}

static void parse_byte(struct escape_parser *parser, const char *at)
{
	unsigned char byte = (unsigned char)*at;
	bool in_string = parser->state == IN_OSC || parser->state == IN_STRING;

	if (byte == ESC) {
		end_string(parser);
		enter(parser, IN_ESCAPE);
	} else if (byte == CAN || byte == SUB) {
		parser->state = IN_TEXT;
	} else if (in_string && byte == '\a') {
		end_string(parser);
	} else if (in_string) {
		parser->is_invalid |=
			parser->state == IN_STRING || parser->string.length >= OSC_BYTES_MAX;
		if (!parser->is_invalid)
			buffer_add_byte(&parser->string, byte);
	} else if (byte >= 0x80) {
		parser->state = IN_TEXT;
		parse_high_byte(parser, *at);
	} else if (byte < ' ' || byte == 0x7f) {
		if (is_plain(byte) && !parser->emulator->modes_only)
			engine_write(parser->emulator->engine, at, 1);
	} else {
		(parser->state == IN_ESCAPE ? parse_escape : parse_csi)(parser, *at);
	}
}

void emulator_feed(struct emulator *emulator, const char *data, size_t length)
{
	struct escape_parser *parser = emulator->parser;

	for (size_t at = 0; at < length;) {
		size_t end = at;

		if (parser->partial_length && (data[at] & 0xc0) != 0x80) {
			parser->partial_length = 0;
			on_character(parser->emulator, REPLACEMENT);
		}
		while (parser->state == IN_TEXT && end < length &&
		       is_plain((unsigned char)data[end]))
			end++;
		if (end == at)
			parse_byte(parser, data + end++);
		else if (!emulator->modes_only)
			engine_write(emulator->engine, data + at, end - at);
		at = end;
	}
	emulator->cursor = engine_flush(emulator->engine);
}

struct emulator *emulator_new(int columns, int rows)
{
	struct emulator *emulator = xcalloc(1, sizeof(*emulator));

	grid_init(&emulator->grid, 2, 1);
	emulator->engine = engine_new(&emulator->grid);
	emulator->parser = xcalloc(1, sizeof(*emulator->parser));
	emulator->parser->emulator = emulator;
	emulator->foreground = 0xffffff;
	emulator_resize(emulator, columns, rows);
	return emulator;
}

void emulator_resize(struct emulator *emulator, int columns, int rows)
{
	engine_resize(emulator->engine, MIN(MAX(columns, 2), SIZE_LIMIT),
		      MIN(MAX(rows, 1), SIZE_LIMIT));
	emulator->cursor = engine_flush(emulator->engine);
}

void emulator_free(struct emulator *emulator)
{
	if (!emulator)
		return;
	engine_free(emulator->engine);
	grid_free(&emulator->grid);
	buffer_free(&emulator->parser->string);
	free(emulator->parser);
	buffer_free(&emulator->replies);
	strlist_free(&emulator->links);
	free(emulator);
}
