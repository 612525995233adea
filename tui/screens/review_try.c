#include "tui/screens/review_try.h"

#include "core/review/tried.h"
#include "core/secrets/redact.h"
#include "core/util/escape.h"
#include "tui/model/try_job.h"
#include "tui/screens/prompts_draw.h"
#include "tui/widgets/editor.h"
#include "tui/widgets/list.h"

#define HEADING_ROWS_MAX 3

struct output_row {
	size_t from, length;
};

struct try_view {
	struct ui_view view;
	struct model *model;
	struct prompt_bar prompts; /* Its model is NULL until the jail runs. */
	struct list list;
	/* The output as plain text, and the rows that it was cut into for this width. */
	struct buffer text;
	struct output_row *rows;
	size_t row_count;
	int width;
	uint64_t serial;
};

static bool is_busy(const struct try_job *job)
{
	return job && job->phase != TRY_OVER;
}

/* Appends the result of the last try, and returns its look. */
static enum look describe_last(struct buffer *out, const struct model *model)
{
	const struct try_event *try = &model->timeline.last_try->try;
	const struct review *review = model->scan.review;
	const char *stale = NULL;

	if (review) {
		const struct digest base = tried_base(&review->overlay);

		stale = tried_why_stale(try, review, &base);
	}
	tried_describe(out, try, stale);
	if (stale || !review)
		return LOOK_WARNING;
	if (!try->status.is_set || try->status.value)
		return LOOK_DENIED;
	return try->manifests.count ? LOOK_WARNING : LOOK_ALLOWED;
}

static enum look describe_state(struct buffer *out, const struct model *model)
{
	const struct try_job *job = model->try_job;
	const char *doing = "running";

	if (job && job->phase == TRY_OVER && job->has_failed) {
		buffer_printf(out, "no result: %s", job->error.message);
		return LOOK_WARNING;
	}
	if (!is_busy(job))
		return model->timeline.last_try ? describe_last(out, model) : LOOK_TEXT;
	if (job->phase != TRY_RUNNING)
		doing = job->phase == TRY_STARTING ? "preparing the jail" : "finishing";
	else if (job->jail.timeline.paused)
		doing = "PAUSED";
	else if (job->jail.timeline.prompt_count)
		doing = "WAITING for your answer";
	else if (!job->run.result->try.hunks)
		doing = "running on the base alone, since nothing is accepted";
	buffer_printf(out, "%s: %s", doing, job->command);
	return LOOK_WAITING;
}

int review_try_draw_state(struct model *model, int row)
{
	const struct key_names key = keymap_keystrokes(&model->app->settings->keymap, ACT_TRY);
	scoped_buffer text = { 0 };
	struct row_writer out;
	enum look look;

	if (model->go_to || (!model->try_job && !model->timeline.last_try))
		return row;
	look = describe_state(&text, model);
	out = app_row(model->app, row);
	if (*key.text) {
		row_right(&out, LOOK_TEXT, 0, " opens ");
		row_right(&out, LOOK_KEY, 0, "  %s", key.text);
	}
	row_text(&out, LOOK_STRONG, "try: ");
	row_text(&out, look, buffer_text(&text));
	return row + 1;
}

void review_try_update(struct model *model)
{
	struct try_job *job = model->try_job;
	const struct timeline *timeline = job ? &job->jail.timeline : NULL;
	int64_t first = INT64_MAX, last = 0;

	for (size_t i = 0; job && job->phase == TRY_RUNNING && i < timeline->prompt_count; i++) {
		const int64_t asked = journal_event_asked_at(timeline->prompts[i].event);

		first = asked ? MIN(first, asked) : first;
		last = MAX(last, asked);
	}
	if (!job || last <= job->announced)
		return;
	/* One notification stands for all that arrive before the first is answered. */
	if (first > job->announced) {
		app_notify(model->app, "the try is waiting for your answer");
		app_message(model->app, LOOK_TEXT, "The try is waiting; %s in review opens it",
			    keymap_names(&model->app->settings->keymap, ACT_TRY).text);
	}
	job->announced = last;
}

void review_try_add_summary(struct model *model, struct page *page)
{
	scoped_buffer text = { 0 };
	enum look look;

	if (!model->timeline.last_try)
		return;
	look = describe_last(&text, model);
	page_add_gap(page);
	page_add(page, look, "Last try: %s", text.data);
}

/* Drops colours, and what a carriage return overwrites. Drawing escapes every other control. */
static void add_plain(struct buffer *out, const char *text)
{
	size_t line_start = out->length;

	while (*text) {
		size_t colour =
			text_starts(text, "\033[") ? 2 + strspn(text + 2, "0123456789;") : 0;

		if (colour && is_one_of(text[colour], "mK")) {
			text += colour + 1;
			continue;
		}
		if (*text != '\r')
			buffer_add_byte(out, *text);
		else if (text[1] && !is_one_of(text[1], "\r\n"))
			buffer_truncate(out, line_start);
		if (*text++ == '\n')
			line_start = out->length;
	}
}

static void cut_rows(struct try_view *self, int width)
{
	const struct try_job *job = self->model->try_job;
	const struct journal_event *last = self->model->timeline.last_try;
	/* The output of an earlier client's try is in the journal. */
	uint64_t serial = job ? job->output_serial + 1 : (uint64_t)(last ? last->seq : 0);
	const char *text;

	if (self->width == width && self->serial == serial)
		return;
	self->width = width;
	self->serial = serial;
	self->row_count = 0;
	buffer_truncate(&self->text, 0);
	if (job || last)
		add_plain(&self->text, job ? buffer_text(&job->output) : last->try.output);
	text = buffer_text(&self->text);
	for (size_t at = 0; at < self->text.length; at++) {
		const size_t end = at + strcspn(text + at, "\n");

		do {
			size_t length =
				text_fit(&self->view.app->canvas, text + at, end - at, width, true);

			*array_push(self->rows, self->row_count) =
				(struct output_row){ at, length };
			at += length;
		} while (at < end);
	}
}

/* The session's own prompt or pause would cover the bar, so it goes first. */
static bool has_prompt_bar(struct try_view *self)
{
	struct try_job *job = self->model->try_job;

	if (!job || job->phase != TRY_RUNNING || self->model->timeline.prompt_count) {
		self->prompts.shown_ms = 0;
		return false;
	}
	self->prompts.queue = (struct prompt_queue){ self->view.app, .model = &job->jail };
	prompts_update(&self->prompts);
	return true;
}

/* Returns the number of rows that it used. */
static int draw_heading(const struct canvas *canvas, struct rect area, enum look look,
			const char *text)
{
	int rows = 0;

	do {
		struct row_writer out = row_start(canvas, area, rows, LOOK_HEADER);
		size_t length = strlen(text);

		row_text(&out, LOOK_FOCUS, rows ? "      " : " Try  ");
		if (++rows < HEADING_ROWS_MAX && length)
			length =
				text_fit_words(canvas, text, length, MAX(out.right - out.x - 1, 8));
		row_bytes(&out, look, text, length);
		text += length;
	} while (*text && rows < HEADING_ROWS_MAX);
	return rows;
}

static void draw(struct ui_view *view, struct rect area)
{
	struct try_view *self = (struct try_view *)view;
	const struct canvas *canvas = &view->app->canvas;
	struct row_writer out;
	struct rect box = area;
	scoped_buffer state = { 0 };
	const enum look look = describe_state(&state, self->model);
	size_t alerts = 0;

	box.y += draw_heading(canvas, area, look, buffer_text(&state));
	box.height -= box.y - area.y;
	if (has_prompt_bar(self) && self->prompts.queue.model->timeline.paused) {
		const struct raised_alert *alert =
			timeline_pausing_alert(&self->prompts.queue.model->timeline, &alerts);

		out = app_row(view->app, box.y++);
		box.height--;
		row_text(&out, LOOK_DENIED, alert ? alert->message : "");
	}
	box = frame_draw(canvas, box, "Output", true, &out);
	cut_rows(self, box.width - 2);
	list_fit(&self->list, self->row_count, box.height);
	if (self->row_count > (size_t)box.height)
		row_right(&out, LOOK_FAINT, 0, " %zu-%zu of %zu ", self->list.top + 1,
			  self->list.top + (size_t)box.height, self->row_count);
	for (int y = 0; y < box.height && self->list.top + (size_t)y < self->row_count; y++) {
		const struct output_row *row = &self->rows[self->list.top + (size_t)y];

		out = row_start(canvas, box, y, LOOK_TEXT);
		out.tab_origin = ++out.x;
		row_bytes(&out, LOOK_TEXT, self->text.data + row->from, row->length);
	}
	/* The bar ends above the row for messages. */
	area.height += self->model->timeline.paused ? 0 : 1;
	if (has_prompt_bar(self))
		prompts_draw(&self->prompts, area, PAUSE_BAR_NONE);
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	struct try_view *self = (struct try_view *)view;

	if (has_prompt_bar(self) && self->prompts.shown.id)
		prompts_hint(&self->prompts, out);
	else if (is_busy(self->model->try_job))
		app_hint(view->app, out, ACT_BACK, ACT_STOP, ACT_PAUSE, ACT_DOWN, ACT_UP, ACT_LAST);
	else
		app_hint(view->app, out, ACT_BACK, ACT_TRY, ACT_DOWN, ACT_UP, ACT_FIRST);
}

static void on_command(struct editor *editor, const char *command)
{
	struct try_view *self = editor->owner;
	struct model *model = self->model;
	struct error err;

	if (!command || !command[strspn(command, " \t")]) {
		if (!model->try_job && !model->timeline.last_try)
			app_pop(model->app);
		return;
	}
	review_try_close(model);
	app_clear_message(model->app);
	self->prompts = (struct prompt_bar){ 0 };
	self->list.follow = true;
	self->width = 0;
	if (!(model->try_job = try_job_start(model, command, &err)))
		app_error(model->app, &err);
}

static void ask_command(struct try_view *self)
{
	const struct model *model = self->model;
	const struct journal_event *last = model->timeline.last_try;
	const struct strlist *argv = last ? &last->try.argv : NULL;
	struct editor editor = { "Try this command:", .done = on_command, .owner = self };
	scoped_buffer offer = { 0 };

	if (model->try_job)
		buffer_add_text(&offer, model->try_job->command);
	else if (argv && argv->count == 3 && text_equal(argv->items[0], "sh") &&
		 text_equal(argv->items[1], "-c"))
		buffer_add_text(&offer, argv->items[2]);
	else if (argv)
		quote_words(&offer, argv->items, argv->count);
	editor.initial = strstr(buffer_text(&offer), REDACTED) ? "" : buffer_text(&offer);
	editor_open(model->app, &editor);
}

/* These keys belong to other groups, whose remaining keys mean nothing here. */
static bool on_input(struct ui_view *view, const struct input *input)
{
	struct try_view *self = (struct try_view *)view;
	const struct keymap *keymap = &view->app->settings->keymap;
	struct try_job *job = self->model->try_job;
	enum act answer, control;

	if (input->kind != INPUT_KEY)
		return list_wheel(&self->list, input);
	answer = keymap_find(keymap, GROUP_PROMPT, input->key);
	control = keymap_find(keymap, GROUP_SESSION, input->key);
	if (answer && has_prompt_bar(self) && self->prompts.shown.id)
		prompts_act(&self->prompts, answer);
	else if ((control == ACT_PAUSE || control == ACT_RELAX) && has_prompt_bar(self))
		prompts_control(&self->prompts, control);
	else if ((control == ACT_STOP || input->key == (K_CTRL | 'c')) && is_busy(job))
		try_job_stop(job);
	else if (keymap_find(keymap, GROUP_REVIEW, input->key) == ACT_TRY && !is_busy(job))
		ask_command(self);
	else
		return false;
	return true;
}

static void act(struct ui_view *view, enum act act)
{
	if (act == ACT_BACK || act == ACT_QUIT)
		app_pop(view->app);
	else
		list_act(&((struct try_view *)view)->list, act == ACT_FOLD ? ACT_PAGE_DOWN : act);
}

static void release(struct ui_view *view)
{
	struct try_view *self = (struct try_view *)view;

	buffer_free(&self->text);
	free(self->rows);
	free(self);
}

bool review_try_shows_prompt(struct ui_view *view)
{
	struct try_view *self = (struct try_view *)view;

	return view->ops->draw == draw && has_prompt_bar(self) && self->prompts.shown.id;
}

void review_try_offer(struct model *model)
{
	static const struct view_ops ops = {
		.groups = { GROUP_LIST },
		.draw = draw,
		.footer = footer,
		.input = on_input,
		.act = act,
		.help = dialog_help,
		.free = release,
	};
	struct try_view *self;
	struct error err;

	if (try_check(model->session, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	self = xcalloc(1, sizeof(*self));
	self->model = model;
	self->list = (struct list){ .follow = true, .scrolls = true };
	app_push(model->app, &self->view, &ops);
	if (!is_busy(model->try_job))
		ask_command(self);
}

void review_try_close(struct model *model)
{
	try_job_free(model->try_job);
	model->try_job = NULL;
}
