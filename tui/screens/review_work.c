/*
 * Each dialog hands the next a JSON object. It starts with the item's `kind`, `name` and `phrase`.
 * Reading adds `digest`, `summary` and `held`, and the user's answers `branch` and `skips_held`.
 */
#include "tui/screens/review_work.h"

#include <stdio.h>

#include "core/util/path.h"
#include "tui/screens/work_item.h"
#include "tui/task.h"
#include "tui/widgets/editor.h"

struct work_task {
	struct task task;
	json_t *item;
	struct work_order order;
	struct work_reading reading;
	struct strlist outcome;
};

static bool is_beside(const json_t *item)
{
	return field_number(item, "kind") == WORK_BESIDE;
}

static void release(struct task *task)
{
	struct work_task *self = (struct work_task *)task;

	json_decref(self->item);
	free(self->order.name);
	free(self->order.branch);
	work_reading_free(&self->reading);
	strlist_free(&self->outcome);
}

static void start(struct model *model, const json_t *item, const struct task_ops *ops)
{
	struct work_task *self = xcalloc(1, sizeof(*self));

	self->item = json_deep_copy(item);
	self->order = (struct work_order){
		.kind = (enum work_kind)field_number(item, "kind"),
		.name = field_bytes(item, "name"),
		.branch = field_bytes(item, "branch"),
		.skips_held = field_flag(item, "skips_held"),
	};
	snprintf(self->order.digest.hex, sizeof(self->order.digest.hex), "%s",
		 field_text(item, "digest"));
	task_start(model, &self->task, ops);
}

static void add_lines(struct page *page, enum look look, const char *label, const json_t *item,
		      const char *key)
{
	scoped_strlist lines = { 0 };

	field_list(item, key, &lines);
	for (size_t i = 0; i < lines.count; i++)
		page_add(page, look, "%s%s", label, lines.items[i]);
}

static int run_export(struct task *task, const struct session *session, struct error *err)
{
	struct work_task *self = (struct work_task *)task;

	return work_item_export(&self->outcome, session, &self->order, err);
}

static void on_exported(struct task *task)
{
	const struct strlist *outcome = &((struct work_task *)task)->outcome;
	struct dialog dialog = { .title = "Applied, with warnings" };
	scoped_buffer text = { 0 };

	buffer_add_text(&text, outcome->items[0]);
	for (size_t i = 1; i < outcome->count; i++) {
		if (task_is_awaited(task))
			page_add(&dialog.page, LOOK_WARNING, "%s", outcome->items[i]);
		else
			buffer_printf(&text, "; %s", outcome->items[i]);
	}
	if (dialog.page.count)
		dialog_open(task->model->app, &dialog);
	app_say(task->model->app, LOOK_ALLOWED, "%s", text.data);
}

static void on_confirmed(void *model, const json_t *item, uint32_t key, size_t line UNUSED)
{
	static const struct task_ops ops = { "Exporting", run_export, on_exported, release };

	if (key == 'y')
		start(model, item, &ops);
}

/* Takes the item. */
static void show_summary(struct model *model, json_t *item)
{
	static const struct choice choices[] = { { 'y', "yes" }, { 'n', "no" }, { 0 } };
	const char *workspace = path_base(model->session->workspace);
	scoped_free char *title =
		is_beside(item)
			? xasprintf("Write %s beside %s?", field_text(item, "name"), workspace)
			: xasprintf("Make the branch %s in %s?", field_text(item, "branch"),
				    workspace);
	struct dialog dialog = { title, .choices = choices, .chosen = on_confirmed, .owner = model,
				 .data = item };

	if (!is_beside(item))
		page_add(&dialog.page, LOOK_FAINT,
			 "Your files and your current branch stay as they are.");
	if (!field_flag(item, "skips_held"))
		add_lines(&dialog.page, LOOK_DENIED, is_beside(item) ? "" : "held: ", item, "held");
	add_lines(&dialog.page, LOOK_TEXT, "", item, "summary");
	dialog_open(model->app, &dialog);
}

static void on_held(void *model, const json_t *item, uint32_t key, size_t line UNUSED)
{
	json_t *answered;

	if (key == 'n')
		return;
	answered = json_deep_copy(item);
	field_set_flag(answered, "skips_held", key == 'd');
	show_summary(model, answered);
}

/* Takes the item. The key that accepts is not the summary's, so one that repeats exports nothing.
 */
static void confirm_held(struct model *model, json_t *item)
{
	static const struct choice all_or_none[] = { { 'a', "accept them" },
						     { 'n', "cancel" },
						     { 0 } };
	static const struct choice or_the_rest[] = {
		{ 'a', "accept them" }, { 'd', "leave them out" }, { 'n', "cancel" }, { 0 }
	};
	bool can_skip = is_beside(item) && json_array_size(json_object_get(item, "summary"));
	struct dialog dialog = { "Held changes need separate approval",
				 .choices = can_skip ? or_the_rest : all_or_none, .chosen = on_held,
				 .owner = model, .data = item };

	add_lines(&dialog.page, LOOK_DENIED, "", item, "held");
	if (dialog.page.count)
		dialog_open(model->app, &dialog);
	else
		show_summary(model, item);
}

static void on_named(void *model, const json_t *item, const char *name)
{
	json_t *named;

	if (!name || !*name)
		return;
	named = json_deep_copy(item);
	field_set_text(named, "branch", name);
	confirm_held(model, named);
}

static void on_export_key(void *owner, const json_t *item, uint32_t key UNUSED, size_t line UNUSED)
{
	struct model *model = owner;

	if (is_beside(item))
		confirm_held(model, json_deep_copy(item));
	else
		editor_open(model->app,
			    &(struct editor){ "Name of the new branch:", .done = on_named,
					      .owner = model, .data = json_deep_copy(item) });
}

static int run_reading(struct task *task, const struct session *session, struct error *err)
{
	struct work_task *self = (struct work_task *)task;

	return work_item_read(&self->reading, session, &self->order, err);
}

static void on_read(struct task *task)
{
	static const struct choice as_branch[] = { { 'w', "export as a branch" }, { 0 } };
	static const struct choice as_files[] = { { 'w', "apply" }, { 0 } };
	struct work_task *self = (struct work_task *)task;
	struct work_reading *reading = &self->reading;
	struct dialog dialog = { field_text(self->item, "phrase"), reading->page, .is_code = true,
				 .chosen = on_export_key, .owner = task->model };

	if (!task_is_awaited(task))
		return;
	if (reading->summary.count + reading->held.count)
		dialog.choices = is_beside(self->item) ? as_files : as_branch;
	field_set_text(self->item, "digest", reading->digest.hex);
	field_set_list(self->item, "summary", &reading->summary);
	field_set_list(self->item, "held", &reading->held);
	dialog.data = json_incref(self->item);
	reading->page = (struct page){ 0 };
	dialog_open(task->model->app, &dialog);
}

static void on_item(void *owner, const json_t *items, uint32_t key UNUSED, size_t line)
{
	static const struct task_ops ops = { "Reading", run_reading, on_read, release };
	struct model *model = owner;
	const json_t *item = json_array_get(items, line);
	struct dialog dialog = { .title = "This cannot be exported" };

	if (field_flag(item, "is_exportable")) {
		start(model, item, &ops);
		return;
	}
	page_add(&dialog.page, LOOK_WARNING, "The session has %s.", field_text(item, "line"));
	page_add(&dialog.page, LOOK_TEXT,
		 "It stays in the session. To look at it, open a shell in the jail.");
	dialog_open(model->app, &dialog);
}

void review_offer_work(struct model *model)
{
	static const struct choice choices[] = { { K_ENTER, "read, then export" }, { 0 } };
	const json_t *items = model->rescan.work;
	struct dialog dialog = { "Other work", .choices = choices, .selectable = true,
				 .chosen = on_item, .owner = model };

	if (!json_array_size(items)) {
		app_say(model->app, LOOK_TEXT, "%s",
			items ? "The jail has no commits or other work that you lack"
			      : "Still looking for other work");
		return;
	}
	for (size_t i = 0; i < json_array_size(items); i++)
		page_add(&dialog.page, LOOK_TEXT, "%s",
			 field_text(json_array_get(items, i), "line"));
	dialog.data = json_incref(model->rescan.work);
	dialog_open(model->app, &dialog);
}
