#include "core/supervisor/hooks.h"

#include <signal.h>

#include "core/supervisor/passed_sockets.h"
#include "core/supervisor/published_ports.h"
#include "core/util/loop.h"

#define HANG_UP_AFTER_MS 500
#define KILL_AFTER_MS 2500

static void update_secrets(void *context)
{
	const struct supervisor *self = context;

	if (self->run.state != RUN_STARTING)
		network_poll_values(self->network);
}

static void on_recorded(void *context, const struct journal_event *event)
{
	const struct supervisor *self = context;

	status_feed_note_event(self->status, event);
	alerts_observe(self->alerts, event);
	network_observe(self->network, event);
	consoles_journal_grew(self->consoles);
}

static void on_record_failed(void *context)
{
	struct supervisor *self = context;

	run_handle(&self->run, RUN_ON_FAILURE);
}

static void on_kill_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *sandbox)
{
	sandbox_kill(sandbox);
}

/* An interactive shell ignores SIGTERM, but exits on SIGHUP. */
static void on_hang_up_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	const struct supervisor *self = context;
	const struct timeval delay = loop_duration(KILL_AFTER_MS);

	approvals_close(self->approvals);
	sandbox_signal(self->sandbox, SANDBOX_EVERY_PROCESS, SIGHUP);
	event_base_once(self->loop, -1, EV_TIMEOUT, on_kill_timer, self->sandbox, &delay);
}

static void freeze(const struct supervisor *self, bool frozen)
{
	sandbox_freeze(self->sandbox, run_is_frozen(&self->run));
	if (self->watchdog)
		watchdog_hold_clock(self->watchdog,
				    frozen && self->run.state == RUN_PAUSED_BY_USER);
	recorder_add(self->recorder, EVENT_OF(frozen ? EVENT_PAUSE : EVENT_UNPAUSE));
	if (!frozen)
		approvals_reconsider(self->approvals);
}

static void terminate(struct supervisor *self)
{
	const struct timeval delay = loop_duration(HANG_UP_AFTER_MS);

	if (self->run.holds)
		sandbox_freeze(self->sandbox, false);
	sandbox_signal(self->sandbox, SANDBOX_EVERY_PROCESS, SIGTERM);
	sandbox_signal(self->sandbox, SANDBOX_EVERY_PROCESS, SIGCONT);
	event_base_once(self->loop, -1, EV_TIMEOUT, on_hang_up_timer, self, &delay);
}

static void apply_effect(void *context, enum run_effect effect)
{
	struct supervisor *self = context;

	switch (effect) {
	case RUN_DO_NOTHING:
		break;
	case RUN_DO_FREEZE:
	case RUN_DO_THAW:
		freeze(self, effect == RUN_DO_FREEZE);
		break;
	case RUN_DO_HOLD:
		sandbox_freeze(self->sandbox, run_is_frozen(&self->run));
		break;
	case RUN_DO_TERMINATE:
		terminate(self);
		break;
	case RUN_DO_KILL:
		sandbox_kill(self->sandbox);
		break;
	}
}

static void on_signal(evutil_socket_t number UNUSED, short what UNUSED, void *run)
{
	run_handle(run, RUN_ON_STOP);
}

static void on_synced(void *context, const struct journal_event *event)
{
	struct supervisor *self = context;
	struct error err;

	if (event)
		recorder_add(self->recorder, event);
	else
		network_learn_values(self->network, true);
	if (writes_reload(self->writes, event, &err) < 0)
		recorder_notice(self->recorder, "%s", err.message);
}

static void on_helper_died(void *context, const struct error *why)
{
	struct supervisor *self = context;

	self->failure = xasprintf("%s, so the jail was stopped; 'fumehood resume' starts it again",
				  why->message);
	run_handle(&self->run, RUN_ON_FAILURE);
}

static void on_trapped(void *context, struct trap *trap)
{
	struct supervisor *self = context;

	/*
	 * A decoy that was just read changes the verdict. A login file that was just saved has
	 * tokens to redact, and may name a host that is then inspected.
	 */
	if (trap->action.type != ACTION_WRITE) {
		decoys_poll(self->decoys);
		workspace_helper_check_logins(self->helper);
		workspace_helper_check_servers(self->helper, &trap->action);
		network_find_inspected_ports(self->network);
	}
	switch (trap->action.type) {
	case ACTION_EXEC:
		watchdog_note_exec(self->watchdog);
		commands_submit(self->commands, trap);
		break;
	case ACTION_WRITE:
		writes_submit(self->writes, trap);
		break;
	case ACTION_CONNECT:
	case ACTION_HTTP:
		if (trap->action.net.path)
			passed_socket_connect(&self->plan, self->recorder, trap);
		else
			network_submit(self->network, trap);
		break;
	case ACTION_SIGN: /* These are asked for in messages, and are never trapped. */
	case ACTION_MCP:
		trap_return(trap, EPERM);
		trap_free(trap);
		break;
	}
}

static void on_listens(void *context, const struct trap *trap)
{
	const struct supervisor *self = context;

	offers_note_listen(self->offers, trap->action.net.port);
	network_record_listener(self->network, trap);
}

static void on_connects_inside(void *context, int port)
{
	const struct supervisor *self = context;

	if (!published_ports_have(network_published_ports(self->network), port))
		offers_note_connect(self->offers, port);
}

static void on_refused(void *context, const struct trap *trap, const char *call)
{
	const struct supervisor *self = context;

	commands_record_refusal(self->commands, trap, call);
}

static void on_process_ended(void *context, int jail_pid, int code)
{
	const struct supervisor *self = context;

	/* A read of a decoy has to be recorded while the detectors still know the process. */
	decoys_poll(self->decoys);
	commands_record_exit(self->commands, jail_pid, code);
}

static void on_exec_checked(void *context, const struct exec_check *check)
{
	const struct supervisor *self = context;

	commands_record_check(self->commands, check);
}

static void end_command(void *context, int command, int status)
{
	struct supervisor *self = context;

	if (command) {
		consoles_end(self->consoles, command, status);
		return;
	}
	self->exit_status = status;
	event_base_loopbreak(self->loop);
}

static void on_command_ended(void *context, int command, int status)
{
	struct supervisor *self = context;

	mcp_launches_end_command(network_mcp_launches(self->network), command, status, end_command,
				 self);
}

static void on_setup_ended(void *context, size_t step, int status)
{
	struct supervisor *self = context;

	setup_run_end(&self->setup, step, status);
}

void hooks_open_run(struct supervisor *self)
{
	self->run = (struct run){ apply_effect, .context = self };
	self->recorder = recorder_new(
		(struct recorder_hooks){ update_secrets, on_recorded, on_record_failed, self });
}

struct workspace_hooks hooks_for_workspace(struct supervisor *self)
{
	return (struct workspace_hooks){ on_synced, on_helper_died, self };
}

void hooks_watch_jail(struct supervisor *self)
{
	const struct policy *policy = &self->policy;
	struct watch_spec spec = { self->session->workspace, network_forwarded_ports(self->network),
				   .home = policy_number(policy, KEY_READS, false) ? policy->home
										   : NULL };

	/* What a try runs must not get the hosts and credentials of its session's assistant. */
	spec.starts_with_command = self->launch->origin_argv.count > 0;
	spec.plan = &self->plan;
	spec.inspected = network_inspected_ports(self->network);
	policy_texts(policy, KEY_PROGRAMS, &spec.assistants);
	sandbox_watch(self->sandbox, self->loop, spec,
		      (struct sandbox_hooks){ on_trapped, on_listens, on_connects_inside,
					      on_refused, on_process_ended, on_exec_checked,
					      on_command_ended, on_setup_ended, self });
	loop_on_signal(self->loop, SIGTERM, on_signal, &self->run);
	loop_on_signal(self->loop, SIGHUP, on_signal, &self->run);
	loop_on_signal(self->loop, SIGINT, on_signal, &self->run);
}
