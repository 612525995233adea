/* What /proc/TID/status says of a thread's signals, ids and sleeps. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_THREAD_STATUS_H
#define CORE_SANDBOX_NAMESPACE_TRAP_THREAD_STATUS_H

#include <stdint.h>
#include <sys/types.h>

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
