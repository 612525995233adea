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
#include "core/sandbox/namespace/trap/decode.h"

struct tracer;

/*
 * Blocks SIGCHLD, which every other thread must block too. The jail's event `revisit` is activated
 * whenever a thread was detached for a debugger.
 */
struct tracer *tracer_new(struct event_base *, const struct jail *);
/* Call this after killing the jail. Init cannot end until the traced threads are reaped. */
void tracer_free(struct tracer *);
/* While it is paused, every traced thread stays in a ptrace stop, which its parent does not see. */
void tracer_pause(struct tracer *, bool paused);

/* The rest take a thread that waits in a trapped call, so that its id cannot be reused. */

bool tracer_would_adopt(const struct tracer *, pid_t thread); /* It makes no system call. */
/* Seizes the threads of its process, unless a debugger has this one. */
void tracer_adopt(struct tracer *, pid_t thread, pid_t process);
void tracer_note_continue(struct tracer *, pid_t thread); /* Call this after allowing its call. */
/* The kernel does not wake a traced thread for a signal that will kill it, SIGKILL apart. */
bool tracer_has_fatal_signal(const struct tracer *, pid_t thread);
/* Stops it when its call returns. False if it is not traced. */
bool tracer_interrupt(pid_t thread);

/* Call this before allowing an exec. It fails if a debugger traces the thread. */
bool tracer_hold_exec(struct tracer *, pid_t thread, pid_t process);
/* Call this afterwards. It takes the exec's strings. */
void tracer_await_exec(struct tracer *, struct allowed_exec *);

/* These detach a thread at its next stop, and return false if it is not traced. */
bool tracer_release(struct tracer *, pid_t thread);
/* `target` is a number in the pid namespace of `debugger`. */
bool tracer_release_target(struct tracer *, pid_t debugger, pid_t target);

#endif
