#include "tui/views/workbench.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/loop.h"
#include "core/base/path.h"
#include "core/session/client.h"
#include "tui/views/details.h"
#include "tui/views/header.h"
#include "tui/views/layout.h"
#include "tui/views/menus.h"
#include "tui/views/pane.h"
#include "tui/views/prompts.h"
#include "tui/views/review.h"
#include "tui/views/terminal.h"
#include "tui/widgets/dialog.h"

#define TICK_MS 1000
#define POLL_MS 200 /* Without a connection, the journal is polled. */
#define CHANGE_OF_SCREEN_MS 400
#define foreach_list(place)                                                                        \
	for (enum place place = PLACE_COMMANDS; (place) < PLACES;                                  \
	     (place) += 1 + ((place) + 1 == PLACE_SHELL))

struct workbench {
	struct view view;
	struct model model;
	struct prompt_bar prompts;
	struct terminal_pane assistant, shell; /* Without an assistant, only review is shown. */
	struct pane panes[PLACES];
	struct arrangement arrangement;
	struct layout layout;
	struct event *tick, *follow_up;
	bool guest, concluded, reviewed;
	size_t remarks_told, ports_told;
};

static struct terminal_pane *terminal_at(struct workbench *self, enum place place)
{
	return place == PLACE_SHELL ? &self->shell : &self->assistant;
}

static struct terminal_pane *focused_terminal(struct workbench *self)
{
	return place_is_terminal(self->arrangement.focus)
		       ? terminal_at(self, self->arrangement.focus)
		       : NULL;
}

static bool is_over(const struct workbench *self)
{
	return !self->assistant.attachment || self->assistant.attachment->closed;
}

static void arrange(struct workbench *self)
{
	const struct app *app = self->view.app;
	struct terminal_pane *terminal = terminal_at(self, self->arrangement.terminal);
	struct rect box;

	if (!terminal->attachment || app->width < APP_COLUMNS_MIN || app->height < APP_ROWS_MIN)
		return;
	self->layout = layout_workbench(app->width, app->height, &self->arrangement);
	box = self->layout.terminal;
	terminal->inside = (struct rect){ box.x + 1, box.y + 1, box.width - 2, box.height - 2 };
	attachment_resize(terminal->attachment, terminal->inside.width, terminal->inside.height);
	foreach_list(place)
		self->panes[place].box = self->layout.boxes[place];
}

static void focus(struct workbench *self, enum place place)
{
	self->arrangement.focus = place;
	*(place_is_terminal(place) ? &self->arrangement.terminal : &self->arrangement.list) = place;
	arrange(self);
	app_redraw(self->view.app);
}

static void draw_terminal(struct workbench *self, enum place place)
{
	struct terminal_pane *terminal = terminal_at(self, place);
	const struct grid *grid = &terminal->attachment->emulator->grid;
	bool focused = self->arrangement.focus == place;
	scoped_free char *name =
		place == PLACE_SHELL
			? xstrdup("6 Your shell")
			: xasprintf("1 %s",
				    self->guest ? "Your command"
						: path_base(self->model.session->argv.items[0]));
	struct pen title;

	frame_draw(&self->view.app->canvas, self->layout.boxes[place], name, focused, &title);
	if (self->shell.attachment)
		pen_text(&title, LOOK_FAINT,
			 place == PLACE_SHELL ? " 1 Assistant " : " 6 Your shell ");
	if (terminal->scrolling)
		pen_right(&title, LOOK_WARNING, 0, " scrollback %jd/%d ",
			  (intmax_t)MAX(grid->scrolled - terminal->top, 0), grid->history_count);
	else if (terminal->attachment->pipes)
		pen_right(&title, LOOK_FAINT, 0, " headless, so it takes no keys ");
	else if (!terminal->attachment->leader &&
		 (grid->columns != terminal->inside.width || grid->rows != terminal->inside.height))
		pen_right(&title, LOOK_FAINT, 0, " sized by another terminal ");
	terminal_draw(terminal, focused, false);
}

static void draw_tabs(const struct workbench *self, struct rect box)
{
	struct pen pen = { .canvas = &self->view.app->canvas,
			   .x = box.x + 1,
			   .y = box.y + box.height - 1,
			   .right = box.x + box.width - 1 };

	foreach_list(place)
		pen_printf(&pen, place == self->arrangement.list ? LOOK_STRONG : LOOK_FAINT,
			   " %d %s ", place + 1, self->panes[place].ops->title);
}

static void draw(struct view *view, struct rect area)
{
	struct workbench *self = (struct workbench *)view;

	if (!self->assistant.attachment)
		return;
	header_draw(&self->model, self->assistant.attachment, area);
	for (enum place place = 0; place < PLACES; place++) {
		if (!self->layout.boxes[place].width)
			continue;
		if (place_is_terminal(place))
			draw_terminal(self, place);
		else
			pane_draw(&self->panes[place], (int)place + 1,
				  self->arrangement.focus == place);
		if (!place_is_terminal(place) && (self->layout.stacked || self->arrangement.zoomed))
			draw_tabs(self, self->layout.boxes[place]);
	}
}

static bool draw_output(struct view *view)
{
	struct workbench *self = (struct workbench *)view;
	enum place place = self->arrangement.terminal;

	if (self->layout.boxes[place].width)
		terminal_draw(terminal_at(self, place), self->arrangement.focus == place, true);
	return true;
}

static void hint_prefix(const struct workbench *self, struct pen *pen)
{
	const struct app *app = self->view.app;
	scoped_buffer name = { 0 };

	key_add_name(&name, app->settings->keymap.prefix);
	pen_text(pen, app->prefixed ? LOOK_MATCH : LOOK_KEY, name.data);
	pen_text(pen, LOOK_FAINT, " then: ");
	if (self->prompts.shown)
		prompts_hint(&self->prompts, pen);
	else if (self->model.timeline.alert_count &&
		 (self->model.timeline.paused || self->model.timeline.tightened))
		app_hint(app, pen,
			 (const enum act[]){ ACT_HELP, ACT_ALERTS, ACT_PAUSE, ACT_CHECKPOINTS,
					     ACT_STOP, ACT_REVIEW, ACT_NONE });
	else
		app_hint(app, pen,
			 (const enum act[]){ ACT_HELP, ACT_REVIEW, ACT_NEXT_PANE, ACT_ZOOM,
					     ACT_PAUSE, ACT_STOP, ACT_DETACH, ACT_SHELL, ACT_SCROLL,
					     ACT_LINKS, ACT_CHECKPOINTS, ACT_RULES, ACT_NONE });
}

static void footer(struct view *view, struct pen *pen)
{
	struct workbench *self = (struct workbench *)view;
	const struct terminal_pane *terminal = focused_terminal(self);

	if (terminal && terminal->scrolling && !terminal->by_mouse)
		app_hint(view->app, pen,
			 (const enum act[]){ ACT_HELP, ACT_BACK, ACT_UP, ACT_DOWN, ACT_SEARCH,
					     ACT_OLDER_MATCH, ACT_SELECT, ACT_COPY, ACT_NONE });
	else if (is_over(self))
		app_hint(view->app, pen,
			 (const enum act[]){ ACT_HELP, ACT_QUIT, ACT_REVIEW, ACT_NEXT_PANE,
					     ACT_OPEN, ACT_SEARCH, ACT_ZOOM, ACT_CHECKPOINTS,
					     ACT_NONE });
	else if (terminal || self->prompts.shown)
		hint_prefix(self, pen);
	else
		app_hint(view->app, pen,
			 (const enum act[]){ ACT_HELP, ACT_BACK, ACT_OPEN, ACT_FOLD, ACT_SEARCH,
					     ACT_NEXT_PANE, ACT_ZOOM, ACT_REVIEW, ACT_LAST,
					     ACT_NONE });
}

static void overlay(struct view *view, struct rect screen)
{
	struct workbench *self = (struct workbench *)view;

	prompts_draw(&self->prompts, screen);
	if (view->app->prefixed || (self->prompts.shown && prompts_show_details(&self->prompts))) {
		struct pen pen =
			pen_start(&view->app->canvas, screen, screen.height - 1, LOOK_TEXT);

		pen.x++;
		hint_prefix(self, &pen);
	}
}

static void open_shell(struct workbench *self)
{
	const char *shell = getenv("SHELL");
	json_t *request =
		json_pack("{ss sb si si s[s]}", "op", "exec", "terminal", true, "columns",
			  self->assistant.inside.width, "rows", self->assistant.inside.height,
			  "argv", shell && *shell ? shell : "/bin/sh");
	scoped_wire wire = WIRE_INIT;
	scoped_json *attached = NULL;
	struct error err;

	if (client_attach(&wire, self->model.session, request, &err) == 0)
		attached = client_await_attached(&wire, &err);
	if (!attached)
		app_say(self->view.app, LOOK_DENIED, "%s", err.message);
	else
		self->shell.attachment = attachment_new(&self->model, &wire, false);
}

static void order(struct workbench *self, const char *op)
{
	struct error err;

	if (client_order(self->model.session, json_pack("{ss}", "op", op), &err) < 0)
		app_say(self->view.app, LOOK_DENIED, "%s", err.message);
}

static void cycle(struct workbench *self, int step)
{
	enum place place = self->arrangement.focus;

	do
		place = (enum place)(((int)place + step + PLACES) % PLACES);
	while (place == PLACE_SHELL && !self->shell.attachment);
	focus(self, place);
}

/* Those that bring the workbench to the front. */
static void show(struct workbench *self, enum act act)
{
	struct terminal_pane *terminal = terminal_at(self, self->arrangement.terminal);

	while (self->view.app->top != &self->view)
		app_pop(self->view.app);
	if (act == ACT_SHELL && !self->shell.attachment)
		open_shell(self);
	if (act == ACT_NEXT_PANE || act == ACT_PREVIOUS_PANE) {
		cycle(self, act == ACT_NEXT_PANE ? 1 : -1);
	} else if (act == ACT_ZOOM) {
		self->arrangement.zoomed = !self->arrangement.zoomed;
		arrange(self);
	} else if (act == ACT_SCROLL) {
		focus(self, self->arrangement.terminal);
		terminal->by_mouse = false;
		terminal_scroll_back(terminal);
	} else if (act == ACT_LINKS) {
		terminal_list_links(terminal);
	} else if (act != ACT_SHELL || self->shell.attachment) {
		focus(self, (enum place)(act - ACT_ASSISTANT));
	}
}

static void open_review(struct workbench *self)
{
	struct app *app = self->view.app;

	while (app->top != &self->view && !review_is_open(app->top))
		app_pop(app);
	if (app->top == &self->view)
		review_show(&self->model, self->assistant.attachment != NULL);
	self->reviewed = true;
}

static void session_act(struct workbench *self, enum act act)
{
	if (act == ACT_REVIEW)
		open_review(self);
	else if (act == ACT_CHECKPOINTS)
		menu_of_checkpoints(&self->model);
	else if (act == ACT_PORTS)
		menu_of_ports(&self->model);
	else if (act == ACT_CAPABILITIES)
		details_of_capabilities(&self->model);
	else if (act == ACT_RULES)
		menu_of_rules(&self->model);
	else if (act == ACT_PAUSE || act == ACT_STOP)
		order(self, act == ACT_STOP		  ? "stop"
			    : self->model.timeline.paused ? "unpause"
							  : "pause");
	else if (act == ACT_DETACH)
		app_quit(self->view.app);
	else if (act == ACT_REDRAW)
		screen_repaint();
	else if (self->assistant.attachment)
		show(self, act);
}

static void prefixed(struct view *view, uint32_t key)
{
	struct workbench *self = (struct workbench *)view;
	const struct keymap *keymap = &view->app->settings->keymap;
	enum act answer = keymap_find(keymap, GROUP_PROMPT, key),
		 other = keymap_find(keymap, GROUP_SESSION, key);

	if (key == keymap->prefix && view->app->top == view && focused_terminal(self))
		terminal_input(focused_terminal(self), &(struct input){ INPUT_KEY, .key = key });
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
	struct terminal_pane *terminal = focused_terminal(self);
	struct pane *pane = terminal ? NULL : &self->panes[self->arrangement.focus];

	if (terminal && terminal->scrolling)
		terminal_act(terminal, act);
	else if (bindings[act].group == GROUP_SESSION)
		session_act(self, act);
	else if (act == ACT_QUIT && (is_over(self) || self->assistant.attachment->pipes))
		app_quit(view->app);
	else if (act == ACT_QUIT || (act == ACT_BACK && !(pane && pane->filter)))
		focus(self, self->arrangement.terminal);
	else if (pane)
		pane_act(pane, act);
}

static void take_mouse(struct workbench *self, const struct input *input)
{
	bool dragging = input->button & MOUSE_MOVED || !input->on;
	enum place place = dragging ? self->arrangement.focus : 0;

	while (!dragging && place < PLACES &&
	       !rect_holds(self->layout.boxes[place], input->x, input->y))
		place++;
	if (place == PLACES)
		return;
	if (input->button == 0 && input->on)
		focus(self, place);
	if (place_is_terminal(place)) {
		terminal_input(terminal_at(self, place), input);
	} else {
		pane_mouse(&self->panes[place], input);
		app_redraw(self->view.app);
	}
}

static bool take_input(struct view *view, const struct input *input)
{
	struct workbench *self = (struct workbench *)view;
	struct terminal_pane *terminal = focused_terminal(self);
	enum act own = terminal && terminal->scrolling
			       ? keymap_find(&view->app->settings->keymap, GROUP_SCROLL, input->key)
			       : ACT_NONE;

	if (input->kind == INPUT_MOUSE) {
		take_mouse(self, input);
		return true;
	}
	if (terminal && terminal_input(terminal, input))
		return true;
	if (own) {
		terminal_act(terminal, own);
		app_redraw(view->app);
	}
	return own != ACT_NONE;
}

/* Once the last changes are known: review them, or leave if there is nothing to see. */
static void conclude(struct workbench *self)
{
	const struct survey *survey = &self->model.survey;
	struct app *app = self->view.app;
	bool has_work = !survey->review || survey->files || survey->ignored ||
			survey->review->warnings.count;

	self->concluded = true;
	if (self->guest || (!has_work && app->top == &self->view)) {
		app_quit(app);
	} else if (app->top == &self->view) {
		app->deaf_until_ms = clock_steady_ms() + CHANGE_OF_SCREEN_MS;
		open_review(self);
	}
	if (self->assistant.attachment->end)
		app_say(app, LOOK_STRONG, "The session has ended, with exit status %jd.%s",
			(intmax_t)field_number(self->assistant.attachment->end, "status"),
			field_flag(self->assistant.attachment->end, "remove")
				? " What you do not apply now is discarded."
				: "");
	else
		app_say(app, LOOK_DENIED,
			"The supervisor died, and the jail with it. Its files remain.");
}

/* Views come and go here, and not while the app is going through them. */
static void on_follow_up(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct workbench *self = context;

	if (self->shell.attachment && self->shell.attachment->closed) {
		terminal_close(&self->shell);
		self->arrangement.terminal = PLACE_ASSISTANT;
		focus(self, self->arrangement.focus == PLACE_SHELL ? PLACE_ASSISTANT
								   : self->arrangement.focus);
	}
	if (self->assistant.attachment && is_over(self) && !self->concluded &&
	    (self->guest || model_is_current(&self->model)))
		conclude(self);
}

static void update(struct view *view)
{
	struct workbench *self = (struct workbench *)view;
	struct timeline *timeline = &self->model.timeline;
	bool died = self->assistant.attachment ? is_over(self) && !self->assistant.attachment->end
					       : !session_is_running(self->model.session);

	if (died && self->model.caught_up &&
	    (timeline->prompt_count || (self->assistant.attachment && !timeline->ended))) {
		timeline_interrupt(timeline, clock_now());
		model_read_soon(&self->model);
	}
	for (; self->remarks_told < timeline->remarks.count; self->remarks_told++) {
		const char *remark = timeline->remarks.items[self->remarks_told];

		if (text_starts(remark, "alert") || text_starts(remark, "notice"))
			app_say(view->app, *remark == 'a' ? LOOK_DENIED : LOOK_WAITING, "%s",
				remark);
	}
	self->ports_told = MIN(self->ports_told, timeline->port_count);
	for (; self->ports_told < timeline->port_count && self->model.caught_up; self->ports_told++)
		if (!timeline->ports[self->ports_told].published)
			menu_offer_port(&self->model, timeline->ports[self->ports_told].port);
	prompts_update(&self->prompts);
	arrange(self);
	event_active(self->follow_up, EV_TIMEOUT, 0);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct workbench *self = context;

	if (is_over(self))
		model_read_soon(&self->model);
	else
		attachment_ask_usage(self->assistant.attachment);
	if (self->model.job)
		app_redraw(self->view.app);
}

static void release(struct view *view)
{
	struct workbench *self = (struct workbench *)view;

	loop_drop(&self->tick);
	loop_drop(&self->follow_up);
	terminal_close(&self->assistant);
	terminal_close(&self->shell);
	foreach_list(place)
		pane_free(&self->panes[place]);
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
		.draw_output = draw_output,
	};
	struct workbench *self = xcalloc(1, sizeof(*self));

	self->prompts.model = &self->model;
	self->arrangement.list = PLACE_TIMELINE;
	self->tick = loop_every(app->loop, tick_ms, on_tick, self);
	self->follow_up = evtimer_new(app->loop, on_follow_up, self);
	pane_init(&self->panes[PLACE_COMMANDS], &commands_pane, &self->model);
	pane_init(&self->panes[PLACE_FILES], &files_pane, &self->model);
	pane_init(&self->panes[PLACE_NETWORK], &network_pane, &self->model);
	pane_init(&self->panes[PLACE_TIMELINE], &timeline_pane, &self->model);

	pane_init(&self->panes[PLACE_ALERTS], &alerts_pane, &self->model);
	pane_init(&self->panes[PLACE_CONVERSATION], &conversation_pane, &self->model);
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

int workbench_run(const struct workbench_start *start, json_t **end, struct error *err)
{
	scoped_app app = { 0 };
	scoped_free char *last_words = NULL;
	struct workbench *self;
	bool over;

	if (app_open(&app, start->settings, err) < 0 ||
	    !(self = workbench_open(&app, start->session, TICK_MS, err)))
		return -1;
	self->guest = start->guest;
	self->assistant.attachment = attachment_new(&self->model, start->wire, start->pipes);
	attachment_ask_usage(self->assistant.attachment);
	app_run(&app);
	over = is_over(self);
	*end = json_incref(self->assistant.attachment->end);
	/* Losing the terminal in the middle of a review is no wish to discard. */
	if (app.hung_up)
		json_object_del(*end, "remove");
	/* What a command said before a quick end would vanish with the screen. */
	if (over && !self->reviewed)
		last_words =
			terminal_last_text(&self->assistant, self->guest ? GRID_HISTORY_MAX : 0);
	app_close(&app);
	if (last_words && *last_words)
		puts(last_words);
	if (over && !*end)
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
