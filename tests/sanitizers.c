/*
 * Linked into every executable of a sanitized build, with --wrap for the functions named below.
 * It makes the sanitizers work in processes that have no environment, no standard error and no
 * right to open a file, and that end with _exit().
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sanitizer/lsan_interface.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "core/net/gateway_protocol.h"
#include "core/sandbox/seccomp.h"
#include "core/setup/persistent_files.h"
#include "core/util/file.h"
#include "core/util/memory.h"

/* The runtimes call these functions before they are ready, or with their own locks held. */
#define RUNTIME_HOOK __attribute__((no_sanitize("address", "thread", "undefined")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the runtimes and the linker choose these names. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* The file sanitizer-reports, which tests/run creates above the executables and reads last. */
static struct reports {
	atomic_size_t length;
	char text[];
} * reports;
static size_t capacity;

/*
 * A mapping still works once a process has closed its descriptors and confined itself. It also
 * holds the lock, by which tests/run waits for the processes that outlive the last test.
 */
__attribute__((constructor)) static void map_reports(void)
{
	char directory[PATH_MAX] = "", path[PATH_MAX + 32], *slash;
	struct stat status;
	void *mapping;
	int fd = -1;

	if (readlink("/proc/self/exe", directory, sizeof(directory) - 1) < 0)
		return;
	while (fd < 0 && (slash = strrchr(directory, '/'))) {
		*slash = '\0';
		snprintf(path, sizeof(path), "%s/sanitizer-reports", directory);
		fd = open(path, O_RDWR);
	}
	if (fd < 0)
		return;
	if (flock(fd, LOCK_SH) < 0 || fstat(fd, &status) < 0)
		abort();
	mapping = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		abort();
	reports = mapping;
	capacity = (size_t)status.st_size - sizeof(*reports);
	close(fd);
}

RUNTIME_HOOK static void append(const char *text)
{
	size_t length = 0, at;

	while (text[length])
		length++;
	at = atomic_fetch_add(&reports->length, length);
	while (*text && at < capacity)
		reports->text[at++] = *text++;
}

RUNTIME_HOOK void __sanitizer_on_print(const char *text)
{
	static bool is_named;

	if (!reports)
		return;
	if (!is_named) {
		is_named = true;
		append(program_invocation_short_name);
		append(" reports:\n");
	}
	append(text);
}

#ifdef __SANITIZE_ADDRESS__
#define CALLS_MAX 64
#define CHECK_TIMEOUT_MS 5000
#define CHECK_SECONDS_MAX 20

static pid_t first_pid;

/* Some tests preload a library, which then comes before ASan's. */
RUNTIME_HOOK const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0:leak_check_at_exit=0";
}

static bool is_program(const char *name)
{
	return strcmp(program_invocation_short_name, name) == 0;
}

/* The tests that probe the gateway's real filters do so with a preloaded library. */
static bool is_unconfined_gateway(void)
{
	return is_program("fumehood-gateway") && !getenv("LD_PRELOAD");
}

static bool is_follower(void)
{
	char name[16];

	return prctl(PR_GET_NAME, name) == 0 && strcmp(name, "fumehood-sync") == 0;
}

/*
 * The checker stops the process with SIGSTOP, and then waits forever if the SIGCONT of a closing
 * terminal cancels that signal. It blocks every signal meanwhile, apart from SIGKILL.
 */
static void limit_check_time(void)
{
	struct sigevent kill_it = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &kill_it, &timer) == 0)
		timer_settime(timer, 0,
			      &(struct itimerspec){ .it_value.tv_sec = CHECK_SECONDS_MAX }, NULL);
}

/*
 * Init is not checked, since it ends inside the jail, where it is shielded from tracing. Nor are
 * short-lived forked children. The gateway and the follower are forked too, but live long.
 */
static void check_leaks_at_exit(void)
{
	bool is_checked = getpid() == first_pid && !is_program("fumehood-init");

	if (is_program("fumehood-gateway"))
		is_checked = is_unconfined_gateway();
	else if (is_program("fumehood-workspace"))
		is_checked = is_follower();
	else if (is_program("fumehood"))
		limit_check_time();
	if (is_checked)
		__lsan_do_recoverable_leak_check();
}

__attribute__((constructor)) static void watch_exit(void)
{
	first_pid = getpid();
	atexit(check_leaks_at_exit);
}

_Noreturn void __real__exit(int status);
int __real_kill(pid_t, int number);
typeof(seccomp_filter_refuse) __real_seccomp_filter_refuse;
typeof(seccomp_filter_confine) __real_seccomp_filter_confine;
typeof(persistent_files_close) __real_persistent_files_close __attribute__((weak));

_Noreturn void __wrap__exit(int status)
{
	check_leaks_at_exit();
	__real__exit(status);
}

/* When the session ends, the zygote gives the gateway the time to check itself and exit. */
int __wrap_kill(pid_t pid, int number)
{
	if (is_unconfined_gateway() &&
	    poll(&(struct pollfd){ .fd = GATEWAY_ZYGOTE_FD }, 1, 0) > 0) {
		scoped_fd int gateway = (int)syscall(SYS_pidfd_open, pid, 0);

		poll(&(struct pollfd){ .fd = gateway, .events = POLLIN }, 1, CHECK_TIMEOUT_MS);
	}
	return __real_kill(pid, number);
}

/* The workspace helper is killed with its supervisor, so it is checked in its last request. */
void __wrap_persistent_files_close(struct persistent_files *files)
{
	__real_persistent_files_close(files);
	if (is_program("fumehood-workspace"))
		__lsan_do_recoverable_leak_check();
}

/* The checker traces and opens files. So the helper may trace, and the gateway do all but exec. */
int __wrap_seccomp_filter_refuse(const int *calls, size_t count, struct error *err)
{
	bool may_trace = is_program("fumehood-workspace") && getpid() == first_pid;
	int kept[CALLS_MAX];
	size_t kept_count = 0;

	if (is_unconfined_gateway())
		return __real_seccomp_filter_refuse((int[]){ SCMP_SYS(execve) }, 1, err);
	assert(count <= CALLS_MAX);
	for (size_t i = 0; i < count; i++)
		if (!may_trace || calls[i] != SCMP_SYS(ptrace))
			kept[kept_count++] = calls[i];
	return __real_seccomp_filter_refuse(kept, kept_count, err);
}

/* ASan calls sigaltstack() before each function that does not return. */
int __wrap_seccomp_filter_confine(const int *extra, size_t count, struct error *err)
{
	int allowed[CALLS_MAX + 1] = { SCMP_SYS(sigaltstack) };

	if (is_unconfined_gateway())
		return __wrap_seccomp_filter_refuse(NULL, 0, err);
	assert(count <= CALLS_MAX);
	memcpy(allowed + 1, extra, count * sizeof(*extra));
	return __real_seccomp_filter_confine(allowed, count + 1, err);
}
#else
typeof(clone) __real_clone, __clone;

/*
 * TSan takes every clone() for a fork. If the child shares memory, TSan then stops seeing the
 * parent's locks. So these calls bypass it. They all pass a place for the pidfd, and nothing more.
 */
int __wrap_clone(int (*run)(void *), void *stack, int flags, void *context, int *pidfd)
{
	return __clone(run, stack, flags, context, pidfd);
}

static int return_from_fork(void *caller)
{
	longjmp(*(jmp_buf *)caller, 1);
}

/*
 * After fork() TSan starts a thread in the child, which then cannot enter a user namespace. After
 * clone() it does not. The child jumps from its new stack back to its copy of the old one.
 */
pid_t __wrap_fork(void)
{
	static _Alignas(16) char stack[1 << 18];
	jmp_buf caller;

	if (setjmp(caller))
		return 0;
	return __real_clone(return_from_fork, stack + sizeof(stack), SIGCHLD, &caller);
}
#endif
/* NOLINTEND(bugprone-reserved-identifier) */
