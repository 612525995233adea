#include "core/review/revert.h"
#include "core/session/view.h"
#include "core/util/progress.h"
#include "tui/cli/selection.h"

static int add_change(struct revert *revert, struct change *change, struct selection *selection,
		      bool is_selected, enum revert_scope scope, struct error *err)
{
	scoped_free enum revert_scope *scopes = NULL;

	if (revert_open_change(revert, change, err) < 0)
		return -1;
	scopes = xcalloc(change->hunk_count + 1, sizeof(*scopes));
	for (size_t i = 0; i < change->hunk_count; i++)
		if (selection_matches_hunk(selection, &change->hunks[i]) || is_selected)
			scopes[i] = scope;
	return revert_add(revert, change, scopes, err);
}

static int add_selected(struct revert *revert, struct selection *selection, bool only_rejected,
			struct error *err)
{
	const struct review *review = revert->review;
	const char *unchanged = selection_check(selection, review);
	int result = 0;

	if (unchanged)
		return error_set(err,
				 "the session has no change at %s, so nothing was reverted; "
				 "'fumehood changes' lists them, and a hunk's id needs --hunk",
				 unchanged);
	for (size_t i = 0; i < review->count && result == 0; i++) {
		struct change *change = &review->changes[i];
		bool is_selected = only_rejected ? revert_may_be_rejected(&revert->marks, change)
						 : selection_matches(selection, change);

		progress_report("comparing files", i, review->count);
		if (is_selected || selection_missing_hunk(selection))
			result = add_change(revert, change, selection, is_selected,
					    only_rejected ? REVERT_REJECTED : REVERT_ALL, err);
		change_close(change);
	}
	return result < 0 ? -1 : selection_check_hunks(selection, err);
}

static int revert_changes(struct invocation *call, struct error *err)
{
	bool only_rejected = cli_flag(call, "rejected");
	scoped_selection selection = { 0 };
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_revert revert = REVERT_INIT;
	const struct revert_event *done = &revert.event;
	int result;

	if (only_rejected == (call->operands.count || cli_flag(call, "hunk")))
		return cli_usage_error(call, err, "give one of --rejected, paths and --hunk");
	if (cli_open_session(call, true, err) < 0 || selection_read(&selection, call, err) < 0)
		return -1;
	if (selection.beside)
		return error_set(err,
				 "only changes in the workspace can be reverted; remove others "
				 "with 'fumehood exec' or 'fumehood resume'");
	if (view_open(&jail_fs, call->session, err) < 0 ||
	    revert_begin(&revert, &jail_fs, err) < 0 ||
	    add_selected(&revert, &selection, only_rejected, err) < 0)
		return -1;
	selection_report(&selection, revert.review);
	if (!done->hunks.count) {
		say("the jail has no %s change, so nothing was reverted",
		    only_rejected ? "rejected" : "such");
		return 0;
	}
	if ((result = revert_commit(&revert, err)) < 0)
		return -1;
	for (size_t i = 0; i < done->paths.count; i++)
		print_line("reverted %s", done->paths.items[i]);
	say_each("", &revert.notices);
	print_line("took %zu hunk%s out of the jail; 'fumehood rewind %jd' undoes that",
		   done->hunks.count, plural(done->hunks.count), (intmax_t)done->checkpoint);
	return result ? -1 : 0;
}

const struct subcommand command_revert = {
	.name = "revert",
	.usage = "(--rejected | PATH... | --hunk ID...)",
	.summary = "Take changes out of the jail",
	.details = "The assistant then no longer builds on them. It prints the checkpoint that "
		   "brings\nthem back. Your real workspace is not touched.",
	.options = OPTIONS({ "rejected", 0, NULL, "every rejected hunk and line" },
			   { "hunk", 0, "ID", "these hunks, as 'changes' lists them" }),
	.operands_max = SIZE_MAX,
	.flags = NEEDS_WORKSPACE | MARKS_USED,
	.run = revert_changes,
};
