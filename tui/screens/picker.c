#include "tui/screens/picker.h"

#include <stdatomic.h>

#include "core/policy/layers.h"
#include "core/session/gc.h"
#include "core/util/account.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/worker.h"
#include "tui/output/summary.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"
#include "tui/widgets/list.h"

struct picker_entry {
	struct picker *picker;
	struct session *session;
	struct summary summary; /* The worker thread owns it until `known` is set. */
	bool known, discarded;
};

struct picker {
	struct ui_view view;
	const char *workspace;
	struct strlist *argv;
	struct strlist programs;
	struct session_list sessions;
	struct picker_entry *entries, **shown;
	size_t shown_count;
	struct workers *worker;
	atomic_bool closing;
	struct list list; /* The programs, then the sessions that are shown. */
	char *filter;
};

static void find_programs(struct strlist *programs)
{
	struct error ignored;
	scoped_json *profiles = layers_list(&ignored);

	for (size_t i = 0; i < json_array_size(profiles); i++) {
		const json_t *profile = json_array_get(profiles, i);
		const char *name = field_text(profile, "name");

		if (field_is(profile, "kind", "assistant") && !strlist_has(programs, name) &&
		    process_is_installed(name, getenv("PATH")))
			strlist_add(programs, name);
	}
	strlist_add(programs, account_shell());
}

static void add_row(struct buffer *out, const struct picker_entry *entry)
{
	summary_add_row(out, entry->session, entry->known ? &entry->summary : NULL);
}

/* This workspace's sessions come first. */
static void collect(struct picker *self)
{
	self->shown_count = 0;
	for (int here = 1; here >= 0; here--) {
		array_foreach(struct picker_entry, entry, self->entries, self->sessions.count) {
			scoped_buffer row = { 0 };

			if (self->filter)
				add_row(&row, entry);
			if (!entry->discarded &&
			    text_equal(entry->session->workspace, self->workspace) == here &&
			    (!self->filter || strcasestr(buffer_text(&row), self->filter)))
				self->shown[self->shown_count++] = entry;
		}
	}
}

static struct picker_entry *selected(const struct picker *self)
{
	size_t at = self->list.cursor - self->programs.count;

	return self->list.cursor >= self->programs.count && at < self->shown_count ? self->shown[at]
										   : NULL;
}

static void draw_sessions(struct picker *self, struct rect box)
{
	const struct canvas *canvas = &self->view.app->canvas;
	size_t programs = self->programs.count, window = (size_t)box.height - 3;
	size_t top = self->list.cursor >= programs + window
			     ? self->list.cursor - programs - window + 1
			     : 0;
	struct row_writer out;
	struct rect inside = frame_draw(canvas, box, "Sessions", selected(self), &out);

	list_fit(&self->list, programs + self->shown_count, (int)window);
	if (self->filter)
		row_printf(&out, LOOK_WARNING, " /%s  %zu of %zu ", self->filter, self->shown_count,
			   self->sessions.count);
	out = row_start(canvas, inside, 0, LOOK_TEXT);
	row_printf(&out, LOOK_FAINT, " %s",
		   self->shown_count ? SUMMARY_HEADING : "There are none.");
	for (size_t at = top; at < MIN(self->shown_count, top + window); at++) {
		scoped_buffer row = { 0 };

		add_row(&row, self->shown[at]);
		out = row_start(canvas, inside, (int)(at - top) + 1,
				self->shown[at] == selected(self) ? LOOK_SELECTED : LOOK_TEXT);
		row_printf(&out,
			   text_equal(self->shown[at]->session->workspace, self->workspace)
				   ? LOOK_TEXT
				   : LOOK_FAINT,
			   " %s", row.data);
	}
}

static void draw(struct ui_view *view, struct rect area)
{
	struct picker *self = (struct picker *)view;
	const struct canvas *canvas = &view->app->canvas;
	int height = (int)self->programs.count + 2, days = view->app->settings->prune_after_days;
	struct rect inside = frame_draw(canvas, (struct rect){ 0, 1, area.width, height },
					"New session", !selected(self), NULL);
	struct row_writer out = row_start(canvas, area, 0, LOOK_HEADER);

	row_text(&out, LOOK_FOCUS, " fumehood  ");
	row_path(&out, LOOK_STRONG, self->workspace);
	for (size_t i = 0; i < self->programs.count; i++) {
		out = row_start(canvas, inside, (int)i,
				self->list.cursor == i ? LOOK_SELECTED : LOOK_TEXT);
		row_printf(&out, LOOK_TEXT, " Run %s", path_base(self->programs.items[i]));
		if (self->programs.count == 1)
			row_text(&out, LOOK_FAINT,
				 "  (no assistant that has a profile is on PATH)");
	}
	draw_sessions(self, (struct rect){ 0, height + 1, area.width, area.height - height - 2 });
	out = row_start(canvas, area, area.height - 1, LOOK_TEXT);
	if (days)
		row_printf(
			&out, LOOK_FAINT,
			" Sessions with nothing left to apply are deleted after %d day%s unused.",
			days, plural((size_t)days));
}

static void status(struct ui_view *view, struct row_writer *out)
{
	const struct picker_entry *entry = selected((struct picker *)view);

	if (!entry || !entry->known || !entry->summary.is_behind)
		return;
	row_text(out, LOOK_WAITING, "behind");
	row_printf(out, LOOK_WARNING, ": %s", entry->summary.why_behind);
}

static const char *subcommand_for(enum act act, const struct session *session)
{
	if (act != ACT_REVIEW_SESSION && session_is_running(session))
		return "attach";
	return act == ACT_REPLAY ? "replay" : act == ACT_RESUME ? "resume" : "review";
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	const struct picker_entry *entry = selected((struct picker *)view);

	app_hint_key(out, view->app->settings->keymap.keys[ACT_OPEN][0],
		     entry ? subcommand_for(ACT_OPEN, entry->session) : "start");
	app_hint(view->app, out, ACT_HELP, ACT_NEW, ACT_SEARCH, ACT_QUIT,
		 entry ? ACT_RESUME : ACT_NONE, ACT_DISCARD, ACT_REPLAY);
}

static void choose(struct picker *self, const char *const *words)
{
	while (*words)
		strlist_add(self->argv, *words++);
	app_quit(self->view.app);
}

static void on_command(struct editor *editor, const char *text)
{
	bool is_one_word = text && !strpbrk(text, " \t;|&<>$`'\"");

	if (text && *text)
		choose(editor->owner, (const char *[]){ "run", "--", is_one_word ? text : "/bin/sh",
							is_one_word ? NULL : "-c", text, NULL });
}

static void on_filter(struct editor *editor, const char *text)
{
	struct picker *self = editor->owner;

	free(self->filter);
	self->filter = text && *text ? xstrdup(text) : NULL;
	collect(self);
	self->list.cursor = self->filter ? self->programs.count : 0;
}

static void on_discard(struct dialog *dialog, uint32_t key)
{
	struct picker_entry *entry = dialog->owner;
	scoped_session *session = NULL;
	struct error err;

	if (key != 'y')
		return;
	entry->discarded = session_open(&session, entry->session->id, &err) == 0 &&
			   gc_discard(session, &err) == 0;
	if (!entry->discarded)
		dialog_error(entry->picker->view.app, &err);
	collect(entry->picker);
}

static void ask_to_discard(struct picker_entry *entry)
{
	struct dialog dialog = { "Discard this session?",
				 .choices = { { 'y', "discard" }, { 'n', "keep" } },
				 .chosen = on_discard, .owner = entry };
	scoped_session *session = NULL;
	scoped_strlist losses = { 0 };
	struct error err;

	if (session_open(&session, entry->session->id, &err) < 0) {
		dialog_error(entry->picker->view.app, &err);
		return;
	}
	gc_list_losses(session, &losses);
	page_add(&dialog.page, LOOK_TEXT, "Session %s and its journal will be deleted permanently.",
		 session->id);
	for (size_t i = 0; i < losses.count; i++)
		page_add(&dialog.page, LOOK_WARNING, "It has %s.", losses.items[i]);
	dialog_open(entry->picker->view.app, &dialog);
}

static void act(struct ui_view *view, enum act act)
{
	struct picker *self = (struct picker *)view;
	struct picker_entry *entry = selected(self);

	if (act == ACT_BACK && self->filter)
		on_filter(&(struct editor){ .owner = self }, NULL);
	else if (act == ACT_QUIT || act == ACT_BACK)
		app_quit(view->app);
	else if (act == ACT_NEW)
		editor_open(view->app, &(struct editor){ "Run in a new jail:", .done = on_command,
							 .owner = self });
	else if (act == ACT_SEARCH)
		editor_open(view->app, &(struct editor){ "Filter:", self->filter, on_filter,
							 .live = true, .owner = self });
	else if (act == ACT_OPEN && self->list.cursor < self->programs.count)
		choose(self, (const char *[]){ "run", "--", self->programs.items[self->list.cursor],
					       NULL });
	else if (act == ACT_DISCARD && entry)
		ask_to_discard(entry);
	else if ((act == ACT_OPEN || act == ACT_RESUME || act == ACT_REVIEW_SESSION ||
		  act == ACT_REPLAY) &&
		 entry)
		choose(self, (const char *[]){ subcommand_for(act, entry->session), "-s",
					       entry->session->id, NULL });
	else
		list_act(&self->list, act);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	app_redraw(view->app);
	return list_wheel(&((struct picker *)view)->list, input);
}

static void summarise(void *context)
{
	struct picker_entry *entry = context;

	if (!entry->picker->closing)
		entry->summary = summary_of(entry->session);
}

static void on_summarised(void *context)
{
	struct picker_entry *entry = context;

	entry->known = true;
	app_redraw(entry->picker->view.app);
}

static void release(struct ui_view *view)
{
	struct picker *self = (struct picker *)view;

	self->closing = true;
	workers_free(self->worker);
	session_list_free(&self->sessions);
	strlist_free(&self->programs);
	free(self->entries);
	free(self->shown);
	free(self->filter);
	free(self);
}

static void place_cursor(struct picker *self, const char *id)
{
	for (size_t i = self->shown_count; i--;) {
		const struct session *session = self->shown[i]->session;

		if (*id ? text_equal(session->id, id)
			: text_equal(session->workspace, self->workspace) &&
				    session_is_running(session))
			self->list.cursor = self->programs.count + i;
	}
	list_fit(&self->list, self->programs.count + self->shown_count, 1);
}

int picker_run(const struct settings *settings, const char *workspace, const char *first_id,
	       struct strlist *argv, struct error *err)
{
	static const struct view_ops ops = {
		.groups = { GROUP_PICKER, GROUP_LIST },
		.draw = draw,
		.footer = footer,
		.input = on_input,
		.act = act,
		.help = dialog_help,
		.free = release,
		.status = status,
	};
	scoped_app app = { 0 };
	struct picker *self;

	if (app_open(&app, settings, err) < 0)
		return -1;
	self = xcalloc(1, sizeof(*self));
	self->workspace = workspace;
	self->argv = argv;
	app_push(&app, &self->view, &ops);
	find_programs(&self->programs);
	if (session_list(&self->sessions, err) < 0 ||
	    workers_new(&self->worker, app.loop, 1, err) < 0)
		return -1;
	self->entries = xcalloc(self->sessions.count + 1, sizeof(*self->entries));
	self->shown = xcalloc(self->sessions.count + 1, sizeof(struct picker_entry *));
	for (size_t i = 0; i < self->sessions.count; i++)
		self->entries[i] =
			(struct picker_entry){ .picker = self, .session = self->sessions.items[i] };
	collect(self);
	for (size_t i = 0; i < self->shown_count; i++)
		workers_run(self->worker, summarise, on_summarised, self->shown[i]);
	place_cursor(self, first_id);
	if (self->sessions.unreadable.count)
		app_message(&app, LOOK_WARNING, "%s", self->sessions.unreadable.items[0]);
	app_run(&app);
	return 0;
}
