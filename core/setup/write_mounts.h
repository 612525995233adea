/* Checks the directories of mounts.write, and adds them to a mount plan. */
#ifndef CORE_SETUP_WRITE_MOUNTS_H
#define CORE_SETUP_WRITE_MOUNTS_H

#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
#include "core/workspace/setup_record.h"

/*
 * Call it right after plan_begin. A session that is resumed, or NULL, keeps the parts that it has,
 * in their order, since they may hold work.
 */
int write_mounts_plan(struct mount_plan *, const struct policy *, const struct session *resumed,
		      struct error *);
/* Fails if a new session of the workspace would refuse an entry. */
int write_mounts_check(const struct policy *, const char *workspace, struct error *);
/* Call it once mounts.hide is in the plan. A snapshot would have what that hides. */
int write_mounts_check_hidden(const struct mount_plan *, struct error *);
/* The plan withholds settings that have secrets. This hides those that lie in a part. */
void write_mounts_hide_withheld(struct snapshot_rules *, const struct mount_plan *,
				const char *directory);
/* Fails if a directory that is new to a session would cover files that its jail has made. */
int write_mounts_check_new(const struct mount_plan *, const struct session *, const char *directory,
			   struct error *);

#endif
