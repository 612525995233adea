/* Tracks the jail's processes that made a trapped call: what each runs, and when it ends. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_PROCESSES_H
#define CORE_SANDBOX_NAMESPACE_TRAP_PROCESSES_H

#include <sys/types.h>

#include "core/sandbox/sandbox.h"

struct event_base;
struct processes;

struct process {
	struct processes *table;
	pid_t pid, jail_pid;
	int pidfd;

	struct process_context context;
	struct process_context earlier; /* For children that were forked before the latest exec. */
	uint64_t exec_tick;		/* When its latest exec was allowed, or 0. */
	int exit_code;			/* From a trapped exit_group or the tracer, or -1. */
	bool is_exit_known;		/* The tracer saw it end. */
};

/* Called when a process that made an exec ends. The code is -1 if it is not known. */
typedef void process_ended_fn(void *context, int jail_pid, int code);

/* Before Linux 6.15, a pidfd cannot give a reaped process's status, so exits must be trapped. */
bool processes_need_exit_traps(void);
struct processes *processes_new(struct event_base *, pid_t init, process_ended_fn *, void *context);
/* Returns the process of a thread, which is valid until the loop runs again. Sets errno. */
struct process *processes_find(struct processes *, pid_t thread);
struct process *processes_get(const struct processes *, pid_t); /* NULL unless it is tracked. */
/* Marks the process that made this socket pair as the user's. It waits for our end to close. */
void processes_mark_user(struct processes *, int socket);
/*
 * Call this while a thread is stopped at a fork. A child of the user's is tracked from then on,
 * since a daemon loses its parent before its first trapped call.
 */
void processes_note_fork(struct processes *, pid_t thread, pid_t child);
/* Returns a descriptor that is readable while an end is unreported. */
int processes_ends(const struct processes *);
void processes_note_exit(struct processes *, pid_t, int wait_status); /* Ignores an unknown pid. */
void processes_report_ends(struct processes *);
void processes_close(struct processes *); /* Reports the remaining processes as ended. */

/* Call this when an exec is allowed. */
void process_enter(struct process *, struct process_context);
int process_take_fd(const struct process *, int fd); /* Duplicates its descriptor. Sets errno. */
/* Writes a line to the process's stderr, unless that would block or be unsafe. */
void process_tell(const struct process *, const char *line, bool even_on_a_terminal);

#endif
