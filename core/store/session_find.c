/* The part of session.h that chooses the session that a command is about. */
#include "core/store/session.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define USED "used" /* An empty file, whose modification time is that of the last use. */

void session_set_used(const struct session *session, int64_t time)
{
	const struct timespec when = { time / NS_PER_SECOND, time % NS_PER_SECOND };
	scoped_fd int fd = file_open_beneath(session->dir, USED, O_WRONLY | O_CREAT, 0600);

	if (fd >= 0)
		futimens(fd, (const struct timespec[]){ when, when });
}

static int64_t session_last_used(const struct session *session)
{
	scoped_free char *path = path_join(session->path, USED);
	struct stat status;

	return stat(path, &status) < 0 ? session->created : clock_from_timespec(status.st_mtim);
}

static int find_selected(struct session **out, const struct session_list *list,
			 const char *selector, struct error *err)
{
	const struct session *found = NULL;
	size_t matches = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct session *session = list->items[i];

		if (text_equal(session->id, selector) || text_equal(session->name, selector))
			return session_open(out, session->id, err);
		if (*selector && text_starts(session->id, selector)) {
			found = session;
			matches++;
		}
	}
	if (matches == 1)
		return session_open(out, found->id, err);
	for (size_t i = 0; !matches && *selector && i < list->unreadable.count; i++)
		if (text_starts(list->unreadable.items[i] + strlen("session "), selector))
			return error_set(err, "%s", list->unreadable.items[i]);
	if (!matches && access(selector, R_OK) == 0)
		return error_set(err, "no session is called '%s'; for the pack, write -s ./%s",
				 selector, selector);
	return error_set(err, "%s '%s'; 'fumehood list' shows them",
			 matches ? "several session ids start with" : "no session is called",
			 selector);
}

/* A running session is still recorded at the path that its workspace had when it started. */
bool session_belongs_to(const struct session *session, const char *workspace,
			const struct identity *identity)
{
	return text_equal(session->workspace, workspace)
		       ? !identity_differs(&session->identity, identity)
		       : identity_has_moved(&session->identity, session->workspace, identity);
}

static int explain_none(const struct session_list *list, const char *workspace, struct error *err)
{
	error_set(err,
		  "%s has no session; start one with 'fumehood run', or choose one from 'fumehood "
		  "list' with -s, or a pack with -s ./FILE",
		  workspace);
	for (size_t i = 0; i < list->count; i++) {
		const struct session *session = list->items[i];

		if (identity_presence(&session->identity, session->workspace) != PRESENCE_THERE)
			return error_hint(err,
					  "if this is the repository that was at %s, add '-s %s -C "
					  "%s' once",
					  session->workspace, session->id, workspace);
	}
	return -1;
}

int session_find(struct session **out, const char *selector, const char *workspace, bool changing,
		 struct error *err)
{
	scoped_session_list list = { 0 };
	const struct session *latest = NULL;
	struct identity identity;
	size_t running = 0;

	if (selector && session_is_id(selector) && session_open(out, selector, err) == 0)
		return 0;
	if (session_list(&list, err) < 0)
		return -1;
	if (selector)
		return find_selected(out, &list, selector, err);
	identity = identity_of(workspace);
	for (size_t i = 0; i < list.count; i++) {
		if (!session_belongs_to(list.items[i], workspace, &identity))
			continue;
		if (!latest || session_last_used(list.items[i]) > session_last_used(latest))
			latest = list.items[i];
		running += changing && session_is_running(list.items[i]);
	}
	if (!latest)
		return explain_none(&list, workspace, err);
	if (running > 1)
		return error_set(err,
				 "%zu sessions are running in %s; choose one from 'fumehood "
				 "list' with -s",
				 running, workspace);
	return session_open(out, latest->id, err);
}
