#include "core/workspace/mount.h"

#include <sched.h>
#include <sys/wait.h>

#include "core/sandbox/mounts.h"
#include "core/sandbox/namespaces.h"
#include "core/sandbox/planner.h"
#include "core/sandbox/stage.h"
#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/process.h"

/* A git outside the system's directories needs its own libraries mounted too. */
static void add_git(struct mount_plan *plan)
{
	scoped_strlist directories = { 0 }, beside = { 0 };

	strlist_split(&directories, getenv("PATH"), ":");
	strlist_split(&beside, "lib lib64 libexec Cellar opt", " ");
	for (size_t i = 0; i < directories.count; i++) {
		if (process_is_installed("git", directories.items[i])) {
			tools_add(plan, directories.items[i], "git", &beside);
			return;
		}
	}
}

/* The parts of a session that is being derived get their records one after the other. */
static int add_parts(struct mount_plan *plan, const struct session *session, struct error *err)
{
	for (size_t i = 0; i < session->part_count && setup_record_exists(session->parts[i]); i++) {
		const struct session *part = session->parts[i];
		scoped_setup_record setup = { 0 };
		scoped_snapshot snapshot = { 0 };

		if (setup_record_load(&setup, part, err) < 0 ||
		    snapshot_open(&snapshot, setup.snapshot, err) < 0)
			return -1;
		setup_record_add_part_layers(&setup, &snapshot.layers,
					     plan_add_part(plan, part->workspace));
	}
	return 0;
}

/* Returns the root directory and the mount namespace. */
static int build(int fds[2], const struct session *session, bool is_read_only, struct error *err)
{
	scoped_free char *home = directory_home(err), *state = directory_state(err),
			 *settings = directory_settings(err);
	scoped_setup_record setup = { 0 };
	scoped_snapshot snapshot = { 0 };
	scoped(plan_free) struct mount_plan plan = { 0 };

	if (!home || !state || !settings || setup_record_load(&setup, session, err) < 0 ||
	    snapshot_open(&snapshot, setup.snapshot, err) < 0 ||
	    plan_begin(&plan, &(struct jail_places){ session->workspace, home, state, settings },
		       err) < 0 ||
	    add_parts(&plan, session, err) < 0)
		return -1;
	add_git(&plan);
	plan_finish(&plan);
	setup_record_add_layers(&setup, &plan);
	strlist_extend(&plan.layers, &snapshot.layers);
	plan.is_read_only = is_read_only;
	plan.lacks_processes = true;
	if (namespaces_enter(CLONE_NEWNS, err) < 0)
		return -1;
	fds[1] = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	if (mounts_enter(&plan, session->path, 0, err) < 0)
		return namespaces_blame_apparmor(err);
	fds[0] = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fds[0] < 0 || fds[1] < 0 ? error_errno(err, "open the new root") : 0;
}

/* A jail that has just ended may still have its overlay mounted. */
static int prepare(const struct session *session, struct error *err)
{
	if (session_lock(session, SESSION_MOUNTS, true, err) < 0)
		return -1;
	session_unlock(session, SESSION_MOUNTS);
	session_foreach_directory(each, session)
		if ((each->parent && session_check_workspace(each, err) < 0) ||
		    stage_prepare(each->dir, each->workspace, err) < 0)
			return -1;
	return 0;
}

int workspace_mount(struct jail_fs *out, const struct session *session, bool is_read_only,
		    struct error *err)
{
	int ends[2], fds[2] = { -1, -1 };
	pid_t helper;

	if (!is_read_only && prepare(session_whole(session), err) < 0)
		return -1;
	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel");
	helper = fork();
	if (helper == 0) {
		size_t count = build(fds, session_whole(session), is_read_only, err) < 0
				       ? 0
				       : ARRAY_SIZE(fds);

		_exit(channel_send(ends[1], err, sizeof(*err), fds, count) < 0);
	}
	close(ends[1]);
	if (channel_receive(ends[0], err, sizeof(*err), fds, ARRAY_SIZE(fds)) <= 0)
		error_set(err, "the process that mounts the workspace crashed");
	close(ends[0]);
	if (helper > 0)
		TEMP_FAILURE_RETRY(waitpid(helper, NULL, 0));
	if (fds[0] < 0)
		return -1;
	out->session = session;
	out->root = fds[0];
	out->mounts = fds[1];
	out->view = file_open_beneath(out->root, session->workspace + 1, O_RDONLY | O_DIRECTORY, 0);
	return out->view < 0 ? error_errno(err, "open the jail's workspace") : 0;
}

int workspace_enter(struct jail_fs *out, const struct jail_fs *jail_fs,
		    const struct session *directory, struct error *err)
{
	*out = (struct jail_fs){ directory,
				 -1,
				 fcntl(jail_fs->root, F_DUPFD_CLOEXEC, 0),
				 fcntl(jail_fs->mounts, F_DUPFD_CLOEXEC, 0),
				 jail_fs->recorder,
				 jail_fs->group };
	out->view = directory == jail_fs->session
			    ? fcntl(jail_fs->view, F_DUPFD_CLOEXEC, 0)
			    : file_open_beneath(jail_fs->root, directory->workspace + 1,
						O_PATH | O_DIRECTORY, 0);
	return out->view < 0 || out->root < 0 || (jail_fs->mounts >= 0 && out->mounts < 0)
		       ? error_errno(err, "open the jail's %s", directory->workspace)
		       : 0;
}

void workspace_unmount(struct jail_fs *jail_fs)
{
	close_fd(&jail_fs->view);
	close_fd(&jail_fs->root);
	close_fd(&jail_fs->mounts);
}
