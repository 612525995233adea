#include "core/watch/restart.h"

#include <seccomp.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "core/base/memory.h"
#include "core/watch/thread_status.h"

#define ALL_SIGNALS UINT64_MAX
/* A signal can be injected only at another's delivery stop. Linux never sends this one. */
#define CARRIER SIGSTKFLT
/* glibc catches these for its own use. */
#define LIBC_SIGNALS (SIGNAL_BIT(32) | SIGNAL_BIT(33))
#define S SCMP_SYS

static void set_mask(pid_t thread, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, thread, sizeof(mask), &mask);
}

/* No handler can run between here and the call, so the thread never sees the changed mask. */
static bool begin(struct restart *self, pid_t thread)
{
	*self = (struct restart){ .running_mask = ALL_SIGNALS };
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

/* Of the trapped calls, those that can wait for a FIFO, a device, a lease or a socket. */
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

/* Whether the call moved some of its bytes, and would have waited to move the rest. */
static bool is_partial(const struct stopped_call *call)
{
	bool moves_all = call->number == S(write) || call->number == S(sendto) ||
			 (call->number == S(recvfrom) &&
			  (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL);

	return moves_all && call->result > 0 && (uint64_t)call->result < call->arguments[2];
}

/* close() has released its descriptor even when it fails. */
static bool is_cut_short(const struct stopped_call *call)
{
	return (call->result == -EINTR && call->number != S(close)) || is_partial(call);
}

static bool is_timed_wait(const struct stopped_call *call)
{
	switch (call->number) {
	case S(epoll_wait):
	case S(epoll_pwait):
		return (int)call->arguments[3] >= 0;
	case SYS_epoll_pwait2:
		return call->arguments[3] != 0;
	case S(rt_sigtimedwait):
		return call->arguments[2] != 0;
	default:
		return false;
	}
}

/* Such a call leaves its mask in place for the handler, which setting ours would undo. */
static bool sets_own_mask(const struct stopped_call *call)
{
	return (call->number == S(epoll_pwait) || call->number == SYS_epoll_pwait2) &&
	       call->arguments[4];
}

/* `signal` is 0 if the tracer's own interrupt cut the call short. */
static void continue_call(struct restart *self, pid_t thread, int signal,
			  const struct stopped_call *call)
{
	struct stopped_call rest = *call;
	struct thread_status status;

	/* These two report the error that ended the write. */
	if (signal == SIGPIPE || signal == SIGXFSZ || thread_status_read(&status, thread) < 0 ||
	    (signal && !(status.ignored & SIGNAL_BIT(signal))) ||
	    (status.pending & ~status.blocked & ~status.ignored))
		return;
	/*
	 * A timeout would start again, since the time that has passed is not known. A program with
	 * a handler has to expect EINTR here even with SA_RESTART, and keeps its timers exact so.
	 */
	if (is_timed_wait(call) && (status.caught & ~LIBC_SIGNALS))
		return;
	if (call->result > 0) {
		rest.arguments[1] += (uint64_t)call->result;
		rest.arguments[2] -= (uint64_t)call->result;
	}
	rest.result = -ERESTARTNOINTR;
	if (!registers_write_call(thread, &rest) || !begin(self, thread))
		return;
	self->cut_short = *call;
	self->running_mask = self->own_mask | status.ignored;
}

int restart_on_signal(struct restart *self, pid_t thread, int signal, const struct filter *filter)
{
	struct stopped_call call;

	if (self->phase == RESTART_DELIVERING && signal == CARRIER) {
		ptrace(PTRACE_SETSIGINFO, thread, 0L, &self->held);
		finish(self, thread);
		return self->held.si_signo;
	}
	if (self->phase != RESTART_IDLE || !registers_read_call(thread, &call))
		return signal;
	if (call.result == -ERESTARTSYS && filter_traps(filter, call.number, call.arguments))
		return restart_trapped(self, thread, signal, call);
	if (is_cut_short(&call))
		continue_call(self, thread, signal, &call);
	return signal;
}

void restart_on_interrupt(struct restart *self, pid_t thread)
{
	struct stopped_call call;

	if (self->phase == RESTART_IDLE && registers_read_call(thread, &call) &&
	    is_cut_short(&call))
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

static void end_continued(struct restart *self, pid_t thread, int64_t result)
{
	struct stopped_call whole = self->cut_short;

	whole.result = whole.result > 0 ? whole.result + MAX(result, 0) : result;
	registers_write_call(thread, &whole);
	finish(self, thread);
	/* This stop has used up the interrupt, and the call is continued at the next one. */
	if (self->is_interrupted)
		ptrace(PTRACE_INTERRUPT, thread, 0L, 0L);
}

void restart_on_syscall(struct restart *self, pid_t thread)
{
	struct __ptrace_syscall_info info = { 0 };

	if (self->phase == RESTART_ENTERING && sets_own_mask(&self->cut_short)) {
		finish(self, thread);
	} else if (self->phase == RESTART_ENTERING) {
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
