#include "core/sandbox/namespace/trap/restart.h"

#include <seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "core/sandbox/namespace/trap/thread_status.h"
#include "core/util/clock.h"
#include "core/util/memory.h"

#define ALL_SIGNALS UINT64_MAX
/* A signal can be injected only at another's delivery stop. Linux never sends this one. */
#define CARRIER SIGSTKFLT
#define S SCMP_SYS

static void set_mask(pid_t thread, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, thread, sizeof(mask), &mask);
}

/* No handler can run between here and the call, so the thread never sees the changed mask. */
static bool begin(struct restart *self, pid_t thread)
{
	*self = (struct restart){ .running_mask = ALL_SIGNALS, .sample = self->sample };
	if (ptrace(PTRACE_GETSIGMASK, thread, sizeof(self->own_mask), &self->own_mask) < 0)
		return false;
	set_mask(thread, ALL_SIGNALS);
	self->phase = RESTART_ENTERING;
	return true;
}

static void finish(struct restart *self, pid_t thread)
{
	set_mask(thread, self->own_mask);
	self->phase = RESTART_IDLE;
}

/* Whether a trapped call can wait for a FIFO, a device, a lease or a socket. */
static bool can_block(const struct stopped_call *call)
{
	switch (call->number) {
	case S(open):
	case S(openat):
	case S(openat2):
	case S(creat):
	case S(truncate):
	case S(connect):
	case S(sendto):
	case S(sendmsg):
	case S(sendmmsg):
		return true;
	default:
		return false;
	}
}

static int restart_trapped(struct restart *self, pid_t thread, int signal, struct stopped_call call)
{
	struct thread_status status;
	siginfo_t info;

	call.result = -ERESTARTNOINTR;
	if (!can_block(&call) && registers_write_call(thread, &call))
		return signal;
	/* Without a handler the kernel restarts the call by itself. */
	if (thread_status_read(&status, thread) < 0 || !(status.caught & SIGNAL_BIT(signal)) ||
	    ptrace(PTRACE_GETSIGINFO, thread, 0L, &info) < 0 || !begin(self, thread))
		return signal;
	self->held = info;
	return 0;
}

/* The ptrace stop counts as one sleep. After more, the sample may belong to an earlier call. */
static void update_sample(struct sleep_sample *sample, uint64_t sleeps)
{
	if (!sample->since_ms || sleeps != sample->sleeps + 1)
		*sample = (struct sleep_sample){ .since_ms = clock_steady_ms() };
	sample->sleeps = sleeps;
}

/* `signal` is 0 if the tracer's own interrupt cut the call short. */
static void continue_call(struct restart *self, pid_t thread, int signal,
			  const struct stopped_call *call)
{
	struct thread_status status;
	struct remainder rest;

	/* SIGPIPE and SIGXFSZ report the error that ended the write, so it is not continued. */
	if (signal == SIGPIPE || signal == SIGXFSZ || !remainder_is_possible(call) ||
	    thread_status_read(&status, thread) < 0 ||
	    (signal && !(status.ignored & SIGNAL_BIT(signal))) ||
	    (status.pending & ~status.blocked & ~status.ignored))
		return;
	update_sample(&self->sample, status.sleeps);
	if (call->result == self->sample.final_result ||
	    !remainder_find(&rest, status.process, thread, call))
		return;
	rest.call.result = -ERESTARTNOINTR;
	if (!registers_write_call(thread, &rest.call) || !begin(self, thread))
		return;
	self->cut_short = *call;
	self->rest = rest;
	/* A call that sets its own signal mask saves the current one, and restores it later. */
	self->running_mask = self->own_mask | (remainder_sets_mask(call) ? 0 : status.ignored);
}

int restart_on_signal(struct restart *self, pid_t thread, int signal,
		      const struct seccomp_filter *filter)
{
	struct stopped_call call;

	if (self->phase == RESTART_DELIVERING && signal == CARRIER) {
		ptrace(PTRACE_SETSIGINFO, thread, 0L, &self->held);
		finish(self, thread);
		return self->held.si_signo;
	}
	if (self->phase != RESTART_IDLE || !registers_read_call(thread, &call))
		return signal;
	if (call.result == -ERESTARTSYS && jail_filter_traps(filter, call.number, call.arguments))
		return restart_trapped(self, thread, signal, call);
	continue_call(self, thread, signal, &call);
	return signal;
}

void restart_on_interrupt(struct restart *self, pid_t thread)
{
	struct stopped_call call;

	if (self->phase == RESTART_IDLE && registers_read_call(thread, &call))
		continue_call(self, thread, 0, &call);
}

static void end_replay(struct restart *self, pid_t thread, int64_t result)
{
	/* SIGSTOP or an interrupt came before the call was received, and the kernel restarts it. */
	if (result == -ERESTARTSYS && !self->is_answered) {
		self->phase = RESTART_ENTERING;
		return;
	}
	/* Blocking the signal and letting the kernel requeue it could pass it to another thread. */
	set_mask(thread, ~SIGNAL_BIT(CARRIER));
	syscall(SYS_tkill, thread, CARRIER);
	self->phase = RESTART_DELIVERING;
}

/* Keeps the call's start time if the call may be continued again at the next stop. */
static void carry_sample(struct restart *self, pid_t thread, const struct stopped_call *whole,
			 bool is_final)
{
	struct thread_status status;

	if (!remainder_is_possible(whole) || thread_status_read(&status, thread) < 0) {
		self->sample = (struct sleep_sample){ 0 };
		return;
	}
	self->sample.sleeps = status.sleeps;
	self->sample.final_result = is_final ? whole->result : 0;
}

static void end_continued(struct restart *self, pid_t thread, int64_t result)
{
	const int64_t deadline_ms = restart_deadline_ms(self);
	struct stopped_call whole = self->cut_short;
	bool goes_on;

	if (remainder_is_interruption(result) && deadline_ms && clock_steady_ms() >= deadline_ms)
		result = self->rest.timeout_result;
	goes_on = (result > 0 && (uint64_t)result == self->rest.step_bytes) ||
		  (self->is_interrupted && (result > 0 || remainder_is_interruption(result)));
	whole.result = whole.result > 0 ? whole.result + MAX(result, 0) : result;
	registers_write_call(thread, &whole);
	carry_sample(self, thread, &whole, !goes_on && !remainder_is_interruption(result));
	/*
	 * Such a call leaves its mask in place for the handler, so the saved mask is not restored.
	 */
	if (remainder_sets_mask(&whole))
		self->phase = RESTART_IDLE;
	else
		finish(self, thread);
	/* A call cannot be restarted at a syscall-exit stop, so this requests another stop. */
	if (goes_on || self->is_interrupted)
		ptrace(PTRACE_INTERRUPT, thread, 0L, 0L);
}

void restart_on_syscall(struct restart *self, pid_t thread)
{
	struct __ptrace_syscall_info info = { 0 };

	if (self->phase == RESTART_ENTERING) {
		set_mask(thread, self->running_mask);
		self->phase = RESTART_RUNNING;
	} else if (self->phase == RESTART_RUNNING &&
		   ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof(info), &info) > 0) {
		(self->held.si_signo ? end_replay : end_continued)(self, thread, info.exit.rval);
	}
}

void restart_on_answer(struct restart *self, pid_t thread)
{
	if (self->phase != RESTART_RUNNING || !self->held.si_signo)
		return;
	self->is_answered = true;
	ptrace(PTRACE_INTERRUPT, thread, 0L, 0L);
}

void restart_interrupt(struct restart *self, pid_t thread)
{
	self->is_interrupted = true;
	ptrace(PTRACE_INTERRUPT, thread, 0L, 0L);
}

bool restart_needs_syscall_stops(const struct restart *self)
{
	return self->phase == RESTART_ENTERING || self->phase == RESTART_RUNNING;
}

/* One millisecond is added because the clock is rounded down. */
int64_t restart_deadline_ms(const struct restart *self)
{
	return self->phase == RESTART_RUNNING && self->rest.has_timeout
		       ? self->sample.since_ms + self->rest.timeout_ms + 1
		       : 0;
}

void restart_note_sleeps(struct restart *self, uint64_t sleeps)
{
	if (self->phase == RESTART_IDLE && sleeps != self->sample.sleeps)
		self->sample =
			(struct sleep_sample){ .sleeps = sleeps, .since_ms = clock_steady_ms() };
}
