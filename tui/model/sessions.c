#include "tui/model/sessions.h"

#include "core/event/journal.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/inotify.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/worker.h"
#include "core/workspace/sync.h"

#define NAMES_MASK (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_CLOSE_WRITE)
#define RECOUNT_MIN_MS 500
#define RECOUNT_SHARE                                                                              \
	10	       /* Counting a busy session's changes takes a tenth of the time at most.     \
			*/
#define RESCAN_MS 2000 /* Only if inotify is unavailable. */
#define PROBE_MS 3000
#define RECONNECT_MS 1000
#define QUICK_ENDS_MAX 3 /* A supervisor that is ending may still accept a connection. */

struct entry {
	struct live_session live;
	struct sessions *owner;
	struct subscription *subscription;
	bool is_stale, is_wanted, is_watched; /* These are about its details. */
	int64_t counted_at; /* The tally's files_changed when the changes were counted. */
	int64_t recount_ms, connected_ms;
	int quick_ends; /* How many connections in a row have ended at once. */
};

/* The worker thread touches nothing else. */
struct details_job {
	struct sessions *owner;
	char id[SESSION_ID_LENGTH + 1];
	bool is_running;
	struct tally tally;
	struct change_count changes;
	int64_t since, started_ms;
};

struct sessions {
	struct event_base *loop;
	enum sessions_scope scope;
	void (*changed)(void *context);
	void *context;
	struct entry **entries;
	size_t count;
	struct table by_id;
	struct strlist unreadable;
	struct strlist wanted; /* The ids whose details are to be read. */
	int state;	       /* The state directory. */
	struct inotify_watcher watcher;
	struct event *notified, *announce, *recount, *probe, *reconnect;
	struct workers *worker;
	struct details_job *job;
};

static void refresh(struct sessions *, const char *id);

static void on_announce(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	const struct sessions *self = context;

	self->changed(self->context);
}

static void announce(struct sessions *self)
{
	loop_soon(self->announce, 0);
}

static void entry_free(struct entry *entry)
{
	subscription_free(entry->subscription);
	session_status_free(&entry->live.status);
	session_free(entry->live.session);
	free(entry);
}

static void remove_entry(struct sessions *self, const char *id)
{
	struct entry *entry = table_remove(&self->by_id, id);
	size_t kept = 0;

	if (!entry)
		return;
	for (size_t i = 0; i < self->count; i++)
		if (self->entries[i] != entry)
			self->entries[kept++] = self->entries[i];
	self->count = kept;
	entry_free(entry);
	announce(self);
}

static struct entry *add_entry(struct sessions *self, const struct session *session)
{
	struct entry *entry = xcalloc(1, sizeof(*entry));
	size_t at = self->count;

	entry->owner = self;
	*array_push(self->entries, self->count) = NULL;
	for (; at && self->entries[at - 1]->live.session->created < session->created; at--)
		self->entries[at] = self->entries[at - 1];
	table_put(&self->by_id, session->id, entry);
	return self->entries[at] = entry;
}

static enum status_state reconnect_later(struct sessions *self)
{
	if (self->scope != SESSIONS_ONCE)
		loop_soon(self->reconnect, RECONNECT_MS);
	return STATE_NOT_RESPONDING;
}

static void on_reconnect(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct sessions *self = context;

	for (size_t i = self->count; i--;) {
		const struct entry *entry = self->entries[i];
		scoped_free char *id = xstrdup(entry->live.session->id);

		if (!entry->subscription && entry->live.status.state == STATE_NOT_RESPONDING)
			refresh(self, id);
	}
}

static void on_subscription(void *context, enum subscription_news news)
{
	struct entry *entry = context;
	char id[SESSION_ID_LENGTH + 1];

	announce(entry->owner);
	entry->live.is_connecting = false;
	if (news == SUBSCRIPTION_CHANGED)
		return;
	subscription_free(entry->subscription);
	entry->subscription = NULL;
	if (clock_steady_ms() - entry->connected_ms >= RECONNECT_MS)
		entry->quick_ends = 0;
	if (++entry->quick_ends > QUICK_ENDS_MAX) {
		entry->live.status.state = reconnect_later(entry->owner);
		return;
	}
	memcpy(id, entry->live.session->id, sizeof(id));
	refresh(entry->owner, id);
}

/* Connects to the supervisor, if there is one, and returns the state until that reports. */
static enum status_state connect_entry(struct entry *entry)
{
	const struct session *session = entry->live.session;
	const struct ipc_subscribe how = { .is_brief = entry->owner->scope == SESSIONS_ONCE };
	bool may_run = false;

	if (!session->ended) {
		entry->connected_ms = clock_steady_ms();
		entry->subscription =
			subscription_open(entry->owner->loop, session->path, how,
					  &entry->live.status, on_subscription, entry);
		if (entry->subscription || errno == EAGAIN)
			return entry->subscription ? STATE_RUNNING : reconnect_later(entry->owner);
		/* A supervisor that is ending has removed its socket. One that was killed has not.
		 */
		may_run = errno != ECONNREFUSED;
	}
	/* No event follows the release of a lock, so a live list does not wait for that. */
	if ((how.is_brief || may_run) && session_is_running(session))
		return STATE_RUNNING;
	return session->ended ? STATE_FINISHED : STATE_INTERRUPTED;
}

/* Takes over a description that was just read. */
static void update(struct sessions *self, struct session *session)
{
	struct entry *entry = table_get(&self->by_id, session->id) ?: add_entry(self, session);
	struct session_status *status = &entry->live.status;
	struct tally tally = status->tally;

	session_free(entry->live.session);
	entry->live.session = session;
	announce(self);
	if (entry->subscription)
		return;
	status->tally = (struct tally){ 0 };
	session_status_free(status);
	status->tally = tally;
	status->state = connect_entry(entry);
	entry->live.is_connecting = entry->subscription != NULL;
	if (entry->subscription)
		status->tally.run = 0;
	entry->is_stale = true;
	if (self->scope == SESSIONS_RUNNING && !status_is_running(status))
		remove_entry(self, session->id);
}

static void refresh(struct sessions *self, const char *id)
{
	struct session *session = session_describe(id);

	if (session)
		update(self, session);
	else
		remove_entry(self, id);
}

static int scan(struct sessions *self, struct error *err)
{
	scoped_session_list list = { 0 };

	if ((self->scope == SESSIONS_RUNNING ? session_list_running : session_list)(&list, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		update(self, list.items[i]);
		list.items[i] = NULL;
	}
	if (!self->unreadable.count)
		strlist_extend(&self->unreadable, &list.unreadable);
	return 0;
}

static void on_rescan(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct sessions *self = context;
	scoped_strlist known = { 0 };
	struct error ignored;

	table_foreach(entry, &self->by_id)
		strlist_add(&known, entry->key);
	for (size_t i = 0; i < known.count; i++)
		refresh(self, known.items[i]);
	scan(self, &ignored);
}

/* Events then have the path ID for a name in one of the two lists, and ID/FILE in a session. */
static int watch(struct sessions *self, const char *directory, const char *id)
{
	scoped_fd int dir = file_make_dirs(self->state, directory, 0700);
	scoped_fd int inner = file_open_beneath(dir, id, O_PATH | O_DIRECTORY, 0);

	return inotify_watcher_add(&self->watcher, inner, id, NAMES_MASK);
}

static void on_name(void *context, const char *path, uint32_t mask)
{
	struct sessions *self = context;
	scoped_free char *id = path ? xstrndup(path, strcspn(path, "/")) : NULL;
	const char *file = path ? strchr(path, '/') : NULL;

	if (!path)
		on_rescan(-1, 0, self);
	if (!path || !session_is_id(id))
		return;
	/* A new session has no description yet. */
	if (!file && mask & IN_ISDIR && mask & IN_CREATE)
		watch(self, SESSION_ALL, id);
	if (!file || text_equal(file + 1, SESSION_DESCRIPTION) ||
	    text_equal(file + 1, JOURNAL_FILE))
		refresh(self, id);
}

static void on_notified(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct sessions *self = context;

	inotify_watcher_read(&self->watcher, INOTIFY_WATCHER_QUEUE_BYTES, on_name, self);
}

static void read_details(void *context)
{
	struct details_job *job = context;
	scoped_session *session = NULL;
	struct stat journal;
	struct error unused;

	if (session_open(&session, job->id, &unused) < 0)
		return;
	if (!job->is_running) {
		scoped_free char *behind = sync_why_behind(session);

		tally_load(&job->tally, session->dir);
		schema_set_text(&job->tally.behind, behind);
		if (file_stat_beneath(session->dir, JOURNAL_FILE, &journal) == 0)
			job->since = clock_from_timespec(journal.st_mtim);
	}
	job->changes = change_count_of(session, job->tally.files_changed);
}

static void free_job(void *context)
{
	struct details_job *job = context;

	schema_free(tally_schema(), &job->tally);
	free(job);
}

static void start_job(struct sessions *);

static void on_details(void *context)
{
	struct details_job *job = context;
	struct sessions *self = job->owner;
	struct entry *entry = table_get(&self->by_id, job->id);
	int64_t now = clock_steady_ms();

	if (entry) {
		entry->live.changes = job->changes;
		entry->live.has_details = true;
		entry->counted_at = job->tally.files_changed;
		entry->recount_ms =
			now + MAX(RECOUNT_MIN_MS, (now - job->started_ms) * RECOUNT_SHARE);
	}
	if (entry && !job->is_running && !status_is_running(&entry->live.status)) {
		schema_free(tally_schema(), &entry->live.status.tally);
		schema_copy(tally_schema(), &entry->live.status.tally, &job->tally);
		entry->live.status.since = job->since;
	}
	free_job(job);
	self->job = NULL;
	announce(self);
	start_job(self);
}

/* The session that was wanted last goes first, because the others may have scrolled away. */
static void start_job(struct sessions *self)
{
	while (!self->job && self->wanted.count) {
		scoped_free char *id = self->wanted.items[--self->wanted.count];
		struct entry *entry = table_get(&self->by_id, id);

		self->wanted.items[self->wanted.count] = NULL;
		if (!entry)
			continue;
		entry->is_stale = entry->is_wanted = false;
		self->job = xcalloc(1, sizeof(*self->job));
		*self->job =
			(struct details_job){ self,
					      .is_running = status_is_running(&entry->live.status),
					      .started_ms = clock_steady_ms() };
		if (self->job->is_running)
			entry->counted_at = self->job->tally.files_changed =
				entry->live.status.tally.files_changed;
		memcpy(self->job->id, id, sizeof(self->job->id));
		workers_run(self->worker, read_details, on_details, self->job);
	}
}

/* A supervisor that hangs says nothing, so one that should be busy is asked. */
static void on_probe(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct sessions *self = context;

	for (size_t i = 0; i < self->count; i++) {
		const struct entry *entry = self->entries[i];

		if (entry->subscription && entry->live.status.state == STATE_WORKING) {
			subscription_probe(entry->subscription);
			loop_soon(self->probe, PROBE_MS);
		}
	}
}

void sessions_want_details(struct sessions *self, const struct live_session *live)
{
	struct entry *entry = table_get(&self->by_id, live->session->id);
	int64_t delay = entry->recount_ms - clock_steady_ms();
	bool has_changed =
		entry->subscription && entry->counted_at != live->status.tally.files_changed;

	if (entry->subscription)
		subscription_probe(entry->subscription);
	if (live->status.state == STATE_WORKING)
		loop_soon(self->probe, PROBE_MS);
	if (!entry->is_watched && self->scope != SESSIONS_ONCE)
		watch(self, SESSION_ALL, live->session->id);
	entry->is_watched = true;
	if (entry->is_wanted || (!entry->is_stale && !has_changed))
		return;
	if (!entry->is_stale && delay > 0) {
		loop_soon(self->recount, (int)delay);
		return;
	}
	entry->is_wanted = true;
	strlist_add(&self->wanted, live->session->id);
	start_job(self);
}

static void watch_lists(struct sessions *self)
{
	if (inotify_watcher_open(&self->watcher) == 0 && watch(self, SESSION_STARTED, "") == 0 &&
	    (self->scope != SESSIONS_ALL || watch(self, SESSION_ALL, "") == 0))
		self->notified = loop_on_readable(self->loop, self->watcher.fd, on_notified, self);
	else
		self->notified = loop_every(self->loop, RESCAN_MS, on_rescan, self);
}

int sessions_open(struct sessions **out, struct event_base *loop, enum sessions_scope scope,
		  void (*changed)(void *context), void *context, struct error *err)
{
	struct sessions *self = xcalloc(1, sizeof(*self));

	*self = (struct sessions){ loop,
				   scope,
				   changed,
				   context,
				   .state = directory_open_state("", err),
				   .watcher.fd = -1,
				   .announce = evtimer_new(loop, on_announce, self),
				   .recount = evtimer_new(loop, on_announce, self),
				   .probe = evtimer_new(loop, on_probe, self),
				   .reconnect = evtimer_new(loop, on_reconnect, self) };
	if (scope != SESSIONS_ONCE)
		watch_lists(self);
	if (self->state < 0 || workers_new(&self->worker, loop, 1, err) < 0 ||
	    scan(self, err) < 0) {
		sessions_close(self);
		return -1;
	}
	*out = self;
	return 0;
}

void sessions_close(struct sessions *self)
{
	if (!self)
		return;
	strlist_free(&self->wanted);
	workers_abandon(self->worker, free_job);
	for (size_t i = 0; i < self->count; i++)
		entry_free(self->entries[i]);
	free(self->entries);
	table_free(&self->by_id, NULL);
	strlist_free(&self->unreadable);
	loop_drop(&self->notified);
	event_free(self->announce);
	event_free(self->recount);
	event_free(self->probe);
	event_free(self->reconnect);
	table_free(&self->watcher.paths, free);
	close_fd(&self->watcher.fd);
	close_fd(&self->state);
	free(self);
}

size_t sessions_count(const struct sessions *self)
{
	return self->count;
}

const struct live_session *sessions_at(const struct sessions *self, size_t index)
{
	return &self->entries[index]->live;
}

const struct live_session *sessions_find(const struct sessions *self, const char *id)
{
	const struct entry *entry = table_get(&self->by_id, id);

	return entry ? &entry->live : NULL;
}

const struct strlist *sessions_unreadable(const struct sessions *self)
{
	return &self->unreadable;
}

int sessions_request(struct sessions *self, const char *id, int64_t run,
		     const struct ipc_request *request, reply_fn *done, void *context,
		     struct error *err)
{
	const struct entry *entry = table_get(&self->by_id, id);

	if (!entry || !entry->subscription)
		return error_set(err, "session %s is not running", id);
	/* A connection reaches one run only, and a new one has no `run` until it has answered. */
	if (run && run != entry->live.status.tally.run)
		return error_set(err, "session %s has been restarted since", id);
	subscription_request(entry->subscription, request, done, context);
	return 0;
}

void sessions_cancel(struct sessions *self, const void *context)
{
	for (size_t i = 0; i < self->count; i++)
		if (self->entries[i]->subscription)
			subscription_cancel(self->entries[i]->subscription, context);
}
