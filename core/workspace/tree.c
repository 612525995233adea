#include "core/workspace/tree.h"

#include <pthread.h>
#include <sys/xattr.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"

/* Held during a loan, or one thread could take a right back while another relies on it. */
static pthread_mutex_t borrowing = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

struct loan {
	int handle; /* -1 if nothing was lent. */
	mode_t before, during;
};

static mode_t mode_of(int handle, mode_t otherwise)
{
	struct stat status;

	return fstat(handle, &status) < 0 ? otherwise : status.st_mode & 07777;
}

static struct loan borrow(int handle, mode_t wanted)
{
	mode_t mode;

	pthread_mutex_lock(&borrowing);
	mode = mode_of(handle, wanted);
	if ((mode & wanted) != wanted && chmod(FD_PATH(handle), mode | wanted) == 0)
		return (struct loan){ handle, mode, mode | wanted };
	pthread_mutex_unlock(&borrowing);
	return (struct loan){ .handle = -1 };
}

/* A mode that the jail has set meanwhile stays. */
static void give_back(const struct loan *loan)
{
	int saved = errno;

	if (loan->handle < 0)
		return;
	if (mode_of(loan->handle, loan->during) == loan->during)
		chmod(FD_PATH(loan->handle), loan->before);
	pthread_mutex_unlock(&borrowing);
	errno = saved;
}

int tree_find(int dir, const char *path)
{
	scoped_fd int at = file_open_beneath(dir, path, O_PATH, 0);

	if (at >= 0 || errno != EACCES)
		return take_fd(&at);
	at = fcntl(dir, F_DUPFD_CLOEXEC, 0);
	while (at >= 0 && *(path += strspn(path, "/"))) {
		scoped_free char *name = xstrndup(path, strcspn(path, "/"));
		int next = file_open_beneath(at, name, O_PATH, 0);

		if (next < 0 && errno == EACCES) {
			const struct loan loan = borrow(at, S_IXUSR);

			next = file_open_beneath(at, name, O_PATH, 0);
			give_back(&loan);
		}
		close_fd(&at);
		at = next;
		path += strlen(name);
	}
	return take_fd(&at);
}

int tree_read(int handle)
{
	int fd = open(FD_PATH(handle), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct loan loan;

	if (fd >= 0 || errno != EACCES)
		return fd;
	loan = borrow(handle, S_IRUSR);
	fd = open(FD_PATH(handle), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	give_back(&loan);
	return fd;
}

bool tree_is_opaque(int dir, const char *name)
{
	scoped_fd int handle = tree_find(dir, name);
	const struct loan loan = borrow(handle, S_IRUSR);
	char value = 0;

	if (handle >= 0)
		getxattr(FD_PATH(handle), "user.overlay.opaque", &value, 1);
	give_back(&loan);
	return value == 'y';
}

struct walk {
	tree_visit_fn *visit;
	void *context;
	bool may_unlock;	    /* Whether permissions that are missing may be borrowed. */
	struct strlist directories; /* The queue of those to enter. */
	uint64_t seen;
	bool is_incomplete;
	struct error why_incomplete;
};

/* Takes errno. An entry that has vanished is no failure. */
static void note_unreadable(struct walk *walk, const char *path)
{
	if (file_is_missing(errno) || walk->is_incomplete)
		return;
	error_errno(&walk->why_incomplete, "read %s", path);
	walk->is_incomplete = true;
}

static int visit_entries(struct walk *walk, int dir, const char *directory, struct error *err)
{
	scoped_strlist names = { 0 };

	if (dir < 0 || file_list(dir, "", &names) < 0)
		note_unreadable(walk, directory);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);
		struct tree_entry entry = { .path = path, .dir = dir, .name = names.items[i] };
		int result;

		if (fstatat(dir, entry.name, &entry.status, AT_SYMLINK_NOFOLLOW) < 0) {
			note_unreadable(walk, path);
			continue;
		}
		result = walk->visit(walk->context, &entry, err);
		if (result < 0)
			return -1;
		if (result && S_ISDIR(entry.status.st_mode))
			strlist_add(&walk->directories, path);
		if (walk->may_unlock)
			progress_report("looking for changes", ++walk->seen, 0);
	}
	return 0;
}

static int visit_directory(struct walk *walk, int root, const char *path, struct error *err)
{
	scoped_fd int dir =
		walk->may_unlock ? tree_find(root, path) : file_open_beneath(root, path, O_PATH, 0);
	struct loan loan = { .handle = -1 };
	struct stat status;
	int result;

	if (dir >= 0 && (fstat(dir, &status) < 0 || !S_ISDIR(status.st_mode)))
		return 0;
	if (dir >= 0 && walk->may_unlock)
		loan = borrow(dir, S_IRUSR | S_IXUSR);
	result = visit_entries(walk, dir, path, err);
	give_back(&loan);
	return result;
}

static int run_walk(struct walk *walk, int root, const char *top, struct error *err)
{
	int result = 0;

	strlist_add(&walk->directories, top);
	for (size_t next = 0; result == 0 && next < walk->directories.count; next++)
		result = visit_directory(walk, root, walk->directories.items[next], err);
	strlist_free(&walk->directories);
	if (result < 0 || !walk->is_incomplete)
		return result;
	*err = walk->why_incomplete;
	return -1;
}

int tree_walk(int dir, const char *top, tree_visit_fn *visit, void *context, struct error *err)
{
	return run_walk(&(struct walk){ visit, context, .may_unlock = true }, dir, top, err);
}

int tree_walk_as_is(int dir, const char *top, tree_visit_fn *visit, void *context,
		    struct error *err)
{
	return run_walk(&(struct walk){ visit, context, .may_unlock = false }, dir, top, err);
}

int tree_walk_from(int dir, const char *top, tree_visit_fn *visit, void *context, struct error *err)
{
	scoped_fd int handle = *top ? tree_find(dir, top) : -1;
	struct tree_entry entry = { .path = top, .dir = dir, .name = top };
	int result = 1;

	if (handle >= 0 && fstat(handle, &entry.status) == 0)
		result = visit(context, &entry, err);
	return result <= 0 ? result : tree_walk(dir, top, visit, context, err);
}

bool tree_is_opaque_above(int dir, const char *path)
{
	scoped_free char *above = xstrdup(path);

	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (tree_is_opaque(dir, above))
			return true;
	}
	return false;
}

bool tree_is_reserved(const char *path)
{
	return path_has_component(path, ".git") || text_starts(path, STAGING_PREFIX);
}
