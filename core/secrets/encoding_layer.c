#include "core/secrets/encoding_layer.h"

#include <string.h>
#include <sys/param.h>

#include "core/util/encoding.h"

#define HEX_DIGITS "0123456789abcdef"
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

static const struct escaping {
	const char *start;   /* The prefix of an escape that ends in two hex digits. */
	const char *longest; /* The longest escape, with # for a hex digit. */
	struct escape (*read)(const char *, size_t);
	void (*decode)(struct buffer *, const char *, size_t);
} escapings[] = {
	[LAYER_PERCENT] = { "%", "%##", read_percent_escape, decode_percent },
	[LAYER_JSON] = { "\\u00", "\\u####\\u####", read_json_escape, decode_json_escapes },
};

static bool has_escapes(const struct layer *layer)
{
	return layer->kind == LAYER_PERCENT || layer->kind == LAYER_JSON;
}

static enum run_encoding run_encoding_of(const struct layer *layer)
{
	return layer->kind == LAYER_HEX ? RUNS_HEX : RUNS_BASE64;
}

static int digit_value(const struct layer *layer, char digit)
{
	return layer->kind == LAYER_HEX ? hex_digit(digit) : base64_digit(digit);
}

static size_t digit_bits(const struct layer *layer)
{
	return layer->kind == LAYER_HEX ? 4 : 6;
}

/* A plain byte counts as an escape of itself. */
static struct escape escape_at(const struct layer *layer, const struct decoded_segment *segment,
			       size_t at)
{
	struct escape escape = escapings[layer->kind].read(layer->data + at, segment->end - at);

	return escape.width ? escape : (struct escape){ .width = 1, .length = 1 };
}

static bool is_unfinished(const struct escaping *escaping, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (escaping->longest[i] == '#' ? hex_digit(text[i]) < 0
						: text[i] != escaping->longest[i])
			return false;
	return !escaping->read(text, length).width;
}

static size_t unfinished_escape(const struct layer *layer)
{
	const struct escaping *escaping = &escapings[layer->kind];
	size_t length = MIN(strlen(escaping->longest) - 1, layer->length);

	while (length && !is_unfinished(escaping, layer->data + layer->length - length, length))
		length--;
	return length;
}

/* Decodes the line around that offset, and returns where the next one starts. */
static size_t decode_line(struct layer *layer, size_t at)
{
	struct decoding *decoding = &layer->decoding;
	const char *before = memrchr(layer->data, '\n', at),
		   *after = memchr(layer->data + at, '\n', layer->length - at);
	size_t start = before ? (size_t)(before + 1 - layer->data) : 0,
	       end = after ? (size_t)(after + 1 - layer->data) : layer->length;

	decoding_add(decoding, layer->data, start, end, escapings[layer->kind].decode);
	return end;
}

/* Only the lines that contain an escape are decoded. */
static void decode_escapes(struct layer *layer, bool is_open)
{
	const struct escaping *escaping = &escapings[layer->kind];
	size_t unfinished = is_open ? unfinished_escape(layer) : 0, done = 0;
	const char *end = layer->data + (layer->length -= unfinished);

	for (const char *at = layer->data; (at = memchr(at, *escaping->start, (size_t)(end - at)));)
		if (escaping->read(at, (size_t)(end - at)).width)
			at = layer->data + (done = decode_line(layer, (size_t)(at - layer->data)));
		else
			at++;
	if (unfinished && done < layer->length)
		decode_line(layer, layer->length);
}

void layer_decode(struct layer *layer, bool is_open, size_t text_min)
{
	if (has_escapes(layer))
		decode_escapes(layer, is_open);
	else
		runs_decode(&layer->decoding, layer->data, layer->length, run_encoding_of(layer),
			    text_min);
}

size_t layer_origin(const struct layer *layer, const struct decoded_segment *segment, size_t offset)
{
	size_t at = segment->start;

	if (has_escapes(layer)) {
		const char *mark;

		while ((mark = memchr(layer->data + at, *escapings[layer->kind].start, offset))) {
			size_t plain = (size_t)(mark - layer->data) - at;
			struct escape escape = escape_at(layer, segment, at + plain);

			if (plain + escape.length > offset)
				return at + plain;
			offset -= plain + escape.length;
			at += plain + escape.width;
		}
		return at + offset;
	}
	for (size_t digits = offset * 8 / digit_bits(layer); digits && at < segment->end; at++)
		digits -= digit_value(layer, layer->data[at]) >= 0;
	return at;
}

size_t layer_last_run(const struct layer *layer, size_t reach)
{
	size_t start = layer->length;

	for (size_t at = start; !has_escapes(layer) && at && layer->length - at < reach; at--)
		if (digit_value(layer, layer->data[at - 1]) >= 0)
			start = at - 1;
		else if (!runs_is_gap(run_encoding_of(layer), layer->data[at - 1]))
			break;
	return start;
}

/*
 * Writes a byte in exactly `width` bytes. It is repeated where one escape is too short, as in place
 * of \" or a surrogate pair.
 */
static void write_escape(const struct escaping *escaping, char byte, char *out, size_t width)
{
	size_t start = strlen(escaping->start);

	if (width <= 2)
		memset(out, byte, width);
	for (char *at = out; width > 2 && at < out + width; at += start + 2) {
		memcpy(at, escaping->start, start);
		at[start] = HEX_DIGITS[byte >> 4 & 15];
		at[start + 1] = HEX_DIGITS[byte & 15];
	}
}

static void write_escapes(const struct layer *layer, const struct decoded_segment *segment,
			  const char *was, const char *now, char *out)
{
	for (size_t i = 0, at = segment->start; i < segment->length;) {
		const struct escape escape = escape_at(layer, segment, at);

		for (size_t end = i + escape.length; i < end; i++)
			if (was[i] != now[i])
				write_escape(&escapings[layer->kind], now[i], out + at,
					     escape.width);
		at += escape.width;
	}
}

/*
 * Only the changed bits are written, because a digit can share bits with an unchanged byte, or with
 * one that was masked at another alignment.
 */
static void write_digits(const struct layer *layer, const struct decoded_segment *segment,
			 const char *was, const char *now, char *out)
{
	const char *alphabet = layer->kind == LAYER_HEX ? HEX_DIGITS : BASE64_DIGITS;
	size_t bit = 0;

	for (size_t at = segment->start; at < segment->end; at++) {
		int before = digit_value(layer, out[at]), value = before;

		if (digit_value(layer, layer->data[at]) < 0)
			continue;
		for (size_t left = digit_bits(layer); left--; bit++)
			if (bit / 8 < segment->length && was[bit / 8] != now[bit / 8])
				value = (value & ~(1 << left)) | (now[bit / 8] >> (7 - bit % 8) & 1)
									 << left;
		if (before >= 0 && value != before)
			out[at] = alphabet[value];
	}
}

void layer_write_back(const struct layer *layer, const char *changed, char *out)
{
	for (size_t i = 0; i < layer->decoding.count; i++) {
		const struct decoded_segment *segment = &layer->decoding.segments[i];
		const char *was = layer->decoding.text.data + segment->offset,
			   *now = changed + segment->offset;

		if (memcmp(was, now, segment->length) != 0)
			(has_escapes(layer) ? write_escapes : write_digits)(layer, segment, was,
									    now, out);
	}
}

void layer_free(struct layer *layer)
{
	decoding_free(&layer->decoding);
}
