#include "tui/screens/workbench.h"

#include <stdio.h>

#include "core/session/client.h"
#include "core/util/account.h"
#include "core/util/clock.h"
#include "core/util/loop.h"
#include "tui/dialogs/details.h"
#include "tui/dialogs/grants.h"
#include "tui/dialogs/menus.h"
#include "tui/model/model.h"
#include "tui/output/output.h"
#include "tui/panes/image_key.h"
#include "tui/panes/pane_group.h"
#include "tui/screens/prompts_draw.h"
#include "tui/screens/review.h"
#include "tui/screens/review_compare.h"
#include "tui/screens/review_try.h"
#include "tui/screens/switcher.h"
#include "tui/widgets/dialog.h"

#define TICK_MS 1000
#define POLL_MS 200  /* Without a connection, the journal is polled. */
#define SWITCH_MS 40 /* The last screen stays this long, so that this one does not start empty. */
#define HEADER_REASON_FROM 150 /* A header this wide says why the session is behind. */

struct workbench {
	struct ui_view view;
	struct model model;
	struct prompt_bar prompts;
	struct pane_group panes; /* Without an assistant, only review is shown. */
	struct presenter presenter;
	struct event *tick, *follow_up;
	bool concluded, reviewed;
	size_t moments_told, ports_told;
};

static bool is_over(const struct workbench *self)
{
	return !self->panes.assistant.attachment || self->panes.assistant.attachment->closed;
}

static void draw(struct ui_view *view, struct rect area)
{
	struct workbench *self = (struct workbench *)view;

	switcher_count(&self->panes, self->prompts.queue.sessions);
	pane_group_draw(&self->panes, area);
	presenter_draw(&self->presenter);
}

static void hint_prefix(const struct workbench *self, struct row_writer *out)
{
	const struct app *app = self->view.app;

	prompts_hint_prefix(&self->prompts, out);
	if (!self->prompts.shown.id && self->panes.others_waiting)
		app_hint(app, out, ACT_NEXT_SESSION);
	if (!self->prompts.shown.id && !app->in_lesson && !self->panes.is_exec)
		app_hint(app, out, ACT_DASHBOARD);
	if (self->prompts.shown.id)
		prompts_hint(&self->prompts, out);
	else if (self->model.timeline.paused)
		app_hint(app, out, ACT_HELP, ACT_REVIEW, ACT_NEXT_PANE, ACT_SCROLL, ACT_DETACH);
	else if (self->model.timeline.tightened)
		app_hint(app, out, ACT_HELP, ACT_ALERTS, ACT_RELAX, ACT_PAUSE, ACT_CHECKPOINTS,
			 ACT_STOP, ACT_REVIEW);
	else
		app_hint(app, out, ACT_HELP, ACT_REVIEW, ACT_NEXT_PANE, ACT_ZOOM, ACT_PAUSE,
			 ACT_STOP, ACT_DETACH, ACT_SHELL, ACT_SCROLL, ACT_LINKS, ACT_CHECKPOINTS,
			 ACT_SYNC, ACT_RULES);
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	struct workbench *self = (struct workbench *)view;
	const struct terminal_pane *terminal = pane_group_terminal(&self->panes);

	if (pane_group_hint_scrollback(&self->panes, out))
		return;
	if (is_over(self))
		app_hint(view->app, out, ACT_HELP, ACT_QUIT, ACT_REVIEW, ACT_NEXT_PANE, ACT_OPEN,
			 ACT_SEARCH, ACT_ZOOM, ACT_CHECKPOINTS, ACT_SYNC);
	else if (terminal || self->prompts.shown.id)
		hint_prefix(self, out);
	else
		app_hint(view->app, out, ACT_HELP, ACT_BACK, ACT_OPEN, ACT_FOLD, ACT_SEARCH,
			 ACT_NEXT_PANE, ACT_ZOOM, ACT_REVIEW, ACT_LAST);
}

static void overlay(struct ui_view *view, struct rect screen)
{
	struct workbench *self = (struct workbench *)view;

	self->prompts.hides_others = review_try_shows_prompt(view->app->top);
	prompts_update(&self->prompts);
	prompts_draw(&self->prompts, screen,
		     view->app->top == view && pane_group_terminal(&self->panes) ? PAUSE_BAR_FULL
										 : PAUSE_BAR_BRIEF);
	if (view->app->prefixed ||
	    (self->prompts.shown.id && prompts_show_details(&self->prompts))) {
		struct row_writer out = app_row(view->app, screen.height - 1);

		hint_prefix(self, &out);
	}
}

/* A bar may cover the terminal's last rows, and the jail must not write over it. */
static void draw_output(struct ui_view *view)
{
	struct workbench *self = (struct workbench *)view;

	pane_group_draw_output(&self->panes);
	overlay(view, (struct rect){ 0, 0, view->app->width, view->app->height });
}

static void status(struct ui_view *view, struct row_writer *out)
{
	const struct workbench *self = (struct workbench *)view;
	const struct model *model = &self->model;

	if (task_draw_progress(model, out))
		return;
	if (view->app->top != view)
		presenter_draw_reminder(&self->presenter, out);
	else if (view->app->width < HEADER_REASON_FROM && sync_needs_attention(model))
		sync_draw_state(model, out, ACT_NONE);
}

static void open_shell(struct workbench *self)
{
	const struct rect *pane = &self->panes.assistant.inside;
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
		app_error(self->view.app, &err);
	else
		self->panes.shell.attachment = attachment_new(&self->model, &wire, false);
}

/* Handles the keys that bring the workbench to the front. */
static void show(struct workbench *self, enum act act)
{
	while (self->view.app->top != &self->view)
		app_pop(self->view.app);
	if (act == ACT_SHELL && !self->panes.shell.attachment)
		open_shell(self);
	pane_group_show(&self->panes, act);
}

static void open_review(struct workbench *self)
{
	struct app *app = self->view.app;

	while (app->top != &self->view && !review_is_open(app->top))
		app_pop(app);
	if (app->top == &self->view)
		review_show(&self->model, self->panes.assistant.attachment != NULL);
	self->reviewed = true;
}

/* It leads to the user's shell, even if the dashboard opened this screen. */
static void detach(struct app *app)
{
	screen_keep(false);
	app_quit(app);
}

static void session_act(struct workbench *self, enum act act)
{
	if (act == ACT_REVIEW)
		open_review(self);
	else if (act == ACT_CHECKPOINTS)
		menu_checkpoints(&self->model);
	else if (act == ACT_SYNC)
		sync_offer(&self->model);
	else if (act == ACT_PASTE_IMAGE)
		image_key_paste(&self->panes);
	else if (act == ACT_PORTS)
		menu_ports(&self->model);
	else if (act == ACT_GRANTS)
		menu_grants(&self->model);
	else if (act == ACT_CAPABILITIES)
		details_capabilities(&self->model);
	else if (act == ACT_RULES)
		menu_rules(&self->model);
	else if (act == ACT_PAUSE || act == ACT_RELAX || act == ACT_STOP)
		prompts_control(&self->prompts, act);
	else if (act == ACT_DETACH)
		detach(self->view.app);
	else if (act == ACT_DASHBOARD || act == ACT_NEXT_SESSION)
		switcher_act(&self->panes, self->prompts.queue.sessions, act);
	else if (act == ACT_REDRAW)
		screen_repaint();
	else if (self->panes.assistant.attachment)
		show(self, act);
}

static void prefixed(struct ui_view *view, uint32_t key)
{
	struct workbench *self = (struct workbench *)view;
	const struct keymap *keymap = &view->app->settings->keymap;
	enum act answer = keymap_find(keymap, GROUP_PROMPT, key),
		 other = keymap_find(keymap, GROUP_SESSION, key);

	if (answer)
		presenter_note_answer(&self->presenter);
	if (key == keymap->prefix && view->app->top == view && pane_group_terminal(&self->panes))
		terminal_input(pane_group_terminal(&self->panes),
			       &(struct input){ INPUT_KEY, .key = key });
	else if (answer)
		prompts_act(&self->prompts, answer);
	else if (other)
		session_act(self, other);
	else if (!presenter_prefixed(&self->presenter, key) &&
		 keymap_find(keymap, GROUP_LIST, key) == ACT_HELP)
		dialog_help(view->app);
}

static void act(struct ui_view *view, enum act act)
{
	struct workbench *self = (struct workbench *)view;
	struct terminal_pane *terminal = pane_group_terminal(&self->panes);
	struct pane *pane = pane_group_list(&self->panes);

	if (terminal && terminal->scrolling)
		terminal_act(terminal, act);
	else if (bindings[act].group == GROUP_SESSION)
		session_act(self, act);
	else if (act == ACT_QUIT && (is_over(self) || self->panes.assistant.attachment->pipes))
		app_quit(view->app);
	else if (act == ACT_QUIT || (act == ACT_BACK && !(pane && pane->filter)))
		pane_group_focus(&self->panes, self->panes.last_terminal);
	else if (pane)
		pane_act(pane, act);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct workbench *self = (struct workbench *)view;

	return presenter_input(&self->presenter, input) || image_key_input(&self->panes, input) ||
	       pane_group_input(&self->panes, input);
}

/* Runs after the final scan. It opens review, or quits if there is nothing to review. */
static void conclude(struct workbench *self)
{
	const struct change_scan *scan = &self->model.scan;
	const struct ipc_notice *last = &self->panes.assistant.attachment->last;
	struct app *app = self->view.app;
	bool has_work = !scan->review || scan->files || scan->ignored ||
			scan->review->warnings.count || scan->work_count;

	self->concluded = true;
	if (self->panes.is_exec || (last->type == NOTICE_END && last->end.in_setup) ||
	    (!has_work && app->top == &self->view)) {
		app_quit(app);
	} else if (app->top == &self->view) {
		app->ignore_keys_until_ms = clock_steady_ms() + APP_CHANGE_OF_SCREEN_MS;
		open_review(self);
	}
	if (last->type != NOTICE_NONE && self->presenter.reminder)
		app_clear_message(app);
	else if (last->type != NOTICE_NONE)
		app_message(app, LOOK_STRONG, "The session has ended, with exit status %d.%s",
			    last->end.status,
			    last->end.remove ? " --rm asks before it drops work." : "");
	else
		app_message(app, LOOK_DENIED,
			    "The supervisor died, and the jail with it. Its files remain.");
}

/* Views are pushed and popped here, because app_update is iterating over them during `update`. */
static void on_follow_up(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct workbench *self = context;

	if (self->panes.shell.attachment && self->panes.shell.attachment->closed) {
		terminal_close(&self->panes.shell);
		self->panes.last_terminal = PANE_ASSISTANT;
		pane_group_focus(&self->panes, self->panes.focus == PANE_SHELL ? PANE_ASSISTANT
									       : self->panes.focus);
	}
	if (!self->panes.assistant.attachment || !is_over(self) || self->concluded)
		return;
	if (!self->panes.is_exec)
		model_want_work(&self->model, true);
	if (self->panes.is_exec || model_is_current(&self->model))
		conclude(self);
}

static void update(struct ui_view *view)
{
	struct workbench *self = (struct workbench *)view;
	struct timeline *timeline = &self->model.timeline;
	bool died = self->panes.assistant.attachment
			    ? is_over(self) &&
				      self->panes.assistant.attachment->last.type == NOTICE_NONE
			    : !session_is_running(self->model.session);

	if (died && self->model.caught_up &&
	    (timeline->prompt_count || (self->panes.assistant.attachment && !timeline->ended))) {
		timeline_interrupt(timeline, clock_now());
		model_read_soon(&self->model);
	}
	for (; self->moments_told < timeline->moment_count; self->moments_told++) {
		const struct moment *moment = &timeline->moments[self->moments_told];

		if (moment->type == EVENT_ALERT)
			app_message(view->app, LOOK_DENIED, "%s", moment->subject);
		else if (moment->type == EVENT_NOTICE || moment->type == EVENT_RELAX)
			app_message(view->app, LOOK_WAITING, "%s", moment->subject);
		else if (moment->type == EVENT_OFFER)
			menu_tell_offer(&self->model, moment);
		else if (moment->type == EVENT_PAUSE) /* The pause bar gives the reason. */
			app_clear_message(view->app);
		view->app->message_wraps |= moment->type == EVENT_NOTICE; /* Its step comes last. */
	}
	self->ports_told = MIN(self->ports_told, timeline->port_count);
	for (; self->ports_told < timeline->port_count && self->model.caught_up; self->ports_told++)
		if (timeline->ports[self->ports_told].has_listened &&
		    !timeline->ports[self->ports_told].published)
			menu_offer_port(&self->model, timeline->ports[self->ports_told].port);
	prompts_update(&self->prompts);
	review_try_update(&self->model);
	pane_group_arrange(&self->panes);
	event_active(self->follow_up, EV_TIMEOUT, 0);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct workbench *self = context;

	if (is_over(self))
		model_read_soon(&self->model);
	else
		attachment_ask_usage(self->panes.assistant.attachment);
	model_poll_exports(&self->model);
	if (self->model.job || self->model.task)
		app_redraw(self->view.app);
}

static void release(struct ui_view *view)
{
	struct workbench *self = (struct workbench *)view;

	loop_drop(&self->tick);
	loop_drop(&self->follow_up);
	prompts_close(&self->prompts);
	presenter_free(&self->presenter);
	pane_group_free(&self->panes);
	review_try_close(&self->model);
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
		.input = on_input,
		.act = act,
		.help = dialog_help,
		.update = update,
		.free = release,
		.prefixed = prefixed,
		.overlay = overlay,
		.status = status,
		.draw_output = draw_output,
	};
	struct workbench *self = xcalloc(1, sizeof(*self));

	self->prompts.queue = (struct prompt_queue){ app, .model = &self->model };
	pane_group_init(&self->panes, &self->model);
	self->tick = loop_every(app->loop, tick_ms, on_tick, self);
	self->follow_up = evtimer_new(app->loop, on_follow_up, self);
	app_push(app, &self->view, &ops);
	return model_open(&self->model, app, session, err) < 0 ? NULL : self;
}

int workbench_run(const struct workbench_start *start, struct ipc_notice *last, bool *hung_up,
		  struct error *err)
{
	scoped_app app = { 0 };
	scoped_free char *final_output = NULL;
	struct workbench *self;
	bool over, is_switch = screen_is_open();

	if (app_open(&app, start->settings, err) < 0 ||
	    !(self = workbench_open(&app, start->session, TICK_MS, err)))
		return -1;
	if (is_switch)
		app.hold_until_ms = clock_steady_ms() + SWITCH_MS;
	self->panes.is_exec = start->is_exec;
	self->panes.assistant.attachment = attachment_new(&self->model, start->wire, start->pipes);
	if (!start->lesson)
		prompts_watch_others(&self->prompts);
	presenter_start(&self->presenter, &self->panes, start->lesson);
	attachment_ask_usage(self->panes.assistant.attachment);
	app_run(&app);
	if (self->presenter.wants_restart)
		return EXIT_RESTART;
	over = is_over(self);
	*last = ipc_notice_take(&self->panes.assistant.attachment->last);
	*hung_up = app.hung_up;
	/* Print the command's last output again, because closing the screen erases it. */
	if (over && !self->reviewed && !start->lesson)
		final_output = terminal_last_text(&self->panes.assistant,
						  self->panes.is_exec ? GRID_HISTORY_MAX : 0);
	app_close(&app);
	if (final_output && *final_output && !screen_is_open())
		puts(final_output);
	/* A command that could not start leaves no session for the dashboard to preview. */
	else if (final_output && *final_output &&
		 (last->end.status == 126 || last->end.status == 127))
		say("%s", final_output);
	if (over && last->type == NOTICE_NONE)
		return error_set(
			err,
			"the supervisor died, and the jail with it; its files remain in session %s",
			start->session->id);
	return 0;
}

int workbench_review(const struct settings *settings, const struct session *session, bool only_new,
		     const char *compared_id, struct error *err)
{
	scoped_app app = { 0 };
	struct workbench *self;
	bool is_from_dashboard = screen_is_open();

	if (app_open(&app, settings, err) < 0 ||
	    !(self = workbench_open(&app, session, POLL_MS, err)))
		return -1;
	prompts_watch_others(&self->prompts);
	open_review(self);
	if (only_new)
		review_show_only_new(app.top);
	if (compared_id)
		review_compare_show(&self->model, compared_id, is_from_dashboard);
	app_run(&app);
	return 0;
}
