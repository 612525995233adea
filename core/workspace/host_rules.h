/*
 * Saves in a session what a host scan found out about hidden, ignored and secret files, so that
 * other processes can use it without running git.
 */
#ifndef CORE_WORKSPACE_HOST_RULES_H
#define CORE_WORKSPACE_HOST_RULES_H

#include "core/store/session.h"
#include "core/workspace/host_scan.h"

/* These are read through hidden.h, ignore.h and secret_sources.h. */
int host_rules_save_hidden(const struct session *, const struct host_scan *, struct error *);
int host_rules_save_ignored(const struct session *, const struct host_scan *, struct error *);
int host_rules_save_secret_sources(const struct session *, const struct host_scan *,
				   struct error *);

#endif
