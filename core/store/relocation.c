#include "core/store/relocation.h"

#include <sys/file.h>

#include "core/store/directories.h"
#include "core/store/workspace_state.h"
#include "core/util/path.h"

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
