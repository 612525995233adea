#include "core/store/relocation.h"

#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/store/identity.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define RECORD "workspace.json"
#define PERSISTENT_FILES "kept"
#define GIT_CACHE "git.json" /* From format 1. Its absolute paths are wrong after a move. */

/*
 * A workspace's state outlasts its sessions: saved rules, receipts, persistent files and caches.
 * Its directory is named after the workspace's path, and has a record of the path and identity.
 */
struct relocation {
	char *from;
	const char *to;
	struct identity was, is;
	char *state; /* The directory of the state to move, or NULL. */
	struct session_list sessions;
};

static void relocation_free(struct relocation *move)
{
	free(move->from);
	free(move->state);
	session_list_free(&move->sessions);
}

#define scoped_relocation scoped(relocation_free) struct relocation

/* Returns NULL if the state has no readable record. */
static json_t *read_record(const char *state)
{
	scoped_free char *path = path_join(state, RECORD);
	struct error ignored;

	return json_read(AT_FDCWD, path, &ignored);
}

static struct identity recorded_identity(const char *state)
{
	scoped_json *record = read_record(state);

	return identity_from_json(record);
}

static int write_record(const char *workspace, const struct identity *identity, struct error *err)
{
	scoped_fd int dir = directory_open_workspace_state(workspace, err);
	scoped_json *record = json_object();

	field_set_text(record, "workspace", workspace);
	identity_to_json(identity, record);
	return dir < 0 ? -1 : json_save(dir, RECORD, record, err);
}

/* Finds the state that the directory had under an earlier path. `own` is that of its new path. */
static void find_moved_state(struct relocation *move, const char *own)
{
	scoped_free char *all = path_parent(own);
	scoped_fd int dir = open(all, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	file_list(dir, "", &names);
	for (size_t i = 0; !move->state && i < names.count; i++) {
		scoped_free char *state = path_join(all, names.items[i]);
		scoped_json *record = read_record(state);
		scoped_free char *from = field_bytes(record, "workspace");
		const struct identity was = identity_from_json(record);
		/* The state was set aside, and its directory has returned to the old path. */
		bool has_returned = text_equal(from, move->to) && !text_equal(state, own) &&
				    text_equal(was.inode, move->is.inode);

		if (has_returned || (from && identity_has_moved(&was, from, &move->is))) {
			move->state = xstrdup(state);
			move->from = xstrdup(from);
		}
	}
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

/* The jail wrote these files, so each is renamed as a whole and never opened. */
static int merge_persistent_files(int from, int to, const char *to_path, struct strlist *notes,
				  struct error *err)
{
	scoped_strlist names = { 0 };

	if (file_list(from, PERSISTENT_FILES, &names) < 0)
		return error_errno(err, "list the persistent files");
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *name = path_join(PERSISTENT_FILES, names.items[i]);
		scoped_free char *target = NULL;
		bool is_taken = unlinkat(to, name, AT_REMOVEDIR) < 0 && file_exists(to, name);
		char suffix[9];

		hash_random(suffix, sizeof(suffix) - 1);
		target = is_taken ? xasprintf("%s.before-move-%s", name, suffix) : xstrdup(name);
		if (renameat(from, name, to, target) < 0)
			return error_errno(err, "move %s", name);
		if (is_taken)
			strlist_adopt(notes,
				      xasprintf("both paths had the same persistent file; the one "
						"from the old path is now %s/%s",
						to_path, target));
	}
	return 0;
}

/*
 * Moves a state to the workspace's path, and merges it with any state there. Adds a note for each
 * persistent file that both have. It may be repeated after an interruption.
 */
static int merge_state(const char *old, const char *workspace, struct strlist *notes,
		       struct error *err)
{
	scoped_free char *path = directory_workspace_state(workspace, err);
	scoped_strlist names = { 0 };
	scoped_fd int from = -1, to = -1;

	if (!path || text_equal(path, old))
		return path ? 0 : -1;
	/* These are the locks that exports and syncs take. */
	if ((from = directory_lock(AT_FDCWD, old, LOCK_EX)) < 0 ||
	    (to = directory_lock(AT_FDCWD, path, LOCK_EX)) < 0)
		return error_errno(err, "lock %s", from < 0 ? old : path);
	if (file_list(from, "", &names) < 0)
		return error_errno(err, "list %s", old);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (text_equal(name, GIT_CACHE) || text_ends(name, ".new"))
			unlinkat(from, name, 0);
		if (text_equal(name, RECORD) || !file_exists(from, name))
			continue;
		if (!file_exists(to, name) && renameat(from, name, to, name) < 0)
			return error_errno(err, "move %s/%s", old, name);
		if (!file_exists(from, name))
			continue;
		if ((text_ends(name, ".jsonl") && merge_log(from, to, name, err) < 0) ||
		    (text_equal(name, PERSISTENT_FILES) &&
		     merge_persistent_files(from, to, path, notes, err) < 0) ||
		    file_remove_tree(from, name, err) < 0)
			return -1;
	}
	/* The record goes last, since it is how an interrupted move is found again. */
	if (unlinkat(from, RECORD, 0) < 0 && errno != ENOENT)
		return error_errno(err, "remove %s/" RECORD, old);
	rmdir(old);
	return 0;
}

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
	for (size_t i = 0; i < move->sessions.count; i++) {
		const struct session *session = move->sessions.items[i];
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
	parts_follow_workspace(session);
	return session_save(session, err);
}

static int move_state(const struct relocation *move, struct strlist *notes, struct error *err)
{
	scoped_free char *present = directory_workspace_state_path(move->to, err);
	const struct identity other = present ? recorded_identity(present) : move->is;
	scoped_free char *aside = present ? xasprintf("%s.%s", present, other.inode) : NULL;

	/*
	 * The new path may have the state of another directory, for example after two were swapped.
	 * That is set aside, where find_moved_state still finds it.
	 */
	if (!present)
		return -1;
	if (!text_equal(present, move->state) && identity_differs(&other, &move->is) &&
	    rename(present, aside) < 0)
		return error_errno(err, "rename %s", present);
	return session_move_clones(move->from, move->to, err) < 0
		       ? -1
		       : merge_state(move->state, move->to, notes, err);
}

/*
 * The order lets an interrupted move be repeated. Sessions without an identity are found through
 * the old state, so they move before it. The record at the new path is written last, because it
 * ends the search.
 */
static int relocate(const struct relocation *move, const char *last_id, struct strlist *notes,
		    struct error *err)
{
	size_t count = last_id != NULL;

	if (check_idle(move, err) < 0)
		return -1;
	for (size_t i = 0; i < move->sessions.count; i++) {
		const struct session *session = move->sessions.items[i];

		if (!is_affected(move, session) || text_equal(session->id, last_id))
			continue;
		if (move_session(move, session->id, err) < 0)
			return error_wrap(err, "move session %s to %s", session->id, move->to);
		count++;
	}
	if ((move->state && move_state(move, notes, err) < 0) ||
	    (last_id && move_session(move, last_id, err) < 0))
		return error_wrap(err, "move what belongs to %s to %s", move->from, move->to);
	strlist_adopt(
		notes,
		xasprintf("the workspace that was at %s is now at %s, with %zu session%s%s",
			  move->from, move->to, count, plural(count),
			  move->state ? ", its saved rules, receipts and persistent files" : ""));
	return move->state ? write_record(move->to, &move->is, err) : 0;
}

/* Returns 1 after moving the sessions or state of one earlier path, or 0 if there are none. */
static int follow_once(const char *workspace, const struct identity *identity, const char *own,
		       struct strlist *notes, struct error *err)
{
	scoped_relocation move = { .to = workspace, .was = *identity, .is = *identity };

	if (session_list(&move.sessions, err) < 0)
		return -1;
	find_moved_state(&move, own);
	for (size_t i = 0; !move.from && i < move.sessions.count; i++) {
		const struct session *session = move.sessions.items[i];

		if (identity_has_moved(&session->identity, session->workspace, identity))
			move.from = xstrdup(session->workspace);
	}
	if (!move.from)
		return 0;
	return relocate(&move, NULL, notes, err) < 0 ? -1 : 1;
}

int relocation_follow(const char *workspace, bool starting, struct strlist *notes,
		      struct error *err)
{
	const struct identity identity = identity_of(workspace);
	scoped_free char *own = directory_workspace_state_path(workspace, err);
	const struct identity recorded = own ? recorded_identity(own) : (struct identity){ 0 };
	bool has_state = own && access(own, F_OK) == 0;
	scoped_fd int lock = -1;
	int moved;

	if (!identity_is_known(&identity) ||
	    (text_equal(recorded.inode, identity.inode) &&
	     text_equal(recorded.file_system, identity.file_system)))
		return 0;
	lock = own ? lock_relocations(err) : -1;
	if (lock < 0)
		return -1;
	while ((moved = follow_once(workspace, &identity, own, notes, err)) > 0)
		continue;
	if (moved < 0)
		return -1;
	return starting || (has_state && !identity_differs(&recorded, &identity))
		       ? write_record(workspace, &identity, err)
		       : 0;
}

int relocation_attach(const struct session *session, const char *workspace, struct strlist *notes,
		      struct error *err)
{
	scoped_fd int lock = lock_relocations(err);
	scoped_free char *state = directory_workspace_state_path(session->workspace, err);
	scoped_relocation move = { xstrdup(session->workspace), workspace, session->identity,
				   .is = identity_of(workspace) };
	struct identity recorded;

	if (lock < 0 || !state || session_list(&move.sessions, err) < 0)
		return -1;
	if (identity_presence(&session->identity, session->workspace) == PRESENCE_THERE)
		return error_set(
			err,
			"session %s belongs to %s, which still exists; leave -C out, or to "
			"take its changes to another clone, use 'fumehood pack'",
			session->id, session->workspace);
	recorded = recorded_identity(state);
	if (access(state, F_OK) == 0 && !identity_differs(&recorded, &move.was)) {
		move.state = xstrdup(state);
		move.was = identity_is_known(&move.was) ? move.was : recorded;
	}
	return relocate(&move, session->id, notes, err);
}
