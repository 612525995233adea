#include "core/review/receipt.h"

#include <sys/utsname.h>

#include "core/event/chain.h"
#include "core/git/settings.h"
#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/account.h"
#include "core/util/clock.h"
#include "core/util/path.h"
#include "core/util/table.h"
#include "core/workspace/sync_others.h"

char *receipt_person(const struct session *session)
{
	const char *workspace = session->lacks_workspace ? NULL : session->workspace;
	scoped_git_settings settings = { 0 };
	scoped_free char *name = NULL, *email = NULL;
	struct error unused;
	const char *user = account_own()->name;
	struct buffer person = { 0 };
	struct utsname machine;

	git_settings_load(&settings, workspace, &unused);
	name = git_settings_get(&settings, "user.name");
	email = git_settings_get(&settings, "user.email");
	uname(&machine);
	if (name)
		buffer_printf(&person, "%s ", name);
	if (email)
		buffer_printf(&person, "<%s> ", email);
	buffer_add_text(&person, name || email ? "(" : "");
	if (user)
		buffer_add_text(&person, user);
	else
		buffer_printf(&person, "uid %u", getuid());
	buffer_printf(&person, " on %s%s", machine.nodename, name || email ? ")" : "");
	return buffer_take(&person);
}

static bool has_changed(const struct export_event *export, const struct session *part)
{
	for (size_t i = 0; i < export->paths.count; i++)
		if (path_beneath(export->paths.items[i], part->prefix))
			return true;
	return export->repository && path_beneath(export->repository, part->prefix);
}

/* A directory's copy of a receipt has the paths as they are seen from there. */
static int save(const struct journal_event *given, const struct session *directory,
		struct error *err)
{
	scoped_fd int dir = directory_open_workspace_state(directory->workspace, err);
	struct journal_event receipt = *given;
	scoped_strlist paths = { 0 };
	scoped_json *line = NULL;
	struct error unused;

	for (size_t i = 0; directory->parent && i < receipt.export.paths.count; i++) {
		scoped_free char *joined =
			path_join(directory->parent->workspace, receipt.export.paths.items[i]);
		scoped_free char *absolute = path_normalise(joined);

		strlist_adopt(&paths, path_relative(absolute, directory->workspace));
	}
	if (directory->parent) {
		receipt.export.paths = paths;
		receipt.export.workspace = directory->workspace;
	}
	line = journal_event_to_json(&receipt);
	/* Without that, others treat the export as partial, which loses nothing. */
	if (receipt.type == EVENT_APPLY && !directory->pack && !receipt.export.beside)
		sync_others_describe_export(line, directory, &unused);
	return dir < 0 ? -1 : json_log_add(dir, RECEIPTS_LOG, line, err);
}

int receipt_file(const struct session *session, struct journal_event *event, struct error *err)
{
	scoped_free char *person = receipt_person(session);
	scoped_chain chain = { 0 };
	struct journal_event receipt;

	if (chain_follow(&chain, session->dir, err) < 0)
		return -1;
	schema_set_text(&event->export.approver, person);
	schema_set_text(&event->export.workspace, session->workspace);
	schema_set_text(&event->export.pack, session->pack);
	strlist_extend(&event->export.profiles, &session->profiles);
	for (size_t i = 0; i < json_array_size(chain.policies); i++)
		strlist_add_once(&event->export.policies,
				 field_text(json_array_get(chain.policies, i), "sha256"));
	event->export.journal.seq = chain.events;
	event->export.journal.intact = !chain.problem;
	schema_set_text(&event->export.journal.hash, chain.head.hex);
	receipt = *event;
	receipt.time = clock_now();
	receipt.export.session = session->id;
	session_foreach_directory(each, session)
		if ((each == session || has_changed(&event->export, each)) &&
		    save(&receipt, each, err) < 0)
			return -1;
	return 0;
}

struct later_exports {
	const char *session;
	int64_t number;
	struct table paths; /* Of the export that is to be undone. */
	bool has_passed;    /* Its receipt has been read. */
	struct table found; /* From "SESSION NUMBER" to a path that both exports have. */
};

static void note_later(void *context, const struct journal_event *receipt)
{
	struct later_exports *self = context;
	const struct export_event *export = &receipt->export;
	scoped_free char *key = xasprintf("%s %jd", export->session, (intmax_t) export->number);

	/* A number is used again after an undo, so the last receipt with it counts. */
	if (text_equal(export->session, self->session)) {
		if (export->number == self->number) {
			self->has_passed = true;
			table_free(&self->found, free);
		}
		return;
	}
	if (!self->has_passed || *export->branch || *export->pack)
		return;
	free(table_remove(&self->found, key));
	for (size_t i = 0; receipt->type == EVENT_APPLY && i < export->paths.count; i++)
		if (table_has(&self->paths, export->paths.items[i]))
			free(table_put(&self->found, key, xstrdup(export->paths.items[i])));
}

static int check_undo_in(const struct session *directory, const struct export_event *applied,
			 struct error *err)
{
	const struct strlist *paths = &applied->paths;
	struct later_exports later = { directory->id, .number = applied->number };
	struct error unused;
	int result;

	for (size_t i = 0; i < paths->count; i++) {
		const char *inner;

		if (part_locate(session_whole(directory), paths->items[i], &inner) == directory)
			table_put(&later.paths, inner, NULL);
	}
	if (!later.paths.count)
		return 0;
	result = receipts_read(directory->workspace, note_later, &later, err);
	table_foreach(entry, &later.found) {
		scoped_free char *id = xstrndup(entry->key, strcspn(entry->key, " "));
		scoped_free char *path = part_path(directory, entry->value);
		scoped_session *other = NULL;

		if (session_is_id(id) && session_open(&other, id, &unused) == 0)
			result = error_set(err,
					   "session %s applied %s later, so nothing was undone; "
					   "first run 'fumehood undo -s %s'",
					   other->name ?: id, path, id);
	}
	table_free(&later.paths, NULL);
	table_free(&later.found, free);
	return result;
}

int receipts_check_undo(const struct session *session, const struct export_event *applied,
			struct error *err)
{
	session_foreach_directory(each, session)
		if (check_undo_in(each, applied, err) < 0)
			return -1;
	return 0;
}
