/* The formats that are made of lines or words. Each follows the program that reads it. */
#include <ctype.h>

#include "core/setup/settings_formats.h"
#include "core/util/encoding.h"
#include "core/util/json.h"

#define BLANKS " \t\r\f"

struct line_reader {
	const char *rest;
	char *line; /* Without its line ending. */
	int number;
};

static void line_reader_free(struct line_reader *self)
{
	free(self->line);
}

#define scoped_line_reader scoped(line_reader_free) struct line_reader

static bool next_line(struct line_reader *self)
{
	size_t length = strcspn(self->rest, "\r\n");

	if (!*self->rest)
		return false;
	free(self->line);
	self->line = xstrndup(self->rest, length);
	self->rest += length;
	self->rest += text_starts(self->rest, "\r\n") ? 2 : *self->rest != '\0';
	self->number++;
	return true;
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && is_one_of(text[length - 1], BLANKS))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

/* Returns the section that a "[name]" line starts, or NULL for any other line. */
static struct settings_node *open_section(struct settings_node *root, char *line)
{
	char *end = *line == '[' ? strrchr(line, ']') : NULL;

	if (!end || memchr(line, '=', (size_t)(end - line)))
		return NULL;
	*end = '\0';
	return settings_add(root, SETTINGS_TABLE, line + 1, NULL);
}

static void add_quoted(struct buffer *out, const char *text)
{
	buffer_add_byte(out, '"');
	for (; *text; text++) {
		if ((unsigned char)*text < ' ')
			buffer_printf(out, "\\u%04x", *text);
		else
			buffer_printf(out, "%s%c", is_one_of(*text, "\"\\") ? "\\" : "", *text);
	}
	buffer_add_byte(out, '"');
}

/* npm reads a quoted text as JSON. Any other ends at a comment. */
static char *read_npm_text(char *text)
{
	size_t length = strlen(text = trim(text));
	scoped_buffer plain = { 0 };

	if (length > 1 && is_one_of(*text, "\"'") && text[length - 1] == *text) {
		scoped_json *string = json_loads(text, JSON_DECODE_ANY, NULL);

		return string ? xstrdup(json_string_value(string)) : xstrndup(text + 1, length - 2);
	}
	for (; *text && !is_one_of(*text, ";#"); text++) {
		text += *text == '\\' && is_one_of(text[1], "\\;#");
		buffer_add_byte(&plain, *text);
	}
	return xstrdup(plain.length ? trim(plain.data) : "");
}

static void add_npm_text(struct buffer *out, const char *text)
{
	if (strpbrk(text, ";#\\\r\n") || is_one_of(*text, "\"' \t") || text_ends(text, " "))
		add_quoted(out, text);
	else
		buffer_add_text(out, text);
}

int settings_read_npmrc(struct settings_node *root, const char *name UNUSED, const char *text,
			struct error *err UNUSED)
{
	scoped_line_reader reader = { .rest = text };
	struct settings_node *table = root, *section;

	while (next_line(&reader)) {
		char *line = trim(reader.line), *equals = strchr(line, '=');
		scoped_free char *key = NULL, *value = NULL;

		if (!*line || is_one_of(*line, ";#"))
			continue;
		if ((section = open_section(root, line))) {
			table = section;
			continue;
		}
		if (equals)
			*equals = '\0';
		key = read_npm_text(line);
		value = equals ? read_npm_text(equals + 1) : xstrdup("true");
		settings_add(table, SETTINGS_VALUE, key, value);
	}
	return 0;
}

void settings_write_npmrc(struct buffer *out, const struct settings_node *root)
{
	settings_foreach(item, root) {
		if (item->kind == SETTINGS_TABLE) {
			buffer_printf(out, "[%s]\n", item->name);
			settings_write_npmrc(out, item);
			continue;
		}
		add_npm_text(out, item->name);
		buffer_add_byte(out, '=');
		add_npm_text(out, item->value);
		buffer_add_byte(out, '\n');
	}
}

/* As in Python's configparser, a line that is indented further continues the value. */
int settings_read_ini(struct settings_node *root, const char *name, const char *text,
		      struct error *err)
{
	scoped_line_reader reader = { .rest = text };
	struct settings_node *table = root, *section, *last = NULL;
	scoped_buffer value = { 0 };
	size_t last_indent = 0;

	for (bool has_line = true; has_line;) {
		char *line = (has_line = next_line(&reader)) ? trim(reader.line) : NULL, *sign;

		if (line && (!*line || is_one_of(*line, ";#")))
			continue;
		if (line && last && (size_t)(line - reader.line) > last_indent) {
			buffer_printf(&value, "\n%s", line);
			continue;
		}
		if (last)
			last->value = buffer_take(&value);
		last = NULL;
		if (!line)
			break;
		if ((section = open_section(root, line))) {
			table = section;
			continue;
		}
		if (!(sign = strpbrk(line, "=:")))
			return error_set(err, "%s:%d: '=' is missing after a key", name,
					 reader.number);
		*sign = '\0';
		last_indent = (size_t)(line - reader.line);
		last = settings_add(table, SETTINGS_VALUE, trim(line), NULL);
		buffer_add_text(&value, trim(sign + 1));
	}
	return 0;
}

void settings_write_ini(struct buffer *out, const struct settings_node *root)
{
	settings_foreach(item, root) {
		scoped_free char *value = xstrdup_or_null(item->value);

		if (!value) {
			buffer_printf(out, "[%s]\n", item->name);
			settings_write_ini(out, item);
			continue;
		}
		text_replace(&value, "\n", "\n    ");
		buffer_printf(out, "%s = %s\n", item->name, value);
	}
}

/* Reads a word, or a text in double quotes. Returns NULL if the closing quote is missing. */
static char *read_word(const char **at, bool has_json_escapes)
{
	const char *start = *at;
	scoped_buffer word = { 0 };

	if (*start != '"') {
		*at += strcspn(start, BLANKS "\n");
		return xstrndup(start, (size_t)(*at - start));
	}
	for (++*at; **at != '"'; ++*at) {
		*at += **at == '\\';
		if (!**at || **at == '\n')
			return NULL;
		if (!has_json_escapes)
			buffer_add_byte(&word, **at);
	}
	if (has_json_escapes)
		decode_json_escapes(&word, start + 1, (size_t)(*at - start - 1));
	++*at;
	return buffer_take(&word);
}

int settings_read_yarnrc(struct settings_node *root, const char *name, const char *text,
			 struct error *err)
{
	scoped_line_reader reader = { .rest = text };

	while (next_line(&reader)) {
		const char *at = trim(reader.line);
		scoped_free char *key = NULL, *value = NULL;
		bool is_bare = *at != '"';

		if (!*at || *at == '#')
			continue;
		key = read_word(&at, true);
		if (key && is_bare && text_ends(key, ":"))
			key[strlen(key) - 1] = '\0';
		at += strspn(at, BLANKS ":");
		is_bare = *at != '"';
		value = key && *at ? read_word(&at, true) : NULL;
		if (!value)
			return error_set(err, "%s:%d: a value or a closing quote is missing", name,
					 reader.number);
		settings_add(root, SETTINGS_VALUE, key, value)->is_bare = is_bare;
	}
	return 0;
}

void settings_write_yarnrc(struct buffer *out, const struct settings_node *root)
{
	settings_foreach(item, root) {
		add_quoted(out, item->name);
		buffer_add_byte(out, ' ');
		if (item->is_bare)
			buffer_add_text(out, item->value);
		else
			add_quoted(out, item->value);
		buffer_add_byte(out, '\n');
	}
}

/* Go has no quotes, and skips each line that does not start with a capital. */
int settings_read_env(struct settings_node *root, const char *name UNUSED, const char *text,
		      struct error *err UNUSED)
{
	scoped_line_reader reader = { .rest = text };

	while (next_line(&reader)) {
		char *equals = strchr(reader.line, '=');

		if (!equals || !isupper((unsigned char)*reader.line))
			continue;
		*equals = '\0';
		settings_add(root, SETTINGS_VALUE, reader.line, equals + 1);
	}
	return 0;
}

void settings_write_env(struct buffer *out, const struct settings_node *root)
{
	settings_foreach(item, root) {
		buffer_printf(out, "%s=%s\n", item->name, item->value);
	}
}

/* Reads up to an unescaped character of `stops`. A \u escape is kept, as the encoding is unknown.
 */
static char *read_property(const char **at, const char *stops)
{
	struct buffer text = { 0 };

	for (; **at && !is_one_of(**at, stops); ++*at) {
		if (**at == '\\' && is_one_of((*at)[1], "\\unrtf"))
			buffer_add_byte(&text, *(*at)++);
		else if (**at == '\\' && !*++*at)
			break;
		buffer_add_byte(&text, **at);
	}
	return buffer_take(&text);
}

static bool is_continued(const char *line)
{
	size_t length = strlen(line), backslashes = 0;

	while (backslashes < length && line[length - 1 - backslashes] == '\\')
		backslashes++;
	return backslashes % 2;
}

int settings_read_properties(struct settings_node *root, const char *name UNUSED, const char *text,
			     struct error *err UNUSED)
{
	scoped_line_reader reader = { .rest = text };

	while (next_line(&reader)) {
		const char *at = reader.line + strspn(reader.line, BLANKS);
		scoped_free char *key = NULL, *value = NULL;
		scoped_buffer whole = { 0 };

		if (!*at || is_one_of(*at, "#!"))
			continue;
		buffer_add_text(&whole, at);
		while (is_continued(reader.line) && next_line(&reader)) {
			buffer_truncate(&whole, whole.length - 1);
			buffer_add_text(&whole, reader.line + strspn(reader.line, BLANKS));
		}
		at = buffer_text(&whole);
		key = read_property(&at, "=:" BLANKS);
		at += strspn(at, BLANKS);
		at += is_one_of(*at, "=:");
		at += strspn(at, BLANKS);
		value = read_property(&at, "");
		settings_add(root, SETTINGS_VALUE, key, value);
	}
	return 0;
}

void settings_write_properties(struct buffer *out, const struct settings_node *root)
{
	settings_foreach(item, root) {
		for (const char *at = item->name; *at; at++)
			buffer_printf(out, "%s%c", is_one_of(*at, "=:#!" BLANKS) ? "\\" : "", *at);
		buffer_printf(out, "=%s%s\n", is_one_of(*item->value, BLANKS) ? "\\" : "",
			      item->value);
	}
}

static int line_at(const char *text, const char *at)
{
	int line = 1;

	for (; text < at; text++)
		line += *text == '\n';
	return line;
}

/* A macro ends at an empty line. */
static const char *skip_macro(const char *at)
{
	while (*(at = strchrnul(at, '\n')) && at[1 + (at[1] == '\r')] != '\n')
		at++;
	return at;
}

/* Each machine is a table with the host's name. That of the default entry is "default". */
int settings_read_netrc(struct settings_node *root, const char *name, const char *text,
			struct error *err)
{
	struct settings_node *machine = NULL;

	for (const char *at = text; *(at += strspn(at, BLANKS "\n"));) {
		const char *start = at;
		scoped_free char *key = read_word(&at, false), *value = NULL;

		if (*start == '#' || text_equal(key, "macdef")) {
			at = *start == '#' ? strchrnul(start, '\n') : skip_macro(at);
			continue;
		}
		if (text_equal(key, "default")) {
			machine = settings_add(root, SETTINGS_TABLE, key, NULL);
			continue;
		}
		at += strspn(at, BLANKS "\n");
		value = key && *at ? read_word(&at, false) : NULL;
		if (!value)
			return error_set(err, "%s:%d: a value or a closing quote is missing", name,
					 line_at(text, start));
		if (text_equal(key, "machine"))
			machine = settings_add(root, SETTINGS_TABLE, value, NULL);
		else if (!machine)
			return error_set(err, "%s:%d: an entry has to start with 'machine'", name,
					 line_at(text, start));
		else if (text_equal(key, "login") || text_equal(key, "password"))
			settings_add(machine, SETTINGS_VALUE, key, value);
	}
	return 0;
}

void settings_write_netrc(struct buffer *out, const struct settings_node *root)
{
	settings_foreach(machine, root) {
		buffer_printf(out, "%s%s", text_equal(machine->name, "default") ? "" : "machine ",
			      machine->name);
		settings_foreach(item, machine) {
			buffer_printf(out, " %s ", item->name);
			if (!*item->value || *item->value == '"' || strpbrk(item->value, BLANKS))
				add_quoted(out, item->value);
			else
				buffer_add_text(out, item->value);
		}
		buffer_add_byte(out, '\n');
	}
}
