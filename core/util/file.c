#include "core/util/file.h"

#include <dirent.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "core/util/path.h"

#define COPY_STEP_BYTES (1 << 30)

static int open_short(int dir, const char *path, int flags, mode_t mode)
{
	const struct open_how how = {
		.flags = (unsigned int)(flags | O_CLOEXEC | O_NOFOLLOW),
		.mode = flags & O_CREAT ? mode : 0,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
	};

	return (int)syscall(SYS_openat2, dir, *path ? path : ".", &how, sizeof(how));
}

int file_open_beneath(int dir, const char *path, int flags, mode_t mode)
{
	scoped_fd int step = -1;

	while (strnlen(path, PATH_MAX) == PATH_MAX) {
		const char *slash = memrchr(path, '/', PATH_MAX - 1);
		scoped_free char *head = slash ? xstrndup(path, (size_t)(slash - path)) : NULL;

		if (!slash)
			break;
		dir = open_short(dir, head, O_PATH | O_DIRECTORY, 0);
		close_fd(&step);
		if (dir < 0)
			return -1;
		step = dir;
		path = slash + 1;
	}
	return open_short(dir, path, flags, mode);
}

int file_open_regular(int dir, const char *path)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	return take_fd(&fd);
}

int file_open_parent(int dir, const char *path)
{
	scoped_free char *parent = path_parent(path);

	return file_open_beneath(dir, parent, O_PATH | O_DIRECTORY, 0);
}

int file_stat_beneath(int dir, const char *path, struct stat *status)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_PATH, 0);

	return fd < 0 ? -1 : fstat(fd, status);
}

int file_make_dirs(int dir, const char *path, mode_t mode)
{
	scoped_fd int current =
		file_open_beneath(dir, path + strspn(path, "/"), O_PATH | O_DIRECTORY, 0);

	if (current >= 0)
		return take_fd(&current);
	current = file_open_beneath(dir, "", O_PATH | O_DIRECTORY, 0);

	while (current >= 0 && *(path += strspn(path, "/"))) {
		scoped_free char *name = xstrndup(path, strcspn(path, "/"));
		int next = file_open_beneath(current, name, O_PATH | O_DIRECTORY, 0);

		if (next < 0 && errno == ENOENT &&
		    (mkdirat(current, name, mode) == 0 || errno == EEXIST))
			next = file_open_beneath(current, name, O_PATH | O_DIRECTORY, 0);
		close_fd(&current);
		current = next;
		path += strlen(name);
	}
	return take_fd(&current);
}

int file_make_parent(int dir, const char *path, mode_t mode)
{
	scoped_free char *parent = path_parent(path);

	return file_make_dirs(dir, parent, mode);
}

bool file_exists(int dir, const char *path)
{
	return faccessat(dir, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

bool file_is_missing(int code)
{
	return code == ENOENT || code == ENOTDIR || code == ELOOP;
}

char *file_read_link(int dir, const char *name)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir, name, target, sizeof(target));

	if (length == sizeof(target))
		errno = ENAMETOOLONG;
	return length < 0 || length == sizeof(target) ? NULL : xstrndup(target, (size_t)length);
}

int file_write_all(int fd, const void *data, size_t length)
{
	for (const char *at = data; length;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, length));

		if (written < 0)
			return -1;
		at += written;
		length -= (size_t)written;
	}
	return 0;
}

int file_read_all(int fd, struct buffer *out, size_t limit)
{
	char chunk[16384]; /* Stack probing makes all of it resident, in every process. */
	ssize_t length;

	while ((length = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0) {
		if ((size_t)length > limit) {
			errno = EFBIG;
			return -1;
		}
		limit -= (size_t)length;
		buffer_add(out, chunk, (size_t)length);
	}
	return (int)length;
}

int file_read_from_start(int fd, struct buffer *out, size_t limit)
{
	return lseek(fd, 0, SEEK_SET) < 0 ? -1 : file_read_all(fd, out, limit);
}

int file_read_regular(int dir, const char *path, struct buffer *out, size_t limit)
{
	scoped_fd int fd = file_open_regular(dir, path);

	return fd < 0 ? -1 : file_read_all(fd, out, limit);
}

int file_read(int dir, const char *path, struct buffer *out, size_t limit)
{
	scoped_fd int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -1 : file_read_all(fd, out, limit);
}

int file_write(int dir, const char *name, const char *text, mode_t mode)
{
	scoped_fd int fd =
		openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);

	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0)
		return -1;
	return close(take_fd(&fd));
}

int file_replace_with_mode(int dir, const char *name, const void *data, size_t length, mode_t mode,
			   struct error *err)
{
	scoped_free char *draft = xasprintf("%s.%d.new", name, gettid());
	scoped_fd int fd =
		file_open_beneath(dir, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, mode);

	if (fd >= 0 && file_write_all(fd, data, length) == 0 && close(take_fd(&fd)) == 0 &&
	    renameat(dir, draft, dir, name) == 0)
		return 0;
	error_errno(err, "write %s", name);
	unlinkat(dir, draft, 0);
	return -1;
}

int file_replace(int dir, const char *name, const void *data, size_t length, struct error *err)
{
	return file_replace_with_mode(dir, name, data, length, 0600, err);
}

int file_append(int fd, const void *data, size_t length)
{
	ssize_t written = TEMP_FAILURE_RETRY(write(fd, data, length));
	off_t end;

	if (written < 0 || (size_t)written == length)
		return written < 0 ? -1 : 0;
	end = lseek(fd, 0, SEEK_CUR);
	if (end >= written && ftruncate(fd, end - written) == 0)
		errno = ENOSPC;
	return -1;
}

int file_from_bytes(const void *data, size_t length)
{
	scoped_fd int fd = memfd_create("bytes", MFD_CLOEXEC);

	return fd < 0 || file_write_all(fd, data, length) < 0 || lseek(fd, 0, SEEK_SET) < 0
		       ? -1
		       : take_fd(&fd);
}

int file_set_nonblocking(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags < 0 ? -1 : fcntl(fd, F_SETFL, flags | O_NONBLOCK);
}

int file_sync(int dir, const char *path)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return fd < 0 || (fsync(fd) < 0 && errno != EINVAL) ? -1 : 0;
}

int file_sync_system(int dir, const char *path)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return fd < 0 ? -1 : syncfs(fd);
}

int file_list(int dir, const char *path, struct strlist *names)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_RDONLY | O_DIRECTORY, 0);
	_Alignas(struct dirent64) char chunk[16384];
	ssize_t length;

	if (fd < 0)
		return -1;
	while ((length = getdents64(fd, chunk, sizeof(chunk))) > 0) {
		for (ssize_t at = 0; at < length;) {
			const struct dirent64 *entry = (const void *)(chunk + at);

			if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
				strlist_add(names, entry->d_name);
			at += entry->d_reclen;
		}
	}
	strlist_sort(names);
	return (int)length;
}

static int open_for_removal(int dir, const char *name)
{
	scoped_fd int fd = file_open_beneath(dir, name, O_PATH | O_DIRECTORY, 0);

	return fd < 0 || chmod(FD_PATH(fd), 0700) < 0 ? -1 : take_fd(&fd);
}

static int move_into(int top, int dir, const char *name, unsigned long *serial)
{
	char spare[32];

	do
		snprintf(spare, sizeof(spare), "removing-%lu", ++*serial);
	while (faccessat(top, spare, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
	return renameat(dir, name, top, spare);
}

/*
 * Removes the entries of `dir`, but moves directories that are two levels below `top` into `top`,
 * for a later call. A tree of any depth can thus be removed without a descriptor for each level.
 */
static int remove_entries(int top, int dir, unsigned long *serial)
{
	scoped_strlist names = { 0 };
	int result = file_list(dir, "", &names);

	for (size_t i = 0; result == 0 && i < names.count; i++) {
		scoped_fd int child = -1;

		if (unlinkat(dir, names.items[i], 0) == 0 || errno == ENOENT)
			continue;
		if (errno != EISDIR || (child = open_for_removal(dir, names.items[i])) < 0)
			return -1;
		if (dir != top)
			result = move_into(top, dir, names.items[i], serial);
		else if ((result = remove_entries(top, child, serial)) == 0)
			result = unlinkat(top, names.items[i], AT_REMOVEDIR);
	}
	return result;
}

int file_remove_tree(int dir, const char *name, struct error *err)
{
	scoped_fd int top = -1;
	unsigned long serial = 0;

	if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR || (top = open_for_removal(dir, name)) < 0)
		return error_errno(err, "remove %s", name);
	while (unlinkat(dir, name, AT_REMOVEDIR) < 0)
		if (errno != ENOTEMPTY || remove_entries(top, top, &serial) < 0)
			return error_errno(err, "remove %s", name);
	return 0;
}

int copy_reflink(int from, int to)
{
	return ioctl(to, FICLONE, from);
}

int copy_bytes(int from, int to)
{
	ssize_t sent = 0;

	if (copy_reflink(from, to) < 0)
		while ((sent = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, COPY_STEP_BYTES))) > 0)
			continue;
	return sent < 0 ? -1 : 0;
}

static int copy_content(int from_dir, const char *from, int to_dir, const char *to, mode_t mode)
{
	scoped_fd int source = file_open_regular(from_dir, from);
	scoped_fd int copy =
		source < 0 ? -1 : file_open_beneath(to_dir, to, O_WRONLY | O_CREAT | O_EXCL, 0600);

	return copy < 0 || copy_bytes(source, copy) < 0 || fchmod(copy, (mode & 0777) | S_IRUSR) < 0
		       ? -1
		       : close(take_fd(&copy));
}

int copy_entry(int from_dir, const char *from, int to_dir, const char *to)
{
	scoped_free char *link = NULL;
	struct stat status;

	if (fstatat(from_dir, from, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
		return 0;
	if (S_ISREG(status.st_mode)
		    ? copy_content(from_dir, from, to_dir, to, status.st_mode) < 0
		    : !(link = file_read_link(from_dir, from)) || symlinkat(link, to_dir, to) < 0)
		return -1;
	return utimensat(to_dir, to, (struct timespec[]){ status.st_atim, status.st_mtim },
			 AT_SYMLINK_NOFOLLOW);
}

int copy_directory_status(int dir, const char *path, const struct stat *status)
{
	scoped_fd int directory = file_open_beneath(dir, path, O_PATH | O_DIRECTORY, 0);

	if (directory < 0 || chmod(FD_PATH(directory), (status->st_mode & 0777) | S_IRWXU) < 0)
		return -1;
	return utimensat(AT_FDCWD, FD_PATH(directory),
			 (struct timespec[]){ status->st_atim, status->st_mtim }, 0);
}
