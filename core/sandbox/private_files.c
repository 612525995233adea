#include "core/sandbox/private_files.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "core/util/file.h"
#include "core/util/process.h"

#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

static int open_sealed(const char *content)
{
	scoped_fd int fd = memfd_create("private", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || file_write_all(fd, content, strlen(content)) < 0 ||
	    fcntl(fd, F_ADD_SEALS, SEALS) < 0 || fchmod(fd, 0400) < 0)
		return -1;
	return take_fd(&fd);
}

int private_files_provide(const struct strlist *contents, struct strlist *argv, struct error *err)
{
	size_t next = 0;
	pid_t child;
	int status;

	if (!contents->count)
		return 0;
	for (size_t i = 0; i < argv->count && next < contents->count; i++) {
		int fd;

		if (!text_equal(argv->items[i], PRIVATE_FILE))
			continue;
		fd = open_sealed(contents->items[next++]);
		if (fd < 0)
			return error_errno(err, "make the command's files");
		free(argv->items[i]);
		argv->items[i] = xasprintf("/proc/%d/fd/%d", getpid(), fd);
	}
	child = fork();
	if (child <= 0)
		return child < 0 ? error_errno(err, "start the command") : 0;
	close_range(STDIN_FILENO, STDERR_FILENO, 0);
	_exit(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 ? 125 : process_exit_code(status));
}
