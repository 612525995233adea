#include "tui/report/data.h"

#include "core/event/describe_mcp.h"
#include "core/review/apply_log.h"
#include "core/review/flags.h"
#include "core/util/progress.h"
#include "core/workspace/secret_sources.h"

#define KEPT_TEXT_MAX (SPANS_REACH + 1024)

static char *phrase_of(const struct action *action)
{
	scoped_buffer phrase = { 0 };

	action_add_phrase(&phrase, action);
	if (action->type == ACTION_MCP && action->mcp.operation == MCP_CALL) {
		buffer_add_byte(&phrase, ' ');
		mcp_add_arguments(&phrase, &action->mcp, SIZE_MAX);
	}
	return xstrndup(buffer_text(&phrase), KEPT_TEXT_MAX);
}

/* Returns false once there are more rows than any report shows. */
static bool add_row(struct event_rows *rows, const struct journal_event *event, const char *what)
{
	if (rows->count == REPORT_ROWS_MAX) {
		rows->dropped++;
		return false;
	}
	*array_push(rows->items, rows->count) =
		(struct event_row){ journal_event_copy(event), xstrdup_or_null(what), 1 };
	return true;
}

static void count_denial(struct report_data *data, const struct journal_event *event)
{
	const struct recorded_decision *decision = &event->decision;
	scoped_free char *what = phrase_of(&event->action);
	scoped_free char *key = xasprintf("%d %.200s %.200s %.200s %s", decision->by,
					  decision->rule, decision->why, decision->note, what);
	uintptr_t position = (uintptr_t)table_get(&data->denial_index, key);

	if (position)
		data->denials.items[position - 1].count++;
	else if (add_row(&data->denials,
			 EVENT_OF(EVENT_ANSWER, .seq = event->seq, .answer.decision = *decision),
			 what))
		table_put(&data->denial_index, key, (void *)(uintptr_t)data->denials.count);
}

enum answer_kind answer_kind_of(const struct answer_event *answer)
{
	return answer->withdrawn			    ? WAS_WITHDRAWN
	       : answer->decision.verdict == RECORDED_ALLOW ? WAS_ALLOWED
	       : answer->decision.verdict == RECORDED_MASK  ? WAS_MASKED
							    : WAS_DENIED;
}

/* This must run before timeline_add, which removes the answered prompt. */
static void count_answer(struct report_data *data, const struct journal_event *event)
{
	const struct answer_event *answer = &event->answer;
	const struct waiting_prompt *prompt =
		timeline_prompt(&data->timeline, answer->decision.prompt);
	scoped_free char *what = prompt ? phrase_of(&prompt->event->action) : NULL;

	if (answer->decision.by == BY_APPROVER)
		data->by_approver[answer_kind_of(answer)]++;
	else if (answer->decision.by == BY_UNATTENDED)
		data->answers[WAS_WITHDRAWN]++;
	else if (!answer->withdrawn && answer->decision.by != BY_USER)
		data->settled_by_policy++;
	else
		data->answers[answer_kind_of(answer)]++;
	add_row(&data->decisions, event, what ?: "(no such prompt)");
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
	} else if (event->type == EVENT_REVERT) {
		add_row(&data->reverts, event, NULL);
	} else if (event->type == EVENT_MCP_CHANGE) {
		add_row(&data->mcp_changes, event, NULL);
	} else if (event->type == EVENT_MCP_ERROR || event->type == EVENT_MCP_FINDING) {
		add_row(&data->mcp_problems, event, NULL);
	} else if (event->type == EVENT_TRY) {
		add_row(&data->tries, event, NULL);
	} else if (event->type == EVENT_APPLY || event->type == EVENT_UNDO) {
		add_row(&data->receipts, event, NULL);
		/* A commit's event follows that of its export. */
		if (!*event->export.branch && !*event->export.pack &&
		    !(event->type == EVENT_APPLY && *event->export.commit))
			data->exports = event->type == EVENT_APPLY ? data->exports + 1
								   : MAX(data->exports, 1) - 1;
	} else if (journal_event_is_action(event) && event->decision.by == BY_UNATTENDED &&
		   journal_event_is_allowed(event) && !journal_event_http(event)->masked.count) {
		data->allowed_unattended++;
	}
	timeline_add(&data->timeline, event);
	if (data->timeline.denials > denials)
		count_denial(data, event);
	if (event->type != EVENT_SYNC || data->timeline.moment_count <= moments)
		return;
	if (data->timeline.moments[moments].is_routine)
		data->routine_syncs++;
	else
		add_row(&data->syncs, event, NULL);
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
	if (event && (event->type == EVENT_START || event->type == EVENT_GRANT))
		return xstrdup(data->capabilities.riskiest->text);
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
	data->unapplied++;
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

static void add_applied(struct report_data *data, const struct session *directory,
			const struct step *step, bool is_beside)
{
	const struct overlay *whole = &data->review->overlay;
	const struct overlay *overlay =
		directory->parent ? whole->parts[directory->index - 1] : whole;
	bool had_file = file_state_has_content(&step->before),
	     has_file = file_state_has_content(&step->after);
	struct change *change;
	struct error ignored;

	if (!had_file && !has_file)
		return;
	if (!is_beside && ignore_matches(&overlay->ignore, step->path, false)) {
		data->ignored++;
		return;
	}
	change = xcalloc(1, sizeof(*change));
	change->path = is_beside ? xasprintf(BESIDE_PREFIX "%s", step->path)
				 : part_path(directory, step->path);
	change->old.state = had_file ? step->before : (struct file_state){ 0 };
	change->new.state = has_file ? step->after : (struct file_state){ 0 };
	/* This counts the lines. The diff opens the change again, and reports a failure. */
	change_open(change, &data->review->overlay, &ignored);
	change_close(change);
	*array_push(data->changes, data->change_count) = change;
}

/* An applied change has left the review, but its export's record has both versions of the file. */
static int read_applied(struct report_data *data, struct error *err)
{
	for (int64_t number = 1, last = apply_log_last_number(data->session); number <= last;
	     number++) {
		scoped_json *record = apply_log_read(data->session, number, err);

		if (!record)
			return -1;
		session_foreach_directory(each, data->session) {
			scoped_transaction export = { 0 };

			transaction_from_json(&export, apply_log_section(record, each));
			for (size_t i = 0; i < export.count; i++)
				add_applied(data, each, export.steps[i],
					    field_flag(record, "beside"));
		}
	}
	return 0;
}

int report_data_read(struct report_data *data, const struct session *session, struct error *err)
{
	*data = (struct report_data){ .session = session, .timeline.pack = session->pack };
	if (secret_sources_new_redactor(&data->redactor, session, err) < 0 ||
	    verify_session(&data->verification, session, err) < 0 || read_journal(data, err) < 0 ||
	    capabilities_read(&data->capabilities, session->dir, &data->timeline, NULL, NULL, err) <
		    0)
		return -1;
	if (data->capabilities.riskiest_count)
		data->riskiest = describe_riskiest(data);
	return read_changes(data, err) < 0 ? -1 : read_applied(data, err);
}

static void rows_free(struct event_rows *rows)
{
	array_foreach(struct event_row, row, rows->items, rows->count) {
		journal_event_free(row->event);
		free(row->what);
	}
	free(rows->items);
}

void report_data_free(struct report_data *data)
{
	redactor_free(data->redactor);
	timeline_free(&data->timeline);
	capabilities_free(&data->capabilities);
	journal_event_free(data->start);
	rows_free(&data->receipts);
	rows_free(&data->reverts);
	verification_free(&data->verification);
	free(data->riskiest);
	rows_free(&data->denials);
	rows_free(&data->decisions);
	table_free(&data->denial_index, NULL);
	table_free(&data->relaxed, NULL);
	rows_free(&data->syncs);
	rows_free(&data->tries);
	rows_free(&data->mcp_changes);
	rows_free(&data->mcp_problems);
	work_close(&data->work);
	marks_free(&data->marks);
	review_free(data->review);
	for (size_t i = data->unapplied; i < data->change_count; i++) {
		change_free(data->changes[i]);
		free(data->changes[i]);
	}
	free(data->changes);
}
