#include "core/secrets/known_values.h"

#include "core/secrets/dotenv.h"
#include "core/secrets/fingerprints.h"
#include "core/util/encoding.h"

#define VALUES_MAX 4096
#define NAMELESS_LENGTH_MIN 20
#define FOUND_LENGTH_MAX 4096
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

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

static bool has_any(const char *text, const char *const *parts)
{
	while (*parts && !strcasestr(text, *parts))
		parts++;
	return *parts != NULL;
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
	if (has_any(name, secret_words) && !authority && *value != '/' && !text_starts(value, "./"))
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
static bool names_a_secret(const char *name)
{
	static const char *const endings[] = { "KEY",	     "SECRET",	    "TOKEN",	  "PASS",
					       "PASSWORD",   "PASSWD",	    "PASSPHRASE", "_PWD",
					       "CREDENTIAL", "CREDENTIALS", "_AUTH",	  "_PAT" };
	static const char *const non_secret_parts[] = { "_FILE", "_PATH", "_DIR", "_URL",
							"_ID",	 "_NAME", NULL };
	static const char *const parts[] = { "SECRET_", "PASSWORD_", "TOKEN_", "API_KEY_", NULL };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (length >= strlen(endings[i]) &&
		    strcasecmp(name + length - strlen(endings[i]), endings[i]) == 0)
			return true;
	return has_any(name, parts) && !has_any(name, non_secret_parts);
}

/* Whether the value could be an ordinary setting, such as "development" or "local-only". */
static bool could_be_setting(const char *name, const char *value, bool is_of_url)
{
	size_t length = strlen(value);

	if (strspn(value, LOWER_CASE "-_") == length && length < NAMELESS_LENGTH_MIN)
		return length < 12 || strpbrk(value, "-_") || !(is_of_url || names_a_secret(name));
	if (is_of_url || (names_a_secret(name) && strspn(value, "0123456789") < length))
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
		if (text_equal(values->items[i].value, value)) {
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

static void add_if_secret(void *context, const char *name, const char *whole)
{
	const struct value_source *source = context;
	scoped_free char *copy = xstrdup(whole), *label = NULL;
	const char *value = known_values_are_full(source->values) ? NULL : secret_part(name, copy);
	scoped_buffer decoded = { 0 };
	scoped_free char *as_in_form = NULL;
	bool is_uncertain;

	/* A plain word, such as "postgres", would be found everywhere. */
	if (!value || (value != copy && text_starts(value, "${")) ||
	    (strlen(value) < 12 && !value[strspn(value, LOWER_CASE)]))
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

void known_values_add_text(struct known_values *values, const char *file, const char *text)
{
	dotenv_read(text, add_if_secret, &(struct value_source){ values, file });
}

void known_values_add_environment(struct known_values *values, char *const *environment)
{
	for (; *environment; environment++) {
		scoped_free char *name = xstrndup(*environment, strcspn(*environment, "="));
		const char *value = *environment + strlen(name), *url = strstr(value, "://");
		bool has_login = url && url[3 + strcspn(url + 3, ":@/")] == ':' && strchr(url, '@');

		if (*value && (has_login || names_a_secret(name)))
			add_if_secret(&(struct value_source){ values, "the environment" },
				      has_login || has_any(name, secret_words) ? name : "a token",
				      value + 1);
	}
}

static void add_if_login(void *source, const char *key, const char *value)
{
	const char *name = strrchr(key, ':') ? strrchr(key, ':') + 1 : key;

	if (strcasestr(name, "header") && has_any(value, secret_words) && strrchr(value, ' '))
		add_if_secret(source, "a token", strrchr(value, ' ') + 1);
	else if (names_a_secret(name) && !strcasestr(name, "signingkey") && *value != '~')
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

void known_values_drop_uncertain(struct known_values *values)
{
	size_t kept = 0;

	for (size_t i = 0; i < values->count; i++) {
		if (values->items[i].is_uncertain) {
			schema_free(known_value_schema(), &values->items[i]);
		} else {
			values->items[kept++] = values->items[i];
		}
	}
	values->count = kept;
}

bool known_values_is_dotenv(const char *name)
{
	static const char *const samples[] = { "example", "sample", "template", "dist", NULL };

	return (text_equal(name, ".env") || text_starts(name, ".env.")) && !has_any(name, samples);
}

bool known_values_are_full(const struct known_values *values)
{
	return values->count >= VALUES_MAX;
}

void known_values_free(struct known_values *values)
{
	for (size_t i = 0; i < values->count; i++) {
		schema_free(known_value_schema(), &values->items[i]);
	}
	free(values->items);
	fingerprints_free(values->fingerprints);
	*values = (struct known_values){ 0 };
}
