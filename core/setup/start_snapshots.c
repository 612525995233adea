#include "core/setup/start_snapshots.h"

#include "core/sandbox/planner.h"
#include "core/setup/granted_paths.h"
#include "core/setup/registry_untracked.h"
#include "core/setup/write_mounts.h"
#include "core/store/pending_exports.h"
#include "core/util/file.h"
#include "core/workspace/snapshot_cache.h"
#include "core/workspace/sync_lock.h"

void start_update_setup_record(struct setup_record *setup, const struct layout *layout,
			       const struct policy *policy)
{
	scoped_free char *beside = plan_beside_directory(&layout->plan);
	const struct strlist *earlier = &setup->beside;

	snapshot_rules_free(&setup->rules);
	snapshot_rules_from_policy(&setup->rules, policy);
	if (beside && !(earlier->count && text_equal(earlier->items[earlier->count - 1], beside)))
		strlist_add(&setup->beside, beside);
}

static int take_snapshot(const struct start_snapshots *self, struct error *err)
{
	scoped_setup_record setup = { 0 };
	scoped_host_scan scan = { 0 };

	start_update_setup_record(&setup, self->layout, self->policy);
	if (workspace_attach(self->session, &setup, &scan, err) < 0)
		return -1;
	strlist_extend(self->notices, &scan.notices);
	granted_paths_check_links(self->layout, &scan.manifest);
	registry_untracked_report(&self->layout->carried, self->policy, &scan.hidden);
	host_scan_list_watched(self->watched, &scan);
	*self->git_settings = scan.settings;
	scan.settings = (struct git_settings){ 0 };
	return 0;
}

/* A directory that an interrupted start has left for a new part is emptied first. */
static int attach_part(const struct start_snapshots *self, size_t index, struct error *err)
{
	const struct mount_plan *plan = &self->layout->plan;
	const char *directory = plan->parts.items[index].directory;
	const bool is_new = index >= self->session->part_count;
	scoped_free char *name = xasprintf("%zu", index + 1);
	scoped_fd int parts = file_make_dirs(self->session->dir, SESSION_PARTS, 0700);
	scoped_setup_record setup = { 0 };
	scoped_host_scan scan = { 0 };
	const struct session *part;

	if (is_new && (write_mounts_check_new(plan, self->session, directory, err) < 0 ||
		       file_remove_tree(parts, name, err) < 0))
		return -1;
	if (!(part = parts_add(self->session, directory, err)) ||
	    (!is_new && setup_record_load(&setup, part, err) < 0))
		return -1;
	snapshot_rules_free(&setup.rules);
	snapshot_rules_from_policy(&setup.rules, self->policy);
	write_mounts_hide_withheld(&setup.rules, plan, directory);
	if (!is_new)
		return setup_record_save(&setup, part, err);
	if (pending_exports_check_written(part, err) < 0 ||
	    workspace_attach(part, &setup, &scan, err) < 0)
		return error_wrap(err, "%s", directory);
	part_add_notices(self->notices, part, &scan.notices);
	host_scan_list_watched(self->watched, &scan);
	return 0;
}

/* Keeps exports out of the directories that get a snapshot, so that none is caught halfway. */
static int lock_new_directories(struct sync_lock *lock, const struct start_snapshots *self,
				struct error *err)
{
	const struct mount_plan *plan = &self->layout->plan;
	scoped_strlist paths = { 0 };

	if (!self->launch->resume && !self->launch->origin_argv.count)
		strlist_add(&paths, self->session->workspace);
	for (size_t i = self->session->part_count; i < plan->parts.count; i++)
		strlist_add(&paths, plan->parts.items[i].directory);
	return paths.count ? sync_lock_take_paths(lock, &paths, FOR_SNAPSHOT, err) : 0;
}

int start_take_snapshots(const struct start_snapshots *self, struct error *err)
{
	scoped_sync_lock lock = { 0 };

	if (lock_new_directories(&lock, self, err) < 0)
		return -1;
	for (size_t i = 0; i < self->layout->plan.parts.count; i++)
		if (attach_part(self, i, err) < 0)
			return -1;
	if (self->launch->resume || self->launch->origin_argv.count)
		return 0;
	return pending_exports_check_written(self->session, err) < 0 ? -1
								     : take_snapshot(self, err);
}
