#include "tui/model/model.h"

#include <pthread.h>
#include <stdatomic.h>

#include "core/review/marks.h"
#include "core/review/work_text.h"
#include "core/session/catch_up.h"
#include "core/session/client.h"
#include "core/util/clock.h"
#include "core/util/loop.h"
#include "core/util/progress.h"
#include "tui/widgets/dialog.h"

#define UNMASK_WAIT_MS 2000 /* A hung supervisor holds up the screen for this long. */
#define EVENTS_PER_TURN 500
#define UPDATE_INTERVAL_MS 100
#define BACKOFF_FACTOR 3 /* After a scan, wait this many times as long as it took. */

/* Worker threads write the progress of a scan or a task, and the interface reads it. */
static pthread_mutex_t progress_lock = PTHREAD_MUTEX_INITIALIZER;

static void set_progress(void *text, const char *what, uint64_t done, uint64_t total)
{
	pthread_mutex_lock(&progress_lock);
	format_progress(text, what, done, total);
	pthread_mutex_unlock(&progress_lock);
}

/* Returns NULL until the worker has reported progress. */
static const char *get_progress(const char *text, char out[FORMAT_PROGRESS_MAX])
{
	pthread_mutex_lock(&progress_lock);
	memcpy(out, text, FORMAT_PROGRESS_MAX);
	pthread_mutex_unlock(&progress_lock);
	return *out ? out : NULL;
}

struct rescan_job {
	struct model *model;
	struct change_scan scan;
	bool is_past;
	struct review_moment moment;
	int64_t started_ms;
	atomic_bool cancelled;
	char progress[FORMAT_PROGRESS_MAX];
	struct error error;
};

static void list_work(struct change_scan *scan, const struct session *session)
{
	scoped_work work = { 0 };

	work_open(&work, scan->review);
	array_foreach(const struct work_item, item, work.items, work.count)
		*array_push(scan->work, scan->work_count) =
			(struct listed_work){ item->kind, xstrdup_or_null(item->name),
					      work_phrase(item), format_work(item),
					      item->tip || item->kind == WORK_BESIDE };
	if ((scan->is_stopped = !session_is_running(session)))
		scan->behind = sync_why_behind(session);
	if (scan->is_stopped && !scan->behind && catch_up_has_missed(session))
		scan->behind = xstrdup("another session has changed the workspace");
}

static void change_scan_free(struct change_scan *scan)
{
	review_free(scan->review);
	for (size_t i = 0; i < scan->work_count; i++) {
		free(scan->work[i].name);
		free(scan->work[i].phrase);
		free(scan->work[i].line);
	}
	free(scan->work);
	free(scan->behind);
}

static void scan_changes(void *context)
{
	struct rescan_job *job = context;
	struct change_scan *scan = &job->scan;
	scoped_marks marks = { 0 };
	bool has_rejections;

	progress_listen(set_progress, job->progress);
	if (review_open_past(&scan->review, job->model->session, job->is_past ? &job->moment : NULL,
			     &job->error) < 0)
		return;
	/* Rejections can hold other changes. The review screen reports errors in the marks. */
	has_rejections = !job->is_past && marks_open(&marks, scan->review, &job->error) == 0 &&
			 (marks.rejections.count || marks.rejections.suspects.count);
	for (size_t i = 0; i < scan->review->count && !job->cancelled; i++) {
		struct change *change = &scan->review->changes[i];

		progress_report("comparing files", i, scan->review->count);
		/* An unreadable file stays listed, and shows its error when it is opened. */
		if (!change->ignored && review_inspect(scan->review, change, &job->error) < 0)
			change->known = false;
		if (has_rejections && change->known)
			marks_attach(&marks, change, &job->error);
		change_close(change);
		scan->ignored += change->ignored;
		scan->files += !change->ignored && (change->hunk_count || !change->known);
		scan->added += change->added;
		scan->removed += change->removed;
	}
	marks_detach(scan->review);
	if (scan->includes_work && !job->is_past && !job->cancelled)
		list_work(scan, job->model->session);
}

static void schedule_rescan(struct model *model)
{
	if (!model->job && !model->only_reads_journal && model->caught_up &&
	    !model_is_current(model))
		loop_soon(model->rescan_timer,
			  (int)MAX(model->not_before_ms - clock_steady_ms(), 0));
}

static void on_scanned(void *context)
{
	scoped_free struct rescan_job *job = context;
	struct model *model = job->model;
	struct change_scan stale = { 0 };
	int64_t now = clock_steady_ms();

	model->job = NULL;
	table_free(&job->moment.early, NULL);
	if (job->cancelled) {
		change_scan_free(&job->scan);
		return;
	}
	if (job->scan.review) {
		stale = model->scan; /* The views point into it until app_update. */
		model->scan = job->scan;
	} else {
		model->scan.serial = job->scan.serial;
		model->scan.disk_changes = job->scan.disk_changes;
		model->scan.includes_work = job->scan.includes_work;
		app_error(model->app, &job->error);
	}
	model->not_before_ms = model->timeline.ended && !model->go_to
				       ? 0
				       : now + BACKOFF_FACTOR * (now - job->started_ms);
	app_update(model->app);
	change_scan_free(&stale);
	schedule_rescan(model);
}

static void on_rescan_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct model *model = context;
	struct rescan_job *job;

	if (model->job)
		return;
	job = model->job = xcalloc(1, sizeof(*job));
	*job = (struct rescan_job){ model,
				    { .serial = model->scan.serial + 1,
				      .disk_changes = model->timeline.disk_changes,
				      .includes_work = model->wants_work },
				    .is_past = model->go_to != NULL,
				    .started_ms = clock_steady_ms() };
	if (job->is_past) {
		job->moment.checkpoint = model->timeline.checkpoint;
		job->moment.next_checkpoint =
			timeline_saved_ahead(&model->timeline, &job->moment.early);
	}
	workers_run(model->worker, scan_changes, on_scanned, model->job);
}

/* Reads to the end of the journal, where new notes appear, and restores a replay's position. */
static long read_more(struct model *model)
{
	int64_t seq = model->now ? model->timeline.seq : INT64_MAX;
	long count = 0;

	timeline_seek(&model->timeline, INT64_MAX);
	for (; count < EVENTS_PER_TURN && journal_next(&model->journal); count++)
		timeline_add(&model->timeline, model->journal.event);
	timeline_seek(&model->timeline, seq);
	return model->journal.result < 0 ? -1 : count;
}

static void on_read_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct model *model = context;
	bool was_caught_up = model->caught_up;
	long count = model->journal.result < 0 ? 0 : read_more(model);

	if (count < 0)
		app_error(model->app, &model->journal_error);
	model->caught_up = count < EVENTS_PER_TURN;
	if (!model->caught_up)
		model_read_soon(model);
	if (model->caught_up ? count || !was_caught_up
			     : clock_steady_ms() - model->app->drawn_ms > UPDATE_INTERVAL_MS)
		app_update(model->app);
	schedule_rescan(model);
}

int model_open(struct model *model, struct app *app, const struct session *session,
	       struct error *err)
{
	*model = (struct model){
		.timeline.pack = session->pack,
		.app = app,
		.session = session,
		.journal = journal_walk(session->dir, err),
		.read_timer = evtimer_new(app->loop, on_read_due, model),
		.rescan_timer = evtimer_new(app->loop, on_rescan_due, model),
	};
	model_read_soon(model);
	model->journal.err = &model->journal_error;
	return model->journal.result < 0 || workers_new(&model->task_worker, app->loop, 1, err) < 0
		       ? -1
		       : workers_new(&model->worker, app->loop, 1, err);
}

void model_close(struct model *model)
{
	if (model->job)
		model->job->cancelled = true;
	model->is_closing = true;
	workers_free(model->task_worker);
	workers_free(model->worker);
	loop_drop(&model->read_timer);
	loop_drop(&model->rescan_timer);
	journal_walk_close(&model->journal);
	timeline_free(&model->timeline);
	change_scan_free(&model->scan);
	strlist_free(&model->unseen_conflicts);
	journal_event_free(model->unmasked);
}

void model_read_soon(struct model *model)
{
	loop_soon(model->read_timer, 0);
}

void model_rescan_now(struct model *model)
{
	model->timeline.disk_changes++;
	model->not_before_ms = 0;
	event_del(model->rescan_timer);
	model_read_soon(model);
}

void model_poll_exports(struct model *model)
{
	int64_t before = model->last_export;

	if (!model->scan.is_stopped || model->scan.behind)
		return;
	model->last_export = catch_up_last_export(model->session);
	if (model->last_export != before && catch_up_has_missed(model->session))
		model_rescan_now(model);
}

void model_seek(struct model *model, int64_t seq, int64_t time)
{
	int64_t before = model->timeline.seq;

	timeline_seek(&model->timeline, seq);
	model->now = MAX(time, 1);
	model->timeline.disk_changes += model->timeline.seq != before;
	schedule_rescan(model);
}

void model_want_work(struct model *model, bool wants_work)
{
	if (model->wants_work == wants_work)
		return;
	model->wants_work = wants_work;
	if (!wants_work)
		return;
	model->not_before_ms = 0;
	event_del(model->rescan_timer);
	schedule_rescan(model);
}

const struct journal_event *model_unmasked(struct model *model, const struct journal_event *event)
{
	const struct ipc_request pending = { .type = REQUEST_PENDING };
	int64_t seq = event->seq;
	scoped_ipc_reply reply = { 0 };
	struct error ignored;
	json_t *prompt;
	size_t i;

	if (!event->redacted || model->now || !timeline_prompt(&model->timeline, seq))
		return event;
	if (model->unmasked && model->unmasked->seq == seq)
		return model->unmasked;
	journal_event_free(model->unmasked);
	model->unmasked = NULL;
	client_request_within(model->session, &pending, UNMASK_WAIT_MS, &reply, &ignored);
	json_array_foreach(reply.prompts, i, prompt) {
		if (!model->unmasked && field_number(prompt, "id") == seq)
			model->unmasked = journal_event_from_pending(prompt);
	}
	model->unmasked = model->unmasked ?: journal_event_copy(event);
	return model->unmasked;
}

const char *model_why_behind(const struct model *model)
{
	return model->scan.is_stopped ? model->scan.behind : model->timeline.behind;
}

int64_t model_now(const struct model *model)
{
	return model->now ? model->now : clock_now();
}

bool model_is_current(const struct model *model)
{
	return model->scan.serial && model->scan.disk_changes == model->timeline.disk_changes &&
	       (model->scan.includes_work || !model->wants_work);
}

const char *model_progress(const struct model *model, char out[FORMAT_PROGRESS_MAX])
{
	return model->job ? get_progress(model->job->progress, out) : NULL;
}

static void run_task(void *context)
{
	struct task *task = context;
	scoped_session *session = NULL;

	progress_listen(set_progress, task->progress);
	task->result = session_open(&session, task->model->session->id, &task->error) < 0
			       ? -1
			       : task->ops->run(task, session, &task->error);
}

static void on_task_done(void *context)
{
	scoped_free struct task *task = context;
	struct model *model = task->model;

	model->task = NULL;
	if (!model->is_closing) {
		if (task->result >= 0)
			task->ops->done(task);
		else if (task_has_focus(task))
			dialog_error(model->app, &task->error);
		else
			app_error(model->app, &task->error);
		model_rescan_now(model);
		app_redraw(model->app);
	}
	if (task->data)
		task->ops->free_data(task->data);
}

void task_start(struct model *model, const struct task_ops *ops, void *data)
{
	if (model->task) {
		app_message(model->app, LOOK_WARNING, "%s is still in progress",
			    model->task->ops->title);
		ops->free_data(data);
		return;
	}
	model->task = xcalloc(1, sizeof(*model->task));
	*model->task = (struct task){ ops, model, model->app->top->serial, .data = data };
	app_clear_message(model->app);
	workers_run(model->task_worker, run_task, on_task_done, model->task);
}

bool task_has_focus(const struct task *task)
{
	const struct app *app = task->model->app;

	return app->top->serial == task->view_serial && app->top != app->bottom;
}

void task_report(const struct task *task, enum look look, const char *text, const char *title,
		 const struct strlist *warnings)
{
	scoped_buffer message = { 0 };

	buffer_add_text(&message, text);
	if (task_has_focus(task))
		dialog_warnings(task->model->app, title, warnings);
	else
		for (size_t i = 0; i < warnings->count; i++)
			buffer_printf(&message, "; %s", warnings->items[i]);
	app_message(task->model->app, look, "%s", message.data);
}

bool task_draw_progress(const struct model *model, struct row_writer *out)
{
	char progress[FORMAT_PROGRESS_MAX];

	if (!model->task)
		return false;
	row_printf(out, LOOK_WAITING, "%s...", model->task->ops->title);
	if (get_progress(model->task->progress, progress))
		row_printf(out, LOOK_WAITING, " %s", progress);
	return true;
}
