#include "core/jail/namespaces.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "core/base/file.h"
#include "core/jail/network.h"

#define APPARMOR_SWITCH "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

/* Adds what usually lies behind a refused step. */
static int explain(struct error *err)
{
	scoped_buffer value = { 0 };

	if (err->code == ENOSPC)
		return error_hint(err, "a limit in /proc/sys/user is 0, or used up");
	if (err->code != EPERM && err->code != EACCES)
		return -1;
	if (file_read(AT_FDCWD, APPARMOR_SWITCH, &value, 16) == 0 && *buffer_text(&value) == '1')
		return error_hint(err, "AppArmor restricts user namespaces here; fumehood needs a "
				       "profile with the 'userns' permission");
	return error_hint(err, "fumehood needs unprivileged user namespaces, which this system, or "
			       "the container or jail that it runs in, forbids");
}

pid_t namespaces_fork(struct error *err)
{
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);

	if (pid >= 0)
		return pid;
	error_errno(err, "create the user and pid namespaces");
	return explain(err);
}

int namespaces_map_ids(uid_t uid, gid_t gid, struct error *err)
{
	scoped_free char *users = xasprintf("%u %u 1", uid, uid);
	scoped_free char *groups = xasprintf("%u %u 1", gid, gid);

	if (file_write(AT_FDCWD, "/proc/self/setgroups", "deny", 0) == 0 &&
	    file_write(AT_FDCWD, "/proc/self/uid_map", users, 0) == 0 &&
	    file_write(AT_FDCWD, "/proc/self/gid_map", groups, 0) == 0)
		return 0;
	error_errno(err, "map your user id");
	return explain(err);
}

int namespaces_enter(int flags, struct error *err)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (unshare(CLONE_NEWUSER | flags) == 0)
		return namespaces_map_ids(uid, gid, err);
	error_errno(err, "create a user namespace");
	return explain(err);
}

int namespaces_separate(struct error *err)
{
	static const struct {
		int flag;
		const char *name;
	} kinds[] = {
		{ CLONE_NEWNS, "mount" }, { CLONE_NEWNET, "network" },	 { CLONE_NEWIPC, "IPC" },
		{ CLONE_NEWUTS, "UTS" },  { CLONE_NEWCGROUP, "cgroup" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (unshare(kinds[i].flag) < 0) {
			error_errno(err, "create the %s namespace", kinds[i].name);
			return explain(err);
		}
	}
	if (sethostname(JAIL_HOST_NAME, strlen(JAIL_HOST_NAME)) < 0)
		return error_errno(err, "set the host name");
	return 0;
}
