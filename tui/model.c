#include "tui/model.h"

#include <stdatomic.h>
#include <stdio.h>

#include "core/session/client.h"
#include "core/util/clock.h"
#include "core/util/loop.h"
#include "core/util/progress.h"
#include "tui/shared_progress.h"

#define EVENTS_PER_TURN 500
#define TELL_EVERY_MS 100
#define REST_FACTOR 3 /* After a survey, rest this many times as long as it took. */

struct rescan_job {
	struct model *model;
	struct measured_changes rescan;
	bool is_past;
	struct review_moment moment;
	int64_t started_ms;
	atomic_bool cancelled;
	struct shared_progress progress;
	struct error error;
};

static void list_work(struct measured_changes *rescan, const struct session *session)
{
	scoped_work work = { 0 };

	work_open(&work, rescan->review);
	rescan->work = json_array();
	for (size_t i = 0; i < work.count; i++) {
		const struct work_item *item = &work.items[i];
		scoped_buffer phrase = { 0 }, line = { 0 };
		json_t *object = json_object();

		work_add_phrase(&phrase, item);
		format_work(&line, item);
		field_set_number(object, "kind", item->kind);
		field_set_text(object, "name", item->name);
		field_set_text(object, "phrase", phrase.data);
		field_set_text(object, "line", line.data);
		field_set_flag(object, "is_exportable", item->tip || item->kind == WORK_BESIDE);
		json_array_append_new(rescan->work, object);
	}
	if ((rescan->is_stopped = !session_is_running(session)))
		rescan->behind = sync_why_behind(session);
}

static void measured_changes_free(struct measured_changes *rescan)
{
	review_free(rescan->review);
	json_decref(rescan->work);
	free(rescan->behind);
}

static void take_rescan(void *context)
{
	struct rescan_job *job = context;
	struct measured_changes *rescan = &job->rescan;

	progress_listen(shared_progress_set, &job->progress);
	if (review_open_past(&rescan->review, job->model->session,
			     job->is_past ? &job->moment : NULL, &job->error) < 0)
		return;
	for (size_t i = 0; i < rescan->review->count && !job->cancelled; i++) {
		struct change *change = &rescan->review->changes[i];

		progress_report("comparing files", i, rescan->review->count);
		/* A file that cannot be read stays listed, and says why when it is opened. */
		if (!change->ignored && review_inspect(rescan->review, change, &job->error) < 0)
			change->known = false;
		change_close(change);
		rescan->ignored += change->ignored;
		rescan->files += !change->ignored && (change->hunk_count || !change->known);
		rescan->added += change->added;
		rescan->removed += change->removed;
	}
	if (rescan->is_thorough && !job->is_past && !job->cancelled)
		list_work(rescan, job->model->session);
}

static void consider_rescan(struct model *model)
{
	if (!model->job && model->caught_up && !model_is_current(model))
		loop_soon(model->rescan_timer,
			  (int)MAX(model->rest_until_ms - clock_steady_ms(), 0));
}

static void on_scanned(void *context)
{
	scoped_free struct rescan_job *job = context;
	struct model *model = job->model;
	struct measured_changes stale = { 0 };
	int64_t now = clock_steady_ms();

	model->job = NULL;
	table_free(&job->moment.early, NULL);
	if (job->cancelled) {
		measured_changes_free(&job->rescan);
		return;
	}
	if (job->rescan.review) {
		stale = model->rescan; /* The views still point into it. */
		model->rescan = job->rescan;
	} else {
		model->rescan.serial = job->rescan.serial;
		model->rescan.disk_changes = job->rescan.disk_changes;
		model->rescan.is_thorough = job->rescan.is_thorough;
		app_say(model->app, LOOK_DENIED, "%s", job->error.message);
	}
	model->rest_until_ms = model->timeline.ended && !model->go_to
				       ? 0
				       : now + REST_FACTOR * (now - job->started_ms);
	app_update(model->app);
	measured_changes_free(&stale);
	consider_rescan(model);
}

static void on_rescan_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct model *model = context;

	if (model->job)
		return;
	model->job = xcalloc(1, sizeof(*model->job));
	model->job->model = model;
	model->job->rescan =
		(struct measured_changes){ .serial = model->rescan.serial + 1,
					   .disk_changes = model->timeline.disk_changes,
					   .is_thorough = model->wants_work };
	model->job->started_ms = clock_steady_ms();
	if ((model->job->is_past = model->go_to)) {
		struct review_moment *moment = &model->job->moment;

		moment->checkpoint = model->timeline.checkpoint;
		moment->next_checkpoint = timeline_saved_ahead(&model->timeline, &moment->early);
	}
	model->job->progress = (struct shared_progress)SHARED_PROGRESS_INIT;
	workers_run(model->worker, take_rescan, on_scanned, model->job);
}

/* In a replay, what comes after the first reading is a reviewer's note. */
static long read_more(struct model *model, struct error *err)
{
	int64_t seq = model->now ? model->timeline.seq : INT64_MAX;
	long count;

	timeline_seek(&model->timeline, INT64_MAX);
	count = timeline_read(&model->timeline, &model->reader, EVENTS_PER_TURN, err);
	timeline_seek(&model->timeline, seq);
	return count;
}

static void on_read_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct model *model = context;
	bool was_caught_up = model->caught_up;
	struct error err;
	long count = model->broken ? 0 : read_more(model, &err);

	if (count < 0) {
		model->broken = true;
		app_say(model->app, LOOK_DENIED, "%s", err.message);
	}
	model->caught_up = count < EVENTS_PER_TURN;
	if (!model->caught_up)
		model_read_soon(model);
	if (model->caught_up ? count || !was_caught_up
			     : clock_steady_ms() - model->app->drawn_ms > TELL_EVERY_MS)
		app_update(model->app);
	consider_rescan(model);
}

int model_open(struct model *model, struct app *app, const struct session *session,
	       struct error *err)
{
	*model = (struct model){
		.app = app,
		.session = session,
		.reader = JOURNAL_READER_INIT,
		.read_timer = evtimer_new(app->loop, on_read_due, model),
		.rescan_timer = evtimer_new(app->loop, on_rescan_due, model),
	};
	model_read_soon(model);
	return journal_reader_open(&model->reader, session->dir, err) < 0 ||
			       workers_new(&model->task_worker, app->loop, 1, err) < 0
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
	journal_reader_close(&model->reader);
	timeline_free(&model->timeline);
	measured_changes_free(&model->rescan);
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
	model->rest_until_ms = 0;
	event_del(model->rescan_timer);
	model_read_soon(model);
}

void model_seek(struct model *model, int64_t seq, int64_t time)
{
	int64_t before = model->timeline.seq;

	timeline_seek(&model->timeline, seq);
	model->now = MAX(time, 1);
	model->timeline.disk_changes += model->timeline.seq != before;
	consider_rescan(model);
}

void model_want_work(struct model *model, bool wants_work)
{
	if (model->wants_work == wants_work)
		return;
	model->wants_work = wants_work;
	if (!wants_work)
		return;
	model->rest_until_ms = 0;
	event_del(model->rescan_timer);
	consider_rescan(model);
}

const struct journal_event *model_unmasked(struct model *model, const struct journal_event *event)
{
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
	client_send(model->session, REQUEST_PENDING, &reply, &ignored);
	json_array_foreach(reply.prompts, i, prompt) {
		if (!model->unmasked && field_number(prompt, "id") == seq)
			model->unmasked = journal_event_from_pending(prompt);
	}
	model->unmasked = model->unmasked ?: journal_event_copy(event);
	return model->unmasked;
}

const char *model_why_behind(const struct model *model)
{
	return model->rescan.is_stopped ? model->rescan.behind : model->timeline.behind;
}

int64_t model_now(const struct model *model)
{
	return model->now ? model->now : clock_now();
}

bool model_is_current(const struct model *model)
{
	return model->rescan.serial && model->rescan.disk_changes == model->timeline.disk_changes &&
	       (model->rescan.is_thorough || !model->wants_work);
}

const char *model_progress(const struct model *model, char out[FORMAT_PROGRESS_MAX])
{
	return model->job ? shared_progress_get(&model->job->progress, out) : NULL;
}
