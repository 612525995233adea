#include "core/util/config_format.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>

#include "core/util/encoding.h"
#include "core/util/utf8.h"
#include "core/util/yaml.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"
#define DEPTH_MAX 64
#define BARE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

struct toml_parser {
	const char *at;
	const char *problem; /* The first one. */
};

static void *fail(struct toml_parser *self, const char *problem)
{
	self->problem = self->problem ? self->problem : problem;
	return NULL;
}

static bool take(struct toml_parser *self, const char *text)
{
	self->at += strspn(self->at, " \t");
	if (!text_starts(self->at, text))
		return false;
	self->at += strlen(text);
	return true;
}

static void skip_lines(struct toml_parser *self)
{
	while (*(self->at += strspn(self->at, " \t\r\n")) == '#')
		self->at += strcspn(self->at, "\n");
}

/* Starts after the backslash. */
static bool read_escape(struct toml_parser *self, struct buffer *out, bool is_long)
{
	static const char letters[] = "btnfre\"\\", bytes[] = "\b\t\n\f\r\x1b\"\\";
	const char *letter = *self->at ? strchr(letters, *self->at) : NULL;
	int digits = *self->at == 'x' ? 2 : *self->at == 'u' ? 4 : *self->at == 'U' ? 8 : 0;
	uint32_t character = 0;

	if (is_long && self->at[strspn(self->at, " \t\r")] == '\n') {
		self->at += strspn(self->at, " \t\r\n");
		return true;
	}
	if (!letter && !digits)
		return false;
	for (self->at++; digits; digits--) {
		if (hex_digit(*self->at) < 0)
			return false;
		character = character << 4 | (uint32_t)hex_digit(*self->at++);
	}
	if (character > 0x10ffff)
		return false;
	utf8_encode(out, letter ? (uint32_t)bytes[letter - letters] : character);
	return true;
}

static json_t *read_string(struct toml_parser *self)
{
	const char quote[] = { *self->at, '\0' };
	bool is_long = strspn(self->at, quote) >= 3;
	size_t fence = is_long ? 3 : 1;
	scoped_buffer text = { 0 };
	json_t *string;

	self->at += fence;
	if (is_long && (text_starts(self->at, "\n") || text_starts(self->at, "\r\n")))
		self->at = strchr(self->at, '\n') + 1;
	/* Quotes just before a long string's last three belong to it. */
	while (*self->at != *quote || (is_long && (self->at[1] != *quote || self->at[2] != *quote ||
						   self->at[3] == *quote))) {
		char byte = *self->at;

		if (!byte || (byte == '\n' && !is_long))
			return fail(self, "a string has no closing quote");
		self->at++;
		if (byte == '\\' && *quote == '"' && !read_escape(self, &text, is_long))
			return fail(
				self,
				"a backslash starts no escape; write two, or use 'single quotes'");
		if ((byte != '\\' || *quote != '"') && (byte != '\r' || *self->at != '\n'))
			buffer_add_byte(&text, byte);
	}
	self->at += fence;
	string = json_stringn(buffer_text(&text), text.length);
	return string ? string : fail(self, "a string is not UTF-8");
}

static char *read_name(struct toml_parser *self)
{
	scoped_json *string = NULL;
	size_t length;

	self->at += strspn(self->at, " \t");
	if (*self->at == '"' || *self->at == '\'') {
		string = read_string(self);
		return xstrdup_or_null(json_string_value(string));
	}
	length = strspn(self->at, BARE);
	self->at += length;
	return length ? xstrndup(self->at - length, length) : fail(self, "a key is missing");
}

/* The table of that name, or the last in its array. It is made if it is missing. */
static json_t *enter(struct toml_parser *self, json_t *table, const char *name)
{
	json_t *child = field_child(table, name, json_object);

	if (json_is_array(child))
		child = json_array_get(child, json_array_size(child) - 1);
	return json_is_object(child) ? child : fail(self, "the key has a value already");
}

/* Returns the table that holds the key's last name, which is the caller's to free. */
static json_t *read_key(struct toml_parser *self, json_t *table, char **name, int *depth)
{
	while (table && (*name = read_name(self)) && take(self, ".")) {
		table = ++*depth > DEPTH_MAX ? fail(self, "it is nested too deeply")
					     : enter(self, table, *name);
		free(*name);
		*name = NULL;
	}
	return *name ? table : NULL;
}

static json_t *read_word(struct toml_parser *self)
{
	const char *start = self->at;
	scoped_free char *word = NULL;
	char *end;
	long long integer;
	double real;
	int base;

	self->at += strspn(self->at, BARE "+.:");
	if (self->at - start == 10 && *self->at == ' ' && isdigit((unsigned char)self->at[1]))
		self->at += 1 + strspn(self->at + 1, BARE "+.:");
	word = xstrndup(start, (size_t)(self->at - start));
	if (text_equal(word, "true") || text_equal(word, "false"))
		return json_boolean(*word == 't');
	if (!isdigit((unsigned char)word[*word == '+' || *word == '-']) &&
	    !text_ends(word, "inf") && !text_ends(word, "nan"))
		return fail(self, "a value is missing, or is text without straight quotes");
	text_replace(&word, "_", "");
	base = text_starts(word, "0x")	 ? 16
	       : text_starts(word, "0o") ? 8
	       : text_starts(word, "0b") ? 2
					 : 10;
	integer = strtoll(word + (base == 10 ? 0 : 2), &end, base);
	if (!*end)
		return json_integer(integer);
	real = strtod(word, &end);
	return !*end && isfinite(real) ? json_real(real) : json_string(word);
}

static json_t *read_value(struct toml_parser *, int depth);

static bool read_pair(struct toml_parser *self, json_t *table, int depth)
{
	scoped_free char *name = NULL;
	json_t *value;

	table = read_key(self, table, &name, &depth);
	if (table && json_object_get(table, name))
		return fail(self, "the key has a value already");
	if (!table || !take(self, "="))
		return fail(self, "'=' is missing after a key");
	value = read_value(self, depth + 1);
	return value && json_object_set_new(table, name, value) == 0;
}

static json_t *read_value(struct toml_parser *self, int depth)
{
	scoped_json *all = take(self, "[") ? json_array() : take(self, "{") ? json_object() : NULL;
	const char *closer = json_is_array(all) ? "]" : "}";
	bool may_go_on = true;

	if (!all)
		return *self->at == '"' || *self->at == '\'' ? read_string(self) : read_word(self);
	if (depth > DEPTH_MAX)
		return fail(self, "it is nested too deeply");
	for (skip_lines(self); !take(self, closer); skip_lines(self)) {
		if (!may_go_on)
			return fail(self, "a comma or a closing bracket is missing");
		if (json_is_array(all) ? json_array_append_new(all, read_value(self, depth + 1)) < 0
				       : !read_pair(self, all, depth))
			return NULL;
		skip_lines(self);
		may_go_on = take(self, ",");
	}
	return json_incref(all);
}

/* Starts after the first bracket. Returns the table. */
static json_t *read_header(struct toml_parser *self, json_t *root)
{
	bool is_item = take(self, "[");
	scoped_free char *name = NULL;
	json_t *table = read_key(self, root, &name, &(int){ 0 });

	if (!table || !take(self, is_item ? "]]" : "]"))
		return fail(self, "a closing bracket is missing");
	if (is_item &&
	    json_array_append_new(field_child(table, name, json_array), json_object()) < 0)
		return fail(self, "the key has a value already");
	return enter(self, table, name);
}

json_t *toml_parse(const char *name, const char *text, struct error *err)
{
	struct toml_parser self = { .at = text };
	scoped_json *root = json_object();
	json_t *table = root;
	int line = 1;

	for (skip_lines(&self); *self.at; skip_lines(&self)) {
		if (take(&self, "["))
			table = read_header(&self, root);
		else
			read_pair(&self, table, 0);
		if (!strchr("#\n", self.at[strspn(self.at, " \t\r")]))
			fail(&self, "there is more text after the value");
		if (self.problem)
			break;
	}
	if (!self.problem)
		return json_incref(root);
	for (; text < self.at; text++)
		line += *text == '\n';
	error_set(err, "%s:%d: %s", name, line, self.problem);
	return NULL;
}

/* JSON's strings, numbers and booleans are also TOML's. */
static void write_scalar(struct buffer *out, const json_t *value)
{
	scoped_free char *text = json_dumps(value, JSON_ENCODE_ANY);

	text_replace(&text, "\x7f", "\\u007f");
	buffer_add_text(out, text);
}

static void write_name(struct buffer *out, const char *name)
{
	scoped_json *string = json_string(name);

	if (*name && !name[strspn(name, BARE)])
		buffer_add_text(out, name);
	else
		write_scalar(out, string);
}

static void write_value(struct buffer *out, json_t *value)
{
	const char *name, *comma = "";
	json_t *item;
	size_t index;

	if (!json_is_array(value) && !json_is_object(value)) {
		write_scalar(out, value);
		return;
	}
	buffer_add_byte(out, json_is_array(value) ? '[' : '{');
	json_array_foreach(value, index, item) {
		buffer_add_text(out, index ? ", " : "");
		write_value(out, item);
	}
	json_object_foreach(value, name, item) {
		buffer_add_text(out, comma);
		write_name(out, name);
		buffer_add_text(out, " = ");
		write_value(out, item);
		comma = ", ";
	}
	buffer_add_byte(out, json_is_array(value) ? ']' : '}');
}

static void write_table(struct buffer *out, json_t *table, const char *path)
{
	const char *name;
	json_t *item;

	json_object_foreach(table, name, item) {
		if (json_is_object(item))
			continue;
		write_name(out, name);
		buffer_add_text(out, " = ");
		write_value(out, item);
		buffer_add_byte(out, '\n');
	}
	json_object_foreach(table, name, item) {
		scoped_buffer inner = { 0 };

		if (!json_is_object(item))
			continue;
		buffer_printf(&inner, "%s%s", path, *path ? "." : "");
		write_name(&inner, name);
		buffer_printf(out, "\n[%s]\n", inner.data);
		write_table(out, item, inner.data);
	}
}

/* The length of the comment that starts here, or 0. */
static size_t comment_length(const char *at)
{
	const char *end = text_starts(at, "/*") ? strstr(at + 2, "*/") : NULL;

	if (text_starts(at, "//"))
		return strcspn(at, "\n");
	return end ? (size_t)(end + 2 - at) : text_starts(at, "/*") ? strlen(at) : 0;
}

/* Writes spaces over what JSONC adds to JSON, so that errors keep their line numbers. */
static void blank_extensions(char *at)
{
	char *comma = NULL;

	for (bool in_string = false; *at; at++) {
		size_t comment = in_string ? 0 : comment_length(at);

		for (size_t i = 0; i < comment; i++)
			at[i] = at[i] == '\n' ? '\n' : ' ';
		if (*at == '"')
			in_string = !in_string;
		else if (in_string && *at == '\\' && at[1])
			at++;
		else if (comma && (*at == '}' || *at == ']'))
			*comma = ' ';
		if (!strchr(BLANKS, *at))
			comma = !in_string && *at == ',' ? at : NULL;
	}
}

static json_t *parse_json(const char *name, const char *text, bool has_comments, struct error *err)
{
	scoped_free char *plain = xstrdup(text);
	scoped_json *root = NULL, *lenient = NULL;
	json_error_t problem;
	char *quoted;

	blank_extensions(plain);
	text = has_comments ? plain : text;
	if (!text[strspn(text, BLANKS)])
		return json_object();
	root = json_loads(text, JSON_ALLOW_NUL, &problem);
	if (json_is_object(root))
		return json_incref(root);
	lenient = json_loads(plain, JSON_ALLOW_NUL, NULL);
	/* Jansson quotes the text near the error, which could be a secret. */
	quoted = strstr(problem.text, " near ");
	if (root)
		error_set(err, "%s:1: it is a list, and has to be an object in braces", name);
	else if (lenient)
		error_set(
			err,
			"%s:%d: plain JSON has no comments, and no comma before a closing bracket",
			name, problem.line);
	else
		error_set(err, "%s:%d: it is not JSON: %.*s", name, problem.line,
			  quoted ? (int)(quoted - problem.text) : INT_MAX, problem.text);
	return NULL;
}

static json_t *parse_dotenv(const char *text)
{
	json_t *root = json_object();
	scoped_strlist lines = { 0 };

	strlist_split(&lines, text, "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		char *name = lines.items[i] + strspn(lines.items[i], BLANKS);
		char *value = strchr(name, '='), *end;

		if (!value++)
			continue;
		name += text_starts(name, "export ") ? strlen("export ") : 0;
		name[strcspn(name, "=" BLANKS)] = '\0';
		value += strspn(value, BLANKS);
		end = *value && strchr("\"'`", *value) ? strchr(value + 1, *value) : NULL;
		value += end != NULL;
		for (char *last = end ? end : value + strcspn(value, "#"); !end; last--)
			if (last == value || !strchr(BLANKS, last[-1]))
				end = last;
		if (text_is_variable(name, ""))
			json_object_set_new(root, name, json_stringn(value, (size_t)(end - value)));
	}
	return root;
}

/*
 * Each key is parsed separately, and skipped if it is invalid, because assistants accept values
 * that YAML does not, such as a description with a colon in it.
 */
static json_t *parse_front_matter(const char *text)
{
	const char *at = text_starts(text, "---") ? strchrnul(text, '\n') : "";
	json_t *root = json_object();

	while (*at && !text_starts(at, "\n---")) {
		const char *start = ++at;
		scoped_yaml_file pair = { 0 };
		struct error ignored;

		while (*(at = strchrnul(at, '\n')) && is_one_of(at[1], BLANKS))
			at++;
		if (yaml_file_parse(&pair, "", start, (size_t)(at - start), &ignored) == 0 &&
		    pair.kind == NODE_MAP && pair.count)
			field_set_text(root, pair.items[0].key, pair.items[0].text);
	}
	return root;
}

json_t *config_format_parse(enum config_format format, const char *name, const struct buffer *text,
			    struct error *err)
{
	const char *start = buffer_text(text);

	if (strlen(start) != text->length && format != FORMAT_MARKDOWN) {
		error_set(err, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", name);
		return NULL;
	}
	start += text_starts(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	if (format == FORMAT_MARKDOWN)
		return parse_front_matter(start);
	if (format == FORMAT_DOTENV)
		return parse_dotenv(start);
	return format == FORMAT_TOML ? toml_parse(name, start, err)
				     : parse_json(name, start, format == FORMAT_JSONC, err);
}

void config_format_write(enum config_format format, struct buffer *out, json_t *root)
{
	if (format == FORMAT_TOML)
		write_table(out, root, "");
	else
		json_add_line(out, root);
}
