#include "core/sandbox/namespace/trap/watch.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/queue.h>
#include <sys/syscall.h>

#include "core/policy/host.h"
#include "core/sandbox/namespace/jail_filter.h"
#include "core/sandbox/namespace/trap/decode.h"
#include "core/sandbox/namespace/trap/thread.h"
#include "core/sandbox/namespace/trap/tracer.h"
#include "core/sandbox/process_list.h"
#include "core/util/clock.h"
#include "core/util/loop.h"

#define REVISIT_MS 50
/* The wait for a target is bounded, because a zombie or a parent in vfork never stops. */
#define ATTACH_LIMIT_MS 2000

/* The `state` of a trap: a system call that waits for its answer. */
struct notification {
	struct trap *trap;
	pid_t thread;		     /* The host's number for the caller. */
	struct allowed_exec allowed; /* For an exec, what is being decided. */
	bool is_held;		     /* The tracer will verify the exec. */
	pid_t attach_target;	     /* For a ptrace, the target as the debugger names it. */
	int64_t attach_deadline_ms;  /* For a ptrace, when the call goes ahead regardless. */
	bool is_delayed;	     /* It was not answered at once, and is in the jail's list. */
	LIST_ENTRY(notification) link;
};

static struct jail *jail_of(const struct trap *trap)
{
	return (struct jail *)trap->sandbox;
}

static void respond(const struct trap *trap, int code, uint32_t flags)
{
	struct seccomp_notif_resp response = { .id = trap->id, .error = -code, .flags = flags };

	/* This fails only if the thread was killed meanwhile. */
	TEMP_FAILURE_RETRY(ioctl(jail_of(trap)->traps, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

static void let_through(const struct trap *trap)
{
	const struct notification *pending = trap->state;
	struct tracer *tracer = jail_of(trap)->tracer;

	respond(trap, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
	if (tracer)
		tracer_note_continue(tracer, pending->thread);
}

static struct process *process_of(const struct trap *trap)
{
	return processes_get(jail_of(trap)->processes, trap->pid);
}

static bool is_unanswered(const struct trap *trap)
{
	return TEMP_FAILURE_RETRY(
		       ioctl(jail_of(trap)->traps, SECCOMP_IOCTL_NOTIF_ID_VALID, &trap->id)) == 0;
}

static bool has_fatal_signal(const struct notification *pending)
{
	const struct tracer *tracer = jail_of(pending->trap)->tracer;

	return tracer && tracer_has_fatal_signal(tracer, pending->thread);
}

bool watch_is_waiting(const struct trap *trap)
{
	const struct notification *pending = trap->state;

	return is_unanswered(trap) && !(pending->is_delayed && has_fatal_signal(pending));
}

bool watch_has_process(const struct trap *trap)
{
	return process_of(trap) != NULL;
}

static bool starts_line(const struct action *action)
{
	for (size_t i = 1; action->exec.role == ROLE_SHELL && i < action->exec.argv.count; i++) {
		const char *word = action->exec.argv.items[i];

		if (word[0] == '-' && word[1] != '-' && strchr(word, 'c'))
			return true;
	}
	return action->exec.role == ROLE_COMMAND;
}

void watch_hold(struct trap *trap)
{
	struct notification *pending = trap->state;
	struct tracer *tracer = jail_of(trap)->tracer;

	/* While the call waits, the thread's number cannot have been reused. */
	pending->is_held = tracer && is_unanswered(trap) &&
			   tracer_hold_exec(tracer, pending->thread, trap->pid);
	trap->action.exec.unchecked = !pending->is_held;
}

void watch_read_environment(const struct trap *trap, struct strlist *out)
{
	const struct notification *pending = trap->state;
	struct trapped_call call = { .thread = pending->thread };

	call_read_argv(&call, pending->allowed.environment, out);
}

void watch_allow(struct trap *trap, int64_t seq)
{
	struct notification *pending = trap->state;
	const struct action *action = &trap->action;
	struct process *process = action->type == ACTION_EXEC ? process_of(trap) : NULL;

	if (process)
		process_enter(process,
			      (struct process_context){
				      .command = seq,
				      .author = action->covered && action->by_user ==
									   trap->context.by_user
							? trap->context.author
							: seq,
				      .line = trap->context.line    ? trap->context.line
					      : starts_line(action) ? seq
								    : 0,
				      .relayed_input = trap->context.relayed_input,
				      .server = trap->context.server,
				      .role = action->exec.role,
				      .covered = action->covered || action->housekeeping ||
						 action->exec.role == ROLE_COMMAND,
				      .housekeeping = action->housekeeping,
				      .by_user = action->by_user,
			      });
	pending->allowed.seq = seq;
	let_through(trap);
}

void watch_return(const struct trap *trap, int code)
{
	respond(trap, code, 0);
}

void watch_tell(const struct trap *trap, const char *line)
{
	const struct process *process = process_of(trap);

	/* A stray line would spoil an assistant's own screen, and no model would read it. */
	if (process)
		process_tell(process, line,
			     process->context.role != ROLE_ASSISTANT ||
				     trap->action.type == ACTION_EXEC ||
				     trap->action.type == ACTION_WRITE);
}

void watch_release(struct trap *trap)
{
	struct notification *pending = trap->state;
	struct jail *jail = jail_of(trap);

	if (pending->is_delayed)
		LIST_REMOVE(pending, link);
	if (jail->current == pending)
		jail->current = NULL;
	if (pending->is_held) {
		pending->allowed.real_path = xstrdup(trap->action.exec.real_path);
		pending->allowed.argv = trap->action.exec.argv;
		trap->action.exec.argv = (struct strlist){ 0 };
		tracer_await_exec(jail->tracer, &pending->allowed);
	} else {
		free(pending->allowed.named);
	}
	free(pending);
}

/* Frees a trap that never reached the hooks. */
static void discard(struct trap *trap)
{
	watch_release(trap);
	action_free(&trap->action);
	close_fd(&trap->socket);
	free(trap);
}

void watch_attribute(struct trap *trap, const struct process *process)
{
	trap->pid = process->pid;
	trap->context = process->context;
	trap->action.pid = process->jail_pid;
	trap->action.command = process->context.command;
	trap->action.by_assistant = trap->context.role == ROLE_ASSISTANT;
	trap->action.by_user = trap->context.by_user;
	trap->action.housekeeping = trap->context.housekeeping;
}

/* Every connect is trapped, so the process is tracked unless it has ended. */
bool watch_find_peer(struct sandbox *sandbox, int socket, struct trap *trap)
{
	const struct process *process;
	struct ucred peer;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
		return false;
	process = processes_get(((struct jail *)sandbox)->processes, peer.pid);
	if (!process)
		return false;
	trap->sandbox = sandbox;
	watch_attribute(trap, process);
	return true;
}

static enum decoded decode(struct trap *trap, const struct seccomp_notif *notice)
{
	struct jail *jail = jail_of(trap);
	struct notification *pending = trap->state;
	scoped_free char *root_path = jail->nests ? xasprintf("/proc/%u/root", notice->pid) : NULL;
	scoped_fd int own_root = root_path ? open(root_path, O_PATH | O_CLOEXEC) : -1;
	scoped_free char *refused = jail_filter_refused_name(notice->data.nr);
	struct trapped_call call = {
		.number = notice->data.nr,
		.thread = (pid_t)notice->pid,
		.process = processes_find(jail->processes, (pid_t)notice->pid),
		.root = own_root >= 0 ? own_root : jail->sandbox.root,
		.spec = &jail->spec,
	};

	memcpy(call.arguments, notice->data.args, sizeof(call.arguments));
	if (call.number == SYS_exit_group) {
		if (call.process)
			call.process->exit_code = (int)(call.arguments[0] & 0xff);
		return DECODED_NOTHING;
	}
	if (!call.process)
		return DECODED_FAILURE;
	watch_attribute(trap, call.process);
	if (tracer_would_adopt(jail->tracer, pending->thread) && is_unanswered(trap))
		tracer_adopt(jail->tracer, pending->thread, trap->pid);
	if (refused) {
		jail->hooks.refused(jail->hooks.context, trap, refused);
		errno = EPERM;
		return DECODED_FAILURE;
	}
	if (call.number == SYS_execve || call.number == SYS_execveat)
		return decode_exec(&trap->action, &pending->allowed, &call, &jail->assistant);
	if (call.number == SYS_listen) {
		trap->action.type = ACTION_CONNECT;
		trap->action.net.port = decode_listen(&call);
		if (trap->action.net.port)
			jail->hooks.listens(jail->hooks.context, trap);
		return DECODED_NOTHING;
	}
	if (call.number == SYS_connect || call.number == SYS_sendto || call.number == SYS_sendmsg ||
	    call.number == SYS_sendmmsg)
		return decode_connect(&trap->action, &call, &trap->socket, &trap->address);
	return decode_write(&trap->action, &call);
}

static void delay(struct jail *jail, struct notification *pending)
{
	pending->is_delayed = true;
	LIST_INSERT_HEAD(&jail->delayed, pending, link);
	loop_soon(jail->revisit, REVISIT_MS);
}

static bool awaits_target(struct jail *jail, const struct notification *pending)
{
	return clock_steady_ms() < pending->attach_deadline_ms && is_unanswered(pending->trap) &&
	       tracer_release_target(jail->tracer, pending->thread, pending->attach_target);
}

static void on_revisit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct jail *jail = context;

	for (struct notification *pending = LIST_FIRST(&jail->delayed), *next; pending;
	     pending = next) {
		next = LIST_NEXT(pending, link);
		if (pending->attach_target && !awaits_target(jail, pending)) {
			let_through(pending->trap);
			discard(pending->trap);
		} else if (is_unanswered(pending->trap)) {
			/* The thread dies on its way back, so it never sees this result. */
			if (has_fatal_signal(pending) && tracer_interrupt(pending->thread))
				respond(pending->trap, ERESTARTNOINTR, 0);
			loop_soon(jail->revisit, REVISIT_MS);
		}
	}
}

/* The tracer detaches from the debugger's target, and the kernel then decides on the attach. */
static void on_ptrace(struct jail *jail, struct notification *pending,
		      const struct seccomp_data *call)
{
	if (call->args[0] != PTRACE_TRACEME) {
		pending->attach_target = (pid_t)call->args[1];
		pending->attach_deadline_ms = clock_steady_ms() + ATTACH_LIMIT_MS;
	}
	if (pending->attach_target && awaits_target(jail, pending)) {
		delay(jail, pending);
		return;
	}
	/*
	 * A thread is detached at a stop, which it cannot reach in this call, so the call restarts.
	 */
	if (call->args[0] == PTRACE_TRACEME && tracer_release(jail->tracer, pending->thread))
		respond(pending->trap, ERESTARTNOINTR, 0);
	else
		let_through(pending->trap);
	discard(pending->trap);
}

/*
 * On Ctrl-Z, a full-screen program sends SIGTSTP to its group and waits for SIGCONT. The group of a
 * session's leader has no shell above it, so the kernel drops the first, and nobody sends the
 * second.
 */
static void on_suspend(const struct jail *jail, struct notification *pending)
{
	scoped_free char *status = xasprintf("/proc/%d/status", pending->thread);
	pid_t group = (pid_t)read_labelled_number(AT_FDCWD, status, "NSpgid:");
	bool has_no_shell = group > 1 &&
			    group == (pid_t)read_labelled_number(AT_FDCWD, status, "NSsid:") &&
			    is_unanswered(pending->trap);

	if (has_no_shell && !jail->stopped.count) {
		/* The call is skipped, because SIGTSTP would cancel a pending SIGCONT. */
		respond(pending->trap, 0, 0);
		kill(-group, SIGCONT);
	} else {
		let_through(pending->trap);
	}
	discard(pending->trap);
}

static void on_ready(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct jail *jail = context;
	struct pollfd state[] = { { fd, POLLIN, 0 },
				  { processes_ends(jail->processes), POLLIN, 0 } };
	struct seccomp_notif notice = { 0 };
	struct notification *pending;
	struct trap *trap;
	enum decoded result;

	/* SECCOMP_IOCTL_NOTIF_RECV blocks, and the loop reports a hang-up as readable. */
	if (poll(state, ARRAY_SIZE(state), 0) > 0 && (state[0].revents & POLLHUP))
		event_del(jail->trap_ready);
	/* A command's exit must be recorded before the next command's actions. */
	if (state[1].revents)
		processes_report_ends(jail->processes);
	if (!(state[0].revents & POLLIN) || ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
		return;
	trap = xcalloc(1, sizeof(*trap));
	pending = xcalloc(1, sizeof(*pending));
	*pending = (struct notification){ .trap = trap, .thread = (pid_t)notice.pid };
	*trap = (struct trap){
		.socket = -1, .sandbox = &jail->sandbox, .id = notice.id, .state = pending
	};
	if (notice.data.nr == SYS_ptrace) {
		on_ptrace(jail, pending, &notice.data);
		return;
	}
	if (notice.data.nr == SYS_kill) {
		on_suspend(jail, pending);
		return;
	}
	result = decode(trap, &notice);
	/* If the thread died, its id may have been reused, and what was read may be another's. */
	if (result == DECODED_ACTION && is_unanswered(trap)) {
		jail->current = pending;
		jail->hooks.trapped(jail->hooks.context, trap);
		if (jail->current)
			delay(jail, pending);
		return;
	}
	if (result == DECODED_NOTHING && notice.data.nr == SYS_connect &&
	    trap->action.type == ACTION_CONNECT && address_is_loopback(&trap->address))
		jail->hooks.connects_inside(jail->hooks.context, trap->action.net.port);
	if (result == DECODED_NOTHING)
		let_through(trap);
	else
		respond(trap, errno ? errno : EPERM, 0);
	discard(trap);
}

void watch_begin(struct jail *jail, struct event_base *loop)
{
	jail->assistant.programs = &jail->spec.assistants;
	jail->assistant.started = jail->spec.starts_with_command || jail->has_setup;
	jail->trap_ready = loop_on_readable(loop, jail->traps, on_ready, jail);
	jail->revisit = evtimer_new(loop, on_revisit, jail);
	jail->processes =
		processes_new(loop, jail->init, jail->hooks.process_ended, jail->hooks.context);
	jail->tracer = tracer_new(loop, jail);
	jail_filter_wake_in_place(jail->traps);
}
