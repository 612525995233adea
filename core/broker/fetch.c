#include "core/broker/fetch.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "core/net/keyring.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define COMMAND_TIMEOUT_MS 30000
#define OUTPUT_BYTES_MAX (2 * (size_t)CREDENTIAL_LENGTH_MAX)

static int read_output(int fd, struct buffer *out)
{
	int64_t until_ms = clock_steady_ms() + COMMAND_TIMEOUT_MS;
	ssize_t got = 1;

	while (got > 0 && out->length <= OUTPUT_BYTES_MAX) {
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1,
					    (int)MAX(until_ms - clock_steady_ms(), 0))) <= 0)
			return -1;
		got = read(fd, buffer_reserve(out, CREDENTIAL_LENGTH_MAX), CREDENTIAL_LENGTH_MAX);
		buffer_commit(out, (size_t)MAX(got, 0));
	}
	return got == 0 ? 0 : -1;
}

/* The command runs in the home directory, because a tool might obey files in the workspace. */
static int run_command(const char *command, const char *home, struct buffer *out, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2], status = 0, finished = -1;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "run its command");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, home);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	errno = posix_spawn(&child, "/bin/sh", &actions, &attributes,
			    (char *[]){ "sh", "-c", (char *)command, NULL }, environ);
	close_fd(&ends[1]);
	if (!errno) {
		finished = read_output(ends[0], out);
		if (finished < 0)
			kill(-child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	}
	close_fd(&ends[0]);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (finished < 0)
		return error_set(
			err,
			"its command did not start, ran for over 30 seconds, or printed too much");
	return status ? error_set(err,
				  "its command ended with status %d; run it yourself to see why",
				  process_exit_code(status))
		      : 0;
}

int fetch_credential(const struct credential_source *source, const char *home, struct buffer *value,
		     struct error *err)
{
	scoped_free char *path = NULL;

	if (source->command)
		return run_command(source->command, home, value, err);
	if (!source->file)
		return error_set(err, "it has neither a command nor a file");
	path = *source->file == '~' ? path_join(home, source->file + 2) : xstrdup(source->file);
	return file_read(AT_FDCWD, path, value, OUTPUT_BYTES_MAX) < 0
		       ? error_errno(err, "read %s", path)
		       : 0;
}
