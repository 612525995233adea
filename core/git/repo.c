#include "core/git/repo.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/sandbox/namespaces.h"
#include "core/sandbox/privileges.h"
#include "core/sandbox/seccomp.h"
#include "core/util/error.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define JAILED_MEMORY_MAX (4ULL << 30)
#define MESSAGE_BYTES_MAX 400
/* Without a timeout, a FIFO in the jail's repository would block git forever. */
#define JAILED_TIMEOUT_MS 120000

static char *exec_path;

static int load_filter(struct error *err)
{
	struct syscall_rules rules = syscall_rules_new(SCMP_ACT_ALLOW);

	syscall_rules_isolate(&rules);
	syscall_rules_add(&rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(execve), 0, NULL);
	return syscall_rules_enforce(&rules, err);
}

/*
 * The jail's /proc does not show this process, so the loader cannot resolve $ORIGIN for a git that
 * has libraries of its own. A directory that the jail can write is never used for them.
 */
static void set_library_path(void)
{
	scoped_free char *libraries = xasprintf("%s/../../lib", exec_path);
	struct statvfs system;

	if (statvfs(libraries, &system) == 0 && (system.f_flag & ST_RDONLY))
		setenv("LD_LIBRARY_PATH", libraries, 1);
}

static int enter_jail(int root, struct error *err)
{
	if (namespaces_enter(0, err) < 0)
		return -1;
	if (fchdir(root) < 0 || chroot(".") < 0)
		return error_errno(err, "enter the jail's root");
	set_library_path();
	return privileges_drop(err);
}

/*
 * This must be the last step before exec, because a sanitized build cannot allocate under the
 * limit.
 */
static int limit_resources(struct error *err)
{
	if (setrlimit(RLIMIT_FSIZE, &(struct rlimit){ REPO_OUTPUT_MAX, REPO_OUTPUT_MAX }) < 0 ||
	    setrlimit(RLIMIT_DATA, &(struct rlimit){ JAILED_MEMORY_MAX, JAILED_MEMORY_MAX }) < 0)
		return error_errno(err, "limit git's memory and output");
	return 0;
}

static int make_host_read_only(struct error *err)
{
	struct mount_attr change = { .attr_set = MOUNT_ATTR_RDONLY };

	if (namespaces_enter(CLONE_NEWNS, err) < 0)
		return -1;
	if (mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &change, sizeof(change)) < 0) {
		error_errno(err, "make the workspace read-only for git");
		return namespaces_blame_apparmor(err);
	}
	return privileges_drop(err);
}

/*
 * Confines the forked child, in its jail if it has one, and enters the repository. From then on the
 * process has no capabilities and no sockets, and can run a program only with execveat, which git
 * never calls.
 */
static int confine_git(const struct repo *repo, struct error *err)
{
	process_reset_signals();
	if (repo->is_jailed ? enter_jail(repo->root, err) < 0
			    : !repo->is_writable && make_host_read_only(err) < 0)
		return -1;
	if (setsid() < 0 || (repo->is_jailed && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0) ||
	    chdir(repo->path) < 0)
		return error_errno(err, "enter %s", repo->path);
	if (load_filter(err) < 0)
		return -1;
	return repo->is_jailed ? limit_resources(err) : 0;
}

/* The git in PATH may be a wrapper script, which a confined process could not run. */
static void find_exec_path(void)
{
	scoped_fd int output = memfd_create("git", MFD_CLOEXEC);
	scoped_buffer text = { 0 };
	struct error unused;

	if (output < 0)
		return;
	process_call_with((char *[]){ "git", "--exec-path", NULL }, (int[]){ -1, output, -1 },
			  &unused);
	if (file_read_from_start(output, &text, PATH_MAX) == 0 && *buffer_text(&text) == '/')
		exec_path = xstrndup(text.data, strcspn(text.data, "\n"));
}

const char *repo_exec_path(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_exec_path);
	return exec_path;
}

struct repo repo_on_host(const char *workspace, const char *path)
{
	static const char *const passed[] = { "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL",
					      "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM" };
	struct repo repo = { .path = *path ? path_join(workspace, path) : xstrdup(workspace) };

	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		if (getenv(passed[i]))
			strlist_adopt(&repo.variables,
				      xasprintf("%s=%s", passed[i], getenv(passed[i])));
	return repo;
}

struct repo repo_in_jail(int root, const char *workspace, const char *path)
{
	struct repo repo = { *path ? path_join(workspace, path) : xstrdup(workspace), true, root,
			     .is_writable = true };

	strlist_add(&repo.variables, "GIT_CONFIG_NOSYSTEM=1");
	strlist_split(&repo.variables,
		      "GIT_AUTHOR_NAME=fumehood GIT_AUTHOR_EMAIL=fumehood@localhost "
		      "GIT_COMMITTER_NAME=fumehood GIT_COMMITTER_EMAIL=fumehood@localhost",
		      " ");
	return repo;
}

struct repo repo_with(const struct repo *repo, const char *name, const char *value)
{
	struct repo copy = { xstrdup(repo->path), repo->is_jailed, repo->root,
			     .is_writable = repo->is_writable, .exec = repo->exec };

	strlist_extend(&copy.variables, &repo->variables);
	strlist_extend(&copy.settings, &repo->settings);
	strlist_adopt(&copy.variables, xasprintf("%s=%s", name, value));
	return copy;
}

int repo_disable_filters(struct repo *repo, struct error *err)
{
	scoped_buffer keys = { 0 };
	size_t at = 0;

	if (repo_ask(repo, GIT("config", "-z", "--name-only", "--get-regexp", "^filter\\."), &keys,
		     err) < 0)
		return -1;
	for (const char *key; (key = repo_next_field(&keys, &at, '\0'));)
		strlist_adopt(&repo->settings, xasprintf("%s=", key));
	return 0;
}

void repo_free(struct repo *repo)
{
	free(repo->path);
	strlist_free(&repo->variables);
	strlist_free(&repo->settings);
	*repo = (struct repo){ 0 };
}

static _Noreturn void exec_git(const struct repo *repo, const char *const *arguments,
			       const int streams[3])
{
	scoped_free char *program_path = path_join(exec_path, "git");
	struct strlist argv = { 0 }, settings = { 0 };
	struct error err;
	int program = -1;

	strlist_split(&settings, "core.fsmonitor=false core.hooksPath=/dev/null gc.auto=0", " ");
	strlist_extend(&settings, &repo->settings);
	strlist_add(&argv, program_path);
	for (size_t i = 0; i < settings.count; i++) {
		strlist_add(&argv, "-c");
		strlist_add(&argv, settings.items[i]);
	}
	for (size_t i = 0; arguments[i]; i++)
		strlist_add(&argv, arguments[i]);
	for (int i = 0; i < 3; i++)
		if (dup2(streams[i], i) < 0)
			_exit(128);
	if (repo->exec)
		repo->exec(repo, arguments);
	clearenv();
	/* Setting both variables stops git from searching parent directories for a repository. */
	setenv("GIT_DIR", ".git", 1);
	setenv("GIT_WORK_TREE", ".", 1);
	setenv("GIT_OPTIONAL_LOCKS", "0", 1);
	setenv("GIT_NO_LAZY_FETCH", "1", 1);
	setenv("GIT_NO_REPLACE_OBJECTS", "1", 1);
	for (size_t i = 0; i < repo->variables.count; i++)
		putenv(repo->variables.items[i]);
	if (close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) < 0 ||
	    (program = open(program_path, O_PATH | O_CLOEXEC)) < 0)
		error_errno(&err, "open %s", program_path);
	else if (confine_git(repo, &err) == 0 &&
		 execveat(program, "", argv.items, environ, AT_EMPTY_PATH) < 0)
		error_errno(&err, "run %s", program_path);
	file_write_all(STDERR_FILENO, err.message, strlen(err.message));
	_exit(128);
}

int repo_start(struct repo_process *process, const struct repo *repo, const char *const *argv,
	       int input, int output, struct error *err)
{
	scoped_fd int null = input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
	scoped_fd int kept = output < 0 ? memfd_create("git", MFD_CLOEXEC) : -1;
	scoped_fd int errors = memfd_create("git-errors", MFD_CLOEXEC);
	pid_t pid;

	if (!repo_exec_path())
		return error_set(err, "git is not on PATH, and a repository cannot be read without "
				      "it; install git");
	if (errors < 0 || (input < 0 && null < 0) || (output < 0 && kept < 0) || (pid = fork()) < 0)
		return error_errno(err, "start git");
	if (pid == 0)
		exec_git(repo, argv,
			 (int[]){ input < 0 ? null : input, output < 0 ? kept : output, errors });
	*process = (struct repo_process){ pid, take_fd(&kept), take_fd(&errors), argv[0],
					  repo->is_jailed };
	return 0;
}

/* Git prints warnings first, so this looks for the first error or fatal message. */
static void describe_failure(const struct repo_process *process, int status, struct error *err)
{
	scoped_buffer text = { 0 };
	const char *message;

	file_read_from_start(process->errors, &text, 1 << 20);
	message = strstr(buffer_text(&text), "error: ");
	message = message ? message : strstr(buffer_text(&text), "fatal: ");
	message = message ? message + strlen("error: ") : buffer_text(&text);
	if (WIFSIGNALED(status))
		message = WTERMSIG(status) == SIGXFSZ	? "it wrote more than 1 GiB"
			  : WTERMSIG(status) == SIGKILL ? "it was killed, or took over two minutes"
							: strsignal(WTERMSIG(status));
	error_set(err, "git %s: %.*s", process->command,
		  (int)MIN(strcspn(message, "\n"), MESSAGE_BYTES_MAX), message);
}

/* Returns git's exit status if that is at most `highest`. */
static int wait_for_git(struct repo_process *process, int highest, struct buffer *output,
			struct error *err)
{
	scoped_repo_process own = *process;
	scoped_fd int handle = own.is_jailed ? (int)syscall(SYS_pidfd_open, own.pid, 0) : -1;
	pid_t pid = own.pid;
	int status;

	*process = (struct repo_process){ 0 };
	if (handle >= 0 && TEMP_FAILURE_RETRY(poll(&(struct pollfd){ handle, POLLIN, 0 }, 1,
						   JAILED_TIMEOUT_MS)) == 0)
		kill(pid, SIGKILL);
	own.pid = -1;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_errno(err, "wait for git");
	if (!WIFEXITED(status) || WEXITSTATUS(status) > highest) {
		describe_failure(&own, status, err);
		return -1;
	}
	if (output) {
		buffer_truncate(output, 0);
		if (file_read_from_start(own.output, output, REPO_OUTPUT_MAX) < 0)
			return error_errno(err, "read what git %s printed", own.command);
	}
	return WEXITSTATUS(status);
}

int repo_finish(struct repo_process *process, struct buffer *output, struct error *err)
{
	return wait_for_git(process, 0, output, err);
}

void repo_abandon(struct repo_process *process)
{
	if (process->pid > 0) {
		kill(process->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(process->pid, NULL, 0));
	}
	if (process->pid) {
		close_fd(&process->output);
		close_fd(&process->errors);
	}
	*process = (struct repo_process){ 0 };
}

static int run(const struct repo *repo, const char *const *argv, const struct buffer *input,
	       int highest, struct buffer *output, struct error *err)
{
	scoped_fd int fd = input ? file_from_bytes(buffer_text(input), input->length) : -1;
	struct repo_process process;

	if (input && fd < 0)
		return error_errno(err, "prepare the input of git %s", argv[0]);
	return repo_start(&process, repo, argv, fd, -1, err) < 0
		       ? -1
		       : wait_for_git(&process, highest, output, err);
}

int repo_run(const struct repo *repo, const char *const *argv, const struct buffer *input,
	     struct buffer *output, struct error *err)
{
	return run(repo, argv, input, 0, output, err);
}

int repo_ask_about(const struct repo *repo, const char *const *argv, const struct buffer *input,
		   struct buffer *output, struct error *err)
{
	int status = run(repo, argv, input, 1, output, err);

	return status < 0 ? -1 : !status;
}

int repo_ask(const struct repo *repo, const char *const *argv, struct buffer *output,
	     struct error *err)
{
	return repo_ask_about(repo, argv, NULL, output, err);
}

static char *first_line(const struct buffer *text)
{
	return xstrndup(buffer_text(text), strcspn(buffer_text(text), "\n"));
}

char *repo_line(const struct repo *repo, const char *const *argv, const struct buffer *input,
		struct error *err)
{
	scoped_buffer output = { 0 };

	return repo_run(repo, argv, input, &output, err) < 0 ? NULL : first_line(&output);
}

char *repo_ask_line(const struct repo *repo, const char *const *argv, struct error *err)
{
	scoped_buffer output = { 0 };

	return repo_ask(repo, argv, &output, err) < 0 ? NULL : first_line(&output);
}

int repo_stream(const struct repo *repo, const char *const *argv, int input, int output,
		struct error *err)
{
	struct repo_process process;

	return repo_start(&process, repo, argv, input, output, err) < 0
		       ? -1
		       : wait_for_git(&process, 0, NULL, err);
}

char *repo_next_field(struct buffer *output, size_t *at, char end)
{
	char *start = *at < output->length ? output->data + *at : NULL;
	char *stop = start ? memchr(start, end, output->length - *at) : NULL;

	if (!stop)
		return NULL;
	*stop = '\0';
	*at += (size_t)(stop - start) + 1;
	return start;
}

bool repo_is_id(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdef");

	return !text[digits] && (digits == 40 || digits == 64);
}
