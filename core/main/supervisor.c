/*
 * fumehood-supervisor: the process behind a running session, which client_launch() starts. This
 * file creates the modules of core/supervisor, connects them, and passes them what the sandbox
 * reports.
 */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "core/event/journal.h"
#include "core/ipc/launch_message.h"
#include "core/policy/assistant.h"
#include "core/policy/policy.h"
#include "core/policy/remembered.h"
#include "core/sandbox/sandbox.h"
#include "core/sandbox/stage.h"
#include "core/setup/resource_limits.h"
#include "core/store/parts.h"
#include "core/supervisor/commands.h"
#include "core/supervisor/confinement.h"
#include "core/supervisor/console.h"
#include "core/supervisor/control.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/network.h"
#include "core/supervisor/packages.h"
#include "core/supervisor/passed_sockets.h"
#include "core/supervisor/published_ports.h"
#include "core/supervisor/setup_run.h"
#include "core/supervisor/startup.h"
#include "core/supervisor/status_feed.h"
#include "core/supervisor/watchdog.h"
#include "core/supervisor/workspace_helper.h"
#include "core/supervisor/writes.h"
#include "core/util/account.h"
#include "core/util/channel.h"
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
	struct redactor *redactor;		/* Everything that is stored passes through it. */
	struct overlay overlays[1 + PARTS_MAX]; /* The workspace's, and then those of the parts. */
	struct sandbox *sandbox;
	struct mount_plan plan;
	struct limits limits;
	struct cgroup cgroup;
	struct strlist environment; /* Every command in the jail starts with it. */
	struct strlist credential_names;
	int views[1 + PARTS_MAX]; /* The same directories as the jail sees them. */

	struct event_base *loop;
	struct workers *workers;
	struct writes *writes;
	struct dir_renamer renamer;
	struct request_targets targets;
	struct saver *saver;
	struct watchdog *watchdog;
	struct workspace_helper *helper;
	struct decoys *decoys;
	struct recorder *recorder;
	struct alerts *alerts;
	struct verdicts *verdicts;
	struct control *control;
	struct consoles *consoles;
	struct status_feed *status;
	struct seal_list seals; /* For the `end` event. */
	struct approvals *approvals;
	struct commands *commands;
	struct offers *offers;
	struct network *network;
	struct checkpointer *checkpointer;

	struct setup_run setup;
	struct run run;
	int exit_status; /* The first command's. */
	char *failure;	 /* Set if the workspace helper has died. */
};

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

static void on_stream(void *status, enum frame_type stream, const char *data, size_t length)
{
	status_feed_note_stream(status, stream, data, length);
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
	case ACTION_SIGN: /* It is asked for on a socket, and is never trapped. */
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

static void on_command_ended(void *context, int command, int status)
{
	struct supervisor *self = context;

	if (command) {
		consoles_end(self->consoles, command, status);
		return;
	}
	self->exit_status = status;
	event_base_loopbreak(self->loop);
}

static void on_setup_ended(void *context, size_t step, int status)
{
	struct supervisor *self = context;

	setup_run_end(&self->setup, step, status);
}

static int prepare_session(struct supervisor *self, int client, struct error *err)
{
	const struct workspace_hooks hooks = { on_synced, on_helper_died, self };
	const struct account *account;

	if (workspace_helper_start(&self->helper, self->launch, self->recorder, hooks, err) < 0)
		return -1;
	/* The name service is asked, and the redactor's rules are read, while the helper loads. */
	account = account_own();
	if (redactor_open(&self->redactor, &self->values, err) < 0 ||
	    workspace_helper_await_plan(self->helper, err) < 0 ||
	    startup_open_session(&self->session, self->launch, err) < 0 ||
	    workspace_helper_prepare(self->helper, self->session->id, client, &self->policy,
				     &self->plan, err) < 0 ||
	    packages_add(&self->plan, &self->policy, client, self->recorder, err) < 0 ||
	    remembered_load(&self->policy, self->session, err) < 0 ||
	    startup_open_files(self->session, &self->plan, self->overlays, &self->journal, err) < 0)
		return -1;
	policy_foreach(entry, &self->policy, KEY_SETUP)
		if (workspace_helper_needs_setup(self->helper))
			strlist_add(&self->setup.commands, entry->text);
	plan_add_account(&self->plan, account);
	self->plan.nests = policy_number(&self->policy, KEY_USER_NAMESPACES, false);
	return 0;
}

static int build_jail(struct supervisor *self, struct error *err)
{
	const char *workspace = self->session->workspace, *cwd = self->launch->cwd;
	struct sandbox_spec spec = {
		.plan = &self->plan,
		.session_path = self->session->path,
		.cwd = cwd && path_beneath(cwd, workspace) ? cwd : workspace,
		.cgroup = &self->cgroup,
		.setup = &self->setup.commands,
		.trap_writes = policy_number(&self->policy, KEY_FILES_GATE, true),
		.trap_reads = policy_number(&self->policy, KEY_READS, false),
	};
	struct strlist *variables = &self->environment;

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
	startup_list_variables(variables, &self->policy, self->launch, self->session->id);
	if (network_start(&self->network,
			  (struct network_spec){ self->loop, &self->policy, self->session,
						 self->sandbox, self->helper, self->recorder,
						 self->redactor, &self->values, variables },
			  err) < 0)
		return -1;
	/* Every other process has been started by now, and no command runs in the jail yet. */
	if (confine_supervisor(err) < 0 ||
	    decoys_new(&self->decoys, &self->policy, self->session->dir, &self->values, err) < 0 ||
	    network_configure(self->network, err) < 0)
		return -1;
	self->status = status_feed_new(self->loop, self->control, &self->targets, self->redactor,
				       self->session->dir);
	recorder_attach(self->recorder, self->journal, self->redactor);
	self->alerts = alerts_new(&self->policy, self->redactor, self->recorder, &self->run,
				  self->launch->ask);
	self->policy.tightened = file_exists(self->session->dir, SESSION_TIGHTENED);
	self->recorded_policy = policy_to_json(&self->policy);
	if (sandbox_await_root(self->sandbox, err) < 0 ||
	    network_install_ca(self->network, err) < 0 ||
	    network_open_ssh_agent(self->network, err) < 0)
		return -1;
	decoys_plant(self->decoys, &self->plan, self->sandbox->root);
	decoys_add_variables(self->decoys, variables);
	startup_sort_variables(variables);
	session_foreach_directory(each, self->session)
		if ((self->views[each->index] =
			     file_open_beneath(self->sandbox->root, each->workspace + 1,
					       O_PATH | O_DIRECTORY, 0)) < 0)
			return error_errno(err, "open the jail's %s", each->workspace);
	return 0;
}

/* Creates the modules that give the jail's commands and writes their verdicts and checkpoints. */
static int open_actions(struct supervisor *self, struct error *err)
{
	if (saver_open(&self->saver, self->loop,
		       (struct saver_spec){ self->overlays, self->views, self->recorder,
					    self->alerts, !self->launch->resume },
		       err) < 0)
		return -1;
	self->checkpointer =
		checkpointer_new(self->loop, self->overlays, self->redactor, self->saver,
				 policy_number(&self->policy, KEY_FILES_GATE, true));
	if (verdicts_open(&self->verdicts, &self->policy, self->redactor, self->session,
			  self->launch->ask, err) < 0)
		return -1;
	self->approvals = approvals_new(self->loop, self->verdicts, self->recorder, self->redactor,
					&self->run);
	decoys_watch(self->decoys, self->loop, self->recorder, self->verdicts);
	if (offers_open(&self->offers,
			(struct offers_spec){ self->loop, self->workers, self->recorder,
					      self->overlays, &self->plan, self->sandbox->root },
			err) < 0)
		return -1;
	self->commands = commands_new((struct commands_spec){
		&self->policy, self->offers, self->sandbox->root, self->redactor, self->recorder,
		self->alerts, self->approvals, self->checkpointer });
	self->renamer = (struct dir_renamer){ &self->policy,	   self->overlays,    &self->plan,
					      self->sandbox->root, self->views,	      self->workers,
					      self->approvals,	   self->checkpointer };
	return writes_open(&self->writes,
			   (struct writes_spec){ self->loop, self->overlays, self->recorder,
						 self->approvals, self->checkpointer,
						 &self->renamer },
			   err);
}

/* The command waits at its exec until the loop runs. */
static int spawn_first_command(struct supervisor *self, struct peer *client, struct error *err)
{
	const struct launch *launch = self->launch;
	const struct winsize size = { .ws_col = launch->columns, .ws_row = launch->rows };
	scoped_strlist argv = { 0 };

	self->consoles = consoles_new((struct consoles_spec){
		self->loop, self->sandbox, self->session, self->redactor, self->alerts, &self->run,
		&self->seals, self->helper, self->network, on_stream, self->status });
	assistant_command(&self->policy, &launch->argv,
			  assistant_is_solo(&self->policy, launch->solo), &argv);
	return consoles_spawn(self->consoles, client,
			      &(struct sandbox_command){ &argv, &self->environment, NULL },
			      launch->terminal ? &size : NULL, err);
}

static void watch_jail(struct supervisor *self)
{
	const struct policy *policy = &self->policy;
	struct watch_spec spec = { self->session->workspace, network_forwarded_ports(self->network),
				   .home = policy_number(policy, KEY_READS, false) ? policy->home
										   : NULL };

	/* What a try runs must not get the hosts and credentials of its session's assistant. */
	spec.starts_with_command = self->launch->origin_argv.count > 0;
	spec.plan = &self->plan;
	policy_texts(policy, KEY_PROGRAMS, &spec.assistants);
	sandbox_watch(self->sandbox, self->loop, spec,
		      (struct sandbox_hooks){ on_trapped, on_listens, on_connects_inside,
					      on_refused, on_process_ended, on_exec_checked,
					      on_command_ended, on_setup_ended, self });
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
	    startup_record(self->recorder, &spec, err) < 0)
		return -1;
	unlinkat(self->session->dir, SESSION_TIGHTENED, 0);
	json_decref(self->recorded_policy);
	self->recorded_policy = NULL;
	run_handle(&self->run, RUN_ON_START);
	recorder_release_notices(self->recorder);
	return startup_save_session(self->session, launch, self->redactor, err);
}

static int begin_setup(struct supervisor *self, struct error *err)
{
	self->setup.loop = self->loop;
	self->setup.sandbox = self->sandbox;
	self->setup.recorder = self->recorder;
	self->setup.run = &self->run;
	return setup_run_begin(&self->setup, self->helper, err);
}

static int start(struct supervisor *self, struct peer *first, struct error *err)
{
	const struct launch *launch = self->launch;
	struct event_base *loop = self->loop;
	scoped_fd int starting UNUSED = session_mark_start(launch->workspace);

	if (prepare_session(self, first->wire.fd, err) < 0 || build_jail(self, err) < 0 ||
	    spawn_first_command(self, first, err) < 0 ||
	    network_populate_home(self->network, *self->views, &self->credential_names, err) < 0 ||
	    begin_setup(self, err) < 0 ||
	    workers_new(&self->workers, loop, WORKER_THREADS, err) < 0 ||
	    open_actions(self, err) < 0 ||
	    control_listen(self->control, self->session->dir, err) < 0)
		return -1;
	self->watchdog = watchdog_new(
		(struct watchdog_spec){ loop, self->sandbox, &self->limits, &self->cgroup,
					self->recorder, self->alerts, &self->run, self->workers,
					self->session->dir, &self->plan, launch->resume != NULL });
	self->targets = (struct request_targets){
		self->consoles, self->approvals,    self->verdicts, self->recorder,
		&self->run,	self->writes,	    self->network,  self->sandbox,
		self->session,	&self->environment, *self->views,   &self->setup.is_running,
		&self->plan
	};
	watch_jail(self);
	loop_on_signal(loop, SIGTERM, on_signal, &self->run);
	loop_on_signal(loop, SIGHUP, on_signal, &self->run);
	loop_on_signal(loop, SIGINT, on_signal, &self->run);
	if (record_start(self, err) < 0 ||
	    (!launch->resume && self->overlays->setup.result &&
	     checkpointer_add_cached(self->checkpointer, err) < 0) ||
	    workspace_helper_follow(self->helper, loop, err) < 0)
		return -1;
	return network_begin(self->network, self->approvals, self->alerts, self->decoys, err);
}

static _Noreturn void abort_start(struct supervisor *self, int client, const struct error *why)
{
	scoped_wire wire = { .fd = client };
	struct error ignored;

	sandbox_wait(self->sandbox);
	cgroup_close(&self->cgroup);
	if (self->session)
		session_unlock(self->session, SESSION_RUNNING);
	if (self->session && !self->launch->resume)
		session_remove(self->session, &ignored);
	workspace_helper_abort(self->helper);
	ipc_add_reply(&wire, &(struct ipc_reply){ .error = why->message });
	wire_flush(&wire);
	_exit(STATUS_FAILED);
}

static void close_modules(struct supervisor *self)
{
	struct error ignored;

	run_handle(&self->run, RUN_ON_COMMAND_EXIT);
	workspace_helper_unfollow(self->helper);
	sandbox_wait(self->sandbox);
	network_wind_down(self->network);
	run_handle(&self->run, RUN_ON_JAIL_EXIT);
	decoys_poll(self->decoys);
	control_stop_listening(self->control);
	consoles_drain(self->consoles);
	approvals_close(self->approvals);
	offers_close(self->offers);
	workers_free(self->workers);
	watchdog_close(self->watchdog);
	cgroup_close(&self->cgroup);
	workspace_helper_finish(self->helper);

	sandbox_unwatch(self->sandbox);
	writes_close(self->writes);
	network_close(self->network);
	checkpointer_close(self->checkpointer);
	saver_close(self->saver);

	file_remove_tree(self->session->dir, STAGE_SCRATCH, &ignored);
}

/*
 * Closes the journal and tells the clients. Returns whether a client of the first command was told.
 */
static bool finish_run(struct supervisor *self)
{
	struct session *session = self->session;
	struct ipc_end end = { .remove = self->launch->remove };
	struct digest head;
	struct error err;

	end.in_setup = self->setup.failure != NULL;
	self->failure = self->failure ?: self->setup.failure;
	session->status = self->failure || recorder_failure(self->recorder) ? STATUS_FAILED
			  : self->run.cause == RUN_CAUSE_TIMEOUT	    ? STATUS_TIMED_OUT
									    : self->exit_status;
	session->ended = true;
	alerts_flush(self->alerts);
	session_foreach_directory(each, session) {
		const char *stored = path_beneath(each->path, session->path);
		scoped_free char *bases = path_join(stored, BASES_LOG);
		scoped_free char *checkpoints = path_join(stored, CHECKPOINTS_LOG);

		seal_add_whole_file(&self->seals, session->dir, bases);
		seal_add_whole_file(&self->seals, session->dir, checkpoints);
	}
	recorder_add(self->recorder, EVENT_OF(EVENT_END, .end = { session->status, self->seals }));
	seals_free(&self->seals);
	status_feed_save(self->status, session->dir);
	head = *journal_head(self->journal);
	end.failure = self->failure ?: recorder_failure(self->recorder);
	if (journal_close(self->journal, &err) < 0 || session_save(session, &err) < 0)
		end.failure = end.failure ?: err.message;
	end.hash = head.hex;
	end.status = end.failure ? STATUS_FAILED : session->status;
	if (self->run.cause == RUN_CAUSE_TIMEOUT)
		end.cause = "its time was up (limits.time)";
	else if (self->run.cause == RUN_CAUSE_ALERT)
		end.cause = "an alert stopped it; 'fumehood alerts' says which";
	session_set_started(session, false);
	session_unlock(session, SESSION_JOURNAL);
	session_unlock(session, SESSION_RUNNING);
	return control_close(self->control, &(struct ipc_notice){ .type = NOTICE_END, .end = end });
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

/* Starting needs far more memory than an idle session. A short command has ended by now. */
static void on_started(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	malloc_trim(0);
}

int main(void)
{
	const int client = LAUNCH_CLIENT_FD;
	static struct launch launch;
	struct supervisor self = { .launch = &launch };
	struct error err;
	bool has_client, may_stay;

	program_begin(LAUNCH_FD_COUNT);
	/* The supervisor outlives its client, so it leaves the client's terminal. */
	if (setsid() < 0 || payload_read(launch_schema(), &launch, LAUNCH_MESSAGE_FD) < 0)
		return EXIT_FAILURE;
	close(LAUNCH_MESSAGE_FD);
	/* A write beyond RLIMIT_FSIZE then fails with an error that can be reported. */
	signal(SIGXFSZ, SIG_IGN);
	/* Each event frees many small blocks, and consolidating malloc's fast bins is slow. */
	mallopt(M_MXFAST, 0);
	self.loop = new_loop();
	if (!self.loop) {
		error_errno(&err, "start the supervisor's event loop");
		abort_start(&self, client, &err);
	}
	self.run = (struct run){ apply_effect, .context = &self };
	self.recorder = recorder_new(
		(struct recorder_hooks){ update_secrets, on_recorded, on_record_failed, &self });
	self.control = control_new(self.loop, &self.targets);
	if (start(&self, control_adopt(self.control, client), &err) < 0)
		abort_start(&self, client, &err);
	event_base_once(self.loop, -1, EV_TIMEOUT, on_started, NULL,
			&(struct timeval){ .tv_sec = 2 });
	event_base_dispatch(self.loop);
	close_modules(&self);
	has_client = finish_run(&self);
	/* The kernel is slow to free the overlays' caches, so the clients are told first. */
	session_foreach_directory(each, self.session)
		close_fd(&self.views[each->index]);
	sandbox_unmount(self.sandbox);
	session_unlock(self.session, SESSION_MOUNTS);
	/* With --rm, a client that is still there removes the session itself, after any review. */
	may_stay = !launch.remove ||
		   (has_client ? launch.terminal : !workspace_helper_discard(self.helper));
	if (may_stay)
		saver_flush(self.saver);
	/* exit() is not safe here, because a thread may still be waiting for a resolver. */
	_exit(0);
}
