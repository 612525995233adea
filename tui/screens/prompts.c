#include "tui/screens/prompts.h"

#include "core/session/client.h"
#include "core/util/clock.h"
#include "tui/dialogs/details.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define READING_TIME_MS 500 /* A prompt cannot be allowed until it has shown this long. */
#define ANNOUNCE_GAP_MS 2000
#define PATTERN_LABEL "Pattern (* matches):"
#define REASON_ROWS_MAX 3
#define PHRASE_ROWS_MAX 6
#define FACT_ROWS_MAX 2
#define TALL_FROM 20 /* On a lower screen, each fact gets one row. */
#define PAUSE_TITLE " PAUSED  "

static const struct waiting_prompt *shown_prompt(const struct prompt_bar *bar)
{
	return timeline_prompt(&bar->model->timeline, bar->shown);
}

/* A time of 0 means that it has not been drawn yet. */
static bool had_reading_time(int64_t shown_ms)
{
	return shown_ms && clock_steady_ms() - shown_ms >= READING_TIME_MS;
}

bool prompts_show_details(const struct prompt_bar *bar)
{
	return bar->model->app->top->serial == bar->details;
}

static void close_details(struct prompt_bar *bar)
{
	struct app *app = bar->model->app;

	if (prompts_show_details(bar))
		app_pop(app);
	bar->details = 0;
}

static void show(struct prompt_bar *bar, int64_t id)
{
	bar->shown = id;
	bar->shown_ms = 0;
}

static void announce(struct prompt_bar *bar, const struct waiting_prompt *prompt)
{
	scoped_buffer phrase = { 0 };

	bar->announced = prompt->id;
	if (clock_steady_ms() - bar->announced_ms < ANNOUNCE_GAP_MS)
		return;
	bar->announced_ms = clock_steady_ms();
	buffer_add_text(&phrase, "waiting to ");
	action_add_phrase(&phrase, &prompt->event->action);
	app_notify(bar->model->app, phrase.data);
}

static void update_pause(struct prompt_bar *bar)
{
	size_t count;
	const struct raised_alert *alert = timeline_pausing_alert(&bar->model->timeline, &count);
	int64_t cause = alert ? alert->seq : 0;

	if (!bar->model->caught_up || (cause == bar->pause_cause && count == bar->pause_alerts))
		return;
	if (alert && cause != bar->pause_cause) {
		scoped_free char *text = xasprintf("paused: %s", alert->message);

		app_notify(bar->model->app, text);
	}
	bar->pause_cause = cause;
	bar->pause_alerts = count;
	bar->pause_shown_ms = 0;
}

void prompts_update(struct prompt_bar *bar)
{
	const struct timeline *timeline = &bar->model->timeline;
	size_t count = timeline->prompt_count;

	if (!shown_prompt(bar))
		show(bar, count && (bar->model->caught_up || bar->announced)
				  ? timeline->prompts[0].id
				  : 0);
	if (bar->shown && timeline->prompts[count - 1].id > bar->announced)
		announce(bar, &timeline->prompts[count - 1]);
	update_pause(bar);
}

static const char *first_pattern(const struct waiting_prompt *prompt)
{
	const struct strlist *patterns = &prompt->event->prompt.patterns;

	return patterns->count ? patterns->items[0] : "";
}

/* A title and a text that wraps beside it. */
struct bar_text {
	const char *title, *text;
	enum look look;
	int rows_max;
	bool keeps_end; /* If the text does not fit, its last row is cut at the start. */
};

/* Draws the text so that it ends on the row `bottom`, and returns the row on which it starts. */
static int draw_wrapped(const struct canvas *canvas, struct rect screen, int bottom,
			struct bar_text bar)
{
	const int indent = (int)strlen(bar.title);
	size_t lengths[PHRASE_ROWS_MAX];
	int rows = 0;

	for (const char *at = bar.text; *at && rows < bar.rows_max; at += lengths[rows++])
		lengths[rows] = text_fit_words(canvas, at, strlen(at), screen.width - indent - 1);
	for (int row = 0; row < rows; bar.text += lengths[row++]) {
		struct row_writer out =
			row_start(canvas, screen, bottom + 1 - rows + row, LOOK_PROMPT);

		row_printf(&out, LOOK_STRONG, "%*s", indent, row ? "" : bar.title);
		if (row + 1 < rows)
			row_bytes(&out, bar.look, bar.text, lengths[row]);
		else
			(bar.keeps_end ? row_path : row_text)(&out, bar.look, bar.text);
	}
	return bottom + 1 - rows;
}

static int fact_columns(const struct canvas *canvas, const struct bar_text *fact)
{
	return (int)strlen(fact->title) + text_columns(canvas, fact->text, strlen(fact->text)) + 1;
}

/* Facts share a row only if they are whole on it. Returns the row on which they start. */
static int draw_fact_rows(const struct canvas *canvas, struct rect screen,
			  const struct bar_text *facts, size_t count)
{
	int top = screen.height - 1;

	while (count) {
		size_t first = count - 1;
		int columns = fact_columns(canvas, &facts[first]);
		struct row_writer out;

		if (columns > screen.width) {
			top = draw_wrapped(canvas, screen, top - 1, facts[--count]);
			continue;
		}
		while (first &&
		       (columns += fact_columns(canvas, &facts[first - 1])) <= screen.width)
			first--;
		out = row_start(canvas, screen, --top, LOOK_PROMPT);
		for (size_t i = first; i < count; i++, out.x++) {
			row_text(&out, LOOK_TEXT, facts[i].title);
			row_text(&out, facts[i].look, facts[i].text);
		}
		count = first;
	}
	return top;
}

static int draw_facts(const struct prompt_bar *bar, struct rect screen,
		      const struct waiting_prompt *prompt)
{
	const struct timeline *timeline = &bar->model->timeline;
	const struct action *action = &prompt->event->action;
	const struct execution *from = timeline_execution(timeline, prompt->event->prompt.line)
					       ?: timeline_execution(timeline, action->command);
	const char *why = prompt->event->decision.why, *rule = prompt->event->decision.rule;
	const int rows = screen.height < TALL_FROM || prompts_show_details(bar) ? 1 : FACT_ROWS_MAX;
	struct bar_text facts[] = {
		{ " why: ", *why ? why : rule, LOOK_STRONG, .rows_max = rows },
		{ " from: ", "an unknown process", LOOK_STRONG, .rows_max = rows },
		{ " saves: ", first_pattern(prompt), LOOK_STRONG, .rows_max = rows },
	};
	const size_t first = action_leak(action) ? 1 : 0;
	scoped_buffer subject = { 0 };

	action_add_subject(&subject, action);
	while (from && from->parent && text_equal(from->line, subject.data))
		from = from->parent;
	if (from)
		facts[1].text = from->line;
	if (!*why && !*rule)
		facts[0].text = action->type == ACTION_CONNECT ? "new host" : "no rule allows it";
	if (action_leak(action)) {
		facts[2].title = " mask: ";
		facts[2].text = action->net.leak_is_unmaskable
					? "not possible where this secret is"
					: "the secrets in this request, all session";
	}
	return draw_fact_rows(&bar->model->app->canvas, screen, facts + first,
			      ARRAY_SIZE(facts) - first);
}

/* Returns the bar's top row. */
static int draw_prompt(struct prompt_bar *bar, struct rect screen,
		       const struct waiting_prompt *prompt)
{
	const struct canvas *canvas = &bar->model->app->canvas;
	const enum action_type type = prompt->event->action.type;
	scoped_free char *title =
		xasprintf(" WAITING %zu/%zu  ", (size_t)(prompt - bar->model->timeline.prompts) + 1,
			  bar->model->timeline.prompt_count);
	const int top = draw_facts(bar, screen, prompt);
	scoped_buffer phrase = { 0 };

	bar->shown_ms = bar->shown_ms ?: clock_steady_ms();
	action_add_phrase(&phrase, &model_unmasked(bar->model, prompt->event)->action);
	return draw_wrapped(canvas, screen, top - 1,
			    (struct bar_text){ title, phrase.data, LOOK_STRONG,
					       prompts_show_details(bar) ? 1 : PHRASE_ROWS_MAX,
					       type == ACTION_WRITE || type == ACTION_CONNECT });
}

void prompts_hint(const struct prompt_bar *bar, struct row_writer *out)
{
	const struct waiting_prompt *prompt = shown_prompt(bar);
	const struct app *app = bar->model->app;
	bool makes_rules = prompt && !action_leak(&prompt->event->action);
	bool can_mask = prompt && action_leak(&prompt->event->action) &&
			!prompt->event->action.net.leak_is_unmaskable;

	if (prompt && prompt->event->decision.after_alert)
		app_hint(app, out, ACT_RELAX);
	app_hint(app, out, ACT_HELP, can_mask ? ACT_MASK : ACT_NONE);
	app_hint(app, out, ACT_ONCE, ACT_SESSION, makes_rules ? ACT_ALWAYS : ACT_NONE);
	app_hint(app, out, ACT_DENY, ACT_NOTE, ACT_DETAILS, makes_rules ? ACT_WIDEN : ACT_NONE);
	if (prompt && prompt->event->prompt.line)
		app_hint(app, out, ACT_LINE);
	if (bar->model->timeline.prompt_count > 1)
		app_hint(app, out, ACT_NEXT_PROMPT);
}

static int request_answer(const struct prompt_bar *bar, struct ipc_answer answer, struct error *err)
{
	return client_request(bar->model->session,
			      &(struct ipc_request){ .type = REQUEST_ANSWER, .answer = answer },
			      NULL, err);
}

static void send_answer(struct prompt_bar *bar, struct ipc_answer answer)
{
	static const char *const confirmations[] = {
		[ANSWER_DENY] = "Denied",
		[ANSWER_ALLOW] = "Allowed",
		[ANSWER_MASK] = "Masked, for this session",
	};
	struct error err;

	close_details(bar);
	if (request_answer(bar, answer, &err) < 0)
		app_error(bar->model->app, &err);
	else
		app_message(bar->model->app, LOOK_TEXT, "%s", confirmations[answer.verdict]);
	model_read_soon(bar->model);
}

static void on_note(struct editor *editor, const char *note)
{
	if (note)
		send_answer(editor->owner,
			    (struct ipc_answer){ editor->id, ANSWER_DENY, .note = note });
}

static void on_scope(struct dialog *dialog, uint32_t key)
{
	send_answer(dialog->owner,
		    (struct ipc_answer){ dialog->id,
					 key == 's' || key == 'a' ? ANSWER_ALLOW : ANSWER_DENY,
					 key == 's' || key == 'n' ? ANSWER_SESSION : ANSWER_ALWAYS,
					 .pattern = dialog->data });
}

static void on_pattern(struct editor *editor, const char *pattern)
{
	const struct prompt_bar *bar = editor->owner;
	struct dialog dialog = { "Save a rule",
				 .choices = { { 's', "allow this session" },
					      { 'a', "allow always" },
					      { 'n', "deny this session" },
					      { 'N', "deny always" } },
				 .chosen = on_scope, .owner = editor->owner, .id = editor->id };
	const struct ipc_answer draft = { editor->id, .pattern = pattern, .only_check = true };
	struct error err;

	if (!pattern || !*pattern)
		return;
	if (request_answer(bar, draft, &err) < 0) {
		app_error(bar->model->app, &err);
		editor_open(bar->model->app,
			    &(struct editor){ PATTERN_LABEL, pattern, on_pattern,
					      .owner = editor->owner, .id = draft.prompt });
		return;
	}
	dialog.data = xstrdup(pattern);
	page_field(&dialog.page, "Pattern", pattern);
	page_add(&dialog.page, LOOK_FAINT,
		 "It answers every prompt that it matches, now and later.");
	dialog_open(bar->model->app, &dialog);
}

void prompts_act(struct prompt_bar *bar, enum act act)
{
	static const enum answer_scope scopes[] = { ANSWER_ONCE, ANSWER_SESSION, ANSWER_ALWAYS,
						    ANSWER_LINE };
	const struct waiting_prompt *prompt = shown_prompt(bar);
	const struct timeline *timeline = &bar->model->timeline;
	struct app *app = bar->model->app;

	if (!prompt) {
		app_message(app, LOOK_TEXT, "No prompt is waiting");
	} else if (action_leak(&prompt->event->action) && (act == ACT_ALWAYS || act == ACT_WIDEN)) {
		app_message(app, LOOK_WARNING,
			    "No rule can let a secret through: allow it once, or for this session");
	} else if (act <= ACT_MASK && prompts_show_details(bar) && bar->detailed != bar->shown) {
		close_details(bar);
		app_message(app, LOOK_WARNING,
			    "The prompt that you were reading is gone, and this is another");
	} else if (act <= ACT_MASK && !had_reading_time(bar->shown_ms)) {
		app_message(app, LOOK_WARNING, "This prompt is new: read it, then answer again");
	} else if (act == ACT_MASK) {
		send_answer(bar, (struct ipc_answer){ bar->shown, ANSWER_MASK,
						      .scope = ANSWER_SESSION });
	} else if (act == ACT_DENY) {
		send_answer(bar, (struct ipc_answer){ bar->shown, .verdict = ANSWER_DENY });
	} else if (act <= ACT_LINE) {
		send_answer(bar, (struct ipc_answer){ bar->shown, ANSWER_ALLOW,
						      .scope = scopes[act - ACT_ONCE] });
	} else if (act == ACT_NOTE) {
		editor_open(app, &(struct editor){ "Deny, with this note:", .done = on_note,
						   .owner = bar, .id = bar->shown });
	} else if (act == ACT_WIDEN) {
		editor_open(app, &(struct editor){ PATTERN_LABEL, first_pattern(prompt), on_pattern,
						   .owner = bar, .id = bar->shown });
	} else {
		close_details(bar);
		if (act == ACT_NEXT_PROMPT) {
			show(bar, timeline->prompts[(size_t)(prompt - timeline->prompts + 1) %
						    timeline->prompt_count]
					  .id);
			return;
		}
		details_event(bar->model, prompt->id);
		bar->detailed = prompt->id;
		bar->details = app->top->serial;
	}
}

static void draw_pause_keys(const struct prompt_bar *bar, struct row_writer *out, bool brief)
{
	const struct keymap *keymap = &bar->model->app->settings->keymap;
	const struct {
		const char *label;
		enum act act;
		bool applies;
	} keys[] = {
		{ "continue", ACT_PAUSE, true },
		{ "stop", ACT_STOP, true },
		{ "alerts", ACT_ALERTS, !brief },
		{ "rewind", ACT_CHECKPOINTS, !brief },
		{ "relax", ACT_RELAX, !brief && bar->model->timeline.tightened },
	};
	scoped_buffer text = { 0 };

	buffer_printf(&text, "%s then: ", key_text(keymap->prefix).text);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].applies && keymap->keys[keys[i].act][0])
			buffer_printf(&text, "%s %s  ", key_text(keymap->keys[keys[i].act][0]).text,
				      keys[i].label);
	if (brief)
		row_right(out, LOOK_STRONG, 0, "  %s", text.data);
	else
		row_text(out, LOOK_STRONG, text.data);
}

static char *describe_cause(const struct raised_alert *alert, size_t count)
{
	if (!alert)
		return xstrdup("by you");
	return count > 1 ? xasprintf("by %zu alerts, such as: %s", count, alert->message)
			 : xasprintf("by a %s alert: %s", severity_names[alert->severity],
				     alert->message);
}

/* Returns the bar's top row. A long reason is cut here, and shown in full in the Alerts pane. */
static int draw_pause(struct prompt_bar *bar, struct rect screen, int bottom, bool brief)
{
	const struct canvas *canvas = &bar->model->app->canvas;
	size_t count;
	const struct raised_alert *alert = timeline_pausing_alert(&bar->model->timeline, &count);
	scoped_free char *why = describe_cause(alert, count);
	struct row_writer out = row_start(canvas, screen, bottom, LOOK_PROMPT);

	bar->pause_shown_ms = bar->pause_shown_ms ?: clock_steady_ms();
	if (brief || !alert) {
		row_text(&out, LOOK_STRONG, PAUSE_TITLE);
		draw_pause_keys(bar, &out, true);
		row_text(&out, LOOK_TEXT, why);
		return bottom;
	}
	out.x += (int)strlen(PAUSE_TITLE);
	draw_pause_keys(bar, &out, false);
	return draw_wrapped(
		canvas, screen, bottom - 1,
		(struct bar_text){ PAUSE_TITLE, why, LOOK_TEXT, .rows_max = REASON_ROWS_MAX });
}

void prompts_draw(struct prompt_bar *bar, struct rect screen, enum pause_bar pause_bar)
{
	const struct waiting_prompt *prompt = shown_prompt(bar);
	const struct app *app = bar->model->app;
	const bool is_paused = bar->model->timeline.paused && pause_bar != PAUSE_BAR_NONE;
	int top = prompt ? draw_prompt(bar, screen, prompt) : screen.height - 1;

	if (is_paused)
		top = draw_pause(bar, screen, top - 1, pause_bar == PAUSE_BAR_BRIEF);
	if (app->message && app->message_wraps &&
	    text_columns(&app->canvas, app->message, strlen(app->message)) >= screen.width) {
		const int rows_max = app->in_lesson ? REASON_ROWS_MAX : PHRASE_ROWS_MAX;

		draw_wrapped(
			&app->canvas, screen, top - 1,
			(struct bar_text){ " ", app->message, LOOK_TEXT, .rows_max = rows_max });
	} else if (app->message && (is_paused || (prompt && app->message_look != LOOK_TEXT &&
						  !bar->model->go_to))) {
		struct row_writer out = app_row(app, top - 1);

		row_text(&out, app->message_look, app->message);
	}
}

void prompts_control(const struct prompt_bar *bar, enum act act)
{
	const struct model *model = bar->model;
	enum ipc_request_type type = act == ACT_STOP	      ? REQUEST_STOP
				     : act == ACT_RELAX	      ? REQUEST_RELAX
				     : model->timeline.paused ? REQUEST_UNPAUSE
							      : REQUEST_PAUSE;
	struct error err;

	if (act == ACT_RELAX && !timeline_can_relax(&model->timeline))
		app_message(model->app, LOOK_TEXT, "No alert has tightened this session");
	else if (act == ACT_RELAX && bar->shown && !had_reading_time(bar->shown_ms))
		app_message(model->app, LOOK_WARNING,
			    "This prompt is new: read it, then relax again");
	else if ((type == REQUEST_RELAX || type == REQUEST_UNPAUSE) && bar->pause_cause &&
		 !had_reading_time(bar->pause_shown_ms))
		app_message(model->app, LOOK_WARNING,
			    "This alert is new: read it, then press the key again");
	else if (client_send(model->session, type, NULL, &err) < 0)
		app_error(model->app, &err);
}
