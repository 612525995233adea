#include "core/git/confine.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "core/git/repo.h"
#include "core/sandbox/namespaces.h"
#include "core/sandbox/privileges.h"
#include "core/sandbox/seccomp.h"
#include "core/util/process.h"

#define JAILED_MEMORY_MAX (4ULL << 30)

static int load_filter(struct error *err)
{
	static const int refused[] = {
		SCMP_SYS(execve),
		SCMP_SYS(socket),
		SCMP_SYS(io_uring_setup),
		SCMP_SYS(ptrace),
		SCMP_SYS(kill),
		SCMP_SYS(tkill),
		SCMP_SYS(tgkill),
		SCMP_SYS(rt_sigqueueinfo),
		SCMP_SYS(rt_tgsigqueueinfo),
		SCMP_SYS(pidfd_open),
		SCMP_SYS(process_vm_readv),
		SCMP_SYS(process_vm_writev),
		SCMP_SYS(unshare),
		SCMP_SYS(setns),
		SCMP_SYS(mount),
		SCMP_SYS(chroot),
		SCMP_SYS(keyctl),
		SCMP_SYS(bpf),
		SCMP_SYS(shmget),
		SCMP_SYS(shmat),
	};

	return seccomp_filter_refuse(refused, ARRAY_SIZE(refused), err);
}

/*
 * The jail's /proc does not show this process, so the loader cannot resolve $ORIGIN for a git that
 * has libraries of its own. A directory that the jail can write is never used for them.
 */
static void name_libraries(const char *exec_path)
{
	scoped_free char *libraries = xasprintf("%s/../../lib", exec_path);
	struct statvfs system;

	if (statvfs(libraries, &system) == 0 && (system.f_flag & ST_RDONLY))
		setenv("LD_LIBRARY_PATH", libraries, 1);
}

static int enter_jail(int root, const char *exec_path, struct error *err)
{
	if (namespaces_enter(0, err) < 0)
		return -1;
	if (fchdir(root) < 0 || chroot(".") < 0)
		return error_errno(err, "enter the jail's root");
	name_libraries(exec_path);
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

int confine_git(int root, bool is_writable, const char *directory, const char *exec_path,
		struct error *err)
{
	process_reset_signals();
	if (root >= 0 ? enter_jail(root, exec_path, err) < 0
		      : !is_writable && make_host_read_only(err) < 0)
		return -1;
	if (setsid() < 0 || (root >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0) ||
	    chdir(directory) < 0)
		return error_errno(err, "enter %s", directory);
	if (load_filter(err) < 0)
		return -1;
	return root >= 0 ? limit_resources(err) : 0;
}
