#include "core/guard/values.h"

#include <ctype.h>

#include "core/base/file.h"
#include "core/base/path.h"

#define VALUES_MAX 256
#define NAMELESS_LENGTH_MIN 20
#define FILE_BYTES_MAX (1 << 20)
#define FOLDERS_MAX 200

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

void values_add_dotenv(struct known_values *values, const char *file, const char *text)
{
	scoped_free char *copy = xstrdup(text);
	char *state;

	for (char *line = strtok_r(copy, "\r\n", &state); line && values->count < VALUES_MAX;
	     line = strtok_r(NULL, "\r\n", &state)) {
		char *name = line + strspn(line, " \t#"), *value = strchr(name, '=');
		scoped_free char *label = NULL;

		if (!value)
			continue;
		*value++ = '\0';
		name += text_starts(name, "export ") ? strlen("export ") : 0;
		name[strcspn(name, " \t")] = '\0';
		value = secret_part(name, unquoted(value + strspn(value, " \t")));
		/* A plain word, such as "postgres", would be found everywhere. */
		if (!value || strlen(value) < VALUE_LENGTH_MIN || *value == '$' ||
		    (strlen(value) < 12 && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz")]))
			continue;
		label = xasprintf("%.40s of %.40s", name, file);
		values_add(values, label, value, false);
	}
}

static void add_folder(struct known_values *values, int workspace, const char *folder,
		       const struct strlist *names)
{
	static const char *const samples[] = { "example", "sample", "template", "dist", NULL };

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		bool is_secret = (text_equal(name, ".env") || text_starts(name, ".env.")) &&
				 !has_any(name, samples);
		scoped_free char *path = is_secret ? path_join(folder, name) : NULL;
		scoped_fd int fd = path ? file_open_regular(workspace, path) : -1;
		scoped_buffer text = { 0 };

		if (fd >= 0 && file_read_all(fd, &text, FILE_BYTES_MAX) == 0)
			values_add_dotenv(values, path, buffer_text(&text));
	}
}

void values_add_workspace(struct known_values *values, int workspace)
{
	static const char *const usual[] = { ".env", ".env.local", ".env.development",
					     ".env.production" };
	scoped_strlist names = { 0 };

	file_list(workspace, "", &names);
	add_folder(values, workspace, "", &names);
	/* Below the top, listing could take long. */
	for (size_t i = 0; i < MIN(names.count, FOLDERS_MAX); i++)
		add_folder(values, workspace, names.items[i],
			   &(struct strlist){ (char **)usual, ARRAY_SIZE(usual) });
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
