#include "tui/panes/pane_group.h"

#include "core/util/clock.h"
#include "core/util/path.h"
#include "tui/dialogs/menus.h"
#include "tui/model/attachment.h"

#define SIDE_BY_SIDE_FROM 120
#define LISTS_WIDTH_MIN 44
#define LISTS_WIDTH_MAX 90

static bool pane_is_terminal(enum pane_id id)
{
	return id == PANE_ASSISTANT || id == PANE_SHELL;
}

/* Divides the screen between the terminal, whose box it returns, and the lists. */
static struct rect divide(int width, int height, struct rect *lists)
{
	struct rect terminal = *lists = (struct rect){ 0, 1, width, height - 3 };

	if (width < SIDE_BY_SIDE_FROM) {
		lists->height = MAX(terminal.height * 3 / 10, 4);
		terminal.height -= lists->height;
		lists->y += terminal.height;
	} else {
		lists->width = MIN(MAX(width * 42 / 100, LISTS_WIDTH_MIN), LISTS_WIDTH_MAX);
		lists->x = terminal.width -= lists->width;
	}
	return terminal;
}

struct winsize pane_group_first_size(void)
{
	const struct winsize size = screen_size();
	struct rect lists, box = divide(MAX(size.ws_col, APP_COLUMNS_MIN),
					MAX(size.ws_row, APP_ROWS_MIN), &lists);

	return (struct winsize){ .ws_col = (unsigned short)(box.width - 2),
				 .ws_row = (unsigned short)(box.height - 2) };
}

static void split_column(struct rect *boxes, struct rect column)
{
	int network = MAX(column.height / 4, 4), files = MAX(column.height * 3 / 10, 4),
	    commands = column.height - files - network;

	boxes[PANE_COMMANDS] = (struct rect){ column.x, column.y, column.width, commands };
	boxes[PANE_FILES] = (struct rect){ column.x, column.y + commands, column.width, files };
	boxes[PANE_NETWORK] =
		(struct rect){ column.x, column.y + commands + files, column.width, network };
}

static void draw_totals(struct row_writer *out, const struct model *model)
{
	const struct change_scan *scan = &model->scan;
	char progress[FORMAT_PROGRESS_MAX];

	if (model->timeline.prompt_count)
		row_right(out, LOOK_WAITING, 0, "  %zu waiting", model->timeline.prompt_count);
	if (model->timeline.alert_count)
		row_right(out, LOOK_DENIED, 0, "  %zu alert%s", model->timeline.alert_count,
			  plural(model->timeline.alert_count));
	if (model->timeline.denials)
		row_right(out, LOOK_DENIED, 60, "  %zu denied", model->timeline.denials);
	if (model_progress(model, progress)) {
		row_right(out, LOOK_FAINT, 30, "  %s", progress);
		return;
	}
	if (scan->files) {
		row_right(out, LOOK_REMOVED, 0, " -%zu", scan->removed);
		row_right(out, LOOK_ADDED, 0, " +%zu", scan->added);
	}
	row_right(out, LOOK_TEXT, 0, "  %zu file%s", scan->files, plural(scan->files));
}

static void draw_state(struct row_writer *out, const struct model *model,
		       const struct attachment *attachment)
{
	const struct timeline *timeline = &model->timeline;
	int64_t seconds =
		timeline->started ? MAX(clock_now() - timeline->started, 0) / NS_PER_SECOND : 0;
	char memory[8];

	if (attachment->is_recording && timeline->ended) {
		row_right(out, LOOK_STRONG, 0, "  ended, exit %d", timeline->status);
	} else if (attachment->is_recording) {
		row_right(out, timeline->paused ? LOOK_WAITING : LOOK_TEXT, 0, "  %s%s",
			  timeline->paused ? "jail paused " : "",
			  clock_of_day((char[16]){ 0 }, model->now));
	} else if (attachment->closed && attachment->last.type == NOTICE_NONE) {
		row_right(out, LOOK_DENIED, 0, "  interrupted");
	} else if (attachment->closed) {
		row_right(out, LOOK_STRONG, 0, "  ended, exit %d", attachment->last.end.status);
	} else {
		if (attachment->memory && !sync_needs_attention(model) && !timeline->tightened)
			row_right(out, LOOK_FAINT, 28, "  cpu %2d%% mem %4s",
				  attachment->cpu_percent,
				  text_size(memory, (uint64_t)attachment->memory));
		if (seconds < 3600)
			row_right(out, LOOK_TEXT, 0, " %02d:%02d", (int)(seconds / 60),
				  (int)(seconds % 60));
		else
			row_right(out, LOOK_TEXT, 0, " %dh%02d", (int)(seconds / 3600),
				  (int)(seconds / 60 % 60));
		row_right(out, timeline->paused ? LOOK_WAITING : LOOK_ALLOWED, 0, " %s %s",
			  glyph(out->canvas, GLYPH_LIVE), timeline->paused ? "PAUSED" : "running");
	}
}

static void header_draw(const struct pane_group *self, struct rect area)
{
	const struct model *model = self->model;
	const struct attachment *attachment = self->assistant.attachment;
	struct row_writer out = row_start(&model->app->canvas, area, 0, LOOK_HEADER);
	const struct session *session = model->session;
	const char *dot = glyph(out.canvas, GLYPH_DOT);
	bool needs_sync = sync_needs_attention(model);
	/* Among several sessions, the name matters more than the notices that could push it out. */
	bool is_name_last = !self->has_others;

	out.right--;
	if (self->others_waiting)
		row_right(&out, LOOK_WAITING, 0,
			  self->others_waiting == 1 ? "  %zu other needs you"
						    : "  %zu others need you",
			  self->others_waiting);
	draw_totals(&out, model);
	draw_state(&out, model, attachment);
	row_text(&out, LOOK_FOCUS,
		 attachment->is_recording			       ? " Replay  "
		 : out.right > (is_name_last ? 40 : 60) && !needs_sync ? " fumehood  "
								       : " ");
	row_text(&out, LOOK_STRONG, path_base(session->workspace));
	if (!is_name_last)
		row_printf(&out, LOOK_TEXT, " %s %s", dot, session->name ?: session->id);
	if (model->verification)
		row_printf(&out, model->fails_verification ? LOOK_DENIED : LOOK_TEXT, " %s %s", dot,
			   model->verification);
	if (model->timeline.network_closed)
		row_printf(&out, LOOK_WARNING, " %s no network", dot);
	if (model->timeline.tightened)
		row_printf(&out, LOOK_WARNING, " %s tightened", dot);
	if (needs_sync) {
		row_printf(&out, LOOK_TEXT, " %s ", dot);
		sync_draw_state(model, &out, attachment->is_recording ? ACT_NONE : ACT_SYNC);
		return;
	}
	if (is_name_last)
		row_printf(&out, LOOK_TEXT, " %s %s", dot, session->name ?: session->id);
	row_printf(&out, LOOK_TEXT, " %s %s", dot,
		   session->profiles.count
			   ? path_base(session->profiles.items[session->profiles.count - 1])
			   : "default");
}

#define foreach_list(id)                                                                           \
	for (enum pane_id id = PANE_COMMANDS; (id) < PANE_COUNT;                                   \
	     (id) += 1 + ((id) + 1 == PANE_SHELL))

void pane_group_init(struct pane_group *self, struct model *model)
{
	static const struct pane_ops *const kinds[] = {
		[PANE_COMMANDS] = &commands_pane, [PANE_FILES] = &files_pane,
		[PANE_NETWORK] = &network_pane,	  [PANE_TIMELINE] = &timeline_pane,
		[PANE_ALERTS] = &alerts_pane,	  [PANE_CONVERSATION] = &conversation_pane,
	};

	*self = (struct pane_group){ .model = model, .last_list = PANE_TIMELINE };
	foreach_list(id)
		self->lists[id] = (struct pane){ kinds[id], model, .list.follow = true };
}

static struct terminal_pane *terminal_at(struct pane_group *self, enum pane_id id)
{
	return id == PANE_SHELL ? &self->shell : &self->assistant;
}

struct terminal_pane *pane_group_terminal(struct pane_group *self)
{
	return pane_is_terminal(self->focus) ? terminal_at(self, self->focus) : NULL;
}

struct pane *pane_group_list(struct pane_group *self)
{
	return pane_group_terminal(self) ? NULL : &self->lists[self->focus];
}

void pane_group_arrange(struct pane_group *self)
{
	const struct app *app = self->model->app;
	struct terminal_pane *terminal = terminal_at(self, self->last_terminal);
	struct rect box, lists;

	if (!terminal->attachment || app->width < APP_COLUMNS_MIN || app->height < APP_ROWS_MIN)
		return;
	box = divide(app->width, app->height, &lists);
	memset(self->boxes, 0, sizeof(self->boxes));
	if (!self->zoomed)
		self->boxes[self->last_terminal] = box;
	if (self->zoomed)
		self->boxes[self->focus] = (struct rect){ 0, 1, app->width, app->height - 3 };
	else if (app->width < SIDE_BY_SIDE_FROM ||
		 (self->focus == self->last_list && self->focus >= PANE_TIMELINE))
		self->boxes[self->last_list] = lists;
	else
		split_column(self->boxes, lists);
	/* A hidden terminal keeps its usual size. */
	box = self->focus == self->last_terminal ? self->boxes[self->focus] : box;
	terminal->inside = (struct rect){ box.x + 1, box.y + 1, box.width - 2, box.height - 2 };
	attachment_resize(terminal->attachment, terminal->inside.width, terminal->inside.height);
	foreach_list(id)
		self->lists[id].box = self->boxes[id];
}

void pane_group_focus(struct pane_group *self, enum pane_id id)
{
	self->focus = id;
	*(pane_is_terminal(id) ? &self->last_terminal : &self->last_list) = id;
	pane_group_arrange(self);
	app_redraw(self->model->app);
}

static void draw_terminal(struct pane_group *self, enum pane_id id)
{
	struct terminal_pane *terminal = terminal_at(self, id);
	const struct grid *grid = &terminal->attachment->emulator->grid;
	bool focused = self->focus == id;
	scoped_free char *name =
		id == PANE_SHELL
			? xstrdup("6 Your shell")
			: xasprintf("1 %s",
				    self->is_exec ? "Your command"
						  : path_base(self->model->session->argv.items[0]));
	struct row_writer title;

	frame_draw(&self->model->app->canvas, self->boxes[id], name, focused, &title);
	if (self->shell.attachment)
		row_text(&title, LOOK_FAINT, id == PANE_SHELL ? " 1 Assistant " : " 6 Your shell ");
	if (terminal->scrolling)
		row_right(&title, LOOK_WARNING, 0, " scrollback %jd/%d ",
			  (intmax_t)MAX(grid->scrolled - terminal->top, 0), grid->history_count);
	else if (terminal->attachment->is_recording &&
		 (grid->columns > terminal->inside.width || grid->rows > terminal->inside.height))
		row_right(&title, LOOK_FAINT, 0, " recorded at %dx%d; zoom to see more ",
			  grid->columns, grid->rows);
	else if (terminal->attachment->pipes && !terminal->attachment->is_recording)
		row_right(&title, LOOK_FAINT, 0, " headless, so it takes no keys ");
	else if (!terminal->attachment->leader && !terminal->attachment->is_recording &&
		 (grid->columns != terminal->inside.width || grid->rows != terminal->inside.height))
		row_right(&title, LOOK_FAINT, 0, " sized by another terminal ");
	terminal_draw(terminal, focused, false);
}

static void draw_tabs(const struct pane_group *self, struct rect box)
{
	struct row_writer out = frame_lower_edge(&self->model->app->canvas, box);

	foreach_list(id)
		row_printf(&out, id == self->last_list ? LOOK_STRONG : LOOK_FAINT, " %d %s ",
			   id + 1, self->lists[id].ops->title);
}

void pane_group_draw(struct pane_group *self, struct rect area)
{
	if (!self->assistant.attachment)
		return;
	header_draw(self, area);
	for (enum pane_id id = 0; id < PANE_COUNT; id++) {
		if (!self->boxes[id].width)
			continue;
		if (pane_is_terminal(id))
			draw_terminal(self, id);
		else
			pane_draw(&self->lists[id], (int)id + 1, self->focus == id);
		if (!pane_is_terminal(id) &&
		    (self->model->app->width < SIDE_BY_SIDE_FROM || self->zoomed))
			draw_tabs(self, self->boxes[id]);
	}
}

void pane_group_draw_output(struct pane_group *self)
{
	enum pane_id id = self->last_terminal;

	if (self->boxes[id].width)
		terminal_draw(terminal_at(self, id), self->focus == id, true);
}

static void cycle(struct pane_group *self, int step)
{
	enum pane_id id = self->focus;

	do
		id = (enum pane_id)(((int)id + step + PANE_COUNT) % PANE_COUNT);
	while (id == PANE_SHELL && !self->shell.attachment);
	pane_group_focus(self, id);
}

void pane_group_show(struct pane_group *self, enum act act)
{
	struct terminal_pane *terminal = terminal_at(self, self->last_terminal);

	if (act == ACT_NEXT_PANE || act == ACT_PREVIOUS_PANE) {
		cycle(self, act == ACT_NEXT_PANE ? 1 : -1);
	} else if (act == ACT_ZOOM) {
		self->zoomed = !self->zoomed;
		pane_group_arrange(self);
	} else if (act == ACT_SCROLL) {
		pane_group_focus(self, self->last_terminal);
		terminal->by_mouse = false;
		terminal_scroll_back(terminal);
	} else if (act == ACT_LINKS) {
		terminal_list_links(terminal);
	} else if (act != ACT_SHELL || self->shell.attachment) {
		pane_group_focus(self, (enum pane_id)(act - ACT_ASSISTANT));
	}
}

static void on_mouse(struct pane_group *self, const struct input *input)
{
	bool dragging = input->button & MOUSE_MOVED || !input->on;
	enum pane_id id = dragging ? self->focus : 0;

	while (!dragging && id < PANE_COUNT && !rect_holds(self->boxes[id], input->x, input->y))
		id++;
	if (id == PANE_COUNT)
		return;
	if (input->button == 0 && input->on)
		pane_group_focus(self, id);
	if (pane_is_terminal(id)) {
		terminal_input(terminal_at(self, id), input);
	} else {
		pane_mouse(&self->lists[id], input);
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
		on_mouse(self, input);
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

bool pane_group_hint_scrollback(struct pane_group *self, struct row_writer *out)
{
	const struct terminal_pane *terminal = pane_group_terminal(self);

	if (!terminal || !terminal->scrolling || terminal->by_mouse)
		return false;
	app_hint(self->model->app, out, ACT_HELP, ACT_BACK, ACT_UP, ACT_DOWN, ACT_SEARCH,
		 ACT_OLDER_MATCH, ACT_SELECT, ACT_COPY);
	return true;
}

void pane_group_free(struct pane_group *self)
{
	terminal_close(&self->assistant);
	terminal_close(&self->shell);
	foreach_list(id)
		pane_free(&self->lists[id]);
}
