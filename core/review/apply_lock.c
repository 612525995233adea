#include "core/review/apply_lock.h"

#include <sys/file.h>

#include "core/store/directories.h"

/* The parts of a pack are only names, from another machine. */
static struct strlist list_directories(const struct session *session)
{
	struct strlist paths = { 0 };

	session_foreach_directory(each, session) if (each == session || !each->lacks_workspace)
		strlist_add_once(&paths, each->workspace);
	strlist_sort(&paths);
	return paths;
}

int apply_lock_take(struct apply_lock *lock, const struct session *session, bool wait,
		    struct error *err)
{
	scoped_strlist paths = list_directories(session);

	for (size_t i = 0; i < paths.count; i++) {
		scoped_fd int dir = directory_open_workspace_state(paths.items[i], err);

		if (dir < 0 ||
		    (TEMP_FAILURE_RETRY(flock(dir, LOCK_EX | (wait ? 0 : LOCK_NB))) < 0 &&
		     error_errno(err, "lock %s", paths.items[i]))) {
			apply_lock_release(lock);
			return -1;
		}
		lock->fds[lock->count++] = take_fd(&dir);
	}
	return 0;
}

void apply_lock_release(struct apply_lock *lock)
{
	while (lock->count)
		close_fd(&lock->fds[--lock->count]);
}

bool apply_locks_overlap(const struct session *one, const struct session *other)
{
	scoped_strlist paths = list_directories(one), others = list_directories(other);

	for (size_t i = 0; i < paths.count; i++)
		if (strlist_has(&others, paths.items[i]))
			return true;
	return false;
}
