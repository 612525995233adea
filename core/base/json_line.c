#include "core/base/json_line.h"

#include <string.h>

#include "core/base/escape.h"
#include "core/base/utf8.h"

#define DIGITS_MAX 18

/* How many bytes at the start stand for themselves in a string. */
static size_t plain_length(const char *text)
{
	const char *at = text;

	while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
		at++;
	return (size_t)(at - text);
}

/* jansson escapes C0 controls alone, and hands over whole characters. */
static int add_escaped(const char *text, size_t length, void *context)
{
	struct buffer *out = context;
	size_t start = 0;

	for (size_t at = 0, size; at < length; at += size) {
		uint32_t c;

		size = 1;
		if ((unsigned char)text[at] < 0x7f)
			continue;
		size = utf8_decode(text + at, length - at, &c);
		if (c == UTF8_INVALID || !escape_is_needed(c))
			continue;
		buffer_add(out, text + start, at - start);
		start = at + size;
		if (c < 0x10000)
			buffer_printf(out, "\\u%04X", c);
		else
			buffer_printf(out, "\\u%04X\\u%04X", 0xd7c0 + (c >> 10),
				      0xdc00 + (c & 0x3ff));
	}
	buffer_add(out, text + start, length - start);
	return 0;
}

static void add_number(struct buffer *out, uint64_t number)
{
	char digits[20], *at = digits + sizeof(digits);

	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	buffer_add(out, at, (size_t)(digits + sizeof(digits) - at));
}

static void add_quoted(struct buffer *out, const char *text, size_t length)
{
	char *room = buffer_reserve(out, length + 2);

	room[0] = room[length + 1] = '"';
	memcpy(room + 1, text, length);
	buffer_commit(out, length + 2);
}

static void add_value(struct buffer *, const json_t *);

static bool add_object(struct buffer *out, json_t *object)
{
	size_t start = out->length;

	buffer_add_byte(out, '{');
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		const char *key = json_object_iter_key(at);
		size_t length = plain_length(key);

		if (key[length]) {
			buffer_truncate(out, start);
			return false;
		}
		buffer_add(out, ",", out->length > start + 1);
		add_quoted(out, key, length);
		buffer_add_byte(out, ':');
		add_value(out, json_object_iter_value(at));
	}
	buffer_add_byte(out, '}');
	return true;
}

static void add_value(struct buffer *out, const json_t *value)
{
	const char *text = json_string_value(value);

	if (text && plain_length(text) == json_string_length(value)) {
		add_quoted(out, text, json_string_length(value));
	} else if (json_is_integer(value) && json_integer_value(value) >= 0) {
		add_number(out, (uint64_t)json_integer_value(value));
	} else if (json_is_array(value)) {
		buffer_add_byte(out, '[');
		for (size_t i = 0; i < json_array_size(value); i++) {
			buffer_add(out, ",", i > 0);
			add_value(out, json_array_get(value, i));
		}
		buffer_add_byte(out, ']');
	} else if (!json_is_object(value) || !add_object(out, (json_t *)value)) {
		json_dump_callback(value, add_escaped, out, JSON_COMPACT | JSON_ENCODE_ANY);
	}
}

void json_add_line(struct buffer *out, const json_t *value)
{
	add_value(out, value);
	buffer_add_byte(out, '\n');
}

/* Each of these moves *at past what it reads, or returns NULL for anything out of the ordinary. */
static json_t *read_string(const char **at)
{
	static const char letters[] = "\"\\nt", meanings[] = "\"\\\n\t";
	const char *text = *at + 1, *letter;
	size_t length = plain_length(text);
	scoped_buffer whole = { 0 };

	for (;
	     text[length] == '\\' && (letter = memchr(letters, text[length + 1], strlen(letters)));
	     length = plain_length(text += length + 2)) {
		buffer_add(&whole, text, length);
		buffer_add_byte(&whole, meanings[letter - letters]);
	}
	if (text[length] != '"')
		return NULL;
	*at = text + length + 1;
	if (!whole.length)
		return json_stringn_nocheck(text, length);
	buffer_add(&whole, text, length);
	return json_stringn_nocheck(whole.data, whole.length);
}

static json_t *read_scalar(const char **at)
{
	const char *start = *at;
	json_int_t number = 0;

	if (*start == '"')
		return read_string(at);
	if (strncmp(start, "true", 4) == 0 || strncmp(start, "null", 4) == 0) {
		*at += 4;
		return *start == 't' ? json_true() : json_null();
	}
	for (; **at >= '0' && **at <= '9' && *at - start < DIGITS_MAX; ++*at)
		number = number * 10 + (**at - '0');
	return *at == start || (*start == '0' && *at > start + 1) ? NULL : json_integer(number);
}

static json_t *read_array(const char **at)
{
	json_t *array = json_array();
	bool is_plain;

	do {
		++*at;
		is_plain = json_array_append_new(array, read_scalar(at)) == 0;
	} while (is_plain && **at == ',');
	if (is_plain && **at == ']') {
		++*at;
		return array;
	}
	json_decref(array);
	return NULL;
}

static bool read_field(json_t *object, const char **at)
{
	char key[32];
	size_t length = **at == '"' ? plain_length(*at + 1) : sizeof(key);

	if (length >= sizeof(key) || strncmp(*at + 1 + length, "\":", 2) != 0)
		return false;
	memcpy(key, *at + 1, length);
	key[length] = '\0';
	*at += length + 3;
	return json_object_set_new_nocheck(object, key,
					   **at == '[' ? read_array(at) : read_scalar(at)) == 0;
}

json_t *json_parse_line(const char *line, size_t length)
{
	json_t *object = json_object();
	const char *at = line;
	bool is_plain = *at == '{';

	while (is_plain && (at == line || *at == ',')) {
		at++;
		is_plain = read_field(object, &at);
	}
	if (is_plain && *at == '}' && at + 1 == line + length)
		return object;
	json_decref(object);
	return json_loadb(line, length, 0, NULL);
}
