#include "core/guard/values.h"

#include <ctype.h>

#include "core/base/file.h"

#define VALUES_MAX 256
#define NAMELESS_LENGTH_MIN 20
#define FILE_BYTES_MAX (1 << 20)

void values_add(struct known_values *values, const char *name, const char *value,
		bool is_placeholder)
{
	*array_push(values->items, values->count) =
		(struct known_value){ xstrdup(name), xstrdup(value), is_placeholder };
}

static bool has_any(const char *text, const char *const *parts)
{
	while (*parts && !strcasestr(text, *parts))
		parts++;
	return *parts != NULL;
}

/* Narrows a URL to its password. Returns NULL for a value that is no secret. */
static char *secret_part(const char *name, char *value)
{
	static const char *const telling[] = { "key",	     "secret", "token",	  "pass", "pwd",
					       "credential", "auth",   "private", "salt", NULL };
	char *authority = strstr(value, "://"), *at = authority ? strrchr(authority, '@') : NULL;

	if (at) {
		*at = '\0';
		at = strchr(authority + 3, ':');
		return at ? at + 1 : authority + 3;
	}
	if (has_any(name, telling) && !authority && *value != '/' && !text_starts(value, "./"))
		return value;
	return strlen(value) >= NAMELESS_LENGTH_MIN && strpbrk(value, "0123456789") &&
			       !strpbrk(value, " /.,")
		       ? value
		       : NULL;
}

static char *unquoted(char *value)
{
	char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (end) {
		*end = '\0';
		return value + 1;
	}
	end = strstr(value, " #");
	for (end = end ? end : value + strlen(value);
	     end > value && isspace((unsigned char)end[-1]);)
		end--;
	*end = '\0';
	return value;
}

/* NAME=VALUE, NAME: VALUE, or a value alone. Ends the name, and returns the value. */
static char *split(char **name)
{
	char *value = *name + strcspn(*name, "=:");

	if (*value == ':' && strchr(value, '=') && text_starts(*name, "//")) /* As in .npmrc. */
		value = strchr(value, '=');
	if (*value && *value != ':' ? value[strspn(value, "=")]
				    : *value && !text_starts(value, "://")) {
		*value = '\0';
		return value + 1;
	}
	value = *name;
	*name += strlen(*name);
	return value;
}

void values_add_text(struct known_values *values, const char *file, const char *text)
{
	scoped_free char *copy = xstrdup(text);
	char *state;

	for (char *line = strtok_r(copy, "\r\n", &state); line && !values_are_full(values);
	     line = strtok_r(NULL, "\r\n", &state)) {
		char *name = line + strspn(line, " \t#"), *value = split(&name);
		scoped_free char *label = NULL;
		scoped_free char *as_in_form = NULL;

		name += text_starts(name, "export ") ? strlen("export ") : 0;
		name[strcspn(name, " \t")] = '\0';
		value = secret_part(name, unquoted(value + strspn(value, " \t")));
		/* A plain word, such as "postgres", would be found everywhere. */
		if (!value || strlen(value) < VALUE_LENGTH_MIN || *value == '$' ||
		    (strlen(value) < 12 && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz")]))
			continue;
		label = xasprintf("%.40s of %.40s", *name ? name : "a line", file);
		values_add(values, label, value, false);
		as_in_form = xstrdup(value);
		if (text_replace(&as_in_form, " ", "+"))
			values_add(values, label, as_in_form, false);
	}
}

void values_add_file(struct known_values *values, int workspace, const char *path)
{
	scoped_fd int fd = file_open_regular(workspace, path);
	scoped_buffer text = { 0 };

	if (fd >= 0 && file_read_all(fd, &text, FILE_BYTES_MAX) == 0)
		values_add_text(values, path, buffer_text(&text));
}

bool values_is_dotenv(const char *name)
{
	static const char *const samples[] = { "example", "sample", "template", "dist", NULL };

	return (text_equal(name, ".env") || text_starts(name, ".env.")) && !has_any(name, samples);
}

bool values_are_full(const struct known_values *values)
{
	return values->count >= VALUES_MAX;
}

void values_free(struct known_values *values)
{
	for (size_t i = 0; i < values->count; i++) {
		free(values->items[i].name);
		free(values->items[i].value);
	}
	free(values->items);
	*values = (struct known_values){ 0 };
}
