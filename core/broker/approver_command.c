#include "core/broker/approver_command.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define OUTPUT_BYTES_MAX 4096
#define ERRORS_BYTES_MAX 65536
#define ERRORS_QUOTED_BYTES 200
#define FALLBACK_PATH "/usr/local/bin:/usr/bin:/bin"

static bool is_listed(const struct approver_config *approver, const char *path)
{
	for (size_t i = 0; i < approver->exposed.count; i++)
		if (path_beneath(path, approver->exposed.items[i]))
			return true;
	return false;
}

/* Whether a path, which need not exist, passes through a directory that the jail's work reaches. */
static bool is_exposed(const struct approver_config *approver, const char *path)
{
	scoped_free char *part = xasprintf("/%s", path);

	for (char *end; (end = strrchr(part, '/')); *end = '\0') {
		scoped_free char *real = realpath(part, NULL);

		if (real && is_listed(approver, real))
			return true;
	}
	return false;
}

/* Takes the exposed directories out of PATH, PYTHONPATH and every other variable. */
static void clean_environment(const struct approver_config *approver)
{
	scoped_strlist variables = { 0 };

	for (char **each = environ; *each; each++)
		strlist_add(&variables, *each);
	array_foreach(char *, variable, variables.items, variables.count) {
		char *rest = *variable;
		const char *name = strsep(&rest, "=");
		scoped_buffer kept = { 0 };
		bool has_changed = false;

		for (const char *item; (item = strsep(&rest, ":"));) {
			if (strchr(item, '/') && is_exposed(approver, strchr(item, '/')))
				has_changed = true;
			else
				buffer_printf(&kept, "%s%s", kept.length ? ":" : "", item);
		}
		if (has_changed && kept.length)
			setenv(name, kept.data, true);
		else if (has_changed)
			unsetenv(name);
	}
}

static bool names_exposed(const struct broker_config *config, const char *word)
{
	scoped_free char *in_home = path_join(config->home, word + (*word == '~'));
	scoped_strlist directories = { 0 };

	/* A relative path may follow a `cd` to the home directory. */
	if (strchr(word, '/'))
		return is_exposed(&config->approver, word) ||
		       (*word != '/' && is_exposed(&config->approver, in_home));
	strlist_split(&directories, getenv("PATH") ?: FALLBACK_PATH, ":");
	for (size_t i = 0; i < directories.count; i++) {
		scoped_free char *program = path_join(directories.items[i], word);

		if (is_exposed(&config->approver, program))
			return true;
	}
	return false;
}

/*
 * `apply` can replace a script in the workspace, and trust in a profile does not cover the files
 * that it names. The command is split twice, since a space may or may not be quoted.
 */
static int check_command(const struct broker_config *config, struct error *err)
{
	scoped_free char *command = xstrdup(config->approver.command);
	scoped_strlist words = { 0 };

	text_replace(&command, "${HOME}", "$HOME");
	text_replace(&command, "\"$HOME\"", "$HOME");
	text_replace(&command, "$HOME", config->home);
	strlist_split(&words, command, "\"'`;&|<>()=:\n\t ");
	strlist_split(&words, command, "\"'");
	for (size_t i = 0; i < words.count; i++)
		if (names_exposed(config, words.items[i]))
			return error_set(
				err,
				"it was not run, because the jail's work can reach %.200s; "
				"copy that out of the workspace",
				words.items[i]);
	return 0;
}

static _Noreturn void become_command(const char *command, const int streams[3])
{
	bool is_ready = setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;

	for (int fd = 0; fd < 3; fd++)
		is_ready = is_ready && dup2(streams[fd], fd) >= 0;
	closefrom(STDERR_FILENO + 1);
	process_reset_signals();
	if (is_ready)
		execl("/bin/sh", "sh", "-c", command, NULL);
	_exit(127);
}

/* Reads from a pipe that poll() has reported, and stops watching it at its end. */
static void read_pipe(struct pollfd *watched, struct buffer *out)
{
	ssize_t got;

	if (!watched->revents)
		return;
	got = read(watched->fd, buffer_reserve(out, ERRORS_BYTES_MAX), ERRORS_BYTES_MAX);
	buffer_commit(out, (size_t)MAX(got, 0));
	if (got <= 0)
		watched->fd = -1;
}

enum { WATCH_OUTPUT, WATCH_ERRORS, WATCH_EXIT, WATCH_CANCEL, WATCH_COUNT };

/* It waits for the exit and not for the pipes' ends, which a background process can hold open. */
static int await_exit(struct pollfd *watched, int64_t timeout_s, struct buffer *output,
		      struct buffer *errors, struct error *err)
{
	const int64_t until_ms = timeout_s ? clock_steady_ms() + timeout_s * 1000 : INT64_MAX;

	for (bool has_exited = false;;) {
		const int64_t left_ms = has_exited ? 0 : until_ms - clock_steady_ms();

		if (left_ms < 0)
			return error_set(err, "it timed out after %jd s (approver.timeout)",
					 (intmax_t)timeout_s);
		if (TEMP_FAILURE_RETRY(poll(watched, WATCH_COUNT, (int)MIN(left_ms, INT32_MAX))) <
		    0)
			return error_errno(err, "wait for it");
		if (watched[WATCH_CANCEL].revents)
			return error_set(err, "it was cancelled");
		read_pipe(&watched[WATCH_OUTPUT], output);
		read_pipe(&watched[WATCH_ERRORS], errors);
		buffer_truncate(errors, MIN(errors->length, ERRORS_BYTES_MAX));
		if (output->length > OUTPUT_BYTES_MAX)
			return error_set(err, "it printed more than %d bytes", OUTPUT_BYTES_MAX);
		if (has_exited && !watched[WATCH_OUTPUT].revents)
			return 0;
		has_exited = watched[WATCH_EXIT].revents;
	}
}

static int fail_with_status(int status, const struct buffer *errors, struct error *err)
{
	scoped_strlist lines = { 0 };
	scoped_free char *last = NULL;

	strlist_split(&lines, buffer_text(errors), "\r\n");
	last = text_shorten(lines.count ? lines.items[lines.count - 1] : "", ERRORS_QUOTED_BYTES);
	return error_set(err, "it failed with status %d%s%s", process_exit_code(status),
			 *last ? ": " : "", last);
}

static int open_pipe(int *reader, int *writer)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*reader = ends[0];
	*writer = ends[1];
	return 0;
}

int approver_command_run(struct buffer *output, const struct broker_config *config, int input,
			 int cancel, struct error *err)
{
	scoped_fd int from_output = -1, to_output = -1, from_errors = -1, to_errors = -1;
	scoped_fd int process = -1;
	scoped_buffer errors = { 0 };
	struct pollfd watched[WATCH_COUNT];
	int result, status = 0;
	pid_t child;

	/* Programs obey files in their working directory, and even HOME can be a workspace. */
	if (chdir("/") < 0 || lseek(input, 0, SEEK_SET) < 0)
		return error_errno(err, "prepare its command");
	clean_environment(&config->approver);
	if (check_command(config, err) < 0)
		return -1;
	if (open_pipe(&from_output, &to_output) < 0 || open_pipe(&from_errors, &to_errors) < 0 ||
	    (child = fork()) < 0)
		return error_errno(err, "start its command");
	if (child == 0)
		become_command(config->approver.command, (int[]){ input, to_output, to_errors });
	setpgid(child, child); /* The group has to exist before it can be killed. */
	process = (int)syscall(SYS_pidfd_open, child, 0);
	watched[WATCH_OUTPUT] = (struct pollfd){ from_output, POLLIN, 0 };
	watched[WATCH_ERRORS] = (struct pollfd){ from_errors, POLLIN, 0 };
	watched[WATCH_EXIT] = (struct pollfd){ process, POLLIN, 0 };
	watched[WATCH_CANCEL] = (struct pollfd){ cancel, POLLIN, 0 };
	result = process < 0
			 ? error_errno(err, "watch its command")
			 : await_exit(watched, config->approver.timeout_s, output, &errors, err);
	kill(-child, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return error_errno(err, "wait for it");
	return result == 0 && status ? fail_with_status(status, &errors, err) : result;
}
