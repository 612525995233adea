/* Finds the host's sockets that mounts.sockets names, and knows which give control of the host. */
#ifndef CORE_POLICY_HOST_SOCKETS_H
#define CORE_POLICY_HOST_SOCKETS_H

#include "core/policy/policy.h"

/* Resolves the symlinks in as much of an absolute path as exists. The caller frees the result. */
NEVER_NULL char *host_socket_resolve(const char *path);
/* Returns a warning, to free, if detectors.control_sockets lists the path or where it leads. */
char *host_socket_warning(const struct policy *, const char *path);
/* Adds a message for each socket that gives control of the host, or does not exist yet. */
void host_sockets_lint(struct strlist *out, const struct policy *);

#endif
