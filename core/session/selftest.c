#include "core/session/selftest.h"

#include "core/event/timeline.h"
#include "core/session/client.h"
#include "core/session/launch.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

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
	for (size_t i = 0; i < timeline.run_count; i++)
		has_bash |= text_starts(timeline.runs[i]->line, ": >");
	if (!timeline.run_count && file_read(AT_FDCWD, YAMA_SCOPE, &scope, 8) == 0 &&
	    *buffer_text(&scope) == '3')
		return error_set(err, "Yama forbids reading the jail's calls; set "
				      "kernel.yama.ptrace_scope to 2 or less, and reboot");
	if (!timeline.run_count || timeline.status)
		return error_set(err,
				 "/bin/sh did not run in the jail (status %d); see why with "
				 "'fumehood run --headless -- sh -c true'",
				 timeline.status);
	if (!table_has(&timeline.file_index, "moved") ||
	    file_stat_beneath(session->dir, SESSION_UPPER "/moved/file", &status) < 0)
		return error_set(err, "a write did not reach the upper layer; set XDG_STATE_HOME "
				      "to a directory on ext4, XFS or Btrfs");
	if (has_bash && !table_has(&timeline.host_index, "doctor.invalid:80"))
		return error_set(err, "a connection was not seen; a security module may forbid "
				      "pidfd_getfd, so check its log");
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
	if (launch_start(&launch, &wire, err) < 0 ||
	    client_await_attached(&wire, &notice, err) < 0 ||
	    session_open(&session, notice.attached.session, err) < 0 ||
	    session_lock(session, SESSION_RUNNING, true, err) < 0)
		return -1;
	result = check_journal(session, err);
	session_remove(session, &ignored);
	return result;
}

/* The settings directory is empty, so the user's rules and credentials do not affect the result. */
int selftest_run(struct error *err)
{
	const char *temporary = getenv("TMPDIR");
	scoped_free char *pattern = path_join(temporary && *temporary == '/' ? temporary : "/tmp",
					      "fumehood-doctor-XXXXXX");
	scoped_free char *top = mkdtemp(pattern) ? file_real_path(pattern) : NULL;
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
	return result;
}
