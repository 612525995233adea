#include "tui/screens/menus.h"

#include "core/policy/remembered.h"
#include "core/session/client.h"
#include "core/session/view.h"
#include "core/workspace/checkpoints.h"
#include "core/workspace/rewind.h"
#include "tui/format.h"
#include "tui/widgets/dialog.h"

static void tell_rewind(struct app *app, const struct rewind_result *result)
{
	scoped_free char *text = xasprintf(
		"Rewound %zu file%s%s in the jail. Checkpoint %jd takes that back.",
		result->changed, plural(result->changed),
		result->changed_git ? " and git's state" : "", (intmax_t)result->undo_checkpoint);
	struct dialog dialog = { .title = result->is_behind ? "The rewind took a sync back"
							    : "The rewind left something out" };

	if (!result->is_behind && !result->notices.count) {
		app_say(app, LOOK_TEXT, "%s", text);
		return;
	}
	page_add(&dialog.page, LOOK_TEXT, "%s", text);
	for (size_t i = 0; i < result->notices.count; i++)
		page_add(&dialog.page, LOOK_WARNING, "%s", result->notices.items[i]);
	if (result->is_behind)
		page_add(&dialog.page, LOOK_WARNING,
			 "The session is behind, and follows none of your saves, until you sync or "
			 "resume it.");
	dialog_open(app, &dialog);
}

static void warn_of_later(struct page *page, const struct checkpoints *all, size_t id)
{
	bool has_git = false, has_sync = false;

	for (size_t i = id; i < all->count; i++) {
		has_git |= all->items[i].git_count > 0;
		has_sync |= text_equal(all->items[i].author.line, LABEL_SYNC);
	}
	if (has_git)
		page_add(page, LOOK_WARNING, "The jail's commits, branches and index go back too.");
	if (has_sync)
		page_add(page, LOOK_WARNING,
			 "This takes a sync back, and leaves the session behind.");
}

static void on_rewind(void *owner, const json_t *id, uint32_t key, size_t line UNUSED)
{
	struct model *model = owner;
	scoped_rewriter jail_fs = JAIL_FS_INIT;
	struct rewind_result result = { 0 };
	struct error err;

	if (key != 'y')
		return;
	if (view_open(&jail_fs, model->session, &err) < 0 ||
	    rewind_to(&jail_fs, json_integer_value(id), &result, &err) < 0)
		dialog_error(model->app, &err);
	else
		tell_rewind(model->app, &result);
	strlist_free(&result.notices);
	model_rescan_now(model);
}

static void on_checkpoint(void *owner, const json_t *newest, uint32_t key UNUSED, size_t line)
{
	static const struct choice choices[] = { { 'y', "rewind" }, { 'n', "leave it" }, { 0 } };
	struct model *model = owner;
	int64_t id = json_integer_value(newest) - (int64_t)line;
	scoped_free char *title = xasprintf("Rewind the jail to checkpoint %jd?", (intmax_t)id);
	struct dialog dialog = { title, .choices = choices, .chosen = on_rewind, .owner = model,
				 .data = json_integer(id) };
	scoped_checkpoints all = { 0 };
	struct error err;

	if (checkpoints_read(&all, model->session, &err) < 0)
		page_add(&dialog.page, LOOK_WARNING, "%s", err.message);
	warn_of_later(&dialog.page, &all, (size_t)id);
	page_add(&dialog.page, LOOK_FAINT, "Your workspace is not touched.%s %s",
		 session_is_running(model->session)
			 ? " A command that still runs loses its writes so far, and is not ended."
			 : "",
		 (int64_t)all.count > id ? "What finished commands wrote since:"
					 : "No later checkpoint exists.");
	table_foreach(entry, &all.latest) {
		const struct saved_file *file = entry->value;

		if (file->checkpoint > id)
			page_add(&dialog.page, LOOK_TEXT,
				 file->author.seq ? "%s  (%.60s)" : "%s  %.60s", file->path,
				 file->author.line);
	}
	dialog_open(model->app, &dialog);
}

void menu_of_checkpoints(struct model *model)
{
	static const struct choice choices[] = { { K_ENTER, "rewind the jail to just after this" },
						 { 0 } };
	struct dialog dialog = { "Checkpoints, newest first", .choices = choices,
				 .selectable = true, .chosen = on_checkpoint, .owner = model };
	scoped_checkpoints all = { 0 };
	struct error err;

	if (checkpoints_read(&all, model->session, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	for (size_t i = all.count; i--;) {
		scoped_buffer row = { 0 };

		format_checkpoint(&row, &all.items[i]);
		page_add(&dialog.page,
			 !all.items[i].count || text_equal(all.items[i].author.line, LABEL_SYNC)
				 ? LOOK_FAINT
				 : LOOK_TEXT,
			 "%s", row.data);
	}
	page_add(&dialog.page, LOOK_TEXT, "  0  the start of the session");
	dialog.data = json_integer((json_int_t)all.count);
	dialog_open(model->app, &dialog);
}

static void on_rule(void *owner, const json_t *rules, uint32_t key UNUSED, size_t line)
{
	struct model *model = owner;
	json_t *rule = json_array_get(rules, line);
	struct error err;

	if (client_revoke(model->session, rule, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	if (json_array_size(rules) > 1)
		menu_of_rules(model);
	app_say(model->app, LOOK_TEXT, "Revoked %s", field_text(rule, "match"));
}

void menu_of_rules(struct model *model)
{
	static const struct choice choices[] = { { 'x', "revoke" }, { 0 } };
	struct dialog dialog = { "Remembered answers", .choices = choices, .selectable = true,
				 .chosen = on_rule, .owner = model };
	struct error err;
	scoped_json *rules = remembered_list(model->session, &err);

	if (!json_array_size(rules)) {
		app_say(model->app, rules ? LOOK_TEXT : LOOK_DENIED, "%s",
			rules ? "No answer is remembered" : err.message);
		return;
	}
	for (size_t i = 0; i < json_array_size(rules); i++) {
		scoped_buffer row = { 0 };

		format_rule(&row, json_array_get(rules, i));
		page_add(&dialog.page, LOOK_TEXT, "%s", row.data);
	}
	dialog.data = json_incref(rules);
	dialog_open(model->app, &dialog);
}

/* Each row is a port and whether it was published when the menu opened. */
static void on_port(void *owner, const json_t *rows, uint32_t key UNUSED, size_t line)
{
	struct model *model = owner;
	struct ipc_request request;
	int port, was_published;
	struct error err;

	if (json_unpack(json_array_get(rows, line), "[ib]", &port, &was_published) < 0)
		return;
	if (was_published)
		request = (struct ipc_request){ REQUEST_UNPUBLISH, .unpublish.port = port };
	else
		request = (struct ipc_request){ REQUEST_PUBLISH, .publish.port = port };
	if (client_request(model->session, &request, NULL, &err) < 0)
		dialog_error(model->app, &err);
	else
		app_say(model->app, LOOK_TEXT, "localhost:%d %s", port,
			was_published ? "is closed again" : "now leads into the jail");
}

void menu_of_ports(struct model *model)
{
	static const struct choice choices[] = { { K_ENTER, "publish on your loopback, or stop" },
						 { 0 } };
	struct dialog dialog = { "Ports in the jail", .choices = choices, .selectable = true,
				 .chosen = on_port, .owner = model };

	if (!model->timeline.port_count) {
		app_say(model->app, LOOK_TEXT, "Nothing in the jail has listened on a port");
		return;
	}
	dialog.data = json_array();
	for (size_t i = model->timeline.port_count; i--;) {
		const struct open_port *port = &model->timeline.ports[i];

		page_add(&dialog.page, port->published ? LOOK_ALLOWED : LOOK_TEXT,
			 "%5d  %-9s  %.80s", port->port, port->published ? "published" : "private",
			 port->author ? run_author(port->author)->line : "");
		json_array_append_new(dialog.data, json_pack("[ib]", port->port, port->published));
	}
	dialog_open(model->app, &dialog);
}

void menu_offer_port(struct model *model, int port)
{
	const struct keymap *keymap = &model->app->settings->keymap;
	scoped_buffer keys = { 0 };

	key_add_name(&keys, keymap->prefix);
	buffer_add_text(&keys, " then ");
	keymap_add_names(&keys, keymap, ACT_PORTS);
	app_say(model->app, LOOK_STRONG, "The jail listens on port %d. To publish it: %s", port,
		keys.data);
}
