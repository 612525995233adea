#include "core/workspace/tree.h"

#include <pthread.h>
#include <sys/xattr.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"

/* Keeps one thread from removing a temporary permission that another still needs. */
static pthread_mutex_t mode_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

struct mode_override {
	int handle; /* -1 if the mode was not changed. */
	mode_t before, during;
};

static mode_t mode_of(int handle, mode_t otherwise)
{
	struct stat status;

	return fstat(handle, &status) < 0 ? otherwise : status.st_mode & 07777;
}

static struct mode_override add_permissions(int handle, mode_t wanted)
{
	mode_t mode;

	pthread_mutex_lock(&mode_lock);
	mode = mode_of(handle, wanted);
	if ((mode & wanted) != wanted && chmod(FD_PATH(handle), mode | wanted) == 0)
		return (struct mode_override){ handle, mode, mode | wanted };
	pthread_mutex_unlock(&mode_lock);
	return (struct mode_override){ .handle = -1 };
}

/* If the jail has changed the mode meanwhile, its mode is kept. */
static void restore_mode(const struct mode_override *override)
{
	int saved = errno;

	if (override->handle < 0)
		return;
	if (mode_of(override->handle, override->during) == override->during)
		chmod(FD_PATH(override->handle), override->before);
	pthread_mutex_unlock(&mode_lock);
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
			const struct mode_override override = add_permissions(at, S_IXUSR);

			next = file_open_beneath(at, name, O_PATH, 0);
			restore_mode(&override);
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
	struct mode_override override;

	if (fd >= 0 || errno != EACCES)
		return fd;
	override = add_permissions(handle, S_IRUSR);
	fd = open(FD_PATH(handle), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	restore_mode(&override);
	return fd;
}

bool tree_is_opaque(int dir, const char *name)
{
	scoped_fd int handle = tree_find(dir, name);
	const struct mode_override override = add_permissions(handle, S_IRUSR);
	char value = 0;

	if (handle >= 0)
		getxattr(FD_PATH(handle), "user.overlay.opaque", &value, 1);
	restore_mode(&override);
	return value == 'y';
}

struct tree_walker {
	tree_visit_fn *visit;
	void *context;
	bool may_chmod;		    /* Whether missing permissions may be added temporarily. */
	struct strlist directories; /* The directories that are still to be entered. */
	uint64_t seen;
	struct error unreadable; /* The first failure. Its code is 0 if there was none. */
};

/* Records the error in errno. An entry that has vanished is not an error. */
static void note_unreadable(struct tree_walker *walk, const char *path)
{
	if (!file_is_missing(errno) && !walk->unreadable.code)
		error_errno(&walk->unreadable, "read %s", path);
}

static int visit_entries(struct tree_walker *walk, int dir, const char *directory,
			 struct error *err)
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
		if (walk->may_chmod)
			progress_report("looking for changes", ++walk->seen, 0);
	}
	return 0;
}

static int visit_directory(struct tree_walker *walk, int root, const char *path, struct error *err)
{
	scoped_fd int dir =
		walk->may_chmod ? tree_find(root, path) : file_open_beneath(root, path, O_PATH, 0);
	struct mode_override override = { .handle = -1 };
	struct stat status;
	int result;

	if (dir >= 0 && (fstat(dir, &status) < 0 || !S_ISDIR(status.st_mode)))
		return 0;
	if (dir >= 0 && walk->may_chmod)
		override = add_permissions(dir, S_IRUSR | S_IXUSR);
	result = visit_entries(walk, dir, path, err);
	restore_mode(&override);
	return result;
}

static int run_walk(struct tree_walker *walk, int root, const char *top, struct error *err)
{
	int result = 0;

	strlist_add(&walk->directories, top);
	for (size_t next = 0; result == 0 && next < walk->directories.count; next++)
		result = visit_directory(walk, root, walk->directories.items[next], err);
	strlist_free(&walk->directories);
	if (result < 0 || !walk->unreadable.code)
		return result;
	*err = walk->unreadable;
	return -1;
}

int tree_walk(int dir, const char *top, tree_visit_fn *visit, void *context, struct error *err)
{
	return run_walk(&(struct tree_walker){ visit, context, .may_chmod = true }, dir, top, err);
}

int tree_walk_as_is(int dir, const char *top, tree_visit_fn *visit, void *context,
		    struct error *err)
{
	return run_walk(&(struct tree_walker){ visit, context, .may_chmod = false }, dir, top, err);
}

static int add_directory(void *out, const struct tree_entry *entry, struct error *err UNUSED)
{
	if (S_ISDIR(entry->status.st_mode))
		strlist_add(out, entry->path);
	return 1;
}

void tree_list_directories(struct strlist *out, int dir, const char *top)
{
	struct error ignored;

	strlist_add(out, top);
	tree_walk_as_is(dir, top, add_directory, out, &ignored);
}

bool tree_go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
	return slash != NULL;
}

bool tree_is_opaque_above(int dir, const char *path)
{
	scoped_free char *above = xstrdup(path);

	while (tree_go_up(above))
		if (tree_is_opaque(dir, above))
			return true;
	return false;
}

bool tree_is_reserved(const char *path)
{
	return path_has_component(path, ".git") || text_starts(path, STAGING_PREFIX);
}

bool git_path_is_inside(const char *path)
{
	return text_equal(path_base(path), ".git") || text_starts(path, ".git/") ||
	       strstr(path, "/.git/");
}

bool git_path_is_object(const char *path)
{
	const char *name = path_base(path);
	size_t digits = strspn(name, "0123456789abcdef");

	return strstr(path, "/objects/") && git_path_is_inside(path) &&
	       ((digits >= 38 && !name[digits]) || text_starts(name, "pack-"));
}
