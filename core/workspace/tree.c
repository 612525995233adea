#include "core/workspace/tree.h"

#include <pthread.h>
#include <sys/xattr.h>

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/base/progress.h"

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

struct walk {
	tree_visit_fn *visit;
	void *context;
	struct strlist folders; /* Those still to enter. */
	uint64_t seen;
};

static bool is_opaque(int dir, const char *name)
{
	scoped_fd int handle = tree_find(dir, name);
	const struct loan loan = borrow(handle, S_IRUSR);
	char value = 0;

	if (handle >= 0)
		getxattr(FD_PATH(handle), "user.overlay.opaque", &value, 1);
	give_back(&loan);
	return value == 'y';
}

static int visit_folder(struct walk *walk, int dir, const char *folder, struct error *err)
{
	scoped_strlist names = { 0 };

	if (file_list(dir, "", &names) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "list %s", folder);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(folder, names.items[i]);
		struct tree_entry entry = { .path = path };
		int result;

		if (fstatat(dir, names.items[i], &entry.status, AT_SYMLINK_NOFOLLOW) < 0) {
			if (errno == ENOENT)
				continue;
			return error_errno(err, "look at %s", path);
		}
		entry.opaque = S_ISDIR(entry.status.st_mode) && is_opaque(dir, names.items[i]);
		result = walk->visit(walk->context, &entry, err);
		if (result < 0)
			return -1;
		if (result && S_ISDIR(entry.status.st_mode))
			strlist_add(&walk->folders, path);
		progress_report("looking for changes", ++walk->seen, 0);
	}
	return 0;
}

int tree_walk(int dir, const char *top, tree_visit_fn *visit, void *context, struct error *err)
{
	struct walk walk = { .visit = visit, .context = context };
	int result = 0;

	strlist_add(&walk.folders, top);
	while (result == 0 && walk.folders.count) {
		scoped_free char *folder = walk.folders.items[--walk.folders.count];
		scoped_fd int handle = tree_find(dir, folder);
		struct stat status;
		struct loan loan;

		if (handle < 0 || fstat(handle, &status) < 0 || !S_ISDIR(status.st_mode)) {
			result = handle >= 0 || file_is_missing(errno)
					 ? 0
					 : error_errno(err, "open %s", folder);
			continue;
		}
		loan = borrow(handle, S_IRUSR | S_IXUSR);
		result = visit_folder(&walk, handle, folder, err);
		give_back(&loan);
	}
	strlist_free(&walk.folders);
	return result;
}

int tree_walk_from(int dir, const char *top, tree_visit_fn *visit, void *context, struct error *err)
{
	scoped_fd int handle = *top ? tree_find(dir, top) : -1;
	struct tree_entry entry = { .path = (char *)top };
	int result = 1;

	if (handle >= 0 && fstat(handle, &entry.status) == 0) {
		entry.opaque = S_ISDIR(entry.status.st_mode) && is_opaque(dir, top);
		result = visit(context, &entry, err);
	}
	return result <= 0 ? result : tree_walk(dir, top, visit, context, err);
}

bool tree_is_opaque_above(int dir, const char *path)
{
	scoped_free char *above = xstrdup(path);

	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (is_opaque(dir, above))
			return true;
	}
	return false;
}

bool tree_is_reserved(const char *path)
{
	return path_has_component(path, ".git") || text_starts(path, STAGING_PREFIX);
}
