#include "core/workspace/snapshot_gc.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/table.h"
#include "core/workspace/setup_record.h"
#include "core/workspace/snapshot.h"

/* Lists the snapshots that sessions use. Returns false if a session's record cannot be read. */
static bool list_needed(struct table *needed, int all)
{
	scoped_fd int state = openat(all, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist sessions = { 0 };
	struct error err;

	if (file_list(state, SESSION_ALL, &sessions) < 0 && errno != ENOENT)
		return false;
	for (size_t i = 0; i < 2 * sessions.count; i++) {
		scoped_free char *file =
			xasprintf(SESSION_ALL "/%s/%s" SETUP_RECORD, sessions.items[i / 2],
				  i % 2 ? "" : SETUP_UPGRADE_DIR "/");
		scoped_json *record = json_read(state, file, &err);
		const char *id = field_text(record, "snapshot");
		scoped_free char *description_file = path_join(id, SNAPSHOT_DESCRIPTION);
		scoped_json *description = NULL;

		if (!record && !file_is_missing(err.code))
			return false;
		if (!record)
			continue;
		description = json_read(all, description_file, &err);
		table_put(needed, id, NULL);
		table_put(needed, field_text(description, "full"), NULL);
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

/* Each snapshot is renamed first, so that a starting session never finds it half deleted. */
static void collect_cache(int all, const char *key)
{
	scoped_fd int dir = file_open_beneath(all, key, O_RDONLY | O_DIRECTORY, 0);
	scoped_strlist names = { 0 }, trash = { 0 };
	scoped_table needed = { 0 };
	struct error unused;

	if (dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) == 0 && list_needed(&needed, all))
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
}

void snapshot_collect(void)
{
	struct error unused;
	scoped_fd int all = directory_open_state(SNAPSHOTS, &unused);
	scoped_strlist keys = { 0 };
	scoped_table needed = { 0 };

	/*
	 * This first pass takes no lock, and only selects the caches to check again under their
	 * locks.
	 */
	if (file_list(all, "", &keys) == 0 && keys.count && list_needed(&needed, all))
		for (size_t i = 0; i < keys.count; i++)
			if (has_unneeded(all, keys.items[i], &needed))
				collect_cache(all, keys.items[i]);
}
