#include "core/workspace/sync_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/util/hash.h"
#include "core/util/progress.h"

/* In the state directory. It stays empty, and each path has a byte of its range for each bit. */
#define LOCK_FILE "directories.lock"
#define RETRY_US 5000

static int lock_bytes(int file, const char *path, size_t length, enum sync_lock_kind kind,
		      short type)
{
	struct digest key = hash_bytes(path, length);
	struct flock range = { .l_type = type, .l_len = 1 };

	key.hex[15] = '\0';
	range.l_start = 2 * strtoll(key.hex, NULL, 16) + (kind == FOR_SNAPSHOT);
	return fcntl(file, F_OFD_SETLK, &range);
}

/* The directories above come first, because a shared lock would replace an exclusive one. */
static int lock_trees(int file, const struct strlist *paths, enum sync_lock_kind kind)
{
	for (size_t i = 0; i < paths->count; i++)
		for (const char *path = paths->items[i], *end = path; (end = strchr(end + 1, '/'));)
			if (lock_bytes(file, path, (size_t)(end - path), kind, F_RDLCK) < 0)
				return -1;
	for (size_t i = 0; i < paths->count; i++)
		if (lock_bytes(file, paths->items[i], strlen(paths->items[i]), kind, F_WRLCK) < 0)
			return -1;
	return 0;
}

/* Each bit has a descriptor of its own, so that it can be released alone. */
static int lock_bit(struct sync_lock *lock, const struct strlist *paths, enum sync_lock_kind bit,
		    struct error *err)
{
	scoped_fd int state = directory_open_state("", err);
	int fd;

	if (state < 0)
		return -1;
	if ((fd = openat(state, LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
		return error_errno(err, "open " LOCK_FILE " in the state directory");
	lock->fds[lock->count++] = fd;
	return lock_trees(fd, paths, bit) < 0 ? error_errno(err, "lock %s", paths->items[0]) : 0;
}

static int lock_all(struct sync_lock *lock, const struct strlist *paths, enum sync_lock_kind kind,
		    struct error *err)
{
	int fd;

	lock->kind = kind;
	if ((kind & FOR_SNAPSHOT && lock_bit(lock, paths, FOR_SNAPSHOT, err) < 0) ||
	    (kind & FOR_SYNC && lock_bit(lock, paths, FOR_SYNC, err) < 0))
		return -1;
	/* A session that has been running since before an upgrade knows only this lock. */
	for (size_t i = 0; kind & FOR_SYNC && i < paths->count; i++) {
		if ((fd = directory_open_workspace_state(paths->items[i], err)) < 0)
			return -1;
		lock->fds[lock->count++] = fd;
		if (flock(fd, LOCK_EX | LOCK_NB) < 0)
			return error_errno(err, "lock %s", paths->items[i]);
	}
	return 0;
}

/* It polls, so that the session's end can cancel the wait. */
static int take(struct sync_lock *lock, const struct strlist *paths, enum sync_lock_kind kind,
		bool wait, struct error *err)
{
	while (lock_all(lock, paths, kind, err) < 0) {
		sync_lock_release(lock);
		if (!wait || (err->code != EAGAIN && err->code != EINTR))
			return -1;
		progress_report(SYNC_LOCK_WAITING, 0, 0);
		if (progress_is_cancelled())
			return error_set(err, "it was interrupted");
		usleep(RETRY_US);
	}
	return 0;
}

/* The parts of a pack are only names, from another machine. */
static struct strlist list_directories(const struct session *session)
{
	struct strlist paths = { 0 };

	session_foreach_directory(each, session)
		if (each == session || !each->lacks_workspace)
			strlist_add_once(&paths, each->workspace);
	return paths;
}

int sync_lock_take(struct sync_lock *lock, const struct session *session, enum sync_lock_kind kind,
		   struct error *err)
{
	scoped_strlist paths = list_directories(session);

	return take(lock, &paths, kind, true, err);
}

int sync_lock_try(struct sync_lock *lock, const struct session *session, enum sync_lock_kind kind,
		  struct error *err)
{
	scoped_strlist paths = list_directories(session);

	return take(lock, &paths, kind, false, err);
}

int sync_lock_take_one(struct sync_lock *lock, const struct session *directory, struct error *err)
{
	scoped_strlist paths = { 0 };

	strlist_add(&paths, directory->workspace);
	return take(lock, &paths, FOR_SYNC, true, err);
}

int sync_lock_take_paths(struct sync_lock *lock, const struct strlist *paths,
			 enum sync_lock_kind kind, struct error *err)
{
	return take(lock, paths, kind, true, err);
}

void sync_lock_admit_snapshots(struct sync_lock *lock)
{
	if (lock->count && lock->kind & FOR_SNAPSHOT)
		close_fd(&lock->fds[0]);
}

void sync_lock_release(struct sync_lock *lock)
{
	while (lock->count)
		close_fd(&lock->fds[--lock->count]);
}
