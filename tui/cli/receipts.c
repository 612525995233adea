#include "core/base/table.h"
#include "core/journal/journal.h"
#include "core/review/receipt.h"
#include "core/store/places.h"
#include "tui/cli/cli.h"
#include "tui/cli/output.h"

struct listing {
	bool as_json;
	size_t count;
	struct table seen;
};

static void print_list(const json_t *receipt, const char *label, const char *key)
{
	const json_t *list = json_object_get(receipt, key);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *item = json_string_value(json_array_get(list, i));

		print_line("  %-8s %s%s", i ? "" : label, item ? item : "",
			   item && json_object_get(json_object_get(receipt, "lines"), item)
				   ? " (some lines only)"
				   : "");
	}
}

static int print_receipt(void *context, const json_t *receipt, struct error *err UNUSED)
{
	struct listing *listing = context;
	const json_t *journal = json_object_get(receipt, "journal");
	const char *transaction = field_text(receipt, "transaction");

	/* An export that was recovered after a crash may have filed two. */
	if (*transaction && table_put(&listing->seen, transaction, listing))
		return 0;
	listing->count++;
	if (listing->as_json) {
		print_json(receipt);
		return 0;
	}
	print_line("%.19sZ  %s of session %s, by %s", field_text(receipt, "time"),
		   field_text(receipt, "type"), field_text(receipt, "session"),
		   *field_text(receipt, "approver") ? field_text(receipt, "approver")
						    : "someone unrecorded");
	if (*field_text(receipt, "branch"))
		print_line("  branch   %s, at %s", field_text(receipt, "branch"),
			   field_text(receipt, "commit"));
	print_list(receipt, "files", "paths");
	print_list(receipt, "hunks", "hunks");
	print_list(receipt, "policy", "policies");
	if (journal)
		print_line("  journal  %s, at event %jd%s", field_text(journal, "hash"),
			   (intmax_t)field_number(journal, "seq"),
			   field_flag(journal, "intact") ? "" : ", where its chain was BROKEN");
	if (*field_text(receipt, "pack"))
		print_line("  pack     %s", field_text(receipt, "pack"));
	return 0;
}

static int list_events(struct listing *listing, const struct session *session, struct error *err)
{
	scoped_journal_walk walk = journal_walk(session->dir, err);

	while (journal_step(&walk)) {
		if (!field_is(walk.event, "type", "apply") && !field_is(walk.event, "type", "undo"))
			continue;
		field_set_text(walk.event, "session", session->id);
		print_receipt(listing, walk.event, err);
	}
	return walk.result;
}

static int list_session(struct listing *listing, const struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;

	return cli_session(call, false, &session, err) < 0 ? -1
							   : list_events(listing, session, err);
}

static int receipts(struct invocation *call, struct error *err)
{
	struct listing listing = { .as_json = cli_flag(call, "json") };
	scoped_free char *workspace = place_workspace(cli_value(call, "workspace"), err);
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
	.options = (const struct cli_option[]){ OPTION_JSON, { 0 } },
	.packs = PACKS_ALONE,
	.run = receipts,
};
