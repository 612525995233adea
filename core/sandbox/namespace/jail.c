#include "core/sandbox/namespace/jail.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <termios.h>

#include "core/sandbox/backend.h"
#include "core/sandbox/namespace/init_protocol.h"
#include "core/sandbox/namespace/jail_filter.h"
#include "core/sandbox/namespace/trap/decode.h"
#include "core/sandbox/namespace/trap/interpose.h"
#include "core/sandbox/namespace/trap/processes.h"
#include "core/sandbox/namespace/trap/tracer.h"
#include "core/sandbox/namespace/trap/watch.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/program.h"

/*
 * Waits for init's next report, and stores the descriptors that come with it. Returns the pid in
 * the report, or -1.
 */
static pid_t await_step(struct jail *jail, int *const *slots, size_t count, struct error *err)
{
	struct init_report report;
	int fds[CHANNEL_FDS_MAX];
	bool is_complete = true;

	if (channel_receive(jail->channel, &report, sizeof(report), fds, count) <= 0)
		return error_set(err, "set up the jail: init died while it built the jail");
	for (size_t i = 0; i < count; i++)
		is_complete &= (*slots[i] = fds[i]) >= 0;
	if (report.status < 0)
		*err = report.error;
	else if (!is_complete)
		error_set(err, "init's descriptors did not arrive; raise 'ulimit -n'");
	else
		return report.pid;

	return error_wrap(err, "set up the jail");
}

/* If a message to init is lost, init has failed, and its next report says why. */
static int send_spec(struct jail *jail, const struct sandbox_spec *spec, struct error *err)
{
	static const struct strlist none;
	const struct limits *limits = &spec->limits;
	const struct init_spec message = {
		.plan = *spec->plan,
		.session_path = spec->session_path,
		.setup = *(spec->setup ?: &none),
		.cwd = spec->cwd,
		.temporary_bytes = (int64_t)limits_temporary_bytes(limits),
		.pinned_cpus = limits_pin_cpus(limits) ? (int64_t)limits->milli_cpus / 1000 : 0,
		/*
		 * RLIMIT_NPROC counts the processes in the user namespace, and init is one of them.
		 */
		.processes = limits->processes && !limits->cgroup_processes
				     ? (int64_t)limits->processes + 1
				     : 0,
		.file_bytes = (int64_t)limits->disk_bytes,
	};
	scoped_fd int file = payload_write(init_spec_schema(), &message);

	if (file < 0)
		return error_errno(err, "send the mount plan");
	channel_send(jail->channel, "", 1, &file, 1);
	if (jail_filter_compile(&jail->filter, spec, processes_need_exit_traps(), err) < 0)
		return -1;
	channel_send(jail->channel, &jail->filter, sizeof(jail->filter), NULL, 0);
	return 0;
}

static int jail_start(struct sandbox *sandbox, const struct sandbox_spec *spec, struct error *err)
{
	struct jail *jail = (struct jail *)sandbox;
	pid_t starter;

	jail->nests = spec->plan->nests;
	jail->has_setup = spec->setup && spec->setup->count;
	starter = program_start_with_channel("fumehood-init", &jail->channel, NULL, 0,
					     (char *[]){ NULL }, err);
	if (starter < 0)
		return -1;
	/* The starter clones init only once it has the spec, so init is born in the cgroup. */
	if (cgroup_add(spec->cgroup, starter, err) == 0 && send_spec(jail, spec, err) == 0)
		jail->init = await_step(jail, NULL, 0, err);
	/* Without its channel, the starter exits, and so does any init that it has cloned. */
	if (jail->init <= 0)
		close_fd(&jail->channel);
	TEMP_FAILURE_RETRY(waitpid(starter, NULL, 0));
	return jail->init > 0 ? 0 : -1;
}

static int jail_await_network(struct sandbox *sandbox, struct error *err)
{
	int *const slots[] = { &sandbox->dns, &sandbox->listener, &sandbox->icmp };

	return await_step((struct jail *)sandbox, slots, ARRAY_SIZE(slots), err);
}

static int jail_await_root(struct sandbox *sandbox, struct error *err)
{
	struct jail *jail = (struct jail *)sandbox;
	int *const slots[] = { &sandbox->root, &jail->traps, &jail->sockets, &sandbox->mounts };

	if (await_step(jail, slots, ARRAY_SIZE(slots), err) < 0)
		return -1;
	return file_set_nonblocking(jail->channel) < 0 ? error_errno(err, "talk to init") : 0;
}

static void on_report(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	const struct jail *jail = context;
	struct init_report report;
	scoped_fd int socket = -1;
	int got = channel_receive(jail->channel, &report, sizeof(report), &socket, 1);

	if (got < 0 && errno == EAGAIN)
		return;
	if (got <= 0) /* Init is gone, so the kernel killed command 0. */
		report = (struct init_report){ .status = 128 + SIGKILL };
	if (report.is_starting) {
		processes_mark_user(jail->processes, socket);
	} else if (report.ends_setup) {
		jail->hooks.setup_ended(jail->hooks.context, (size_t)report.command, report.status);
	} else {
		if (report.command == 0)
			event_del(jail->report_ready);
		jail->hooks.command_ended(jail->hooks.context, report.command, report.status);
	}
}

static void jail_watch(struct sandbox *sandbox, struct event_base *loop, struct watch_spec spec,
		       struct sandbox_hooks hooks)
{
	struct jail *jail = (struct jail *)sandbox;

	jail->spec = spec;
	jail->hooks = hooks;
	watch_begin(jail, loop);
	jail->report_ready = loop_on_readable(loop, jail->channel, on_report, jail);
}

/* These two open the jail's and our ends of stdin, stdout and stderr, and set errno. */
static int open_terminal(int inner[3], int outer[3], int root, const struct winsize *size)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	int master = outer[0] = file_open_beneath(root, "dev/pts/ptmx", flags, 0);
	struct statfs system;
	struct termios modes;

	if (master < 0 || fstatfs(master, &system) < 0)
		return -1;
	errno = ENOTTY;
	if (system.f_type != DEVPTS_SUPER_MAGIC || ioctl(master, TIOCSPTLCK, &(int){ 0 }) < 0 ||
	    ioctl(master, TIOCSWINSZ, size) < 0 ||
	    (outer[1] = fcntl(master, F_DUPFD_CLOEXEC, 3)) < 0)
		return -1;
	for (int stream = 0; stream < 3; stream++)
		if ((inner[stream] = ioctl(master, TIOCGPTPEER, flags)) < 0)
			return -1;
	if (tcgetattr(master, &modes) < 0)
		return -1;
	modes.c_iflag |= IUTF8;
	return tcsetattr(master, TCSANOW, &modes);
}

static int open_pipes(int inner[3], int outer[3])
{
	for (int stream = 0; stream < 3; stream++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return -1;
		inner[stream] = ends[stream != 0];
		outer[stream] = ends[stream == 0];
	}
	return 0;
}

static int jail_spawn(struct sandbox *sandbox, const struct sandbox_command *command,
		      const struct winsize *size, int outer[3], struct error *err)
{
	struct jail *jail = (struct jail *)sandbox;
	const struct init_order order = { .command = jail->next_command };
	struct init_command message = { .argv = *command->argv,
					.environment = *command->environment };
	scoped_fd int file = -1;
	int sent[4] = { -1, -1, -1, -1 }, result = 0;

	if (command->files)
		message.files = *command->files;
	file = payload_write(init_command_schema(), &message);
	sent[3] = file;
	outer[0] = outer[1] = outer[2] = -1;
	if ((size ? open_terminal(sent, outer, sandbox->root, size) : open_pipes(sent, outer)) < 0)
		result = error_errno(err, "open the command's %s", size ? "terminal" : "pipes");
	else if (file < 0 ||
		 channel_send(jail->channel, &order, sizeof(order), sent, ARRAY_SIZE(sent)) < 0)
		result = error_errno(err, "start the command");
	else if (size)
		interpose_note_terminal(jail, sent[0]);
	for (int stream = 0; stream < 3; stream++) {
		close_fd(&sent[stream]);
		if (result < 0)
			close_fd(&outer[stream]);
	}
	return result < 0 ? -1 : jail->next_command++;
}

static void jail_finish_setup(struct sandbox *sandbox)
{
	struct jail *jail = (struct jail *)sandbox;
	const struct init_order order = { .finishes_setup = true };

	jail->assistant.started = jail->spec.starts_with_command;
	channel_send(jail->channel, &order, sizeof(order), NULL, 0);
}

static void jail_signal(struct sandbox *sandbox, int command, int signal)
{
	const struct jail *jail = (struct jail *)sandbox;
	const struct init_order order = { command, .signal = signal };

	channel_send(jail->channel, &order, sizeof(order), NULL, 0);
}

/* The tracer stops the threads that it traces, and SIGSTOP stops the rest. */
static void jail_freeze(struct sandbox *sandbox, bool frozen)
{
	struct jail *jail = (struct jail *)sandbox;

	if (jail->tracer)
		tracer_pause(jail->tracer, frozen);
	if (frozen)
		process_list_freeze(sandbox->root, &jail->stopped);
	else
		process_list_thaw(sandbox->root, &jail->stopped);
}

static struct process_list jail_usage(const struct sandbox *sandbox)
{
	return process_list_take(sandbox->root);
}

static int jail_socket(struct sandbox *sandbox, int family)
{
	const struct jail *jail = (struct jail *)sandbox;
	int socket = -1;

	if (channel_send(jail->sockets, &family, sizeof(family), NULL, 0) == 0)
		channel_receive(jail->sockets, &family, sizeof(family), &socket, 1);
	return socket;
}

static void jail_kill(struct sandbox *sandbox)
{
	const struct jail *jail = (struct jail *)sandbox;

	if (jail->init > 0)
		kill(jail->init, SIGKILL);
}

/* The kernel ends every other process of a pid namespace before its init can be reaped. */
static void jail_wait(struct sandbox *sandbox)
{
	struct jail *jail = (struct jail *)sandbox;

	jail_kill(sandbox);
	loop_drop(&jail->revisit);
	if (jail->tracer)
		tracer_free(jail->tracer);
	jail->tracer = NULL;
	if (jail->init > 0)
		TEMP_FAILURE_RETRY(waitpid(jail->init, NULL, 0));
	jail->init = 0;
}

static void jail_unwatch(struct sandbox *sandbox)
{
	struct jail *jail = (struct jail *)sandbox;

	loop_drop(&jail->report_ready);
	loop_drop(&jail->trap_ready);
	processes_close(jail->processes);
}

static void jail_unmount(struct sandbox *sandbox)
{
	close_fd(&sandbox->mounts);
}

const struct sandbox_backend namespace_backend = {
	.size = sizeof(struct jail),
	.start = jail_start,
	.await_network = jail_await_network,
	.await_root = jail_await_root,
	.watch = jail_watch,
	.spawn = jail_spawn,
	.finish_setup = jail_finish_setup,
	.signal = jail_signal,
	.freeze = jail_freeze,
	.usage = jail_usage,
	.socket = jail_socket,
	.find_peer = watch_find_peer,
	.kill = jail_kill,
	.wait = jail_wait,
	.unwatch = jail_unwatch,
	.unmount = jail_unmount,
	.trap_is_waiting = watch_is_waiting,
	.trap_has_process = watch_has_process,
	.trap_hold = watch_hold,
	.trap_read_environment = watch_read_environment,
	.trap_interpose = interpose_streams,
	.trap_allow = watch_allow,
	.trap_accept = divert_connect,
	.trap_return = watch_return,
	.trap_tell = watch_tell,
	.trap_release = watch_release,
};
