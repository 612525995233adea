#include "core/util/copy.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "core/util/file.h"
#include "core/util/path.h"

#define STEP_BYTES (1 << 30)

int copy_reflink(int from, int to)
{
	return ioctl(to, FICLONE, from);
}

int copy_bytes(int from, int to)
{
	ssize_t sent = 0;

	if (copy_reflink(from, to) < 0)
		while ((sent = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, STEP_BYTES))) > 0)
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
