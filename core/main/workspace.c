/*
 * fumehood-workspace: does the work of a run that needs git, the host's files or the assistants'
 * settings, so that the supervisor links none of that code. It answers the requests that
 * helper_protocol.h lists.
 */
#include <malloc.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "core/policy/assistant.h"
#include "core/policy/layers.h"
#include "core/sandbox/planner.h"
#include "core/sandbox/privileges.h"
#include "core/sandbox/seccomp.h"
#include "core/sandbox/stage.h"
#include "core/session/client.h"
#include "core/session/gc.h"
#include "core/session/recovery.h"
#include "core/setup/assistant_setup.h"
#include "core/setup/company_cas.h"
#include "core/setup/follower.h"
#include "core/setup/global_installs.h"
#include "core/setup/granted_paths.h"
#include "core/setup/home.h"
#include "core/setup/originals.h"
#include "core/setup/persistent_files.h"
#include "core/setup/persistent_paths.h"
#include "core/setup/registry_setup.h"
#include "core/setup/registry_untracked.h"
#include "core/setup/server_search.h"
#include "core/setup/setup_saver.h"
#include "core/setup/start_snapshots.h"
#include "core/setup/tool_secrets.h"
#include "core/setup/write_mounts.h"
#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/store/session.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/progress.h"
#include "core/workspace/mount.h"
#include "core/workspace/snapshot_cache.h"
#include "core/workspace/sync.h"

#define CHANNEL PROGRAM_FIRST_FD
#define CONFLICTS_NAMED_MAX 10
#define TOLD_FILE "told"  /* In the state directory. */
#define STATUS_DISCARD 10 /* The confined child's exit status when it passes a DISCARD on. */

struct helper {
	struct launch launch;
	struct policy policy;
	struct layout layout;
	struct git_settings git_settings;
	char *certificates;
	struct session *session;
	struct run_secrets secrets;
	struct persistent_files *files;
	struct setup_job setup;
	struct helper_populate jail;
	struct server_search servers;
	struct strlist watched; /* The host's directories that the follower starts with. */
	struct strlist notices; /* These go to the supervisor with the next reply. */
	int root, view;		/* The jail's root directory and workspace. */
};

/* Sets no_new_privs, and a seccomp filter under which no socket can be created or connected. */
static int forbid_network(struct error *err)
{
	/* io_uring can open sockets, and the other calls can take them from another process. */
	static const int refused[] = {
		SCMP_SYS(socket), SCMP_SYS(connect),	 SCMP_SYS(io_uring_setup),
		SCMP_SYS(ptrace), SCMP_SYS(pidfd_getfd), SCMP_SYS(process_vm_writev),
	};

	return seccomp_filter_refuse(refused, ARRAY_SIZE(refused), err);
}

/*
 * Uses Landlock to forbid writes outside the state directory and the jail's mounts. Landlock also
 * forbids mounting, and hard links to the workspace's files, so the snapshot has to exist already.
 */
static int limit_writes(const struct helper *self, struct error *err)
{
	scoped_fd int state_dir = open(self->layout.plan.places.state, O_PATH | O_CLOEXEC);
	/* Each git process enters a user namespace, and writes its own id maps in /proc. */
	scoped_fd int proc = open("/proc", O_PATH | O_CLOEXEC);
	const int writable[] = { state_dir, self->session->dir, self->root, proc };

	return privileges_limit_writes(writable, ARRAY_SIZE(writable), err);
}

static int check_solo(const struct helper *self, struct error *err)
{
	if (self->launch.solo != SOLO_ON || assistant_has_solo(&self->policy))
		return 0;
	return error_set(err,
			 "--solo needs an assistant whose profile says how to turn its prompts "
			 "off, and %s has none; see 'fumehood profile list'",
			 self->launch.argv.items[0]);
}

static int die_with_parent(struct error *err)
{
	return prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? error_errno(err, "start the workspace helper")
						    : 0;
}

/* Adds what an earlier session has of its own: its grants, and a fork's conversations. */
static int plan_resumed(struct helper *self, const struct session *session, struct error *err)
{
	struct mount_plan *plan = &self->layout.plan;

	array_foreach(struct mount_step, step, plan->steps.items, plan->steps.count) {
		scoped_free char *own = step->kind == MOUNT_KEEP
						? persistent_path_own(session, step->source)
						: NULL;

		if (own)
			schema_set_text(&step->source, own);
	}
	return granted_paths_plan(&self->layout, session, err);
}

static int plan_run(struct helper *self, struct error *err)
{
	const struct launch *launch = &self->launch;
	const struct strlist *argv =
		launch->origin_argv.count ? &launch->origin_argv : &launch->argv;
	/* Without $HOME this asks the name service, which may need a socket. */
	scoped_free char *home = directory_home(err);
	scoped_session *resumed = NULL;

	if (!home || (launch->resume && session_open(&resumed, launch->resume, err) < 0))
		return -1;
	self->layout.resumed = resumed;
	if (die_with_parent(err) < 0 || forbid_network(err) < 0 ||
	    layers_load(&self->policy, launch->workspace, path_base(*argv->items),
			&launch->profiles, err) < 0 ||
	    check_solo(self, err) < 0 ||
	    layout_plan(&self->layout, &self->policy, launch->workspace, *launch->argv.items, err) <
		    0 ||
	    assistant_setup(&self->layout, &self->policy, launch->cwd, argv, err) < 0 ||
	    registry_setup(&self->layout, &self->policy, launch->cwd, err) < 0)
		return -1;
	tool_secrets_withhold(&self->layout, &self->policy);
	self->layout.resumed = NULL;
	if (resumed && plan_resumed(self, resumed, err) < 0)
		return -1;
	originals_withhold(&self->layout, &self->policy);
	policy_lint(&self->notices, &self->policy, launch->workspace);
	return helper_send_plan(CHANNEL, &self->policy, &self->layout.plan) < 0
		       ? error_errno(err, "send the mount plan to the supervisor")
		       : 0;
}

/* The only message that can arrive meanwhile is HELPER_CANCEL. */
static void report_progress(void *context UNUSED, const char *what, uint64_t done, uint64_t total)
{
	const struct ipc_progress progress = { what, (int64_t)done, (int64_t)total };

	if (helper_send(CHANNEL, HELPER_MESSAGE(HELPER_PROGRESS, .progress = progress)) < 0 ||
	    poll(&(struct pollfd){ CHANNEL, POLLIN, 0 }, 1, 0) > 0)
		progress_cancel();
}

/* If the sync fails, the session starts anyway, so that the user can reach their work. */
static int sync_resumed(struct helper *self, struct error *err)
{
	struct jail_fs jail_fs = JAIL_FS_INIT;
	scoped_setup_record setup = { 0 };
	scoped_sync_result result = { 0 };
	const struct sync_status *status = &result.status;

	if (setup_record_load(&setup, self->session, err) < 0 ||
	    git_settings_load(&self->git_settings, self->session->workspace, err) < 0)
		return -1;
	start_update_setup_record(&setup, &self->layout, &self->policy);
	/* The supervisor has not locked the journal yet, so this appends to it directly. */
	jail_fs.recorder = client_record;
	if (setup_record_save(&setup, self->session, err) < 0 ||
	    workspace_mount(&jail_fs, self->session, false, err) < 0)
		return -1;
	if (sync_run(&jail_fs, SYNC_RESUME, &result, err) < 0)
		strlist_adopt(&self->notices,
			      xasprintf("the session is behind the workspace: %s", err->message));
	else if (status->reason)
		strlist_adopt(&self->notices,
			      xasprintf("the session is behind, since %s; see 'fumehood sync'",
					status->reason));
	for (size_t i = 0; i < MIN(status->conflicts.count, CONFLICTS_NAMED_MAX); i++)
		strlist_adopt(&self->notices,
			      xasprintf("conflict: %s", status->conflicts.items[i]));
	workspace_unmount(&jail_fs);
	strlist_extend(&self->watched, &result.directories);
	return progress_is_cancelled() ? -1 : 0;
}

static int prepare(struct helper *self, const char *id, struct error *err)
{
	const struct launch *launch = &self->launch;
	int result;

	if ((launch->resume
		     ? session_open(&self->session, id, err)
		     : session_open_unsaved(&self->session, id, launch->workspace, err)) < 0 ||
	    recovery_mark(self->session, err) < 0 || stage_check(self->session->dir, err) < 0)
		return -1;
	progress_listen(report_progress, NULL);
	result = start_take_snapshots(
		&(struct start_snapshots){ launch, &self->policy, &self->layout, self->session,
					   &self->git_settings, &self->watched, &self->notices },
		err);
	progress_listen(NULL, NULL);
	if (result < 0)
		return -1;
	/* A try keeps the files that it was given. */
	if (launch->origin_argv.count)
		return git_settings_load(&self->git_settings, launch->workspace, err);
	progress_listen(report_progress, NULL);
	result = launch->resume ? sync_resumed(self, err) : 0;
	self->setup =
		(struct setup_job){ launch, self->session, &self->policy, .layout = &self->layout };
	if (result == 0)
		result = setup_cache_attach(&self->setup, err);
	if (self->setup.is_cached)
		strlist_add(&self->notices, "the set-up's result comes from the cache; --setup "
					    "again runs its commands");
	progress_listen(NULL, NULL);
	return result;
}

/* An open descriptor would keep the jail's overlays mounted after the run. */
static void release_jail(struct helper *self)
{
	close_fd(&self->root);
	close_fd(&self->view);
}

/* A session that had a terminal is kept if it has work in it, because the user was not asked. */
static bool discard(const struct helper *self)
{
	scoped_session *session = NULL;
	scoped_strlist losses = { 0 };
	struct error ignored;

	if (session_open(&session, self->session->id, &ignored) < 0)
		return false;
	if (self->launch.terminal)
		gc_list_losses(session, &losses);
	return !losses.count && gc_discard(session, NULL, &ignored) == 0;
}

/*
 * Discarding a session mounts it to look for unapplied work, and may roll back an export in the
 * workspace. Landlock forbids both. So with --rm the run continues in a child, and this process
 * only waits for the child to pass HELPER_DISCARD on. The function returns only in the child.
 */
static int fork_for_discard(struct helper *self, struct error *err)
{
	pid_t child = fork();
	int status = 0;

	if (child < 0)
		return error_errno(err, "fork the workspace helper");
	if (child == 0)
		return die_with_parent(err);
	release_jail(self);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_DISCARD)
		helper_send(CHANNEL, HELPER_MESSAGE(HELPER_DONE, .is_discarded = discard(self)));
	_exit(0);
}

/* If the list of earlier notices cannot be read or saved, they are only given again. */
static void tell_left_out(struct helper *self)
{
	const struct launch *launch = &self->launch;
	const struct strlist *argv =
		launch->origin_argv.count ? &launch->origin_argv : &launch->argv;
	scoped_buffer doctor = { 0 }, text = { 0 };
	scoped_strlist told = { 0 };
	struct error ignored;
	scoped_fd int dir = directory_open_state("", &ignored);
	size_t before;

	buffer_add_text(&doctor, "fumehood doctor");
	for (size_t i = 0; i < launch->profiles.count; i++)
		buffer_printf(&doctor, " -p %s", launch->profiles.items[i]);
	buffer_printf(&doctor, " %s", path_base(*argv->items));
	file_read_regular(dir, TOLD_FILE, &text, 1 << 20);
	strlist_split(&told, buffer_text(&text), "\n");
	before = told.count;
	carried_tell(&self->layout.carried, &told, doctor.data, &self->notices);
	buffer_truncate(&text, 0);
	for (size_t i = 0; i < told.count; i++)
		buffer_printf(&text, "%s\n", told.items[i]);
	if (told.count != before)
		file_replace(dir, TOLD_FILE, buffer_text(&text), text.length, &ignored);
}

static int populate(struct helper *self, struct helper_message *request,
		    struct helper_message *reply, struct error *err)
{
	const struct home_spec home = { self->session,
					&self->policy,
					&self->layout,
					&self->layout.carried,
					&self->git_settings,
					&request->populate,
					.root = request->fds[0],
					.scanner = redactor_scanner(self->secrets.redactor),
					.solo = assistant_is_solo(&self->policy,
								  self->launch.solo) };

	self->root = take_fd(&request->fds[0]);
	self->view = take_fd(&request->fds[1]);
	if ((self->launch.remove && fork_for_discard(self, err) < 0) ||
	    limit_writes(self, err) < 0 ||
	    persistent_files_open(&self->files, self->session, self->root, &self->secrets,
				  &self->notices, err) < 0)
		return -1;
	reply->has_files = persistent_files_list_logins(self->files, &reply->login_files);
	if (home_populate(&home, &self->secrets.sources.copies, err) < 0)
		return -1;
	global_installs_populate(self->root, self->policy.home);
	schema_copy(helper_populate_schema(), &self->jail, &request->populate);
	tell_left_out(self);
	self->servers = (struct server_search){ &self->layout.config, &self->jail, &self->notices,
						.root = self->root };
	server_search_start(&self->servers, &self->launch.argv);
	server_search_report(&self->servers, reply);
	return 0;
}

/* If the fork fails, the supervisor sees the follower's channel close, and tells the user. */
static void start_follower(struct helper *self, int channel)
{
	config_drop_scanner(&self->layout.config);
	malloc_trim(0);
	if (fork() == 0)
		follower_run(
			channel,
			(struct jail_fs){ self->session, self->view, self->root, .mounts = -1 },
			&self->watched);
	strlist_free(&self->watched);
}

/* Returns 0 or -1 for a request that needs a reply, and 1 for any other message. */
static int serve(struct helper *self, struct helper_message *request, struct helper_message *reply,
		 struct error *err)
{
	switch (request->type) {
	case HELPER_LAUNCH:
		schema_copy(launch_schema(), &self->launch, &request->launch);
		return plan_run(self, err) < 0 ? -1 : 1;
	case HELPER_PREPARE:
		if (prepare(self, request->session, err) < 0)
			return -1;
		reply->needs_setup = self->setup.must_run;
		self->certificates =
			company_cas_collect(&self->layout, &self->policy, &self->git_settings);
		reply->certificates = self->certificates;
		return 0;
	case HELPER_READ_VALUES:
		return run_secrets_read(&self->secrets, request->in_directories, &reply->values,
					err);
	case HELPER_POPULATE:
		return populate(self, request, reply, err);
	case HELPER_WATCH_SETUP:
		if (fork() == 0) {
			close(CHANNEL);
			setup_saver_run(request->fds[0], &self->setup, &self->jail, self->root,
					self->view);
		}
		close_fd(&request->fds[0]);
		return 1;
	case HELPER_FOLLOW:
		start_follower(self, request->fds[0]);
		return 1;
	case HELPER_SAVE_FILES:
		persistent_files_sync(self->files, PHASE_RUNNING);
		return 0;
	case HELPER_SAVE_LOGINS:
		persistent_files_sync(self->files, PHASE_LOGINS_ONLY);
		return 0;
	case HELPER_FIND_SERVERS:
		server_search_update(&self->servers, &request->argv, request->cwd);
		server_search_report(&self->servers, reply);
		return 0;
	case HELPER_FIND_TLS:
		reply->has_tls = server_search_finds_tls(&self->layout.config, &self->launch.argv);
		return 0;
	case HELPER_FINISH:
		persistent_files_close(self->files);
		release_jail(self);
		return 0;
	case HELPER_DISCARD:
		_exit(STATUS_DISCARD);
	case HELPER_ABORT:
		release_jail(self);
		snapshot_collect();
		return 0;
	case HELPER_CANCEL: /* It came too late. */
	case HELPER_NONE:
	case HELPER_SAVE_SETUP:
	case HELPER_ADD_PACKAGES:
	case HELPER_PROGRESS:
	case HELPER_UPDATE_TOKENS:
	case HELPER_REPLACE_TOKENS:
	case HELPER_EVENT:
	case HELPER_BARRIER:
	case HELPER_DONE:
		break;
	}
	return 1;
}

int main(void)
{
	static const int ignored[] = { SIGHUP, SIGINT, SIGTERM, SIGXFSZ };
	static struct helper self = { .secrets.channel = CHANNEL, .root = -1, .view = -1 };
	scoped_helper_message request = { 0 };

	program_begin(1);
	/* A core dump would put the secrets of the run on disk. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	process_raise_file_limit();
	/* A logout signals every process, and the supervisor still needs the files saved then. */
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	while (run_secrets_receive(&self.secrets, &request) == 0) {
		struct helper_message reply = { .type = HELPER_DONE };
		struct error err;
		int result = serve(&self, &request, &reply, &err);

		if (result > 0)
			continue;
		reply.error = result < 0 ? err.message : NULL;
		reply.notices = self.notices;
		if (helper_send(CHANNEL, &reply) < 0)
			return EXIT_FAILURE;
		strlist_free(&self.notices);
		strlist_free(&reply.login_files);
		/* After the reply, so that the rules are compiled while the jail is built. */
		if (request.type == HELPER_PREPARE && result == 0 &&
		    run_secrets_open(&self.secrets, &self.policy, self.session, &err) < 0)
			return EXIT_FAILURE;
	}
	return 0;
}
