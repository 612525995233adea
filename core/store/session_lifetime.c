/* The part of session.h that creates, names and removes sessions. */
#include <ctype.h>
#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/store/session_locks.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define SWEEP_DUE "sweep" /* An empty file in the state directory. */
#define TRASH_PREFIX "discarded."
#define NAME_LENGTH_MAX 64

static void set_flag(const char *directory, const char *name, bool is_set)
{
	struct error ignored;
	scoped_fd int dir = directory_open_state(directory, &ignored);

	if (is_set)
		file_write(dir, name, "", 0600);
	else
		unlinkat(dir, name, 0);
}

/* Clients watch the directory. Closing a file that is left from a crash notifies them too. */
void session_set_started(const struct session *session, bool is_started)
{
	set_flag(SESSION_STARTED, session->id, is_started);
}

static int check_name(const char *name, struct error *err)
{
	scoped_session_list list = { 0 };
	bool valid = isalnum((unsigned char)*name) && strlen(name) <= NAME_LENGTH_MAX;

	for (const char *at = name; *at; at++)
		valid &= isalnum((unsigned char)*at) || strchr("._-", *at);
	if (!valid)
		return error_set(err,
				 "'%s' cannot be a session name; use up to %d letters, digits, "
				 "'.', '_' and '-', with a letter or digit first",
				 name, NAME_LENGTH_MAX);
	if (session_list(&list, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++)
		if (text_equal(list.items[i]->name, name) || text_equal(list.items[i]->id, name))
			return error_set(err,
					 "a session named '%s' exists; choose another name, or "
					 "run 'fumehood resume -s %s'",
					 name, name);
	return 0;
}

int session_rename(struct session *session, const char *name, struct error *err)
{
	if (!text_equal(session->name, name) && check_name(name, err) < 0)
		return -1;
	free(session->name);
	session->name = xstrdup(name);
	return 0;
}

int session_await_creations(int sessions_dir)
{
	if (TEMP_FAILURE_RETRY(flock(sessions_dir, LOCK_EX)) < 0)
		return -1;
	return flock(sessions_dir, LOCK_UN);
}

int session_create(struct session **out, const char *workspace, const char *name, struct error *err)
{
	scoped_fd int all = directory_open_state(SESSION_ALL, err), lock = -1;
	char id[SESSION_ID_LENGTH + 1];
	scoped_session *session = NULL;

	if (all < 0 || (name && check_name(name, err) < 0))
		return -1;
	hash_random(id, SESSION_ID_LENGTH);
	/* Until the session holds its own lock, this one keeps garbage collection away. */
	lock = directory_lock(all, ".", LOCK_SH);
	if (lock < 0 || mkdirat(all, id, 0700) < 0)
		return error_errno(err, "make a session in the state directory");
	if (session_open_unsaved(&session, id, workspace, err) < 0 ||
	    session_lock(session, SESSION_RUNNING, false, err) < 0)
		return -1;
	session->name = xstrdup_or_null(name);
	session->created = clock_now();
	*out = session;
	session = NULL;
	return 0;
}

/* The directory is renamed first, so that an interruption never leaves part of it under its name.
 */
int session_remove(struct session *session, struct error *err)
{
	scoped_free char *parent = path_parent(session->path);
	scoped_fd int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), lock = -1;
	const char *name = path_base(session->path);
	scoped_free char *trash = xasprintf(TRASH_PREFIX "%s.%d", name, getpid());

	if (dir < 0)
		return error_errno(err, "open %s", parent);
	if (!session_keep_from_running(session))
		return error_set(err, "session %s is running; end it with 'fumehood stop -s %s'",
				 session->id, session->id);
	session_set_sweep_due(true);
	if (!session->pack)
		session_set_started(session, false);
	if ((lock = directory_lock(dir, name, LOCK_EX)) >= 0 &&
	    renameat(dir, name, dir, trash) == 0)
		return file_remove_tree(dir, trash, err);
	/* On a full disk the rename can fail, and the user may be deleting this to free space. */
	return lock >= 0 && (errno == ENOSPC || errno == EDQUOT)
		       ? file_remove_tree(dir, name, err)
		       : error_errno(err, "remove %s", name);
}

void session_set_sweep_due(bool is_due)
{
	set_flag("", SWEEP_DUE, is_due);
}

bool session_is_sweep_due(void)
{
	struct error ignored;
	scoped_fd int state = directory_open_state("", &ignored);

	return file_exists(state, SWEEP_DUE);
}

int session_finish_removal(int parent, const char *name, struct error *err)
{
	scoped_fd int lock = -1;

	if (!text_starts(name, TRASH_PREFIX))
		return 0;
	/* The process that is still deleting it holds the lock. */
	lock = directory_lock(parent, name, LOCK_EX | LOCK_NB);
	if (lock >= 0)
		return file_remove_tree(parent, name, err);
	return errno == EWOULDBLOCK || errno == ENOENT ? 0 : error_errno(err, "remove %s", name);
}
