#include "tui/output/committing.h"

#include <stdio.h>
#include <termios.h>

#include "core/pack/verify.h"
#include "core/session/catch_up.h"
#include "core/session/client.h"
#include "tui/output/output.h"

static bool has_terminal(void)
{
	return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

static enum hook_choice confirm(const struct hook_changes *changes)
{
	char reply[64] = "";

	say_each("changed by the jail: ", &changes->lines);
	if (!has_terminal())
		return HOOKS_UNDECIDED;
	/* Nothing that was typed before the question may answer it. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	fputs("A commit would run this on your machine, outside the jail.\n", stderr);
	fputs(changes->runs_without_hooks ? "Run it, or cancel? [r/N] "
					  : "Run the hooks, skip all hooks, or cancel? [r/s/N] ",
	      stderr);
	if (!fgets(reply, sizeof(reply), stdin))
		clearerr(stdin);
	return *reply == 'r' ? HOOKS_RUN : *reply == 's' ? HOOKS_SKIP : HOOKS_UNDECIDED;
}

struct commit committing_new(const char *message, enum hook_choice hooks, bool with_edits)
{
	return (struct commit){ .options = { message, hooks, has_terminal(), with_edits,
					     confirm } };
}

int committing_plan(struct commit *commit, struct export *export, struct error *err)
{
	const struct session *session = export->review->overlay.session;
	scoped_free char *journal = NULL;

	if (export->conflicts.count)
		return 0;
	if (!export->paths.count)
		return error_set(err, "there is nothing to apply, so nothing was committed%s",
				 commit_is_pending(session)
					 ? "; 'fumehood apply --retry' commits the last export"
					 : "");
	journal = verify_journal_hash(session, err);
	return journal ? commit_plan(commit, export, journal, err) : -1;
}

int committing_run(struct commit *commit, const struct session *session, struct sync_lock *lock,
		   struct error *err)
{
	bool follows = catch_up_is_wanted(session);
	int result;

	output_clear_progress();
	fflush(stdout);
	/* A hook may start a session, to run tests in it. */
	sync_lock_admit_snapshots(lock);
	result = commit_run(commit, session, client_record, err);
	sync_lock_release(lock);
	if (result == 0 && follows)
		catch_up_run(session, &commit->notices);
	say_each("", &commit->notices);
	if (result == 0)
		print_line("committed %.10s on %s", commit->record.id,
			   branch_short_name(commit->record.branch));
	return result;
}

int committing_retry(struct commit *commit, const struct session *session, struct error *err)
{
	scoped_sync_lock lock = { 0 };

	return export_lock(&lock, session, client_record, err) < 0 ||
			       commit_plan_retry(commit, session, err) < 0
		       ? -1
		       : committing_run(commit, session, &lock, err);
}
