/* Gives a session its snapshot, and all that is recorded of the workspace along with it. */
#ifndef CORE_WORKSPACE_ATTACH_H
#define CORE_WORKSPACE_ATTACH_H

#include "core/workspace/host_scan.h"
#include "core/workspace/setup_record.h"

/* `setup` has the rules, and gets the snapshot. It is saved. The survey borrows those rules. */
int workspace_attach(const struct session *, struct setup_record *setup, struct host_scan *,
		     struct error *);

#endif
