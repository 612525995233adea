#include "core/supervisor/confinement.h"

#include <linux/fs.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "core/sandbox/seccomp.h"
#include "core/util/memory.h"

#define S SCMP_SYS
#define IOCTL_TYPE_MASK (_IOC_TYPEMASK << _IOC_TYPESHIFT)
#define PIDFD_IOCTL_TYPE 0xff

/* Where glibc uses one call on x86-64 and another on arm64, both are listed. */
/* clang-format off */
static const int calls[] = {
	/* Memory, threads and time. */
	S(brk), S(mmap), S(munmap), S(mremap), S(mprotect), S(madvise), S(membarrier), S(futex),
	S(set_robust_list), S(rseq), S(sched_yield), S(sched_getaffinity), S(exit), S(exit_group),
	S(clock_gettime), S(clock_getres), S(gettimeofday), S(time), S(nanosleep),
	S(clock_nanosleep), S(setitimer), S(getrandom),
	/* Facts about this process and the machine. */
	S(getpid), S(getppid), S(gettid), S(getuid), S(geteuid), S(getresuid), S(getgid),
	S(getegid), S(getresgid), S(getrlimit), S(prlimit64), S(getrusage), S(sysinfo), S(uname),
	S(getcwd),
	/* Signals. */
	S(rt_sigaction), S(rt_sigprocmask), S(rt_sigreturn), S(sigaltstack), S(restart_syscall),
	S(signalfd4), S(kill), S(tkill), S(tgkill), S(pidfd_send_signal),
	/* Descriptors, and waiting on them. */
	S(read), S(readv), S(pread64), S(write), S(writev), S(pwrite64), S(lseek), S(sendfile),
	S(copy_file_range), S(close), S(dup), S(dup2), S(dup3), S(fcntl), S(flock), S(pipe2),
	S(eventfd2), S(memfd_create), S(poll), S(ppoll), S(epoll_create1), S(epoll_ctl),
	S(epoll_wait), S(epoll_pwait), S(inotify_init1), S(inotify_add_watch), S(inotify_rm_watch),
	/* Reading files. */
	S(open), S(openat), S(openat2), S(stat), S(lstat), S(fstat), S(newfstatat), S(statx),
	S(statfs), S(fstatfs), S(access), S(faccessat), S(faccessat2), S(readlink), S(readlinkat),
	S(getdents64), S(getxattr), S(lgetxattr), S(fgetxattr),
	/* Changing files. */
	S(mkdir), S(mkdirat), S(rmdir), S(unlink), S(unlinkat), S(rename), S(renameat),
	S(renameat2), S(linkat), S(symlinkat), S(chmod), S(fchmod), S(fchmodat), CALL_FCHMODAT2,
	S(utimensat), S(ftruncate), S(fsync), S(fdatasync), S(syncfs),
	/* Sockets. */
	S(socketpair), S(bind), S(listen), S(accept4), S(connect), S(shutdown), S(getsockname),
	S(getpeername), S(getsockopt), S(setsockopt), S(sendto), S(sendmsg), S(sendmmsg),
	S(recvfrom), S(recvmsg),
	/* Watching the jail's processes. */
	S(ptrace), S(process_vm_readv), S(pidfd_open), S(pidfd_getfd), S(wait4), S(waitid),
	/* NSS modules such as systemd's need these to look up a host name. */
	S(pselect6), S(select), S(timerfd_create), S(timerfd_settime), SYS_epoll_pwait2,
};
/* clang-format on */

/* TIOCSTI is absent, so the supervisor cannot type into a terminal. */
static const unsigned int ioctls[] = {
	FIONREAD,
	FIONBIO,
	FICLONE,
	TCGETS,
	TCSETS,
	TIOCGWINSZ,
	TIOCSWINSZ,
	TIOCSPTLCK,
	TIOCGPTPEER,
	SIOCGIFINDEX,
	/* glibc 2.42 and later use TCGETS2 and TCSETS2, whose struct its headers do not define. */
	_IOC(_IOC_READ, 'T', 0x2a, 44),
	_IOC(_IOC_WRITE, 'T', 0x2b, 44),
};
static const unsigned int ioctl_types[] = { SECCOMP_IOC_MAGIC, NSIO, PIDFD_IOCTL_TYPE };
/* getaddrinfo() asks netlink which addresses the machine has. */
static const unsigned int socket_families[] = { AF_UNIX, AF_INET, AF_INET6, AF_NETLINK };

/* Allows a call if one of its int arguments has one of the values. */
static void allow_values(struct syscall_rules *rules, int call, unsigned int argument,
			 const unsigned int *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		syscall_rules_add_masked(rules, SCMP_ACT_ALLOW, call, argument, LOW_32_BITS,
					 values[i]);
}

int confine_supervisor(struct error *err)
{
	/*
	 * Any other call fails with ENOSYS, on which glibc falls back to an older call. In
	 * particular it replaces clone3, whose flags a filter cannot read, with clone.
	 */
	struct syscall_rules rules = syscall_rules_new(SCMP_ACT_ERRNO(ENOSYS));
	const uint64_t namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC |
				    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

	syscall_rules_add_all(&rules, SCMP_ACT_ALLOW, calls, ARRAY_SIZE(calls));
	syscall_rules_add_masked(&rules, SCMP_ACT_ALLOW, S(clone), 0, CLONE_THREAD | namespaces,
				 CLONE_THREAD);
	allow_values(&rules, S(socket), 0, socket_families, ARRAY_SIZE(socket_families));
	allow_values(&rules, S(ioctl), 1, ioctls, ARRAY_SIZE(ioctls));
	for (size_t i = 0; i < ARRAY_SIZE(ioctl_types); i++)
		syscall_rules_add_masked(&rules, SCMP_ACT_ALLOW, S(ioctl), 1, IOCTL_TYPE_MASK,
					 ioctl_types[i] << _IOC_TYPESHIFT);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	/* The leak checker clones a process that lists and traces the threads of this one. */
	syscall_rules_add_all(&rules, SCMP_ACT_ALLOW, (const int[]){ S(prctl), S(getdents) }, 2);
	syscall_rules_add_masked(&rules, SCMP_ACT_ALLOW, S(clone), 0, LOW_32_BITS,
				 CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED);
#endif
	return syscall_rules_enforce(&rules, err);
}
