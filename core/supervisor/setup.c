#include "core/supervisor/setup.h"

#include <sys/resource.h>

#include "core/policy/remembered.h"
#include "core/sandbox/etc.h"
#include "core/sandbox/stage.h"
#include "core/setup/resource_limits.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/console.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/network.h"
#include "core/supervisor/workspace.h"
#include "core/util/account.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

static int open_session(struct supervisor *supervisor, struct error *err)
{
	const struct launch *launch = supervisor->launch;

	if ((launch->resume ? session_open(&supervisor->session, launch->resume, err)
			    : session_create(&supervisor->session, launch->workspace, launch->name,
					     err)) < 0)
		return -1;
	if (session_lock(supervisor->session, SESSION_RUNNING, false, err) < 0)
		return err->code != EAGAIN
			       ? -1
			       : error_set(err, "session %s is running; 'fumehood attach' joins it",
					   supervisor->session->id);
	return 0;
}

int setup_session(struct supervisor *supervisor, struct error *err)
{
	struct session *session;

	if (workspace_helper_start(&supervisor->helper, supervisor->launch,
				   workspace_hooks(supervisor), err) < 0 ||
	    open_session(supervisor, err) < 0)
		return -1;
	session = supervisor->session;
	/* The journal is locked last, because the sync of a resumed session appends to it. */
	if (workspace_prepare(supervisor, err) < 0 ||
	    remembered_load(&supervisor->policy, session, err) < 0 ||
	    session_lock(session, SESSION_MOUNTS, true, err) < 0 ||
	    session_lock(session, SESSION_JOURNAL, true, err) < 0 ||
	    stage_prepare(session->dir, session->workspace, err) < 0)
		return -1;
	return journal_open(&supervisor->journal, session->dir, err);
}

static void add_basics(struct strlist *all, const struct supervisor *supervisor)
{
	const char *user = getenv("USER");
	const struct account *account = account_own();

	user = user ? user : account->name ? account->name : "user";
	strlist_add(all, "PATH=/usr/local/bin:/usr/bin:/bin");
	strlist_adopt(all, xasprintf("HOME=%s", supervisor->policy.home));
	strlist_adopt(all, xasprintf("USER=%s", user));
	strlist_adopt(all, xasprintf("LOGNAME=%s", user));
	strlist_adopt(all, xasprintf("SHELL=%s", account_shell()));
	strlist_adopt(all, xasprintf("FUMEHOOD_SESSION=%s", supervisor->session->id));
	strlist_add(all, "TERM=xterm-256color");
	if (supervisor->launch->terminal)
		strlist_add(all, "COLORTERM=truecolor");
}

static void list_variables(struct strlist *all, const struct supervisor *supervisor)
{
	add_basics(all, supervisor);
	policy_environment(&supervisor->policy, environ, all);
	policy_foreach(entry, &supervisor->policy, KEY_SOLO_ENV)
		if (supervisor->launch->solo)
			strlist_adopt(all, xasprintf("%s=%s", entry->name, entry->text));
}

/* The last value of each variable holds. */
static void settle_variables(struct supervisor *supervisor, const struct strlist *all)
{
	struct table seen = { 0 };

	for (size_t i = all->count; i--;) {
		scoped_free char *name = xstrndup(all->items[i], strcspn(all->items[i], "="));

		if (!table_put(&seen, name, all->items[i]))
			strlist_add(&supervisor->environment, all->items[i]);
	}
	table_free(&seen, NULL);
	strlist_sort(&supervisor->environment);
}

int setup_jail(struct supervisor *supervisor, struct error *err)
{
	const char *workspace = supervisor->session->workspace, *cwd = supervisor->launch->cwd;
	struct sandbox_spec spec = {
		.plan = &supervisor->plan,
		.session_path = supervisor->session->path,
		.workspace = workspace,
		.cwd = cwd && path_beneath(cwd, workspace) ? cwd : workspace,
		.cgroup = &supervisor->cgroup,
		.trap_writes = policy_number(&supervisor->policy, KEY_FILES_GATE, true),
		.trap_reads = policy_number(&supervisor->policy, KEY_READS, false),
		.nests = policy_number(&supervisor->policy, KEY_USER_NAMESPACES, false),
	};
	scoped_strlist variables = { 0 };

	etc_add_account(&supervisor->plan);
	if (resource_limits_resolve(&spec.limits, &supervisor->cgroup, &supervisor->policy,
				    supervisor->session->dir,
				    workspace_helper_pid(supervisor->helper), err) < 0 ||
	    sandbox_start(&supervisor->sandbox, &spec, err) < 0 ||
	    sandbox_await_network(supervisor->sandbox, err) < 0)
		return -1;
	supervisor->limits = spec.limits;
	/* Each of the jail's processes and connections costs the supervisor a descriptor. */
	process_raise_file_limit();
	/* From here on it holds keys, which a core dump would put on disk. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	list_variables(&variables, supervisor);
	if (network_start(&supervisor->network,
			  (struct network_spec){ supervisor->loop, &supervisor->policy,
						 supervisor->session, supervisor->sandbox,
						 supervisor->helper, supervisor->recorder,
						 &supervisor->values },
			  err) < 0 ||
	    redactor_open(&supervisor->redactor, &supervisor->values, err) < 0 ||
	    decoys_plant(&supervisor->decoys, &supervisor->policy, &supervisor->plan,
			 supervisor->session->dir, &supervisor->values, err) < 0 ||
	    network_configure(supervisor->network, &variables, err) < 0)
		return -1;
	recorder_attach(supervisor->recorder, supervisor->journal, supervisor->redactor);
	supervisor->alerts =
		alerts_new(&supervisor->policy, supervisor->redactor, supervisor->recorder,
			   &supervisor->run, supervisor->launch->ask);
	supervisor->recorded_policy = policy_to_json(&supervisor->policy);
	if (sandbox_await_root(supervisor->sandbox, err) < 0 ||
	    network_populate(supervisor->network, &variables, err) < 0)
		return -1;
	decoys_add_variables(supervisor->decoys, &variables);
	settle_variables(supervisor, &variables);
	supervisor->view = file_open_beneath(supervisor->sandbox->root, workspace + 1,
					     O_PATH | O_DIRECTORY, 0);
	return supervisor->view < 0 ? error_errno(err, "open the jail's workspace") : 0;
}

void setup_watch(const struct supervisor *supervisor, struct sandbox_hooks hooks)
{
	struct watch_spec spec = {
		supervisor->session->workspace,
		network_forwarded_ports(supervisor->network),
		.home = policy_number(&supervisor->policy, KEY_READS, false)
				? supervisor->policy.home
				: NULL,
	};

	policy_texts(&supervisor->policy, KEY_PROGRAMS, &spec.assistants);
	sandbox_watch(supervisor->sandbox, supervisor->loop, spec, hooks);
}

/* What the profiles came to on this machine. */
static struct start_grant_list list_grants(const struct supervisor *supervisor)
{
	const struct mount_plan *plan = &supervisor->plan;
	const struct credential_list *credentials =
		&network_keyring(supervisor->network)->credentials;
	struct start_grant_list grants = { 0 };

	for (const struct mount_step *step = plan->steps; step < plan->steps + plan->step_count;
	     step++)
		if (!step->is_system &&
		    (step->kind == MOUNT_READ ||
		     (step->kind >= MOUNT_SCRATCH && step->kind < MOUNT_WORKSPACE)))
			*array_push(grants.items, grants.count) =
				(struct start_grant){ mount_kind_names[step->kind], step->target };
	for (size_t i = 0; i < credentials->count; i++)
		*array_push(grants.items, grants.count) =
			(struct start_grant){ "credential", credentials->items[i].name };
	return grants;
}

static void free_grants(struct start_grant_list *grants)
{
	free(grants->items);
}

static void tell_what_is_in_force(struct supervisor *supervisor)
{
	scoped_event *event = resource_limits_to_event(&supervisor->limits);

	for (enum key key = KEY_MEMORY; key <= KEY_TIME; key++)
		event->limits.chosen |= policy_is_chosen(&supervisor->policy, key);
	recorder_add(supervisor->recorder, event);
	run_handle(&supervisor->run, RUN_ON_START);
	recorder_release_notices(supervisor->recorder);
}

int setup_announce(struct supervisor *supervisor, struct error *err)
{
	const struct launch *launch = supervisor->launch;
	struct session *session = supervisor->session;
	scoped(free_grants) struct start_grant_list grants = list_grants(supervisor);
	struct journal_event event = { EVENT_START, .start = {
							    .format = JOURNAL_FORMAT,
							    .session = session->id,
							    .workspace = session->workspace,
							    .home = supervisor->policy.home,
							    .grants = grants,
							    .argv = launch->argv,
							    .ask = ask_names[launch->ask],
							    .policy = supervisor->recorded_policy,
							    .solo = launch->solo,
						    } };

	strlist_free(&session->argv);
	strlist_free(&session->profiles);
	strlist_extend(&session->argv, &launch->argv);
	redact_argv(supervisor->redactor, &session->argv);
	strlist_extend(&session->profiles, &launch->profiles);
	session->ended = false;
	if (launch->resume && launch->name && session_rename(session, launch->name, err) < 0)
		return -1;
	consoles_describe(supervisor->consoles, &event.start);
	if (recorder_add(supervisor->recorder, &event) < 0)
		return error_set(err, "%s", recorder_failure(supervisor->recorder));
	tell_what_is_in_force(supervisor);
	session_set_used(session, clock_now());
	return session_save(session, err);
}
