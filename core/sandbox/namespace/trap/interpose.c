#include "core/sandbox/namespace/trap/interpose.h"

#include <fcntl.h>
#include <linux/major.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include "core/sandbox/namespace/trap/watch.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define WRAPPERS_MAX 32
#define OUTPUT_PIPE_BYTES (256 << 10) /* Large results then need fewer context switches. */
#define NULL_DEVICE makedev(MEM_MAJOR, 3)

static bool is_terminal(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && major(status->st_rdev) == UNIX98_PTY_SLAVE_MAJOR;
}

/* A terminal's number is used again once it is closed. */
static char *terminal_key(const struct stat *status)
{
	return xasprintf("%ju %jd %ld", (uintmax_t)status->st_rdev,
			 (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

void interpose_note_terminal(struct jail *jail, int fd)
{
	struct stat status;

	if (fstat(fd, &status) == 0) {
		scoped_free char *key = terminal_key(&status);

		table_put(&jail->terminals, key, NULL);
	}
}

static bool has_no_client(const struct trap *trap, const struct stat *input)
{
	scoped_free char *key = terminal_key(input);

	return (S_ISCHR(input->st_mode) && input->st_rdev == NULL_DEVICE) ||
	       (is_terminal(input) && (trap->action.by_user ||
				       table_has(&((struct jail *)trap->sandbox)->terminals, key)));
}

/*
 * Returns a descriptor that can be used without blocking. O_NONBLOCK would also reach the jail's
 * copies, so a pipe is opened again, and a socket is left to MSG_DONTWAIT.
 */
static int open_unshared(int fd, int mode, struct error *err)
{
	const char *name = mode == O_RDONLY ? "stdin" : "stdout";
	const int flags = fcntl(fd, F_GETFL);
	struct stat status;
	int copy;

	if (flags < 0 || (flags & O_PATH) || fstat(fd, &status) < 0 ||
	    ((flags & O_ACCMODE) != mode && (flags & O_ACCMODE) != O_RDWR))
		return error_set(err, "its %s is not open", name);
	if (socket_option(fd, SO_DOMAIN) == AF_UNIX && socket_option(fd, SO_TYPE) == SOCK_STREAM)
		copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	else if (S_ISFIFO(status.st_mode) || (mode == O_WRONLY && is_terminal(&status)))
		copy = open(FD_PATH(fd), mode | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	else
		return error_set(err, "its %s is not a pipe; use '%s'", name,
				 mode == O_RDONLY ? "cat | COMMAND" : "COMMAND | cat");
	return copy < 0 ? error_errno(err, "open its %s", name) : copy;
}

/* Gives the process one end of a new pipe in place of `old`, and returns the other end. */
static int replace(const struct trap *trap, int stream, int old)
{
	const int traps = ((struct jail *)trap->sandbox)->traps;
	struct seccomp_notif_addfd request = { .id = trap->id,
					       .flags = SECCOMP_ADDFD_FLAG_SETFD,
					       .newfd = (uint32_t)stream };
	scoped_fd int ours = -1, theirs = -1;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	theirs = ends[stream != STDIN_FILENO];
	ours = ends[stream == STDIN_FILENO];
	if (stream == STDOUT_FILENO)
		fcntl(ours, F_SETPIPE_SZ, OUTPUT_PIPE_BYTES);
	request.srcfd = (uint32_t)theirs;
	if (fcntl(theirs, F_SETFL, fcntl(old, F_GETFL) & O_NONBLOCK) < 0 ||
	    TEMP_FAILURE_RETRY(ioctl(traps, SECCOMP_IOCTL_NOTIF_ADDFD, &request)) < 0)
		return -1;
	return take_fd(&ours);
}

/* The client is the nearest ancestor that did not just hand down its own stdin, as wrappers do. */
static void find_client(const struct trap *trap, const struct stat *input, struct trap *client)
{
	const struct jail *jail = (struct jail *)trap->sandbox;
	pid_t pid = trap->pid;

	*client = (struct trap){ .socket = -1, .sandbox = trap->sandbox };
	watch_attribute(client, processes_get(jail->processes, pid));
	for (int depth = 0; depth < WRAPPERS_MAX; depth++) {
		scoped_free char *path = NULL;
		const struct process *parent;
		struct process_stat child;
		struct stat other;

		if (process_stat(&child, AT_FDCWD, pid) < 0)
			return;
		pid = (pid_t)child.fields[STAT_PARENT];
		path = xasprintf("/proc/%d/fd/0", pid);
		if (pid == jail->init || !(parent = processes_find(jail->processes, pid)))
			return;
		watch_attribute(client, parent);
		if (stat(path, &other) < 0 || other.st_ino != input->st_ino ||
		    other.st_dev != input->st_dev)
			return;
	}
}

int interpose_streams(struct trap *trap, struct interposition *out, struct error *err)
{
	const struct process *process =
		processes_get(((struct jail *)trap->sandbox)->processes, trap->pid);
	scoped_fd int input = process ? process_take_fd(process, STDIN_FILENO) : -1;
	const bool is_closed = input < 0 && (!process || errno == EBADF);
	scoped_fd int output = -1, from_client = -1, to_client = -1, to_server = -1;
	scoped_fd int from_server = -1;
	struct stat status, pipe_status;

	if (is_closed)
		return 0;
	if (input < 0 || fstat(input, &status) < 0)
		return error_errno(err, "take its stdin");
	if ((S_ISFIFO(status.st_mode) && status.st_ino == trap->context.relayed_input) ||
	    has_no_client(trap, &status))
		return 0;
	output = process_take_fd(process, STDOUT_FILENO);
	from_client = open_unshared(input, O_RDONLY, err);
	to_client = from_client < 0 ? -1 : open_unshared(output, O_WRONLY, err);
	if (to_client < 0)
		return -1;
	to_server = replace(trap, STDIN_FILENO, input);
	from_server = to_server < 0 ? -1 : replace(trap, STDOUT_FILENO, output);
	if (from_server < 0 || fstat(to_server, &pipe_status) < 0)
		return error_errno(err, "replace its stdin and stdout");
	find_client(trap, &status, &out->client);
	trap->context.relayed_input = pipe_status.st_ino;
	out->fds[0] = take_fd(&from_client);
	out->fds[1] = take_fd(&to_client);
	out->fds[2] = take_fd(&from_server);
	out->fds[3] = take_fd(&to_server);
	return 1;
}
