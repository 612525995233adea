#include "core/session/setup.h"

#include <pwd.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/jail/mounts.h"
#include "core/policy/layers.h"
#include "core/policy/remembered.h"
#include "core/session/network.h"
#include "core/store/places.h"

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
	return session_lock(supervisor->session, SESSION_JOURNAL, true, err);
}

int setup_session(struct supervisor *supervisor, struct error *err)
{
	const struct launch *launch = supervisor->launch;
	struct session *session;

	prctl(PR_SET_NAME, "fumehood-super");
	if (layers_load(&supervisor->policy, launch->workspace, path_base(launch->argv.items[0]),
			&launch->profiles, err) < 0 ||
	    open_session(supervisor, err) < 0)
		return -1;
	session = supervisor->session;
	if (remembered_load(&supervisor->policy, session, err) < 0 ||
	    mounts_prepare(session->dir, session->workspace, err) < 0 ||
	    (!launch->resume && ignore_snapshot(session, err) < 0) ||
	    overlay_open(&supervisor->overlay, session, err) < 0 ||
	    overlay_mend(&supervisor->overlay, err) < 0)
		return -1;
	return journal_open(&supervisor->journal, session->dir, err);
}

static void add_basics(struct strlist *all, const struct supervisor *supervisor)
{
	const char *user = getenv("USER"), *shell = getenv("SHELL");
	const struct passwd *account = user ? NULL : getpwuid(geteuid());

	user = user ? user : account ? account->pw_name : "user";
	strlist_add(all, "PATH=/usr/local/bin:/usr/bin:/bin");
	strlist_adopt(all, xasprintf("HOME=%s", supervisor->policy.home));
	strlist_adopt(all, xasprintf("USER=%s", user));
	strlist_adopt(all, xasprintf("LOGNAME=%s", user));
	strlist_adopt(all, xasprintf("SHELL=%s", shell && *shell ? shell : "/bin/sh"));
	strlist_adopt(all, xasprintf("FUMEHOOD_SESSION=%s", supervisor->session->id));
	strlist_add(all, "TERM=xterm-256color");
	if (supervisor->launch->terminal)
		strlist_add(all, "COLORTERM=truecolor");
}

int setup_network(struct supervisor *supervisor, struct error *err)
{
	scoped_strlist all = { 0 };
	struct table seen = { 0 };

	add_basics(&all, supervisor);
	policy_environment(&supervisor->policy, environ, &all);
	if (network_open(&supervisor->network, supervisor, &all, err) < 0)
		return -1;
	for (size_t i = all.count; i--;) {
		scoped_free char *name = xstrndup(all.items[i], strcspn(all.items[i], "="));

		if (!table_put(&seen, name, all.items[i]))
			strlist_add(&supervisor->environment, all.items[i]);
	}
	table_free(&seen, NULL);
	strlist_sort(&supervisor->environment);
	return 0;
}

static int build_plan(struct mount_plan *plan, const struct supervisor *supervisor,
		      struct error *err)
{
	scoped_free char *state = place_state(err);
	scoped_free char *settings = state ? place_settings(err) : NULL;
	const struct jail_places places = { supervisor->session->workspace, supervisor->policy.home,
					    state, settings };
	scoped_strlist grants = { 0 };

	policy_read_mounts(&supervisor->policy, &grants);
	return settings ? plan_build(plan, &places, &grants, err) : -1;
}

/* Each of the jail's processes and connections costs the supervisor a descriptor. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int setup_jail(struct supervisor *supervisor, struct error *err)
{
	const char *workspace = supervisor->session->workspace, *cwd = supervisor->launch->cwd;
	scoped_plan plan = { 0 };
	const struct jail_spec spec = {
		.plan = &plan,
		.session_path = supervisor->session->path,
		.workspace = workspace,
		.cwd = cwd && path_beneath(cwd, workspace) ? cwd : workspace,
		.trap_exits = processes_need_exit_traps(),
	};

	if (build_plan(&plan, supervisor, err) < 0 || jail_start(&supervisor->jail, &spec, err) < 0)
		return -1;
	raise_file_limit();
	/* From here on it holds keys, which a core dump would put on disk. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	supervisor->view = file_open_beneath(supervisor->jail.fds[JAIL_ROOT], workspace + 1,
					     O_PATH | O_DIRECTORY, 0);
	return supervisor->view < 0 ? error_errno(err, "open the jail's workspace") : 0;
}

int setup_announce(struct supervisor *supervisor, struct error *err)
{
	const struct launch *launch = supervisor->launch;
	struct session *session = supervisor->session;
	scoped_json *fields =
		json_pack("{si ss}", "format", JOURNAL_FORMAT, "session", session->id);

	strlist_free(&session->argv);
	strlist_free(&session->profiles);
	strlist_extend(&session->argv, &launch->argv);
	strlist_extend(&session->profiles, &launch->profiles);
	session->ended = false;
	if (launch->resume && launch->name && session_rename(session, launch->name, err) < 0)
		return -1;
	field_set_text(fields, "workspace", session->workspace);
	field_set_list(fields, "argv", &launch->argv);
	field_set_text(fields, "ask", ask_names[launch->ask]);
	json_object_set_new(fields, "policy", policy_to_json(&supervisor->policy));
	return journal_append(supervisor->journal, "start", fields, err) < 0
		       ? -1
		       : session_save(session, err);
}
