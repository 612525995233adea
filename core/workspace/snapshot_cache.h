/* The cache of each workspace's snapshots, which its sessions share. */
#ifndef CORE_WORKSPACE_SNAPSHOT_CACHE_H
#define CORE_WORKSPACE_SNAPSHOT_CACHE_H

#include "core/workspace/host_scan.h"
#include "core/workspace/setup_record.h"

/*
 * Takes a session's snapshot, and saves the rules and the git state that belong to it. It reads the
 * rules from `setup`, sets its snapshot, and saves it. The scan borrows those rules.
 */
int workspace_attach(const struct session *, struct setup_record *setup, struct host_scan *,
		     struct error *);

/* Deletes the snapshots that no session uses, and the remains of interrupted builds. */
void snapshot_collect(void);

#endif
