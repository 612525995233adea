/*
 * Restarts the calls of a traced thread that a signal would not have interrupted outside the jail.
 *
 * A trapped call is interruptible until the supervisor has received it. One that never blocks is
 * restarted after the handler. One that can block looks the same whether it was interrupted there
 * or in its own wait, so it is replayed: the signal is held back, the call is made again, and once
 * it has our answer it is interrupted. It then completes if it can do so without blocking, and
 * otherwise fails as it would outside. The signal is delivered after that.
 *
 * Tracing has a side effect: a signal that the thread ignores wakes it all the same. A call that
 * this cuts short is continued, with such signals blocked until it returns.
 *
 * Its timeout has to count from the start of the call, which the kernel does not tell, and trapping
 * every wait would slow each event loop. So the tracer samples how often each thread has slept: a
 * wait began no later than the first sample that counted it. The tracer ends the call at the
 * deadline that follows from this, which is late by at most the time between two samples.
 */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_RESTART_H
#define CORE_SANDBOX_NAMESPACE_TRAP_RESTART_H

#include <signal.h>

#include "core/sandbox/namespace/jail_filter.h"
#include "core/sandbox/namespace/trap/thread.h"

/* The remaining part of a call that a signal interrupted. */
struct remainder {
	struct stopped_call call; /* Its result adds to that of the original. */
	/* If it moves this many bytes, further buffers follow. 0 if it is the last. */
	uint64_t step_bytes;
	bool has_timeout;
	int64_t timeout_ms;	/* From the start of the original call. */
	int64_t timeout_result; /* What the kernel returns when that has passed. */
};

enum restart_phase {
	RESTART_IDLE,
	RESTART_ENTERING,   /* Until the syscall-enter stop. All signals are blocked. */
	RESTART_RUNNING,    /* Until the syscall-exit stop. */
	RESTART_DELIVERING, /* Until the stop at which the held signal is injected. */
};

/* The call of a thread's latest sleep had begun by `since_ms`. */
struct sleep_sample {
	uint64_t sleeps;
	int64_t since_ms;
	int64_t final_result; /* If it was continued and still fell short, or else 0. */
};

/* One thread's state. Zero is idle. In any other phase the thread must not be detached. */
struct restart {
	enum restart_phase phase;
	uint64_t own_mask, running_mask;
	siginfo_t held; /* For a replay. si_signo is 0 when a call is continued. */
	bool is_answered, is_interrupted;
	struct stopped_call cut_short; /* For a call that is continued. */
	struct remainder rest;
	struct sleep_sample sample; /* It outlasts the phases. */
};

/* At a signal-delivery stop. Returns the signal to resume the thread with, or 0. */
int restart_on_signal(struct restart *, pid_t thread, int signal, const struct seccomp_filter *);
void restart_on_interrupt(struct restart *, pid_t thread); /* At a PTRACE_EVENT_STOP. */
void restart_on_syscall(struct restart *, pid_t thread);   /* At a syscall stop. */
/* Call this after its trapped call was allowed. */
void restart_on_answer(struct restart *, pid_t thread);
/* PTRACE_INTERRUPT, such that a call that is being continued goes on afterwards. */
void restart_interrupt(struct restart *, pid_t thread);
bool restart_needs_syscall_stops(const struct restart *);
/* When to interrupt the call that is being continued, on the steady clock. 0 is never. */
int64_t restart_deadline_ms(const struct restart *);
void restart_note_sleeps(struct restart *, uint64_t sleeps); /* The thread must not be stopped. */

#endif
