#include "core/setup/file_stamps.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define RESOLVE_TRIES 64

SCHEMA_DEFINE(file_stamp, FILE_STAMP_FIELDS)

int file_stamp_open(int root, const char *path)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				      .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd, tries = RESOLVE_TRIES;

	/* The kernel asks for another try if anything is renamed while it resolves "..". */
	do
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && --tries);
	return fd;
}

int64_t file_stamp_of(int fd)
{
	struct timespec now;
	struct stat status;
	int64_t ctime, step;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (fd < 0 || fstat(fd, &status) < 0)
		return 0;
	ctime = clock_from_timespec(status.st_ctim);
	step = status.st_ctim.tv_nsec ? 0 : NS_PER_SECOND; /* Some file systems count seconds. */
	return ctime + step >= clock_from_timespec(now) && status.st_ctim.tv_sec <= now.tv_sec + 1
		       ? FILE_STAMP_TOO_NEW
		       : ctime;
}

void file_stamps_add(struct file_stamp_list *list, int root, const char *path)
{
	scoped_free char *parent = path_parent(path);
	scoped_fd int fd = -1;

	array_foreach(const struct file_stamp, each, list->items, list->count)
		if (text_equal(each->path, path))
			return;
	fd = file_stamp_open(root, path);
	if (fd < 0 && strlen(parent) > 1) {
		file_stamps_add(list, root, parent);
		/* It may have appeared just before its directory got a stamp. */
		fd = file_stamp_open(root, path);
	}
	if (fd >= 0)
		*array_push(list->items, list->count) =
			(struct file_stamp){ xstrdup(path), file_stamp_of(fd) };
}

bool file_stamps_changed(const struct file_stamp_list *list, int root)
{
	array_foreach(const struct file_stamp, each, list->items, list->count) {
		scoped_fd int fd = file_stamp_open(root, each->path);

		if (each->ctime == FILE_STAMP_TOO_NEW || file_stamp_of(fd) != each->ctime)
			return true;
	}
	return false;
}

void file_stamps_free(struct file_stamp_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		schema_free(file_stamp_schema(), &list->items[i]);
	free(list->items);
	*list = (struct file_stamp_list){ 0 };
}
