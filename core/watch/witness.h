/*
 * Checks that an exec ran what was allowed. The kernel reads the call's arguments again after our
 * answer, so the thread is traced for that one call, and looked at before its first instruction.
 */
#ifndef CORE_WATCH_WITNESS_H
#define CORE_WATCH_WITNESS_H

#include <event2/event.h>
#include <sys/stat.h>

#include "core/journal/action.h"

enum finding { FINDING_SAME, FINDING_DIFFERS, FINDING_FAILED, FINDING_UNCHECKED };

/* What was judged. The witness takes its strings. */
struct claim {
	pid_t thread, process; /* The host's numbers. */
	int jail_pid;
	int64_t seq;
	char *named; /* The path as the call gave it. */
	char *real_path;
	struct stat program;
	struct strlist argv;
};

/* For all but FINDING_SAME. A process that differs has been killed, and `ran` has its argv. */
typedef void finding_fn(void *context, const struct claim *, enum finding,
			const struct strlist *ran);

struct witness;

struct witness *witness_new(struct event_base *, int jail_root, finding_fn *, void *context);
/* Before the answer. It fails if a debugger has the thread. */
bool witness_hold(struct witness *, pid_t thread);
void witness_await(struct witness *, struct claim *); /* After it, for each thread that is held. */
/* Once the jail was killed. Its init cannot end while we hold one of its processes. */
void witness_free(struct witness *);

#endif
