/* The part of assistant_config.h that finds the user's files, and judges what may be in them. */
#include <ctype.h>

#include "core/secrets/scanner.h"
#include "core/setup/assistant_config.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define MATCHES_MAX 1024
#define KEY_BODY_MIN 40
#define KEY_BODY_WITHIN 200

/* Replaces `*result` if the entry moves the path. */
static void apply_move(char **result, const struct policy *policy, const struct key_entry *entry,
		       const char *path)
{
	scoped_free char *to = policy_place(policy, entry->text);
	scoped_free char *from = to ? policy_place(policy, entry->name) : NULL;
	const char *rest = from ? path_beneath(path, from) : NULL;
	scoped_free char *moved = !rest ? NULL : *rest ? path_join(to, rest) : xstrdup(to);

	/* Some programs ignore the XDG variables, and keep their files in the usual place. */
	if (!moved || (entry->key == KEY_MOUNTS_MOVED && access(moved, F_OK) < 0))
		return;
	free(*result);
	*result = xstrdup(moved);
}

/* A start calls this for each of some hundred paths, so it walks the layers itself. */
char *config_host_path(const struct policy *policy, const char *path)
{
	char *result = xstrdup(path);

	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		if (layer->untrusted)
			continue;
		array_foreach(const struct key_entry, entry, layer->entries.items,
			      layer->entries.count)
			if (entry->key == KEY_MOVED || entry->key == KEY_MOUNTS_MOVED)
				apply_move(&result, policy, entry, path);
	}
	return result;
}

void config_glob(const struct policy *policy, const char *pattern, struct strlist *out)
{
	const char *star = strchr(pattern, '*');
	const char *name = star ? memrchr(pattern, '/', (size_t)(star - pattern)) : NULL;
	scoped_free char *fixed =
		xstrndup(pattern, name ? (size_t)(name - pattern) : strlen(pattern));
	scoped_free char *source = config_host_path(policy, fixed);
	scoped_free char *glob = name ? xstrndup(name + 1, strcspn(name + 1, "/")) : NULL;
	scoped_fd int fd = open(source, O_PATH | O_CLOEXEC);
	scoped_strlist names = { 0 };

	if (fd >= 0 && !glob)
		strlist_add(out, pattern);
	if (fd < 0 || !glob || file_list(fd, "", &names) < 0)
		return;
	for (size_t i = 0; i < names.count && out->count < MATCHES_MAX; i++) {
		scoped_free char *next =
			xasprintf("%s/%s%s", fixed, names.items[i], strchrnul(star, '/'));

		if (glob_matches(glob, names.items[i]) && !strchr(names.items[i], '*'))
			config_glob(policy, next, out);
	}
}

void config_locate(const struct config *config, const char *pattern, struct strlist *out)
{
	scoped_free char *path = is_one_of(*pattern, "/~$") ? policy_place(config->policy, pattern)
							    : path_join(config->workspace, pattern);

	if (path)
		config_glob(config->policy, path, out);
}

/* A script that searches for private keys contains their header line, but no key. */
static bool has_key_body(const char *text)
{
	for (size_t i = 0, run = 0; i < KEY_BODY_WITHIN && text[i]; i++) {
		run = isalnum((unsigned char)text[i]) || strchr("+/", text[i]) ? run + 1 : 0;
		if (run == KEY_BODY_MIN)
			return true;
	}
	return false;
}

static bool is_real_secret(void *text, const struct secret *secret)
{
	const char *start = (const char *)text + secret->offset;

	return !secret->length || !text_starts(start, "-----") || has_key_body(start);
}

bool config_has_secret(struct config *config, const char *text)
{
	struct error ignored;

	return (!config->scanner && secrets_load_shipped(&config->scanner, &ignored) < 0) ||
	       secrets_visit(config->scanner, text, strlen(text), is_real_secret, (void *)text);
}

int config_default_hiding(const struct policy *policy, const char *path, bool is_dir)
{
	int hiding = 0;

	policy_foreach(entry, policy, KEY_FILES_HIDE)
		if (entry->is_default && rule_matches_path(entry->rule, path, is_dir, policy->home))
			hiding = entry->rule->path.negated ? -1 : 1;
	return hiding;
}

bool config_is_named_like_secrets(const char *name)
{
	static const char *const parts[] = { "secret", "credential", "token",	"passw",
					     "key",    "env",	     "private", NULL };

	return text_has_any(name, parts) || *name == '.';
}
