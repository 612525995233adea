#include "core/policy/host_sockets.h"

#include "core/policy/glob.h"
#include "core/util/path.h"

char *host_socket_resolve(const char *path)
{
	char *real = realpath(path, NULL);
	scoped_free char *parent = NULL, *real_parent = NULL;

	if (real || !path[1])
		return real ?: xstrdup(path);
	parent = path_parent(path);
	real_parent = host_socket_resolve(parent);
	return path_join(real_parent, path_base(path));
}

/* A pattern is a glob, or a variable that holds a socket's path. */
static bool matches(const struct policy *policy, const char *pattern, const char *path,
		    const char *real)
{
	scoped_free char *named = *pattern == '$' ? policy_place(policy, pattern) : NULL;
	scoped_free char *named_real = named ? host_socket_resolve(named) : NULL;

	return text_equal(named_real, real) || glob_matches(pattern, path) ||
	       glob_matches(pattern, real);
}

char *host_socket_warning(const struct policy *policy, const char *path)
{
	scoped_free char *real = host_socket_resolve(path);

	policy_foreach(entry, policy, KEY_CONTROL_SOCKETS)
		if (matches(policy, entry->text, path, real))
			return xasprintf("is a socket of %s, and gives the jail control of the "
					 "host: it can act as you there, past every rule",
					 entry->name);
	return NULL;
}

void host_sockets_lint(struct strlist *out, const struct policy *policy)
{
	policy_foreach(entry, policy, KEY_SOCKETS) {
		scoped_free char *path = policy_place(policy, entry->text);
		scoped_free char *warning = path ? host_socket_warning(policy, path) : NULL;

		if (warning)
			strlist_adopt(
				out, xasprintf("%s: warning: %s %s", entry->origin, path, warning));
		if (path && access(path, F_OK) < 0)
			strlist_adopt(out, xasprintf("%s: there is no socket at %s now; the jail "
						     "can connect once its server has started",
						     entry->origin, path));
	}
}
