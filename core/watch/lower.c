#include "core/watch/lower.h"

#include "core/base/file.h"
#include "core/base/loop.h"
#include "core/base/walk.h"
#include "core/watch/notifier.h"

#define FIRST_MS 500 /* A short command is over by then, and has paid nothing. */
#define SOON_MS 200
#define BLIND_MS 1500 /* Past the budget of watches, the view is refreshed by the clock. */
/* A refresh passes over what the jail has in use just then, so it is repeated, ever more rarely. */
#define AGAIN_FIRST_MS 1000
#define AGAIN_LAST_MS 64000
#define EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_CLOSE_WRITE | IN_ONLYDIR)

/* One refresh runs at a time, and meanwhile neither event is pending. */
struct lower_watch {
	const struct jail *jail;
	struct workers *thread;
	struct event *timer, *ready;
	int workspace;
	struct notifier notifier;
	struct strlist first; /* The folders that were found at the start. */
	int again_ms;
	bool is_blind;
};

static void watch_folder(struct lower_watch *watch, const char *path)
{
	scoped_fd int dir = file_open_beneath(watch->workspace, path, O_PATH | O_DIRECTORY, 0);

	watch->is_blind |=
		(notifier_add(&watch->notifier, dir, path, EVENTS) < 0 && errno == ENOSPC) ||
		watch->notifier.paths.count >= NOTIFIER_WATCHES_MAX;
}

static enum walk_step watch_entry(void *context, const struct walk_entry *entry)
{
	struct lower_watch *watch = context;

	if (entry->type == DT_DIR)
		watch_folder(watch, entry->path);
	return watch->is_blind ? WALK_STOP : WALK_INTO;
}

static void handle(void *context, const char *path, uint32_t mask)
{
	struct lower_watch *watch = context;

	watch->is_blind |= !path;
	if (!watch->is_blind && (mask & IN_ISDIR) && (mask & (IN_CREATE | IN_MOVED_TO))) {
		watch_folder(watch, path);
		walk_tree(watch->workspace, path, watch_entry, watch);
	}
}

static void refresh(void *context)
{
	struct lower_watch *watch = context;

	watch->is_blind |= watch->first.count >= NOTIFIER_WATCHES_MAX;
	for (size_t i = 0; !watch->is_blind && i < watch->first.count; i++)
		watch_folder(watch, watch->first.items[i]);
	strlist_free(&watch->first);
	if (!watch->is_blind)
		notifier_read(&watch->notifier, NOTIFIER_QUEUE_BYTES, handle, watch);
	jail_refresh(watch->jail);
}

static void on_refreshed(void *context)
{
	struct lower_watch *watch = context;

	if (!watch->is_blind) {
		event_add(watch->ready, NULL);
		if (watch->again_ms <= AGAIN_LAST_MS) {
			loop_soon(watch->timer, watch->again_ms);
			watch->again_ms *= 2;
		}
		return;
	}
	loop_drop(&watch->ready);
	close_fd(&watch->notifier.fd);
	loop_soon(watch->timer, BLIND_MS);
}

static void on_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct lower_watch *watch = context;

	if (watch->ready)
		event_del(watch->ready);
	workers_run(watch->thread, refresh, on_refreshed, watch);
}

static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct lower_watch *watch = context;

	watch->again_ms = AGAIN_FIRST_MS;
	event_del(watch->timer);
	loop_soon(watch->timer, SOON_MS);
}

struct lower_watch *lower_watch_open(struct event_base *loop, const struct jail *jail,
				     int workspace, struct strlist *folders, struct error *err)
{
	struct lower_watch *watch = xcalloc(1, sizeof(*watch));

	*watch = (struct lower_watch){ jail, .workspace = workspace, .first = *folders,
				       .again_ms = AGAIN_FIRST_MS };
	if (workers_new(&watch->thread, loop, 1, err) < 0) {
		free(watch);
		return NULL;
	}
	*folders = (struct strlist){ 0 };
	watch->is_blind = notifier_open(&watch->notifier) < 0;
	watch->ready = event_new(loop, watch->notifier.fd, EV_READ, on_ready, watch);
	watch->timer = evtimer_new(loop, on_due, watch);
	loop_soon(watch->timer, FIRST_MS);
	return watch;
}

void lower_watch_close(struct lower_watch *watch)
{
	if (!watch)
		return;
	workers_free(watch->thread);
	loop_drop(&watch->ready);
	loop_drop(&watch->timer);
	strlist_free(&watch->first);
	notifier_abandon(&watch->notifier);
	free(watch);
}
