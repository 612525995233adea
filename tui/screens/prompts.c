#include "tui/screens/prompts.h"

#include "core/session/client.h"
#include "core/util/clock.h"
#include "tui/panes/details.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define SETTLE_MS 500 /* A prompt this new cannot have been read. */
#define ANNOUNCE_GAP_MS 2000
#define PATTERN_LABEL "Pattern (* matches):"

static const struct waiting_prompt *shown_prompt(const struct prompt_bar *bar)
{
	return timeline_prompt(&bar->model->timeline, bar->shown);
}

bool prompts_can_have_been_read(int64_t shown_ms)
{
	return shown_ms && clock_steady_ms() - shown_ms >= SETTLE_MS;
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
	const struct settings *settings = bar->model->app->settings;
	scoped_buffer phrase = { 0 };

	bar->announced = prompt->id;
	if (clock_steady_ms() - bar->announced_ms < ANNOUNCE_GAP_MS)
		return;
	bar->announced_ms = clock_steady_ms();
	buffer_add_text(&phrase, "waiting to ");
	action_add_phrase(&phrase, &prompt->event->action);
	if (settings->bell)
		screen_ring();
	if (settings->notify)
		screen_notify(phrase.data);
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
}

static const char *first_pattern(const struct waiting_prompt *prompt)
{
	const struct strlist *patterns = &prompt->event->prompt.patterns;

	return patterns->count ? patterns->items[0] : "";
}

/* Each takes a share of the row, so that a long one cannot push out the others. */
static void draw_fact(struct row_writer *row_out, int share, const char *label, const char *text)
{
	int right = row_out->right;

	row_out->right = MIN(right, row_out->x + (right - row_out->x) / share);
	row_writer_printf(row_out, LOOK_TEXT, " %s ", label);
	row_writer_text(row_out, LOOK_STRONG, text);
	row_out->right = right;
	row_out->x += 1;
}

static void draw_facts(const struct prompt_bar *bar, struct row_writer *row_out,
		       const struct waiting_prompt *prompt)
{
	const struct timeline *timeline = &bar->model->timeline;
	const struct run *line = timeline_run(timeline, prompt->event->prompt.line);
	const struct run *from =
		line ? line : timeline_run(timeline, prompt->event->action.command);
	const char *why = prompt->event->decision.why, *rule = prompt->event->decision.rule;
	scoped_buffer subject = { 0 };

	action_add_subject(&subject, &prompt->event->action);
	while (from && from->parent && text_equal(from->line, subject.data))
		from = from->parent;
	if (!action_leak(&prompt->event->action))
		draw_fact(row_out, 2, "why:",
			  *why						 ? why
			  : *rule					 ? rule
			  : prompt->event->action.type == ACTION_CONNECT ? "new host"
									 : "no rule allows it");
	draw_fact(row_out, action_leak(&prompt->event->action) ? 3 : 2,
		  "from:", from ? from->line : "an unknown process");
	if (!action_leak(&prompt->event->action))
		draw_fact(row_out, 1, "saves:", first_pattern(prompt));
	else
		draw_fact(row_out, 1, "mask:",
			  prompt->event->action.net.leak_is_unmaskable
				  ? "not possible where this secret is"
				  : "sends xxxx for its secrets, all session");
}

void prompts_draw(struct prompt_bar *bar, struct rect screen)
{
	const struct waiting_prompt *prompt = shown_prompt(bar);
	const struct app *app = bar->model->app;
	scoped_buffer phrase = { 0 };
	struct row_writer row_out;

	if (!prompt)
		return;
	bar->shown_ms = bar->shown_ms ? bar->shown_ms : clock_steady_ms();
	action_add_phrase(&phrase, &model_unmasked(bar->model, prompt->event)->action);
	row_out = row_writer_start(&app->canvas, screen, screen.height - 3, LOOK_PROMPT);
	row_writer_printf(&row_out, LOOK_STRONG, " WAITING %zu/%zu  ",
			  (size_t)(prompt - bar->model->timeline.prompts) + 1,
			  bar->model->timeline.prompt_count);
	/* The end of a host's name says whose it is. */
	(prompt->event->action.type == ACTION_EXEC || prompt->event->action.type == ACTION_HTTP
		 ? row_writer_text
		 : row_writer_path)(&row_out, LOOK_STRONG, phrase.data);
	if (app->message && app->message_look != LOOK_TEXT && !bar->model->go_to) {
		row_out = row_writer_start(&app->canvas, screen, screen.height - 4, LOOK_TEXT);
		row_writer_printf(&row_out, app->message_look, " %s", app->message);
	}
	row_out = row_writer_start(&app->canvas, screen, screen.height - 2, LOOK_PROMPT);
	draw_facts(bar, &row_out, prompt);
}

void prompts_hint(const struct prompt_bar *bar, struct row_writer *row_out)
{
	const struct waiting_prompt *prompt = shown_prompt(bar);
	const struct app *app = bar->model->app;
	bool makes_rules = prompt && !action_leak(&prompt->event->action);
	bool can_mask = prompt && action_leak(&prompt->event->action) &&
			!prompt->event->action.net.leak_is_unmaskable;

	if (prompt && prompt->event->decision.after_alert)
		app_hint(app, row_out, (const enum act[]){ ACT_RELAX, ACT_NONE });
	app_hint(app, row_out,
		 (const enum act[]){ ACT_HELP, can_mask ? ACT_MASK : ACT_NONE, ACT_NONE });
	app_hint(app, row_out,
		 (const enum act[]){ ACT_ONCE, ACT_SESSION, makes_rules ? ACT_ALWAYS : ACT_NONE,
				     ACT_NONE });
	app_hint(app, row_out,
		 (const enum act[]){ ACT_DENY, ACT_NOTE, ACT_DETAILS,
				     makes_rules ? ACT_WIDEN : ACT_NONE, ACT_NONE });
	if (prompt && prompt->event->prompt.line)
		app_hint(app, row_out, (const enum act[]){ ACT_LINE, ACT_NONE });
	if (bar->model->timeline.prompt_count > 1)
		app_hint(app, row_out, (const enum act[]){ ACT_NEXT_PROMPT, ACT_NONE });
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
		app_say(bar->model->app, LOOK_DENIED, "%s", err.message);
	else
		app_say(bar->model->app, LOOK_TEXT, "%s", confirmations[answer.verdict]);
	model_read_soon(bar->model);
}

static void on_note(void *owner, const json_t *prompt, const char *note)
{
	if (note)
		send_answer(owner, (struct ipc_answer){ json_integer_value(prompt), ANSWER_DENY,
							.note = note });
}

static void on_scope(void *owner, const json_t *draft, uint32_t key, size_t line UNUSED)
{
	struct ipc_answer answer;

	schema_from_json(ipc_answer_schema(), &answer, draft);
	answer.verdict = key == 's' || key == 'a' ? ANSWER_ALLOW : ANSWER_DENY;
	answer.scope = key == 's' || key == 'n' ? ANSWER_SESSION : ANSWER_ALWAYS;
	answer.only_check = false;
	send_answer(owner, answer);
	schema_free(ipc_answer_schema(), &answer);
}

static void on_pattern(void *owner, const json_t *prompt, const char *pattern)
{
	static const struct choice choices[] = {
		{ 's', "allow this session" },
		{ 'a', "allow always" },
		{ 'n', "deny this session" },
		{ 'N', "deny always" },
		{ 0 },
	};
	const struct prompt_bar *bar = owner;
	struct dialog dialog = { "Save a rule", .choices = choices, .chosen = on_scope,
				 .owner = owner };
	const struct ipc_answer draft = { json_integer_value(prompt), .pattern = pattern,
					  .only_check = true };
	struct error err;

	if (!pattern || !*pattern)
		return;
	if (request_answer(bar, draft, &err) < 0) {
		app_say(bar->model->app, LOOK_DENIED, "%s", err.message);
		editor_open(bar->model->app,
			    &(struct editor){ PATTERN_LABEL, pattern, on_pattern, .owner = owner,
					      .data = json_integer(draft.prompt) });
		return;
	}
	dialog.data = schema_to_json(ipc_answer_schema(), &draft, json_object());
	page_field(&dialog.page, "Pattern", pattern);
	page_add(&dialog.page, LOOK_FAINT,
		 "It settles every prompt that it matches, now and later.");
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
		app_say(app, LOOK_TEXT, "No prompt is waiting");
	} else if (action_leak(&prompt->event->action) && (act == ACT_ALWAYS || act == ACT_WIDEN)) {
		app_say(app, LOOK_WARNING,
			"No rule can let a secret through: allow it once, or for this session");
	} else if (act <= ACT_MASK && prompts_show_details(bar) && bar->detailed != bar->shown) {
		close_details(bar);
		app_say(app, LOOK_WARNING,
			"The prompt that you were reading is gone, and this is another");
	} else if (act <= ACT_MASK && !prompts_can_have_been_read(bar->shown_ms)) {
		app_say(app, LOOK_WARNING, "This prompt is new: read it, then answer again");
	} else if (act == ACT_MASK) {
		send_answer(bar, (struct ipc_answer){ bar->shown, ANSWER_MASK,
						      .scope = ANSWER_SESSION });
	} else if (act == ACT_DENY) {
		send_answer(bar, (struct ipc_answer){ bar->shown, .verdict = ANSWER_DENY });
	} else if (act <= ACT_LINE) {
		send_answer(bar, (struct ipc_answer){ bar->shown, ANSWER_ALLOW,
						      .scope = scopes[act - ACT_ONCE] });
	} else if (act == ACT_NOTE) {
		editor_open(app,
			    &(struct editor){ "Deny, with this note:", .done = on_note,
					      .owner = bar, .data = json_integer(bar->shown) });
	} else if (act == ACT_WIDEN) {
		editor_open(app,
			    &(struct editor){ PATTERN_LABEL, first_pattern(prompt), on_pattern,
					      .owner = bar, .data = json_integer(bar->shown) });
	} else {
		close_details(bar);
		if (act == ACT_NEXT_PROMPT) {
			show(bar, timeline->prompts[(size_t)(prompt - timeline->prompts + 1) %
						    timeline->prompt_count]
					  .id);
			return;
		}
		details_of_event(bar->model, prompt->id);
		bar->detailed = prompt->id;
		bar->details = app->top->serial;
	}
}
