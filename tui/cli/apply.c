#include "core/base/progress.h"
#include "core/review/export.h"
#include "core/review/flags.h"
#include "core/session/client.h"
#include "tui/cli/apply_branch.h"
#include "tui/cli/output.h"
#include "tui/cli/selection.h"
#include "tui/cli/work.h"

struct application {
	struct export export;
	struct selection selection;
	struct table hunks; /* Each id that was asked for, with a value once it is found. */
	struct strlist held;
	struct digest of_all, of_selected;
};

static void application_free(struct application *application)
{
	export_free(&application->export);
	selection_free(&application->selection);
	table_free(&application->hunks, NULL);
	strlist_free(&application->held);
}

static bool is_held(const struct application *application, const struct change *change)
{
	return change && change->flags & FLAGS_HELD && !application->hunks.count &&
	       !table_has(&application->selection.exact, change->path);
}

/* `other` is the other half of a move, or NULL. It holds this half back with it. */
static void choose(struct application *application, struct change *change,
		   const struct change *other, enum selected selected)
{
	bool held = is_held(application, change) || is_held(application, other);

	for (struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count; hunk++) {
		if (table_has(&application->hunks, hunk->id))
			table_put(&application->hunks, hunk->id, hunk->id);
		if (application->hunks.count ? table_has(&application->hunks, hunk->id)
					     : selected && !held)
			hunk->marks = "y";
	}
	if (is_held(application, change) && selected && change->hunk_count) {
		scoped_buffer line = { 0 };

		buffer_printf(&line, "%s (", change->path);
		flags_add_names(&line, change->flags & FLAGS_HELD);
		buffer_printf(&line, "%s%s)", change->secret ? ": " : "",
			      change->secret ? change->secret : "");
		strlist_add(&application->held, line.data);
	}
}

static const char *missing_hunk(const struct application *application)
{
	table_foreach(entry, &application->hunks)
		if (!entry->value)
			return entry->key;
	return NULL;
}

static int add_change(struct application *application, struct change *change,
		      enum selected selected, struct error *err)
{
	struct review *review = application->export.review;
	struct change *other = change->other_half ? review_find(review, change->other_half) : NULL;
	int result = 0;

	if (other && !other->known) {
		result = review_inspect(review, other, err);
		change_close(other);
	}
	if (result == 0 && (result = review_inspect(review, change, err)) == 0) {
		choose(application, change, other, selected);
		result = export_add(&application->export, change, err);
	}
	change_close(change);
	return result;
}

static int gather(struct application *application, bool expecting, struct error *err)
{
	const struct review *review = application->export.review;
	struct hasher *all = hasher_new(), *chosen = hasher_new();
	int result = 0;

	for (size_t i = 0; i < review->count && result == 0; i++) {
		struct change *change = &review->changes[i];
		enum selected selected = application->hunks.count
						 ? SELECTED_NOT
						 : selection_takes(&application->selection, change);

		progress_report("comparing files", i, review->count);
		if (!selected && !missing_hunk(application) && (!expecting || change->ignored))
			continue;
		result = add_change(application, change, selected, err);
		if (!change->ignored)
			review_digest_add(all, change);
		if (selected)
			review_digest_add(chosen, change);
		/* The digest of everything says nothing about an ignored file. */
		if (selected && change->ignored)
			hasher_add(all, "!", 1);
	}
	application->of_all = hasher_finish(all);
	application->of_selected = hasher_finish(chosen);
	return result;
}

static const char *outcome_for(const struct export *export, const char *path)
{
	const struct step *step = table_get(&export->transaction.by_path, path);

	if (step && !file_state_has_content(&step->after) && file_state_has_content(&step->before))
		return "deleted";
	return strlist_has(&export->merged, path) ? "merged " : "applied";
}

static int report(const struct application *application)
{
	const struct export *export = &application->export;

	for (size_t i = 0; i < export->paths.count; i++)
		print_line("%s %s%s", outcome_for(export, export->paths.items[i]),
			   application->selection.beside ? BESIDE_PREFIX : "",
			   export->paths.items[i]);
	for (size_t i = 0; i < export->notices.count; i++)
		say("%s", export->notices.items[i]);
	selection_report(&application->selection, export->review);
	for (size_t i = 0; i < application->held.count; i++)
		say("held: %s", application->held.items[i]);
	if (application->held.count)
		say("a held change goes only by its exact path or hunk id, once you have read it");
	else if (!export->paths.count)
		say("there is nothing to apply");
	return application->held.count ? EXIT_HELD : 0;
}

static int apply_files(const struct invocation *call, const struct session *session,
		       struct application *application, struct error *err)
{
	const char *expected = cli_value(call, "expect"), *unchanged;
	int result;

	if (export_begin(&application->export, session, application->selection.beside,
			 client_record, err) < 0)
		return -1;
	unchanged = selection_check(&application->selection, application->export.review);
	if (unchanged)
		return error_set(err,
				 "the session has no change at %s, so nothing was changed; "
				 "'fumehood changes' lists them",
				 unchanged);
	if (gather(application, expected != NULL, err) < 0)
		return -1;
	if (missing_hunk(application))
		return error_set(err,
				 "there is no hunk %s now, so nothing was changed; 'fumehood "
				 "changes' lists the ids",
				 missing_hunk(application));
	if (expected && !text_equal(expected, application->of_all.hex) &&
	    (application->hunks.count || !text_equal(expected, application->of_selected.hex)))
		return error_set(err, "the changes are not those of that digest, so nothing was "
				      "changed; read 'fumehood diff' again");
	for (size_t i = 0; i < application->export.conflicts.count; i++)
		say("conflict: %s", application->export.conflicts.items[i]);
	result = export_commit(&application->export, err);
	if (result > 0)
		say("%s", err->message);
	return result < 0 ? -1 : report(application);
}

static int apply(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped(application_free) struct application application = { .export = EXPORT_INIT };
	scoped_strlist ids = { 0 };
	bool by_hunk = cli_flag(call, "hunk"), by_branch = cli_flag(call, "branch");

	if (cli_flag(call, "all") + by_hunk + by_branch +
		    (call->operands.count && !by_hunk && !by_branch) !=
	    1)
		return cli_misuse(
			call, err,
			"say what to apply, in one way: --all, paths, --hunk or --branch");
	if (by_branch && cli_flag(call, "expect"))
		return cli_misuse(call, err,
				  "--expect is for files, and does not go with --branch");
	if (!by_branch && cli_flag(call, "from"))
		return cli_misuse(call, err, "--from goes with --branch");
	cli_values(call, "hunk", &ids);
	if (by_hunk)
		strlist_extend(&ids, &call->operands);
	for (size_t i = 0; i < ids.count; i++)
		table_put(&application.hunks, ids.items[i], NULL);
	if (cli_session(call, true, &session, err) < 0 ||
	    (!by_hunk && selection_read(&application.selection, call, session, err) < 0))
		return -1;
	mention_if_behind(session);
	return by_branch ? apply_branch(session, cli_value(call, "branch"), cli_value(call, "from"),
					&application.selection.paths, err)
			 : apply_files(call, session, &application, err);
}

const struct subcommand command_apply = {
	.name = "apply",
	.usage = "(--all | PATH... | --hunk ID... | --branch NAME [--from REF]) [--expect DIGEST]",
	.summary = "Export changes to the workspace",
	.details = "Your own edits are merged in, and a conflict changes nothing. It exits 3 if it "
		   "applied\n"
		   "the rest but left held changes, which go only by exact path or hunk id.",
	.options =
		(const struct cli_option[]){
			{ "all", 0, NULL, "everything that is neither ignored nor held" },
			{ "hunk", 0, "ID", "these hunks, as 'changes' lists them" },
			{ "branch", 0, "NAME", "the jail's commits, as a new branch" },
			{ "from", 0, "REF",
			  "with --branch: a branch, stash or worktree of the jail" },
			{ "expect", 0, "DIGEST",
			  "only if the changes are still what 'diff' printed" },
			{ 0 },
		},
	.operands_max = SIZE_MAX,
	.packs = PACKS_WITH_CLONE,
	.run = apply,
};
