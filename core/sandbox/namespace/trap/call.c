#include "core/sandbox/namespace/trap/call.h"

#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/uio.h>

#include "core/util/file.h"
#include "core/util/path.h"

/* The kernel's own limits for an exec. */
#define ARGUMENT_MAX (128 << 10)
#define ARGV_MAX (6 << 20)
#define LINKS_MAX 40

/* Reads whole pages, since a string may end just before one that is not mapped. */
static const char *page_from(struct trapped_call *call, uint64_t address, size_t *available)
{
	uint64_t start = address & ~(uint64_t)(CALL_PAGE - 1);
	const struct iovec local = { call->page, CALL_PAGE };
	const struct iovec remote = { (void *)(uintptr_t)start, CALL_PAGE };

	if (call->page_address != start + 1) {
		call->page_address = 0;
		if (process_vm_readv(call->thread, &local, 1, &remote, 1, 0) != CALL_PAGE)
			return NULL;
		call->page_address = start + 1;
	}
	*available = CALL_PAGE - (address - start);
	return call->page + (address - start);
}

int call_read(struct trapped_call *call, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0, available; done < size; done += available) {
		const char *bytes = page_from(call, address + done, &available);

		if (!bytes)
			return -1;
		memcpy((char *)out + done, bytes, MIN(available, size - done));
	}
	return 0;
}

static char *read_text(struct trapped_call *call, uint64_t address, size_t limit, int too_long)
{
	scoped_buffer text = { 0 };

	for (;;) {
		size_t available, length;
		const char *bytes = page_from(call, address + text.length, &available);

		if (!bytes)
			return NULL;
		length = strnlen(bytes, available);
		buffer_add(&text, bytes, length);
		if (text.length >= limit) {
			errno = too_long;
			return NULL;
		}
		if (length < available)
			return buffer_take(&text);
	}
}

char *call_read_path(struct trapped_call *call, uint64_t address)
{
	return read_text(call, address, PATH_MAX, ENAMETOOLONG);
}

int call_read_argv(struct trapped_call *call, uint64_t address, struct strlist *out)
{
	scoped_free uint64_t *pointers = NULL;
	size_t count = 0, total = 0;

	/*
	 * The pointers are read first, so that the one cached page is not replaced for every word.
	 */
	for (uint64_t pointer = 0; address && total <= ARGV_MAX; total += sizeof(pointer)) {
		if (call_read(call, address + total, &pointer, sizeof(pointer)) < 0)
			return -1;
		if (!pointer)
			break;
		*array_push(pointers, count) = pointer;
	}
	for (size_t i = 0; i < count && total <= ARGV_MAX; i++) {
		char *word = read_text(call, pointers[i], ARGUMENT_MAX, E2BIG);

		if (!word)
			return -1;
		total += strlen(word) + 1;
		strlist_adopt(out, word);
	}
	errno = E2BIG;
	return total > ARGV_MAX ? -1 : 0;
}

void location_free(struct location *location)
{
	free(location->path);
	*location = (struct location){ 0 };
}

static int fail(int code)
{
	errno = code;
	return -1;
}

static void move_to(struct location *location, char *path)
{
	free(location->path);
	location->path = path;
}

/* Locates an open file, which may have no name that leads to it. */
static int locate_fd(struct location *out, const struct trapped_call *call, int fd)
{
	char *path = fd < 0 ? NULL : file_read_link(AT_FDCWD, FD_PATH(fd));
	struct stat named;

	if (!path)
		return -1;
	move_to(out, path);
	if (fstat(fd, &out->status) < 0)
		return -1;
	out->exists = true;
	out->nameless = *path != '/' || (text_ends(path, " (deleted)") &&
					 (file_stat_beneath(call->root, path + 1, &named) < 0 ||
					  named.st_ino != out->status.st_ino));
	return 0;
}

/* Returns the path of the thread's working directory, or NULL if that was deleted. */
static char *named_directory(const struct trapped_call *call)
{
	char link[32];
	scoped_free char *path = NULL;

	snprintf(link, sizeof(link), "/proc/%d/cwd", call->thread);
	path = file_read_link(AT_FDCWD, link);
	return path && *path == '/' && !text_ends(path, " (deleted)") ? xstrdup(path) : NULL;
}

static int open_descriptor(const struct trapped_call *call, int dir)
{
	char path[64];
	int fd;

	if (dir == AT_FDCWD)
		snprintf(path, sizeof(path), "/proc/%d/cwd", call->thread);
	else
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", call->thread, dir);
	fd = open(path, O_PATH | O_CLOEXEC);
	/*
	 * The fd directory of a process that is not dumpable cannot be read, but pidfd_getfd works.
	 */
	return fd < 0 && dir != AT_FDCWD ? process_take_fd(call->process, dir) : fd;
}

char *resolve_directory(const struct trapped_call *call, int dir)
{
	char *named = dir == AT_FDCWD ? named_directory(call) : NULL;
	scoped_fd int fd = named ? -1 : open_descriptor(call, dir);

	return fd < 0 ? named : file_read_link(AT_FDCWD, FD_PATH(fd));
}

/* Returns the path to continue with: the symlink's text, or "" if `at` is already its target. */
static char *follow_link(struct location *at, const struct trapped_call *call)
{
	scoped_fd int parent = file_open_parent(call->root, at->path + 1);
	const char *in_proc = path_beneath(at->path, "/proc");
	char *text;

	if (in_proc && strchr(in_proc, '/')) {
		scoped_fd int fd = openat(parent, path_base(at->path), O_PATH | O_CLOEXEC);

		return locate_fd(at, call, fd) < 0 ? NULL : xstrdup("");
	}
	/*
	 * The supervisor is outside the jail's pid namespace, so these two do not resolve for it.
	 */
	if (text_equal(in_proc, "self") || text_equal(in_proc, "thread-self"))
		text = xasprintf("%d", call->process->jail_pid);
	else
		text = file_read_link(parent, path_base(at->path));
	if (text)
		move_to(at, *text == '/' ? xstrdup("/") : path_parent(at->path));
	at->status.st_mode = S_IFDIR;
	return text;
}

/* `directory` is a descriptor for `at`, or -1. */
static int step_into(struct location *at, const struct trapped_call *call, int directory,
		     const char *name, bool last)
{
	if (at->nameless || !S_ISDIR(at->status.st_mode))
		return fail(S_ISDIR(at->status.st_mode) ? ENOENT : ENOTDIR);
	if (text_equal(name, ".."))
		move_to(at, path_parent(at->path));
	else if (!text_equal(name, "."))
		move_to(at, path_join(at->path, name));
	at->exists = (directory >= 0 && !text_equal(name, "..")
			      ? fstatat(directory, name, &at->status, AT_SYMLINK_NOFOLLOW)
			      : file_stat_beneath(call->root, at->path + 1, &at->status)) == 0;
	if (!at->exists)
		at->status.st_mode = 0;
	return at->exists || (last && errno == ENOENT) ? 0 : -1;
}

/* Most paths have no symlink before their last name, which one open of the directory proves. */
static const char *skip_plain_directories(struct location *at, const struct trapped_call *call,
					  const char *path, int *fd)
{
	const char *slash = strrchr(path, '/');
	scoped_free char *directory = NULL;

	if (!slash || !slash[1] || at->nameless)
		return path;
	directory = xasprintf("%s/%.*s", at->path, (int)(slash - path), path);
	*fd = file_open_beneath(call->root, directory + strspn(directory, "/"),
				O_PATH | O_DIRECTORY, 0);
	if (*fd < 0)
		return path;
	move_to(at, path_normalise(directory));
	return slash;
}

static int walk(struct location *at, const struct trapped_call *call, const char *path, bool follow)
{
	scoped_fd int directory = -1;
	scoped_free char *pending = xstrdup(skip_plain_directories(at, call, path, &directory));
	const char *rest = pending;

	for (int links = 0; *(rest += strspn(rest, "/"));) {
		scoped_free char *name = xstrndup(rest, strcspn(rest, "/"));
		scoped_free char *text = NULL;
		char *joined;
		bool last;

		rest += strlen(name);
		last = !rest[strspn(rest, "/")];
		if (step_into(at, call, directory, name, last) < 0)
			return -1;
		close_fd(&directory);
		if (!S_ISLNK(at->status.st_mode) || (last && !follow))
			continue;
		if (++links > LINKS_MAX)
			return fail(ELOOP);
		if (!(text = follow_link(at, call)))
			return -1;
		joined = xasprintf("%s%s", text, rest);
		free(pending);
		pending = joined;
		rest = skip_plain_directories(at, call, pending, &directory);
	}
	return 0;
}

int resolve_path(struct location *out, const struct trapped_call *call, int dir, const char *path,
		 bool follow)
{
	char *directory = *path == '/'		     ? xstrdup("/")
			  : *path && dir == AT_FDCWD ? named_directory(call)
						     : NULL;
	scoped_fd int start = directory ? -1 : open_descriptor(call, dir);

	if (directory)
		*out = (struct location){ directory, .exists = true, .status.st_mode = S_IFDIR };
	else if (locate_fd(out, call, start) < 0)
		return -1;
	return walk(out, call, path, follow);
}

bool location_is_read_only(const struct location *location, const struct trapped_call *call)
{
	scoped_fd int fd = location->exists
				   ? file_open_beneath(call->root, location->path + 1, O_PATH, 0)
				   : file_open_parent(call->root, location->path + 1);
	struct statvfs system;

	return !location->nameless && fd >= 0 && fstatvfs(fd, &system) == 0 &&
	       (system.f_flag & ST_RDONLY);
}
