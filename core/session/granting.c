#include "core/session/granting.h"

#include "core/policy/glob.h"
#include "core/policy/layers.h"
#include "core/sandbox/live_mounts.h"
#include "core/sandbox/missing_paths.h"
#include "core/sandbox/planner.h"
#include "core/session/client.h"
#include "core/session/view.h"
#include "core/setup/layout.h"
#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/hidden.h"
#include "core/workspace/secret_sources.h"
#include "core/workspace/sync.h"

#define LINKS_MAX 16
#define SYNC_ATTEMPTS 100
#define SYNC_RETRY_US 30000

static char *make_absolute(const char *typed, const char *cwd, struct error *err)
{
	bool is_in_home = text_equal(typed, "~") || text_starts(typed, "~/");
	scoped_free char *home = is_in_home ? directory_home(err) : NULL;
	scoped_free char *joined = NULL;

	if (is_in_home && !home)
		return NULL;
	joined = home ? xasprintf("%s%s", home, typed + 1)
		      : path_join(*typed == '/' ? "" : cwd, typed);
	return path_normalise(joined);
}

/* The jail has its own copy of the workspace's symlinks, so it needs the path that they lead to. */
static void leave_workspace(char **path, const char *workspace)
{
	for (int links = 0; links < LINKS_MAX && path_beneath(*path, workspace); links++) {
		char *next = NULL;

		for (const char *end = *path + strlen(workspace); *end && !next;) {
			scoped_free char *link = NULL, *target = NULL;

			end = strchrnul(end + 1, '/');
			link = xstrndup(*path, (size_t)(end - *path));
			target = link_target(AT_FDCWD, link, link);
			next = target ? xasprintf("%s%s", target, end) : NULL;
		}
		if (!next)
			return;
		free(*path);
		*path = next;
	}
}

static char *name_in_workspace(const char *path, const struct session *session, struct error *err)
{
	scoped_free char *parent = path_parent(path);
	scoped_free char *real_parent = realpath(parent, NULL);
	scoped_free char *real = path_join(real_parent ?: parent, path_base(path));

	session_foreach_directory(each, session) {
		const char *inside = path_beneath(real, each->workspace);

		if (inside && *inside)
			return part_path(each, inside);
	}
	error_set(err, "%s is not a file in the workspace; for any other path, use --read", path);
	return NULL;
}

char *grant_parse(const struct session *session, enum grant_kind kind, const char *typed,
		  const char *cwd, struct error *err)
{
	scoped_free char *path = NULL;
	uint64_t port;

	if (kind == GRANT_FORWARD) {
		if (text_number(typed, UINT16_MAX, &port) && port)
			return xasprintf("%d", (int)port);
		error_set(err, "'%s' is not a port; write a number from 1 to 65535", typed);
		return NULL;
	}
	if (!*typed) {
		error_set(err, "the path is empty; name a file or a directory");
		return NULL;
	}
	path = make_absolute(typed, cwd, err);
	if (!path)
		return NULL;
	if (kind == GRANT_REVEAL)
		return name_in_workspace(path, session, err);
	leave_workspace(&path, session->workspace);
	return xstrdup(path);
}

static int record(const struct session *session, const struct session_grant *grant,
		  struct error *err)
{
	return client_record(
		session,
		EVENT_OF(EVENT_GRANT, .grant = { grant_kind_names[grant->kind], grant->what }),
		err);
}

/* A running jail was planned in another environment than ours, so its supervisor has the plan. */
static int load_plan(struct layout *layout, int *namespace, const struct jail_fs *jail_fs,
		     struct error *err)
{
	const struct session *session = jail_fs->session;
	const char *command = session->argv.count ? session->argv.items[0] : "sh";
	scoped_ipc_reply reply = { 0 };
	scoped_policy policy = { 0 };

	if (jail_fs->mounts >= 0) {
		if (layers_load(&policy, session->workspace, command, &session->profiles, err) < 0)
			return -1;
		layout->resumed = session;
		return layout_plan(layout, &policy, session->workspace, command, err);
	}
	if (client_send(session, REQUEST_MOUNTS, &reply, err) < 0)
		return -1;
	schema_from_json(mount_plan_schema(), &layout->plan, reply.plan);
	*namespace = open(reply.path, O_RDONLY | O_CLOEXEC);
	return *namespace < 0 ? error_errno(err, "open the jail's mount namespace") : 0;
}

/* A jail is planned before its files are copied, which is when their secrets are found. */
static int hide_scrubbed(struct mount_plan *plan, const struct session *session, struct error *err)
{
	scoped_strlist paths = { 0 };

	if (secret_sources_find_outside(session, SECRET_SOURCE_TEXT, &paths, err) < 0)
		return -1;
	for (size_t i = 0; i < paths.count; i++) {
		scoped_free char *real = realpath(paths.items[i], NULL);

		if (real && !plan_overrides(plan, real))
			plan_override(plan, real, NULL);
	}
	return 0;
}

static void warn_of_hidden(const struct mount_plan *plan, const char *path,
			   struct strlist *warnings)
{
	scoped_free char *real = realpath(path, NULL);

	array_foreach(const struct override, each, plan->overrides.items, plan->overrides.count)
		if (real && !each->content && path_beneath(each->path, real) &&
		    !plan_directory_at(plan, each->path) &&
		    !path_beneath(each->path, plan->places.state) &&
		    !path_beneath(each->path, plan->places.settings) &&
		    access(each->path, F_OK) == 0)
			strlist_adopt(
				warnings,
				xasprintf("%s stays hidden, since it may hold secrets; " STEP_GRANT,
					  each->path));
}

static int give_read(const struct session *session, const struct session_grant *grant,
		     struct strlist *warnings, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_layout layout = { 0 };
	scoped_fd int namespace = -1;
	struct mount_plan *plan = &layout.plan;
	struct error later;
	size_t first;

	if (view_open(&jail_fs, session, err) < 0 ||
	    load_plan(&layout, &namespace, &jail_fs, err) < 0 ||
	    hide_scrubbed(plan, session, err) < 0 || plan_check_read(plan, grant->what, err) < 0)
		return -1;
	first = plan->steps.count;
	if (grants_add(plan, MOUNT_READ, grant->what, err) < 0)
		return -1;
	/* If the jail has moved the workspace's parent, no mount covers the host's own files. */
	session_foreach_directory(each, session)
		plan_override(plan, each->workspace, NULL);
	if (live_mounts_check(plan, first, jail_fs.root, err) < 0 ||
	    record(session, grant, err) < 0)
		return -1;
	if (namespace >= 0 && live_mounts_add(plan, first, namespace, session->path, err) < 0) {
		client_record(session, EVENT_OF(EVENT_NOTICE, .notice.message = err->message),
			      &later);
		return -1;
	}
	warn_of_hidden(plan, grant->what, warnings);
	return grant_log_add(session, grant, err);
}

static int give_forward(const struct session *session, const struct session_grant *grant,
			struct error *err)
{
	const struct ipc_request request = { REQUEST_FORWARD,
					     .forward.port = strtol(grant->what, NULL, 10) };
	int result = client_lock_or_request(session, SESSION_RUNNING, &request, NULL, err);

	if (result <= 0)
		return result < 0 ? -1 : grant_log_add(session, grant, err);
	result = record(session, grant, err) < 0 ? -1 : grant_log_add(session, grant, err);
	session_unlock(session, SESSION_RUNNING);
	return result;
}

/* This syncs as a save does, so the jail's commits are not rebased. */
static int follow_workspace(const struct jail_fs *jail_fs, struct error *err)
{
	for (int attempt = 0; attempt < SYNC_ATTEMPTS; attempt++) {
		scoped_sync_result result = { 0 };

		if (sync_run(jail_fs, SYNC_FOLLOW, &result, err) < 0)
			return -1;
		if (!result.needs_retry)
			break;
		usleep(SYNC_RETRY_US);
	}
	return 0;
}

static int check_hidden(const struct session *session, const char *path, struct error *err)
{
	scoped_free char *on_host = path_join(session->workspace, path);
	scoped_free char *hidden = NULL;
	scoped_table paths = { 0 };
	const char *inner;
	const struct session *directory = part_locate(session, path, &inner);
	scoped_free char *found = NULL;

	if (hidden_read(&paths, directory, err) < 0)
		return -1;
	found = hidden_find(&paths, inner);
	hidden = found ? part_path(directory, found) : NULL;
	if (hidden && !text_equal(hidden, path))
		return error_set(err, "%s is in the hidden directory %s; reveal that", path,
				 hidden);
	if (!file_exists(AT_FDCWD, on_host))
		return error_set(err, "there is no %s; check the name", on_host);
	return hidden ? 0 : error_set(err, "%s is not hidden, so there is nothing to reveal", path);
}

static int give_reveal(const struct session *session, const struct session_grant *grant,
		       struct strlist *warnings, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	const char *inner;
	const struct session *directory = part_locate(session, grant->what, &inner);
	struct stat status;

	/* The first sync finds a hidden file that was saved only a moment ago. */
	if (view_open(&jail_fs, directory, err) < 0 ||
	    (check_hidden(session, grant->what, err) < 0 &&
	     (follow_workspace(&jail_fs, err) < 0 ||
	      check_hidden(session, grant->what, err) < 0)) ||
	    record(session, grant, err) < 0 || grant_log_add(session, grant, err) < 0)
		return -1;
	if (follow_workspace(&jail_fs, err) < 0)
		return error_hint(err, "the grant is stored, and takes effect at the next sync");
	if (file_stat_beneath(jail_fs.view, inner, &status) < 0)
		strlist_adopt(warnings, xasprintf("%s has not arrived yet; run 'fumehood sync'",
						  grant->what));
	return 0;
}

int grant_give(const struct session *session, const struct session_grant *grant,
	       struct strlist *warnings, struct error *err)
{
	scoped_grant_list all = { 0 };
	const struct session_grant *known;

	if (session->pack || session->is_temporary)
		return error_set(err,
				 "a %s cannot be widened; grant it to the session it came from",
				 session->pack ? "pack" : "try");
	if (grant_log_read(&all, session, err) < 0)
		return -1;
	known = grant_list_find(&all, grant->kind, grant->what);
	if (known && !known->is_offer) {
		strlist_adopt(warnings, xasprintf("%s was granted already", grant->what));
		return 0;
	}
	if (grant->kind == GRANT_FORWARD)
		return give_forward(session, grant, err);
	return grant->kind == GRANT_READ ? give_read(session, grant, warnings, err)
					 : give_reveal(session, grant, warnings, err);
}

char *grant_effect(const struct session_grant *grant)
{
	scoped_free char *real = NULL, *home = NULL;
	struct buffer text = { 0 };
	struct error ignored;
	struct stat status;

	if (grant->kind == GRANT_FORWARD)
		return xasprintf("connect to the host's localhost:%s, with no inspection",
				 grant->what);
	if (grant->kind == GRANT_REVEAL)
		return xasprintf("read and change its own copy of %s, with the secrets in it",
				 grant->what);
	real = realpath(grant->what, NULL);
	buffer_printf(&text, "read %s", grant->what);
	if (real && !text_equal(real, grant->what))
		buffer_printf(&text, " (which is %s)", real);
	if (stat(grant->what, &status) == 0 && S_ISDIR(status.st_mode))
		buffer_add_text(&text, " and everything in it");
	home = directory_home(&ignored);
	if (home && path_is_private(grant->what, home))
		buffer_add_text(&text, ", including any key or token there");
	return buffer_take(&text);
}

char *grant_profile_line(const struct session_grant *grant)
{
	scoped_buffer text = { 0 };
	scoped_free char *quoted = NULL;

	if (grant->kind == GRANT_FORWARD)
		return xasprintf("network: {forward: [%s]}", grant->what);
	if (grant->kind == GRANT_REVEAL)
		glob_add_literal(&text, grant->what);
	else
		buffer_add_text(&text, grant->what);
	quoted = buffer_take(&text);
	text_replace(&quoted, "'", "''");
	return grant->kind == GRANT_REVEAL ? xasprintf("files: {hide: ['!/%s']}", quoted)
					   : xasprintf("mounts: {read: ['%s']}", quoted);
}

char *grant_command(const struct session *session, const struct session_grant *grant)
{
	scoped_free char *what =
		path_join(grant->kind == GRANT_REVEAL ? session->workspace : "", grant->what);
	struct buffer text = { 0 };

	buffer_add_text(&text, "fumehood grant");
	/* A try has the grants of the workspace's own session. */
	if (!session->is_temporary)
		buffer_printf(&text, " -s %s", session->id);
	buffer_printf(&text, " --%s ", grant_kind_names[grant->kind]);
	quote_words(&text, &what, 1);
	return buffer_take(&text);
}
