#include "core/util/program.h"

#include <err.h>
#include <signal.h>
#include <spawn.h>

#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/path.h"

char *program_find(const char *name)
{
	static const char *const places[] = { ".", "../libexec", "../bin" };
	scoped_free char *self = file_read_link(AT_FDCWD, "/proc/self/exe");
	scoped_free char *directory = path_parent(self ? self : "/");

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		scoped_free char *path = xasprintf("%s/%s/%s", directory, places[i], name);

		if (access(path, X_OK) == 0)
			return realpath(path, NULL);
	}
	return NULL;
}

/* A descriptor first moves above all the others, because its target may be another's source. */
static void arrange_fds(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
	int spare = PROGRAM_FIRST_FD + count;

	for (int i = 0; i < count; i++)
		spare = MAX(spare, fds[i] + 1);
	for (int i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
	for (int i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(actions, spare + i, PROGRAM_FIRST_FD + i);
	posix_spawn_file_actions_addclosefrom_np(actions, PROGRAM_FIRST_FD + count);
	for (int fd = 0; fd < PROGRAM_FIRST_FD; fd++)
		posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
}

pid_t program_start(const char *name, const int *fds, size_t fd_count, char *const *environment,
		    struct error *err)
{
	scoped_free char *path = program_find(name);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	pid_t pid;
	int code;

	if (!path)
		return error_set(err, "%s is missing; install all of fumehood with 'make install'",
				 name);
	sigfillset(&all);
	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	arrange_fds(&actions, fds, (int)fd_count);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	code = posix_spawn(&pid, path, &actions, &attributes, (char *[]){ (char *)name, NULL },
			   environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (!code)
		return pid;
	errno = code;
	return error_errno(err, "start %s", path);
}

pid_t program_start_with_channel(const char *name, int *channel, const int *fds, size_t fd_count,
				 char *const *environment, struct error *err)
{
	int ends[2], all[CHANNEL_FDS_MAX];
	pid_t pid;

	*channel = -1;
	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel to %s", name);
	for (size_t i = 0; i <= fd_count; i++)
		all[i] = i ? fds[i - 1] : ends[1];
	pid = program_start(name, all, fd_count + 1, environment, err);
	close(ends[1]);
	if (pid < 0)
		close_fd(&ends[0]);
	*channel = ends[0];
	return pid;
}

void program_begin(size_t fd_count)
{
	for (int fd = PROGRAM_FIRST_FD; fd < PROGRAM_FIRST_FD + (int)fd_count; fd++)
		if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
			errx(2, "this program is started by fumehood; run 'fumehood' instead");
	signal(SIGPIPE, SIG_IGN);
}
