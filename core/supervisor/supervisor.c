#include "core/supervisor/supervisor.h"

#include <signal.h>

#include "core/event/seal.h"
#include "core/policy/assistant.h"
#include "core/sandbox/stage.h"
#include "core/supervisor/approvals.h"
#include "core/supervisor/checkpoint_flusher.h"
#include "core/supervisor/checkpointer.h"
#include "core/supervisor/commands.h"
#include "core/supervisor/console.h"
#include "core/supervisor/control.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/logins.h"
#include "core/supervisor/network.h"
#include "core/supervisor/ports.h"
#include "core/supervisor/setup.h"
#include "core/supervisor/watchdog.h"
#include "core/supervisor/workspace.h"
#include "core/supervisor/workspace_helper.h"
#include "core/supervisor/writes.h"
#include "core/util/loop.h"
#include "core/workspace/checkpoints.h"

#define WORKER_THREADS 8
#define HANG_UP_AFTER_MS 500
#define KILL_AFTER_MS 2500
#define STATUS_FAILED 125
#define STATUS_TIMED_OUT 124

static void update_secrets(void *context)
{
	const struct supervisor *supervisor = context;

	if (supervisor->run.state != RUN_STARTING)
		network_poll_values(supervisor->network);
}

static void on_recorded(void *context, const struct journal_event *event)
{
	const struct supervisor *supervisor = context;

	alerts_observe(supervisor->alerts, event);
	consoles_journal_grew(supervisor->consoles);
}

static void on_record_failed(void *context)
{
	struct supervisor *supervisor = context;

	run_handle(&supervisor->run, RUN_ON_FAILURE);
}

static void on_kill_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *sandbox)
{
	sandbox_kill(sandbox);
}

/* An interactive shell ignores SIGTERM, but exits on SIGHUP. */
static void on_hang_up_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	const struct supervisor *supervisor = context;
	const struct timeval delay = loop_duration(KILL_AFTER_MS);

	approvals_close(supervisor->approvals);
	sandbox_signal(supervisor->sandbox, SANDBOX_EVERY_PROCESS, SIGHUP);
	event_base_once(supervisor->loop, -1, EV_TIMEOUT, on_kill_timer, supervisor->sandbox,
			&delay);
}

static void freeze(const struct supervisor *supervisor, bool frozen)
{
	sandbox_freeze(supervisor->sandbox, frozen);
	recorder_add(supervisor->recorder, EVENT_OF(frozen ? EVENT_PAUSE : EVENT_UNPAUSE));
	if (!frozen)
		approvals_reconsider(supervisor->approvals);
}

static void terminate(struct supervisor *supervisor, bool is_frozen)
{
	const struct timeval delay = loop_duration(HANG_UP_AFTER_MS);

	sandbox_signal(supervisor->sandbox, SANDBOX_EVERY_PROCESS, SIGTERM);
	if (is_frozen)
		freeze(supervisor, false);
	sandbox_signal(supervisor->sandbox, SANDBOX_EVERY_PROCESS, SIGCONT);
	event_base_once(supervisor->loop, -1, EV_TIMEOUT, on_hang_up_timer, supervisor, &delay);
}

static void apply_effect(void *context, enum run_effect effect)
{
	struct supervisor *supervisor = context;

	switch (effect) {
	case RUN_DO_NOTHING:
		break;
	case RUN_DO_FREEZE:
	case RUN_DO_THAW:
		freeze(supervisor, effect == RUN_DO_FREEZE);
		break;
	case RUN_DO_TERMINATE:
	case RUN_DO_THAW_AND_TERMINATE:
		terminate(supervisor, effect == RUN_DO_THAW_AND_TERMINATE);
		break;
	case RUN_DO_KILL:
		sandbox_kill(supervisor->sandbox);
		break;
	}
}

static void on_signal(evutil_socket_t number UNUSED, short what UNUSED, void *run)
{
	run_handle(run, RUN_ON_STOP);
}

static void on_trapped(void *context, struct trap *trap)
{
	struct supervisor *supervisor = context;

	if (trap->action.type != ACTION_WRITE) {
		decoys_poll(supervisor->decoys);
		workspace_helper_check_logins(supervisor->helper);
	}
	switch (trap->action.type) {
	case ACTION_EXEC:
		watchdog_note_exec(supervisor->watchdog);
		commands_submit(supervisor->commands, trap);
		break;
	case ACTION_WRITE:
		writes_submit(supervisor->writes, trap);
		break;
	case ACTION_CONNECT:
	case ACTION_HTTP:
		network_submit(supervisor->network, trap);
		break;
	}
}

static void on_listens(void *context, const struct trap *trap)
{
	const struct supervisor *supervisor = context;

	ports_record_listener(network_ports(supervisor->network), trap);
}

static void on_refused(void *context, const struct trap *trap, const char *call)
{
	const struct supervisor *supervisor = context;

	commands_record_refusal(supervisor->commands, trap, call);
}

static void on_process_ended(void *context, int jail_pid, int code)
{
	const struct supervisor *supervisor = context;

	/* A read of a decoy has to be recorded while the detectors still know the process. */
	decoys_poll(supervisor->decoys);
	commands_record_exit(supervisor->commands, jail_pid, code);
}

static void on_exec_checked(void *context, const struct exec_check *check)
{
	const struct supervisor *supervisor = context;

	commands_record_check(supervisor->commands, check);
}

static void on_command_ended(void *context, int command, int status)
{
	struct supervisor *supervisor = context;

	if (command) {
		consoles_end(supervisor->consoles, command, status);
		return;
	}
	supervisor->status = status;
	event_base_loopbreak(supervisor->loop);
}

static void before_output(void *context)
{
	const struct supervisor *supervisor = context;

	workspace_helper_check_logins(supervisor->helper);
}

static void before_input(void *context)
{
	const struct supervisor *supervisor = context;

	network_learn_values(supervisor->network, false);
}

static int open_checkpoints(struct supervisor *self, struct error *err)
{
	if (flusher_open(&self->flusher, self->loop, self->session->dir, !self->launch->resume,
			 err) < 0 ||
	    saver_open(&self->saver, self->loop,
		       (struct saver_spec){ &self->overlay, self->view, self->recorder,
					    self->alerts, self->flusher },
		       err) < 0)
		return -1;
	self->checkpointer =
		checkpointer_new(self->loop, &self->overlay, self->redactor, self->saver,
				 policy_number(&self->policy, KEY_FILES_GATE, true));
	return 0;
}

/* Creates the modules that give the jail's commands and writes their verdicts. */
static int open_actions(struct supervisor *self, struct error *err)
{
	self->verdicts =
		verdicts_new(&self->policy, self->redactor, self->session, self->launch->ask);
	self->approvals = approvals_new(self->loop, self->verdicts, self->recorder, self->redactor,
					&self->run);
	decoys_watch(self->decoys, self->loop, self->recorder, self->verdicts);
	self->commands = commands_new((struct commands_spec){
		&self->policy, &self->overlay, self->sandbox->root, self->redactor, self->recorder,
		self->alerts, self->approvals, self->checkpointer });
	self->renamer = (struct dir_renamer){ &self->policy,	   &self->overlay,    &self->plan,
					      self->sandbox->root, self->view,	      self->workers,
					      self->approvals,	   self->checkpointer };
	return writes_open(&self->writes,
			   (struct writes_spec){ self->loop, &self->overlay, self->recorder,
						 self->approvals, self->checkpointer,
						 &self->renamer },
			   err);
}

static void start_watchdog(struct supervisor *self)
{
	const struct disk_quota_spec disk = { self->session->dir, &self->plan, self->workers,
					      self->launch->resume != NULL };

	self->watchdog = watchdog_new(
		(struct watchdog_spec){ self->loop, self->sandbox, &self->limits, &self->cgroup,
					self->recorder, self->alerts, &self->run, disk });
}

/* The command waits at its exec until the loop runs. */
static int spawn_first_command(struct supervisor *self, struct peer *client, struct error *err)
{
	const struct launch *launch = self->launch;
	const struct winsize size = { .ws_col = launch->columns, .ws_row = launch->rows };
	scoped_strlist argv = { 0 };

	self->consoles = consoles_new((struct consoles_spec){
		self->loop, self->sandbox, self->session, &self->environment, self->redactor,
		self->alerts, &self->run, &self->seals, before_output, before_input, self });
	assistant_command(&self->policy, &launch->argv, launch->solo, &argv);
	return consoles_spawn(self->consoles, client, &argv, launch->terminal ? &size : NULL, err);
}

static int start(struct supervisor *supervisor, struct peer *first, struct error *err)
{
	const struct launch *launch = supervisor->launch;
	struct event_base *loop = supervisor->loop;
	scoped_fd int starting UNUSED = session_mark_start(launch->workspace);

	if (setup_session(supervisor, err) < 0 || setup_jail(supervisor, err) < 0 ||

	    spawn_first_command(supervisor, first, err) < 0 ||
	    workspace_populate(supervisor, err) < 0 ||
	    workers_new(&supervisor->workers, loop, WORKER_THREADS, err) < 0 ||
	    open_checkpoints(supervisor, err) < 0 || open_actions(supervisor, err) < 0 ||
	    control_listen(supervisor->control, supervisor->session->dir, err) < 0)
		return -1;
	logins_populate(network_logins(supervisor->network), supervisor->sandbox->root,
			&supervisor->environment);
	start_watchdog(supervisor);
	supervisor->targets = (struct request_targets){ supervisor->consoles, supervisor->approvals,
							supervisor->verdicts, supervisor->recorder,
							&supervisor->run,     supervisor->writes,
							supervisor->network,  supervisor->sandbox,
							supervisor->view };
	setup_watch(supervisor,
		    (struct sandbox_hooks){ on_trapped, on_listens, on_refused, on_process_ended,
					    on_exec_checked, on_command_ended, supervisor });
	loop_on_signal(loop, SIGTERM, on_signal, &supervisor->run);
	loop_on_signal(loop, SIGHUP, on_signal, &supervisor->run);
	loop_on_signal(loop, SIGINT, on_signal, &supervisor->run);
	if (setup_announce(supervisor, err) < 0 ||
	    workspace_helper_follow(supervisor->helper, loop, err) < 0)
		return -1;
	return network_begin(supervisor->network,
			     (struct network_runtime){ supervisor->approvals, supervisor->alerts,
						       supervisor->redactor, supervisor->decoys,
						       &supervisor->environment },
			     err);
}

static _Noreturn void give_up(struct supervisor *supervisor, int client, const struct error *why)
{
	scoped_wire wire = { .fd = client };
	struct error ignored;

	sandbox_wait(supervisor->sandbox);
	cgroup_close(&supervisor->cgroup);
	if (supervisor->session)
		session_unlock(supervisor->session, SESSION_RUNNING);
	if (supervisor->session && !supervisor->launch->resume)
		session_remove(supervisor->session, &ignored);
	workspace_helper_abort(supervisor->helper);
	ipc_add_reply(&wire, &(struct ipc_reply){ .error = why->message });
	wire_flush(&wire);
	_exit(STATUS_FAILED);
}

static void wind_down(struct supervisor *supervisor)
{
	struct error ignored;

	run_handle(&supervisor->run, RUN_ON_COMMAND_EXIT);
	workspace_helper_unfollow(supervisor->helper);
	network_wind_down(supervisor->network);
	sandbox_wait(supervisor->sandbox);
	run_handle(&supervisor->run, RUN_ON_JAIL_EXIT);
	decoys_poll(supervisor->decoys);
	control_stop_listening(supervisor->control);
	consoles_drain(supervisor->consoles);
	approvals_close(supervisor->approvals);
	workers_free(supervisor->workers);
	watchdog_close(supervisor->watchdog);
	cgroup_close(&supervisor->cgroup);
	workspace_helper_finish(supervisor->helper);

	sandbox_unwatch(supervisor->sandbox);
	writes_close(supervisor->writes);
	network_close(supervisor->network);
	checkpointer_close(supervisor->checkpointer);
	saver_close(supervisor->saver);

	stage_drop_scratch(supervisor->session->dir, &ignored);
}

/* The kernel frees all that the overlays have cached, for which no client has to wait. */
static void unmount(struct supervisor *supervisor)
{
	close_fd(&supervisor->view);
	sandbox_free(supervisor->sandbox);
	supervisor->sandbox = NULL;
	session_unlock(supervisor->session, SESSION_MOUNTS);
}

static void record_end(struct supervisor *supervisor)
{
	const struct session *session = supervisor->session;

	seal_add_whole_file(&supervisor->seals, session->dir, BASES_LOG);
	seal_add_whole_file(&supervisor->seals, session->dir, CHECKPOINTS_LOG);
	recorder_add(supervisor->recorder,
		     EVENT_OF(EVENT_END, .end = { session->status, supervisor->seals }));
	seals_free(&supervisor->seals);
}

/* Closes the journal and tells the clients. Returns whether one of the first command heard it. */
static bool conclude(struct supervisor *supervisor)
{
	struct session *session = supervisor->session;
	struct ipc_end end = { .remove = supervisor->launch->remove };
	struct digest head;
	struct error err;

	session->status = supervisor->failure || recorder_failure(supervisor->recorder)
				  ? STATUS_FAILED
			  : supervisor->run.cause == RUN_CAUSE_TIMEOUT ? STATUS_TIMED_OUT
								       : supervisor->status;
	session->ended = true;
	alerts_flush(supervisor->alerts);
	record_end(supervisor);
	head = *journal_head(supervisor->journal);
	end.failure = supervisor->failure ?: recorder_failure(supervisor->recorder);
	if (journal_close(supervisor->journal, &err) < 0 || session_save(session, &err) < 0)
		end.failure = end.failure ?: err.message;
	end.hash = head.hex;
	end.status = end.failure ? STATUS_FAILED : session->status;
	if (supervisor->run.cause == RUN_CAUSE_TIMEOUT)
		end.cause = "its time was up (limits.time)";
	else if (supervisor->run.cause == RUN_CAUSE_ALERT)
		end.cause = "an alert stopped it; 'fumehood alerts' says which";
	session_unlock(session, SESSION_JOURNAL);
	session_unlock(session, SESSION_RUNNING);
	return control_close(supervisor->control,
			     &(struct ipc_notice){ .type = NOTICE_END, .end = end });
}

static struct event_base *new_loop(void)
{
	struct event_config *config = event_config_new();
	struct event_base *loop;

	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
	/* Under epoll, a trap would wake us on another core than the one that its caller leaves
	 * idle. */
	event_config_avoid_method(config, "epoll");
	loop = event_base_new_with_config(config);
	event_config_free(config);
	return loop;
}

void supervisor_run(const struct launch *launch, int client)
{
	struct supervisor supervisor = {
		.launch = launch, .view = -1, .first_client = client, .loop = new_loop()
	};
	struct error err;
	bool is_heard, may_stay;

	if (!supervisor.loop) {
		error_errno(&err, "start the supervisor's event loop");
		give_up(&supervisor, client, &err);
	}
	supervisor.run = (struct run){ apply_effect, .context = &supervisor };
	supervisor.recorder = recorder_new((struct recorder_hooks){
		update_secrets, on_recorded, on_record_failed, &supervisor });
	supervisor.control = control_new(supervisor.loop, &supervisor.targets);
	if (start(&supervisor, control_adopt(supervisor.control, client), &err) < 0)
		give_up(&supervisor, client, &err);
	event_base_dispatch(supervisor.loop);
	wind_down(&supervisor);
	is_heard = conclude(&supervisor);
	unmount(&supervisor);
	/* A client that hears of the end removes the session itself, after the user's review. */
	may_stay = !launch->remove ||
		   (is_heard ? launch->terminal : !workspace_helper_discard(supervisor.helper));
	if (may_stay)
		flusher_finish(supervisor.flusher);
	/* A thread may still be waiting for a resolver. */
	_exit(0);
}
