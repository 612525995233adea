#include "core/sandbox/namespace/trap/restart.h"

#include <linux/aio_abi.h>
#include <linux/major.h>
#include <seccomp.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "core/sandbox/namespace/trap/call.h"
#include "core/sandbox/namespace/trap/thread.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/memory.h"

#define ALL_SIGNALS UINT64_MAX
/* A signal can be injected only at another's delivery stop. Linux never sends this one. */
#define CARRIER SIGSTKFLT
#define S SCMP_SYS
#define TRANSFER_BYTES_MAX 0x7ffff000 /* The kernel moves no more in one call. */
#define TIMEOUT_SECONDS_MAX INT32_MAX

static int take_socket(pid_t process, uint64_t fd)
{
	scoped_fd int handle = pidfd_open(process, 0);

	return pidfd_getfd(handle, (int)fd, 0);
}

static int option_of(pid_t process, uint64_t fd, int name)
{
	scoped_fd int socket = take_socket(process, fd);

	return socket_option(socket, name);
}

static void set_timeout(struct remainder *out, struct timespec limit, int64_t result)
{
	if (limit.tv_sec < 0 || limit.tv_sec > TIMEOUT_SECONDS_MAX || limit.tv_nsec < 0 ||
	    limit.tv_nsec >= NS_PER_SECOND)
		return;
	out->has_timeout = true;
	out->timeout_ms = (clock_from_timespec(limit) + NS_PER_MS - 1) / NS_PER_MS;
	out->timeout_result = result;
}

static void read_timeout(struct remainder *out, struct trapped_call *memory, uint64_t address,
			 int64_t result)
{
	struct timespec limit;

	if (address && call_read(memory, address, &limit, sizeof(limit)) == 0)
		set_timeout(out, limit, result);
}

static void read_socket_timeout(struct remainder *out, pid_t process, uint64_t fd, int name)
{
	scoped_fd int socket = take_socket(process, fd);
	struct timeval limit = { 0 };
	bool goes_on =
		out->call.number == S(connect) && option_of(process, fd, SO_DOMAIN) != AF_UNIX;

	getsockopt(socket, SOL_SOCKET, name, &limit, &(socklen_t){ sizeof(limit) });
	if (limit.tv_sec || limit.tv_usec)
		set_timeout(out, (struct timespec){ limit.tv_sec, limit.tv_usec * 1000 },
			    goes_on ? -EINPROGRESS : -EAGAIN);
}

static void find_timeout(struct remainder *out, pid_t process, struct trapped_call *memory)
{
	const uint64_t *arguments = out->call.arguments;

	switch (out->call.number) {
	case S(epoll_wait):
	case S(epoll_pwait):
		set_timeout(out, clock_to_timespec((int)arguments[3] * NS_PER_MS), 0);
		break;
	case SYS_epoll_pwait2:
		read_timeout(out, memory, arguments[3], 0);
		break;
	case S(io_getevents):
	case S(io_pgetevents):
		read_timeout(out, memory, arguments[4], 0);
		break;
	case S(rt_sigtimedwait):
		read_timeout(out, memory, arguments[2], -EAGAIN);
		break;
	case S(semtimedop):
		read_timeout(out, memory, arguments[3], -EAGAIN);
		break;
	case S(accept):
	case S(accept4):
	case S(read):
	case S(readv):
	case S(recvfrom):
	case S(recvmsg):
	case S(recvmmsg):
		read_socket_timeout(out, process, arguments[0], SO_RCVTIMEO);
		break;
	case S(connect):
	case S(write):
	case S(writev):
	case S(sendfile):
	case S(sendto):
	case S(sendmsg):
	case S(sendmmsg):
		read_socket_timeout(out, process, arguments[0], SO_SNDTIMEO);
		break;
	default:
		break;
	}
}

/* The jail's memory is never written, so each buffer that is left gets a call of its own. */
static bool find_buffer(struct remainder *out, struct trapped_call *memory, uint64_t vector,
			uint64_t count, uint64_t done)
{
	struct iovec buffer;

	for (uint64_t i = 0; i < MIN(count, (uint64_t)IOV_MAX); i++, done -= buffer.iov_len) {
		if (call_read(memory, vector + i * sizeof(buffer), &buffer, sizeof(buffer)) < 0)
			return false;
		if (done < buffer.iov_len) {
			out->call.arguments[1] = (uintptr_t)buffer.iov_base + done;
			out->call.arguments[2] = buffer.iov_len - done;
			out->step_bytes = i + 1 < count ? buffer.iov_len - done : 0;
			return true;
		}
	}
	return false;
}

/* A send's address and control data went with its first byte. */
static bool find_socket_rest(struct remainder *out, pid_t process, struct trapped_call *memory,
			     const struct stopped_call *call)
{
	const uint64_t *arguments = call->arguments, done = (uint64_t)call->result;
	const bool receives = call->number == S(recvfrom) || call->number == S(recvmsg);
	const bool is_message = call->number == S(sendmsg) || call->number == S(recvmsg);
	const uint64_t flags = arguments[is_message ? 2 : 3];
	struct msghdr message;

	if ((flags & (MSG_DONTWAIT | MSG_OOB)) ||
	    (receives && (flags & (MSG_WAITALL | MSG_PEEK | MSG_ERRQUEUE)) != MSG_WAITALL) ||
	    option_of(process, arguments[0], SO_TYPE) != SOCK_STREAM)
		return false;
	out->call = (struct stopped_call){ .number = receives ? S(recvfrom) : S(sendto),
					   .arguments = { arguments[0], arguments[1] + done,
							  arguments[2] - done,
							  flags & ~(uint64_t)MSG_FASTOPEN } };
	/* recvfrom() would drop control data, which also ends a recvmsg() early outside. */
	return !is_message ||
	       (call_read(memory, arguments[1], &message, sizeof(message)) == 0 &&
		!(receives && message.msg_control) &&
		find_buffer(out, memory, (uintptr_t)message.msg_iov, message.msg_iovlen, done));
}

/* /dev/zero and /dev/urandom fill any buffer, unless a signal comes. */
static bool is_memory_device(pid_t thread, uint64_t fd)
{
	scoped_free char *path = xasprintf("/proc/%d/fd/%d", thread, (int)fd);
	struct stat status;

	return stat(path, &status) == 0 && S_ISCHR(status.st_mode) &&
	       major(status.st_rdev) == MEM_MAJOR;
}

/* Returns false if the call would have ended like this without the signal. */
static bool find_rest(struct remainder *out, pid_t process, struct trapped_call *memory,
		      const struct stopped_call *call)
{
	const uint64_t done = (uint64_t)call->result;
	uint64_t *arguments = out->call.arguments;

	switch (call->number) {
	case S(read):
	case S(write):
		arguments[1] += done;
		arguments[2] -= done;
		return call->number == S(write) || is_memory_device(memory->thread, arguments[0]);
	case S(getrandom):
		arguments[0] += done;
		arguments[1] -= done;
		return true;
	case S(sendfile):
		arguments[3] -= done;
		return option_of(process, arguments[0], SO_TYPE) == SOCK_STREAM;
	case S(writev):
		out->call.number = S(write);
		return find_buffer(out, memory, arguments[1], arguments[2], done);
	case S(io_getevents):
	case S(io_pgetevents):
		arguments[1] -= done;
		arguments[2] -= done;
		arguments[3] += done * sizeof(struct io_event);
		find_timeout(out, process, memory);
		return true;
	default:
		return find_socket_rest(out, process, memory, call);
	}
}

/* Returns the amount that the call asked for if it waits for all of it, and else 0. */
static uint64_t amount_wanted(const struct stopped_call *call)
{
	switch (call->number) {
	case S(getrandom):
	case S(io_getevents):
	case S(io_pgetevents):
		return call->arguments[1];
	case S(read):
	case S(write):
	case S(sendto):
	case S(recvfrom):
		return call->arguments[2];
	case S(sendfile):
		return call->arguments[3];
	case S(writev):
	case S(sendmsg):
	case S(recvmsg):
		return UINT64_MAX; /* The amount is in memory. */
	default:
		return 0;
	}
}

static bool is_interruption(int64_t result)
{
	return result == -EINTR || result == -ERESTARTSYS || result == -ERESTARTNOHAND;
}

/* Whether a signal may have cut the call short. This check makes no system call. */
static bool may_be_cut_short(const struct stopped_call *call)
{
	if (call->result > 0)
		return (uint64_t)call->result <
		       MIN(amount_wanted(call), (uint64_t)TRANSFER_BYTES_MAX);
	/* The kernel would restart this one, but with its whole timeout. */
	if (call->number == S(io_pgetevents))
		return call->result == -ERESTARTNOHAND;
	/* close() has released its descriptor even when it fails. */
	return call->result == -EINTR && call->number != S(close);
}

/* Whether the call replaces the signal mask while it waits. */
static bool sets_own_mask(const struct stopped_call *call)
{
	if (call->number == S(io_pgetevents))
		return call->arguments[5] != 0;
	return (call->number == S(epoll_pwait) || call->number == SYS_epoll_pwait2) &&
	       call->arguments[4];
}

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
	struct trapped_call memory = { .thread = thread };
	struct remainder rest = { .call = *call };

	/* SIGPIPE and SIGXFSZ report the error that ended the write, so it is not continued. */
	if (signal == SIGPIPE || signal == SIGXFSZ || !may_be_cut_short(call) ||
	    thread_status_read(&status, thread) < 0 ||
	    (signal && !(status.ignored & SIGNAL_BIT(signal))) ||
	    (status.pending & ~status.blocked & ~status.ignored))
		return;
	update_sample(&self->sample, status.sleeps);
	if (call->result == self->sample.final_result)
		return;
	/* A socket's timeout restarts with each partial transfer, so the rest needs no deadline. */
	if (call->result <= 0)
		find_timeout(&rest, status.process, &memory);
	else if (!find_rest(&rest, status.process, &memory, call))
		return;
	rest.call.result = -ERESTARTNOINTR;
	if (!registers_write_call(thread, &rest.call) || !begin(self, thread))
		return;
	self->cut_short = *call;
	self->rest = rest;
	/* A call that sets its own signal mask saves the current one, and restores it later. */
	self->running_mask = self->own_mask | (sets_own_mask(call) ? 0 : status.ignored);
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

	if (!may_be_cut_short(whole) || thread_status_read(&status, thread) < 0) {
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

	if (is_interruption(result) && deadline_ms && clock_steady_ms() >= deadline_ms)
		result = self->rest.timeout_result;
	goes_on = (result > 0 && (uint64_t)result == self->rest.step_bytes) ||
		  (self->is_interrupted && (result > 0 || is_interruption(result)));
	whole.result = whole.result > 0 ? whole.result + MAX(result, 0) : result;
	registers_write_call(thread, &whole);
	carry_sample(self, thread, &whole, !goes_on && !is_interruption(result));
	/*
	 * Such a call leaves its mask in place for the handler, so the saved mask is not restored.
	 */
	if (sets_own_mask(&whole))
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
