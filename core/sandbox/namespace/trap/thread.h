/* Reads a traced thread: the system call in its registers, and its /proc/TID/status. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_THREAD_H
#define CORE_SANDBOX_NAMESPACE_TRAP_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The kernel's own results for an interrupted call. Each restarts it if no handler runs. */
#define ERESTARTSYS 512	   /* A handler without SA_RESTART turns it into EINTR. */
#define ERESTARTNOINTR 513 /* It restarts after any handler too. */
#define ERESTARTNOHAND 514 /* Any handler turns it into EINTR. */

#ifdef __x86_64__
#define REGISTERS_ARE_WRITABLE true
#else
#define REGISTERS_ARE_WRITABLE false
#endif

struct stopped_call {
	int number;
	uint64_t arguments[6];
	int64_t result;
};

/*
 * At a signal-delivery stop or PTRACE_EVENT_STOP: the call that the thread is returning from, if
 * any. arm64 shows only a call that is about to be restarted or made, with -ERESTARTSYS for both.
 */
bool registers_read_call(pid_t thread, struct stopped_call *);
/* Sets that call's number, arguments and result. It fails unless REGISTERS_ARE_WRITABLE. */
bool registers_write_call(pid_t thread, const struct stopped_call *);

#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define PID_LEVELS_MAX 33 /* The kernel nests pid namespaces 32 deep. */

struct thread_ids {
	pid_t at[PID_LEVELS_MAX]; /* In each pid namespace, from ours inwards. */
	int count;
};

struct thread_status {
	/* Sets of signals. Pending ones are the thread's own and its process's. */
	uint64_t pending, blocked, caught;
	uint64_t ignored, fatal; /* By SIG_IGN or by default. */
	struct thread_ids ids;
	pid_t process;
	uint64_t sleeps; /* Its voluntary context switches. A ptrace stop is one. */
};

int thread_status_read(struct thread_status *, pid_t thread); /* Sets errno. */

#endif
