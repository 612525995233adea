#include "tui/screens/workbench.h"

#include <stdio.h>

#include "core/session/client.h"
#include "core/util/account.h"
#include "core/util/clock.h"
#include "core/util/loop.h"
#include "tui/panes/details.h"
#include "tui/panes/pane_group.h"
#include "tui/screens/header.h"
#include "tui/screens/menus.h"
#include "tui/screens/pause.h"
#include "tui/screens/prompts.h"
#include "tui/screens/review.h"
#include "tui/screens/sync.h"
#include "tui/task.h"
#include "tui/widgets/dialog.h"

#define TICK_MS 1000
#define POLL_MS 200 /* Without a connection, the journal is polled. */
#define CHANGE_OF_SCREEN_MS 400
struct workbench {
	struct view view;
	struct model model;
	struct prompt_bar prompts;
	struct pause_bar pause;
	struct pane_group pane_group; /* Without an assistant, only review is shown. */
	struct event *tick, *follow_up;
	bool concluded, reviewed;
	size_t remarks_told, ports_told;
};

static bool is_over(const struct workbench *self)
{
	return !self->pane_group.assistant.attachment ||
	       self->pane_group.assistant.attachment->closed;
}

static void draw(struct view *view, struct rect area)
{
	struct workbench *self = (struct workbench *)view;

	pane_group_draw(&self->pane_group, area);
}

static bool draw_output(struct view *view)
{
	pane_group_draw_output(&((struct workbench *)view)->pane_group);
	return true;
}

static void hint_prefix(const struct workbench *self, struct row_writer *row_out)
{
	const struct app *app = self->view.app;
	scoped_buffer name = { 0 };

	key_add_name(&name, app->settings->keymap.prefix);
	row_writer_text(row_out, app->prefixed ? LOOK_MATCH : LOOK_KEY, name.data);
	row_writer_text(row_out, LOOK_FAINT, " then: ");
	if (self->prompts.shown)
		prompts_hint(&self->prompts, row_out);
	else if (self->model.timeline.paused)
		app_hint(app, row_out,
			 (const enum act[]){ ACT_HELP, ACT_REVIEW, ACT_NEXT_PANE, ACT_SCROLL,
					     ACT_DETACH, ACT_NONE });
	else if (self->model.timeline.tightened)
		app_hint(app, row_out,
			 (const enum act[]){ ACT_HELP, ACT_ALERTS, ACT_RELAX, ACT_PAUSE,
					     ACT_CHECKPOINTS, ACT_STOP, ACT_REVIEW, ACT_NONE });
	else
		app_hint(app, row_out,
			 (const enum act[]){ ACT_HELP, ACT_REVIEW, ACT_NEXT_PANE, ACT_ZOOM,
					     ACT_PAUSE, ACT_STOP, ACT_DETACH, ACT_SHELL, ACT_SCROLL,
					     ACT_LINKS, ACT_CHECKPOINTS, ACT_SYNC, ACT_RULES,
					     ACT_NONE });
}

static void footer(struct view *view, struct row_writer *row_out)
{
	struct workbench *self = (struct workbench *)view;
	const struct terminal_pane *terminal = pane_group_terminal(&self->pane_group);

	if (pane_group_hint_scrollback(&self->pane_group, row_out))
		return;
	if (is_over(self))
		app_hint(view->app, row_out,
			 (const enum act[]){ ACT_HELP, ACT_QUIT, ACT_REVIEW, ACT_NEXT_PANE,
					     ACT_OPEN, ACT_SEARCH, ACT_ZOOM, ACT_CHECKPOINTS,
					     ACT_SYNC, ACT_NONE });
	else if (terminal || self->prompts.shown)
		hint_prefix(self, row_out);
	else
		app_hint(view->app, row_out,
			 (const enum act[]){ ACT_HELP, ACT_BACK, ACT_OPEN, ACT_FOLD, ACT_SEARCH,
					     ACT_NEXT_PANE, ACT_ZOOM, ACT_REVIEW, ACT_LAST,
					     ACT_NONE });
}

static void overlay(struct view *view, struct rect screen)
{
	struct workbench *self = (struct workbench *)view;

	prompts_draw(&self->prompts, screen);
	pause_draw(&self->pause, screen, screen.height - (self->prompts.shown ? 4 : 2),
		   view->app->top != view || !pane_group_terminal(&self->pane_group));
	if (view->app->prefixed || (self->prompts.shown && prompts_show_details(&self->prompts))) {
		struct row_writer row_out =
			row_writer_start(&view->app->canvas, screen, screen.height - 1, LOOK_TEXT);

		row_out.x++;
		hint_prefix(self, &row_out);
	}
}

static void status(struct view *view, struct row_writer *row_out)
{
	const struct model *model = &((struct workbench *)view)->model;

	if (task_draw_progress(model, row_out) || view->app->top != view ||
	    view->app->width >= HEADER_REASON_FROM || !sync_needs_attention(model))
		return;
	row_out->x++;
	sync_draw_state(model, row_out, ACT_NONE);
}

static void open_shell(struct workbench *self)
{
	const struct rect *pane = &self->pane_group.assistant.inside;
	char *argv[] = { (char *)account_shell(), NULL };
	const struct ipc_request request = {
		.type = REQUEST_EXEC,
		.exec = { .terminal = true,
			  .size = { pane->width, pane->height },
			  .argv = { argv, 1 } },
	};
	scoped_wire wire = WIRE_INIT;
	scoped_ipc_notice attached = { 0 };
	struct error err;

	if (client_attach(&wire, self->model.session, &request, &err) < 0 ||
	    client_await_attached(&wire, &attached, &err) < 0)
		app_say(self->view.app, LOOK_DENIED, "%s", err.message);
	else
		self->pane_group.shell.attachment = attachment_new(&self->model, &wire, false);
}

static void send_request(struct workbench *self, enum ipc_request_type type)
{
	struct error err;

	if (client_send(self->model.session, type, NULL, &err) < 0)
		app_say(self->view.app, LOOK_DENIED, "%s", err.message);
}

static void toggle_pause(struct workbench *self)
{
	if (!self->model.timeline.paused)
		send_request(self, REQUEST_PAUSE);
	else if (pause_may_go_on(&self->pause))
		send_request(self, REQUEST_UNPAUSE);
}

static void relax(struct workbench *self)
{
	if (!timeline_can_relax(&self->model.timeline))
		app_say(self->view.app, LOOK_TEXT, "No alert has tightened this session");
	else if (self->prompts.shown && !prompts_can_have_been_read(self->prompts.shown_ms))
		app_say(self->view.app, LOOK_WARNING,
			"This prompt is new: read it, then relax again");
	else if (pause_may_go_on(&self->pause))
		send_request(self, REQUEST_RELAX);
}

/* Those that bring the workbench to the front. */
static void show(struct workbench *self, enum act act)
{

	while (self->view.app->top != &self->view)
		app_pop(self->view.app);
	if (act == ACT_SHELL && !self->pane_group.shell.attachment)
		open_shell(self);
	pane_group_show(&self->pane_group, act);
}

static void open_review(struct workbench *self)
{
	struct app *app = self->view.app;

	while (app->top != &self->view && !review_is_open(app->top))
		app_pop(app);
	if (app->top == &self->view)
		review_show(&self->model, self->pane_group.assistant.attachment != NULL);
	self->reviewed = true;
}

static void session_act(struct workbench *self, enum act act)
{
	if (act == ACT_REVIEW)
		open_review(self);
	else if (act == ACT_CHECKPOINTS)
		menu_of_checkpoints(&self->model);
	else if (act == ACT_SYNC)
		sync_offer(&self->model);
	else if (act == ACT_PORTS)
		menu_of_ports(&self->model);
	else if (act == ACT_CAPABILITIES)
		details_of_capabilities(&self->model);
	else if (act == ACT_RULES)
		menu_of_rules(&self->model);
	else if (act == ACT_PAUSE)
		toggle_pause(self);
	else if (act == ACT_RELAX)
		relax(self);
	else if (act == ACT_STOP)
		send_request(self, REQUEST_STOP);
	else if (act == ACT_DETACH)
		app_quit(self->view.app);
	else if (act == ACT_REDRAW)
		screen_repaint();
	else if (self->pane_group.assistant.attachment)
		show(self, act);
}

static void prefixed(struct view *view, uint32_t key)
{
	struct workbench *self = (struct workbench *)view;
	const struct keymap *keymap = &view->app->settings->keymap;
	enum act answer = keymap_find(keymap, GROUP_PROMPT, key),
		 other = keymap_find(keymap, GROUP_SESSION, key);

	if (key == keymap->prefix && view->app->top == view &&
	    pane_group_terminal(&self->pane_group))
		terminal_input(pane_group_terminal(&self->pane_group),
			       &(struct input){ INPUT_KEY, .key = key });
	else if (answer)
		prompts_act(&self->prompts, answer);
	else if (other)
		session_act(self, other);
	else if (keymap_find(keymap, GROUP_LIST, key) == ACT_HELP)
		app_help(view->app);
}

static void act(struct view *view, enum act act)
{
	struct workbench *self = (struct workbench *)view;
	struct terminal_pane *terminal = pane_group_terminal(&self->pane_group);
	struct pane *pane = pane_group_list(&self->pane_group);

	if (terminal && terminal->scrolling)
		terminal_act(terminal, act);
	else if (bindings[act].group == GROUP_SESSION)
		session_act(self, act);
	else if (act == ACT_QUIT && (is_over(self) || self->pane_group.assistant.attachment->pipes))
		app_quit(view->app);
	else if (act == ACT_QUIT || (act == ACT_BACK && !(pane && pane->filter)))
		pane_group_focus(&self->pane_group, self->pane_group.arrangement.terminal);
	else if (pane)
		pane_act(pane, act);
}

static bool take_input(struct view *view, const struct input *input)
{
	return pane_group_input(&((struct workbench *)view)->pane_group, input);
}

/* Once the last changes are known: review them, or leave if there is nothing to see. */
static void conclude(struct workbench *self)
{
	const struct measured_changes *rescan = &self->model.rescan;
	const struct ipc_notice *last = &self->pane_group.assistant.attachment->last;
	struct app *app = self->view.app;
	bool has_work = !rescan->review || rescan->files || rescan->ignored ||
			rescan->review->warnings.count || json_array_size(rescan->work);

	self->concluded = true;
	if (self->pane_group.guest || (!has_work && app->top == &self->view)) {
		app_quit(app);
	} else if (app->top == &self->view) {
		app->deaf_until_ms = clock_steady_ms() + CHANGE_OF_SCREEN_MS;
		open_review(self);
	}
	if (last->type != NOTICE_NONE)
		app_say(app, LOOK_STRONG, "The session has ended, with exit status %d.%s",
			last->end.status,
			last->end.remove ? " --rm asks before it drops work." : "");
	else
		app_say(app, LOOK_DENIED,
			"The supervisor died, and the jail with it. Its files remain.");
}

/* Views come and go here, and not while the app is going through them. */
static void on_follow_up(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct workbench *self = context;

	if (self->pane_group.shell.attachment && self->pane_group.shell.attachment->closed) {
		terminal_close(&self->pane_group.shell);
		self->pane_group.arrangement.terminal = PLACE_ASSISTANT;
		pane_group_focus(&self->pane_group,
				 self->pane_group.arrangement.focus == PLACE_SHELL
					 ? PLACE_ASSISTANT
					 : self->pane_group.arrangement.focus);
	}
	if (!self->pane_group.assistant.attachment || !is_over(self) || self->concluded)
		return;
	if (!self->pane_group.guest)
		model_want_work(&self->model, true);
	if (self->pane_group.guest || model_is_current(&self->model))
		conclude(self);
}

static void update(struct view *view)
{
	struct workbench *self = (struct workbench *)view;
	struct timeline *timeline = &self->model.timeline;
	bool died = self->pane_group.assistant.attachment
			    ? is_over(self) && self->pane_group.assistant.attachment->last.type ==
						       NOTICE_NONE
			    : !session_is_running(self->model.session);

	if (died && self->model.caught_up &&
	    (timeline->prompt_count ||
	     (self->pane_group.assistant.attachment && !timeline->ended))) {
		timeline_interrupt(timeline, clock_now());
		model_read_soon(&self->model);
	}
	for (; self->remarks_told < timeline->remarks.count; self->remarks_told++) {
		const char *remark = timeline->remarks.items[self->remarks_told];

		if (text_starts(remark, "alert") || text_starts(remark, "notice") ||
		    text_starts(remark, "relax"))
			app_say(view->app, *remark == 'a' ? LOOK_DENIED : LOOK_WAITING, "%s",
				remark);
		else if (text_starts(remark, "pause")) /* Its bar says why. */
			app_unsay(view->app);
	}
	self->ports_told = MIN(self->ports_told, timeline->port_count);
	for (; self->ports_told < timeline->port_count && self->model.caught_up; self->ports_told++)
		if (timeline->ports[self->ports_told].has_listened &&
		    !timeline->ports[self->ports_told].published)
			menu_offer_port(&self->model, timeline->ports[self->ports_told].port);
	prompts_update(&self->prompts);
	pause_update(&self->pause);
	pane_group_arrange(&self->pane_group);
	event_active(self->follow_up, EV_TIMEOUT, 0);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct workbench *self = context;

	if (is_over(self))
		model_read_soon(&self->model);
	else
		attachment_ask_usage(self->pane_group.assistant.attachment);
	if (self->model.job || self->model.task)
		app_redraw(self->view.app);
}

static void release(struct view *view)
{
	struct workbench *self = (struct workbench *)view;

	loop_drop(&self->tick);
	loop_drop(&self->follow_up);
	pane_group_free(&self->pane_group);
	model_close(&self->model);
	free(self);
}

static struct workbench *workbench_open(struct app *app, const struct session *session, int tick_ms,
					struct error *err)
{
	static const struct view_ops ops = {
		.groups = { GROUP_LIST, GROUP_SESSION },
		.draw = draw,
		.footer = footer,
		.input = take_input,
		.act = act,
		.update = update,
		.free = release,
		.prefixed = prefixed,
		.overlay = overlay,
		.status = status,
		.draw_output = draw_output,
	};
	struct workbench *self = xcalloc(1, sizeof(*self));

	self->prompts.model = self->pause.model = &self->model;
	pane_group_init(&self->pane_group, &self->model);
	self->tick = loop_every(app->loop, tick_ms, on_tick, self);
	self->follow_up = evtimer_new(app->loop, on_follow_up, self);
	app_push(app, &self->view, &ops);
	return model_open(&self->model, app, session, err) < 0 ? NULL : self;
}

struct winsize workbench_pane_size(void)
{
	const struct winsize size = screen_size();
	const struct layout layout =
		layout_workbench(MAX(size.ws_col, APP_COLUMNS_MIN), MAX(size.ws_row, APP_ROWS_MIN),
				 &(struct arrangement){ .list = PLACE_TIMELINE });

	return (struct winsize){ .ws_col = (unsigned short)(layout.terminal.width - 2),
				 .ws_row = (unsigned short)(layout.terminal.height - 2) };
}

int workbench_run(const struct workbench_start *start, struct ipc_notice *last, bool *hung_up,
		  struct error *err)
{
	scoped_app app = { 0 };
	scoped_free char *last_words = NULL;
	struct workbench *self;
	bool over;

	if (app_open(&app, start->settings, err) < 0 ||
	    !(self = workbench_open(&app, start->session, TICK_MS, err)))
		return -1;
	self->pane_group.guest = start->guest;
	self->pane_group.assistant.attachment =
		attachment_new(&self->model, start->wire, start->pipes);
	attachment_ask_usage(self->pane_group.assistant.attachment);
	app_run(&app);
	over = is_over(self);
	*last = ipc_notice_take(&self->pane_group.assistant.attachment->last);
	*hung_up = app.hung_up;
	/* What a command said before a quick end would vanish with the screen. */
	if (over && !self->reviewed)
		last_words = terminal_last_text(&self->pane_group.assistant,
						self->pane_group.guest ? GRID_HISTORY_MAX : 0);
	app_close(&app);
	if (last_words && *last_words)
		puts(last_words);
	if (over && last->type == NOTICE_NONE)
		return error_set(
			err,
			"the supervisor died, and the jail with it; its files remain in session %s",
			start->session->id);
	return 0;
}

int workbench_review(const struct settings *settings, const struct session *session,
		     struct error *err)
{
	scoped_app app = { 0 };
	struct workbench *self;

	if (app_open(&app, settings, err) < 0 ||
	    !(self = workbench_open(&app, session, POLL_MS, err)))
		return -1;
	open_review(self);
	app_run(&app);
	return 0;
}
