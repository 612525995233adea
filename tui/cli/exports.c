/* The commands that list the exports to a workspace, and undo the last one. */
#include "core/event/journal.h"
#include "core/review/receipt.h"
#include "core/session/undo.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/hash.h"
#include "core/util/table.h"
#include "tui/cli/command.h"

struct receipt_listing {
	bool as_json;
	size_t count;
	struct table *seen;
};

static void print_list(const char *label, const struct strlist *list, const json_t *lines)
{
	for (size_t i = 0; i < list->count; i++)
		print_line("  %-8s %s%s", i ? "" : label, list->items[i],
			   json_object_get(lines, list->items[i]) ? " (some lines only)" : "");
}

static void print_receipt(void *context, const struct journal_event *receipt)
{
	struct receipt_listing *listing = context;
	const struct chain_state *journal = &receipt->export.journal;
	char time[32];
	const char *transaction = receipt->export.transaction;

	/* An export that was recovered after a crash may have written two receipts. */
	if (*transaction && table_put(listing->seen, transaction, listing))
		return;
	listing->count++;
	if (listing->as_json) {
		print_json(receipt->json);
		return;
	}
	print_line("%.19sZ  %s of session %s, by %s", clock_format(time, receipt->time),
		   journal_event_name(receipt), receipt->export.session,
		   *receipt->export.approver ? receipt->export.approver : "an unknown user");
	if (*receipt->export.branch)
		print_line("  branch   %s, at %s", receipt->export.branch, receipt->export.commit);
	print_list("files", &receipt->export.paths, NULL);
	print_list("hunks", &receipt->export.hunks, receipt->export.lines);
	print_list("policy", &receipt->export.policies, NULL);
	if (*journal->hash)
		print_line("  journal  %s, at event %jd%s", journal->hash, (intmax_t)journal->seq,
			   journal->intact ? "" : ", where its chain was BROKEN");
	if (*receipt->export.pack)
		print_line("  pack     %s", receipt->export.pack);
}

static int list_events(struct receipt_listing *listing, const struct session *session,
		       struct error *err)
{
	scoped_journal_walk walk = journal_walk(session->dir, err);

	while (journal_step(&walk)) {
		if (walk.event->type != EVENT_APPLY && walk.event->type != EVENT_UNDO)
			continue;
		field_set_text(walk.event->json, "session", session->id);
		schema_set_text(&walk.event->export.session, session->id);
		print_receipt(listing, walk.event);
	}
	return walk.result;
}

static int receipts(struct invocation *call, struct error *err)
{
	scoped_table seen = { 0 };
	struct receipt_listing listing = { .as_json = cli_flag(call, "json"), .seen = &seen };
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);
	scoped_session *session = NULL;

	if (cli_flag(call, "session")
		    ? cli_session(call, false, &session, err) < 0 ||
			      list_events(&listing, session, err) < 0
		    : !workspace || receipts_read(workspace, print_receipt, &listing, err) < 0)
		return -1;
	if (!listing.count && !listing.as_json)
		say("nothing has been exported");
	return 0;
}

const struct subcommand command_receipts = {
	.name = "receipts",
	.usage = "[--json]",
	.summary = "List who approved which hunks, under which policy and journal hash",
	.details = "Without -s, it lists every export to the workspace, also of sessions that are "
		   "gone.",
	.options = OPTIONS(OPTION_JSON),
	.flags = READS_PACK,
	.run = receipts,
};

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

	if (result < 0)
		return -1;
	if (result > 0)
		say("%s", err->message);
	for (size_t i = 0; i < paths.count; i++)
		print_line("took back %s", paths.items[i]);
	say_each("", &notices);
	return 0;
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
