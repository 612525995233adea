#include "tui/cli/discard.h"

#include "core/session/gc.h"
#include "core/util/escape.h"
#include "tui/cli/command.h"

char *discard_describe(const struct strlist *losses)
{
	struct buffer text = { 0 };

	for (size_t i = 0; i < losses->count; i++)
		buffer_printf(&text, "%s%s", i ? ", and " : "", losses->items[i]);
	return buffer_take(&text);
}

bool discard_ask(const struct session *session, const struct strlist *losses)
{
	char reply[16] = "";

	output_clear_progress();
	fprintf(stderr, "Session %s has:\n", session->id);
	for (size_t i = 0; i < losses->count; i++) {
		scoped_free char *loss = escape_text(losses->items[i]);

		fprintf(stderr, "  %s\n", loss);
	}
	fputs("Discard it? [y/N] ", stderr);
	return fgets(reply, sizeof(reply), stdin) && (*reply == 'y' || *reply == 'Y');
}

static int confirm(const struct session *session, struct error *err)
{
	scoped_strlist losses = { 0 };
	scoped_free char *text = NULL;

	gc_list_losses(session, &losses);
	if (!losses.count)
		return 0;
	if (isatty(STDIN_FILENO))
		return discard_ask(session, &losses)
			       ? 0
			       : error_set(err, "session %s is kept", session->id);
	text = discard_describe(&losses);
	return error_set(err, "session %s has %s; --yes discards it anyway", session->id, text);
}

static int discard(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;

	if (cli_session(call, true, &session, err) < 0 ||
	    (!cli_flag(call, "yes") && !session_is_running(session) && confirm(session, err) < 0) ||
	    gc_discard(session, err) < 0)
		return -1;
	say("discarded session %s", session->id);
	return 0;
}

const struct subcommand command_discard = {
	.name = "discard",
	.usage = "[--yes]",
	.summary = "Delete a session, with its changes and its journal",
	.options = OPTIONS(
		{ "yes", 'y', NULL, "do not ask, even if it has changes that are not applied" }),
	.flags = READS_PACK | OPENS_DAMAGED | SKIPS_RECOVERY,
	.run = discard,
};
