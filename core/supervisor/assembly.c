#include "core/supervisor/assembly.h"

#include <sys/resource.h>

#include "core/policy/assistant.h"
#include "core/policy/remembered.h"
#include "core/setup/resource_limits.h"
#include "core/supervisor/approver.h"
#include "core/supervisor/confinement.h"
#include "core/supervisor/hooks.h"
#include "core/supervisor/packages.h"
#include "core/supervisor/startup.h"
#include "core/util/account.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define WORKER_THREADS 8

static int prepare_session(struct supervisor *self, int client, struct error *err)
{
	const struct workspace_hooks hooks = hooks_for_workspace(self);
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
	    remembered_start(&self->policy, self->session, err) < 0 ||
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
	approvals_set_approver(self->approvals,
			       approver_new((struct approver_spec){
				       self->loop, &self->policy, self->session, self->redactor,
				       network_broker(self->network) }));
	decoys_watch(self->decoys, self->loop, self->recorder, self->verdicts);
	if (offers_open(&self->offers,
			(struct offers_spec){ self->loop, self->workers, self->recorder,
					      self->overlays, &self->plan, self->sandbox->root },
			err) < 0)
		return -1;
	self->commands = commands_new((struct commands_spec){
		&self->policy, self->offers, self->sandbox->root, self->redactor, self->recorder,
		self->alerts, self->approvals, self->checkpointer,
		network_mcp_launches(self->network) });
	self->renamer = (struct dir_renamer){ &self->policy,	   self->overlays,    &self->plan,
					      self->sandbox->root, self->views,	      self->workers,
					      self->approvals,	   self->checkpointer };
	return writes_open(&self->writes,
			   (struct writes_spec){ self->loop, self->overlays, self->recorder,
						 self->approvals, self->checkpointer,
						 &self->renamer },
			   err);
}

static void on_stream(void *status, enum frame_type stream, const char *data, size_t length)
{
	status_feed_note_stream(status, stream, data, length);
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

int assembly_start(struct supervisor *self, struct peer *first, struct error *err)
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
	hooks_watch_jail(self);
	if (record_start(self, err) < 0 ||
	    (!launch->resume && self->overlays->setup.result &&
	     checkpointer_add_cached(self->checkpointer, err) < 0) ||
	    workspace_helper_follow(self->helper, loop, err) < 0)
		return -1;
	return network_begin(self->network, self->approvals, self->alerts, self->decoys, err);
}
