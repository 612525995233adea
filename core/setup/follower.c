#include "core/setup/follower.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/prctl.h>

#include "core/setup/helper_protocol.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/process.h"
#include "core/util/progress.h"
#include "core/workspace/mount.h"
#include "core/workspace/sync_directory.h"

#define START_DELAY_MS 400 /* A short command has ended by then, and pays for no sync. */
#define QUIET_MS 120	   /* An editor's save or a git command makes several writes. */
#define DEBOUNCE_MAX_MS 600
/* A sync holds the workspace's lock, so a hung supervisor would hold up the other sessions. */
#define LOCKED_WAIT_MS 3000
#define RETRY_MIN_MS 200
#define RETRY_MAX_MS 20000
#define POLL_MIN_MS 1000
#define POLL_COST_SHARE 20   /* Polling may use a twentieth of a core. */
#define RETRY_COST_SHARE 200 /* Retries may use a two-hundredth. */
#define WATCH_LIMIT "/proc/sys/fs/inotify/max_user_watches"
#define EVENTS                                                                                     \
	(IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE | IN_ONLYDIR |   \
	 IN_DONT_FOLLOW | IN_EXCL_UNLINK)

struct watcher {
	int inotify; /* It is -1 if the workspace has to be polled. */
	int last_watch;
	size_t watches_max;
};

static int channel; /* To the supervisor. A recorder_fn has no context that could hold it. */

static int replies_owed;

/*
 * Returns once the supervisor and the gateway know the secrets that the host's files have now.
 * After a timeout, call it again without one before anything else waits on the channel.
 */
static int await_barrier(int timeout_ms, struct error *err)
{
	bool is_open = helper_send(channel, HELPER_MESSAGE(.type = HELPER_BARRIER)) == 0;

	for (replies_owed++; is_open && replies_owed; replies_owed--) {
		scoped_helper_message reply = { 0 };

		if (!TEMP_FAILURE_RETRY(
			    poll(&(struct pollfd){ channel, POLLIN, 0 }, 1, timeout_ms))) {
			progress_cancel();
			return error_set(err, "the session does not answer");
		}
		is_open = helper_receive(channel, &reply) == 0;
	}
	if (is_open)
		return 0;
	progress_cancel();
	return error_set(err, "the session has ended");
}

static int record(const struct session *session UNUSED, const struct journal_event *event,
		  struct error *err)
{
	scoped_json *fields = event ? journal_event_fields(event) : NULL;

	if (!event)
		return await_barrier(LOCKED_WAIT_MS, err);
	if (helper_send(channel, HELPER_MESSAGE(HELPER_EVENT, .event = { journal_event_name(event),
									 fields })) < 0)
		return error_errno(err, "send an event to the supervisor");
	return 0;
}

static void cancel_on_shutdown(void *context UNUSED, const char *what UNUSED, uint64_t done UNUSED,
			       uint64_t total UNUSED)
{
	if (poll(&(struct pollfd){ channel, POLLIN, 0 }, 1, 0) > 0)
		progress_cancel();
}

/* Returns whether the workspace changed before the timeout. Exits if the channel is shut down. */
static bool await_change(const struct watcher *watcher, int64_t timeout_ms)
{
	struct pollfd ready[] = { { channel, POLLIN, 0 }, { watcher->inotify, POLLIN, 0 } };
	char events[8192];

	if (TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), (int)timeout_ms)) < 0 ||
	    ready[0].revents)
		_exit(0);
	while (ready[1].revents &&
	       read(watcher->inotify, events, sizeof(events)) > (ssize_t)sizeof(events) / 2)
		continue;
	return ready[1].revents;
}

static void pause_for(int64_t ms)
{
	await_change(&(struct watcher){ .inotify = -1 }, ms);
}

/* The follower takes at most half of the inotify watches, since the user's editor needs some. */
static struct watcher open_watcher(void)
{
	scoped_buffer limit = { 0 };

	file_read(AT_FDCWD, WATCH_LIMIT, &limit, 32);
	return (struct watcher){ inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
				 .watches_max = strtoul(buffer_text(&limit), NULL, 10) / 2 };
}

/* Returns whether a watch is new. Its directory may have changed before it was watched. */
static bool watch_all(struct watcher *watcher, const struct strlist *directories)
{
	int last_before = watcher->last_watch;
	bool is_full = directories->count > watcher->watches_max;
	struct error ignored;

	for (size_t i = 0; i < directories->count && watcher->inotify >= 0 && !is_full; i++) {
		int number = inotify_add_watch(watcher->inotify, directories->items[i], EVENTS);

		is_full = number < 0 && errno == ENOSPC;
		watcher->last_watch = MAX(watcher->last_watch, number);
	}
	if (is_full && watcher->inotify >= 0) {
		const char *message =
			"the workspace has too many directories to watch, so your saves can take "
			"longer to arrive; raise fs.inotify.max_user_watches with sysctl";

		close_fd(&watcher->inotify);
		record(NULL, EVENT_OF(EVENT_NOTICE, .notice.message = message), &ignored);
	}
	return watcher->last_watch > last_before;
}

/* Returns whether the sync has to be repeated even if nothing changes on the host. */
static bool follow_directory(struct watcher *watcher, const struct jail_fs *jail_fs)
{
	scoped_sync_result result = { 0 };
	struct error err, ignored;
	bool has_failed;

	progress_listen(cancel_on_shutdown, NULL);
	has_failed = sync_directory(jail_fs, SYNC_FOLLOW, false, &result, &err) < 0;
	if (has_failed && !progress_is_cancelled())
		sync_status_record(&(struct sync_status){ err.message,
							  .is_rewound = result.status.is_rewound },
				   jail_fs, (struct sync_event){ 0 }, &ignored);
	await_barrier(-1, &ignored);
	return watch_all(watcher, &result.directories) || has_failed || result.needs_retry ||
	       result.waits_for_jail || result.status.conflicts.count;
}

static bool sync_once(struct watcher *watcher, const struct jail_fs *jail_fs)
{
	bool must_retry = false;

	session_foreach_directory(each, jail_fs->session) {
		scoped_jail_fs one = JAIL_FS_INIT;
		struct error ignored;

		must_retry |= workspace_enter(&one, jail_fs, each, &ignored) < 0 ||
			      follow_directory(watcher, &one);
	}
	return must_retry;
}

void follower_run(int supervisor, struct jail_fs jail_fs, const struct strlist *directories)
{
	scoped_free char *id = xstrdup(jail_fs.session->id);
	struct session *session;
	struct watcher watcher;
	struct error err;
	int64_t retry_ms = RETRY_MIN_MS;

	channel = supervisor;
	/* This closes the helper's channel and its locks, which must end with the helper. */
	if (process_keep_fds((int[]){ channel, jail_fs.view, jail_fs.root }, 3) < 0 ||
	    prctl(PR_SET_NAME, "fumehood-sync") < 0)
		_exit(1);

	pause_for(START_DELAY_MS);
	if (session_open(&session, id, &err) < 0)
		_exit(1);
	jail_fs.session = session;
	jail_fs.recorder = record;
	watcher = open_watcher();
	watch_all(&watcher, directories);
	for (;;) {
		int64_t started = clock_steady_ms();
		bool must_retry = sync_once(&watcher, &jail_fs);
		int64_t cost = clock_steady_ms() - started;

		malloc_trim(0);
		/* This pause keeps a file that is written constantly from occupying a core. */
		pause_for(MIN(cost / 2, DEBOUNCE_MAX_MS));
		if (await_change(&watcher, watcher.inotify < 0
						   ? MAX(POLL_MIN_MS, POLL_COST_SHARE * cost)
					   : must_retry ? retry_ms
							: -1)) {
			for (started = clock_steady_ms();
			     clock_steady_ms() - started < DEBOUNCE_MAX_MS;)
				if (!await_change(&watcher, QUIET_MS))
					break;
			retry_ms = RETRY_MIN_MS;
		} else {
			retry_ms = MIN(2 * retry_ms, MAX(RETRY_MAX_MS, RETRY_COST_SHARE * cost));
		}
	}
}
