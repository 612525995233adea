#include "core/supervisor/dispatch.h"

#include "core/supervisor/commands.h"
#include "core/supervisor/console.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/network.h"
#include "core/supervisor/ports.h"
#include "core/supervisor/watchdog.h"
#include "core/supervisor/workspace_helper.h"
#include "core/supervisor/writes.h"

static void on_trapped(void *context, struct trap *trap)
{
	struct dispatcher *self = context;

	/* A decoy that was just read changes the verdict, and a new token has to be redacted. */
	if (trap->action.type != ACTION_WRITE) {
		decoys_poll(self->decoys);
		workspace_helper_check_logins(self->helper);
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
		network_submit(self->network, trap);
		break;
	}
}

static void on_listens(void *context, const struct trap *trap)
{
	const struct dispatcher *self = context;

	ports_record_listener(network_ports(self->network), trap);
}

static void on_refused(void *context, const struct trap *trap, const char *call)
{
	const struct dispatcher *self = context;

	commands_record_refusal(self->commands, trap, call);
}

static void on_process_ended(void *context, int jail_pid, int code)
{
	const struct dispatcher *self = context;

	/* A read of a decoy has to be recorded while the detectors still know the process. */
	decoys_poll(self->decoys);
	commands_record_exit(self->commands, jail_pid, code);
}

static void on_exec_checked(void *context, const struct exec_check *check)
{
	const struct dispatcher *self = context;

	commands_record_check(self->commands, check);
}

static void on_command_ended(void *context, int command, int status)
{
	struct dispatcher *self = context;

	if (command) {
		consoles_end(self->consoles, command, status);
		return;
	}
	self->exit_status = status;
	event_base_loopbreak(self->loop);
}

void dispatch_start(struct dispatcher *self, struct sandbox *sandbox, const struct policy *policy,
		    const char *workspace)
{
	struct watch_spec spec = { workspace, network_forwarded_ports(self->network),
				   .home = policy_number(policy, KEY_READS, false) ? policy->home
										   : NULL };

	policy_texts(policy, KEY_PROGRAMS, &spec.assistants);
	sandbox_watch(sandbox, self->loop, spec,
		      (struct sandbox_hooks){ on_trapped, on_listens, on_refused, on_process_ended,
					      on_exec_checked, on_command_ended, self });
}
