/*
 * fumehood-init: process 1 of a jail that is made of namespaces. It builds the jail, starts and
 * reaps commands, and reports their ends.
 */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/sandbox/loopback.h"
#include "core/sandbox/mounts.h"
#include "core/sandbox/namespace/init_protocol.h"
#include "core/sandbox/namespaces.h"
#include "core/sandbox/private_files.h"
#include "core/sandbox/privileges.h"
#include "core/sandbox/sandbox.h"
#include "core/sandbox/seccomp_filter.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/process.h"
#include "core/util/program.h"

#define CHANNEL PROGRAM_FIRST_FD /* It leads to the supervisor. */
#define COMMANDS_MAX 65		 /* The first command, and 64 from `fumehood exec`. */

struct init {
	struct init_spec spec;
	int sockets; /* The channel on which the supervisor asks for sockets. */
	uid_t uid;   /* The user's ids, read before the new user namespace hides them. */
	gid_t gid;
	mode_t umask; /* The user's umask, which commands get back. */
	struct {
		int number;
		pid_t pid; /* 0 for a free slot. */
	} commands[COMMANDS_MAX];
	/* Each set-up command runs as command 0, with these descriptors of the first command's. */
	int first_fds[4];
	size_t setup_step;
	bool is_clearing; /* What the set-up commands left running is being killed. */
};

/* This avoids _exit, because exit_group may be trapped with nobody left to answer. */
static _Noreturn void exit_init(void)
{
	for (;;)
		syscall(SYS_exit, 0);
}

static _Noreturn void report_failure(const struct error *err)
{
	struct init_report report = { .status = -1, .error = *err };

	namespaces_blame_apparmor(&report.error);
	channel_send(CHANNEL, &report, sizeof(report), NULL, 0);
	exit_init();
}

/* Reports a finished step of the start, and closes the descriptors that go with the report. */
static void report_step(pid_t pid, const int *fds, size_t count)
{
	const struct init_report report = { .pid = pid };

	if (channel_send(CHANNEL, &report, sizeof(report), fds, count) < 0)
		exit_init();
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
}

/* The first CPU depends on the time, so that concurrent sessions do not all share one. */
static int pin_cpus(uint64_t count)
{
	cpu_set_t allowed, chosen;
	int skip;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return -1;
	skip = (int)(clock_steady_ms() % CPU_COUNT(&allowed));
	CPU_ZERO(&chosen);
	for (int i = 0; i < 2 * CPU_SETSIZE && (uint64_t)CPU_COUNT(&chosen) < count; i++)
		if (CPU_ISSET(i % CPU_SETSIZE, &allowed) && skip-- <= 0)
			CPU_SET(i % CPU_SETSIZE, &chosen);
	return sched_setaffinity(0, sizeof(chosen), &chosen);
}

/* `starter` is a channel from the process that cloned init. */
static int build_network(const struct init *init, int starter, struct error *err)
{
	bool is_mapped;
	int fds[3];

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0)
		return error_errno(err, "start init");
	if (channel_receive(starter, &is_mapped, sizeof(is_mapped), NULL, 0) <= 0)
		exit_init();
	close(starter);
	if (!is_mapped && namespaces_map_ids(init->uid, init->gid, err) < 0)
		return -1;
	/* If the whole machine runs out of memory, the jail is killed before other programs. */
	file_write(AT_FDCWD, "/proc/self/oom_score_adj", "500", 0);
	if (init->spec.pinned_cpus && pin_cpus((uint64_t)init->spec.pinned_cpus) < 0)
		return error_errno(err, "limit the CPUs");
	if (namespaces_separate(err) < 0 || loopback_set_up(&fds[0], &fds[1], &fds[2], err) < 0)
		return -1;
	report_step(0, fds, ARRAY_SIZE(fds));
	return 0;
}

/* Returns the seccomp listener, or -1. */
static int confine(const struct init *init, struct error *err)
{
	struct seccomp_filter filter;

	/* Landlock would forbid the mounts of a jail that nests. */
	if (privileges_drop(err) < 0 ||
	    (!init->spec.plan.nests && privileges_limit_files(&init->spec.plan, err) < 0))
		return -1;
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "protect init from tracing");
	if (channel_receive(CHANNEL, &filter, sizeof(filter), NULL, 0) <= 0)
		return error_set(err, "the system call filter did not arrive");
	return seccomp_filter_listen(&filter, err);
}

static int build_root(struct init *init, struct error *err)
{
	const struct init_spec *spec = &init->spec;
	const char *workspace = spec->plan.places.workspace;
	int root, listener, sockets[2], mounts;

	if (mounts_enter(&spec->plan, spec->session_path, (uint64_t)spec->temporary_bytes, err) < 0)
		return -1;
	/* Root changes its file system uid while it mounts, which resets PR_SET_PDEATHSIG. */
	if (geteuid() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return error_errno(err, "start init");
	if (chdir(workspace) < 0)
		return error_errno(err, "enter %s", workspace);
	root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	if (root < 0 || mounts < 0 || channel_open(sockets) < 0)
		return error_errno(err, "open the new root");
	init->sockets = sockets[1];
	listener = confine(init, err);
	if (listener < 0)
		return -1;
	report_step(0, (int[]){ root, listener, sockets[0], mounts }, 4);
	return 0;
}

static int lower_limit(int resource, uint64_t wanted)
{
	struct rlimit limit;

	if (!wanted)
		return 0;
	if (getrlimit(resource, &limit) < 0)
		return -1;
	return setrlimit(resource, &(struct rlimit){ MIN(limit.rlim_cur, wanted),
						     MIN(limit.rlim_max, wanted) });
}

static int prepare_command(const struct init *init, struct error *err)
{
	if (close_range(3, ~0U, 0) < 0 || setsid() < 0 ||
	    (isatty(0) && ioctl(0, TIOCSCTTY, 0) < 0) ||
	    (chdir(init->spec.cwd) < 0 && chdir(init->spec.plan.places.workspace) < 0))
		return error_errno(err, "prepare the command's process");
	if (lower_limit(RLIMIT_NPROC, (uint64_t)init->spec.processes) < 0 ||
	    lower_limit(RLIMIT_FSIZE, (uint64_t)init->spec.file_bytes) < 0)
		return error_errno(err, "set the limits");
	/*
	 * The process must be dumpable for the supervisor to read its exec. A Landlock domain of
	 * its own keeps other commands from tracing it while it is still a copy of init.
	 */
	if (!init->spec.plan.nests && privileges_isolate(err) < 0)
		return -1;
	return prctl(PR_SET_DUMPABLE, 1) < 0 ? error_errno(err, "make the command traceable") : 0;
}

/* Has the supervisor mark this process as the user's, and waits until it has. */
static int announce_command(struct error *err)
{
	const struct init_report report = { .is_starting = true };
	int ends[2];

	if (channel_open(ends) < 0 ||
	    channel_send(CHANNEL, &report, sizeof(report), &ends[1], 1) < 0)
		return error_errno(err, "announce the command");
	close(ends[1]);
	channel_receive(ends[0], &(char){ 0 }, 1, NULL, 0);
	close(ends[0]);
	return 0;
}

static bool is_in_setup(const struct init *init)
{
	return init->setup_step < init->spec.setup.count;
}

/* Without a terminal, stdin and stdout stay reserved for the first command. */
static int become_setup(const struct init *init, struct strlist *argv, struct error *err)
{
	const char *script = init->spec.setup.items[init->setup_step];

	if (chdir(init->spec.plan.places.workspace) < 0 ||
	    (!isatty(0) && (close(0) < 0 || open("/dev/null", O_RDONLY) < 0 || dup2(2, 1) < 0)))
		return error_errno(err, "prepare the set-up command");
	dprintf(2, "fumehood: set-up %zu of %zu: %s\n", init->setup_step + 1,
		init->spec.setup.count, escape_text(script));
	strlist_free(argv);
	strlist_split(argv, "/bin/sh -c", " ");
	strlist_add(argv, script);
	return 0;
}

static _Noreturn void run_command(const struct init *init, int number, const int fds[4])
{
	struct init_command command;
	struct error err = { .message = "the command's arguments did not arrive" };
	int code;

	process_reset_signals();
	umask(init->umask);
	if (dup2(fds[0], 0) < 0 || dup2(fds[1], 1) < 0 || dup2(fds[2], 2) < 0 ||
	    lseek(fds[3], 0, SEEK_SET) < 0 ||
	    payload_read(init_command_schema(), &command, fds[3]) < 0 ||
	    (number && announce_command(&err) < 0) || prepare_command(init, &err) < 0 ||
	    (is_in_setup(init) && become_setup(init, &command.argv, &err) < 0) ||
	    private_files_provide(&command.files, &command.argv, &err) < 0) {
		dprintf(2, "fumehood: %s\n", err.message);
		_exit(125);
	}
	environ = command.environment.items;
	execvp(command.argv.items[0], command.argv.items);
	code = errno;
	dprintf(2, "fumehood: cannot run %s: %s%s\n", escape_text(command.argv.items[0]),
		strerror(code),
		code == ENOENT
			? "; install it, or, if it or its interpreter lies outside the "
			  "directories on PATH, add that directory to mounts.read in a profile"
			: "");
	_exit(code == ENOENT ? 127 : 126);
}

static void report_end(int command, int status)
{
	const struct init_report report = { .command = command, .status = status };

	if (channel_send(CHANNEL, &report, sizeof(report), NULL, 0) < 0 || !command)
		exit_init();
}

static void start_command(struct init *init, int number, const int fds[4])
{
	size_t slot = 0;
	pid_t pid;

	while (slot < ARRAY_SIZE(init->commands) && init->commands[slot].pid)
		slot++;
	pid = slot < ARRAY_SIZE(init->commands) ? fork() : -1;
	if (pid == 0)
		run_command(init, number, fds);
	if (pid < 0) {
		dprintf(fds[2], "fumehood: cannot start the command: %s\n",
			slot < COMMANDS_MAX
				? strerror(errno)
				: "64 from 'fumehood exec' or ssh are running; end one first");
		report_end(number, 125);
		return;
	}
	init->commands[slot].number = number;
	init->commands[slot].pid = pid;
}

static void report_setup(size_t step, int status)
{
	const struct init_report report = { .command = (int)step,
					    .status = status,
					    .ends_setup = true };

	if (channel_send(CHANNEL, &report, sizeof(report), NULL, 0) < 0)
		exit_init();
}

/* A cached result has only files, so no process outlasts the set-up in the first session either. */
static void end_setup_step(struct init *init, int status)
{
	if (status) {
		report_setup(init->setup_step, status);
		return;
	}
	init->setup_step++;
	init->is_clearing = !is_in_setup(init);
	if (init->is_clearing)
		kill(-1, SIGKILL);
	else
		start_command(init, 0, init->first_fds);
}

static void handle_order(struct init *init)
{
	struct init_order order;
	int fds[4];

	if (channel_receive(CHANNEL, &order, sizeof(order), fds, ARRAY_SIZE(fds)) <= 0)
		exit_init();
	if (order.finishes_setup)
		memcpy(fds, init->first_fds, sizeof(fds));
	if (!order.signal && is_in_setup(init)) {
		memcpy(init->first_fds, fds, sizeof(fds));
		start_command(init, 0, fds);
		return;
	}
	if (!order.signal)
		start_command(init, order.command, fds);
	else if (order.command == SANDBOX_EVERY_PROCESS)
		kill(-1, order.signal);
	for (size_t i = 0; order.signal && i < ARRAY_SIZE(init->commands); i++) {
		pid_t pid = init->commands[i].pid;

		/* The command has no process group of its own until it has called setsid. */
		if (pid && init->commands[i].number == order.command &&
		    kill(-pid, order.signal) < 0)
			kill(pid, order.signal);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close_fd(&fds[i]);
}

static void reap(struct init *init)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		for (size_t i = 0; i < ARRAY_SIZE(init->commands); i++) {
			if (init->commands[i].pid != pid || WIFSTOPPED(status))
				continue;
			init->commands[i].pid = 0;
			if (is_in_setup(init))
				end_setup_step(init, process_exit_code(status));
			else
				report_end(init->commands[i].number, process_exit_code(status));
		}
	}
	if (init->is_clearing && pid < 0) {
		init->is_clearing = false;
		report_setup(init->setup_step - 1, 0);
	}
}

/* Only a process in the jail's network namespace can create a socket that belongs to it. */
static void send_new_socket(const struct init *init)
{
	scoped_fd int made = -1;
	int family;

	if (channel_receive(init->sockets, &family, sizeof(family), NULL, 0) <= 0)
		exit_init();
	made = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	channel_send(init->sockets, &family, sizeof(family), &made, made >= 0);
}

static _Noreturn void serve(struct init *init)
{
	struct pollfd ready[] = { { CHANNEL, POLLIN, 0 },
				  { -1, POLLIN, 0 },
				  { init->sockets, POLLIN, 0 } };
	struct signalfd_siginfo ignored;
	sigset_t child_ended;

	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, NULL);
	ready[1].fd = signalfd(-1, &child_ended, SFD_CLOEXEC);
	while (ready[1].fd >= 0 && TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), -1)) >= 0) {
		if (ready[1].revents && read(ready[1].fd, &ignored, sizeof(ignored)) > 0)
			reap(init);
		if (ready[0].revents)
			handle_order(init);
		if (ready[2].revents)
			send_new_socket(init);
	}
	exit_init();
}

/* Receives the spec and clones init. Returns like fork, with a channel between the two processes.
 */
static pid_t clone_init(struct init *init, int starter[2], struct error *err)
{
	scoped_fd int file = -1;

	if (channel_open(starter) < 0)
		return error_errno(err, "start init");
	if (channel_receive(CHANNEL, &(char){ 0 }, 1, &file, 1) <= 0 ||
	    payload_read(init_spec_schema(), &init->spec, file) < 0)
		return error_set(err, "the mount plan did not arrive");
	return namespaces_clone_sibling(err);
}

/*
 * An exec would drop the capabilities that init has in its new namespaces, so init is a clone of
 * this process. This process then exits, and its parent is init's parent too.
 */
int main(void)
{
	struct init init = { .uid = geteuid(), .gid = getegid(), .umask = umask(022) };
	struct error err;
	int starter[2];
	pid_t pid;

	program_begin(1);
	pid = clone_init(&init, starter, &err);
	if (pid < 0)
		report_failure(&err);
	if (pid > 0) {
		bool is_mapped = namespaces_map_nobody(pid);

		/* Init waits for the second message, so that its pid is the first report. */
		report_step(pid, NULL, 0);
		channel_send(starter[0], &is_mapped, sizeof(is_mapped), NULL, 0);
		_exit(0);
	}
	close(starter[0]);
	if (build_network(&init, starter[1], &err) < 0 || build_root(&init, &err) < 0)
		report_failure(&err);
	serve(&init);
}
