#include "tui/screens/review_compare.h"

#include <stdatomic.h>

#include "core/session/recovery.h"
#include "core/session/take.h"
#include "core/util/clock.h"
#include "core/util/progress.h"
#include "tui/output/output.h"
#include "tui/screens/review_browser.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

struct compare_screen {
	struct ui_view view;
	struct model *model;
	char *own_key, *other_id, *query;
	bool closes_review;
	struct comparison shown; /* Zeroed until the first scan has ended. */
	struct browser browser;
	struct table marks; /* Owns the hunks' marks, by id. */

	/* The worker runs a take or a scan. A scan may outlive the screen and its model. */
	struct workers *worker;
	bool is_busy, is_taking, is_closing, has_failed;
	atomic_bool is_take_cancelled;
	struct take take;
	struct comparison next;
	struct table spent_marks; /* They are drawn until the scan after a take has ended. */
	struct error error;
};

static void run_scan(void *context)
{
	struct compare_screen *self = context;
	struct comparison *next = &self->next;

	self->has_failed =
		comparison_open(next, self->own_key, self->other_id, &self->error) < 0 ||
		recovery_prepare(next->sessions[1], true, &next->notices, &self->error) < 0 ||
		comparison_scan(next, &self->error) < 0;
}

static void show_next(struct compare_screen *self)
{
	scoped_comparison stale UNUSED = self->shown;
	const struct change *before = self->browser.source;
	struct comparison *shown = &self->shown;
	size_t file = 0;

	*shown = self->next;
	self->next = (struct comparison){ 0 };
	array_foreach(struct change, change, shown->changes, shown->count) {
		file += before && strcmp(change->path, before->path) < 0;
		array_foreach(struct hunk, hunk, change->hunks, change->hunk_count)
			hunk->marks = table_get(&self->marks, hunk->id);
	}
	self->browser.overlay = shown->count ? comparison_overlay(shown) : NULL;
	browser_show(&self->browser, shown->changes, shown->count);
	browser_go_to_file(&self->browser, MIN(file, shown->count - 1));
	table_free(&self->spent_marks, free);
}

static void on_scanned(void *context)
{
	struct compare_screen *self = context;

	self->is_busy = false;
	if (self->has_failed)
		comparison_free(&self->next);
	else if (!self->shown.sessions[0])
		dialog_warnings(self->view.app, "Before you compare", &self->next.notices);
	show_next(self);
	app_redraw(self->view.app);
}

static void start_scan(struct compare_screen *self)
{
	self->is_busy = true;
	workers_run(self->worker, run_scan, on_scanned, self);
}

/* A take stops only while it waits for a lock, before it has written anything. */
static void on_progress(void *context, const char *what, uint64_t done UNUSED,
			uint64_t total UNUSED)
{
	if (((struct compare_screen *)context)->is_take_cancelled &&
	    text_starts(what, PROGRESS_WAITING))
		progress_cancel();
}

static void run_take(void *context)
{
	struct compare_screen *self = context;

	progress_listen(on_progress, self);
	self->has_failed = take_run(&self->take, &self->error) < 0;
}

static void describe_take(struct buffer *out, const struct compare_screen *self)
{
	for (int side = 0; side < 2; side++) {
		const struct take_event *done = &self->take.events[side];

		if (done->paths.count)
			buffer_printf(out, "%s %zu hunk%s into %s, after its checkpoint %jd",
				      out->length ? ";" : "Took", done->hunks.count,
				      plural(done->hunks.count),
				      comparison_name(&self->shown, side),
				      (intmax_t)done->checkpoint);
	}
}

static void on_taken(void *context)
{
	struct compare_screen *self = context;
	struct app *app = self->view.app;
	scoped_buffer text = { 0 };

	self->is_taking = false;
	describe_take(&text, self);
	take_free(&self->take);
	self->take = (struct take){ 0 };
	if (self->is_closing) {
		if (text.length)
			say("%s", text.data);
		if (self->has_failed)
			say("%s", self->error.message);
		return;
	}
	app_clear_message(app);
	if (self->has_failed)
		dialog_error(app, &self->error);
	if (text.length) {
		app_message(app, LOOK_ALLOWED, "%s", text.data);
		app->message_wraps = true;
		self->spent_marks = self->marks;
		self->marks = (struct table){ 0 };
		model_rescan_now(self->model);
	}
	start_scan(self);
	app_redraw(app);
}

static size_t count_marked(const struct change *changes, size_t count, int side)
{
	size_t marked = 0;

	array_foreach(const struct change, change, changes, count)
		array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
			marked += hunk->marks && strchr(hunk->marks, SIDE_LETTERS[side]);
	return marked;
}

static void draw(struct ui_view *view, struct rect area)
{
	struct compare_screen *self = (struct compare_screen *)view;
	const struct comparison *shown = &self->shown;
	const struct hunk_part *part = diff_view_part(&self->browser.diff);
	struct row_writer out = row_start(&view->app->canvas, area, 0, LOOK_HEADER);

	if (self->is_busy)
		row_right(&out, LOOK_WAITING, 0, " working ");
	else
		row_right(&out, LOOK_TEXT, 0, "  hunks: %zu from A, %zu from B ",
			  count_marked(shown->changes, shown->count, 0),
			  count_marked(shown->changes, shown->count, 1));
	row_text(&out, LOOK_FOCUS, " Compare");
	for (int side = 0; shown->sessions[0] && side < 2; side++) {
		row_printf(&out, side ? LOOK_ADDED : LOOK_REMOVED, "  %c (%c) ", SIDE_LETTERS[side],
			   "-+"[side]);
		row_printf(&out, LOOK_STRONG, "%.*s", MAX((area.width - 56) / 2, 8),
			   comparison_name(shown, side));
	}
	out = browser_draw(&self->browser, (struct rect){ 0, 1, area.width, area.height - 1 },
			   self->query,
			   self->is_busy      ? "Comparing."
			   : self->has_failed ? self->error.message
					      : "The two sessions have the same files.");
	if (part)
		row_right(&out, LOOK_FAINT, 0, " hunk %zu of %zu ",
			  (size_t)(part - self->browser.diff.parts) + 1,
			  self->browser.diff.part_count);
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	app_hint(view->app, out, ACT_HELP, ACT_TAKE_A, ACT_TAKE_B, ACT_UNMARK, ACT_TAKE_WRITE,
		 ACT_SWITCH, ACT_BACK, ACT_TAKE_FILE_A, ACT_TAKE_FILE_B, ACT_NEXT_HUNK, ACT_SPLIT,
		 ACT_SIDE_BY_SIDE, ACT_SEARCH);
}

static void set_marks(struct compare_screen *self, struct hunk *hunk, size_t first, size_t count,
		      char mark)
{
	size_t length = MAX(hunk->added + hunk->removed, 1);
	char *letters = xcalloc(length + 1, 1);

	for (size_t i = 0; i < length; i++)
		letters[i] = (char)(i >= first && i - first < count ? mark : hunk_mark(hunk, i));
	if (!letters[strspn(letters, (char[]){ *letters, '\0' })])
		letters[1] = '\0';
	free(table_put(&self->marks, hunk->id, letters));
	hunk->marks = letters;
}

static void mark(struct compare_screen *self, char letter, bool is_whole_file)
{
	struct browser *browser = &self->browser;
	const struct tree_row *row = file_tree_row(&browser->tree);
	const struct hunk_part *part =
		browser->in_tree || is_whole_file ? NULL : diff_view_part(&browser->diff);

	if (!row)
		return;
	if (part)
		set_marks(self, &browser->source->hunks[part->hunk], part->first_mark,
			  part->mark_count, letter);
	for (size_t i = row->first; !part && i < row->end; i++)
		array_foreach(struct hunk, hunk, browser->tree.files[i]->hunks,
			      browser->tree.files[i]->hunk_count)
			set_marks(self, hunk, 0, SIZE_MAX, letter);
	browser_copy_marks(browser);
	if (letter != '-' && !row->is_directory)
		browser_act(browser, part ? ACT_NEXT_HUNK : ACT_NEXT_FILE);
}

static void on_summary(struct dialog *dialog, uint32_t key)
{
	struct compare_screen *self = dialog->owner;

	if (key != 'y')
		return;
	take_init(&self->take, &self->shown);
	array_foreach(const struct change, change, self->shown.changes, self->shown.count)
		take_add(&self->take, change);
	self->is_busy = self->is_taking = true;
	self->is_take_cancelled = false;
	workers_run(self->worker, run_take, on_taken, self);
}

static void add_to_summary(struct page *page, const struct change *change, int from)
{
	const struct side *source = from ? &change->new : &change->old;
	size_t count = count_marked(change, 1, from);

	if (count && !source->state.kind)
		page_add(page, LOOK_WARNING, "  %s  is deleted", change->path);
	else if (count)
		page_add(page, LOOK_TEXT, "  %s  %zu of %zu hunk%s", change->path, count,
			 change->hunk_count, plural(change->hunk_count));
}

static void offer_summary(struct compare_screen *self)
{
	const struct comparison *shown = &self->shown;
	struct dialog dialog = { "Take these hunks?", .choices = CHOICES_YES_NO,
				 .if_empty = "Choose a hunk from A or B first",
				 .chosen = on_summary, .owner = self };

	for (int from = 0; from < 2; from++) {
		if (!count_marked(shown->changes, shown->count, from))
			continue;
		page_add(&dialog.page, LOOK_STRONG,
			 "From %s (%c) into the jail of %s (%c):", comparison_name(shown, from),
			 SIDE_LETTERS[from], comparison_name(shown, !from), SIDE_LETTERS[!from]);
		array_foreach(const struct change, change, shown->changes, shown->count)
			add_to_summary(&dialog.page, change, from);
		page_add_gap(&dialog.page);
	}
	if (dialog.page.count)
		page_add(&dialog.page, LOOK_FAINT,
			 "Your workspace is not touched. Review and apply them in that session.");
	dialog_open(self->view.app, &dialog);
}

static void search(struct compare_screen *self, int step)
{
	if (self->query && !browser_find(&self->browser, self->query, step))
		app_message(self->view.app, LOOK_WARNING, "Nothing matches");
}

static void on_query(struct editor *editor, const char *text)
{
	struct compare_screen *self = editor->owner;

	free(self->query);
	self->query = text && *text ? xstrdup(text) : NULL;
	search(self, 1);
}

/* Whether a jail has written the file on screen since the scan. */
static bool is_stale(const struct browser *browser)
{
	return browser->diff.change &&
	       !(file_state_same(&browser->file.old.state, &browser->source->old.state) &&
		 file_state_same(&browser->file.new.state, &browser->source->new.state));
}

static void act(struct ui_view *view, enum act act)
{
	struct compare_screen *self = (struct compare_screen *)view;

	if (act == ACT_BACK && self->query) {
		on_query(&(struct editor){ .owner = self }, NULL);
	} else if ((act == ACT_BACK || act == ACT_QUIT) && self->is_taking) {
		self->is_take_cancelled = true;
		app_message(view->app, LOOK_WAITING,
			    "Stopping, unless the hunks are being written");
	} else if (act == ACT_BACK || act == ACT_QUIT) {
		(self->closes_review ? app_quit : app_pop)(view->app);
		return;
	} else if (self->is_busy) {
		return;
	} else if (act == ACT_COMPARE_AGAIN || is_stale(&self->browser)) {
		start_scan(self);
	} else if (act >= ACT_TAKE_A && act <= ACT_TAKE_FILE_B) {
		mark(self, SIDE_LETTERS[(act - ACT_TAKE_A) % 2], act >= ACT_TAKE_FILE_A);
	} else if (act == ACT_UNMARK) {
		mark(self, '-', false);
	} else if (act == ACT_TAKE_WRITE) {
		offer_summary(self);
	} else if (act == ACT_SPLIT) {
		if (!diff_view_split(&self->browser.diff))
			app_message(view->app, LOOK_TEXT, "This hunk cannot be split further");
	} else if (act == ACT_NEXT_MATCH || act == ACT_PREVIOUS_MATCH) {
		search(self, act == ACT_NEXT_MATCH ? 1 : -1);
	} else if (act == ACT_SEARCH) {
		editor_open(view->app, &(struct editor){ "Search names and lines:",
							 .done = on_query, .owner = self });
	} else {
		browser_act(&self->browser, act);
	}
	if (!self->is_busy && view->app->top == view && is_stale(&self->browser))
		start_scan(self);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct compare_screen *self = (struct compare_screen *)view;

	if (input->kind != INPUT_MOUSE)
		return false;
	list_wheel(browser_list(&self->browser), input);
	browser_act(&self->browser, ACT_NONE);
	return true;
}

static bool offers(enum act act)
{
	return bindings[act].group != GROUP_REVIEW || act == ACT_UNMARK || act == ACT_SPLIT ||
	       (act >= ACT_NEXT_HUNK && act <= ACT_SYNTAX);
}

static void free_screen(void *context)
{
	struct compare_screen *self = context;

	comparison_free(&self->next);
	free(self->own_key);
	free(self->other_id);
	free(self);
}

static void release(struct ui_view *view)
{
	struct compare_screen *self = (struct compare_screen *)view;
	bool is_scanning = self->is_busy && !self->is_taking;

	self->is_closing = true;
	self->is_take_cancelled = true;
	self->model->is_compared = false;
	if (!is_scanning)
		workers_free(self->worker);
	browser_free(&self->browser);
	comparison_free(&self->shown);
	table_free(&self->marks, free);
	table_free(&self->spent_marks, free);
	free(self->query);
	if (is_scanning)
		workers_abandon(self->worker, free_screen);
	else
		free_screen(self);
}

void review_compare_show(struct model *model, const char *other_id, bool closes_review)
{
	static const struct view_ops ops = {
		.groups = { GROUP_COMPARE, GROUP_REVIEW, GROUP_LIST },
		.draw = draw,
		.footer = footer,
		.input = on_input,
		.act = act,
		.help = dialog_help,
		.offers = offers,
		.free = release,
	};
	struct compare_screen *self = xcalloc(1, sizeof(*self));
	struct error err;

	if (workers_new(&self->worker, model->app->loop, 1, &err) < 0) {
		app_error(model->app, &err);
		free(self);
		return;
	}
	self->model = model;
	self->closes_review = closes_review;
	model->is_compared = true;
	self->own_key = xstrdup(model->session->key);
	self->other_id = xstrdup(other_id);
	browser_init(&self->browser, model);
	app_push(model->app, &self->view, &ops);
	start_scan(self);
}

static void on_session(struct dialog *dialog, uint32_t key UNUSED)
{
	review_compare_show(dialog->owner,
			    json_string_value(json_array_get(dialog->data, dialog->cursor)), false);
}

void review_offer_compare(struct model *model)
{
	const struct session *own = model->session;
	struct dialog dialog = { "Compare with",
				 .choices = { { K_ENTER, "compare" } },
				 .selectable = true,
				 .if_empty = "This workspace has no other session to compare with",
				 .chosen = on_session,
				 .owner = model,
				 .free_data = free_json };
	scoped_session_list list = { 0 };
	struct error err;
	char age[16];

	if (!own->pack && session_list(&list, &err) < 0) {
		app_error(model->app, &err);
		return;
	}
	dialog.data = json_array();
	for (size_t i = 0; i < list.count; i++) {
		const struct session *other = list.items[i];

		if (text_equal(other->id, own->id) ||
		    !session_belongs_to(other, own->workspace, &own->identity))
			continue;
		json_array_append_new(dialog.data, json_string(other->id));
		page_add(&dialog.page, LOOK_TEXT, "%s  %-20s %-11s %4s  %s", other->id,
			 other->name ?: "", session_state(other),
			 format_age(age, clock_now() - other->created), *other->argv.items);
	}
	dialog_open(model->app, &dialog);
}
