#include "core/detect/learned_patterns.h"

#include <ctype.h>

#include "core/policy/glob.h"
#include "core/util/path.h"

#define RANDOM_LENGTH 6 /* The length of mkstemp's random suffix. */

static bool is_subcommand(const char *word)
{
	return islower((unsigned char)*word) && !word[strspn(word, "abcdefghijklmnopqrstuvwxyz-")];
}

char *learned_wide_command(const struct policy *policy, const struct action *action)
{
	const char *name = path_base(action->exec.path),
		   *first = action->exec.argv.count > 1 ? action->exec.argv.items[1] : "";
	struct buffer pattern = { 0 };

	for (enum key key = KEY_DOWNLOADERS; key <= KEY_INTERPRETERS; key++)
		policy_foreach(entry, policy, key)
			if (glob_matches(entry->text, name))
				return NULL;
	glob_add_literal(&pattern, name);
	buffer_printf(&pattern, "%s%s *", is_subcommand(first) ? " " : "",
		      is_subcommand(first) ? first : "");
	return buffer_take(&pattern);
}

char *learned_stable_command(const struct action *action)
{
	struct buffer pattern = { 0 };

	glob_add_literal(&pattern, path_base(action->exec.path));
	for (size_t i = 1; i < action->exec.argv.count; i++) {
		const char *word = action->exec.argv.items[i];

		buffer_add_text(&pattern, *word ? " " : " ''");
		if (text_starts(word, "/tmp/") && !strchr(word, ' '))
			buffer_add_text(&pattern, "/tmp/*");
		else
			glob_add_literal(&pattern, word);
	}
	return buffer_take(&pattern);
}

char *learned_anchored(const char *path, size_t length, const char *ending)
{
	scoped_free char *start = xstrndup(path, length);
	struct buffer pattern = { 0 };

	buffer_add_byte(&pattern, '/');
	glob_add_literal(&pattern, start);
	buffer_add_text(&pattern, ending);
	return buffer_take(&pattern);
}

char *learned_wide_path(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && *path != '/' ? learned_anchored(path, (size_t)(slash - path), "/") : NULL;
}

char *learned_stable_path(const char *path)
{
	const char *name = path_base(path), *digit = strpbrk(name, "0123456789");
	size_t fixed = strlen(name), letters = 0;

	while (letters < fixed && (isalnum((unsigned char)name[fixed - letters - 1]) ||
				   name[fixed - letters - 1] == '_'))
		letters++;
	if (text_starts(name, "tmp") || text_starts(name, ".tmp"))
		return learned_anchored(path, (size_t)(strchr(name, 'p') + 1 - path), "*");
	if (letters >= RANDOM_LENGTH &&
	    (!digit || (size_t)(digit - name) >= fixed - RANDOM_LENGTH) && fixed > RANDOM_LENGTH)
		return learned_anchored(path, strlen(path) - RANDOM_LENGTH, "??????");
	return digit && digit > name ? learned_anchored(path, (size_t)(digit - path), "*") : NULL;
}
