#include "core/util/process.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "core/util/file.h"
#include "core/util/path.h"

int process_keep_fds(const int *keep, size_t count)
{
	unsigned int from = 3;
	int null = open("/dev/null", O_RDWR);

	if (null < 0 || dup2(null, 0) < 0 || dup2(null, 1) < 0 || dup2(null, 2) < 0)
		return -1;
	for (;;) {
		unsigned int next = ~0U;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)from)
				next = MIN(next, (unsigned int)keep[i]);
		if (next > from && close_range(from, next - 1, 0) < 0)
			return -1;
		if (next == ~0U)
			return 0;
		from = next + 1;
	}
}

int process_stat(struct process_stat *out, int proc, pid_t pid)
{
	scoped_buffer text = { 0 };
	char path[32] = "/proc/self/stat";
	const char *name, *at;
	int field = STAT_PARENT;

	if (pid)
		snprintf(path, sizeof(path), "%s%d/stat", proc == AT_FDCWD ? "/proc/" : "", pid);
	if (file_read(proc, path, &text, 4096) < 0)
		return -1;
	errno = EINVAL;
	/* The name may hold spaces and brackets of its own. */
	if (!(name = strchr(buffer_text(&text), '(')) || !(at = strrchr(name, ')')) ||
	    strlen(at) < 3)
		return -1;
	*out = (struct process_stat){ .state = at[2] };
	snprintf(out->name, sizeof(out->name), "%.*s", (int)(at - name - 1), name + 1);
	for (at += 2; field < STAT_END && (at = strchr(at, ' ')); field++)
		out->fields[field] = strtoull(++at, NULL, 10);
	return field < STAT_END ? -1 : 0;
}

void process_reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void interrupt(int number UNUSED)
{
}

void process_limit_wait(int limit_ms)
{
	const struct timeval period = { limit_ms / 1000, limit_ms % 1000 * 1000L };

	if (limit_ms)
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

int process_exit_code(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool process_is_installed(const char *program, const char *search_path)
{
	scoped_strlist directories = { 0 };
	bool found = false;

	strlist_split(&directories, search_path, ":");
	for (size_t i = 0; !found && i < directories.count; i++) {
		scoped_free char *path = path_join(directories.items[i], program);

		found = access(path, X_OK) == 0;
	}
	return found;
}

int process_call_with(char *const *argv, const int streams[3], struct error *err)
{
	posix_spawn_file_actions_t actions;
	int code, status;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++)
		if (streams[i] >= 0)
			posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	code = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	errno = code;
	if (code || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return error_errno(err, "run %s", argv[0]);
	return process_exit_code(status);
}

int process_call(char *const *argv, struct error *err)
{
	return process_call_with(argv, (int[]){ -1, -1, -1 }, err);
}

char *process_boot_id(void)
{
	struct buffer id = { 0 };

	file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &id, 64);
	buffer_truncate(&id, strcspn(buffer_text(&id), "\n"));
	buffer_add_text(&id, id.length ? "" : "unknown");
	return buffer_take(&id);
}

void process_raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}
