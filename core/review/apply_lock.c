#include "core/review/apply_lock.h"

#include "core/workspace/sync_state.h"

/* The parts of a pack are only names, from another machine. */
static struct strlist list_directories(const struct session *session)
{
	struct strlist paths = { 0 };

	session_foreach_directory(each, session)
		if (each == session || !each->lacks_workspace)
			strlist_add_once(&paths, each->workspace);
	strlist_sort(&paths);
	return paths;
}

int apply_lock_take(struct apply_lock *lock, const struct session *session, bool wait,
		    struct error *err)
{
	scoped_strlist paths = list_directories(session);

	for (size_t i = 0; i < paths.count; i++) {
		int dir = sync_state_lock_directory(paths.items[i], wait, err);

		if (dir < 0) {
			apply_lock_release(lock);
			return -1;
		}
		lock->fds[lock->count++] = dir;
	}
	return 0;
}

void apply_lock_release(struct apply_lock *lock)
{
	while (lock->count)
		close_fd(&lock->fds[--lock->count]);
}
