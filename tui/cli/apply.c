#include "core/review/export.h"
#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/session/client.h"
#include "core/util/progress.h"
#include "tui/cli/apply_branch.h"
#include "tui/cli/output.h"
#include "tui/cli/selection.h"
#include "tui/cli/work.h"

struct application {
	struct export export;
	struct selection selection;
	struct marks marks;
	struct strlist held, rejected;
	struct strlist choices; /* What the hunks that go in part point at. */
	struct digest of_all, of_selected;
};

static void application_free(struct application *application)
{
	marks_free(&application->marks);
	export_free(&application->export);
	selection_free(&application->selection);
	strlist_free(&application->held);
	strlist_free(&application->rejected);
	strlist_free(&application->choices);
}

static bool is_held(const struct application *application, const struct change *change)
{
	return change && change->flags & FLAGS_HELD &&
	       !table_has(&application->selection.exact, change->path);
}

static void note_held(struct application *application, const struct change *change)
{
	scoped_buffer line = { 0 };

	buffer_printf(&line, "%s (", change->path);
	flags_add_names(&line, change->flags & FLAGS_HELD);
	buffer_printf(&line, "%s%s)", change->secret ? ": " : "",
		      change->secret ? change->secret : "");
	strlist_add(&application->held, line.data);
}

static const char *all_but_rejected(struct application *application, const struct hunk *hunk)
{
	char *letters;

	if (!hunk_is_rejected(hunk))
		return "y";
	strlist_adopt(&application->choices, letters = xstrdup(hunk->marks));
	for (char *at = letters; (at = strchr(at, '-'));)
		*at = 'y';
	return letters;
}

/* `other` is the other half of a move, or NULL. It holds this half back with it. */
static bool goes_in(struct application *application, const struct change *change,
		    const struct change *other)
{
	bool stays_as_source =
		other && change_status(change) == STATUS_DELETED && change_has_rejection(other);
	size_t rejected = 0;

	for (size_t i = 0; i < change->hunk_count; i++)
		rejected += hunk_is_rejected(&change->hunks[i]);
	if (rejected)
		strlist_adopt(&application->rejected,
			      xasprintf("%s, in %zu of %zu hunk%s", change->path, rejected,
					change->hunk_count, plural(change->hunk_count)));
	else if (stays_as_source)
		strlist_adopt(&application->rejected,
			      xasprintf("%s, with its move to %s", change->path, other->path));
	if (is_held(application, change) && change->hunk_count)
		note_held(application, change);
	return !stays_as_source && !is_held(application, change) && !is_held(application, other);
}

/* Naming a hunk takes its rejection back, until the export is undone. */
static int release_named(struct application *application, struct change *change, struct error *err)
{
	struct hunk *end = change->hunks + change->hunk_count;
	struct rejection *named;
	int result;

	for (struct hunk *hunk = change->hunks; hunk < end; hunk++)
		hunk->marks =
			selection_takes_hunk(&application->selection, hunk) ? hunk->marks : NULL;
	result = rejection_new(&named, change, application->export.review->overlay.session->dir,
			       err);
	if (named)
		json_array_append_new(application->export.released, rejection_to_json(named));
	rejection_free(named);
	for (struct hunk *hunk = change->hunks; hunk < end; hunk++)
		if (hunk_is_rejected(hunk))
			marks_set(&application->marks, hunk, 0, SIZE_MAX, '-');
	marks_restore(&application->marks, change);
	return result;
}

/* A file beside the workspace has no marks of its own, so one with rejected lines stays out whole.
 */
static int check_beside(struct application *application, struct change *change,
			enum selected *selected, struct error *err)
{
	const char *path;
	int is_rejected =
		application->selection.beside && *selected
			? marks_reject_other(&application->marks, change, OF_BESIDE, &path, err)
			: 0;

	if (is_rejected <= 0)
		return is_rejected;
	strlist_adopt(&application->rejected,
		      xasprintf(BESIDE_PREFIX "%s, which has what you rejected in %s", change->path,
				path));
	*selected = SELECTED_NOT;
	return 0;
}

static int choose(struct application *application, struct change *change,
		  const struct change *other, enum selected selected, struct error *err)
{
	struct hunk *end = change->hunks + change->hunk_count;
	bool takes_rest = selected && goes_in(application, change, other);

	if (release_named(application, change, err) < 0 ||
	    marks_record(&application->marks, change, err) < 0)
		return -1;
	for (struct hunk *hunk = change->hunks; hunk < end; hunk++)
		hunk->marks = selection_takes_hunk(&application->selection, hunk) ? "y"
			      : takes_rest ? all_but_rejected(application, hunk)
					   : NULL;
	return 0;
}

static int inspect(struct application *application, struct change *change, struct error *err)
{
	if (review_inspect(application->export.review, change, err) < 0)
		return -1;
	return application->selection.beside ? 0 : marks_attach(&application->marks, change, err);
}

static int add_change(struct application *application, struct change *change,
		      enum selected selected, struct error *err)
{
	struct review *review = application->export.review;
	struct change *other = change->other_half ? review_find(review, change->other_half) : NULL;
	int result = 0;

	if (other && !other->known) {
		result = inspect(application, other, err);
		change_close(other);
	}
	if (result == 0 && (result = inspect(application, change, err)) == 0 &&
	    (result = check_beside(application, change, &selected, err)) == 0 &&
	    (result = choose(application, change, other, selected, err)) == 0)
		result = export_add(&application->export, change, err);
	marks_restore(&application->marks, change);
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
		enum selected selected = selection_takes(&application->selection, change);

		progress_report("comparing files", i, review->count);
		if (!selected && !selection_missing_hunk(&application->selection) &&
		    (!expecting || change->ignored))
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
	for (size_t i = 0; i < application->rejected.count; i++)
		say("rejected: %s", application->rejected.items[i]);
	if (application->rejected.count)
		say("what you rejected was left out; to apply it, %sfirst run 'fumehood mark clear "
		    "PATH'",
		    application->selection.beside ? "" : "give its hunk id, or ");
	if (application->held.count || application->rejected.count)
		return EXIT_HELD;
	if (!export->paths.count)
		say("there is nothing to apply");
	return 0;
}

static int apply_files(const struct invocation *call, const struct session *session,
		       struct application *application, struct error *err)
{
	const char *expected = cli_value(call, "expect"), *unchanged;
	struct marks *marks = &application->marks;
	scoped_fd int lock = marks_lock(session, err);
	int result;

	if (lock < 0 ||
	    export_begin(&application->export, session, application->selection.beside,
			 client_record, err) < 0 ||
	    (application->selection.beside
		     ? marks_open_beside(marks, session, err)
		     : marks_open(marks, application->export.review, err)) < 0)
		return -1;
	unchanged = selection_check(&application->selection, application->export.review);
	if (unchanged)
		return error_set(err,
				 "the session has no change at %s, so nothing was changed; "
				 "'fumehood changes' lists them",
				 unchanged);
	if (gather(application, expected != NULL, err) < 0 ||
	    selection_check_hunks(&application->selection, err) < 0 ||
	    rejections_check_current(&marks->rejections, err) < 0 ||
	    marks_update_rejections(marks, err) < 0)
		return -1;
	if (expected && !text_equal(expected, application->of_all.hex) &&
	    (application->selection.hunks.count ||
	     !text_equal(expected, application->of_selected.hex)))
		return error_set(err, "the changes are not those of that digest, so nothing was "
				      "changed; read 'fumehood diff' again");
	for (size_t i = 0; i < application->export.conflicts.count; i++)
		say("conflict: %s", application->export.conflicts.items[i]);
	result = export_commit(&application->export, err);
	if (result > 0)
		say("%s", err->message);
	if (result >= 0 && marks_save(marks, err) < 0)
		say("warning: the marks were not updated: %s", err->message);
	return result < 0 ? -1 : report(application);
}

static int apply(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped(application_free) struct application application = { .export = EXPORT_INIT };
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
	if (cli_session(call, true, &session, err) < 0 || cli_verify_pack(session, err) < 0 ||
	    selection_read(&application.selection, call, session, err) < 0)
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
	.details =
		"Your own edits are merged in, and a conflict changes nothing. It exits 3 if it "
		"applied\n"
		"the rest but left out held changes, which go only by exact path or hunk id, or\n"
		"rejected ones, which go only by hunk id.",
	.options =
		(const struct cli_option[]){
			{ "all", 0, NULL, "everything that is not ignored, held or rejected" },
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
