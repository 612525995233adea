#include "tui/panes/pane_group.h"

#include "core/util/path.h"
#include "tui/screens/header.h"

#define foreach_list(place)                                                                        \
	for (enum place place = PLACE_COMMANDS; (place) < PLACES;                                  \
	     (place) += 1 + ((place) + 1 == PLACE_SHELL))

void pane_group_init(struct pane_group *self, struct model *model)
{
	*self = (struct pane_group){ .model = model, .arrangement.list = PLACE_TIMELINE };
	pane_init(&self->panes[PLACE_COMMANDS], &commands_pane, model);
	pane_init(&self->panes[PLACE_FILES], &files_pane, model);
	pane_init(&self->panes[PLACE_NETWORK], &network_pane, model);
	pane_init(&self->panes[PLACE_TIMELINE], &timeline_pane, model);
	pane_init(&self->panes[PLACE_ALERTS], &alerts_pane, model);
	pane_init(&self->panes[PLACE_CONVERSATION], &conversation_pane, model);
}

static struct terminal_pane *terminal_at(struct pane_group *self, enum place place)
{
	return place == PLACE_SHELL ? &self->shell : &self->assistant;
}

struct terminal_pane *pane_group_terminal(struct pane_group *self)
{
	return place_is_terminal(self->arrangement.focus)
		       ? terminal_at(self, self->arrangement.focus)
		       : NULL;
}

struct pane *pane_group_list(struct pane_group *self)
{
	return pane_group_terminal(self) ? NULL : &self->panes[self->arrangement.focus];
}

void pane_group_arrange(struct pane_group *self)
{
	const struct app *app = self->model->app;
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

void pane_group_focus(struct pane_group *self, enum place place)
{
	self->arrangement.focus = place;
	*(place_is_terminal(place) ? &self->arrangement.terminal : &self->arrangement.list) = place;
	pane_group_arrange(self);
	app_redraw(self->model->app);
}

static void draw_terminal(struct pane_group *self, enum place place)
{
	struct terminal_pane *terminal = terminal_at(self, place);
	const struct grid *grid = &terminal->attachment->emulator->grid;
	bool focused = self->arrangement.focus == place;
	scoped_free char *name =
		place == PLACE_SHELL
			? xstrdup("6 Your shell")
			: xasprintf("1 %s",
				    self->guest ? "Your command"
						: path_base(self->model->session->argv.items[0]));
	struct row_writer title;

	frame_draw(&self->model->app->canvas, self->layout.boxes[place], name, focused, &title);
	if (self->shell.attachment)
		row_writer_text(&title, LOOK_FAINT,
				place == PLACE_SHELL ? " 1 Assistant " : " 6 Your shell ");
	if (terminal->scrolling)
		row_writer_right(&title, LOOK_WARNING, 0, " scrollback %jd/%d ",
				 (intmax_t)MAX(grid->scrolled - terminal->top, 0),
				 grid->history_count);
	else if (terminal->attachment->is_recording &&
		 (grid->columns > terminal->inside.width || grid->rows > terminal->inside.height))
		row_writer_right(&title, LOOK_FAINT, 0, " recorded at %dx%d; zoom to see more ",
				 grid->columns, grid->rows);
	else if (terminal->attachment->pipes && !terminal->attachment->is_recording)
		row_writer_right(&title, LOOK_FAINT, 0, " headless, so it takes no keys ");
	else if (!terminal->attachment->leader && !terminal->attachment->is_recording &&
		 (grid->columns != terminal->inside.width || grid->rows != terminal->inside.height))
		row_writer_right(&title, LOOK_FAINT, 0, " sized by another terminal ");
	terminal_draw(terminal, focused, false);
}

static void draw_tabs(const struct pane_group *self, struct rect box)
{
	struct row_writer row_out = frame_lower_edge(&self->model->app->canvas, box);

	foreach_list(place)
		row_writer_printf(&row_out,
				  place == self->arrangement.list ? LOOK_STRONG : LOOK_FAINT,
				  " %d %s ", place + 1, self->panes[place].ops->title);
}

void pane_group_draw(struct pane_group *self, struct rect area)
{
	if (!self->assistant.attachment)
		return;
	header_draw(self->model, self->assistant.attachment, area);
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

void pane_group_draw_output(struct pane_group *self)
{
	enum place place = self->arrangement.terminal;

	if (self->layout.boxes[place].width)
		terminal_draw(terminal_at(self, place), self->arrangement.focus == place, true);
}

static void cycle(struct pane_group *self, int step)
{
	enum place place = self->arrangement.focus;

	do
		place = (enum place)(((int)place + step + PLACES) % PLACES);
	while (place == PLACE_SHELL && !self->shell.attachment);
	pane_group_focus(self, place);
}

void pane_group_show(struct pane_group *self, enum act act)
{
	struct terminal_pane *terminal = terminal_at(self, self->arrangement.terminal);

	if (act == ACT_NEXT_PANE || act == ACT_PREVIOUS_PANE) {
		cycle(self, act == ACT_NEXT_PANE ? 1 : -1);
	} else if (act == ACT_ZOOM) {
		self->arrangement.zoomed = !self->arrangement.zoomed;
		pane_group_arrange(self);
	} else if (act == ACT_SCROLL) {
		pane_group_focus(self, self->arrangement.terminal);
		terminal->by_mouse = false;
		terminal_scroll_back(terminal);
	} else if (act == ACT_LINKS) {
		terminal_list_links(terminal);
	} else if (act != ACT_SHELL || self->shell.attachment) {
		pane_group_focus(self, (enum place)(act - ACT_ASSISTANT));
	}
}

static void take_mouse(struct pane_group *self, const struct input *input)
{
	bool dragging = input->button & MOUSE_MOVED || !input->on;
	enum place place = dragging ? self->arrangement.focus : 0;

	while (!dragging && place < PLACES &&
	       !rect_holds(self->layout.boxes[place], input->x, input->y))
		place++;
	if (place == PLACES)
		return;
	if (input->button == 0 && input->on)
		pane_group_focus(self, place);
	if (place_is_terminal(place)) {
		terminal_input(terminal_at(self, place), input);
	} else {
		pane_mouse(&self->panes[place], input);
		app_redraw(self->model->app);
	}
}

bool pane_group_input(struct pane_group *self, const struct input *input)
{
	struct terminal_pane *terminal = pane_group_terminal(self);
	enum act own =
		terminal && terminal->scrolling
			? keymap_find(&self->model->app->settings->keymap, GROUP_SCROLL, input->key)
			: ACT_NONE;

	if (input->kind == INPUT_MOUSE) {
		take_mouse(self, input);
		return true;
	}
	if (terminal && terminal_input(terminal, input))
		return true;
	if (own) {
		terminal_act(terminal, own);
		app_redraw(self->model->app);
	}
	return own != ACT_NONE;
}

bool pane_group_hint_scrollback(struct pane_group *self, struct row_writer *row_out)
{
	const struct terminal_pane *terminal = pane_group_terminal(self);

	if (!terminal || !terminal->scrolling || terminal->by_mouse)
		return false;
	app_hint(self->model->app, row_out,
		 (const enum act[]){ ACT_HELP, ACT_BACK, ACT_UP, ACT_DOWN, ACT_SEARCH,
				     ACT_OLDER_MATCH, ACT_SELECT, ACT_COPY, ACT_NONE });
	return true;
}

void pane_group_free(struct pane_group *self)
{
	terminal_close(&self->assistant);
	terminal_close(&self->shell);
	foreach_list(place)
		pane_free(&self->panes[place]);
}
