#include "core/supervisor/workspace.h"

#include <poll.h>

#include "core/supervisor/logins.h"
#include "core/supervisor/network.h"
#include "core/supervisor/writes.h"

static bool has_hung_up(int client)
{
	return poll(&(struct pollfd){ client, POLLRDHUP, 0 }, 1, 0) > 0;
}

static bool on_progress(void *context, const struct ipc_progress *progress)
{
	const struct supervisor *supervisor = context;
	struct wire wire = { .fd = supervisor->first_client };
	int result;

	ipc_add_notice(&wire,
		       &(struct ipc_notice){ .type = NOTICE_PROGRESS, .progress = *progress });
	result = wire_flush(&wire);
	buffer_free(&wire.out);
	return result == 0 && !has_hung_up(wire.fd);
}

static void on_notice(void *context, const char *message)
{
	const struct supervisor *supervisor = context;

	recorder_notice(supervisor->recorder, "%s", message);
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
		on_notice(supervisor, err.message);
}

static void on_record(void *context, const struct journal_event *event)
{
	struct supervisor *supervisor = context;

	recorder_add(supervisor->recorder, event);
	reload_or_notify(supervisor, event);
}

static void on_barrier(void *context)
{
	struct supervisor *supervisor = context;

	network_learn_values(supervisor->network, true);
	reload_or_notify(supervisor, NULL);
}

static void on_died(void *context, const struct error *why)
{
	struct supervisor *supervisor = context;

	supervisor->failure = xasprintf(
		"%s, so the jail was stopped; 'fumehood resume' starts it again", why->message);
	run_handle(&supervisor->run, RUN_ON_FAILURE);
}

struct workspace_hooks workspace_hooks(struct supervisor *supervisor)
{
	return (struct workspace_hooks){ on_progress,	    on_notice, on_update_tokens,
					 on_replace_tokens, on_record, on_barrier,
					 on_died,	    supervisor };
}

int workspace_prepare(struct supervisor *supervisor, struct error *err)
{
	const struct session *session = supervisor->session;

	if (workspace_helper_prepare(supervisor->helper, session->id, &supervisor->policy,
				     &supervisor->plan, err) < 0)
		return -1;
	/* A short snapshot ends before it reports any progress. */
	if (has_hung_up(supervisor->first_client))
		return error_set(err, "the start was interrupted");
	if (mkdirat(session->dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST)
		return error_errno(err, "make the upper layer");
	if (overlay_open(&supervisor->overlay, session, err) < 0)
		return -1;
	strlist_extend(&supervisor->plan.layers, &supervisor->overlay.snapshot.layers);
	return 0;
}

int workspace_populate(struct supervisor *supervisor, struct error *err)
{
	const struct credential_list *credentials =
		&network_keyring(supervisor->network)->credentials;
	scoped_strlist names = { 0 }, placeholders = { 0 };

	for (size_t i = 0; i < credentials->count; i++) {
		strlist_add(&names, credentials->items[i].name);
		strlist_add(&placeholders, credentials->items[i].placeholder);
	}
	if (workspace_helper_populate(
		    supervisor->helper,
		    &(struct helper_populate){ supervisor->environment, names, placeholders },
		    supervisor->sandbox->root, supervisor->view, err) < 0)
		return -1;
	/* The files that were copied without their secrets are new sources of values. */
	network_learn_values(supervisor->network, false);
	return 0;
}
