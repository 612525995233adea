#include "core/workspace/snapshot_cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/progress.h"
#include "core/util/table.h"
#include "core/workspace/host_rules.h"
#include "core/workspace/snapshot_build.h"
#include "core/workspace/sync_state.h"
#include "core/workspace/withhold.h"

#define BUILDING "draft"
#define KEY_LENGTH 32
#define ATTEMPTS_MAX 50
#define LOCK_RETRY_US 20000
#define ENTRY_COST_BYTES 4096
#define DELTA_SHARE_MAX 4 /* A delta may be up to a quarter of the size of a full layer. */

/* A workspace's directory in SNAPSHOTS. It is locked while a snapshot is added or removed. */
struct cache {
	const char *key;
	int dir;
	json_t *rules;
};

/* Garbage collection can remove an empty cache between the open and the lock, so this retries. */
static int lock_cache(const char *key, struct error *err)
{
	scoped_fd int all = directory_open_state(SNAPSHOTS, err);
	struct stat status;

	while (all >= 0) {
		scoped_fd int dir = -1;

		if (mkdirat(all, key, 0700) < 0 && errno != EEXIST)
			return error_errno(err, "make its directory");
		dir = file_open_beneath(all, key, O_RDONLY | O_DIRECTORY, 0);
		if (dir < 0 && errno != ENOENT)
			return error_errno(err, "open its directory");
		if (dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) == 0 && fstat(dir, &status) == 0 &&
		    status.st_nlink)
			return take_fd(&dir);
		progress_report("waiting for another snapshot of this workspace", 0, 0);
		if (progress_is_cancelled())
			return error_set(err, "it was interrupted");
		usleep(LOCK_RETRY_US);
	}
	return -1;
}

/* Snapshots are not flushed to disk, so one from before the last boot is checked first. */
static void open_newest(struct snapshot *out, const struct cache *cache)
{
	scoped_free char *boot = process_boot_id();
	scoped_strlist names = { 0 };
	struct error unused;

	file_list(cache->dir, "", &names);
	for (size_t i = names.count; i--;) {
		scoped_free char *file = path_join(names.items[i], SNAPSHOT_DESCRIPTION);
		scoped_free char *id = path_join(cache->key, names.items[i]);
		scoped_json *description = json_read(cache->dir, file, &unused);

		if (text_equal(names.items[i], BUILDING) ||
		    text_starts(names.items[i], SNAPSHOT_TRASH) ||
		    !json_equal(json_object_get(description, "rules"), cache->rules))
			continue;
		if (snapshot_open(out, id, &unused) == 0 &&
		    (field_is(description, "boot", boot) || snapshot_is_intact(out)))
			return;
		snapshot_close(out);
	}
}

static bool matches_manifest(const struct snapshot *snapshot, const struct manifest *now)
{
	const struct manifest *then = &snapshot->manifest;

	for (size_t i = 0; then->count == now->count && i < now->count; i++)
		if (!entry_is_unchanged(&then->entries[i], &now->entries[i]) ||
		    !text_equal(manifest_path(then, &then->entries[i]),
				manifest_path(now, &now->entries[i])))
			return false;
	return snapshot->id && then->count == now->count;
}

static bool is_worth_a_delta(const struct snapshot *full, const struct manifest *now)
{
	uint64_t all = 0, changed = 0;

	manifest_foreach(entry, now) {
		const struct manifest_entry *old =
			manifest_find(&full->manifest, manifest_path(now, entry));
		uint64_t cost = ENTRY_COST_BYTES;

		if (!(entry->flags & (ENTRY_LARGE | ENTRY_GIT_OBJECT)))
			cost += (uint64_t)entry->size;
		all += cost;
		changed += old && entry_is_unchanged(old, entry) ? 0 : cost;
	}
	return full->id && changed <= all / DELTA_SHARE_MAX;
}

static int publish(const struct cache *cache, const struct host_scan *host_scan, const char *full,
		   const char *name, struct error *err)
{
	scoped_free char *boot = process_boot_id();
	scoped_json *description = json_pack("{sO ss}", "rules", cache->rules, "boot", boot);

	field_set_text(description, "full", full);
	if (manifest_save(&host_scan->manifest, cache->dir, BUILDING "/" SNAPSHOT_MANIFEST, err) <
		    0 ||
	    json_save(cache->dir, BUILDING "/" SNAPSHOT_DESCRIPTION, description, err) < 0)
		return -1;
	return renameat(cache->dir, BUILDING, cache->dir, name) < 0
		       ? error_errno(err, "rename it into place")
		       : 0;
}

/* Replaces `newest` with a snapshot of the scan. Returns the same values as snapshot_build. */
static int add_snapshot(struct snapshot *newest, const struct cache *cache,
			struct host_scan *host_scan, struct error *err)
{
	scoped_free char *name = xasprintf("%016" PRIx64, (uint64_t)clock_now());
	scoped_free char *id = path_join(cache->key, name);
	scoped_snapshot full = { 0 };
	scoped_fd int tree = -1;
	struct error later;
	bool is_delta;
	int result;

	if ((newest->id &&
	     snapshot_open(&full, newest->full ? newest->full : newest->id, err) < 0) ||
	    file_remove_tree(cache->dir, BUILDING, err) < 0)
		return -1;
	is_delta = is_worth_a_delta(&full, &host_scan->manifest);
	tree = file_make_dirs(cache->dir, BUILDING "/" SNAPSHOT_TREE, 0700);
	result = tree < 0 ? error_errno(err, "make its directory")
			  : snapshot_build(tree, host_scan, is_delta ? &full : NULL,
					   newest->id ? newest : NULL, err);
	if (result < 0 || publish(cache, host_scan, is_delta ? full.id : NULL, name, err) < 0) {
		file_remove_tree(cache->dir, BUILDING, &later);
		return -1;
	}
	snapshot_close(newest);
	return snapshot_open(newest, id, err) < 0 ? -1 : result;
}

/*
 * Finds or creates a snapshot of the workspace as it is now, with the scan that matches it. If git
 * wrote meanwhile, the next attempt adds a small delta to what the last one stored.
 */
static int take(struct snapshot *out, struct host_scan *host_scan, const struct cache *cache,
		const char *workspace, const struct snapshot_rules *rules, struct error *err)
{
	open_newest(out, cache);
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		int is_consistent;

		if (attempt)
			session_set_sweep_due(true);
		host_scan_free(host_scan);
		if (host_scan_take(host_scan, workspace, rules, true, err) < 0 ||
		    withhold_hidden_blobs(host_scan, NULL, err) < 0)
			return -1;
		if (matches_manifest(out, &host_scan->manifest) && !attempt)
			return 0;
		if ((is_consistent = add_snapshot(out, cache, host_scan, err)) > 0)
			is_consistent = host_scan_is_current(host_scan, err);
		if (is_consistent)
			return MIN(is_consistent, 0);
	}
	return error_set(err, "git keeps changing the repository; try again when it has finished");
}

int workspace_attach(const struct session *session, struct setup_record *setup,
		     struct host_scan *host_scan, struct error *err)
{
	const char *workspace = session->workspace;
	scoped_json *rules = schema_to_json(snapshot_rules_schema(), &setup->rules, json_object());
	scoped_free char *key = xstrndup(hash_bytes(workspace, strlen(workspace)).hex, KEY_LENGTH);
	/* The lock keeps garbage collection away until the setup record names the snapshot. */
	scoped_fd int lock = lock_cache(key, err);
	scoped_snapshot snapshot = { 0 };
	scoped_sync_state followed = { 0 };
	bool is_replacing = setup->snapshot && *setup->snapshot;

	if (lock < 0 || take(&snapshot, host_scan, &(struct cache){ key, lock, rules }, workspace,
			     &setup->rules, err) < 0) {
		if (err->code == ENOSPC || err->code == EDQUOT)
			error_hint(err, "make room in the state directory, or set XDG_STATE_HOME");
		return error_wrap(err, "take a snapshot of the workspace");
	}
	schema_set_text(&setup->snapshot, snapshot.id);
	for (size_t i = 0; i < host_scan->repo_count; i++)
		if (!host_scan->repos[i]->is_plain)
			sync_state_update(&followed, host_scan->repos[i]);
	if (host_rules_save_secret_sources(session, host_scan, err) < 0 ||
	    host_rules_save_hidden(session, host_scan, err) < 0 ||
	    host_rules_save_ignored(session, host_scan, err) < 0 ||
	    sync_state_save(&followed, session, err) < 0)
		return -1;
	if (setup_record_save(setup, session, err) < 0)
		return -1;
	if (is_replacing)
		session_set_sweep_due(true);
	return 0;
}

/* `directory` is in the state directory. Returns false if it has a record that cannot be read. */
static bool add_needed(struct table *needed, int all, int state, const char *directory)
{
	scoped_free char *file = path_join(directory, SETUP_RECORD);
	struct error err;
	scoped_json *record = json_read(state, file, &err);
	const char *id = field_text(record, "snapshot");
	scoped_free char *description_file = path_join(id, SNAPSHOT_DESCRIPTION);
	scoped_json *description = NULL;

	if (!record || table_has(needed, id))
		return record || file_is_missing(err.code);
	description = json_read(all, description_file, &err);
	table_put(needed, id, NULL);
	table_put(needed, field_text(description, "full"), NULL);
	return true;
}

/* Lists the snapshots that sessions use. Returns false if a session's record cannot be read. */
static bool list_needed(struct table *needed, int all)
{
	scoped_fd int state = openat(all, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist sessions = { 0 };

	if (file_list(state, SESSION_ALL, &sessions) < 0 && errno != ENOENT)
		return false;
	for (size_t i = 0; i < sessions.count; i++) {
		scoped_free char *session = path_join(SESSION_ALL, sessions.items[i]);
		scoped_strlist directories = { 0 };

		strlist_adopt(&directories, path_join(session, SETUP_UPGRADE_DIR));
		if (parts_list_stored(&directories, state, session) < 0)
			return false;
		for (size_t j = 0; j < directories.count; j++)
			if (!add_needed(needed, all, state, directories.items[j]))
				return false;
	}
	return true;
}

static bool has_unneeded(int all, const char *key, const struct table *needed)
{
	scoped_strlist names = { 0 };

	file_list(all, key, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *id = path_join(key, names.items[i]);

		if (!table_has(needed, id))
			return true;
	}
	return !names.count;
}

/*
 * Each snapshot is renamed first, so that a starting session never finds it half deleted. Returns
 * false if the cache is in use.
 */
static bool collect_cache(int all, const char *key)
{
	scoped_fd int dir = file_open_beneath(all, key, O_RDONLY | O_DIRECTORY, 0);
	scoped_strlist names = { 0 }, trash = { 0 };
	scoped_table needed = { 0 };
	bool is_locked = dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) == 0;
	struct error unused;

	if (is_locked && list_needed(&needed, all))
		file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *id = path_join(key, names.items[i]);
		scoped_free char *name =
			xasprintf(SNAPSHOT_TRASH "%" PRIx64, (uint64_t)clock_now());

		if (!table_has(&needed, id) && renameat(dir, names.items[i], dir, name) == 0)
			strlist_add(&trash, name);
	}
	flock(dir, LOCK_UN);
	for (size_t i = 0; i < trash.count; i++)
		file_remove_tree(dir, trash.items[i], &unused);
	if (dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) == 0)
		unlinkat(all, key, AT_REMOVEDIR);
	return is_locked || dir < 0;
}

void snapshot_collect(void)
{
	struct error unused;
	scoped_fd int all = directory_open_state(SNAPSHOTS, &unused);
	scoped_strlist keys = { 0 };
	scoped_table needed = { 0 };
	bool is_done = true;

	/* It is cleared first, since another process may ask for a sweep during this one. */
	session_set_sweep_due(false);
	/* This pass takes no lock. It only selects the caches to check again with one. */
	if (file_list(all, "", &keys) == 0 && keys.count && (is_done = list_needed(&needed, all)))
		for (size_t i = 0; i < keys.count; i++)
			if (has_unneeded(all, keys.items[i], &needed))
				is_done &= collect_cache(all, keys.items[i]);
	if (!is_done)
		session_set_sweep_due(true);
}
