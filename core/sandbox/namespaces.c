#include "core/sandbox/namespaces.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include "core/sandbox/loopback.h"
#include "core/util/file.h"
#include "core/util/program.h"

#define APPARMOR_SWITCH "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
#define NOBODY 65534

bool namespaces_are_restricted(void)
{
	scoped_buffer value = { 0 };

	return file_read(AT_FDCWD, APPARMOR_SWITCH, &value, 16) == 0 && *buffer_text(&value) == '1';
}

int namespaces_blame_apparmor(struct error *err)
{
	scoped_free char *program = program_find("fumehood");

	if ((err->code != EPERM && err->code != EACCES) || !namespaces_are_restricted() ||
	    strstr(err->message, "AppArmor"))
		return -1;
	return error_hint(err,
			  "AppArmor restricts user namespaces here; install our profile with: sudo "
			  "%s doctor --install-apparmor",
			  program ? program : "fumehood");
}

/* Describes a step that failed with errno, and adds the usual cause and its fix. */
static int step_failed(struct error *err, const char *step)
{
	error_errno(err, "%s", step);
	if (err->code == ENOSPC)
		return error_hint(err,
				  "a limit in /proc/sys/user is 0, or used up; raise "
				  "max_user_namespaces or the other max_*_namespaces with sysctl");
	if (namespaces_are_restricted() || (err->code != EPERM && err->code != EACCES))
		return namespaces_blame_apparmor(err);
	return error_hint(err, "fumehood needs unprivileged user namespaces; set "
			       "kernel.unprivileged_userns_clone=1 with sysctl, or start the "
			       "container with --security-opt seccomp=unconfined");
}

pid_t namespaces_clone_sibling(struct error *err)
{
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_PARENT | SIGCHLD,
				   0, 0, 0, 0);

	return pid < 0 ? step_failed(err, "create the user and pid namespaces") : pid;
}

int namespaces_map_ids(uid_t uid, gid_t gid, struct error *err)
{
	scoped_free char *users = xasprintf("%u %u 1", uid, uid);
	scoped_free char *groups = xasprintf("%u %u 1", gid, gid);

	if (file_write(AT_FDCWD, "/proc/self/setgroups", "deny", 0) == 0 &&
	    file_write(AT_FDCWD, "/proc/self/uid_map", users, 0) == 0 &&
	    file_write(AT_FDCWD, "/proc/self/gid_map", groups, 0) == 0)
		return 0;
	return step_failed(err, "map your user id");
}

int namespaces_enter(int flags, struct error *err)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (unshare(CLONE_NEWUSER | flags) == 0)
		return namespaces_map_ids(uid, gid, err);
	return step_failed(err, "create a user namespace");
}

int namespaces_separate(struct error *err)
{
	if (unshare(CLONE_NEWNS) < 0)
		return step_failed(err, "create the mount namespace");
	if (unshare(CLONE_NEWNET) < 0)
		return step_failed(err, "create the network namespace");
	if (unshare(CLONE_NEWIPC) < 0)
		return step_failed(err, "create the IPC namespace");
	if (unshare(CLONE_NEWUTS) < 0)
		return step_failed(err, "create the UTS namespace");
	if (unshare(CLONE_NEWCGROUP) < 0)
		return step_failed(err, "create the cgroup namespace");
	if (sethostname(JAIL_HOST_NAME, strlen(JAIL_HOST_NAME)) < 0)
		return error_errno(err, "set the host name");
	return 0;
}

static bool map_own_and_nobody(pid_t child, const char *file, unsigned int own)
{
	scoped_free char *path = xasprintf("/proc/%d/%s", child, file);
	scoped_free char *map = xasprintf("%u %u 1\n%u %u 1", own, own, NOBODY, NOBODY);

	return file_write(AT_FDCWD, path, map, 0) == 0;
}

bool namespaces_map_nobody(pid_t child)
{
	return geteuid() == 0 && map_own_and_nobody(child, "uid_map", 0) &&
	       map_own_and_nobody(child, "gid_map", getegid());
}

void namespaces_act_as_nobody(bool wanted)
{
	int saved = errno;

	if (geteuid() == 0) {
		setgroups(0, NULL);
		setfsgid(wanted ? NOBODY : getegid());
		setfsuid(wanted ? NOBODY : 0);
	}
	errno = saved;
}
