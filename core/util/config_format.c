#include "core/util/config_format.h"

#include <limits.h>

#include "core/util/toml.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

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
	/*
	 * Jansson quotes the text near the error, which could be a secret, so that part is cut off.
	 */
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

json_t *config_format_parse(enum config_format format, const char *name, const struct buffer *text,
			    struct error *err)
{
	const char *start = buffer_text(text);

	if (strlen(start) != text->length) {
		error_set(err, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", name);
		return NULL;
	}
	start += text_starts(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	if (format == FORMAT_DOTENV)
		return parse_dotenv(start);
	return format == FORMAT_TOML ? toml_parse(name, start, err)
				     : parse_json(name, start, format == FORMAT_JSONC, err);
}

void config_format_write(enum config_format format, struct buffer *out, json_t *root)
{
	if (format == FORMAT_TOML)
		toml_write(out, root);
	else
		json_add_line(out, root);
}
