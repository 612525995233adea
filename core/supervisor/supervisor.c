#include "core/supervisor/supervisor.h"
#include "core/supervisor/confinement.h"

#include <signal.h>
#include <sys/resource.h>

#include "core/event/journal.h"
#include "core/policy/assistant.h"
#include "core/policy/remembered.h"
#include "core/sandbox/etc.h"
#include "core/sandbox/stage.h"
#include "core/setup/resource_limits.h"
#include "core/supervisor/commands.h"
#include "core/supervisor/control.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/dispatch.h"
#include "core/supervisor/environment.h"
#include "core/supervisor/logins.h"
#include "core/supervisor/network.h"
#include "core/supervisor/run_files.h"
#include "core/supervisor/start_events.h"
#include "core/supervisor/watchdog.h"
#include "core/supervisor/workspace_helper.h"
#include "core/supervisor/writes.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/workspace/checkpoints.h"

#define WORKER_THREADS 8
#define HANG_UP_AFTER_MS 500
#define KILL_AFTER_MS 2500
#define STATUS_FAILED 125
#define STATUS_TIMED_OUT 124

struct supervisor {
	const struct launch *launch;
	struct session *session;
	struct policy policy;
	json_t *recorded_policy; /* For the `start` event. */
	struct journal *journal;
	struct known_values values;
	struct redactor *redactor; /* Everything that is stored passes through it. */
	struct overlay overlay;
	struct sandbox *sandbox;
	struct mount_plan plan;
	struct limits limits;
	struct cgroup cgroup;
	struct strlist environment; /* Every command in the jail starts with it. */
	struct strlist credential_names;
	int view; /* The workspace as the jail sees it. */

	struct event_base *loop;
	struct workers *workers;
	struct writes *writes;
	struct dir_renamer renamer;
	struct request_targets targets;
	struct dispatcher dispatcher;
	struct saver *saver;
	struct watchdog *watchdog;
	struct workspace_helper *helper;
	struct decoys *decoys;
	struct recorder *recorder;
	struct alerts *alerts;
	struct verdicts *verdicts;
	struct control *control;
	struct consoles *consoles;
	struct seal_list seals; /* For the `end` event. */
	struct approvals *approvals;
	struct commands *commands;
	struct network *network;
	struct checkpointer *checkpointer;
	struct flusher *flusher;

	struct run run;
	char *failure; /* Set if the workspace helper has died. */
};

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

static void on_update_tokens(void *context)
{
	const struct supervisor *supervisor = context;

	logins_update(network_logins(supervisor->network));
}

static int on_replace_tokens(void *context, const char *path, const struct buffer *before,
			     struct buffer *content, struct helper_done *reply, struct error *err)
{
	struct logins *logins = network_logins(((struct supervisor *)context)->network);
	const struct login_source *source = logins_of_file(logins, path);
	struct login_file_outcome outcome = { 0 };

	if (!source)
		return error_set(err, "no login uses this file");
	if (logins_redact(logins, source, before, content, &outcome, err) < 0)
		return -1;
	reply->changes_vault = outcome.changes_vault;
	reply->has_unnamed = outcome.has_unnamed;
	reply->is_void = outcome.is_void;
	return 0;
}

static void reload_or_notify(struct supervisor *supervisor, const struct journal_event *event)
{
	struct error err;

	if (writes_reload(supervisor->writes, event, &err) < 0)
		recorder_notice(supervisor->recorder, "%s", err.message);
}

static void on_sync_event(void *context, const struct journal_event *event)
{
	struct supervisor *supervisor = context;

	recorder_add(supervisor->recorder, event);
	reload_or_notify(supervisor, event);
}

static void on_sync_barrier(void *context)
{
	struct supervisor *supervisor = context;

	network_learn_values(supervisor->network, true);
	reload_or_notify(supervisor, NULL);
}

static void on_helper_died(void *context, const struct error *why)
{
	struct supervisor *supervisor = context;

	supervisor->failure = xasprintf(
		"%s, so the jail was stopped; 'fumehood resume' starts it again", why->message);
	run_handle(&supervisor->run, RUN_ON_FAILURE);
}

static int prepare_session(struct supervisor *self, int client, struct error *err)
{
	const struct workspace_hooks hooks = { on_update_tokens, on_replace_tokens, on_sync_event,
					       on_sync_barrier,	 on_helper_died,    self };

	if (workspace_helper_start(&self->helper, self->launch, self->recorder, hooks, err) < 0 ||
	    run_files_open_session(&self->session, self->launch, err) < 0 ||
	    workspace_helper_prepare(self->helper, self->session->id, client, &self->policy,
				     &self->plan, err) < 0 ||
	    remembered_load(&self->policy, self->session, err) < 0 ||
	    run_files_open(self->session, &self->overlay, &self->journal, err) < 0)
		return -1;
	strlist_extend(&self->plan.layers, &self->overlay.snapshot.layers);
	return 0;
}

static int build_jail(struct supervisor *self, struct error *err)
{
	const char *workspace = self->session->workspace, *cwd = self->launch->cwd;
	struct sandbox_spec spec = {
		.plan = &self->plan,
		.session_path = self->session->path,
		.workspace = workspace,
		.cwd = cwd && path_beneath(cwd, workspace) ? cwd : workspace,
		.cgroup = &self->cgroup,
		.trap_writes = policy_number(&self->policy, KEY_FILES_GATE, true),
		.trap_reads = policy_number(&self->policy, KEY_READS, false),
		.nests = policy_number(&self->policy, KEY_USER_NAMESPACES, false),
	};
	struct strlist *variables = &self->environment;

	etc_add_account(&self->plan);
	if (resource_limits_resolve(&spec.limits, &self->cgroup, &self->policy, self->session->dir,
				    workspace_helper_pid(self->helper), err) < 0 ||
	    sandbox_start(&self->sandbox, &spec, err) < 0 ||
	    sandbox_await_network(self->sandbox, err) < 0)
		return -1;
	self->limits = spec.limits;
	/* Each of the jail's processes and connections costs the supervisor a descriptor. */
	process_raise_file_limit();
	/* From here on the supervisor holds secrets, which a core dump would put on disk. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	environment_list(variables, &self->policy, self->launch, self->session->id);
	if (network_start(&self->network,
			  (struct network_spec){ self->loop, &self->policy, self->session,
						 self->sandbox, self->helper, self->recorder,
						 &self->values },
			  err) < 0)
		return -1;
	/* Every other process has been started by now, and no command runs in the jail yet. */
	if (confine_supervisor(err) < 0 || redactor_open(&self->redactor, &self->values, err) < 0 ||
	    decoys_plant(&self->decoys, &self->policy, &self->plan, self->session->dir,
			 &self->values, err) < 0 ||
	    network_configure(self->network, variables, err) < 0)
		return -1;
	recorder_attach(self->recorder, self->journal, self->redactor);
	self->alerts = alerts_new(&self->policy, self->redactor, self->recorder, &self->run,
				  self->launch->ask);
	self->recorded_policy = policy_to_json(&self->policy);
	if (sandbox_await_root(self->sandbox, err) < 0 ||
	    network_populate(self->network, variables, err) < 0)
		return -1;
	decoys_add_variables(self->decoys, variables);
	environment_finish(variables);
	self->view = file_open_beneath(self->sandbox->root, workspace + 1, O_PATH | O_DIRECTORY, 0);
	return self->view < 0 ? error_errno(err, "open the jail's workspace") : 0;
}

static int populate_home(struct supervisor *self, struct error *err)
{
	const struct credential_list *credentials = &network_keyring(self->network)->credentials;
	scoped_strlist placeholders = { 0 };

	for (size_t i = 0; i < credentials->count; i++) {
		strlist_add(&self->credential_names, credentials->items[i].name);
		strlist_add(&placeholders, credentials->items[i].placeholder);
	}
	if (workspace_helper_populate(self->helper,
				      &(struct helper_populate){ self->environment,
								 self->credential_names,
								 placeholders },
				      self->sandbox->root, self->view, err) < 0)
		return -1;
	/* The files that were copied without their secrets are new sources of values. */
	network_learn_values(self->network, false);
	return 0;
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

static void watch_jail(struct supervisor *self)
{
	self->dispatcher = (struct dispatcher){ self->loop,	self->commands,	       self->writes,
						self->network,	self->consoles,	       self->decoys,
						self->watchdog, .helper = self->helper };
	dispatch_start(&self->dispatcher, self->sandbox, &self->policy, self->session->workspace);
}

static int record_start(struct supervisor *self, struct error *err)
{
	const struct launch *launch = self->launch;
	const struct start_events_spec spec = {
		launch,	     self->session, &self->policy,	     self->recorded_policy,
		&self->plan, &self->limits, &self->credential_names, self->consoles
	};

	if ((launch->resume && launch->name &&
	     session_rename(self->session, launch->name, err) < 0) ||
	    start_events_record(self->recorder, &spec, err) < 0)
		return -1;
	run_handle(&self->run, RUN_ON_START);
	recorder_release_notices(self->recorder);
	return run_files_save_session(self->session, launch, self->redactor, err);
}

static int start(struct supervisor *supervisor, struct peer *first, struct error *err)
{
	const struct launch *launch = supervisor->launch;
	struct event_base *loop = supervisor->loop;
	scoped_fd int starting UNUSED = session_mark_start(launch->workspace);

	if (prepare_session(supervisor, first->wire.fd, err) < 0 ||
	    build_jail(supervisor, err) < 0 || spawn_first_command(supervisor, first, err) < 0 ||
	    populate_home(supervisor, err) < 0 ||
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
	watch_jail(supervisor);
	loop_on_signal(loop, SIGTERM, on_signal, &supervisor->run);
	loop_on_signal(loop, SIGHUP, on_signal, &supervisor->run);
	loop_on_signal(loop, SIGINT, on_signal, &supervisor->run);
	if (record_start(supervisor, err) < 0 ||
	    workspace_helper_follow(supervisor->helper, loop, err) < 0)
		return -1;
	return network_begin(supervisor->network,
			     (struct network_runtime){ supervisor->approvals, supervisor->alerts,
						       supervisor->redactor, supervisor->decoys,
						       &supervisor->environment },
			     err);
}

static _Noreturn void abort_start(struct supervisor *supervisor, int client,
				  const struct error *why)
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

static void close_modules(struct supervisor *supervisor)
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

/* The kernel is slow to free what the overlays have cached, so the clients are told first. */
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

/* Closes the journal and tells the clients. Returns whether a client of the first command was told.
 */
static bool finish_run(struct supervisor *supervisor)
{
	struct session *session = supervisor->session;
	struct ipc_end end = { .remove = supervisor->launch->remove };
	struct digest head;
	struct error err;

	session->status =
		supervisor->failure || recorder_failure(supervisor->recorder) ? STATUS_FAILED
		: supervisor->run.cause == RUN_CAUSE_TIMEOUT		      ? STATUS_TIMED_OUT
							     : supervisor->dispatcher.exit_status;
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
	/* With epoll, a trap wakes the supervisor on another CPU than the one that it frees. */
	event_config_avoid_method(config, "epoll");
	loop = event_base_new_with_config(config);
	event_config_free(config);
	return loop;
}

void supervisor_run(const struct launch *launch, int client)
{
	struct supervisor supervisor = { .launch = launch, .view = -1, .loop = new_loop() };
	struct error err;
	bool has_client, may_stay;

	if (!supervisor.loop) {
		error_errno(&err, "start the supervisor's event loop");
		abort_start(&supervisor, client, &err);
	}
	supervisor.run = (struct run){ apply_effect, .context = &supervisor };
	supervisor.recorder = recorder_new((struct recorder_hooks){
		update_secrets, on_recorded, on_record_failed, &supervisor });
	supervisor.control = control_new(supervisor.loop, &supervisor.targets);
	if (start(&supervisor, control_adopt(supervisor.control, client), &err) < 0)
		abort_start(&supervisor, client, &err);
	event_base_dispatch(supervisor.loop);
	close_modules(&supervisor);
	has_client = finish_run(&supervisor);
	unmount(&supervisor);
	/* With --rm, a client that is still there removes the session itself, after any review. */
	may_stay = !launch->remove ||
		   (has_client ? launch->terminal : !workspace_helper_discard(supervisor.helper));
	if (may_stay)
		flusher_finish(supervisor.flusher);
	/* exit() is not safe here, because a thread may still be waiting for a resolver. */
	_exit(0);
}
