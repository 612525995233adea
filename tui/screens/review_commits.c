#include "tui/screens/review_commits.h"

#include "core/review/branch.h"
#include "tui/screens/review_commit_view.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define READ_AT_ONCE 8
#define AUTHOR_COLUMNS 14

/* What is known of a commit. A job may be writing to one that is not read yet. */
struct commit_state {
	bool is_read;
	char *problem;
};

struct commits_screen {
	struct ui_view view;
	struct model *model;
	commits_export_fn *export;
	struct workers *worker;
	/* The job's input and result. It owns `branch` until `is_listed`. */
	size_t job_first, job_count;
	int job_result;
	struct error job_error;
	struct session *session;
	struct review *review;
	struct branch branch;
	char *from;
	bool starts_at_tip; /* A stash, for example, has its content there. */

	bool is_busy, is_listed, is_closing, is_reading;
	struct commit_state *states;
	struct list list;
	struct commit_view reader;
	char *query;
};

static void list_commits(void *context)
{
	struct commits_screen *self = context;
	struct error *err = &self->job_error;
	scoped_work work = { 0 };

	self->job_result = -1;
	if (session_open(&self->session, self->model->session->key, err) < 0 ||
	    review_open(&self->review, self->session, err) < 0)
		return;
	work_open(&work, self->review);
	if (!self->from)
		self->from = xstrdup_or_null(work_first_commits(&work));
	array_foreach(const struct work_item, item, work.items, work.count)
		self->starts_at_tip |= text_equal(item->name, self->from) &&
				       item->kind != WORK_COMMITS &&
				       item->kind != WORK_UNREFERENCED;
	self->job_result = branch_list(&self->branch, self->review, &work, self->from, NULL, err);
}

static void read_commits(void *context)
{
	struct commits_screen *self = context;

	self->job_result =
		branch_read(&self->branch, self->job_first, self->job_count, &self->job_error);
}

static size_t count_of(const struct commits_screen *self)
{
	return self->states ? self->branch.count : 0;
}

static bool is_wanted(const struct commits_screen *self, size_t index)
{
	return index < count_of(self) && !self->states[index].is_read &&
	       !self->states[index].problem;
}

static void on_read(void *context);

/* Shows the commit under the cursor. It is read first, and then the others on the screen. */
static void follow_cursor(struct commits_screen *self)
{
	size_t first = self->list.cursor, count = 1;
	size_t end = self->list.top + (size_t)self->list.height;
	bool is_shown = self->is_reading && self->states[first].is_read;

	commit_view_show(&self->reader, is_shown ? &self->branch.commits[first] : NULL);
	if (self->is_busy)
		return;
	if (!is_wanted(self, first)) {
		for (first = self->list.top; first < end && !is_wanted(self, first);)
			first++;
		while (count < READ_AT_ONCE && is_wanted(self, first + count))
			count++;
	}
	if (!is_wanted(self, first) || first > end)
		return;
	self->job_first = first;
	self->job_count = count;
	self->is_busy = true;
	workers_run(self->worker, read_commits, on_read, self);
}

static void on_read(void *context)
{
	struct commits_screen *self = context;

	self->is_busy = false;
	if (self->is_closing)
		return;
	for (size_t i = self->job_first; i < self->job_first + self->job_count; i++) {
		self->states[i].is_read = self->job_result == 0;
		if (self->job_result < 0)
			self->states[i].problem = xstrdup(self->job_error.message);
	}
	follow_cursor(self);
	app_redraw(self->view.app);
}

static void on_listed(void *context)
{
	struct commits_screen *self = context;

	self->is_busy = false;
	if (self->is_closing)
		return;
	self->is_listed = true;
	if (self->job_result == 0 && self->branch.count) {
		self->states = xcalloc(self->branch.count, sizeof(*self->states));
		self->reader.files.overlay = &self->review->overlay;
		self->is_reading = self->branch.count == 1 || self->starts_at_tip;
		self->list.cursor = self->starts_at_tip ? self->branch.count - 1 : 0;
		list_fit(&self->list, self->branch.count, self->view.app->height);
		follow_cursor(self);
	}
	app_redraw(self->view.app);
}

static void draw_row(const struct commits_screen *self, struct row_writer *out, size_t index)
{
	const struct branch_commit *commit = &self->branch.commits[index];
	scoped_buffer tags = { 0 };
	struct row_writer author;
	char date[FORMAT_DATE_MAX];

	if (self->states[index].is_read)
		format_commit_tags(&tags, commit);
	else
		buffer_add_text(&tags, self->states[index].problem ? "[unreadable]" : "...");
	if (tags.length)
		row_right(out,
			  self->states[index].is_read && branch_commit_flags(commit) & FLAGS_HELD
				  ? LOOK_DENIED
				  : LOOK_FAINT,
			  0, " %.*s ", (out->right - out->x) / 2, tags.data);
	out->highlight = self->query;
	row_printf(out, LOOK_HUNK, "%.7s ", commit->id);
	row_printf(out, LOOK_FAINT, "%s ", format_date(date, commit->time));
	author = *out;
	author.right = MIN(out->right, out->x + AUTHOR_COLUMNS);
	row_text(&author, LOOK_STRONG, commit->author);
	out->x = MIN(out->right, author.right + 1);
	row_text(out, LOOK_TEXT, commit->subject);
}

static void draw_list(struct commits_screen *self, struct rect box)
{
	const struct canvas *canvas = &self->view.app->canvas;
	struct row_writer out;
	struct rect inside = frame_draw(canvas, box, "Oldest first", true, &out);

	list_fit(&self->list, count_of(self), inside.height);
	for (size_t at = self->list.top;
	     at < MIN(count_of(self), self->list.top + (size_t)inside.height); at++) {
		bool here = at == self->list.cursor;

		out = row_start(canvas, inside, (int)(at - self->list.top),
				here ? LOOK_SELECTED : LOOK_TEXT);
		row_text(&out, LOOK_FOCUS, here ? glyph(canvas, GLYPH_CURSOR) : " ");
		draw_row(self, &out, at);
	}
}

/* Returns what to show in place of the list or the commit, or NULL. */
static const char *excuse(const struct commits_screen *self)
{
	if (!self->is_listed)
		return "Reading the jail's commits...";
	if (!self->states)
		return self->job_result < 0 ? self->job_error.message
					    : "The jail has no commits that you lack.";
	if (!self->is_reading || self->reader.commit)
		return NULL;
	return self->states[self->list.cursor].problem ?: "Reading the commit...";
}

static void draw(struct ui_view *view, struct rect area)
{
	struct commits_screen *self = (struct commits_screen *)view;
	const struct canvas *canvas = &view->app->canvas;
	struct row_writer out = row_start(canvas, area, 0, LOOK_HEADER);
	const struct rect body = { 0, 1, area.width, area.height - 1 };
	const char *text = excuse(self);

	if (count_of(self))
		row_right(&out, LOOK_TEXT, 0, " commit %zu of %zu ", self->list.cursor + 1,
			  count_of(self));
	row_text(&out, LOOK_FOCUS, " Commits  ");
	row_text(&out, LOOK_STRONG, self->is_listed && self->from ? self->from : "");
	if (!text && self->is_reading)
		commit_view_draw(&self->reader, body, self->query);
	else if (!text)
		draw_list(self, body);
	for (int row = 1; text && *text && row < body.height; row++) {
		size_t length = text_fit_words(canvas, text, strlen(text), body.width - 2);

		out = app_row(view->app, body.y + row);
		row_bytes(&out, LOOK_TEXT, text, length);
		text += length;
	}
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	const struct commits_screen *self = (struct commits_screen *)view;

	app_hint(view->app, out, ACT_HELP, ACT_BACK);
	if (!count_of(self))
		return;
	app_hint_key(out, *view->app->settings->keymap.keys[ACT_APPLY], "export as a branch");
	if (self->is_reading)
		app_hint(view->app, out, ACT_NEXT_COMMIT, ACT_NEXT_FILE, ACT_SWITCH,
			 ACT_PREVIOUS_COMMIT, ACT_NEXT_HUNK, ACT_SIDE_BY_SIDE, ACT_SEARCH);
	else
		app_hint(view->app, out, ACT_OPEN, ACT_SEARCH);
}

static bool find_in_list(struct commits_screen *self, int step)
{
	size_t count = count_of(self);

	for (size_t i = 1; i <= count; i++) {
		size_t at = (self->list.cursor + (step > 0 ? i : count - i)) % count;
		const struct branch_commit *commit = &self->branch.commits[at];

		if (strcasestr(commit->subject, self->query) ||
		    strcasestr(commit->author, self->query) ||
		    text_starts(commit->id, self->query)) {
			list_move(&self->list, (long)at - (long)self->list.cursor);
			return true;
		}
	}
	return false;
}

static void search(struct commits_screen *self, int step)
{
	if (self->query && !(self->is_reading ? commit_view_find(&self->reader, self->query, step)
					      : find_in_list(self, step)))
		app_message(self->view.app, LOOK_WARNING, "Nothing matches");
}

static void on_query(struct editor *editor, const char *text)
{
	struct commits_screen *self = editor->owner;

	free(self->query);
	self->query = text && *text ? xstrdup(text) : NULL;
	search(self, 1);
	follow_cursor(self);
}

static void act(struct ui_view *view, enum act act)
{
	struct commits_screen *self = (struct commits_screen *)view;
	bool leaves = act == ACT_BACK || act == ACT_QUIT;

	if (act == ACT_BACK && self->query) {
		on_query(&(struct editor){ .owner = self }, NULL);
		return;
	}
	if (leaves && (!self->is_reading || count_of(self) == 1)) {
		app_pop(view->app);
		return;
	}
	if (!count_of(self))
		return;
	if (leaves || (act == ACT_OPEN && !self->is_reading))
		self->is_reading = !leaves;
	else if (act == ACT_NEXT_COMMIT || act == ACT_PREVIOUS_COMMIT)
		list_move(&self->list, act == ACT_NEXT_COMMIT ? 1 : -1);
	else if (act == ACT_NEXT_MATCH || act == ACT_PREVIOUS_MATCH)
		search(self, act == ACT_NEXT_MATCH ? 1 : -1);
	else if (act == ACT_SEARCH)
		editor_open(view->app,
			    &(struct editor){ "Search:", .done = on_query, .owner = self });
	else if (act == ACT_APPLY)
		self->export(self->model, self->from ? self->from : "HEAD", self->branch.tip);
	else if (self->is_reading)
		commit_view_act(&self->reader, act);
	else
		list_act(&self->list, act);
	follow_cursor(self);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct commits_screen *self = (struct commits_screen *)view;

	if (input->kind != INPUT_MOUSE || !count_of(self))
		return false;
	list_wheel(self->is_reading ? commit_view_list(&self->reader) : &self->list, input);
	follow_cursor(self);
	commit_view_act(&self->reader, ACT_NONE);
	return true;
}

static bool offers(enum act act)
{
	return bindings[act].group != GROUP_REVIEW || act == ACT_NEXT_COMMIT ||
	       act == ACT_PREVIOUS_COMMIT || (act >= ACT_NEXT_HUNK && act <= ACT_SYNTAX);
}

static void release(struct ui_view *view)
{
	struct commits_screen *self = (struct commits_screen *)view;

	self->is_closing = true;
	workers_free(self->worker);
	commit_view_free(&self->reader);
	for (size_t i = 0; i < count_of(self); i++)
		free(self->states[i].problem);
	branch_close(&self->branch);
	review_free(self->review);
	session_free(self->session);
	free(self->states);
	free(self->from);
	free(self->query);
	free(self);
}

static const struct view_ops commits_ops = {
	.groups = { GROUP_REVIEW, GROUP_LIST },
	.draw = draw,
	.footer = footer,
	.input = on_input,
	.act = act,
	.help = dialog_help,
	.offers = offers,
	.free = release,
};

void review_commits_show(struct model *model, const char *from, commits_export_fn *export)
{
	struct commits_screen *self = xcalloc(1, sizeof(*self));
	struct error err;

	if (workers_new(&self->worker, model->app->loop, 1, &err) < 0) {
		app_error(model->app, &err);
		free(self);
		return;
	}
	self->model = model;
	self->export = export;
	self->from = xstrdup_or_null(from);
	self->is_busy = true;
	commit_view_init(&self->reader, model);
	app_push(model->app, &self->view, &commits_ops);
	workers_run(self->worker, list_commits, on_listed, self);
}

bool review_commits_is_open(const struct ui_view *view)
{
	return view->ops == &commits_ops;
}
