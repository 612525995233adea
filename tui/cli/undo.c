#include "core/session/undo.h"
#include "core/review/receipt.h"
#include "core/store/directories.h"
#include "core/util/hash.h"
#include "tui/cli/command.h"

/* The receipts of the exports that have not been undone, in order. */
struct active_exports {
	struct journal_event **items;
	size_t count;
};

static void active_exports_free(struct active_exports *active)
{
	while (active->count)
		journal_event_free(active->items[--active->count]);
	free(active->items);
}

static bool is_same_export(const struct export_event *a, const struct export_event *b)
{
	return text_equal(a->session, b->session) && text_equal(a->pack, b->pack) &&
	       a->number == b->number;
}

/* A recovered export may have written two receipts. */
static void fold_receipt(void *context, const struct journal_event *receipt)
{
	struct active_exports *active = context;
	size_t kept = 0;

	if (!receipt->export.number)
		return;
	for (size_t i = 0; i < active->count; i++)
		if (is_same_export(&active->items[i]->export, &receipt->export))
			journal_event_free(active->items[i]);
		else
			active->items[kept++] = active->items[i];
	active->count = kept;
	if (receipt->type == EVENT_APPLY)
		*array_push(active->items, active->count) = journal_event_copy(receipt);
}

static int open_exporter(struct session **out, const struct journal_event *receipt,
			 const char *workspace, struct error *err)
{
	const char *id = receipt->export.session, *pack = receipt->export.pack;

	if (hash_is_digest(pack) ? session_open_unpacked(out, pack, workspace, err) < 0
				 : session_open(out, id, err) < 0) {
		if (err->code != ENOENT)
			return error_wrap(err, "open session %s, which made the last export", id);
		return error_set(err,
				 "the last export cannot be undone, because its session %s has "
				 "been discarded; to undo an earlier one, name its session with -s",
				 id);
	}
	if (!text_equal((*out)->workspace, workspace))
		return error_set(err,
				 "the last export to this path was made by session %s, whose "
				 "workspace is now %s; to undo another, name its session with -s",
				 id, (*out)->workspace);
	return 0;
}

/* The receipts list every export to the workspace, including packs and discarded sessions. */
static int choose_session(const struct invocation *call, struct session **out, struct error *err)
{
	scoped_free char *workspace = NULL;
	scoped(active_exports_free) struct active_exports active = { 0 };

	if (cli_flag(call, "session"))
		return cli_session(call, true, out, err);
	if (!(workspace = directory_workspace(cli_value(call, "workspace"), err)))
		return -1;
	if (receipts_read(workspace, fold_receipt, &active, err) < 0)
		return error_hint(err, "name the session with -s");
	if (!active.count)
		return cli_session(call, true, out, err);
	return open_exporter(out, active.items[active.count - 1], workspace, err) < 0
		       ? -1
		       : cli_use_session(call, true, *out, err);
}

static int undo(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_strlist paths = { 0 }, notices = { 0 };
	int result = choose_session(call, &session, err) < 0
			     ? -1
			     : undo_last_export(session, &paths, &notices, err);

	if (result > 0)
		say("%s", err->message);
	for (size_t i = 0; result >= 0 && i < paths.count; i++)
		print_line("took back %s", paths.items[i]);
	for (size_t i = 0; result >= 0 && i < notices.count; i++)
		say("%s", notices.items[i]);
	return MIN(result, 0);
}

const struct subcommand command_undo = {
	.name = "undo",
	.summary = "Undo the last export",
	.details =
		"Without -s, that is the workspace's last, whichever session made it. It changes\n"
		"nothing if you have edited one of its files since. Repeat it to go further.",
	.flags = COMPARES_PACK | NEEDS_WORKSPACE | MARKS_USED,
	.run = undo,
};
