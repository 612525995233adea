#include "core/watch/upper.h"

#include <limits.h>
#include <sys/inotify.h>

#include "core/base/file.h"
#include "core/base/loop.h"
#include "core/base/path.h"
#include "core/base/table.h"

/* The user's editor needs watches too. Folders past the budget are left to traps and review. */
#define WATCHES_MAX 8192
#define BATCH_MS 200
#define EVENTS                                                                                     \
	(IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE | IN_MOVE | IN_ONLYDIR)

struct upper_watch {
	int upper, inotify;
	struct event *ready, *batch;
	struct table folders; /* Paths, by watch. */
	struct table changed;
	upper_changed_fn *report;
	void *context;
};

/* Watches a folder and those beneath it. Files that got there first count as changed. */
static void watch_tree(struct upper_watch *watch, const char *top)
{
	scoped_strlist queue = { 0 };

	strlist_add(&queue, top);
	for (size_t next = 0; next < queue.count && watch->folders.count < WATCHES_MAX; next++) {
		const char *folder = queue.items[next];
		scoped_fd int dir =
			file_open_beneath(watch->upper, folder, O_PATH | O_DIRECTORY, 0);
		int number = dir < 0 ? -1 : inotify_add_watch(watch->inotify, FD_PATH(dir), EVENTS);
		scoped_strlist names = { 0 };

		if (number < 0 || strlen(folder) > PATH_MAX)
			continue;
		free(table_put(&watch->folders, NUMBER_KEY(number), xstrdup(folder)));
		file_list(dir, "", &names);
		for (size_t i = 0; i < names.count; i++) {
			scoped_free char *path = path_join(folder, names.items[i]);
			struct stat status;

			if (fstatat(dir, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			    S_ISDIR(status.st_mode))
				strlist_add(&queue, path);
			else
				table_put(&watch->changed, path, NULL);
		}
	}
}

static void handle(struct upper_watch *watch, const struct inotify_event *event)
{
	const char *folder = table_get(&watch->folders, NUMBER_KEY(event->wd));
	scoped_free char *path = folder && event->len ? path_join(folder, event->name) : NULL;

	if (event->mask & IN_Q_OVERFLOW)
		watch_tree(watch, "");
	else if (event->mask & IN_IGNORED)
		free(table_remove(&watch->folders, NUMBER_KEY(event->wd)));
	else if (path && !(event->mask & IN_ISDIR))
		table_put(&watch->changed, path, NULL);
	else if (path && (event->mask & (IN_CREATE | IN_MOVED_TO)))
		watch_tree(watch, path);
}

static void read_events(struct upper_watch *watch)
{
	_Alignas(struct inotify_event) char chunk[65536];
	ssize_t length;

	/* Enough for a full queue, and no more: the jail can refill it as fast as we read. */
	for (int round = 0; round < 64 && (length = read(watch->inotify, chunk, sizeof(chunk))) > 0;
	     round++) {
		for (ssize_t at = 0; at < length;) {
			const struct inotify_event *event = (const void *)(chunk + at);

			handle(watch, event);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
}

static void on_batch(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct upper_watch *watch = context;
	scoped_strlist paths = { 0 };

	read_events(watch);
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
	scoped_fd int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	struct upper_watch *watch;

	if (inotify < 0 || inotify_add_watch(inotify, FD_PATH(upper), EVENTS) < 0) {
		error_errno(err, "watch the workspace with inotify");
		return error_hint(
			err, "close other watchers, or raise the limits in /proc/sys/fs/inotify");
	}
	watch = xcalloc(1, sizeof(*watch));
	*watch = (struct upper_watch){
		.upper = upper,
		.ready = loop_on_readable(loop, inotify, on_ready, watch),
		.batch = evtimer_new(loop, on_batch, watch),
		.report = report,
		.context = context,
	};
	watch->inotify = take_fd(&inotify);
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
	table_free(&watch->folders, free);

	free(watch);
}
