#include "core/store/session_locks.h"

#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"

/* An empty file in the state directory, with a byte-range lock for each workspace. */
#define STARTS "starts"

static struct flock lock_range(enum session_lock which, short type)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = which, .l_len = 1 };
}

int session_lock(const struct session *session, enum session_lock which, bool wait,
		 struct error *err)
{
	struct flock range =
		lock_range(which, wait && which == SESSION_RUNNING ? F_RDLCK : F_WRLCK);

	if (TEMP_FAILURE_RETRY(fcntl(session->locks, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range)) <
	    0)
		return error_errno(err, "lock session %s", session->id);
	return 0;
}

bool session_keep_from_running(const struct session *session)
{
	struct flock shared = lock_range(SESSION_RUNNING, F_RDLCK);

	return fcntl(session->locks, F_OFD_SETLK, &shared) == 0;
}

void session_unlock(const struct session *session, enum session_lock which)
{
	struct flock range = lock_range(which, F_UNLCK);

	fcntl(session->locks, F_OFD_SETLK, &range);
}

bool session_is_locked_elsewhere(const struct session *session, enum session_lock which)
{
	struct flock range = lock_range(which, F_WRLCK);

	return fcntl(session->locks, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

bool session_is_running(const struct session *session)
{
	scoped_free char *path = path_join(session_whole(session)->path, "locks");
	scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct flock range = lock_range(SESSION_RUNNING, F_RDLCK);

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

const char *session_state(const struct session *session)
{
	return session_is_running(session) ? "running" : session->ended ? "ended" : "interrupted";
}

/* This is a POSIX lock and not an OFD lock, so that a supervisor's children do not inherit it. */
static int lock_starts(const char *workspace, short type, int flags)
{
	struct error ignored;
	scoped_fd int state = directory_open_state("", &ignored);
	scoped_fd int fd = openat(state, STARTS, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
	struct flock range = { .l_type = type, .l_whence = SEEK_SET, .l_len = 1 };
	struct stat status;

	if (fd < 0 || stat(workspace, &status) < 0)
		return -1;
	range.l_start = (off_t)(status.st_ino % INT64_MAX);
	return TEMP_FAILURE_RETRY(fcntl(fd, F_SETLKW, &range)) < 0 ? -1 : take_fd(&fd);
}

int session_mark_start(const char *workspace)
{
	return lock_starts(workspace, F_RDLCK, O_CREAT);
}

void session_await_starts(const char *workspace)
{
	int lock = lock_starts(workspace, F_WRLCK, 0);

	close_fd(&lock);
}
