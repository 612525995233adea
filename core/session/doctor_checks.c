#include "core/session/doctor_checks.h"

#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "core/event/timeline.h"
#include "core/policy/layers.h"
#include "core/sandbox/loopback.h"
#include "core/sandbox/namespaces.h"
#include "core/sandbox/seccomp_filter.h"
#include "core/sandbox/sshd.h"
#include "core/sandbox/stage.h"
#include "core/session/client.h"
#include "core/setup/layout.h"
#include "core/setup/resource_limits.h"
#include "core/store/directories.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"
#define found(outcome, err, ...) (error_describe(err, 0, __VA_ARGS__), outcome)

static enum outcome try_kernel(const char *workspace UNUSED, struct error *err)
{
	struct utsname system;

	uname(&system);
	if (strverscmp(system.release, "6.1") < 0)
		return found(OUTCOME_FAILED, err, "Linux %s is too old; install 6.1 or later",
			     system.release);
	return found(OUTCOME_OK, err, "Linux %s, %s", system.release, system.machine);
}

static enum outcome try_namespaces(const char *workspace UNUSED, struct error *err)
{
	int dns, listener, icmp;

	if (namespaces_enter(0, err) < 0 || namespaces_separate(err) < 0 ||
	    loopback_set_up(&dns, &listener, &icmp, err) < 0)
		return namespaces_blame_apparmor(err);
	return found(OUTCOME_OK, err, "user %u can create them, with a separate network",
		     geteuid());
}

static enum outcome try_filter(const char *workspace UNUSED, struct error *err)
{
	static const struct seccomp_filter allow_all = {
		1, { BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) }
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "set no_new_privs");
	if (seccomp_filter_listen(&allow_all, err) < 0)
		return OUTCOME_FAILED;
	return found(OUTCOME_OK, err, "system calls can be filtered and trapped");
}

static enum outcome try_landlock(const char *workspace UNUSED, struct error *err)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	if (abi < 2)
		return found(OUTCOME_WEAKER, err,
			     "Landlock is off, so only the jail's mounts protect your files; add "
			     "landlock to lsm= on the kernel's command line");
	return found(OUTCOME_OK, err, "version %ld", abi);
}

static int open_state(char **path, struct error *err)
{
	int dir = (*path = directory_state(err)) ? open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
						 : -1;

	return *path && dir < 0 ? error_errno(err, "open %s", *path) : dir;
}

static enum outcome try_state(const char *workspace UNUSED, struct error *err)
{
	scoped_free char *path = NULL;
	scoped_fd int dir = open_state(&path, err);

	return dir < 0 || stage_check(dir, err) < 0 ? OUTCOME_FAILED
						    : found(OUTCOME_OK, err, "%s", path);
}

static enum outcome try_profiles(const char *workspace, struct error *err)
{
	scoped_policy policy = { 0 };

	if (layers_load(&policy, workspace, "sh", &(struct strlist){ 0 }, err) < 0)
		return OUTCOME_FAILED;
	if (layers_await_trust(&policy))
		return found(OUTCOME_WEAKER, err, "%s", LAYERS_AWAIT_TRUST);
	return found(OUTCOME_OK, err, "the profiles for this directory are valid");
}

/* doctor can be run anywhere, so a directory that cannot be a workspace is only a warning. */
static enum outcome try_workspace(const char *workspace, struct error *err)
{
	scoped_policy policy = { 0 };
	scoped_layout layout = { 0 };

	if (layers_load(&policy, workspace, "sh", &(struct strlist){ 0 }, err) < 0)
		return OUTCOME_FAILED;
	if (layout_plan(&layout, &policy, workspace, "sh", err) < 0)
		return layout.plan.steps.count ? OUTCOME_FAILED : OUTCOME_WEAKER;
	return found(OUTCOME_OK, err, "%s, with %zu mounts; --plan lists them", workspace,
		     layout.plan.steps.count);
}

static enum outcome try_inotify(const char *workspace, struct error *err)
{
	scoped_fd int inotify = inotify_init1(IN_CLOEXEC);

	if (inotify >= 0 && inotify_add_watch(inotify, workspace, IN_CREATE) >= 0)
		return found(OUTCOME_OK, err, "directories can be watched");
	error_errno(err, "watch a directory");
	return error_hint(err, "close other watchers, or raise fs.inotify.max_user_instances and "
			       "max_user_watches with sysctl");
}

static enum outcome try_limits(const char *workspace, struct error *err)
{
	scoped_free char *path = NULL;
	scoped_fd int dir = open_state(&path, err);
	scoped(cgroup_close) struct cgroup cgroup = { 0 };
	scoped_policy policy = { 0 };
	scoped_event *in_force = NULL;
	struct limits limits;

	if (dir < 0 || layers_load(&policy, workspace, "sh", &(struct strlist){ 0 }, err) < 0 ||
	    resource_limits_resolve(&limits, &cgroup, &policy, dir, getpid(), err) < 0)
		return OUTCOME_FAILED;
	in_force = resource_limits_to_event(&limits);
	if (cgroup.path)
		return found(OUTCOME_OK, err, "%s", in_force->limits.message);
	return found(OUTCOME_WEAKER, err,
		     "%s; %s, so the memory limit can be exceeded briefly; to get a cgroup, log in "
		     "through systemd",
		     in_force->limits.message, cgroup.why_not.message);
}

static enum outcome try_sshd(const char *workspace UNUSED, struct error *err)
{
	scoped_free char *path = sshd_find(SSHD_ON_HOST, getenv("PATH"), err);

	return path ? found(OUTCOME_OK, err, "editors can reach the jail through %s", path)
		    : OUTCOME_WEAKER;
}

static const char script[] = "echo x >directory/file && mv directory moved && ! bash -c ': "
			     ">/dev/tcp/doctor.invalid/80'; :";

static int check_journal(const struct session *session, struct error *err)
{
	scoped_timeline timeline = { 0 };
	scoped_buffer scope = { 0 };
	bool has_bash = false;
	struct stat status;

	if (timeline_load(&timeline, session->dir, err) < 0)
		return -1;
	for (size_t i = 0; i < timeline.execution_count; i++)
		has_bash |= text_starts(timeline.executions[i]->line, ": >");
	if (!timeline.execution_count && file_read(AT_FDCWD, YAMA_SCOPE, &scope, 8) == 0 &&
	    *buffer_text(&scope) == '3')
		return error_set(err, "Yama forbids tracing the jail's processes; set "
				      "kernel.yama.ptrace_scope to 2 or less, and reboot");
	if (!timeline.execution_count || timeline.status)
		return error_set(err,
				 "/bin/sh did not run in the jail (status %d); see why with "
				 "'fumehood run --headless -- sh -c true'",
				 timeline.status);
	if (!table_has(&timeline.file_index, "moved") ||
	    file_stat_beneath(session->dir, SESSION_UPPER "/moved/file", &status) < 0)
		return error_set(err, "a write did not reach the upper layer; set XDG_STATE_HOME "
				      "to a directory on ext4, XFS or Btrfs");
	if (has_bash && !table_has(&timeline.host_index, "doctor.invalid:80"))
		return error_set(err, "a connection was not recorded; check whether a security "
				      "module forbids pidfd_getfd");
	return 0;
}

static int run_in(const char *workspace, struct error *err)
{
	struct launch launch = { .workspace = workspace };
	scoped_wire wire = WIRE_INIT;
	scoped_session *session = NULL;
	scoped_ipc_notice notice = { 0 };
	struct error ignored;
	int result;

	launch.argv = (struct strlist){ (char *[]){ "/bin/sh", "-c", (char *)script, NULL }, 3 };
	launch.profiles = (struct strlist){ (char *[]){ "offline", NULL }, 1 };
	if (client_launch(&launch, &wire, err) < 0 ||
	    client_await_attached(&wire, &notice, err) < 0 ||
	    session_open(&session, notice.attached.session, err) < 0 ||
	    session_lock(session, SESSION_RUNNING, true, err) < 0)
		return -1;
	result = check_journal(session, err);
	session_remove(session, &ignored);
	return result;
}

/*
 * Runs a whole session in a scratch directory, with no network. The settings directory is empty, so
 * the user's rules and credentials do not affect the result.
 */
static enum outcome try_session(const char *users_workspace UNUSED, struct error *err)
{
	const char *temporary = getenv("TMPDIR");
	scoped_free char *pattern = path_join(temporary && *temporary == '/' ? temporary : "/tmp",
					      "fumehood-doctor-XXXXXX");
	scoped_free char *top = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
	scoped_fd int dir = top ? open(top, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	scoped_fd int directory = dir < 0 ? -1 : file_make_dirs(dir, "workspace/directory", 0700);
	scoped_free char *workspace = top ? path_join(top, "workspace") : NULL, *state = NULL;
	struct error ignored;
	int result;

	if (directory < 0 || !top) {
		error_errno(err, "make a scratch directory");
		return error_hint(err, "set TMPDIR to a directory that you can write");
	}
	setenv("XDG_CONFIG_HOME", top, 1);
	result = run_in(workspace, err);
	state = directory_workspace_state(workspace, &ignored);
	if (state)
		rmdir(state);
	file_remove_tree(dir, "workspace", &ignored);
	rmdir(top);
	return result < 0 ? OUTCOME_FAILED
			  : found(OUTCOME_OK, err,
				  "a test session recorded a command, a write, a rename and a "
				  "connection");
}

const struct doctor_check doctor_checks[] = {
	{ "kernel", try_kernel, false },     { "namespaces", try_namespaces, true },
	{ "seccomp", try_filter, true },     { "landlock", try_landlock, false },
	{ "state", try_state, true },	     { "inotify", try_inotify, true },
	{ "profiles", try_profiles, false }, { "workspace", try_workspace, false },
	{ "limits", try_limits, false },     { "editors", try_sshd, false },
	{ "session", try_session, false },   { 0 },
};

enum outcome doctor_check_run(const struct doctor_check *check, const char *workspace,
			      struct error *err)
{
	struct {
		enum outcome outcome;
		struct error error;
	} report = { OUTCOME_FAILED, { .message = "the check crashed" } };
	int ends[2];
	pid_t child;

	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel");
	child = fork();
	if (child == 0) {
		report.outcome = check->run(workspace, &report.error);
		_exit(channel_send(ends[1], &report, sizeof(report), NULL, 0) < 0);
	}
	close(ends[1]);
	channel_receive(ends[0], &report, sizeof(report), NULL, 0);
	close(ends[0]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	*err = report.error;
	return report.outcome;
}
