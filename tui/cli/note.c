#include "core/event/journal.h"
#include "core/review/review.h"
#include "core/session/client.h"
#include "tui/cli/command.h"

static int find_hunk(struct note_event *about, const struct session *session, const char *id,
		     struct error *err)
{
	scoped_review *review = NULL;

	if (review_open(&review, session, err) < 0)
		return -1;
	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];

		if (change_open(change, &review->overlay, err) < 0)
			return -1;
		change_close(change);
		for (size_t j = 0; j < change->hunk_count; j++) {
			if (!text_equal(change->hunks[j].id, id))
				continue;
			schema_set_text(&about->hunk, id);
			schema_set_text(&about->path, change->path);
			return 0;
		}
	}
	return error_set(err, "there is no hunk %s now; 'fumehood changes' lists the ids", id);
}

static int note(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_event *draft = journal_event_copy(EVENT_OF(EVENT_NOTE)), *event = NULL;
	struct note_event *about = &draft->note;

	if (cli_flag(call, "event") == cli_flag(call, "hunk"))
		return cli_usage_error(call, err, "give either --event or --hunk");
	if ((cli_flag(call, "event") &&
	     cli_number(call, "--event", cli_value(call, "event"), &about->event, err) < 0) ||
	    cli_session(call, true, &session, err) < 0)
		return -1;
	if (cli_flag(call, "hunk") ? find_hunk(about, session, cli_value(call, "hunk"), err) < 0
				   : !(event = journal_find(session->dir, about->event, err)))
		return -1;
	return client_leave_note(session, *about, call->operands.items[0], err);
}

const struct subcommand command_note = {
	.name = "note",
	.usage = "(--event SEQ | --hunk ID) TEXT",
	.summary = "Leave a reviewer's note on an event or a hunk",
	.details = "It goes into the journal, and shows in replay, review, log and report.",
	.options = OPTIONS({ "event", 0, "SEQ", "that event, as 'log' numbers them" },
			   { "hunk", 0, "ID", "that hunk, as 'changes' lists them" }),
	.operands_min = 1,
	.operands_max = 1,
	.flags = COMPARES_PACK,
	.run = note,
};
