#include "core/store/relocation.h"

#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/store/identity.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define RECORD "workspace.json"
#define PERSISTENT_FILES "kept"
#define GIT_CACHE "git.json" /* From format 1. Its absolute paths are wrong after a move. */

/*
 * The state that outlasts a workspace's sessions: saved rules, receipts, persistent files and
 * caches. Its directory is named after the workspace's path, and records the workspace's identity.
 */
struct workspace_state {
	char *path;	 /* Of the state's directory. */
	char *workspace; /* The recorded path, or the requested one if there is no record. */
	struct identity identity;
};

static void workspace_state_free(struct workspace_state *state)
{
	free(state->path);
	free(state->workspace);
	*state = (struct workspace_state){ 0 };
}

#define scoped_workspace_state scoped(workspace_state_free) struct workspace_state

static void read_record(struct workspace_state *state)
{
	scoped_free char *path = path_join(state->path, RECORD);
	struct error ignored;
	scoped_json *record = json_read(AT_FDCWD, path, &ignored);

	state->workspace = field_bytes(record, "workspace");
	if (state->workspace)
		state->identity = identity_from_json(record);
}

/* Reads the state at the workspace's path. Returns false if there is none. Always free it. */
static bool workspace_state_read(struct workspace_state *state, const char *workspace)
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

/* Finds the state that this directory had under an earlier path. */
static bool workspace_state_find_moved(struct workspace_state *state, const char *workspace,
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

static int workspace_state_record(const char *workspace, const struct identity *identity,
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

/*
 * Moves a state to the workspace's path, and merges it with any state there. Adds a note for each
 * persistent file that both have. It may be repeated after an interruption.
 */
static int workspace_state_move(const struct workspace_state *state, const char *workspace,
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

/* Renames the state so that another directory can use the path. It can still be found as moved. */
static int workspace_state_set_aside(const struct workspace_state *state, struct error *err)
{
	scoped_free char *aside = xasprintf("%s.%s", state->path, state->identity.inode);

	return rename(state->path, aside) < 0 ? error_errno(err, "rename %s", state->path) : 0;
}

struct relocation {
	const char *from, *to;
	struct identity was, is;
	const struct workspace_state *state; /* NULL if there is no state to move. */
	const struct session_list *sessions;
};

/* Allows only one relocation at a time. */
static int lock_relocations(struct error *err)
{
	scoped_free char *state = directory_state(err);
	int lock = state ? directory_lock(AT_FDCWD, state, LOCK_EX) : -1;

	return state && lock < 0 ? error_errno(err, "lock %s", state) : lock;
}

/* A session that recorded no identity belongs to whichever directory has the state at its path. */
static bool is_affected(const struct relocation *move, const struct session *session)
{
	return text_equal(session->workspace, move->from) &&
	       (identity_is_known(&session->identity)
			? text_equal(session->identity.inode, move->was.inode)
			: move->state || !identity_is_known(&move->was));
}

/* A running supervisor finds its saved rules and persistent files by the workspace's old path. */
static int check_idle(const struct relocation *move, struct error *err)
{
	for (size_t i = 0; i < move->sessions->count; i++) {
		const struct session *session = move->sessions->items[i];
		bool uses_state = move->state && (text_equal(session->workspace, move->from) ||
						  text_equal(session->workspace, move->to));

		if ((uses_state || is_affected(move, session)) && session_is_running(session)) {
			error_describe(err, EBUSY,
				       "the sessions and saved rules of %s cannot follow it to %s "
				       "while session %s runs; end it with 'fumehood stop -s %s'",
				       move->from, move->to, session->id, session->id);
			return -1;
		}
	}
	return 0;
}

static int move_session(const struct relocation *move, const char *id, struct error *err)
{
	scoped_session *session = NULL;

	if (session_open(&session, id, err) < 0 ||
	    session_lock(session, SESSION_RUNNING, false, err) < 0)
		return -1;
	for (size_t i = 0; i < session->profiles.count; i++) {
		char *old = session->profiles.items[i];
		const char *inside = path_beneath(old, move->from);

		if (!inside)
			continue;
		session->profiles.items[i] = path_join(move->to, inside);
		free(old);
	}
	free(session->workspace);
	session->workspace = xstrdup(move->to);
	session->identity = move->is;
	return session_save(session, err);
}

/*
 * The new path may still have the state of another directory, for example after two were swapped.
 */
static int move_state(const struct relocation *move, struct strlist *notes, struct error *err)
{
	scoped_workspace_state present = { 0 };

	if (workspace_state_read(&present, move->to) &&
	    !text_equal(present.path, move->state->path) &&
	    identity_differs(&present.identity, &move->is) &&
	    workspace_state_set_aside(&present, err) < 0)
		return -1;
	if (session_move_clones(move->from, move->to, err) < 0)
		return -1;
	return workspace_state_move(move->state, move->to, notes, err);
}

/*
 * The order lets an interrupted move be repeated. Sessions without an identity are found through
 * the old state, so they move before it. The caller writes the record at the new path last, because
 * that record ends the search.
 */
static int relocate(const struct relocation *move, const char *last_id, struct strlist *notes,
		    struct error *err)
{
	size_t count = last_id != NULL;

	if (check_idle(move, err) < 0)
		return -1;
	for (size_t i = 0; i < move->sessions->count; i++) {
		const struct session *session = move->sessions->items[i];

		if (!is_affected(move, session) || text_equal(session->id, last_id))
			continue;
		if (move_session(move, session->id, err) < 0)
			return error_wrap(err, "move session %s to %s", session->id, move->to);
		count++;
	}
	if ((move->state && move_state(move, notes, err) < 0) ||
	    (last_id && move_session(move, last_id, err) < 0))
		return error_wrap(err, "move what belongs to %s to %s", move->from, move->to);
	strlist_adopt(notes,
		      xasprintf("the workspace that was at %s is now at %s, with %zu session%s%s",
				move->from, move->to, count, plural(count),
				move->state ? ", its saved rules, receipts and kept files" : ""));
	return 0;
}

/* Returns 1 after moving the sessions or state of one earlier path, or 0 if there are none. */
static int follow_once(const char *workspace, const struct identity *identity,
		       struct strlist *notes, struct error *err)
{
	scoped_workspace_state state = { 0 };
	scoped_session_list sessions = { 0 };
	struct relocation move = { NULL, workspace, *identity, *identity, .sessions = &sessions };

	if (session_list(&sessions, err) < 0)
		return -1;
	if (workspace_state_find_moved(&state, workspace, identity)) {
		move.state = &state;
		move.from = state.workspace;
	}
	for (size_t i = 0; !move.from && i < sessions.count; i++)
		if (identity_has_moved(&sessions.items[i]->identity, sessions.items[i]->workspace,
				       identity))
			move.from = sessions.items[i]->workspace;
	if (!move.from)
		return 0;
	if (relocate(&move, NULL, notes, err) < 0)
		return -1;
	return move.state && workspace_state_record(workspace, identity, err) < 0 ? -1 : 1;
}

int relocation_follow(const char *workspace, bool starting, struct strlist *notes,
		      struct error *err)
{
	const struct identity identity = identity_of(workspace);
	scoped_workspace_state state = { 0 };
	bool has_state = workspace_state_read(&state, workspace);
	scoped_fd int lock = -1;
	int moved;

	if (!identity_is_known(&identity) ||
	    (text_equal(state.identity.inode, identity.inode) &&
	     text_equal(state.identity.file_system, identity.file_system)))
		return 0;
	lock = lock_relocations(err);
	if (lock < 0)
		return -1;
	while ((moved = follow_once(workspace, &identity, notes, err)) > 0)
		continue;
	if (moved < 0)
		return -1;
	return starting || (has_state && !identity_differs(&state.identity, &identity))
		       ? workspace_state_record(workspace, &identity, err)
		       : 0;
}

int relocation_attach(const struct session *session, const char *workspace, struct strlist *notes,
		      struct error *err)
{
	scoped_fd int lock = lock_relocations(err);
	scoped_workspace_state state = { 0 };
	scoped_session_list sessions = { 0 };
	struct relocation move = { session->workspace, workspace, session->identity,
				   identity_of(workspace), .sessions = &sessions };

	if (lock < 0 || session_list(&sessions, err) < 0)
		return -1;
	if (identity_presence(&session->identity, session->workspace) == PRESENCE_THERE)
		return error_set(
			err,
			"session %s belongs to %s, which still exists; leave -C out, or to "
			"take its changes to another clone, use 'fumehood pack'",
			session->id, session->workspace);
	if (workspace_state_read(&state, move.from) &&
	    !identity_differs(&state.identity, &move.was)) {
		move.state = &state;
		move.was = identity_is_known(&move.was) ? move.was : state.identity;
	}
	if (relocate(&move, session->id, notes, err) < 0)
		return -1;
	return move.state ? workspace_state_record(workspace, &move.is, err) : 0;
}
