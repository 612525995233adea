#include "core/event/describe.h"
#include "core/session/client.h"
#include "core/util/clock.h"
#include "tui/dialogs/details.h"
#include "tui/dialogs/menus.h"
#include "tui/panes/pane.h"
#include "tui/widgets/dialog.h"

/* A row's index is that of an alert. */

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;

	for (size_t i = 0; i < timeline->alert_count; i++)
		if (pane_matches(pane, timeline->alerts[i].message))
			pane_add(pane, i, 0, timeline->alerts[i].seq);
}

static void draw_row(const struct pane *pane, struct row_writer *out, struct pane_row row)
{
	static const enum look looks[] = { LOOK_FAINT, LOOK_WARNING, LOOK_DENIED };
	static const char *const labels[] = { "low ", "MED ", "HIGH" };
	const struct raised_alert *alert = &pane->model->timeline.alerts[row.index];

	pane_draw_time(pane, out, alert->time);
	row_printf(out, looks[alert->severity], "%s ", labels[alert->severity]);
	if (alert->count > 1)
		row_right(out, LOOK_FAINT, 12, " %s%ju", glyph(out->canvas, GLYPH_TIMES),
			  (uintmax_t)alert->count);
	row_text(out, LOOK_TEXT, alert->message);
}

static void on_event(struct dialog *dialog, uint32_t key UNUSED)
{
	const struct journal_event *alert = dialog->data;

	details_command_or_event(dialog->owner, alert->alert.events.items[dialog->cursor]);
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
			page_field(page, i ? "" : "Events", event ? text.data : err.message);
		else
			page_add(page, LOOK_TEXT, "%s", event ? text.data : err.message);
	}
}

static void list_events(struct model *model, const struct journal_event *alert)
{
	struct dialog dialog = { "Events that caused the alert",
				 .choices = { { K_ENTER, "details" } },
				 .selectable = true,
				 .chosen = on_event,
				 .owner = model,
				 .data = journal_event_copy(alert),
				 .free_data = free_event };

	add_events(&dialog.page, model, &alert->alert.events, false);
	dialog_open(model->app, &dialog);
}

static void on_choice(struct dialog *dialog, uint32_t key)
{
	const struct journal_event *alert = dialog->data;
	struct model *model = dialog->owner;
	enum ipc_request_type type = key == 'c'	  ? REQUEST_UNPAUSE
				     : key == 'X' ? REQUEST_STOP
						  : REQUEST_RELAX;
	struct error err;

	if (key == 'e')
		list_events(model, alert);
	else if (key == 'w')
		menu_checkpoints(model);
	else if ((key == 'd' ? client_adopt_rule(model->session, alert, &err)
			     : client_send(model->session, type, NULL, &err)) < 0)
		dialog_error(model->app, &err);
	else if (key == 'd')
		app_message(model->app, LOOK_TEXT, "%s is denied in this workspace from now on",
			    alert->alert.deny);
}

static void add_choices(struct choice *choices, const struct model *model,
			const struct journal_event *alert)
{
	const struct timeline *timeline = &model->timeline;
	bool is_live = !model->go_to;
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
}

static void open_row(struct pane *pane, struct pane_row row)
{
	struct model *model = pane->model;
	const struct raised_alert *alert = &model->timeline.alerts[row.index];
	const struct journal_event *event = alert->event;
	scoped_free char *title = xasprintf("Alert %jd: %s, %s", (intmax_t)alert->seq,
					    event->alert.kind, severity_names[alert->severity]);
	struct dialog dialog = { title, .chosen = on_choice, .owner = model,
				 .data = journal_event_copy(event), .free_data = free_event };

	add_choices(dialog.choices, model, event);
	page_field(&dialog.page, "What", alert->message);
	page_field(&dialog.page, "Why", event->alert.why);
	if (alert->count > 1)
		page_fieldf(&dialog.page, "Seen", "%ju times or more", (uintmax_t)alert->count);
	add_events(&dialog.page, model, &event->alert.events, true);
	page_field(&dialog.page, "Response",
		   event->alert.response == RESPONSE_PAUSE  ? "The jail was paused."
		   : event->alert.response == RESPONSE_STOP ? "The session was stopped."
							    : NULL);
	page_field(&dialog.page, "Policy",
		   !event->alert.tightened     ? NULL
		   : model->timeline.tightened ? "Tightened to strict, until you relax it."
					       : "It was tightened, and no longer is.");
	if (*event->alert.deny)
		page_fieldf(&dialog.page, "Prevent it", "a rule that denies the %s %s",
			    text_equal(event->alert.deny_type, "exec")	  ? "command"
			    : text_equal(event->alert.deny_type, "write") ? "path"
			    : text_equal(event->alert.deny_type, "mcp")	  ? "tool"
									  : "host",
			    event->alert.deny);
	notes_add_to_page(&dialog.page, &model->timeline, alert->seq);
	dialog_open(model->app, &dialog);
}

const struct pane_ops alerts_pane = {
	"Alerts", "There has been no alert.", false, collect, draw_row, open_row, NULL
};
