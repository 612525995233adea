/* Finds the session that -s and -C select, and prepares it as the command's flags require. */
#include "core/pack/unpacked.h"
#include "core/session/migrate.h"
#include "core/session/recovery.h"
#include "core/store/directories.h"
#include "core/store/relocation.h"
#include "core/util/clock.h"
#include "tui/cli/command.h"

int cli_use_session(const struct invocation *call, bool changing, struct session *session,
		    struct error *err)
{
	unsigned int flags = call->command->flags;
	scoped_free char *recovered = NULL;

	if (flags & NEEDS_WORKSPACE && session_check_workspace(session, err) < 0)
		return -1;
	/* A session that cannot be recovered can still be discarded. */
	if (flags & SKIPS_RECOVERY)
		return 0;
	if (changing)
		say("using session %s%s%s%s", session->id, session->name ? " (" : "",
		    session->name ? session->name : "", session->name ? ")" : "");
	if (session->pack)
		return 0;
	if (flags & MARKS_USED || (flags & MARKS_USED_IF_RUNNING && session_is_running(session)))
		session_set_used(session, clock_now());
	if (recovery_run(session, &recovered, err) < 0)
		return -1;
	if (recovered)
		say("%s", recovered);
	/* A failed migration, as when the workspace is gone, still leaves the journal readable. */
	return migrate_session(session, err) < 0 && flags & NEEDS_WORKSPACE ? -1 : 0;
}

int cli_verify_pack(const struct session *session, struct error *err)
{
	scoped_verification found = { 0 };
	scoped_free char *summary = NULL;

	if (!session->pack)
		return 0;
	if (verify_session(&found, session, err) < 0)
		return -1;
	summary = verification_summary(&found);
	if (found.problem)
		return error_set(err,
				 "the pack's unpacked copy %s; 'fumehood discard' removes the copy",
				 summary);
	say("the pack %s", summary);
	return 0;
}

/* Giving both -s and -C declares that directory to be the session's workspace. */
static int attach_to_workspace(struct session **session, const char *workspace, struct error *err)
{
	scoped_session *stranded = NULL;
	scoped_strlist notes = { 0 };
	int result;

	if (text_equal((*session)->workspace, workspace) &&
	    session_check_workspace(*session, err) == 0)
		return 0;
	stranded = *session;
	*session = NULL;
	result = relocation_attach(stranded, workspace, &notes, err);
	say_each("", &notes);
	return result < 0 ? -1 : session_open(session, stranded->id, err);
}

int cli_session(const struct invocation *call, bool changing, struct session **out,
		struct error *err)
{
	const char *selector = cli_value(call, "session");
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);
	bool is_placed = cli_flag(call, "workspace");
	unsigned int flags = call->command->flags;

	if (!workspace && (!selector || is_placed))
		return -1;
	if (cli_names_pack(call) && !(flags & (READS_PACK | COMPARES_PACK)))
		return error_set(err,
				 "%s does not work on a pack, which is only read and never run",
				 call->command->name);
	if (cli_names_pack(call))
		return unpacked_open(out, selector, flags & COMPARES_PACK ? workspace : NULL,
				     is_placed, err) < 0
			       ? -1
			       : cli_use_session(call, changing, *out, err);
	if (flags & OPENS_DAMAGED && session_open_damaged(out, selector))
		return 0;
	if (!selector)
		session_await_starts(workspace);
	if (session_find(out, selector, workspace ? workspace : "", changing, err) < 0 ||
	    (selector && is_placed && flags & NEEDS_WORKSPACE &&
	     attach_to_workspace(out, workspace, err) < 0))
		return -1;
	return cli_use_session(call, changing, *out, err);
}
