#include "core/store/workspace_state.h"

#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define RECORD "workspace.json"
#define PERSISTENT_FILES "kept"
#define GIT_CACHE                                                                                  \
	"git.json" /* A cache of format 1, whose absolute paths are wrong after a move.            \
		    */

static void read_record(struct workspace_state *state)
{
	scoped_free char *path = path_join(state->path, RECORD);
	struct error ignored;
	scoped_json *record = json_read(AT_FDCWD, path, &ignored);

	state->workspace = field_bytes(record, "workspace");
	if (state->workspace)
		state->identity = identity_from_json(record);
}

bool workspace_state_read(struct workspace_state *state, const char *workspace)
{
	struct error ignored;

	*state = (struct workspace_state){ .path = directory_workspace_state_path(workspace,
										  &ignored) };
	if (!state->path || access(state->path, F_OK) < 0) {
		workspace_state_free(state);
		return false;
	}
	read_record(state);
	if (!state->workspace)
		state->workspace = xstrdup(workspace);
	return true;
}

bool workspace_state_find_moved(struct workspace_state *state, const char *workspace,
				const struct identity *identity)
{
	struct error ignored;
	scoped_free char *top = directory_state(&ignored);
	scoped_free char *own = directory_workspace_state_path(workspace, &ignored);
	scoped_fd int dir = top ? open(top, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_strlist names = { 0 };

	file_list(dir, STATE_WORKSPACES, &names);
	for (size_t i = 0; i < names.count; i++) {
		*state = (struct workspace_state){ .path = xasprintf("%s/" STATE_WORKSPACES "/%s",
								     top, names.items[i]) };
		read_record(state);
		if (identity_has_moved(&state->identity, state->workspace, identity))
			return true;
		/* The state was set aside, and its directory has returned to the old path. */
		if (text_equal(state->workspace, workspace) && !text_equal(state->path, own) &&
		    text_equal(state->identity.inode, identity->inode))
			return true;
		workspace_state_free(state);
	}
	return false;
}

int workspace_state_record(const char *workspace, const struct identity *identity,
			   struct error *err)
{
	scoped_fd int dir = directory_open_workspace_state(workspace, err);
	scoped_json *record = json_object();

	field_set_text(record, "workspace", workspace);
	identity_to_json(identity, record);
	return dir < 0 ? -1 : json_save(dir, RECORD, record, err);
}

/* The older lines go first, since a later line overrules an earlier one. */
static int merge_log(int from, int to, const char *name, struct error *err)
{
	scoped_buffer older = { 0 };
	scoped_buffer newer = { 0 };

	if (file_read(from, name, &older, JSON_FILE_MAX) < 0 ||
	    file_read(to, name, &newer, JSON_FILE_MAX) < 0)
		return error_errno(err, "read %s", name);
	while (older.length && older.data[older.length - 1] != '\n')
		buffer_truncate(&older, older.length - 1);
	if (text_starts(buffer_text(&newer), buffer_text(&older)))
		return 0;
	buffer_add(&older, buffer_text(&newer), newer.length);
	return file_replace(to, name, older.data, older.length, err);
}

static bool exists(int dir, const char *name)
{
	return faccessat(dir, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* The jail wrote these files, so each is renamed as a whole and never opened. */
static int merge_persistent_files(int from, int to, const char *to_path, struct strlist *notes,
				  struct error *err)
{
	scoped_strlist names = { 0 };

	if (file_list(from, PERSISTENT_FILES, &names) < 0)
		return error_errno(err, "list the kept files");
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *name = path_join(PERSISTENT_FILES, names.items[i]);
		scoped_free char *target = NULL;
		bool is_taken = unlinkat(to, name, AT_REMOVEDIR) < 0 && exists(to, name);
		char suffix[9];

		hash_random(suffix, sizeof(suffix) - 1);
		target = is_taken ? xasprintf("%s.before-move-%s", name, suffix) : xstrdup(name);
		if (renameat(from, name, to, target) < 0)
			return error_errno(err, "move %s", name);
		if (is_taken)
			strlist_adopt(notes, xasprintf("both paths had the same kept file; the one "
						       "from the old path is now %s/%s",
						       to_path, target));
	}
	return 0;
}

int workspace_state_move(const struct workspace_state *state, const char *workspace,
			 struct strlist *notes, struct error *err)
{
	scoped_free char *path = directory_workspace_state(workspace, err);
	scoped_strlist names = { 0 };
	scoped_fd int from = -1, to = -1;

	if (!path || text_equal(path, state->path))
		return path ? 0 : -1;
	/* These are the locks that exports and syncs take. */
	if ((from = directory_lock(AT_FDCWD, state->path, LOCK_EX)) < 0 ||
	    (to = directory_lock(AT_FDCWD, path, LOCK_EX)) < 0)
		return error_errno(err, "lock %s", from < 0 ? state->path : path);
	if (file_list(from, "", &names) < 0)
		return error_errno(err, "list %s", state->path);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (text_equal(name, GIT_CACHE) || text_ends(name, ".new"))
			unlinkat(from, name, 0);
		if (text_equal(name, RECORD) || !exists(from, name))
			continue;
		if (!exists(to, name) && renameat(from, name, to, name) < 0)
			return error_errno(err, "move %s/%s", state->path, name);
		if (!exists(from, name))
			continue;
		if ((text_ends(name, ".jsonl") && merge_log(from, to, name, err) < 0) ||
		    (text_equal(name, PERSISTENT_FILES) &&
		     merge_persistent_files(from, to, path, notes, err) < 0) ||
		    file_remove_tree(from, name, err) < 0)
			return -1;
	}
	/* The record goes last, since it is how an interrupted move is found again. */
	if (unlinkat(from, RECORD, 0) < 0 && errno != ENOENT)
		return error_errno(err, "remove %s/" RECORD, state->path);
	rmdir(state->path);
	return 0;
}

int workspace_state_set_aside(const struct workspace_state *state, struct error *err)
{
	scoped_free char *aside = xasprintf("%s.%s", state->path, state->identity.inode);

	return rename(state->path, aside) < 0 ? error_errno(err, "rename %s", state->path) : 0;
}

void workspace_state_free(struct workspace_state *state)
{
	free(state->path);
	free(state->workspace);
	*state = (struct workspace_state){ 0 };
}
