#include "core/sandbox/namespace/init.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/sandbox/loopback.h"
#include "core/sandbox/mounts.h"
#include "core/sandbox/namespaces.h"
#include "core/sandbox/privileges.h"
#include "core/sandbox/seccomp.h"
#include "core/util/channel.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/process.h"

struct init {
	const struct sandbox_spec *spec;
	int channel, sockets;
	int outer[JAIL_FDS];
	mode_t umask;
	struct {
		int number;
		pid_t pid; /* 0 for a free place. */
	} commands[INIT_GUESTS_MAX + 1];
};

static int separate(struct init *init, uid_t uid, gid_t gid, struct error *err)
{
	const struct sandbox_spec *spec = init->spec;
	bool is_mapped = false;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || process_keep_fds(&init->channel, 1) < 0 ||
	    process_disguise("fumehood-init") < 0 || setsid() < 0)
		return error_errno(err, "start init");
	if (uid == 0)
		channel_receive(init->channel, &is_mapped, sizeof(is_mapped), NULL, 0);
	if ((!is_mapped && namespaces_map_ids(uid, gid, err) < 0) ||
	    limits_enter_init(&spec->limits, err) < 0 || namespaces_separate(err) < 0 ||
	    loopback_set_up(&init->outer[JAIL_DNS], &init->outer[JAIL_LISTENER],
			    &init->outer[JAIL_ICMP], err) < 0)
		return -1;
	return 0;
}

static int build(struct init *init, struct error *err)
{
	const struct sandbox_spec *spec = init->spec;
	struct seccomp_filter filter;
	int sockets[2];

	if (mounts_enter(spec, err) < 0)
		return -1;
	/* Acting as nobody has cleared it. */
	if (geteuid() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return error_errno(err, "start init");
	if (chdir(spec->workspace) < 0)
		return error_errno(err, "enter %s", spec->workspace);
	init->outer[JAIL_ROOT] = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	init->outer[JAIL_MOUNTS] = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	if (init->outer[JAIL_ROOT] < 0 || init->outer[JAIL_MOUNTS] < 0 || channel_open(sockets) < 0)
		return error_errno(err, "open the new root");
	init->outer[JAIL_SOCKETS] = sockets[0];
	init->sockets = sockets[1];
	if (privileges_drop(err) < 0 ||
	    (!spec->nests && privileges_limit_files(spec->plan, err) < 0))
		return -1;
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "shield init from tracing");
	if (channel_receive(init->channel, &filter, sizeof(filter), NULL, 0) <= 0)
		return error_set(err, "the system call filter did not arrive");
	init->outer[JAIL_TRAPS] = seccomp_filter_install(&filter, err);
	return init->outer[JAIL_TRAPS] < 0 ? -1 : 0;
}

/* The variables end at an empty string, and the arguments follow. */
static int read_words(int fd, struct strlist *environment, struct strlist *argv)
{
	scoped_buffer words = { 0 };
	struct strlist *list = environment;

	if (lseek(fd, 0, SEEK_SET) < 0 || file_read_all(fd, &words, INIT_ARGV_BYTES_MAX) < 0)
		return -1;
	for (size_t at = 0; at < words.length; at += strlen(words.data + at) + 1) {
		if (list == environment && !words.data[at])
			list = argv;
		else
			strlist_add(list, words.data + at);
	}
	return argv->count ? 0 : -1;
}

static int prepare_command(const struct init *init, struct error *err)
{
	if (close_range(3, ~0U, 0) < 0 || setsid() < 0 ||
	    (isatty(0) && ioctl(0, TIOCSCTTY, 0) < 0) ||
	    (chdir(init->spec->cwd) < 0 && chdir(init->spec->workspace) < 0))
		return error_errno(err, "prepare the command's process");
	/*
	 * Dumpable, so that the supervisor can read the exec. Each command has a Landlock domain of
	 * its own, which keeps the others from tracing it while it is still a copy of init.
	 */
	if ((!init->spec->nests && privileges_isolate(err) < 0) ||
	    limits_enter_command(&init->spec->limits, err) < 0)
		return -1;
	return prctl(PR_SET_DUMPABLE, 1) < 0 ? error_errno(err, "let the command be watched") : 0;
}

static _Noreturn void run_command(const struct init *init, const int fds[4])
{
	struct strlist environment = { 0 }, argv = { 0 };
	struct error err = { .message = "the command's arguments did not arrive" };
	int code;

	process_reset_signals();
	umask(init->umask);
	if (dup2(fds[0], 0) < 0 || dup2(fds[1], 1) < 0 || dup2(fds[2], 2) < 0 ||
	    read_words(fds[3], &environment, &argv) < 0 || prepare_command(init, &err) < 0) {
		dprintf(2, "fumehood: %s\n", err.message);
		_exit(125);
	}
	environ = environment.items;
	execvp(argv.items[0], argv.items);
	code = errno;
	dprintf(2, "fumehood: cannot run %s: %s%s\n", escape_text(argv.items[0]), strerror(code),
		code == ENOENT
			? "; install it, or, if it or its interpreter lies outside the "
			  "directories on PATH, add that directory to mounts.read in a profile"
			: "");
	_exit(code == ENOENT ? 127 : 126);
}

/* Not _exit: exit_group may be trapped, and nobody may be left to answer. */
static _Noreturn void leave(void)
{
	for (;;)
		syscall(SYS_exit, 0);
}

static void report_end(const struct init *init, int command, int status)
{
	const struct init_report report = { .command = command, .status = status };

	if (channel_send(init->channel, &report, sizeof(report), NULL, 0) < 0 || !command)
		leave();
}

static void start_command(struct init *init, int number, const int fds[4])
{
	size_t place = 0;
	pid_t pid;

	while (place < ARRAY_SIZE(init->commands) && init->commands[place].pid)
		place++;
	pid = place < ARRAY_SIZE(init->commands) ? fork() : -1;
	if (pid == 0)
		run_command(init, fds);
	if (pid < 0) {
		report_end(init, number, 125);
		return;
	}
	init->commands[place].number = number;
	init->commands[place].pid = pid;
}

static void handle_order(struct init *init)
{
	struct init_order order;
	int fds[4];

	if (channel_receive(init->channel, &order, sizeof(order), fds, ARRAY_SIZE(fds)) <= 0)
		leave();
	if (!order.signal)
		start_command(init, order.command, fds);
	else if (order.command == SANDBOX_EVERY_PROCESS)
		kill(-1, order.signal);
	for (size_t i = 0; order.signal && i < ARRAY_SIZE(init->commands); i++) {
		pid_t pid = init->commands[i].pid;

		/* It has no group of its own until it has called setsid. */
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
			report_end(init, init->commands[i].number, process_exit_code(status));
		}
	}
}

/* Only a process in the jail's network can make a socket that belongs to it. */
static void lend_socket(const struct init *init)
{
	scoped_fd int made = -1;
	int family;

	if (channel_receive(init->sockets, &family, sizeof(family), NULL, 0) <= 0)
		leave();
	made = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	channel_send(init->sockets, &family, sizeof(family), &made, made >= 0);
}

static _Noreturn void serve(struct init *init)
{
	struct pollfd ready[] = { { init->channel, POLLIN, 0 },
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
			lend_socket(init);
	}
	leave();
}

static void report_stage(const struct init *init, const struct init_report *report,
			 enum jail_fd first, enum jail_fd end)
{
	if (channel_send(init->channel, report, sizeof(*report), init->outer + first,
			 report->status ? 0 : end - first) < 0 ||
	    report->status)
		leave();
	for (enum jail_fd i = first; i < end; i++)
		close(init->outer[i]);
}

void init_run(const struct sandbox_spec *spec, int channel, uid_t uid, gid_t gid)
{
	struct init init = { .spec = spec, .channel = channel, .umask = umask(022) };
	struct init_report report = { 0 };

	process_reset_signals();
	report.status = separate(&init, uid, gid, &report.error);
	report_stage(&init, &report, JAIL_DNS, JAIL_ROOT);
	report.status = build(&init, &report.error);
	report_stage(&init, &report, JAIL_ROOT, JAIL_FDS);
	serve(&init);
}
