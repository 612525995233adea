#include "core/jail/init.h"

#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "core/base/channel.h"
#include "core/base/escape.h"
#include "core/base/file.h"
#include "core/base/process.h"
#include "core/jail/filter.h"
#include "core/jail/mounts.h"
#include "core/jail/namespaces.h"
#include "core/jail/network.h"
#include "core/jail/privileges.h"

struct init {
	const struct jail_spec *spec;
	int channel;
	int outer[JAIL_FDS];
	int streams[3]; /* The command's. */
	mode_t umask;
};

static int open_terminal(struct init *init)
{
	struct termios modes;

	if (openpty(&init->outer[JAIL_INPUT], init->streams, NULL, NULL, &init->spec->size) < 0 ||
	    tcgetattr(init->streams[0], &modes) < 0)
		return -1;
	modes.c_iflag |= IUTF8;
	init->streams[1] = init->streams[2] = init->streams[0];
	init->outer[JAIL_OUTPUT] = init->outer[JAIL_INPUT];
	return tcsetattr(init->streams[0], TCSANOW, &modes);
}

static int open_pipes(struct init *init)
{
	for (int stream = 0; stream < 3; stream++) {
		int ends[2];

		if (pipe(ends) < 0)
			return -1;
		init->streams[stream] = ends[stream != 0];
		init->outer[JAIL_INPUT + stream] = ends[stream == 0];
	}
	return 0;
}

static int set_up(struct init *init, uid_t uid, gid_t gid, struct error *err)
{
	const struct jail_spec *spec = init->spec;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || process_keep_fds(&init->channel, 1) < 0 ||
	    process_disguise("fumehood-init") < 0 || setsid() < 0)
		return error_errno(err, "start init");
	if (namespaces_map_ids(uid, gid, err) < 0 || namespaces_separate(err) < 0 ||
	    network_set_up(&init->outer[JAIL_DNS], &init->outer[JAIL_LISTENER], err) < 0 ||
	    mounts_enter(spec->plan, spec->session_path, err) < 0)
		return -1;
	if (chdir(spec->cwd) < 0 && chdir(spec->workspace) < 0)
		return error_errno(err, "enter %s", spec->workspace);
	if ((spec->terminal ? open_terminal(init) : open_pipes(init)) < 0)
		return error_errno(err, "open the command's %s", spec->terminal ? "terminal" : "pipes");
	init->outer[JAIL_ROOT] = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (init->outer[JAIL_ROOT] < 0)
		return error_errno(err, "open the new root");
	if (privileges_drop(err) < 0 || privileges_limit_files(spec->plan, err) < 0)
		return -1;
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "shield init from tracing");
	init->outer[JAIL_TRAPS] = filter_install(spec->trap_exits, err);
	return init->outer[JAIL_TRAPS] < 0 ? -1 : 0;
}

static _Noreturn void run_command(const struct init *init)
{
	char *const *argv = init->spec->argv->items;
	int code;

	process_reset_signals();
	umask(init->umask);
	/* Dumpable, so that the supervisor can read the exec. Nothing hostile runs yet. */
	if (setsid() < 0 || dup2(init->streams[0], 0) < 0 || dup2(init->streams[1], 1) < 0 ||
	    dup2(init->streams[2], 2) < 0 || close_range(3, ~0U, 0) < 0 ||
	    (init->spec->terminal && ioctl(0, TIOCSCTTY, 0) < 0) || prctl(PR_SET_DUMPABLE, 1) < 0)
		_exit(125);
	environ = init->spec->environment->items;
	execvp(argv[0], argv);
	code = errno;
	dprintf(2, "fumehood: cannot run %s: %s%s\n", escape_text(argv[0]), strerror(code),
		code == ENOENT ? "; if it is installed outside the system's folders, add its folder "
				 "to mounts.read in a profile"
			       : "");
	_exit(code == ENOENT ? 127 : 126);
}

/* Returns the command's exit code, or -1 once the supervisor is gone. */
static int reap(int channel, int children, pid_t command)
{
	for (;;) {
		struct pollfd ready[] = { { channel, POLLIN, 0 }, { children, POLLIN, 0 } };
		struct signalfd_siginfo ignored;
		struct init_order order;
		int status;
		pid_t pid;

		if (TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), -1)) < 0 ||
		    (ready[1].revents && read(children, &ignored, sizeof(ignored)) < 0))
			return -1;
		while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
			if (pid == command && !WIFSTOPPED(status))
				return process_exit_code(status);
		if (!ready[0].revents)
			continue;
		if (channel_receive(channel, &order, sizeof(order), NULL, 0) <= 0)
			return -1;
		kill(order.everyone ? -1 : -command, order.signal);
	}
}

static int supervise(const struct init *init)
{
	sigset_t child_ended;
	int children;
	pid_t command;

	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, NULL);
	children = signalfd(-1, &child_ended, SFD_CLOEXEC);
	command = children < 0 ? -1 : fork();
	if (command == 0)
		run_command(init);
	if (command < 0)
		return 125;
	/* Holding a pipe would hide from the supervisor that the command closed it. */
	for (int stream = 0; stream < 3 && !init->spec->terminal; stream++)
		close(init->streams[stream]);
	return reap(init->channel, children, command);
}

/* Not _exit: exit_group may be trapped, and nobody may be left to answer. */
static _Noreturn void leave(void)
{
	for (;;)
		syscall(SYS_exit, 0);
}

void init_run(const struct jail_spec *spec, int channel, uid_t uid, gid_t gid)
{
	struct init init = { .spec = spec, .channel = channel, .umask = umask(022) };
	struct init_report report = { 0 };
	size_t count = spec->terminal ? JAIL_ERRORS : JAIL_FDS;

	process_reset_signals();
	report.status = set_up(&init, uid, gid, &report.error);
	if (channel_send(channel, &report, sizeof(report), init.outer, report.status ? 0 : count) < 0 ||
	    report.status)
		leave();
	for (size_t i = 0; i < count; i++)
		close(init.outer[i]);
	report.status = supervise(&init);
	channel_send(channel, &report, sizeof(report), NULL, 0);
	leave();
}
