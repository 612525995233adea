#include "core/policy/glob.h"

#include <fnmatch.h>
#include <limits.h>

#include "core/util/path.h"

static bool is_special(char c)
{
	return c == '*' || c == '?' || c == '[' || c == '\\' || c == ']';
}

/*
 * fnmatch is slow because it converts to wide characters, so the literal prefix and suffix are
 * compared first.
 */
bool glob_matches(const char *glob, const char *text)
{
	const char *start = glob, *at = text, *glob_end, *text_end;

	for (; *start && !is_special(*start); start++, at++)
		if (*start != *at)
			return false;
	if (!*start)
		return !*at;
	glob_end = start + strlen(start);
	text_end = at + strlen(at);
	while (!is_special(*--glob_end))
		if (text_end == at || *--text_end != *glob_end)
			return false;
	return fnmatch(glob, text, 0) == 0;
}

bool globs_match(const struct strlist *globs, const char *text)
{
	for (size_t i = 0; i < globs->count; i++)
		if (glob_matches(globs->items[i], text))
			return true;
	return false;
}

static bool is_escaped(const char *line, size_t at)
{
	size_t backslashes = 0;

	while (backslashes < at && line[at - backslashes - 1] == '\\')
		backslashes++;
	return backslashes % 2;
}

bool path_pattern_parse(struct path_pattern *pattern, const char *line, size_t length)
{
	*pattern = (struct path_pattern){ 0 };
	while (length && line[length - 1] == ' ' && !is_escaped(line, length - 1))
		length--;
	if (!length || *line == '#')
		return false;
	pattern->negated = *line == '!';
	line += pattern->negated;
	length -= pattern->negated;
	pattern->only_dirs = length && line[length - 1] == '/';
	length -= pattern->only_dirs;
	pattern->anchored = memchr(line, '/', length) != NULL;
	if (length && *line == '/') {
		line++;
		length--;
	}
	if (length)
		pattern->glob = xstrndup(line, length);
	return length > 0;
}

static const char *next_name(const char *path)
{
	const char *slash = strchr(path, '/');

	return slash ? slash + 1 : NULL;
}

static bool is_any_depth(const char *glob)
{
	size_t stars = strspn(glob, "*");

	return stars >= 2 && (!glob[stars] || glob[stars] == '/');
}

static bool name_matches(const char *glob, const char *path)
{
	size_t glob_length = (size_t)(strchrnul(glob, '/') - glob);
	size_t name_length = (size_t)(strchrnul(path, '/') - path);
	char pattern[PATH_MAX], name[PATH_MAX];

	if (glob_length >= sizeof(pattern) || name_length >= sizeof(name))
		return false;
	*(char *)mempcpy(pattern, glob, glob_length) = '\0';
	*(char *)mempcpy(name, path, name_length) = '\0';
	return glob_matches(pattern, name);
}

/*
 * Matches component by component. It backtracks only to the latest "**", so the time is never
 * exponential.
 */
static bool names_match(const char *glob, const char *path)
{
	const char *retry_glob = NULL, *retry_path = NULL;

	while (path) {
		if (glob && is_any_depth(glob)) {
			glob = retry_glob = next_name(glob);
			retry_path = path;
			if (!glob)
				return true;
		} else if (glob && name_matches(glob, path)) {
			glob = next_name(glob);
			path = next_name(path);
		} else if (retry_path) {
			glob = retry_glob;
			path = retry_path = next_name(retry_path);
		} else {
			return false;
		}
	}
	return !glob;
}

bool path_pattern_matches(const struct path_pattern *pattern, const char *path, bool is_dir)
{
	if (pattern->only_dirs && !is_dir)
		return false;
	if (pattern->anchored)
		return names_match(pattern->glob, path);
	return glob_matches(pattern->glob, path_base(path));
}

void glob_add_literal(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("*?[\\'\" \t\n", *text))
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *text);
	}
}
