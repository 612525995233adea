#include "tui/screens/prompts_draw.h"

#include "core/event/describe_mcp.h"
#include "core/util/clock.h"
#include "tui/output/mcp_text.h"

#define REASON_ROWS_MAX 3
#define PHRASE_ROWS_MAX 6
#define FACT_ROWS_MAX 2
#define TALL_FROM 20 /* On a lower screen, each fact gets one row. */
#define PAUSE_TITLE " PAUSED  "
#define MARK_COLUMNS 2
#define ARGUMENT_BYTES_MIN 16

/* The rows of a bar. They end above the last row of `area`. */
struct strip {
	const struct canvas *canvas;
	struct rect area;
	bool is_other; /* `area` then leaves room for the marks. */
};

static struct row_writer start_row(const struct strip *strip, int y)
{
	struct rect whole = strip->area;
	struct row_writer out;

	if (!strip->is_other)
		return row_start(strip->canvas, whole, y, LOOK_PROMPT);
	whole.x -= MARK_COLUMNS;
	whole.width += 2 * MARK_COLUMNS;
	out = row_start(strip->canvas, whole, y, LOOK_PROMPT);
	row_text(&out, LOOK_STRONG, ">>");
	row_right(&out, LOOK_STRONG, 0, "<<");
	return row_start(strip->canvas, strip->area, y, LOOK_TEXT);
}

/* A title and a text that wraps beside it. */
struct bar_text {
	const char *title, *text;
	enum look look;
	int rows_max;
	bool keeps_end; /* If the text does not fit, its last row is cut at the start. */
};

/* Draws the text so that it ends on the row `bottom`, and returns the row on which it starts. */
static int draw_wrapped(const struct strip *strip, int bottom, struct bar_text bar)
{
	const int indent = (int)strlen(bar.title);
	size_t lengths[PHRASE_ROWS_MAX];
	int rows = 0;

	for (const char *at = bar.text; *at && rows < bar.rows_max; at += lengths[rows++])
		lengths[rows] = text_fit_words(strip->canvas, at, strlen(at),
					       strip->area.width - indent - 1);
	for (int row = 0; row < rows; bar.text += lengths[row++]) {
		struct row_writer out = start_row(strip, bottom + 1 - rows + row);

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
static int draw_fact_rows(const struct strip *strip, const struct bar_text *facts, size_t count)
{
	const struct canvas *canvas = strip->canvas;
	const int width = strip->area.width;
	int top = strip->area.height - 1;

	while (count) {
		size_t first = count - 1;
		int columns = fact_columns(canvas, &facts[first]);
		struct row_writer out;

		if (columns > width) {
			top = draw_wrapped(strip, top - 1, facts[--count]);
			continue;
		}
		while (first && (columns += fact_columns(canvas, &facts[first - 1])) <= width)
			first--;
		out = start_row(strip, --top);
		for (size_t i = first; i < count; i++, out.x++) {
			row_text(&out, LOOK_TEXT, facts[i].title);
			row_text(&out, facts[i].look, facts[i].text);
		}
		count = first;
	}
	return top;
}

static const char *origin_of(const struct prompt_bar *bar, const struct queued_prompt *prompt)
{
	const struct timeline *timeline;
	const struct execution *from;
	scoped_buffer subject = { 0 };

	if (prompt_ref_is_other(&prompt->ref))
		return prompt->from;
	timeline = &bar->queue.model->timeline;
	from = timeline_execution(timeline, prompt->event->prompt.line)
		       ?: timeline_execution(timeline, prompt->event->action.command);
	action_add_subject(&subject, &prompt->event->action);
	while (from && from->parent && text_equal(from->line, subject.data))
		from = from->parent;
	return from ? from->line : NULL;
}

/* Returns the row on which the facts start. */
static int draw_mcp_facts(const struct prompt_bar *bar, struct strip strip,
			  const struct mcp_action *mcp, bool is_shortened)
{
	const struct key_names details =
		key_text(bar->queue.app->settings->keymap.keys[ACT_DETAILS][0]);
	const int rows = strip.area.height < TALL_FROM ? 1 : FACT_ROWS_MAX;
	scoped_free char *rest = xasprintf("%s shows all of them", details.text);
	scoped_buffer changed = { 0 };
	struct bar_text facts[] = {
		{ " arguments are cut: ", is_shortened ? rest : "", LOOK_WARNING, .rows_max = 1 },
		{ " changed: ", "", LOOK_WARNING, .rows_max = 1 },
		{ " warning: ", mcp->warning ?: "", LOOK_WARNING, .rows_max = rows },
		{ " server says: ", field_text(mcp->definition, "description"), LOOK_TEXT,
		  .rows_max = rows },
		{ " claims to be: ", mcp->read_only ? READ_ONLY_CLAIM : "", LOOK_TEXT,
		  .rows_max = 1 },
	};
	size_t count = 0;

	if (mcp->pinned) {
		mcp_add_changed_parts(&changed, mcp->pinned, mcp->definition);
		buffer_printf(&changed, "; %s shows the difference", details.text);
		facts[1].text = changed.data;
	}
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (*facts[i].text)
			facts[count++] = facts[i];
	return draw_fact_rows(&strip, facts, count);
}

static bool fits(const struct strip *strip, const struct bar_text *bar, const char *text)
{
	for (int row = 0; *text && row < bar->rows_max; row++)
		text += text_fit_words(strip->canvas, text, strlen(text),
				       strip->area.width - (int)strlen(bar->title) - 1);
	return !*text;
}

/* Appends as much of each argument as the rows have room for. Returns whether any was cut. */
static bool add_arguments(struct buffer *phrase, const struct strip *strip,
			  const struct bar_text *bar, const struct mcp_action *mcp)
{
	const size_t start = phrase->length, room = (size_t)(strip->area.width * bar->rows_max);

	for (size_t part_max = room; mcp->operation != MCP_READ; part_max = part_max * 3 / 4) {
		buffer_truncate(phrase, start);
		buffer_add_byte(phrase, ' ');
		mcp_add_arguments(phrase, mcp, part_max);
		if (fits(strip, bar, phrase->data))
			return part_max < room || mcp->shortened;
		if (part_max <= ARGUMENT_BYTES_MIN)
			break;
	}
	return !fits(strip, bar, phrase->data);
}

static int draw_facts(const struct prompt_bar *bar, const struct strip *strip,
		      const struct queued_prompt *prompt)
{
	const struct app *app = bar->queue.app;
	const struct action *action = &prompt->event->action;
	const char *why = prompt->event->decision.why, *rule = prompt->event->decision.rule;
	const int rows =
		strip->area.height < TALL_FROM || prompts_show_details(bar) ? 1 : FACT_ROWS_MAX;
	scoped_free char *prefix =
		xasprintf("%s first", key_text(app->settings->keymap.prefix).text);
	struct bar_text facts[] = {
		{ " why: ", *why ? why : rule, LOOK_STRONG, .rows_max = rows },
		{ " from: ", origin_of(bar, prompt) ?: "an unknown process", LOOK_STRONG,
		  .rows_max = rows },
		{ " saves: ", prompt_first_pattern(prompt), LOOK_STRONG, .rows_max = rows },
		{ " answer: ", prefix, LOOK_KEY, .rows_max = 1 },
	};
	const size_t first = action_leak(action) ? 1 : 0;
	/* Only the workbench has the prefix in its footer. */
	const bool names_prefix = strip->is_other && (!bar->queue.model || app->top != app->bottom);

	if (!*why && !*rule)
		facts[0].text = action->type == ACTION_CONNECT ? "new host" : "no rule allows it";
	if (action_leak(action) && action->type == ACTION_MCP) {
		facts[2].text = "this secret to this tool, for this run";
	} else if (action_leak(action)) {
		facts[2].title = " mask: ";
		facts[2].text = action->net.leak_is_unmaskable
					? "not possible where this secret is"
					: "the secrets in this request, all session";
	}
	return draw_fact_rows(strip, facts + first, ARRAY_SIZE(facts) - first - !names_prefix);
}

/* The session's name shares a row with the action only if both are whole on it. */
static int draw_named_heading(const struct strip *strip, int bottom, const char *who,
			      struct bar_text action)
{
	scoped_free char *both = xasprintf("%s: %s", who, action.text);
	struct bar_text heading = { action.title, both, LOOK_WAITING, .rows_max = 1 };

	if (fact_columns(strip->canvas, &heading) > strip->area.width) {
		heading.text = who;
		action.title = "   ";
		bottom = draw_wrapped(strip, bottom, action) - 1;
	}
	return draw_wrapped(strip, bottom, heading);
}

/* Returns the bar's top row. */
static int draw_prompt(struct prompt_bar *bar, struct strip strip, size_t index)
{
	const struct queued_prompt prompt = prompt_queue_at(&bar->queue, index);
	const enum action_type type = prompt.event->action.type;
	const bool is_other = prompt_ref_is_other(&prompt.ref);
	const struct journal_event *event =
		is_other ? prompt.event : model_unmasked(bar->queue.model, prompt.event);
	scoped_free char *title =
		xasprintf(" %s %zu/%zu  ",
			  is_other				 ? "OTHER SESSION"
			  : journal_event_asked_at(prompt.event) ? "WAITING"
								 : "ASKING THE APPROVER",
			  index + 1, prompt_queue_count(&bar->queue) + bar->queue.unlisted);
	struct bar_text action = { title, NULL, LOOK_STRONG,
				   prompts_show_details(bar) ? 1 : PHRASE_ROWS_MAX,
				   type == ACTION_WRITE || type == ACTION_CONNECT };
	const char *who = is_other ? prompt.ref.who : prompt_queue_own_name(&bar->queue);
	scoped_buffer phrase = { 0 };
	int top;

	if (is_other) {
		strip.is_other = true;
		strip.area.x += MARK_COLUMNS;
		strip.area.width -= 2 * MARK_COLUMNS;
	}
	top = draw_facts(bar, &strip, &prompt);
	bar->shown_ms = bar->shown_ms ?: clock_steady_ms();
	action_add_phrase(&phrase, &event->action);
	if (type == ACTION_MCP) {
		bool is_shortened = add_arguments(&phrase, &strip, &action, &event->action.mcp);
		struct strip above = strip;

		above.area.height = top + 1;
		if (!prompts_show_details(bar))
			top = draw_mcp_facts(bar, above, &event->action.mcp, is_shortened);
	}
	action.text = phrase.data;
	return who ? draw_named_heading(&strip, top - 1, who, action)
		   : draw_wrapped(&strip, top - 1, action);
}

void prompts_hint_prefix(const struct prompt_bar *bar, struct row_writer *out)
{
	const struct app *app = bar->queue.app;
	const char *who = bar->shown.who;

	row_text(out, app->prefixed ? LOOK_MATCH : LOOK_KEY,
		 key_text(app->settings->keymap.prefix).text);
	if (prompt_ref_is_other(&bar->shown))
		row_printf(out, LOOK_WAITING,
			   " for OTHER %.*s: ", (int)MIN(strcspn(who, " "), PROMPT_NAME_COLUMNS),
			   who);
	else
		row_text(out, LOOK_FAINT, " then: ");
}

void prompts_hint(const struct prompt_bar *bar, struct row_writer *out)
{
	const long index = prompt_queue_find(&bar->queue, &bar->shown);
	const struct app *app = bar->queue.app;
	const struct journal_event *event;
	bool makes_rules;

	if (index < 0)
		return;
	event = prompt_queue_at(&bar->queue, (size_t)index).event;
	makes_rules = !action_leak(&event->action);
	if (event->decision.after_alert && !prompt_ref_is_other(&bar->shown))
		app_hint(app, out, ACT_RELAX);
	app_hint(app, out, ACT_HELP,
		 !makes_rules && action_is_network(&event->action) &&
				 !event->action.net.leak_is_unmaskable
			 ? ACT_MASK
			 : ACT_NONE);
	app_hint(app, out, ACT_ONCE, ACT_SESSION, makes_rules ? ACT_ALWAYS : ACT_NONE);
	if (event->action.type != ACTION_MCP)
		app_hint(app, out, ACT_DENY, ACT_NOTE, ACT_DETAILS);
	else if (makes_rules && !event->action.mcp.pinned)
		app_hint(app, out, ACT_DENY, ACT_SERVER, ACT_NOTE, ACT_DETAILS);
	else /* The details have the whole change, so their key must fit. */
		app_hint(app, out, ACT_DENY, ACT_DETAILS, ACT_NOTE);
	app_hint(app, out, makes_rules ? ACT_WIDEN : ACT_NONE);
	if (event->prompt.line)
		app_hint(app, out, ACT_LINE);
	if (prompt_queue_count(&bar->queue) > 1)
		app_hint(app, out, ACT_NEXT_PROMPT);
}

static void draw_pause_keys(const struct prompt_bar *bar, struct row_writer *out, bool brief)
{
	const struct keymap *keymap = &bar->queue.app->settings->keymap;
	const struct {
		const char *label;
		enum act act;
		bool applies;
	} keys[] = {
		{ "continue", ACT_PAUSE, true },
		{ "stop", ACT_STOP, true },
		{ "alerts", ACT_ALERTS, !brief },
		{ "rewind", ACT_CHECKPOINTS, !brief },
		{ "relax", ACT_RELAX, !brief && bar->queue.model->timeline.tightened },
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
static int draw_pause(struct prompt_bar *bar, const struct strip *strip, int bottom, bool brief)
{
	size_t count;
	const struct raised_alert *alert =
		timeline_pausing_alert(&bar->queue.model->timeline, &count);
	scoped_free char *why = describe_cause(alert, count);
	struct row_writer out = start_row(strip, bottom);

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
		strip, bottom - 1,
		(struct bar_text){ PAUSE_TITLE, why, LOOK_TEXT, .rows_max = REASON_ROWS_MAX });
}

int prompts_draw(struct prompt_bar *bar, struct rect screen, enum pause_bar pause_bar)
{
	const long index = prompt_queue_find(&bar->queue, &bar->shown);
	const struct app *app = bar->queue.app;
	const struct model *model = bar->queue.model;
	const struct strip strip = { &app->canvas, .area = screen };
	const bool is_paused = pause_bar != PAUSE_BAR_NONE && model->timeline.paused;
	const bool covers_messages = screen.height == app->height;
	int top = index < 0 ? screen.height - 1 : draw_prompt(bar, strip, (size_t)index);

	if (is_paused)
		top = draw_pause(bar, &strip, top - 1, pause_bar == PAUSE_BAR_BRIEF);
	if (app->message && app->message_wraps &&
	    text_columns(&app->canvas, app->message, strlen(app->message)) >= screen.width) {
		const int rows_max = app->in_lesson ? REASON_ROWS_MAX : PHRASE_ROWS_MAX;

		draw_wrapped(
			&strip, top - 1,
			(struct bar_text){ " ", app->message, LOOK_TEXT, .rows_max = rows_max });
	} else if (app->message && (is_paused || (index >= 0 && app->message_look != LOOK_TEXT &&
						  covers_messages))) {
		struct row_writer out = app_row(app, top - 1);

		row_text(&out, app->message_look, app->message);
	}
	return top;
}
