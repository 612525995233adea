#include "core/sandbox/text_tool.h"

#include <ctype.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "core/sandbox/mounts.h"
#include "core/sandbox/namespaces.h"
#include "core/sandbox/privileges.h"
#include "core/sandbox/seccomp.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define STAGE "/run" /* The new root is built on a tmpfs here, which only the child sees. */
#define STAGED_TEXT STAGE "/text"
#define TEXT_DIRECTORY "/text/"
#define MEMORY_MAX (1 << 30)
#define CPU_SECONDS_MAX 10

static bool is_in(const char *path, const char *directory)
{
	return directory && *directory && path_beneath(path, directory);
}

char *text_tool_find(const char *name, const char *workspace)
{
	scoped_strlist directories = { 0 };

	strlist_split(&directories, getenv("PATH"), ":");
	for (size_t i = 0; i < directories.count; i++) {
		const char *given = directories.items[i];
		scoped_free char *directory = *given == '/' ? realpath(given, NULL) : NULL;
		scoped_free char *path = directory ? path_join(directory, name) : NULL;
		char *real = path ? realpath(path, NULL) : NULL;
		struct stat status;

		if (real && !is_in(given, workspace) && !is_in(directory, workspace) &&
		    !is_in(real, workspace) && stat(real, &status) == 0 &&
		    S_ISREG(status.st_mode) && access(real, X_OK) == 0)
			return real;
		free(real);
	}
	return NULL;
}

static void add_step(struct mount_plan *plan, enum mount_kind kind, const char *target,
		     const char *source)
{
	*array_push(plan->steps.items, plan->steps.count) =
		(struct mount_step){ kind, xstrdup(target), .source = xstrdup_or_null(source) };
}

static void show(struct mount_plan *plan, const char *path, const char *workspace)
{
	scoped_free char *link = file_read_link(AT_FDCWD, path);

	if (access(path, F_OK) == 0 && !plan_step_at(plan, path) && !is_in(path, workspace))
		add_step(plan, link ? MOUNT_LINK : MOUNT_READ, path, link ? link : path);
}

static void make_plan(struct mount_plan *plan, const struct text_tool *tool, const char *prefix,
		      const char *text_path)
{
	static const char *const system[] = {
		"/usr",
		"/bin",
		"/lib",
		"/lib64",
		"/opt",
		"/nix/store",
		"/etc/alternatives",
		"/etc/ld.so.cache",
		"/home/linuxbrew/.linuxbrew",
	};
	static const char *const installation[] = { "bin", "lib", "lib64", "pyvenv.cfg" };
	scoped_free char *home = realpath(getenv("HOME") ?: "", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(system); i++)
		show(plan, system[i], tool->workspace);
	for (size_t i = 0; tool->is_python && i < ARRAY_SIZE(installation); i++) {
		scoped_free char *path = path_join(prefix, installation[i]);

		show(plan, path, tool->workspace);
	}
	show(plan, tool->program, tool->workspace);
	add_step(plan, MOUNT_DEV, "/dev", NULL);
	add_step(plan, MOUNT_READ, text_path, STAGED_TEXT);
	if (tool->workspace && *tool->workspace)
		plan_override(plan, tool->workspace, NULL);
	if (home && !path_beneath(tool->program, home))
		plan_override(plan, home, NULL);
}

static int enter_root(const struct mount_plan *plan, const struct buffer *text, struct error *err)
{
	if (namespaces_enter(CLONE_NEWNS | CLONE_NEWIPC, err) < 0)
		return -1;
	if (mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") < 0)
		return error_errno(err, "mount a tmpfs");
	if (file_write(AT_FDCWD, STAGED_TEXT, buffer_text(text), 0400) < 0)
		return error_errno(err, "store the text");
	return mounts_enter(plan, STAGE, 0, err) < 0 || privileges_drop(err) < 0
		       ? -1
		       : privileges_limit_writes(NULL, 0, err);
}

/* Threads are allowed. With no other process, one signal ends everything. */
static int load_filter(struct error *err)
{
	static const int refused[] = { SCMP_SYS(fork), SCMP_SYS(vfork), SCMP_SYS(memfd_create) };
	struct syscall_rules rules = syscall_rules_new(SCMP_ACT_ALLOW);

	syscall_rules_isolate(&rules);
	syscall_rules_add_all(&rules, SCMP_ACT_ERRNO(EPERM), refused, ARRAY_SIZE(refused));
	syscall_rules_add(&rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0, NULL);
	syscall_rules_add_masked(&rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 0, CLONE_THREAD,
				 0);
	return syscall_rules_enforce(&rules, err);
}

static int limit(int resource, rlim_t most)
{
	struct rlimit now;

	if (getrlimit(resource, &now) < 0)
		return -1;
	now.rlim_cur = now.rlim_max = MIN(now.rlim_max, most);
	return setrlimit(resource, &now);
}

/* The name only picks a language. Its directory keeps it from being taken for an option. */
static char *path_for(const char *name)
{
	char *path = xasprintf(TEXT_DIRECTORY "%s", path_base(name));

	for (char *at = path + strlen(TEXT_DIRECTORY); *at; at++)
		if (*at & 0x80 || !(isalnum((unsigned char)*at) || is_one_of(*at, ".+-")))
			*at = '_';
	return path;
}

/* It runs in the child, and returns only if it fails. */
static int run(const struct text_tool *tool, const char *name, const struct buffer *text,
	       struct error *err)
{
	scoped_free char *bin = path_parent(tool->program), *prefix = path_parent(bin);
	scoped_free char *text_path = path_for(name);
	scoped_free char *user_base = xasprintf("PYTHONUSERBASE=%s", prefix);
	/* bat does not start without a home directory. */
	char *environment[] = { "HOME=/", tool->is_python ? user_base : NULL, NULL };
	scoped_strlist argv = { 0 };
	struct mount_plan plan = { 0 };
	scoped_fd int input = -1;
	int result;

	strlist_add(&argv, tool->program);
	for (const char *const *option = tool->options; *option; option++)
		strlist_add(&argv, *option);
	strlist_add(&argv, text_path);
	make_plan(&plan, tool, prefix, text_path);
	result = enter_root(&plan, text, err);
	schema_free(mount_plan_schema(), &plan);
	if (result < 0 || load_filter(err) < 0)
		return -1;
	input = open(text_path, O_RDONLY | O_CLOEXEC);
	/* The memory limit comes last, because a sanitized build cannot allocate under it. */
	if (input >= 0 && dup2(input, STDIN_FILENO) >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
	    limit(RLIMIT_CPU, CPU_SECONDS_MAX) == 0 && limit(RLIMIT_CORE, 0) == 0 &&
	    limit(RLIMIT_FSIZE, TEXT_TOOL_OUTPUT_MAX) == 0 && limit(RLIMIT_DATA, MEMORY_MAX) == 0)
		execve(tool->program, argv.items, environment);
	return error_errno(err, "run it");
}

pid_t text_tool_start(const struct text_tool *tool, const char *name, const struct buffer *text,
		      int output, struct error *err)
{
	pid_t pid = fork();

	if (pid != 0)
		return pid < 0 ? error_errno(err, "start %s", tool->program) : pid;
	process_reset_signals();
	if (setsid() < 0 || process_keep_fds(&output, 1) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
	    close(output) < 0)
		_exit(TEXT_TOOL_NOT_STARTED);
	run(tool, name, text, err);
	file_write_all(STDOUT_FILENO, err->message, strlen(err->message));
	_exit(TEXT_TOOL_NOT_STARTED);
}
