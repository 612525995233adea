/* Takes a session's snapshot, and saves the rules and the git state that belong to it. */
#ifndef CORE_WORKSPACE_ATTACH_H
#define CORE_WORKSPACE_ATTACH_H

#include "core/workspace/host_scan.h"
#include "core/workspace/setup_record.h"

/* Reads the rules from `setup`, sets its snapshot, and saves it. The scan borrows those rules. */
int workspace_attach(const struct session *, struct setup_record *setup, struct host_scan *,
		     struct error *);

#endif
