#include "core/sandbox/namespace/trap/remainder.h"

#include <linux/aio_abi.h>
#include <linux/major.h>
#include <seccomp.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "core/sandbox/namespace/trap/call.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/file.h"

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

bool remainder_is_interruption(int64_t result)
{
	return result == -EINTR || result == -ERESTARTSYS || result == -ERESTARTNOHAND;
}

bool remainder_is_possible(const struct stopped_call *call)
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

bool remainder_sets_mask(const struct stopped_call *call)
{
	if (call->number == S(io_pgetevents))
		return call->arguments[5] != 0;
	return (call->number == S(epoll_pwait) || call->number == SYS_epoll_pwait2) &&
	       call->arguments[4];
}

bool remainder_find(struct remainder *out, pid_t process, pid_t thread,
		    const struct stopped_call *call)
{
	struct trapped_call memory = { .thread = thread };

	*out = (struct remainder){ .call = *call };
	if (!remainder_is_possible(call))
		return false;
	/*
	 * A socket's timeout restarts with each partial transfer, so the remainder needs no
	 * deadline.
	 */
	if (call->result > 0)
		return find_rest(out, process, &memory, call);
	find_timeout(out, process, &memory);
	return true;
}
