#include "core/event/describe.h"
#include "core/session/client.h"
#include "core/util/clock.h"
#include "tui/panes/details.h"
#include "tui/panes/pane.h"
#include "tui/screens/menus.h"
#include "tui/screens/notes.h"
#include "tui/widgets/dialog.h"

/* A row's index is that of an alert. */

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;

	for (size_t i = 0; i < timeline->alert_count; i++)
		if (pane_matches(pane, timeline->alerts[i].message))
			pane_add(pane, i, 0);
}

static void draw_row(const struct pane *pane, struct row_writer *row_out, struct row row)
{
	static const enum look looks[] = { LOOK_FAINT, LOOK_WARNING, LOOK_DENIED };
	static const char *const labels[] = { "low ", "MED ", "HIGH" };
	const struct raised_alert *alert = &pane->model->timeline.alerts[row.index];

	pane_draw_time(pane, row_out, alert->time);
	row_writer_printf(row_out, looks[alert->severity], "%s ", labels[alert->severity]);
	if (alert->count > 1)
		row_writer_right(row_out, LOOK_FAINT, 12, " %s%ju",
				 glyph(row_out->canvas, GLYPH_TIMES), (uintmax_t)alert->count);
	row_writer_text(row_out, LOOK_TEXT, alert->message);
}

/* A dialog keeps its alert as the JSON that the journal has. */
static struct journal_event *alert_of(const json_t *data)
{
	return journal_event_from_json(event_kinds[EVENT_ALERT].name, data);
}

static void on_event(void *model, const json_t *data, uint32_t key UNUSED, size_t line)
{
	scoped_event *alert = alert_of(data);
	int64_t seq = line < alert->alert.events.count ? alert->alert.events.items[line] : 0;
	const struct run *run = timeline_run(&((struct model *)model)->timeline, seq);

	if (run)
		details_of_run(model, run);
	else
		details_of_event(model, seq);
}

static void add_events(struct page *page, const struct model *model, const struct numbers *events,
		       bool as_fields)
{
	for (size_t i = 0; i < events->count; i++) {
		struct error err;
		scoped_event *event = journal_find(model->session->dir, events->items[i], &err);
		scoped_buffer text = { 0 };
		char time[16];

		if (event) {
			buffer_printf(&text, "%s %s ", clock_of_day(time, event->time),
				      journal_event_name(event));
			event_describe(&text, event);
		}
		buffer_truncate(&text, 300);
		if (as_fields)
			page_field(page, i ? "" : "Behind it", event ? text.data : err.message);
		else
			page_add(page, LOOK_TEXT, "%s", event ? text.data : err.message);
	}
}

static void list_events(struct model *model, const struct journal_event *alert)
{
	static const struct choice choices[] = { { K_ENTER, "details" }, { 0 } };
	struct dialog dialog = {
		"Events behind the alert", .choices = choices, .selectable = true,
		.chosen = on_event,	   .owner = model,     .data = json_incref(alert->json)
	};

	add_events(&dialog.page, model, &alert->alert.events, false);
	dialog_open(model->app, &dialog);
}

static void on_choice(void *owner, const json_t *data, uint32_t key, size_t line UNUSED)
{
	scoped_event *alert = alert_of(data);
	struct model *model = owner;
	enum ipc_request_type type = key == 'c'	  ? REQUEST_UNPAUSE
				     : key == 'X' ? REQUEST_STOP
						  : REQUEST_RELAX;
	struct error err;

	if (key == 'e')
		list_events(model, alert);
	else if (key == 'w')
		menu_of_checkpoints(model);
	else if ((key == 'd' ? client_adopt_rule(model->session, alert, &err)
			     : client_send(model->session, type, NULL, &err)) < 0)
		dialog_error(model->app, &err);
	else if (key == 'd')
		app_say(model->app, LOOK_TEXT, "%s is denied in this workspace from now on",
			alert->alert.deny);
}

/* The dialog borrows its choices, and only one alert is open at a time. */
static const struct choice *choices_for(const struct model *model,
					const struct journal_event *alert)
{
	const struct timeline *timeline = &model->timeline;
	bool is_live = !model->go_to;
	static struct choice choices[7];
	size_t count = 0;

	if (is_live && timeline->paused) {
		choices[count++] = (struct choice){ 'c', "continue" };
		choices[count++] = (struct choice){ 'w', "rewind" };
		choices[count++] = (struct choice){ 'X', "stop" };
	}
	if (!model->session->pack && *alert->alert.deny)
		choices[count++] = (struct choice){ 'd', "add rule" };
	if (is_live && timeline_can_relax(timeline))
		choices[count++] = (struct choice){ 'r', "relax" };
	if (alert->alert.events.count)
		choices[count++] = (struct choice){ 'e', "events" };
	choices[count] = (struct choice){ 0 };
	return count ? choices : NULL;
}

static void open_row(struct pane *pane, struct row row)
{
	struct model *model = pane->model;
	const struct raised_alert *alert = &model->timeline.alerts[row.index];
	const struct journal_event *event = alert->event;
	scoped_free char *title = xasprintf("Alert %jd: %s, %s", (intmax_t)alert->seq,
					    event->alert.kind, severity_names[alert->severity]);
	scoped_free char *count =
		alert->count > 1 ? xasprintf("%ju times or more", (uintmax_t)alert->count) : NULL;
	scoped_free char *rule =
		*event->alert.deny
			? xasprintf("a rule that denies the %s %s",
				    text_equal(event->alert.deny_type, "exec")	  ? "command"
				    : text_equal(event->alert.deny_type, "write") ? "path"
										  : "host",
				    event->alert.deny)
			: NULL;
	struct dialog dialog = { title, .choices = choices_for(model, event), .chosen = on_choice,
				 .owner = model, .data = json_incref(event->json) };

	page_field(&dialog.page, "What", alert->message);
	page_field(&dialog.page, "It matters", event->alert.why);
	page_field(&dialog.page, "Seen", count);
	add_events(&dialog.page, model, &event->alert.events, true);
	page_field(&dialog.page, "Response",
		   event->alert.response == RESPONSE_PAUSE  ? "The jail was paused."
		   : event->alert.response == RESPONSE_STOP ? "The session was stopped."
							    : NULL);
	page_field(&dialog.page, "Policy",
		   !event->alert.tightened     ? NULL
		   : model->timeline.tightened ? "Tightened to strict, until you relax it."
					       : "It was tightened, and no longer is.");
	page_field(&dialog.page, "Prevent it", rule);
	notes_add_to_page(&dialog.page, &model->timeline, alert->seq);
	dialog_open(model->app, &dialog);
}

static int64_t event_of(const struct pane *pane, struct row row)
{
	return pane->model->timeline.alerts[row.index].seq;
}

const struct pane_ops alerts_pane = {
	"Alerts", "There has been no alert.", false, collect, draw_row, open_row, NULL, event_of
};
