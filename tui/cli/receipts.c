#include "core/event/journal.h"
#include "core/review/receipt.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/table.h"
#include "tui/cli/command.h"

struct receipt_listing {
	bool as_json;
	size_t count;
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
	const struct chain_state *journal = &receipt->export.journal;
	char time[32];
	const char *transaction = receipt->export.transaction;

	/* An export that was recovered after a crash may have written two receipts. */
	if (*transaction && table_put(&listing->seen, transaction, listing))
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

static int list_session(struct receipt_listing *listing, const struct invocation *call,
			struct error *err)
{
	scoped_session *session = NULL;

	return cli_session(call, false, &session, err) < 0 ? -1
							   : list_events(listing, session, err);
}

static int receipts(struct invocation *call, struct error *err)
{
	struct receipt_listing listing = { .as_json = cli_flag(call, "json") };
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);
	int result = cli_flag(call, "session") ? list_session(&listing, call, err)
		     : workspace ? receipts_read(workspace, print_receipt, &listing, err)
				 : -1;

	if (result == 0 && !listing.count && !listing.as_json)
		say("nothing has been exported");
	table_free(&listing.seen, NULL);
	return result;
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
