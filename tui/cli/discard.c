#include "core/session/upkeep.h"
#include "tui/cli/cli.h"
#include "tui/cli/output.h"

static int confirm(const struct session *session, struct error *err)
{
	size_t changes, ignored;
	scoped_free char *stake = NULL;
	char reply[16] = "";

	if (session->pack)
		stake = xstrdup(
			"any notes that you left on it, which the pack's file does not have");
	else if (upkeep_count_changes(session, &changes, &ignored, err) < 0)
		stake = xstrdup("files that could not be compared with the workspace");
	else if (changes + ignored)
		stake = xasprintf("%zu changed file%s not applied", changes + ignored,
				  changes + ignored == 1 ? " that is" : "s that are");
	else if (upkeep_has_commits(session))
		stake = xstrdup("commits or branches that were made inside");
	else
		return 0;
	if (!isatty(STDIN_FILENO))
		return error_set(err, "session %s has %s; --yes discards it anyway", session->id,
				 stake);
	output_clear_progress();
	fprintf(stderr, "Session %s has %s. Discard it? [y/N] ", session->id, stake);
	if (!fgets(reply, sizeof(reply), stdin) || (*reply != 'y' && *reply != 'Y'))
		return error_set(err, "session %s is kept", session->id);
	return 0;
}

static int discard(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;

	if (cli_session(call, true, &session, err) < 0 ||
	    (!cli_flag(call, "yes") && !session_is_running(session) && confirm(session, err) < 0) ||
	    upkeep_discard(session, err) < 0)
		return -1;
	say("discarded session %s", session->id);
	return 0;
}

const struct subcommand command_discard = {
	.name = "discard",
	.usage = "[--yes]",
	.summary = "Delete a session, with its changes and its journal",
	.options =
		(const struct cli_option[]){
			{ "yes", 'y', NULL,
			  "do not ask, even if it has changes that are not applied" },
			{ 0 },
		},
	.packs = PACKS_ALONE,
	.run = discard,
};
