#include "tui/screens/prompts.h"

#include <stdio.h>

#include "core/policy/mcp_pattern.h"
#include "core/session/client.h"
#include "core/util/clock.h"
#include "tui/dialogs/details.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define READING_TIME_MS 500 /* A prompt cannot be allowed until it has shown this long. */

/* An answer that is being written or sent. It is for this prompt, whatever the bar shows by then.
 */
struct draft_answer {
	struct draft_answer *next;
	struct prompt_bar *bar;
	struct prompt_ref ref;
	char label[80]; /* Its editor's. */
	char *pattern;
	enum answer_verdict verdict;
	bool only_check;
};

/* A time of 0 means that it has not been drawn yet. */
static bool had_reading_time(int64_t shown_ms)
{
	return shown_ms && clock_steady_ms() - shown_ms >= READING_TIME_MS;
}

bool prompts_show_details(const struct prompt_bar *bar)
{
	return bar->queue.app->top->serial == bar->details;
}

static void close_details(struct prompt_bar *bar)
{
	if (prompts_show_details(bar))
		app_pop(bar->queue.app);
	bar->details = 0;
}

static bool has_open_view(const struct prompt_bar *bar)
{
	return prompts_show_details(bar) || bar->queue.app->top->serial == bar->editor;
}

static void show(struct prompt_bar *bar, struct prompt_ref ref, bool is_unexpected)
{
	bar->shown = ref;
	bar->shown_ms = 0;
	bar->is_unexpected = is_unexpected;
}

/* After the user's own answer, only the same session's next prompt is what they expect. */
static void show_first(struct prompt_bar *bar, size_t count)
{
	const bool was_answered = bar->shown.id && prompt_ref_equal(&bar->shown, &bar->answered);
	struct prompt_ref first = { 0 };

	if (count)
		first = prompt_queue_at(&bar->queue, 0).ref;
	if (bar->shown.id && !was_answered)
		bar->vanished_ms = clock_steady_ms();
	show(bar, first,
	     was_answered ? !text_equal(first.session, bar->shown.session)
			  : clock_steady_ms() - bar->vanished_ms < READING_TIME_MS);
}

static void update_pause(struct prompt_bar *bar)
{
	size_t count;
	const struct raised_alert *alert =
		timeline_pausing_alert(&bar->queue.model->timeline, &count);
	int64_t cause = alert ? alert->seq : 0;

	if (!bar->queue.model->caught_up ||
	    (cause == bar->pause_cause && count == bar->pause_alerts))
		return;
	if (alert && cause != bar->pause_cause) {
		scoped_free char *text = xasprintf("paused: %s", alert->message);

		app_notify(bar->queue.app, text);
	}
	bar->pause_cause = cause;
	bar->pause_alerts = count;
	bar->pause_shown_ms = 0;
}

void prompts_update(struct prompt_bar *bar)
{
	const struct prompt_queue *queue = &bar->queue;
	const size_t own = prompt_queue_own_count(queue);
	const size_t count = bar->hides_others ? own : prompt_queue_count(queue);
	const long index = prompt_queue_find(queue, &bar->shown);

	/* Most prompts of a journal that is half read have been answered. */
	if (queue->model && !queue->model->caught_up && !bar->newest_own && !bar->shown.id)
		return;
	if (index < 0 || (size_t)index >= count)
		show_first(bar, count);
	if (own && queue->model && (queue->model->caught_up || bar->newest_own)) {
		const struct queued_prompt newest = prompt_queue_at(queue, own - 1);
		const struct queued_prompt asked = prompt_queue_last_asked(queue);
		const bool shows_other = prompt_ref_is_other(&bar->shown);

		if (!queue->model->session->is_temporary) /* review_try_update announces a try's. */
			prompt_queue_announce(queue, &asked);
		if (shows_other && newest.ref.id > bar->newest_own && !has_open_view(bar))
			show_first(bar, count);
		if (!prompt_ref_is_other(&bar->shown))
			bar->newest_own = newest.ref.id;
	}
	if (queue->model)
		update_pause(bar);
}

static void on_others_changed(void *context)
{
	struct prompt_bar *bar = context;

	prompts_update(bar);
	app_redraw(bar->queue.app);
}

void prompts_watch_others(struct prompt_bar *bar)
{
	prompt_queue_watch(&bar->queue, on_others_changed, bar);
}

static struct draft_answer *draft_new(struct prompt_bar *bar, const struct prompt_ref *ref,
				      const char *pattern)
{
	struct draft_answer *draft = xcalloc(1, sizeof(*draft));

	*draft = (struct draft_answer){ .bar = bar,
					.ref = *ref,
					.pattern = xstrdup_or_null(pattern) };
	return draft;
}

static void draft_free(void *draft)
{
	free(((struct draft_answer *)draft)->pattern);
	free(draft);
}

void prompts_close(struct prompt_bar *bar)
{
	prompt_queue_close(&bar->queue);
	for (struct draft_answer *next; bar->sent; bar->sent = next) {
		next = bar->sent->next;
		draft_free(bar->sent);
	}
}

static void open_editor(struct prompt_bar *bar, const struct prompt_ref *ref, const char *label,
			const char *initial, void (*done)(struct editor *, const char *))
{
	struct draft_answer *draft = draft_new(bar, ref, NULL);
	const char *own_name = prompt_queue_own_name(&bar->queue);

	if (prompt_ref_is_other(ref))
		snprintf(draft->label, sizeof(draft->label), "OTHER SESSION %.*s. %s",
			 (int)MIN(strcspn(ref->who, " "), PROMPT_NAME_COLUMNS), ref->who, label);
	else if (own_name)
		snprintf(draft->label, sizeof(draft->label), "Session %.*s. %s",
			 PROMPT_NAME_COLUMNS, own_name, label);
	else
		snprintf(draft->label, sizeof(draft->label), "%s", label);
	editor_open(bar->queue.app, &(struct editor){ draft->label, initial, done, .data = draft,
						      .free_data = draft_free });
	bar->editor = bar->queue.app->top->serial;
}

static void on_pattern(struct editor *, const char *pattern);

static void edit_pattern(struct prompt_bar *bar, const struct prompt_ref *ref, const char *pattern)
{
	open_editor(bar, ref, "Pattern (* matches):", pattern, on_pattern);
}

static void on_reply(void *context, const struct ipc_reply *reply)
{
	static const char *const confirmations[] = {
		[ANSWER_DENY] = "Denied",
		[ANSWER_ALLOW] = "Allowed",
		[ANSWER_MASK] = "Masked, for this session",
	};
	struct draft_answer *draft = context;
	struct prompt_bar *bar = draft->bar;
	struct draft_answer **link = &bar->sent;
	struct app *app = bar->queue.app;
	const char *text = reply->error ?: confirmations[draft->verdict];

	while (*link != draft)
		link = &(*link)->next;
	*link = draft->next;
	if (reply->error)
		bar->answered.id = 0;
	if (draft->only_check && reply->error && app->top->serial == bar->editor) {
		app_pop(app);
		edit_pattern(bar, &draft->ref, draft->pattern);
	}
	if (prompt_ref_is_other(&draft->ref) && (reply->error || !draft->only_check))
		app_message(app, reply->error ? LOOK_DENIED : LOOK_STRONG, "Other session %s: %s",
			    draft->ref.who, text);
	else if (reply->error || !draft->only_check)
		app_message(app, reply->error ? LOOK_DENIED : LOOK_TEXT, "%s", text);
	if (bar->queue.model)
		model_read_soon(bar->queue.model);
	draft_free(draft);
}

static void send_answer(struct prompt_bar *bar, const struct prompt_ref *ref,
			struct ipc_answer answer)
{
	struct draft_answer *draft = draft_new(bar, ref, answer.pattern);

	draft->verdict = answer.verdict;
	draft->only_check = answer.only_check;
	draft->next = bar->sent;
	bar->sent = draft;
	if (!answer.only_check) {
		close_details(bar);
		bar->answered = *ref;
	}
	prompt_queue_answer(&bar->queue, &draft->ref, answer, on_reply, draft);
}

static void on_note(struct editor *editor, const char *note)
{
	const struct draft_answer *draft = editor->data;

	if (note)
		send_answer(draft->bar, &draft->ref,
			    (struct ipc_answer){ .verdict = ANSWER_DENY, .note = note });
}

static void on_scope(struct dialog *dialog, uint32_t key)
{
	const struct draft_answer *draft = dialog->data;

	send_answer(draft->bar, &draft->ref,
		    (struct ipc_answer){
			    .verdict = key == 's' || key == 'a' ? ANSWER_ALLOW : ANSWER_DENY,
			    .scope = key == 's' || key == 'n' ? ANSWER_SESSION : ANSWER_ALWAYS,
			    .pattern = draft->pattern });
}

/* The dialog opens before the pattern is checked, so that the next key cannot reach the assistant.
 */
static void choose_scope(struct prompt_bar *bar, const struct prompt_ref *ref, const char *pattern)
{
	const bool is_other = prompt_ref_is_other(ref);
	struct dialog dialog = {
		is_other ? "Save a rule for the OTHER SESSION" : "Save a rule",
		.choices = { { 's', is_other ? "allow that session" : "allow this session" },
			     { 'a', "allow always" },
			     { 'n', is_other ? "deny that session" : "deny this session" },
			     { 'N', "deny always" } },
		.chosen = on_scope, .free_data = draft_free
	};

	dialog.data = draft_new(bar, ref, pattern);
	page_field(&dialog.page, "Session", ref->who);
	page_field(&dialog.page, "Pattern", pattern);
	page_add(&dialog.page, LOOK_FAINT,
		 "It answers every prompt that it matches, now and later.");
	dialog_open(bar->queue.app, &dialog);
	bar->editor = bar->queue.app->top->serial;
	send_answer(bar, ref, (struct ipc_answer){ .pattern = pattern, .only_check = true });
}

static void on_pattern(struct editor *editor, const char *pattern)
{
	const struct draft_answer *draft = editor->data;

	if (pattern && *pattern)
		choose_scope(draft->bar, &draft->ref, pattern);
}

static void cover_server(struct prompt_bar *bar, const struct queued_prompt *prompt)
{
	scoped_buffer pattern = { 0 };

	if (prompt->event->action.type != ACTION_MCP) {
		app_message(bar->queue.app, LOOK_TEXT, "This prompt is not about an MCP server");
		return;
	}
	mcp_pattern_add(&pattern, &prompt->event->action.mcp, true);
	choose_scope(bar, &prompt->ref, pattern.data);
}

static void open_details(struct prompt_bar *bar, const struct queued_prompt *prompt)
{
	close_details(bar);
	if (prompt_ref_is_other(&prompt->ref))
		details_other_prompt(bar->queue.app, prompt);
	else
		details_event(bar->queue.model, prompt->ref.id);
	bar->opened = prompt->ref;
	bar->details = bar->queue.app->top->serial;
}

static void act_on(struct prompt_bar *bar, const struct queued_prompt *prompt, enum act act)
{
	static const enum answer_scope scopes[] = { ANSWER_ONCE, ANSWER_SESSION, ANSWER_ALWAYS,
						    ANSWER_LINE };
	const struct prompt_ref *ref = &prompt->ref;
	struct app *app = bar->queue.app;

	if (act == ACT_DETAILS) {
		open_details(bar, prompt);
	} else if (prompts_show_details(bar) && !prompt_ref_equal(&bar->opened, ref)) {
		close_details(bar);
		app_message(app, LOOK_WARNING,
			    "The prompt that you were reading is gone, and this is another");
	} else if (action_leak(&prompt->event->action) &&
		   (act == ACT_ALWAYS || act == ACT_WIDEN || act == ACT_SERVER)) {
		app_message(app, LOOK_WARNING,
			    "No rule can let a secret through: allow it once, or for this session");
	} else if ((act <= ACT_MASK || bar->is_unexpected) && !had_reading_time(bar->shown_ms)) {
		app_message(app, LOOK_WARNING, "This prompt is new: read it, then answer again");
	} else if (act == ACT_MASK) {
		send_answer(bar, ref,
			    (struct ipc_answer){ .verdict = ANSWER_MASK, .scope = ANSWER_SESSION });
	} else if (act == ACT_DENY) {
		send_answer(bar, ref, (struct ipc_answer){ .verdict = ANSWER_DENY });
	} else if (act == ACT_NOTE) {
		open_editor(bar, ref, "Deny, with this note:", NULL, on_note);
	} else if (act == ACT_SERVER) {
		cover_server(bar, prompt);
	} else if (act == ACT_WIDEN) {
		edit_pattern(bar, ref, prompt_first_pattern(prompt));
	} else {
		send_answer(bar, ref,
			    (struct ipc_answer){ .verdict = ANSWER_ALLOW,
						 .scope = scopes[act - ACT_ONCE] });
	}
}

void prompts_act(struct prompt_bar *bar, enum act act)
{
	const long index = prompt_queue_find(&bar->queue, &bar->shown);
	const size_t step = act == ACT_NEXT_PROMPT;
	struct queued_prompt prompt;

	/* The dialog offers the same keys, but for another pattern and perhaps another prompt. */
	if (bar->queue.app->top->serial == bar->editor) {
		app_message(bar->queue.app, LOOK_WARNING,
			    "Finish this answer without the prefix, or leave it with Esc");
		return;
	}
	if (index < 0) {
		app_message(bar->queue.app, LOOK_TEXT, "No prompt is waiting");
		return;
	}
	prompt = prompt_queue_at(&bar->queue,
				 ((size_t)index + step) % prompt_queue_count(&bar->queue));
	if (!step) {
		act_on(bar, &prompt, act);
		return;
	}
	close_details(bar);
	show(bar, prompt.ref, false);
}

void prompts_control(const struct prompt_bar *bar, enum act act)
{
	const struct model *model = bar->queue.model;
	enum ipc_request_type type = act == ACT_STOP	      ? REQUEST_STOP
				     : act == ACT_RELAX	      ? REQUEST_RELAX
				     : model->timeline.paused ? REQUEST_UNPAUSE
							      : REQUEST_PAUSE;
	struct error err;

	if (act == ACT_RELAX && !timeline_can_relax(&model->timeline))
		app_message(model->app, LOOK_TEXT, "No alert has tightened this session");
	else if (act == ACT_RELAX && bar->shown.id && !had_reading_time(bar->shown_ms))
		app_message(model->app, LOOK_WARNING,
			    "This prompt is new: read it, then relax again");
	else if ((type == REQUEST_RELAX || type == REQUEST_UNPAUSE) && bar->pause_cause &&
		 !had_reading_time(bar->pause_shown_ms))
		app_message(model->app, LOOK_WARNING,
			    "This alert is new: read it, then press the key again");
	else if (client_send(model->session, type, NULL, &err) < 0)
		app_error(model->app, &err);
}
