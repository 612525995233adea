#include "core/supervisor/workspace.h"

#include <malloc.h>
#include <poll.h>

#include "core/sandbox/stage.h"
#include "core/session/client.h"
#include "core/setup/follower.h"
#include "core/supervisor/network.h"
#include "core/supervisor/writes.h"
#include "core/util/clock.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/attach.h"
#include "core/workspace/mount.h"
#include "core/workspace/sync.h"

static bool has_hung_up(int client)
{
	return poll(&(struct pollfd){ client, POLLRDHUP, 0 }, 1, 0) > 0;
}

static void tell_progress(void *client, const char *what, uint64_t done, uint64_t total)
{
	struct wire *wire = client;
	const struct ipc_progress progress = { what, (int64_t)done, (int64_t)total };

	ipc_add_notice(wire, &(struct ipc_notice){ .type = NOTICE_PROGRESS, .progress = progress });
	if (wire_flush(wire) < 0 || has_hung_up(wire->fd))
		progress_cancel();
}

static void note_beside(struct setup_record *setup, const struct mount_plan *plan)
{
	scoped_free char *directory = plan_beside_directory(plan);

	if (directory && !(setup->beside.count &&
			   text_equal(setup->beside.items[setup->beside.count - 1], directory)))
		strlist_add(&setup->beside, directory);
}

static int take_snapshot(struct supervisor *supervisor, struct error *err)
{
	scoped_setup_record setup = { 0 };
	scoped_host_scan host_scan = { 0 };

	snapshot_rules_from_policy(&setup.rules, &supervisor->policy);
	note_beside(&setup, &supervisor->layout.plan);
	if (workspace_attach(supervisor->session, &setup, &host_scan, err) < 0)
		return -1;
	for (size_t i = 0; i < host_scan.notices.count; i++)
		recorder_notice(supervisor->recorder, "%s", host_scan.notices.items[i]);
	host_scan_list_watched(&supervisor->watched, &host_scan);
	return 0;
}

/* A sync that fails leaves the session behind, and must not keep the user from their work. */
static int catch_up(struct supervisor *supervisor, struct error *err)
{
	struct jail_fs jail_fs = JAIL_FS_INIT;
	scoped_setup_record setup = { 0 };
	scoped_sync_result result = { 0 };
	const struct sync_status *status = &result.status;

	if (setup_record_load(&setup, supervisor->session, err) < 0)
		return -1;
	snapshot_rules_free(&setup.rules);
	snapshot_rules_from_policy(&setup.rules, &supervisor->policy);
	note_beside(&setup, &supervisor->layout.plan);
	jail_fs.recorder = client_record;
	if (setup_record_save(&setup, supervisor->session, err) < 0 ||
	    workspace_mount(&jail_fs, supervisor->session, false, err) < 0)
		return -1;
	if (sync_run(&jail_fs, SYNC_RESUME, &result, err) < 0)
		recorder_notice(supervisor->recorder, "the session is behind the workspace: %s",
				err->message);
	else if (status->reason)
		recorder_notice(supervisor->recorder,
				"the session is behind, since %s; see 'fumehood sync'",
				status->reason);
	for (size_t i = 0; i < MIN(status->conflicts.count, 10); i++)
		recorder_notice(supervisor->recorder, "conflict: %s", status->conflicts.items[i]);
	workspace_unmount(&jail_fs);
	strlist_extend(&supervisor->watched, &result.directories);
	return progress_is_cancelled() ? -1 : 0;
}

int workspace_prepare(struct supervisor *supervisor, int client, struct error *err)
{
	const struct session *session = supervisor->session;
	struct wire wire = { .fd = client };
	int result;

	progress_listen(tell_progress, &wire);
	result = stage_check(session->dir, err) < 0 ? -1
		 : supervisor->launch->resume	    ? catch_up(supervisor, err)
						    : take_snapshot(supervisor, err);
	progress_listen(NULL, NULL);
	/* A short snapshot ends before it reports any progress. */
	if (result == 0 && has_hung_up(client))
		result = error_set(err, "the start was interrupted");
	buffer_free(&wire.out);
	malloc_trim(0);
	if (result < 0 ||
	    (mkdirat(session->dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST &&
	     error_errno(err, "make the upper layer")) ||
	    overlay_open(&supervisor->overlay, session, err) < 0)
		return -1;
	strlist_extend(&supervisor->layout.plan.layers, &supervisor->overlay.snapshot.layers);
	return 0;
}

static void on_report(void *context, const struct journal_event *event)
{
	struct supervisor *supervisor = context;
	struct error err;

	if (event)
		recorder_add(supervisor->recorder, event);
	else
		network_learn_values(supervisor->network, true);
	if (writes_reload(supervisor->writes, event, &err) < 0)
		recorder_notice(supervisor->recorder, "%s", err.message);
}

int workspace_follow(struct supervisor *supervisor, struct error *err)
{
	const struct jail_fs jail_fs = { supervisor->session, supervisor->view,
					 supervisor->sandbox->root, .mounts = -1 };

	supervisor->follower = follower_start(supervisor->loop, &jail_fs, &supervisor->watched,
					      on_report, supervisor, err);
	strlist_free(&supervisor->watched);
	return supervisor->follower ? 0 : -1;
}
