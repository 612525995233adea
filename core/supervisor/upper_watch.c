#include "core/supervisor/upper_watch.h"

#include <limits.h>

#include "core/util/file.h"
#include "core/util/inotify.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define BATCH_MS 200
#define EVENTS                                                                                     \
	(IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE | IN_MOVE | IN_ONLYDIR)

struct upper_watch {
	int upper;
	struct inotify_watcher watcher;
	struct event *ready, *batch;
	struct table changed;
	upper_changed_fn *report;
	void *context;
};

/*
 * Watches a directory and those beneath it. Files that are already there count as changed.
 * Directories beyond the limit on watches are covered only by traps and by the review.
 */
static void watch_tree(struct upper_watch *watch, const char *top)
{
	scoped_strlist queue = { 0 };

	strlist_add(&queue, top);
	for (size_t next = 0;
	     next < queue.count && watch->watcher.paths.count < INOTIFY_WATCHER_WATCHES_MAX;
	     next++) {
		const char *directory = queue.items[next];
		scoped_fd int dir =
			file_open_beneath(watch->upper, directory, O_PATH | O_DIRECTORY, 0);
		scoped_strlist names = { 0 };

		if (strlen(directory) > PATH_MAX ||
		    inotify_watcher_add(&watch->watcher, dir, directory, EVENTS) < 0)
			continue;
		file_list(dir, "", &names);
		for (size_t i = 0; i < names.count; i++) {
			scoped_free char *path = path_join(directory, names.items[i]);
			struct stat status;

			if (fstatat(dir, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			    S_ISDIR(status.st_mode))
				strlist_add(&queue, path);
			else
				table_put(&watch->changed, path, NULL);
		}
	}
}

static void on_inotify_event(void *context, const char *path, uint32_t mask)
{
	struct upper_watch *watch = context;

	if (!path)
		watch_tree(watch, "");
	else if (!(mask & IN_ISDIR))
		table_put(&watch->changed, path, NULL);
	else if (mask & (IN_CREATE | IN_MOVED_TO))
		watch_tree(watch, path);
}

static void on_batch(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct upper_watch *watch = context;
	scoped_strlist paths = { 0 };

	inotify_watcher_read(&watch->watcher, INOTIFY_WATCHER_QUEUE_BYTES, on_inotify_event, watch);
	table_foreach(entry, &watch->changed)
		strlist_add(&paths, entry->key);
	table_free(&watch->changed, NULL);
	strlist_sort(&paths);
	if (paths.count)
		watch->report(watch->context, &paths);
	event_add(watch->ready, NULL);
}

/* The kernel merges repeated events while they wait, so a busy writer does not keep us busy. */
static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct upper_watch *watch = context;

	event_del(watch->ready);
	loop_soon(watch->batch, BATCH_MS);
}

int upper_watch_open(struct upper_watch **out, struct event_base *loop, int upper,
		     upper_changed_fn *report, void *context, struct error *err)
{
	struct inotify_watcher watcher;
	struct upper_watch *watch;

	if (inotify_watcher_open(&watcher) < 0 ||
	    inotify_watcher_add(&watcher, upper, "", EVENTS) < 0) {
		error_errno(err, "watch the workspace with inotify");
		return error_hint(
			err, "close other watchers, or raise the limits in /proc/sys/fs/inotify");
	}
	watch = xcalloc(1, sizeof(*watch));
	*watch = (struct upper_watch){
		.upper = upper,
		.watcher = watcher,
		.ready = loop_on_readable(loop, watcher.fd, on_ready, watch),
		.batch = evtimer_new(loop, on_batch, watch),
		.report = report,
		.context = context,
	};
	watch_tree(watch, "");
	table_free(&watch->changed, NULL);
	*out = watch;
	return 0;
}

void upper_watch_close(struct upper_watch *watch)
{
	on_batch(-1, 0, watch);
	loop_drop(&watch->ready);
	loop_drop(&watch->batch);
	inotify_watcher_abandon(&watch->watcher);
	free(watch);
}
