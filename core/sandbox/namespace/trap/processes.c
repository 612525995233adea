#include "core/sandbox/namespace/trap/processes.h"

#include <linux/magic.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "core/sandbox/namespace/trap/thread.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/loop.h"
#include "core/util/process.h"
#include "core/util/table.h"

#define ANCESTORS_MAX 256
#define ENDS_AT_ONCE 256
#define THREADS_MAX 4096
#define TELL_LIMIT_MS 50

/* The first version of struct pidfd_info, which is newer than our oldest headers. */
struct exit_query {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t status;
};
#define QUERY_IOCTL _IOWR(0xff, 11, struct exit_query)
#define QUERY_EXIT (1U << 3)

struct processes {
	int ends; /* An epoll of the pidfds, which would be too many for the loop to poll. */
	struct event *ready;
	pid_t init;
	bool has_user; /* The user has started a command. */
	struct table by_pid;
	struct table groups; /* The process that each thread belonged to, when it was last seen. */
	process_ended_fn *ended;
	void *context;
};

static int code_of_reaped(int pidfd)
{
	struct exit_query query = { .mask = QUERY_EXIT };

	if (ioctl(pidfd, QUERY_IOCTL, &query) < 0 || !(query.mask & QUERY_EXIT))
		return -1;
	return process_exit_code(query.status);
}

static int do_nothing(void *context UNUSED)
{
	return 0;
}

/* The child shares our memory, which makes it several times cheaper than a fork. */
bool processes_need_exit_traps(void)
{
	_Alignas(16) char stack[16 << 10];
	scoped_fd int pidfd = -1;
	pid_t child = clone(do_nothing, stack + sizeof(stack),
			    CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, NULL, &pidfd);

	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return code_of_reaped(pidfd) != 0;
}

static int code_of(const struct process *process)
{
	int code = process->is_exit_known ? process->exit_code : code_of_reaped(process->pidfd);
	struct process_stat zombie;

	if (code >= 0)
		return code;
	/* /proc shows a zombie's status. Signal 0 then proves that the pid was not reused. */
	if (process_stat(&zombie, AT_FDCWD, process->pid) == 0 &&
	    pidfd_send_signal(process->pidfd, 0, NULL, 0) == 0)
		return process_exit_code((int)zombie.fields[STAT_EXIT_STATUS]);
	code = code_of_reaped(process->pidfd);
	return code >= 0 ? code : process->exit_code;
}

static void forget(void *context)
{
	struct process *process = context;

	if (process->exec_tick)
		process->table->ended(process->table->context, process->jail_pid, code_of(process));
	epoll_ctl(process->table->ends, EPOLL_CTL_DEL, process->pidfd, NULL);
	close(process->pidfd);
	free(process);
}

int processes_ends(const struct processes *table)
{
	return table->ends;
}

void processes_report_ends(struct processes *table)
{
	struct epoll_event ended[ENDS_AT_ONCE];
	int count;

	do {
		count = epoll_wait(table->ends, ended, ENDS_AT_ONCE, 0);
		for (int i = 0; i < count; i++)
			forget(table_remove(&table->by_pid, NUMBER_KEY(ended[i].data.u32)));
	} while (count == ENDS_AT_ONCE);
}

static void on_ended(evutil_socket_t fd UNUSED, short what UNUSED, void *table)
{
	processes_report_ends(table);
}

struct processes *processes_new(struct event_base *loop, pid_t init, process_ended_fn *ended,
				void *context)
{
	struct processes *table = xcalloc(1, sizeof(*table));

	*table = (struct processes){ epoll_create1(EPOLL_CLOEXEC), .init = init, .ended = ended,
				     .context = context };
	/* Without the epoll no process can be tracked, and every trapped call fails. */
	if (table->ends >= 0)
		table->ready = loop_on_readable(loop, table->ends, on_ended, table);
	return table;
}

struct process *processes_get(const struct processes *table, pid_t pid)
{
	return table_get(&table->by_pid, NUMBER_KEY(pid));
}

void processes_note_exit(struct processes *table, pid_t pid, int wait_status)
{
	struct process *process = processes_get(table, pid);

	if (process && !process->is_exit_known) {
		process->exit_code = process_exit_code(wait_status);
		process->is_exit_known = true;
	}
}

/* A signal of 0 proves that a thread is in a process, and costs far less than its status. */
static pid_t process_of_thread(struct processes *table, pid_t thread)
{
	pid_t pid = (pid_t)(intptr_t)table_get(&table->groups, NUMBER_KEY(thread));
	struct thread_status status;

	if (tgkill(pid ? pid : thread, thread, 0) == 0)
		return pid ? pid : thread;
	pid = thread_status_read(&status, thread) < 0 ? 0 : status.process;
	if (table->groups.count >= THREADS_MAX)
		table_free(&table->groups, NULL);
	table_put(&table->groups, NUMBER_KEY(thread), (void *)(intptr_t)pid);
	return pid;
}

static pid_t number_inside(pid_t pid)
{
	struct thread_status status;

	if (thread_status_read(&status, pid) < 0 || !status.ids.count)
		return 0;
	return status.ids.at[status.ids.count - 1];
}

static struct process_context inherit(const struct processes *table, pid_t pid)
{
	for (int depth = 0; depth < ANCESTORS_MAX && pid > 1 && pid != table->init; depth++) {
		struct process_stat child;
		const struct process *parent;

		if (process_stat(&child, AT_FDCWD, pid) < 0)
			break;
		pid = (pid_t)child.fields[STAT_PARENT];
		parent = processes_get(table, pid);
		if (parent)
			return child.fields[STAT_START_TICK] < parent->exec_tick ? parent->earlier
										 : parent->context;
	}
	/* The process is an orphan whose parent made no trapped call, so no command covers it. */
	return (struct process_context){ .role = ROLE_SHELL };
}

struct process *processes_find(struct processes *table, pid_t thread)
{
	struct process *process = processes_get(table, thread);
	scoped_fd int pidfd = -1;
	pid_t pid;

	if (process)
		return process;
	pid = process_of_thread(table, thread);
	process = processes_get(table, pid);
	if (process || (pidfd = pidfd_open(pid, 0)) < 0 ||
	    epoll_ctl(table->ends, EPOLL_CTL_ADD, pidfd,
		      &(struct epoll_event){ EPOLLIN, { .u32 = (uint32_t)pid } }) < 0)
		return process;
	process = xcalloc(1, sizeof(*process));
	*process = (struct process){
		.table = table,
		.pid = pid,
		.jail_pid = number_inside(pid),
		.context = inherit(table, pid),
		.exit_code = -1,
	};
	process->pidfd = take_fd(&pidfd);
	table_put(&table->by_pid, NUMBER_KEY(pid), process);
	return process;
}

void processes_mark_user(struct processes *table, int socket)
{
	struct ucred maker;
	struct process *process;

	processes_report_ends(table);
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){ sizeof(maker) }) < 0)
		return;
	process = processes_find(table, maker.pid);
	/* While the other end is open, the pid has not been reused. */
	if (process && poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, 0) == 0)
		table->has_user = process->context.by_user = true;
}

void processes_note_fork(struct processes *table, pid_t thread, pid_t child)
{
	const pid_t pid = table->has_user ? process_of_thread(table, thread) : 0;
	const struct process *parent = processes_get(table, pid);

	/* The parent is not tracked yet if its own birth is still to be reported. */
	if (!pid || !(parent ? parent->context.by_user : inherit(table, pid).by_user))
		return;
	processes_report_ends(table);
	processes_find(table, child);
}

void processes_close(struct processes *table)
{
	processes_report_ends(table); /* This keeps the order in which they ended. */
	table_free(&table->by_pid, forget);
	loop_drop(&table->ready);
}

void process_enter(struct process *process, struct process_context context)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	process->exec_tick =
		(uint64_t)(clock_from_timespec(now) / (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));
	process->earlier = process->context;
	process->context = context;
}

int process_take_fd(const struct process *process, int fd)
{
	return pidfd_getfd(process->pidfd, fd, 0);
}

/* The supervisor writes with its own rights, so it must not write to /proc, /sys or a device. */
static bool is_plain_output(int fd, bool even_on_a_terminal)
{
	struct statfs system;
	struct stat status;

	if (fstat(fd, &status) < 0 || fstatfs(fd, &system) < 0)
		return false;
	if (S_ISSOCK(status.st_mode))
		return socket_option(fd, SO_DOMAIN) == AF_UNIX;
	if (S_ISREG(status.st_mode))
		return system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC;
	return S_ISFIFO(status.st_mode) || (even_on_a_terminal && isatty(fd));
}

void process_tell(const struct process *process, const char *line, bool even_on_a_terminal)
{
	scoped_fd int fd = process_take_fd(process, STDERR_FILENO);
	scoped_free char *text = xasprintf("%s\n", line);
	ssize_t written UNUSED;

	if (fd < 0 || !is_plain_output(fd, even_on_a_terminal) ||
	    poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0) <= 0)
		return;
	process_limit_wait(TELL_LIMIT_MS);
	written = write(fd, text, strlen(text));
	process_limit_wait(0);
}
