#include "core/secrets/known_values.h"

#include <ctype.h>

#include "core/secrets/fingerprints.h"
#include "core/secrets/shell_words.h"
#include "core/util/buffer.h"
#include "core/util/encoding.h"
#include "core/util/table.h"
#include "core/util/text.h"

#define VALUES_MAX 4096
#define NAMELESS_LENGTH_MIN 20
#define WORD_LENGTH_MAX 15
#define FOUND_LENGTH_MAX 4096
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define VALUE_BYTES_MAX 8192
#define SKIPPED_MAX 64
#define BLANKS " \t\f" /* The last one is SHELL_WORD_GAP. */
#define QUOTES "\"'`"
#define NAME_LETTERS LOWER_CASE UPPER_CASE "0123456789_"

/* The name is empty for a line that has only a value. */
typedef void dotenv_value_fn(void *context, const char *name, const char *value);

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
	    (value[1] != '{' && value[1] != '(' && value[1 + strspn(value + 1, UPPER_CASE "_")]))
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
	bool is_triple = value[1] == *value && value[2] == *value;
	scoped_free char *quote = xstrndup(value, is_triple ? 3 : 1);
	const char *start = value + strlen(quote),
		   *close = find_close(start, quote, true) ?: find_close(start, quote, false);

	if (!close)
		return false;
	visit_quoted(self, start, (size_t)(close - start), *quote);
	/* Node's dotenv reads up to the line's last quote, as in "a "quoted" word". */
	if (!strchr(" \t\r\n#,;", close[strlen(quote)]) &&
	    (close = memrchr(close + 1, *quote, strcspn(close + 1, "\r\n"))))
		visit_quoted(self, start, (size_t)(close - start), *quote);
	return true;
}

static void on_shell_word(void *context, const struct shell_command *command)
{
	size_t length = command->words[0].end;
	struct dotenv_parser *self = context;

	if (!memchr(command->text.data, SHELL_EXPANSION, length) && command->origins[0].start < 2 &&
	    command->count == 1)
		visit_value(self, command->text.data, length, false);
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
		shell_split(value, line, &(struct shell_visitor){ on_shell_word, .context = self });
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

/*
 * Parses settings as the dotenv libraries of Node, Python, Ruby, PHP and Go do, and as a shell
 * does. They disagree about escapes, comments and variables, so one value can have several
 * interpretations.
 *
 * Each interpretation is visited, even in a comment, and any text is accepted. Lines inside a
 * quoted value are parsed too, because the opening quote may be a typo.
 */
static void dotenv_read(const char *text, dotenv_value_fn *visit, void *context)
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

static const char *const secret_words[] = { "key",	  "secret", "token",   "pass", "pwd",
					    "credential", "auth",   "private", "salt", NULL };

SCHEMA_DEFINE(known_value, KNOWN_VALUE_FIELDS)

struct known_value_list known_values_from(const struct known_values *values, size_t first)
{
	return (struct known_value_list){ first < values->count ? &values->items[first] : NULL,
					  values->count - first };
}

void known_values_extend(struct known_values *values, const struct known_value_list *list,
			 size_t first)
{
	for (size_t i = first; i < list->count; i++)
		schema_copy(known_value_schema(), array_push(values->items, values->count),
			    &list->items[i]);
}

void known_values_add(struct known_values *values, const char *name, const char *value,
		      bool is_placeholder)
{
	*array_push(values->items, values->count) =
		(struct known_value){ xstrdup(name), xstrdup(value),
				      .is_placeholder = is_placeholder };
}

/* Returns the password of a URL, or the whole value, or NULL if it does not look secret. */
static char *secret_part(const char *name, char *value)
{
	char *authority = strstr(value, "://"), *at = authority ? strrchr(authority, '@') : NULL;

	if (at) {
		*at = '\0';
		at = strchr(authority + 3, ':');
		return at ? at + 1 : authority + 3;
	}
	if (text_has_any(name, secret_words) && !authority && *value != '/' &&
	    !text_starts(value, "./"))
		return value;
	return strlen(value) >= NAMELESS_LENGTH_MIN && strpbrk(value, "0123456789") &&
			       !strpbrk(value, " /.,")
		       ? value
		       : NULL;
}

/*
 * This is stricter than for a file of secrets, because most environment variables are not secret.
 * GIT_AUTHOR_NAME, for example, contains "auth".
 */
bool known_values_names_a_secret(const char *name)
{
	static const char *const endings[] = { "KEY",	     "SECRET",	    "TOKEN",	  "PASS",
					       "PASSWORD",   "PASSWD",	    "PASSPHRASE", "_PWD",
					       "CREDENTIAL", "CREDENTIALS", "_AUTH",	  "_PAT",
					       NULL };
	static const char *const non_secret_parts[] = { "_FILE", "_PATH", "_DIR", "_URL",
							"_ID",	 "_NAME", NULL };
	static const char *const parts[] = { "SECRET_", "PASSWORD_", "TOKEN_", "API_KEY_", NULL };

	return text_ends_any(name, endings) ||
	       (text_has_any(name, parts) && !text_has_any(name, non_secret_parts));
}

/* Whether the value has only words and numbers, as in "X-Api-Key", "RS256" or "eu-west-1". */
static bool is_plain(const char *value)
{
	while (*(value += strspn(value, " -_.,:/"))) {
		size_t length = strspn(value, UPPER_CASE);

		length += length < 2 ? strspn(value + length, LOWER_CASE) : 0;
		length += strspn(value + length, "0123456789");
		if (!length || length > WORD_LENGTH_MAX || isalpha((unsigned char)value[length]))
			return false;
		value += length;
	}
	return true;
}

/* Whether the setting says something about a secret, as AUTH_GRANT=authorization_code does. */
static bool describes_a_secret(const char *name, const char *value)
{
	static const char *const endings[] = { "NAME",	  "_TYPE",     "_TYPES",    "_GRANT",
					       "_METHOD", "_METHODS",  "_MODE",	    "_SCOPE",
					       "_SCOPES", "_PATH",     "_FILE",	    "_DIR",
					       "_HOST",	  "_DOMAIN",   "_REALM",    "_REGION",
					       "_ISSUER", "_AUDIENCE", "_PROVIDER", "_BACKEND",
					       "_DRIVER", "_STRATEGY", "_SCHEME",   "_ALGORITHM",
					       "_FORMAT", "_PREFIX",   "_TTL",	    "_TIMEOUT",
					       "_EXPIRY", "_LIFETIME", NULL };

	/* A header's name has no space, but "Bearer ..." does. */
	return is_plain(value) && (text_ends_any(name, endings) ||
				   (strcasestr(name, "_HEADER") && !strchr(value, ' ')));
}

/* Whether the value could be an ordinary setting, such as "development" or "local-only". */
static bool could_be_setting(const char *name, const char *value, bool is_of_url)
{
	size_t length = strlen(value);

	if (strspn(value, LOWER_CASE "-_") == length && length < NAMELESS_LENGTH_MIN)
		return length < 12 || strpbrk(value, "-_") ||
		       !(is_of_url || known_values_names_a_secret(name));
	if (is_of_url ||
	    (known_values_names_a_secret(name) && strspn(value, "0123456789") < length))
		return false;
	return !strpbrk(value, "0123456789") || strspn(value, "0123456789") == length ||
	       strpbrk(value, " .,:") ||
	       (strspn(value, LOWER_CASE "-_0123456789") == length &&
		(length < NAMELESS_LENGTH_MIN || strpbrk(value, "-_")));
}

static void add_once(struct known_values *values, const char *label, const char *value,
		     bool is_uncertain)
{
	for (size_t i = 0; i < values->count; i++) {
		if (text_equal(values->items[i].value, value) &&
		    !known_value_may_be_command(&values->items[i])) {
			values->items[i].is_uncertain &= is_uncertain;
			return;
		}
	}
	if (strlen(value) < VALUE_LENGTH_MIN)
		return;
	known_values_add(values, label, value, false);
	values->items[values->count - 1].is_uncertain = is_uncertain;
}

struct value_source {
	struct known_values *values;
	const char *name;
};

/* A short value or a plain word, such as "postgres", would be found everywhere. */
static bool is_too_common(const char *value)
{
	return strlen(value) < (value[strspn(value, LOWER_CASE)] ? VALUE_LENGTH_MIN : 12);
}

static void add_if_secret(void *context, const char *name, const char *whole)
{
	const struct value_source *source = context;
	scoped_free char *copy = xstrdup(whole), *label = NULL;
	const char *value = known_values_are_full(source->values) ? NULL : secret_part(name, copy);
	scoped_buffer decoded = { 0 };
	scoped_free char *as_in_form = NULL;
	bool is_uncertain;

	if (!value || (value != copy && text_starts(value, "${")) || is_too_common(value))
		return;
	/* In a URL, what does not follow a colon is the user's name. */
	if (value == copy ? describes_a_secret(name, value) : value[-1] != ':' && is_plain(value))
		return;
	label = xasprintf("%.40s of %.40s", *name ? name : "a line", source->name);
	is_uncertain = could_be_setting(name, value, value != copy && value[-1] == ':');
	add_once(source->values, label, value, is_uncertain);
	as_in_form = xstrdup(value);
	if (text_replace(&as_in_form, " ", "+"))
		add_once(source->values, label, as_in_form, is_uncertain);
	if (value != copy && strchr(value, '%')) {
		decode_percent(&decoded, value, strlen(value));
		add_once(source->values, label, buffer_text(&decoded), is_uncertain);
	}
}

/* A password that is too common to search for by itself is still known where it is a password. */
static void add_setting(void *context, const char *name, const char *value)
{
	static const char *const endings[] = {
		"PASSWORD", "PASSWD", "_PASS", "_PWD", "SECRET", NULL
	};
	static const char *const switches[] = { "",	"true", "false", "yes", "no",
						"none", "null", "0",	 "1",	NULL };
	const struct value_source *source = context;
	scoped_free char *copy = xstrdup(value), *label = NULL, *assignment = NULL;
	const char *part = secret_part(name, copy);
	bool is_of_url = part && part != copy && part[-1] == ':' && *part != '$';
	size_t index;

	add_if_secret(context, name, value);
	value = is_of_url ? part : value;
	if (!is_too_common(value) || !(is_of_url || text_ends_any(name, endings)) ||
	    text_index(switches, value) >= 0 || known_values_are_full(source->values))
		return;
	label = xasprintf("%.40s of %.40s", name, source->name);
	assignment = xasprintf("%s=%s", is_of_url ? "PASSWORD" : name, value);
	index = source->values->count;
	add_once(source->values, label, assignment, true);
	if (index < source->values->count)
		source->values->items[index].lead = (int64_t)(strlen(assignment) - strlen(value));
}

static size_t skip(const struct secret_query *query, size_t at, const char *set)
{
	size_t limit = MIN(query->length, at + SKIPPED_MAX);

	while (at < limit && is_one_of(query->data[at], set))
		at++;
	return at;
}

static size_t skip_quote(const struct secret_query *query, size_t at)
{
	size_t quote = skip(query, at, "\\");

	return skip(query, quote, QUOTES) > quote ? quote + 1 : at;
}

/* Returns the offset of the value that is assigned to the name that ends here, or 0. */
static size_t assigned_value(const struct secret_query *query, size_t name_end)
{
	size_t sign = skip(query, skip_quote(query, name_end), BLANKS);
	size_t start = skip(query, sign + 1, BLANKS);

	/* In a shell, the word after "NAME= " is a command. */
	if (skip(query, sign, ":=") != sign + 1 ||
	    (query->data[name_end] == '=' && start > sign + 1))
		return 0;
	return skip_quote(query, start);
}

const struct known_value *known_values_find_weak(const struct known_values *values,
						 const struct secret_query *query,
						 struct secret_match *match)
{
	const char *text = query->data;
	bool is_url = query->length - query->at >= 3 && memcmp(text + query->at, "://", 3) == 0;
	size_t name_end = is_url ? skip(query, query->at + strlen("://"), NAME_LETTERS ".%+-")
				 : skip(query, query->at, NAME_LETTERS);
	size_t start = is_url ? skip(query, name_end, ":") : assigned_value(query, name_end);

	for (size_t i = 0; start > name_end && i < values->count; i++) {
		const struct known_value *known = &values->items[i];
		size_t name = (size_t)known->lead - 1, end;

		if (!known->lead ||
		    !(is_url || (name <= name_end &&
				 memcmp(text + name_end - name, known->value, name) == 0)))
			continue;
		end = start + strlen(known->value + known->lead);
		*match = (struct secret_match){ { known->name, start, end - start },
						.is_open =
							query->may_go_on && end >= query->length };
		if (memcmp(text + start, known->value + known->lead,
			   MIN(end, query->length) - start) != 0)
			continue;
		/* The value must not be only the start of a longer word, or a function's name. */
		if (match->is_open ||
		    (is_url ? skip(query, end, "@") > end
			    : end <= query->length && skip(query, end, NAME_LETTERS "(") == end))
			return known;
	}
	return NULL;
}

void known_values_add_text(struct known_values *values, const char *file, const char *text)
{
	dotenv_read(text, add_setting, &(struct value_source){ values, file });
}

void known_values_add_environment(struct known_values *values, char *const *environment)
{
	for (; *environment; environment++) {
		scoped_free char *name = xstrndup(*environment, strcspn(*environment, "="));
		const char *value = *environment + strlen(name), *url = strstr(value, "://");
		bool has_login = url && url[3 + strcspn(url + 3, ":@/")] == ':' && strchr(url, '@');

		if (*value && (has_login || known_values_names_a_secret(name)))
			add_if_secret(&(struct value_source){ values, "the environment" },
				      has_login || text_has_any(name, secret_words) ? name
										    : "a token",
				      value + 1);
	}
}

static void add_if_login(void *source, const char *key, const char *value)
{
	const char *name = strrchr(key, ':') ? strrchr(key, ':') + 1 : key;

	if (strcasestr(name, "header") && text_has_any(value, secret_words) && strrchr(value, ' '))
		add_if_secret(source, "a token", strrchr(value, ' ') + 1);
	else if (known_values_names_a_secret(name) && !strcasestr(name, "signingkey") &&
		 *value != '~')
		add_if_secret(source, name, value);
}

void known_values_add_logins(struct known_values *values, const char *file, const char *text)
{
	dotenv_read(text, add_if_login, &(struct value_source){ values, file });
}

/* The user name in a URL counts only if it looks like a token. */
void known_values_add_urls(struct known_values *values, const char *file, const char *text)
{
	struct value_source source = { values, file };

	for (; (text = strstr(text, "://")); text++) {
		const char *login = text + strlen("://");
		const char *at = memrchr(login, '@', strcspn(login, "/ \t\r\n\"'"));
		scoped_free char *url = at ? xstrndup(text, (size_t)(at + 1 - text)) : NULL;
		scoped_free char *user = at ? xstrndup(login, strcspn(login, ":@")) : NULL;

		if (!at)
			continue;
		add_if_secret(&source, "", user);
		if (login[strlen(user)] == ':' && !text_ends(url, ":x-oauth-basic@"))
			add_if_secret(&source, "a password", url);
	}
}

/* Private keys are skipped, because the scanner's patterns find them anyway. */
void known_values_add_secret(struct known_values *values, const char *file, const char *value)
{
	if (strlen(value) <= FOUND_LENGTH_MAX && !text_starts(value, "-----") &&
	    !strchr("${", *value))
		add_if_secret(&(struct value_source){ values, file }, "a secret", value);
}

bool known_values_is_dotenv(const char *name)
{
	static const char *const samples[] = { "example", "sample", "template", "dist", NULL };

	return (text_equal(name, ".env") || text_starts(name, ".env.")) &&
	       !text_has_any(name, samples);
}

bool known_values_are_full(const struct known_values *values)
{
	return values->count >= VALUES_MAX;
}

void known_values_free(struct known_values *values)
{
	for (size_t i = 0; i < values->count; i++)
		schema_free(known_value_schema(), &values->items[i]);
	free(values->items);
	fingerprints_free(values->fingerprints);
	*values = (struct known_values){ 0 };
}
