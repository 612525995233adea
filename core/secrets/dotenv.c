#include "core/secrets/dotenv.h"

#include <ctype.h>

#include "core/secrets/shell_words.h"
#include "core/util/buffer.h"
#include "core/util/table.h"
#include "core/util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define VALUE_BYTES_MAX 8192
#define QUOTES "\"'`"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct dotenv_parser {
	dotenv_value_fn *visit;
	void *context;
	const char *name;
	struct table variables; /* Each variable's first interpretation, for ${NAME}. */
	bool is_first;
};

/* Appends the value with its variables expanded, and visits each ${NAME:-default}. */
static void add_expanded(struct dotenv_parser *self, struct buffer *out, const char *value)
{
	while (*value && out->length < VALUE_BYTES_MAX) {
		bool has_braces = text_starts(value, "${");
		size_t size = *value == '$' ? strspn(value + 1 + has_braces, NAME_LETTERS) : 0;
		const char *rest = value + 1 + has_braces + size, *end;
		scoped_free char *name = NULL, *fallback = NULL;

		if (!size) {
			buffer_add_byte(out, *value++);
			continue;
		}
		name = xstrndup(rest - size, size);
		end = has_braces ? strchrnul(rest, '}') : rest;
		rest += MIN((size_t)(end - rest), (*rest == ':') + 1U);
		fallback = xstrndup(rest, (size_t)(end - rest));
		self->visit(self->context, self->name, fallback);
		buffer_add_text(out, table_get(&self->variables, name) ?: fallback);
		value = end + (has_braces && *end);
	}
}

static void visit_value(struct dotenv_parser *self, const char *start, size_t length, bool expands)
{
	scoped_free char *value = NULL;
	scoped_buffer expanded = { 0 };

	for (; length && isspace((unsigned char)*start); length--)
		start++;
	while (length && isspace((unsigned char)start[length - 1]))
		length--;
	value = xstrndup(start, length);
	/* A reference to another variable is no secret, but "$2b$..." is. */
	if (!expands || *value != '$' ||
	    (value[1] != '{' && value[1] != '(' &&
	     value[1 + strspn(value + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")]))
		self->visit(self->context, self->name, value);
	if (expands && strchr(value, '$')) {
		add_expanded(self, &expanded, value);
		self->visit(self->context, self->name, buffer_text(&expanded));
	}
	if (self->is_first)
		free(table_put(&self->variables, self->name, xstrdup(expanded.data ?: value)));
	self->is_first = false;
}

/* Decodes only the backslash escapes of the characters in `escaped`. */
static void visit_decoded(struct dotenv_parser *self, const char *text, size_t length,
			  const char *escaped)
{
	static const char letters[] = "nrtbfva", bytes[] = "\n\r\t\b\f\v\a";
	scoped_buffer value = { 0 };

	for (size_t at = 0; at < length; at++) {
		bool is_escape =
			text[at] == '\\' && at + 1 < length && strchr(escaped, text[at + 1]);
		const char *letter = is_escape ? strchr(letters, text[++at]) : NULL;

		buffer_add_byte(&value, letter ? bytes[letter - letters] : text[at]);
	}
	visit_value(self, buffer_text(&value), value.length, false);
}

static void visit_quoted(struct dotenv_parser *self, const char *text, size_t length, char quote)
{
	visit_value(self, text, length, quote != '\'');
	if (!memchr(text, '\\', length))
		return;
	visit_decoded(self, text, length, "nr");
	visit_decoded(self, text, length, "\\'");
	visit_decoded(self, text, length, "nrtbfva\\$" QUOTES);
}

/* Returns the closing quote, which may be on a later line, or NULL. */
static const char *find_close(const char *text, const char *quote, bool knows_escapes)
{
	for (const char *at = text; *at && at - text < VALUE_BYTES_MAX; at++) {
		if (text_starts(at, quote))
			return at;
		at += knows_escapes && *at == '\\' && at[1];
	}
	return NULL;
}

static bool read_quoted(struct dotenv_parser *self, const char *value)
{
	bool is_triple = value[1] == *value && value[2] == *value, is_closed = false;
	scoped_free char *quote = xstrndup(value, is_triple ? 3 : 1);
	const char *start = value + strlen(quote), *close = find_close(start, quote, true);

	if (!close)
		close = find_close(start, quote, false);
	if ((is_closed = close != NULL))
		visit_quoted(self, start, (size_t)(close - start), *quote);
	/* Node's dotenv reads up to the line's last quote, as in "a "quoted" word". */
	if (close && *close != '\n' && !strchr(" \t\r\n#,;", close[strlen(quote)]) &&
	    (close = memrchr(close + 1, *quote, strcspn(close + 1, "\r\n"))))
		visit_quoted(self, start, (size_t)(close - start), *quote);
	return is_closed;
}

static void on_shell_word(void *context, const struct shell_command *command)
{
	size_t length = command->words[0].end;
	struct dotenv_parser *self = context;

	if (!memchr(command->text.data, SHELL_EXPANSION, length) && command->origins[0].start < 2 &&
	    command->count == 1)
		visit_value(self, command->text.data, length, false);
}

static void skip_text(void *context UNUSED, struct shell_span span UNUSED)
{
}

static void read_value(struct dotenv_parser *self, const char *value)
{
	size_t line = strcspn(value, "\r\n"), comment = 0;

	self->is_first = true;
	if (!line)
		return;
	if (!strchr(QUOTES, *value) || !read_quoted(self, value)) {
		while (comment < line && (value[comment] != '#' ||
					  (comment && !isblank((unsigned char)value[comment - 1]))))
			comment++;
		visit_value(self, value, comment, true);
		visit_value(self, value, strcspn(value, "#\r\n"), true);
	}
	/* A shell joins 'quoted'"parts", and interprets a backslash outside quotes. */
	if (strcspn(value, "\"'\\") < line)
		shell_split(value, line,
			    &(struct shell_visitor){ on_shell_word, skip_text, skip_text,
						     .context = self });
}

/* Returns the = or : that follows the line's name, or NULL if the line has only a value. */
static const char *find_separator(const char *line)
{
	size_t length = strcspn(line, "\r\n");
	const char *at = line + strcspn(line, "=:\r\n"), *equals = memchr(line, '=', length);

	if (text_starts(line, "//") && equals) /* As in .npmrc. */
		at = equals;
	if (*at == ':')
		return text_starts(at, "://") ? NULL : at;
	return *at == '=' && at + strspn(at, "=") < line + length ? at : NULL;
}

/* Returns the last word before `end`, which skips "export" and "declare -x". */
static char *name_before(const char *line, const char *end)
{
	const char *start;

	while (end > line && strchr(" \t" QUOTES, end[-1]))
		end--;
	for (start = end; start > line && !strchr(" \t" QUOTES, start[-1]);)
		start--;
	return xstrndup(start, (size_t)(end - start));
}

/* Lines inside a quoted value are parsed too, because the opening quote may be a typo. */
void dotenv_read(const char *text, dotenv_value_fn *visit, void *context)
{
	struct dotenv_parser self = { visit, .context = context };

	text += text_starts(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	for (; *(text += strspn(text, " \t\r\n#")); text += strcspn(text, "\r\n")) {
		const char *separator = find_separator(text);
		scoped_free char *name = separator ? name_before(text, separator) : xstrdup("");

		self.name = name;
		read_value(&self, separator ? separator + 1 + strspn(separator + 1, " \t") : text);
	}
	table_free(&self.variables, free);
}
