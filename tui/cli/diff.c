#include "tui/cli/diff.h"

#include "core/review/branch.h"
#include "core/review/provenance.h"
#include "core/util/file.h"
#include "core/util/progress.h"
#include "tui/cli/changes.h"
#include "tui/cli/patch_view.h"
#include "tui/cli/rounds.h"
#include "tui/cli/selection.h"

int print_patch(struct change *change, const struct overlay *overlay, struct error *err)
{
	int result =
		change_open(change, overlay, err) < 0 ? -1 : patch_view_print(change, overlay, err);

	change_close(change);
	return result;
}

/* Prints the difference between what the user saw of an open change, and the jail's file. */
static int write_news(struct round *round, const struct change *change, struct error *err)
{
	const struct overlay *overlay = &round->looks.review->overlay;
	const struct news *news = looks_compare(&round->looks, change);
	scoped_change difference = { 0 };

	if (!round_count(round, change))
		return 0;
	for (size_t i = 0; i < news->withdrawal_count; i++)
		if (news->withdrawals[i].sign == '!')
			say("%s: %s", change->path, news->withdrawals[i].text);
	if (change->whole && !news_have_line(news, true))
		return 0;
	return news_open_difference(&difference, news, change, overlay, err) < 0
		       ? -1
		       : patch_view_print(&difference, overlay, err);
}

static int print_and_record(struct round *round, struct change *change, bool only_new,
			    struct error *err)
{
	const struct overlay *overlay = &round->looks.review->overlay;
	int result = change_open(change, overlay, err);

	if (result == 0 && only_new)
		result = write_news(round, change, err);
	else if (result == 0)
		result = patch_view_print(change, overlay, err);
	if (result == 0)
		round_record(round, change);
	change_close(change);
	return result;
}

/* A whole diff shows by their absence that these files are no longer changed. */
static int print_withdrawn(struct round *round, struct selection *selection, bool only_new,
			   struct error *err)
{
	struct change *files = NULL;
	size_t count = 0;
	int result = 0;

	if (only_new || round->is_recorded)
		looks_list_withdrawn(&round->looks, &files, &count);
	for (size_t i = 0; i < count && result == 0; i++)
		if (selection_matches(selection, &files[i]) &&
		    !review_find(round->looks.review, files[i].path))
			result = print_and_record(round, &files[i], only_new, err);
	changes_free(files, count);
	return result;
}

/* Replaces the review's changes with those that one command made. */
static int narrow_to_command(struct invocation *call, struct review *review, struct error *err)
{
	scoped_all_checkpoints provenance = { 0 };
	scoped_event *event = NULL;
	int64_t seq;

	if (cli_number(call, "--command", cli_value(call, "command"), &seq, err) < 0 ||
	    checkpoints_read_all(&provenance, review->overlay.session, err) < 0)
		return -1;
	while (review->count)
		change_free(&review->changes[--review->count]);
	free(review->changes);
	review->changes = NULL;
	strlist_free(&review->warnings);
	provenance_changes(&review->changes, &review->count, &provenance, seq);
	changes_sort(review->changes, review->count);
	event = journal_find(review->overlay.session->dir, seq, err);
	if (!event || event->type != EVENT_EXEC)
		return error_set(
			err,
			"event %jd is not a command; 'fumehood checkpoints' lists those that "
			"changed files",
			(intmax_t)seq);
	if (!review->count)
		say("no checkpoint has a change by command %jd; 'fumehood checkpoints' lists the "
		    "commands",
		    (intmax_t)seq);
	return 0;
}

static int print_all(struct review *review, struct selection *selection, struct round *round,
		     bool only_new, struct digest *digest, struct error *err)
{
	struct hasher *hasher = hasher_new();
	int result = 0;

	for (size_t i = 0; i < review->count && result == 0; i++) {
		progress_report("comparing files", i, review->count);
		if (selection_matches(selection, &review->changes[i]) == SELECTED_NOT)
			continue;
		result = print_and_record(round, &review->changes[i], only_new, err);
		review_digest_add(hasher, &review->changes[i]);
	}
	*digest = hasher_finish(hasher);
	return result < 0 ? -1 : print_withdrawn(round, selection, only_new, err);
}

/* Prints the patch of each commit, oldest first, like `git log -p --reverse`. */
static int print_branch(struct review *review, struct selection *selection, const char *from,
			struct error *err)
{
	scoped_work work = { 0 };
	scoped_branch branch = { 0 };

	work_open(&work, review);
	if (branch_open(&branch, review, &work, from, NULL, err) < 0)
		return -1;
	for (size_t i = 0; i < branch.count; i++) {
		const struct branch_commit *commit = &branch.commits[i];

		print_line("commit %s %s", commit->id, commit->subject);
		for (size_t j = 0; j < commit->submodules.count; j++)
			print_line("submodule %s", commit->submodules.items[j]);
		for (size_t j = 0; j < commit->count; j++)
			if (selection_matches(selection, &commit->changes[j]) &&
			    print_patch(&commit->changes[j], &review->overlay, err) < 0)
				return -1;
	}
	if (!branch.count)
		say("the workspace has all of %s already", from);
	return 0;
}

static bool is_on_host(const struct review *review, const char *path)
{
	const struct overlay *overlay = overlay_holding(&review->overlay, &path);

	return file_stat_beneath(overlay->workspace, path, &(struct stat){ 0 }) == 0;
}

static int diff(struct invocation *call, struct error *err)
{
	scoped_review *review = NULL;
	scoped_selection selection = { 0 };
	scoped(timeline_free) struct timeline timeline = { 0 };
	scoped_round round = { 0 };
	bool only_new = cli_flag(call, "new"), is_plain;
	const char *unchanged;
	struct digest digest;

	if (cli_open_session(call, false, err) < 0)
		return -1;
	follow_other_sessions(call->session, true);
	if (selection_read(&selection, call, err) < 0 ||
	    (selection.beside ? review_open_beside(&review, call->session, selection.beside, err)
			      : review_open(&review, call->session, err)) < 0 ||
	    (cli_flag(call, "command") && narrow_to_command(call, review, err) < 0))
		return -1;
	is_plain = !selection.beside && !cli_flag(call, "command") && !cli_flag(call, "from");
	if (!is_plain && (only_new || cli_flag(call, "seen")))
		return cli_usage_error(call, err,
				       "--new and --seen are about the workspace's files, so they "
				       "cannot go with --command, --from or a path beside it");
	if (only_new && timeline_load(&timeline, call->session->dir, err) < 0)
		say("warning: %s", err->message);
	/* Nobody may be reading a pipe or a file. */
	round.is_recorded = is_plain && (cli_flag(call, "seen") || isatty(STDOUT_FILENO));
	round_open(&round, review, only_new ? &timeline : NULL);
	if (cli_flag(call, "from"))
		return print_branch(review, &selection, cli_value(call, "from"), err);
	unchanged = selection_check(&selection, review);
	if (unchanged && !only_new && !is_on_host(review, unchanged))
		return error_set(err, "neither the workspace nor the session's changes have %s",
				 unchanged);
	if (print_all(review, &selection, &round, only_new, &digest, err) < 0)
		return -1;
	if (unchanged)
		say("the session has no change at %s", unchanged);
	selection_report(&selection, review);
	if (only_new)
		round_report(&round);
	else if (review->count > selection.skipped && !cli_flag(call, "command"))
		say("digest %s", digest.hex);
	return 0;
}

const struct subcommand command_diff = {
	.name = "diff",
	.usage = "[--new] [--seen] [--command SEQ | --from REF] [PATH...]",
	.summary = "Print the changes as a patch that 'git apply' takes",
	.details = "Ignored files are left out unless they are named. The digest of what was "
		   "printed,\n"
		   "for 'apply --expect', goes to stderr.",
	.options = OPTIONS(
		{ "new", 0, NULL, "only what has changed since your last look" },
		{ "seen", 0, NULL, "count this as a look, even if it goes to a pipe or a file" },
		{ "command", 0, "SEQ", "only what that command changed" },
		{ "from", 0, "REF", "what 'apply --branch --from REF' would bring, by commit" }),
	.operands_max = SIZE_MAX,
	.flags = COMPARES_PACK | NEEDS_WORKSPACE,
	.run = diff,
};
