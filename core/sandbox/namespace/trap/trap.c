#include "core/sandbox/namespace/trap/trap.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "core/sandbox/namespace/seccomp.h"
#include "core/sandbox/namespace/trap/decode.h"
#include "core/sandbox/namespace/trap/registers.h"
#include "core/sandbox/namespace/trap/tracer.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/loop.h"

#define REVISIT_MS 50
/* A thread may never stop: a zombie, or the parent in a vfork. */
#define ATTACH_LIMIT_MS 2000

struct watch {
	int traps, root;
	struct watch_spec spec;
	struct event *ready;
	struct processes *processes;
	struct tracer *tracer;
	struct trap *current; /* The one just received, until it is freed. */
	LIST_HEAD(trap_list, trap) delayed;
	struct event *revisit;
	struct assistant assistant;
	struct watch_hooks hooks;
};

static void respond(const struct trap *trap, int code, uint32_t flags)
{
	struct seccomp_notif_resp response = { .id = trap->id, .error = -code, .flags = flags };

	/* This fails only if the thread was killed meanwhile. */
	TEMP_FAILURE_RETRY(ioctl(trap->watch->traps, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

static void let_through(const struct trap *trap)
{
	respond(trap, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
	if (trap->watch->tracer)
		tracer_note_continue(trap->watch->tracer, trap->thread);
}

static struct process *process_of(const struct trap *trap)
{
	return trap->watch && trap->watch->processes
		       ? processes_get(trap->watch->processes, trap->pid)
		       : NULL;
}

static bool is_unanswered(const struct trap *trap)
{
	return TEMP_FAILURE_RETRY(
		       ioctl(trap->watch->traps, SECCOMP_IOCTL_NOTIF_ID_VALID, &trap->id)) == 0;
}

static bool has_fatal_signal(const struct trap *trap)
{
	return trap->watch->tracer && tracer_has_fatal_signal(trap->watch->tracer, trap->thread);
}

bool trap_is_waiting(const struct trap *trap)
{
	return is_unanswered(trap) && !(trap->is_delayed && has_fatal_signal(trap));
}

bool trap_has_process(const struct trap *trap)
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

void trap_hold(struct trap *trap)
{
	/* While the call waits, the thread's number cannot have passed to a stranger. */
	trap->is_held = trap->watch->tracer && is_unanswered(trap) &&
			tracer_hold_exec(trap->watch->tracer, trap->thread, trap->pid);
	trap->action.exec.unchecked = !trap->is_held;
}

void trap_allow(struct trap *trap, int64_t seq)
{
	const struct action *action = &trap->action;
	struct process *process = action->type == ACTION_EXEC ? process_of(trap) : NULL;

	if (process)
		process_enter(process,
			      (struct context){
				      .command = seq,
				      .author = action->covered ? trap->context.author : seq,
				      .line = trap->context.line    ? trap->context.line
					      : starts_line(action) ? seq
								    : 0,
				      .role = action->exec.role,
				      .covered = action->covered || action->housekeeping ||
						 action->exec.role == ROLE_COMMAND,
				      .housekeeping = action->housekeeping,
			      });
	trap->claim.seq = seq;
	let_through(trap);
}

void trap_return(const struct trap *trap, int code)
{
	respond(trap, code, 0);
}

static void tell(const struct trap *trap, const char *line)
{
	const struct process *process = process_of(trap);

	/* An assistant draws its own screen, which a stray line would spoil and no model reads. */
	if (process)
		process_tell(process, line,
			     process->context.role != ROLE_ASSISTANT ||
				     !action_is_network(&trap->action));
}

void trap_explain(const struct trap *trap, const struct decision *decision)
{
	scoped_free char *line = action_refusal(&trap->action, decision);

	tell(trap, line);
}

void trap_tell(const struct trap *trap, const char *problem)
{
	scoped_free char *safe = escape_text(problem), *line = xasprintf("fumehood: %s", safe);

	tell(trap, line);
}

void trap_free(struct trap *trap)
{
	if (trap->is_delayed)
		LIST_REMOVE(trap, link);
	if (trap->watch && trap->watch->current == trap)
		trap->watch->current = NULL;
	if (trap->is_held) {
		trap->claim.real_path = xstrdup(trap->action.exec.real_path);
		trap->claim.argv = trap->action.exec.argv;
		trap->action.exec.argv = (struct strlist){ 0 };
		tracer_await_exec(trap->watch->tracer, &trap->claim);
	} else {
		free(trap->claim.named);
	}
	action_free(&trap->action);
	close_fd(&trap->socket);
	free(trap);
}

static enum decoded decode(struct trap *trap, const struct seccomp_notif *notice)
{
	struct watch *watch = trap->watch;
	scoped_free char *root_path =
		watch->spec.nests ? xasprintf("/proc/%u/root", notice->pid) : NULL;
	scoped_fd int own_root = root_path ? open(root_path, O_PATH | O_CLOEXEC) : -1;
	scoped_free char *refused = seccomp_filter_refused_name(notice->data.nr);
	struct call call = {
		.number = notice->data.nr,
		.thread = (pid_t)notice->pid,
		.process = processes_find(watch->processes, (pid_t)notice->pid),
		.root = own_root >= 0 ? own_root : watch->root,
		.workspace = watch->spec.workspace,
		.home = watch->spec.home,
		.forwarded = watch->spec.forwarded,
	};

	memcpy(call.arguments, notice->data.args, sizeof(call.arguments));
	if (call.number == SYS_exit_group) {
		if (call.process)
			call.process->exit_code = (int)(call.arguments[0] & 0xff);
		return DECODED_NOTHING;
	}
	if (!call.process)
		return DECODED_FAILURE;
	trap->pid = call.process->pid;
	trap->context = call.process->context;
	trap->action.pid = call.process->jail_pid;
	trap->action.command = call.process->context.command;
	trap->action.by_assistant = trap->context.role == ROLE_ASSISTANT;
	trap->action.housekeeping = trap->context.housekeeping;
	if (tracer_would_adopt(watch->tracer, trap->thread) && is_unanswered(trap))
		tracer_adopt(watch->tracer, trap->thread, trap->pid);
	if (refused) {
		watch->hooks.refused(watch->hooks.context, trap, refused);
		errno = EPERM;
		return DECODED_FAILURE;
	}
	if (call.number == SYS_execve || call.number == SYS_execveat)
		return decode_exec(&trap->action, &trap->claim, &call, &watch->assistant);
	if (call.number == SYS_listen) {
		trap->action.type = ACTION_CONNECT;
		trap->action.net.port = decode_listen(&call);
		if (trap->action.net.port)
			watch->hooks.listens(watch->hooks.context, trap);
		return DECODED_NOTHING;
	}
	if (call.number == SYS_connect || call.number == SYS_sendto || call.number == SYS_sendmsg ||
	    call.number == SYS_sendmmsg)
		return decode_connect(&trap->action, &call, &trap->socket, &trap->address);
	return decode_write(&trap->action, &call);
}

static void delay(struct trap *trap)
{
	trap->is_delayed = true;
	LIST_INSERT_HEAD(&trap->watch->delayed, trap, link);
	loop_soon(trap->watch->revisit, REVISIT_MS);
}

static bool awaits_target(const struct trap *trap)
{
	return clock_steady_ms() < trap->attach_deadline_ms && is_unanswered(trap) &&
	       tracer_release_target(trap->watch->tracer, trap->thread, trap->attach_target);
}

static void on_revisit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct watch *watch = context;

	for (struct trap *trap = LIST_FIRST(&watch->delayed), *next; trap; trap = next) {
		next = LIST_NEXT(trap, link);
		if (trap->attach_target && !awaits_target(trap)) {
			let_through(trap);
			trap_free(trap);
		} else if (is_unanswered(trap)) {
			/* The thread dies on its way back, so it never sees this result. */
			if (has_fatal_signal(trap) && tracer_interrupt(trap->thread))
				respond(trap, ERESTARTNOINTR, 0);
			loop_soon(watch->revisit, REVISIT_MS);
		}
	}
}

/* The kernel decides whether the debugger may attach, once we are out of its way. */
static void on_ptrace(struct trap *trap, const struct seccomp_data *call)
{
	if (call->args[0] != PTRACE_TRACEME) {
		trap->attach_target = (pid_t)call->args[1];
		trap->attach_deadline_ms = clock_steady_ms() + ATTACH_LIMIT_MS;
	}
	if (trap->attach_target && awaits_target(trap)) {
		delay(trap);
		return;
	}
	/* A thread is detached at a stop, which it cannot reach in this call. So it calls again. */
	if (call->args[0] == PTRACE_TRACEME && tracer_release(trap->watch->tracer, trap->thread))
		respond(trap, ERESTARTNOINTR, 0);
	else
		let_through(trap);
	trap_free(trap);
}

static void on_released(void *context)
{
	const struct watch *watch = context;

	event_active(watch->revisit, EV_TIMEOUT, 0);
}

static void on_exited(void *context, pid_t thread, int wait_status)
{
	const struct watch *watch = context;

	processes_note_exit(watch->processes, thread, wait_status);
}

static void on_found(void *context, const struct claim *claim, enum finding finding,
		     const struct strlist *ran)
{
	const struct watch *watch = context;

	watch->hooks.found(watch->hooks.context, claim, finding, ran);
}

static void on_ready(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct watch *watch = context;
	struct pollfd state[] = { { fd, POLLIN, 0 },
				  { processes_ends(watch->processes), POLLIN, 0 } };
	struct seccomp_notif notice = { 0 };
	struct trap *trap;
	enum decoded result;

	/* Receiving blocks, and the loop reports a hang-up as if it were input. */
	if (poll(state, ARRAY_SIZE(state), 0) > 0 && (state[0].revents & POLLHUP))
		event_del(watch->ready);
	/* The end of one command belongs before what the next one does. */
	if (state[1].revents)
		processes_report_ends(watch->processes);
	if (!(state[0].revents & POLLIN) || ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
		return;
	trap = xcalloc(1, sizeof(*trap));
	*trap = (struct trap){
		.watch = watch, .id = notice.id, .thread = (pid_t)notice.pid, .socket = -1
	};
	if (notice.data.nr == SYS_ptrace) {
		on_ptrace(trap, &notice.data);
		return;
	}
	result = decode(trap, &notice);
	/* If the thread died, its number may have passed on, and we read a stranger. */
	if (result == DECODED_ACTION && is_unanswered(trap)) {
		watch->current = trap;
		watch->hooks.trapped(watch->hooks.context, trap);
		if (watch->current)
			delay(watch->current);
		return;
	}
	if (result == DECODED_NOTHING)
		let_through(trap);
	else
		respond(trap, errno ? errno : EPERM, 0);
	trap_free(trap);
}

struct watch *watch_new(struct event_base *loop, const struct jail *jail, struct watch_spec spec,
			struct watch_hooks hooks)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));

	*watch = (struct watch){
		.traps = jail->fds[JAIL_TRAPS],
		.root = jail->fds[JAIL_ROOT],
		.spec = spec,
		.assistant.programs = &watch->spec.assistants,
		.ready = loop_on_readable(loop, jail->fds[JAIL_TRAPS], on_ready, watch),
		.processes =
			processes_new(loop, jail->init, spec.nests, hooks.ended, hooks.context),
		.tracer = tracer_new(
			loop, jail, spec.nests,
			(struct tracer_hooks){ on_found, on_exited, on_released, watch }),
		.revisit = evtimer_new(loop, on_revisit, watch),
		.hooks = hooks,
	};
	seccomp_filter_wake_in_place(watch->traps);
	return watch;
}

void watch_pause(struct watch *watch, bool paused)
{
	if (watch->tracer)
		tracer_pause(watch->tracer, paused);
}

void watch_let_go(struct watch *watch)
{
	loop_drop(&watch->revisit);
	tracer_free(watch->tracer);
	watch->tracer = NULL;
}

void watch_stop(struct watch *watch)
{
	loop_drop(&watch->ready);
	processes_free(watch->processes);
	watch->processes = NULL;
}
