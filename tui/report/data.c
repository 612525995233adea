#include "tui/report/data.h"

#include "core/review/flags.h"
#include "core/util/progress.h"
#include "core/workspace/secret_sources.h"

#define ROWS_MAX 1000
#define KEPT_TEXT_MAX (SPANS_REACH + 1024)

static char *phrase_of(const struct action *action)
{
	scoped_buffer phrase = { 0 };

	action_add_phrase(&phrase, action);
	return xstrndup(buffer_text(&phrase), KEPT_TEXT_MAX);
}

static const char *why_of(const struct recorded_decision *decision)
{
	return decision->by == BY_USER ? decision->note : decision->why;
}

static void event_list_add(struct event_list *list, const struct journal_event *event)
{
	*array_push(list->items, list->count) = journal_event_copy(event);
}

static void event_list_free(struct event_list *list)
{
	while (list->count)
		journal_event_free(list->items[--list->count]);
	free(list->items);
}

/* Returns NULL once there are more than any report shows. */
static struct verdict_row *add_verdict_row(struct verdict_rows *verdict_rows, const char *what,
					   const struct journal_event *event)
{
	const struct recorded_decision *decision =
		event->type == EVENT_ANSWER ? &event->answer.decision : &event->decision;
	struct verdict_row *row;

	if (verdict_rows->count == ROWS_MAX) {
		verdict_rows->dropped++;
		return NULL;
	}
	row = *array_push(verdict_rows->items, verdict_rows->count) = xcalloc(1, sizeof(*row));
	*row = (struct verdict_row){
		.seq = event->seq,
		.what = xstrdup(what),
		.rule = xstrndup(decision->rule, KEPT_TEXT_MAX),
		.why = xstrndup(why_of(decision), KEPT_TEXT_MAX),
		.scope = xstrndup(event->type == EVENT_ANSWER ? event->answer.scope : "",
				  KEPT_TEXT_MAX),
		.by = decision->by,
		.masks = decision->verdict == RECORDED_MASK,
		.count = 1,
	};
	return row;
}

static void count_denial(struct report_data *data, const struct journal_event *event)
{
	scoped_free char *what = phrase_of(&event->action);
	scoped_free char *key = xasprintf("%d %.200s %.200s %s", event->decision.by,
					  event->decision.rule, why_of(&event->decision), what);
	struct verdict_row *row;

	if ((row = table_get(&data->denial_index, key)))
		row->count++;
	else if ((row = add_verdict_row(&data->denials, what, event)))
		table_put(&data->denial_index, key, row);
}

/* This must run before timeline_add, which removes the answered prompt. */
static void count_answer(struct report_data *data, const struct journal_event *event)
{
	const struct waiting_prompt *prompt =
		timeline_prompt(&data->timeline, event->answer.decision.prompt);
	enum verdict verdict = event->answer.withdrawn				  ? VERDICT_ASK
			       : event->answer.decision.verdict == RECORDED_ALLOW ? VERDICT_ALLOW
										  : VERDICT_DENY;
	scoped_free char *what = prompt ? phrase_of(&prompt->event->action) : NULL;
	struct verdict_row *row;

	if (verdict != VERDICT_ASK && event->answer.decision.by != BY_USER)
		data->settled_by_policy++;
	else
		++*(event->answer.decision.verdict == RECORDED_MASK ? &data->masks
								    : &data->answers[verdict]);
	if ((row = add_verdict_row(&data->decisions, what ? what : "(no such prompt)", event)))
		row->verdict = verdict;
}

static void add_event(struct report_data *data, const struct journal_event *event)
{
	size_t denials = data->timeline.denials, moments = data->timeline.moment_count;

	if (event->type == EVENT_START) {
		journal_event_free(data->start);
		data->start = journal_event_copy(event);
		data->starts++;
	} else if (event->type == EVENT_ANSWER) {
		count_answer(data, event);
	} else if (event->type == EVENT_ALERT && event->alert.tightened) {
		data->tightening = event->seq;
	} else if (event->type == EVENT_RELAX && data->timeline.tightened) {
		table_put(&data->relaxed, NUMBER_KEY(data->tightening),
			  (void *)(intptr_t)event->seq);
	} else if (event->type == EVENT_APPLY) {
		data->exports += !*event->export.branch && !*event->export.pack;
	} else if (event->type == EVENT_UNDO) {
		data->exports -=
			data->exports > 0 && !*event->export.branch && !*event->export.pack;
	} else if (journal_event_is_action(event) && event->decision.by == BY_UNATTENDED &&
		   journal_event_is_allowed(event) && !journal_event_http(event)->masked.count) {
		data->allowed_unattended++;
	}
	if ((event->type == EVENT_APPLY || event->type == EVENT_UNDO) &&
	    data->receipts.count < ROWS_MAX)
		event_list_add(&data->receipts, event);
	timeline_add(&data->timeline, event);
	if (data->timeline.denials > denials)
		count_denial(data, event);
	if (event->type != EVENT_SYNC || data->timeline.moment_count <= moments)
		return;
	if (data->timeline.moments[moments].is_routine)
		data->routine_syncs++;
	else if (data->syncs.count < ROWS_MAX)
		event_list_add(&data->syncs, event);
	else
		data->syncs_dropped++;
}

static int read_journal(struct report_data *data, struct error *err)
{
	scoped_journal_walk walk = journal_walk(data->session->dir, err);
	scoped_buffer last = { 0 };

	for (; journal_step(&walk); data->events++) {
		buffer_truncate(&last, 0);
		buffer_add_text(&last, walk.line);
		add_event(data, walk.event);
	}
	data->last_hash = hash_bytes(buffer_text(&last), last.length);
	for (size_t i = 0; i < data->timeline.alert_count; i++)
		data->alerts[data->timeline.alerts[i].severity]++;
	return walk.result;
}

/* Read the event again, because the rating's text is truncated and a cut secret is not redacted. */
static char *describe_riskiest(const struct report_data *data)
{
	struct error ignored;
	scoped_event *event =
		journal_find(data->session->dir, data->capabilities.riskiest->seq, &ignored);

	if (event && journal_event_is_action(event))
		return phrase_of(&event->action);
	return xstrndup(event && event->type == EVENT_ALERT ? event->alert.message : "",
			KEPT_TEXT_MAX);
}

static int concern(const struct change *change)
{
	return change->flags & FLAGS_HELD ? 2 : change->flags != 0;
}

static int by_concern(const void *left, const void *right)
{
	const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;

	return concern(a) != concern(b) ? concern(b) - concern(a) : strcmp(a->path, b->path);
}

static int inspect(struct report_data *data, struct change *change, struct hasher *hasher,
		   struct error *err)
{
	int result = review_inspect(data->review, change, err) < 0
			     ? -1
			     : marks_attach(&data->marks, change, err);

	change_close(change);
	if (result < 0 || !change->hunk_count)
		return result;
	review_digest_add(hasher, change);
	*array_push(data->changes, data->change_count) = change;
	data->held += (change->flags & FLAGS_HELD) != 0;
	data->rejected += change_has_rejection(change);
	data->added += change->added;
	data->removed += change->removed;
	return 0;
}

static int read_changes(struct report_data *data, struct error *err)
{
	struct hasher *hasher = hasher_new();
	int result = review_open(&data->review, data->session, err) < 0
			     ? -1
			     : marks_open(&data->marks, data->review, err);

	for (size_t i = 0; result == 0 && i < data->review->count; i++) {
		progress_report("comparing files", i, data->review->count);
		if (data->review->changes[i].ignored)
			data->ignored++;
		else
			result = inspect(data, &data->review->changes[i], hasher, err);
	}
	data->digest = hasher_finish(hasher);
	array_sort(data->changes, data->change_count, sizeof(struct change *), by_concern);
	if (result == 0)
		work_open(&data->work, data->review);
	return result;
}

int report_data_read(struct report_data *data, const struct session *session, struct error *err)
{
	*data = (struct report_data){ .session = session };
	if (secret_sources_new_redactor(&data->redactor, session, err) < 0 ||
	    verify_session(&data->verification, session, err) < 0 || read_journal(data, err) < 0 ||
	    capabilities_read(&data->capabilities, session->dir, &data->timeline, NULL, NULL, err) <
		    0)
		return -1;
	if (data->capabilities.riskiest_count)
		data->riskiest = describe_riskiest(data);
	return read_changes(data, err);
}

static void verdict_rows_free(struct verdict_rows *verdict_rows)
{
	for (size_t i = 0; i < verdict_rows->count; i++) {
		free(verdict_rows->items[i]->what);
		free(verdict_rows->items[i]->rule);
		free(verdict_rows->items[i]->why);
		free(verdict_rows->items[i]->scope);
		free(verdict_rows->items[i]);
	}
	free(verdict_rows->items);
}

void report_data_free(struct report_data *data)
{
	redactor_free(data->redactor);
	timeline_free(&data->timeline);
	capabilities_free(&data->capabilities);
	journal_event_free(data->start);
	event_list_free(&data->receipts);
	verification_free(&data->verification);
	free(data->riskiest);
	verdict_rows_free(&data->denials);
	verdict_rows_free(&data->decisions);
	table_free(&data->denial_index, NULL);
	table_free(&data->relaxed, NULL);
	event_list_free(&data->syncs);
	work_close(&data->work);
	marks_free(&data->marks);
	review_free(data->review);
	free(data->changes);
}
