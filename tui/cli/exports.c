/* The commands that list the exports to a workspace, and undo the last one. */
#include "core/event/journal.h"
#include "core/review/receipt.h"
#include "core/session/undo.h"
#include "core/util/clock.h"
#include "core/util/hash.h"
#include "core/util/table.h"
#include "tui/cli/command.h"

struct receipt_listing {
	bool as_json, has_any;
	struct table seen;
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
	const struct export_event *export = &receipt->export;
	const struct chain_state *journal = &export->journal;
	char time[32];

	/* An export that was recovered after a crash may have written two receipts. */
	if (*export->transaction && table_put(&listing->seen, export->transaction, listing))
		return;
	listing->has_any = true;
	if (listing->as_json) {
		print_json(receipt->json);
		return;
	}
	print_line("%.19sZ  %s of session %s, by %s", clock_format(time, receipt->time),
		   journal_event_name(receipt), export->session,
		   *export->approver ? export->approver : "an unknown user");
	if (*export->branch)
		print_line("  branch   %s, at %s", export->branch, export->commit);
	else if (*export->commit)
		print_line("  commit   %s", export->commit);
	print_list("files", &export->paths, NULL);
	print_list("hunks", &export->hunks, export->lines);
	print_list("policy", &export->policies, NULL);
	if (*journal->hash)
		print_line("  journal  %s, at event %jd%s", journal->hash, (intmax_t)journal->seq,
			   journal->intact ? "" : ", where its chain was BROKEN");
	if (*export->pack)
		print_line("  pack     %s", export->pack);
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
	struct receipt_listing listing = { .as_json = cli_flag(call, "json") };
	bool has_failed =
		cli_flag(call, "session")
			? cli_open_session(call, false, err) < 0 ||
				  list_events(&listing, call->session, err) < 0
			: cli_find_workspace(call, err) < 0 ||
				  receipts_read(call->workspace, print_receipt, &listing, err) < 0;

	table_release(&listing.seen);
	if (!has_failed && !listing.has_any && !listing.as_json)
		say("nothing has been exported");
	return has_failed ? -1 : 0;
}

const struct subcommand command_receipts = {
	.name = "receipts",
	.summary = "List who approved which hunks, under which policy and journal hash",
	.details = "Without -s, it lists every export to the workspace, also of sessions that are "
		   "gone.",
	.options = OPTIONS(OPTION_JSON),
	.flags = READS_PACK,
	.run = receipts,
};

/* Keeps the exports that were not undone, in order. A recovered one may have two receipts. */
static void fold_receipt(void *active, const struct journal_event *receipt)
{
	const struct export_event *export = &receipt->export;
	scoped_free char *key =
		xasprintf("%s %s %jd", export->session, export->pack, (intmax_t) export->number);

	json_object_del(active, key);
	if (receipt->type == EVENT_APPLY && export->number)
		json_object_set(active, key, receipt->json);
}

/* The receipts list every export to the workspace, including packs and discarded sessions. */
static int open_last_exporter(struct invocation *call, struct error *err)
{
	scoped_json *active = json_object();
	const char *id = NULL, *pack = NULL, *key;
	json_t *receipt;

	if (cli_find_workspace(call, err) < 0)
		return -1;
	if (receipts_read(call->workspace, fold_receipt, active, err) < 0)
		return error_hint(err, "name the session with -s");
	json_object_foreach(active, key, receipt) {
		id = field_text(receipt, "session");
		pack = field_text(receipt, "pack");
	}
	if (!id)
		return 0;
	if (hash_is_digest(pack)
		    ? session_open_unpacked(&call->session, pack, call->workspace, err) < 0
		    : session_open(&call->session, id, err) < 0) {
		if (err->code != ENOENT)
			return error_wrap(err, "open session %s, which made the last export", id);
		return error_set(err,
				 "the last export cannot be undone, because its session %s has "
				 "been discarded; to undo an earlier one, name its session with -s",
				 id);
	}
	if (!text_equal(call->session->workspace, call->workspace))
		return error_set(err,
				 "the last export to this path was made by session %s, whose "
				 "workspace is now %s; to undo another, name its session with -s",
				 id, call->session->workspace);
	return 0;
}

static int undo(struct invocation *call, struct error *err)
{
	scoped_strlist paths = { 0 }, notices = { 0 };
	int result;

	if ((!cli_flag(call, "session") && open_last_exporter(call, err) < 0) ||
	    cli_open_session(call, true, err) < 0 ||
	    (result = undo_last_export(call->session, &paths, &notices, err)) < 0)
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
		"nothing if you have edited one of its files since. Repeat it to go further.\n"
		"A commit that 'apply --commit' made is taken back too, unless it has been pushed.",
	.flags = COMPARES_PACK | NEEDS_WORKSPACE | MARKS_USED,
	.run = undo,
};
