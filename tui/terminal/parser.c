#include "tui/terminal/parser.h"

#include <string.h>

#include "core/util/utf8.h"

#define OSC_BYTES_MAX 8192
#define ESC 0x1b
#define CAN 0x18
#define SUB 0x1a
#define REPLACEMENT 0xfffd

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
			parser->hooks->escape(parser->context, csi->intermediate, byte);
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
			parser->hooks->csi(parser->context, csi);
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
		parser->hooks->osc(parser->context, buffer_text(&parser->string));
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
	parser->hooks->character(parser->context,
				 character == UTF8_INVALID ? REPLACEMENT : character);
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
		if (is_plain(byte))
			parser->hooks->plain(parser->context, at, 1);
	} else {
		(parser->state == IN_ESCAPE ? parse_escape : parse_csi)(parser, *at);
	}
}

void parser_feed(struct escape_parser *parser, const char *data, size_t length)
{
	for (size_t at = 0; at < length;) {
		size_t end = at;

		if (parser->partial_length && (data[at] & 0xc0) != 0x80) {
			parser->partial_length = 0;
			parser->hooks->character(parser->context, REPLACEMENT);
		}
		while (parser->state == IN_TEXT && end < length &&
		       is_plain((unsigned char)data[end]))
			end++;
		if (end > at)
			parser->hooks->plain(parser->context, data + at, end - at);
		else
			parse_byte(parser, data + end++);
		at = end;
	}
}

void parser_free(struct escape_parser *parser)
{
	buffer_free(&parser->string);
}
