/* The jail's processes that made a trapped call: what each is running, and when it ends. */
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
	uint64_t exec_tick;		/* 0 if it never made one. */
	int exit_code;			/* From a trapped exit_group or the tracer, or -1. */
	bool is_exit_known;		/* The tracer saw it end. */
};

/* Called for a process that made an exec. The code is -1 if it could not be learnt. */
typedef void process_ended_fn(void *context, int jail_pid, int code);

/* Before Linux 6.15 a reaped process takes its status with it, so exits have to be trapped. */
bool processes_need_exit_traps(void);
/* `nests`: the jail may make namespaces of its own. */
struct processes *processes_new(struct event_base *, pid_t init, bool nests, process_ended_fn *,
				void *context);
/* The process of a thread, valid until the loop runs again. Sets errno. */
struct process *processes_find(struct processes *, pid_t thread);
struct process *processes_get(const struct processes *, pid_t); /* If it is known and alive. */
int processes_ends(const struct processes *); /* Readable while an end is unreported. */
void processes_note_exit(struct processes *, pid_t, int wait_status); /* Ignores a stranger. */
void processes_report_ends(struct processes *);
void processes_free(struct processes *); /* Reports those that are left as ended. */

void process_enter(struct process *, struct process_context); /* It was allowed an exec. */
int process_take_fd(const struct process *, int fd); /* A copy of its descriptor. Sets errno. */
/* Writes a line to its stderr, if that can be done without harm and without waiting. */
void process_tell(const struct process *, const char *line, bool even_on_a_terminal);

#endif
