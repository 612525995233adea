#include "tui/screens/presenter.h"

#include "core/session/client.h"

#define STEPS_MAX 1000000

const char *const lesson_mode_names[] = { "", "play", "step", NULL };
static const char *const cue_names[] = { "", "step", "more", "wait", "listen", NULL };

enum lesson_mode presenter_take_mode(void)
{
	int mode = text_index(lesson_mode_names, getenv(LESSON_VARIABLE) ?: "");

	unsetenv(LESSON_VARIABLE);
	return mode < 0 ? LESSON_NONE : (enum lesson_mode)mode;
}

static struct attachment *assistant(const struct presenter *self)
{
	return self->panes->assistant.attachment;
}

static int64_t cursor_line(const struct presenter *self)
{
	const struct emulator *emulator = assistant(self)->emulator;

	return emulator->grid.scrolled + emulator->cursor.row;
}

static void send_key(const struct presenter *self, uint32_t key)
{
	attachment_send(assistant(self), &(struct input){ INPUT_KEY, .key = key });
}

/* An end of file is not echoed, as Enter would be. It counts only on an empty line. */
static void release(struct presenter *self)
{
	if (self->held == CUE_LISTEN) {
		send_key(self, K_ENTER);
	} else {
		send_key(self, K_CTRL | 'u');
		send_key(self, K_CTRL | 'd');
	}
	if (self->held == CUE_STEP) {
		self->step = self->next_step;
		self->has_key = false;
	}
	self->held = CUE_NONE;
}

static int take_number(char **fields)
{
	uint64_t number;

	return text_number(strsep(fields, ";") ?: "", STEPS_MAX, &number) ? (int)number : 0;
}

static bool has_room(const struct presenter *self, int rows)
{
	return cursor_line(self) + rows - self->first_new < assistant(self)->emulator->grid.rows;
}

static void on_cue(void *context, char *fields)
{
	struct presenter *self = context;
	int kind = text_index(cue_names, strsep(&fields, ";")), rows;

	if (kind <= 0)
		return;
	self->held = (enum cue_kind)kind;
	self->next_step = take_number(&fields);
	self->steps = take_number(&fields);
	rows = take_number(&fields);
	if (self->held >= CUE_WAIT) {
		self->has_key = false;
		free(self->reminder);
		self->reminder = fields && *fields ? xstrdup(fields) : NULL;
	} else if (self->has_key || ((self->mode == LESSON_PLAYING || self->held == CUE_MORE) &&
				     has_room(self, rows))) {
		release(self);
	}
	app_redraw(self->panes->model->app);
}

void presenter_start(struct presenter *self, struct pane_group *panes, enum lesson_mode mode)
{
	*self = (struct presenter){ panes, mode, .has_key = true };
	if (!mode)
		return;
	panes->model->app->in_lesson = true;
	assistant(self)->on_cue = on_cue;
	assistant(self)->cue_context = self;
}

/* A key means that the room has read the pane. Keys are not saved up for later steps. */
static void advance(struct presenter *self)
{
	if (!self->held)
		return;
	self->first_new = cursor_line(self) + (self->held >= CUE_WAIT);
	self->has_key = self->held != CUE_MORE;
	release(self);
	app_redraw(self->panes->model->app);
}

void presenter_note_answer(struct presenter *self)
{
	if (self->mode && self->panes->model->timeline.prompt_count)
		self->first_new = MAX(self->first_new, cursor_line(self));
}

bool presenter_input(struct presenter *self, const struct input *input)
{
	const struct terminal_pane *pane = self->held ? pane_group_terminal(self->panes) : NULL;

	if (!pane || pane != &self->panes->assistant || (pane->scrolling && !pane->by_mouse) ||
	    assistant(self)->closed || input->kind != INPUT_KEY || input->key == (K_CTRL | 'c'))
		return false;
	if (input->key == K_ENTER && !self->panes->model->timeline.paused) {
		/* Like any key, this one returns from scrolling with the wheel. */
		if (pane->scrolling)
			terminal_act(&self->panes->assistant, ACT_BACK);
		advance(self);
	}
	return true;
}

/* Ends the trainer's own pause. One that an alert caused needs the usual key. */
static bool may_go_on(const struct presenter *self)
{
	const struct model *model = self->panes->model;
	struct error err;
	size_t alerts;

	if (!model->timeline.paused)
		return true;
	if (timeline_pausing_alert(&model->timeline, &alerts))
		return false;
	if (client_send(model->session, REQUEST_UNPAUSE, NULL, &err) == 0)
		return true;
	app_error(model->app, &err);
	return false;
}

bool presenter_prefixed(struct presenter *self, uint32_t key)
{
	struct app *app = self->mode ? self->panes->model->app : NULL;
	enum act act = app ? keymap_find(&app->settings->keymap, GROUP_LESSON, key) : ACT_NONE;

	if (act == ACT_LESSON_RESTART) {
		self->wants_restart = true;
		app_quit(app);
	} else if (act && !assistant(self)->closed) {
		self->mode = act == ACT_LESSON_STEP ? LESSON_STEPPING : LESSON_PLAYING;
		if (may_go_on(self))
			advance(self);
	}
	return act != ACT_NONE;
}

/* Draws from the right, and leaves out the keys that do not fit beside the prefix. */
static void draw_keys(const struct presenter *self, struct row_writer *out)
{
	const struct keymap *keymap = &self->panes->model->app->settings->keymap;
	const enum act other_mode =
		self->mode == LESSON_STEPPING ? ACT_LESSON_PLAY : ACT_LESSON_STEP;
	const enum act acts[] = { ACT_LESSON_RESTART, other_mode, ACT_PAUSE };
	scoped_free char *prefix = xasprintf(" %s then:", key_text(keymap->prefix).text);

	for (size_t i = 0; i < ARRAY_SIZE(acts); i++)
		if (keymap->keys[acts[i]][0])
			row_right(out, LOOK_TEXT, (int)strlen(prefix), " %s %s ",
				  key_text(keymap->keys[acts[i]][0]).text, bindings[acts[i]].label);
	row_right(out, LOOK_KEY, 0, "%s", prefix);
}

void presenter_draw(const struct presenter *self)
{
	const struct model *model = self->mode ? self->panes->model : NULL;
	struct row_writer out;

	if (!model || !self->panes->boxes[PANE_ASSISTANT].width)
		return;
	out = frame_lower_edge(&model->app->canvas, self->panes->boxes[PANE_ASSISTANT]);
	if (self->steps)
		row_printf(&out, LOOK_STRONG, " step %d of %d ", self->step, self->steps);
	if (self->held && self->held < CUE_WAIT && !model->timeline.paused &&
	    !assistant(self)->closed)
		row_text(&out, LOOK_MATCH,
			 self->held == CUE_STEP ? " Enter: next " : " Enter: more ");
	draw_keys(self, &out);
}

bool presenter_draw_reminder(const struct presenter *self, struct row_writer *out)
{
	if (self->reminder)
		row_text(out, LOOK_STRONG, self->reminder);
	return self->reminder != NULL;
}

void presenter_free(struct presenter *self)
{
	free(self->reminder);
}
