/*
 * Traces the jail's threads with ptrace, to restart the calls that a signal should not fail and to
 * verify each exec. A command is seized at its first trapped call, and its descendants from birth.
 * A thread can have one tracer only, so one that a debugger in the jail wants is detached.
 *
 * Threads are named by the host's numbers. Nothing but tracer_free() waits for the jail.
 */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_TRACER_H
#define CORE_SANDBOX_NAMESPACE_TRAP_TRACER_H

#include <event2/event.h>

#include "core/sandbox/namespace/jail.h"
#include "core/sandbox/namespace/trap/exec_verify.h"

struct tracer;

struct tracer_hooks {
	finding_fn *found;
	void (*exited)(void *context, pid_t thread, int wait_status);
	void (*released)(void *context); /* A thread that a debugger wants is no longer ours. */
	void *context;
};

/* Blocks SIGCHLD, as every other thread has to. `nests`: the jail may make pid namespaces. */
struct tracer *tracer_new(struct event_base *, const struct jail *, bool nests,
			  struct tracer_hooks);
/* Once the jail was killed. Its init cannot end until we have reaped the threads that we trace. */
void tracer_free(struct tracer *);
/* While it is paused, every traced thread stays in a ptrace stop, which its parent does not see. */
void tracer_pause(struct tracer *, bool paused);

/* The rest take a thread that waits in a trapped call, so that its number is still its own. */

bool tracer_would_adopt(const struct tracer *, pid_t thread); /* It is cheap. */
/* Seizes the threads of its process, unless a debugger has this one. */
void tracer_adopt(struct tracer *, pid_t thread, pid_t process);
void tracer_note_continue(struct tracer *, pid_t thread); /* After its call was let through. */
/* The kernel does not wake a traced thread for a signal that will kill it, SIGKILL apart. */
bool tracer_has_fatal_signal(const struct tracer *, pid_t thread);
bool tracer_interrupt(pid_t thread); /* It stops when its call returns. False if it is not ours. */

/* Before the answer to an exec. It fails if a debugger has the thread. */
bool tracer_hold_exec(struct tracer *, pid_t thread, pid_t process);
void tracer_await_exec(struct tracer *, struct claim *); /* After it. Takes the claim's strings. */

/* These detach a thread at its next stop, and return false if it is not ours. */
bool tracer_release(struct tracer *, pid_t thread);
/* `target` is a number in the pid namespace of `debugger`. */
bool tracer_release_target(struct tracer *, pid_t debugger, pid_t target);

#endif
