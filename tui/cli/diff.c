#include "core/review/branch.h"
#include "core/review/patch.h"
#include "core/review/provenance.h"
#include "core/util/escape.h"
#include "core/util/file.h"
#include "core/util/progress.h"
#include "tui/cli/selection.h"

static void put_raw(void *context UNUSED, enum patch_part part UNUSED, const char *text,
		    size_t length)
{
	fwrite(text, 1, length, stdout);
}

static void put_shown(void *context UNUSED, enum patch_part part, const char *text, size_t length)
{
	static const char *const colours[] = { "1", "36", "", "31", "32", "" };
	const char *end = text + length - 1;
	scoped_buffer line = { 0 };

	for (const char *tab; (tab = memchr(text, '\t', (size_t)(end - text))); text = tab + 1) {
		escape_bytes(&line, text, (size_t)(tab - text));
		buffer_add_byte(&line, '\t');
	}
	escape_bytes(&line, text, (size_t)(end - text));
	output_clear_progress();
	if (output_has_colour())
		printf("\033[%sm%s\033[m\n", colours[part], buffer_text(&line));
	else
		puts(buffer_text(&line));
}

static int print_change(struct change *change, const struct overlay *overlay, struct error *err)
{
	bool shown = isatty(STDOUT_FILENO);
	const struct patch_sink sink = { shown ? put_shown : put_raw, NULL, .skip_binary = shown };
	int result = change_open(change, overlay, err) < 0
			     ? -1
			     : patch_write(change, overlay, &sink, err);

	change_close(change);
	return result;
}

/* Replaces the review's changes with those that one command made. */
static int narrow_to_command(struct invocation *call, struct review *review, struct error *err)
{
	scoped_checkpoints checkpoints = { 0 };
	scoped_event *event = NULL;
	int64_t seq;

	if (cli_number(call, "--command", cli_value(call, "command"), &seq, err) < 0 ||
	    checkpoints_read(&checkpoints, review->overlay.session, err) < 0)
		return -1;
	while (review->count)
		change_free(&review->changes[--review->count]);
	free(review->changes);
	review->changes = NULL;
	strlist_free(&review->warnings);
	provenance_changes(&review->changes, &review->count, &checkpoints, seq);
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

static int print_all(struct review *review, struct selection *selection, struct digest *digest,
		     struct error *err)
{
	struct hasher *hasher = hasher_new();
	int result = 0;

	for (size_t i = 0; i < review->count && result == 0; i++) {
		progress_report("comparing files", i, review->count);
		if (selection_matches(selection, &review->changes[i]) == SELECTED_NOT)
			continue;
		result = print_change(&review->changes[i], &review->overlay, err);
		review_digest_add(hasher, &review->changes[i]);
	}
	*digest = hasher_finish(hasher);
	return result;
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
			    print_change(&commit->changes[j], &review->overlay, err) < 0)
				return -1;
	}
	if (!branch.count)
		say("the workspace has all of %s already", from);
	return 0;
}

static int diff(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_review *review = NULL;
	scoped_selection selection = { 0 };
	const char *unchanged;
	struct digest digest;

	if (cli_session(call, false, &session, err) < 0 ||
	    selection_read(&selection, call, session, err) < 0 ||
	    (selection.beside ? review_open_beside(&review, session, selection.beside, err)
			      : review_open(&review, session, err)) < 0 ||
	    (cli_flag(call, "command") && narrow_to_command(call, review, err) < 0))
		return -1;
	if (cli_flag(call, "from"))
		return print_branch(review, &selection, cli_value(call, "from"), err);
	unchanged = selection_check(&selection, review);
	if (unchanged &&
	    file_stat_beneath(review->overlay.workspace, unchanged, &(struct stat){ 0 }) < 0)
		return error_set(err, "neither the workspace nor the session's changes have %s",
				 unchanged);
	if (print_all(review, &selection, &digest, err) < 0)
		return -1;
	if (unchanged)
		say("the session has no change at %s", unchanged);
	selection_report(&selection, review);
	if (review->count > selection.skipped && !cli_flag(call, "command"))
		say("digest %s", digest.hex);
	return 0;
}

const struct subcommand command_diff = {
	.name = "diff",
	.usage = "[--command SEQ | --from REF] [PATH...]",
	.summary = "Print the changes as a patch that 'git apply' takes",
	.details = "Ignored files are left out unless they are named. The digest of what was "
		   "printed,\n"
		   "for 'apply --expect', goes to stderr.",
	.options = OPTIONS(
		{ "command", 0, "SEQ", "only what that command changed" },
		{ "from", 0, "REF", "what 'apply --branch --from REF' would bring, by commit" }),
	.operands_max = SIZE_MAX,
	.flags = COMPARES_PACK | NEEDS_WORKSPACE,
	.run = diff,
};
