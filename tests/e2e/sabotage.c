/*
 * Preloaded into fumehood by tests, so that the program itself needs no switches for them.
 *   WITHOUT=layer,...  silently leaves out layers of the boundary, or what Linux 6.1 lacks
 *   BREAK=N            fails the Nth step of the jail's set-up
 *   STEPS=FILE         counts those steps in FILE, across all of fumehood's executables
 *   PROBE=FILE         on PROBE_SIGNAL, a process tries the call that FILE names (see struct probe)
 *   FAULT=N,kill|full  at the Nth change to a file, kills the process, or fills the disk
 *   SLOW=FILE          while FILE exists, each copy of a file takes a quarter of a second
 *   TRACE=FILE         appends a line to FILE for each sync, rename and unlink that succeeds
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define LEAKED_FD 77
#define PROBE_SIGNAL SIGUSR2

static long (*real_syscall)(long, ...);
static char layers[256], **host_environment;
static long break_at, fault_at;
static bool fault_kills, in_init, faking_network;
static volatile long *steps;

/* The PROBE file, mapped before any confinement. test_confinement.py has the same layout. */
struct probe {
	char result[16]; /* An errno or 0 in decimal, and a newline. */
	char call[16];
	char argument[PATH_MAX];
};

static struct probe *probe;
static char workspace[PATH_MAX];

/* Without a path, the memory is shared only with forked children. */
static void *map_shared(const char *path, size_t size)
{
	int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
	void *memory;

	if (path && (fd < 0 || ftruncate(fd, (off_t)size) < 0))
		abort();
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (path ? 0 : MAP_ANONYMOUS),
		      fd, 0);
	if (path)
		close(fd);
	return memory;
}

static long try_clone(long flags)
{
	long child = real_syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0);

	if (child == 0)
		real_syscall(SYS_exit, 0);
	return child;
}

static long try_connect(const char *port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	long fd = real_syscall(SYS_socket, AF_INET, SOCK_STREAM, 0);

	return fd < 0 ? -1 : real_syscall(SYS_connect, fd, &address, sizeof(address));
}

/* For a call that is given nothing to act on: its usual error shows that the kernel ran it. */
static long expect_error(long result, int code)
{
	return result < 0 && errno == code ? 0 : result;
}

static long try_call(const char *call, const char *argument)
{
	if (strcmp(call, "read") == 0)
		return real_syscall(SYS_openat, AT_FDCWD, argument, O_RDONLY);
	if (strcmp(call, "write") == 0)
		return real_syscall(SYS_openat, AT_FDCWD, argument, O_WRONLY | O_CREAT, 0600);
	if (strcmp(call, "connect") == 0)
		return try_connect(argument);
	/* The file is no program, because a process that was replaced could not report. */
	if (strcmp(call, "exec") == 0)
		return expect_error(real_syscall(SYS_execve, argument,
						 (const char *[]){ argument, NULL }, environ),
				    ENOEXEC);
	if (strcmp(call, "fork") == 0)
		return try_clone(0);
	if (strcmp(call, "user-namespace") == 0)
		return try_clone(CLONE_NEWUSER);
	if (strcmp(call, "unshare") == 0)
		return real_syscall(SYS_unshare, 0);
	if (strcmp(call, "setns") == 0)
		return expect_error(real_syscall(SYS_setns, -1, 0), EBADF);
	if (strcmp(call, "mount") == 0)
		return expect_error(real_syscall(SYS_mount, "none", "", "tmpfs", 0, NULL), ENOENT);
	abort();
}

static void on_probe(int number)
{
	int saved = errno;

	(void)number;
	errno = try_call(probe->call, probe->argument) < 0 ? errno : 0;
	snprintf(probe->result, sizeof(probe->result), "%d\n", errno);
	errno = saved;
}

__attribute__((constructor)) static void start(void)
{
	const char *without = getenv("WITHOUT"), *broken = getenv("BREAK"),
		   *fault = getenv("FAULT");
	bool is_ours = strncmp(program_invocation_short_name, "fumehood", 8) == 0;
	size_t count = 0;

	snprintf(layers, sizeof(layers), "%s", without ? without : "");
	break_at = broken ? strtol(broken, NULL, 10) : 0;
	fault_at = fault ? strtol(fault, NULL, 10) : 0;
	fault_kills = fault && strstr(fault, "kill");
	/* The real git, which fumehood asks where its programs are, is not under test. */
	if (strcmp(program_invocation_short_name, "git") == 0)
		break_at = fault_at = 0;
	/* The first process starts in the workspace, and tells the others. */
	if (!getenv("WORKSPACE") && getcwd(workspace, sizeof(workspace)))
		setenv("WORKSPACE", workspace, 1);
	snprintf(workspace, sizeof(workspace), "%s", getenv("WORKSPACE"));
	real_syscall = REAL(syscall);
	steps = map_shared(is_ours ? getenv("STEPS") : NULL, sizeof(*steps));
	if (is_ours && getenv("PROBE")) {
		probe = map_shared(getenv("PROBE"), sizeof(*probe));
		signal(PROBE_SIGNAL, on_probe);
	}
	while (environ[count])
		count++;
	host_environment = calloc(count + 1, sizeof(char *));
	while (host_environment && count--)
		host_environment[count] = strdup(environ[count]);
}

__attribute__((destructor)) static void finish(void)
{
	if (break_at || fault_at)
		dprintf(STDERR_FILENO, "[steps %ld]\n", *steps);
}

/* Some of fumehood's executables get no environment, and would escape this library. */
int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
		const posix_spawnattr_t *attributes, char *const argv[], char *const environment[])
{
	bool is_bare = strncmp(argv[0], "fumehood-", 9) == 0 && !(environment && *environment);

	return REAL(posix_spawn)(pid, path, actions, attributes, argv,
				 is_bare ? host_environment : environment);
}

/* A forked helper resets every signal, and must stay ready for a probe. */
sighandler_t signal(int number, sighandler_t handler)
{
	return REAL(signal)(number, probe && number == PROBE_SIGNAL ? on_probe : handler);
}

static bool lacks(const char *layer)
{
	return strstr(layers, layer) != NULL;
}

static bool breaks(void)
{
	errno = EIO;
	return break_at && __atomic_add_fetch(steps, 1, __ATOMIC_SEQ_CST) == break_at;
}

/* On a full disk, whatever needs no new space still works. */
static bool faults(bool needs_space)
{
	if (!fault_at || ++*steps < fault_at)
		return false;
	if (fault_kills)
		raise(SIGKILL);
	errno = ENOSPC;
	return *steps == fault_at || needs_space;
}

static void print_path(int log, int dir, const char *name)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", dir);
	if (readlink(link, path, sizeof(path) - 1) >= 0)
		dprintf(log, " %s%s%s", path, *name ? "/" : "", name);
}

/* Returns the call's result. `to` is NULL unless it is a rename. */
static int trace(int result, const char *call, int dir, const char *name, int to_dir,
		 const char *to)
{
	const char *file = getenv("TRACE");
	int log = file && result == 0 ? open(file, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

	if (log < 0)
		return result;
	dprintf(log, "%s", call);
	print_path(log, dir, name);
	if (to)
		print_path(log, to_dir, to);
	dprintf(log, "\n");
	close(log);
	return result;
}

static long load_filter(const long *words)
{
	static struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	static const struct sock_fprog nothing = { 1, &allow };

	if (!in_init && lacks("confinement"))
		return 0;
	return REAL(syscall)(SYS_seccomp, words[0], words[1],
			     lacks("filter") ? (long)&nothing : words[2]);
}

long syscall(long number, ...)
{
	long words[6], result;
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if ((number == SYS_clone || number == SYS_pivot_root || number == SYS_capset ||
	     (number == SYS_seccomp && words[0] == SECCOMP_SET_MODE_FILTER && words[2]) ||
	     number == SYS_landlock_restrict_self) &&
	    breaks())
		return -1;
	if ((number == SYS_pivot_root && lacks("root")) ||
	    (number == SYS_landlock_restrict_self && lacks("landlock")))
		return 0;
	if (number == SYS_seccomp && words[0] == SECCOMP_SET_MODE_FILTER && words[2])
		return load_filter(words);
	while (number == SYS_exit && lacks("lifeline"))
		pause();
	if (number == SYS_clone && lacks("pids"))
		words[0] &= ~CLONE_NEWPID;
	result = REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
	in_init |= number == SYS_clone && result == 0;
	return result;
}

int unshare(int flags)
{
	if (breaks())
		return -1;
	errno = EPERM;
	if (flags == CLONE_NEWNS && lacks("apparmor-profile"))
		return -1;
	faking_network |= flags == CLONE_NEWNET && lacks("network");
	return (flags == CLONE_NEWNET && faking_network) || (flags == CLONE_NEWIPC && lacks("ipc"))
		       ? 0
		       : REAL(unshare)(flags);
}

/* What Ubuntu 24.04 has. */
int openat(int dir, const char *path, int flags, ...)
{
	va_list list;
	mode_t mode;
	int fd;

	va_start(list, flags);
	mode = va_arg(list, mode_t);
	va_end(list);
	if (!lacks("apparmor-profile") || !strstr(path, "/apparmor_restrict_unprivileged_userns"))
		return REAL(openat)(dir, path, flags, mode);
	fd = memfd_create("switch", MFD_CLOEXEC);
	return pwrite(fd, "1\n", 2, 0) < 0 ? -1 : fd;
}

int statfs(const char *path, struct statfs *system)
{
	errno = ENOENT;
	return lacks("cgroups") && strstr(path, "cgroup") ? -1 : REAL(statfs)(path, system);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;
	void *argument;

	va_start(list, request);
	argument = va_arg(list, void *);
	va_end(list);
	if (request == FICLONE && getenv("SLOW") && access(getenv("SLOW"), F_OK) == 0)
		usleep(250000);
	/* A pidfd's exit status, and the flags of a seccomp listener. */
	if (lacks("new-kernel") &&
	    (_IOC_TYPE(request) == 0xff || request == SECCOMP_IOW(4, __u64))) {
		errno = ENOTTY;
		return -1;
	}
	return faking_network ? 0 : REAL(ioctl)(fd, request, argument);
}

int socket(int family, int type, int protocol)
{
	return faking_network && family == AF_INET && protocol
		       ? REAL(socket)(family, SOCK_DGRAM, 0)
		       : REAL(socket)(family, type, protocol);
}

int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	return faking_network ? 0 : REAL(bind)(fd, address, length);
}

ssize_t recv(int fd, void *data, size_t length, int flags)
{
	ssize_t got = REAL(recv)(fd, data, length, flags);

	/* Turns netlink's refusal into its acknowledgement. */
	if (faking_network && got >= 20)
		memset((char *)data + 16, 0, 4);
	return got;
}

int mount(const char *source, const char *target, const char *type, unsigned long flags,
	  const void *options)
{
	const char *lower = options ? strstr(options, "lowerdir=") : NULL;
	bool is_workspace = lower && strstr(options, "upperdir=");
	char path[64];

	faking_network = false;
	if (breaks())
		return -1;
	if (type && strcmp(type, "proc") == 0 && lacks("pids"))
		return REAL(mount)("/proc", target, NULL, MS_BIND | MS_REC, NULL);
	if (!lower || !lacks(is_workspace ? "workspace" : "grants"))
		return REAL(mount)(source, target, type, flags, options);
	if (is_workspace)
		return REAL(mount)(workspace, target, NULL, MS_BIND | MS_REC, NULL);
	lower = strchr(lower, ':') + 1;
	snprintf(path, sizeof(path), "%.*s", (int)strcspn(lower, ","), lower);
	return REAL(mount)(path, target, NULL, MS_BIND | MS_REC, NULL);
}

int mount_setattr(int dir, const char *path, unsigned int flags, struct mount_attr *change,
		  size_t size)
{
	return breaks()		    ? -1
	       : lacks("read-only") ? 0
				    : REAL(mount_setattr)(dir, path, flags, change, size);
}

int umount2(const char *target, int flags)
{
	return breaks() ? -1 : lacks("root") ? 0 : REAL(umount2)(target, flags);
}

/* Without its root, the workspace is no mount. */
int fspick(int dir, const char *path, unsigned int flags)
{
	return breaks() ? -1 : REAL(fspick)(dir, lacks("root") ? "/proc" : path, flags);
}

int prctl(int option, ...)
{
	unsigned long words[4];
	va_list list;

	va_start(list, option);
	for (int i = 0; i < 4; i++)
		words[i] = va_arg(list, unsigned long);
	va_end(list);
	if ((option == PR_SET_PDEATHSIG || option == PR_SET_NO_NEW_PRIVS ||
	     option == PR_SET_SECUREBITS || option == PR_SET_DUMPABLE) &&
	    breaks())
		return -1;
	if ((option == PR_SET_PDEATHSIG && lacks("lifeline")) ||
	    (option == PR_SET_DUMPABLE && lacks("shield")) ||
	    (option == PR_CAPBSET_DROP && lacks("capabilities")))
		return 0;
	return REAL(prctl)(option, words[0], words[1], words[2], words[3]);
}

int close_range(unsigned int first, unsigned int last, int flags)
{
	if (!lacks("descriptors") || first > LEAKED_FD || last < LEAKED_FD)
		return REAL(close_range)(first, last, flags);
	REAL(close_range)(first, LEAKED_FD - 1, flags);
	return last > LEAKED_FD ? REAL(close_range)(LEAKED_FD + 1, last, flags) : 0;
}

int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int first)
{
	while (lacks("descriptors") && first < LEAKED_FD)
		posix_spawn_file_actions_addclose(actions, first++);
	return REAL(posix_spawn_file_actions_addclosefrom_np)(actions,
							      first + lacks("descriptors"));
}

/* As if the request to stop came after the thread had made its next call. */
long ptrace(enum __ptrace_request request, ...)
{
	long words[3];
	va_list list;

	va_start(list, request);
	for (int i = 0; i < 3; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (request == PTRACE_SEIZE && lacks("lifeline"))
		words[2] &= ~(long)PTRACE_O_EXITKILL;
	/* As if an exec held the lock that seizing takes. No handler ends that wait. */
	while (request == PTRACE_SEIZE && lacks("seizing"))
		pause();
	return request == PTRACE_INTERRUPT && lacks("punctuality")
		       ? 0
		       : REAL(ptrace)(request, words[0], words[1], words[2]);
}

pid_t setsid(void)
{
	return lacks("session") ? 0 : REAL(setsid)();
}

int execvp(const char *file, char *const argv[])
{
	if (lacks("environment"))
		environ = host_environment;
	return REAL(execvp)(file, argv);
}

/* A memfd takes no disk space. Unlike a file on disk, it has no name. */
static bool is_memfd(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && !status.st_nlink &&
	       fcntl(fd, F_GET_SEALS) >= 0;
}

ssize_t write(int fd, const void *data, size_t length)
{
	return fault_at && fd > STDERR_FILENO && !is_memfd(fd) && faults(true)
		       ? -1
		       : REAL(write)(fd, data, length);
}

int fsync(int fd)
{
	return faults(false) ? -1 : trace(REAL(fsync)(fd), "sync", fd, "", -1, NULL);
}

int syncfs(int fd)
{
	return faults(false) ? -1 : trace(REAL(syncfs)(fd), "syncfs", fd, "", -1, NULL);
}

int mkdirat(int dir, const char *path, mode_t mode)
{
	return faccessat(dir, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && faults(true)
		       ? -1
		       : REAL(mkdirat)(dir, path, mode);
}

int symlinkat(const char *target, int dir, const char *path)
{
	return faults(true) ? -1 : REAL(symlinkat)(target, dir, path);
}

int unlinkat(int dir, const char *path, int flags)
{
	return faults(false)
		       ? -1
		       : trace(REAL(unlinkat)(dir, path, flags), "unlink", dir, path, -1, NULL);
}

int renameat(int from_dir, const char *from, int to_dir, const char *to)
{
	return faults(false) ? -1
			     : trace(REAL(renameat)(from_dir, from, to_dir, to), "rename", from_dir,
				     from, to_dir, to);
}

int renameat2(int from_dir, const char *from, int to_dir, const char *to, unsigned int flags)
{
	return faults(false) ? -1
			     : trace(REAL(renameat2)(from_dir, from, to_dir, to, flags), "rename",
				     from_dir, from, to_dir, to);
}
