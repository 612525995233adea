#include "core/util/json.h"

#include <sys/file.h>

#include "core/util/encoding.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/lines.h"
#include "core/util/utf8.h"

#define SIBLING_MAX 64

static json_t *readable(const char *bytes, bool *exact)
{
	scoped_buffer text = { 0 };
	size_t length = strlen(bytes);

	if (utf8_is_valid(bytes, length))
		return json_stringn_nocheck(bytes, length);
	*exact = false;
	utf8_repair(&text, bytes, length);
	return json_stringn_nocheck(text.data, text.length);
}

static json_t *to_base64(const char *bytes)
{
	scoped_buffer text = { 0 };

	encode_base64(&text, bytes, strlen(bytes));
	return json_string(buffer_text(&text));
}

static char *original(const json_t *text, const json_t *encoded)
{
	scoped_buffer bytes = { 0 };

	if (encoded)
		decode_base64(&bytes, json_string_value(encoded), json_string_length(encoded));
	return bytes.length ? buffer_take(&bytes) : xstrdup_or_null(json_string_value(text));
}

static const char *sibling(char out[SIBLING_MAX], const char *key)
{
	memcpy(mempcpy(out, key, strnlen(key, SIBLING_MAX - sizeof("_b64"))), "_b64",
	       sizeof("_b64"));
	return out;
}

void field_set_text(json_t *object, const char *key, const char *bytes)
{
	char name[SIBLING_MAX];
	bool exact = true;

	if (!bytes)
		return;
	json_object_set_new_nocheck(object, key, readable(bytes, &exact));
	if (!exact)
		json_object_set_new(object, sibling(name, key), to_base64(bytes));
}

void field_set_list(json_t *object, const char *key, const struct strlist *list)
{
	json_t *array = json_array();
	char name[SIBLING_MAX];
	bool exact = true;

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, readable(list->items[i], &exact));
	json_object_set_new(object, key, array);
	if (exact)
		return;
	array = json_array();
	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, to_base64(list->items[i]));
	json_object_set_new(object, sibling(name, key), array);
}

void field_set_number(json_t *object, const char *key, int64_t number)
{
	json_object_set_new_nocheck(object, key, json_integer(number));
}

void field_set_flag(json_t *object, const char *key, bool flag)
{
	json_object_set_new_nocheck(object, key, json_boolean(flag));
}

json_t *field_child(json_t *object, const char *key, json_t *(*make)(void))
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, make());
	return json_object_get(object, key);
}

const char *field_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

char *field_bytes(const json_t *object, const char *key)
{
	const json_t *text = json_object_get(object, key);
	char name[SIBLING_MAX];

	return text ? original(text, json_object_get(object, sibling(name, key))) : NULL;
}

char *field_bytes_or_empty(const json_t *object, const char *key)
{
	return field_bytes(object, key) ?: xstrdup("");
}

void field_list(const json_t *object, const char *key, struct strlist *out)
{
	char name[SIBLING_MAX];
	const json_t *texts = json_object_get(object, key);
	const json_t *encoded = texts ? json_object_get(object, sibling(name, key)) : NULL;

	for (size_t i = 0; i < json_array_size(texts); i++) {
		char *item = original(json_array_get(texts, i), json_array_get(encoded, i));

		if (item)
			strlist_adopt(out, item);
	}
}

int64_t field_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool field_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool field_is(const json_t *object, const char *key, const char *text)
{
	return text_equal(field_text(object, key), text);
}

/*
 * Escapes the characters that a terminal would act on, since jansson escapes only C0 controls.
 * jansson never splits a character between two calls.
 */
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

void json_add_line(struct buffer *out, const json_t *value)
{
	json_dump_callback(value, add_escaped, out, JSON_COMPACT | JSON_ENCODE_ANY);
	buffer_add_byte(out, '\n');
}

json_t *json_parse_line(const char *line, size_t length)
{
	return json_loadb(line, length, 0, NULL);
}

int json_save(int dir, const char *name, const json_t *value, struct error *err)
{
	scoped_buffer text = { 0 };

	json_add_line(&text, value);
	return file_replace(dir, name, text.data, text.length, err);
}

json_t *json_read(int dir, const char *name, struct error *err)
{
	scoped_buffer text = { 0 };
	json_t *value;

	if (file_read(dir, name, &text, JSON_FILE_MAX) < 0) {
		error_errno(err, "read %s", name);
		return NULL;
	}
	value = json_loadb(buffer_text(&text), text.length, 0, NULL);
	if (json_is_object(value))
		return value;
	json_decref(value);
	error_set(err, "%s is damaged", name);
	return NULL;
}

int json_log_open(int dir, const char *name, struct error *err)
{
	scoped_fd int fd = file_open_beneath(dir, name, O_RDWR | O_CREAT | O_APPEND, 0600);
	off_t size =
		fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 ? -1 : lseek(fd, 0, SEEK_END);
	off_t whole = size < 0 ? -1 : lines_start_before(fd, size);

	if (whole < 0 || (whole < size && ftruncate(fd, whole) < 0))
		return error_errno(err, "open %s", name);
	return take_fd(&fd);
}

int json_log_add(int dir, const char *name, const json_t *value, struct error *err)
{
	scoped_fd int fd = json_log_open(dir, name, err);
	scoped_buffer lines = { 0 };
	int result = 0;

	if (fd < 0)
		return -1;
	if (json_is_object(value))
		json_add_line(&lines, value);
	for (size_t i = 0; i < json_array_size(value); i++)
		json_add_line(&lines, json_array_get(value, i));
	if (file_append(fd, buffer_text(&lines), lines.length) < 0)
		result = error_errno(err, "write %s", name);
	/* Closing would not unlock it if another thread has forked in the meantime. */
	flock(fd, LOCK_UN);
	return result;
}

int json_log_read(int dir, const char *name, off_t *offset, json_visit_fn *visit, void *context,
		  struct error *err)
{
	scoped_lines lines = { .fd = file_open_regular(dir, name), .limit = JSON_FILE_MAX };
	const char *line;
	size_t length;
	int more;

	if (lines.fd < 0 || (offset && lseek(lines.fd, *offset, SEEK_SET) < 0))
		return errno == ENOENT ? 0 : error_errno(err, "open %s", name);
	for (size_t number = 1; (more = lines_next(&lines, &line, &length)) > 0; number++) {
		scoped_json *value = json_parse_line(line, length);

		if (!json_is_object(value))
			return error_set(err, "%s: line %zu is damaged", name, number);
		if (visit(context, value, err) < 0)
			return error_wrap(err, "%s: line %zu", name, number);
		if (offset)
			*offset += (off_t)length + 1;
	}
	return more < 0 ? error_errno(err, "read %s", name) : 0;
}
