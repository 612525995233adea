#include "core/util/inotify.h"

#include <sys/param.h>
#include <unistd.h>

#include "core/util/path.h"

#define CHUNK_BYTES 65536

int inotify_watcher_open(struct inotify_watcher *self)
{
	*self = (struct inotify_watcher){ .fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	return self->fd < 0 ? -1 : 0;
}

int inotify_watcher_add(struct inotify_watcher *self, int file, const char *path, uint32_t mask)
{
	int number = file < 0 ? -1 : inotify_add_watch(self->fd, FD_PATH(file), mask);

	if (number < 0)
		return -1;
	free(table_put(&self->paths, NUMBER_KEY(number), xstrdup(path)));
	return 0;
}

static void deliver(struct inotify_watcher *self, const struct inotify_event *event,
		    notified_fn *callback, void *context)
{
	const char *watched = table_get(&self->paths, NUMBER_KEY(event->wd));
	/* The path is copied, because the callback may watch the same file again. */
	scoped_free char *path =
		watched && event->len ? path_join(watched, event->name) : xstrdup_or_null(watched);

	if (event->mask & (IN_IGNORED | IN_UNMOUNT))
		free(table_remove(&self->paths, NUMBER_KEY(event->wd)));
	else if (path || (event->mask & IN_Q_OVERFLOW))
		callback(context, path, event->mask);
}

void inotify_watcher_read(struct inotify_watcher *self, size_t bytes, notified_fn *callback,
			  void *context)
{
	_Alignas(struct inotify_event) char chunk[CHUNK_BYTES];
	ssize_t length;

	for (; bytes && (length = read(self->fd, chunk, MIN(bytes, sizeof(chunk)))) > 0;
	     bytes -= (size_t)length) {
		for (ssize_t at = 0; at < length;) {
			const struct inotify_event *event = (const void *)(chunk + at);

			deliver(self, event, callback, context);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
}
