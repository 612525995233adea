/* The command that exports changes to the workspace, or commits to a new branch. */
#include "core/review/branch_export.h"
#include "core/review/export.h"
#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/review/tried.h"
#include "core/session/client.h"
#include "core/store/session.h"
#include "core/util/progress.h"
#include "core/workspace/sync_others.h"
#include "tui/cli/changes.h"
#include "tui/cli/selection.h"
#include "tui/output/committing.h"
#include "tui/output/format.h"
#include "tui/output/output.h"

static int explain_nothing_new(const struct branch *branch, const struct work *work,
			       const char *name, const char *from, struct error *err)
{
	for (size_t i = 0; !from && i < work->count; i++)
		if (work->items[i].tip)
			return error_set(
				err,
				"the jail's HEAD has nothing new; name its other work with --from, "
				"such as --from %s; 'fumehood changes' lists it",
				work->items[i].name);
	return error_set(err, "the workspace has %s already: 'git branch %s %.10s' names it",
			 from ? from : "the jail's HEAD", name, branch->tip);
}

/* Implements --branch. Held paths are exported only if `released` names them. */
static int apply_branch(const struct invocation *call, const struct strlist *released,
			struct error *err)
{
	const char *name = cli_value(call, "branch"), *from = cli_value(call, "from");
	scoped_sync_lock lock = { 0 };
	scoped_review *review = NULL;
	scoped_work work = { 0 };
	scoped_branch branch = { 0 };
	scoped_strlist held = { 0 };

	if (export_lock(&lock, call->session, client_record, err) < 0 ||
	    review_open(&review, call->session, err) < 0)
		return -1;
	work_open(&work, review);
	if (branch_open(&branch, review, &work, from, name, err) < 0)
		return -1;
	if (!branch.count)
		return explain_nothing_new(&branch, &work, name, from, err);
	if (branch_list_held(&held, &branch, released, err) < 0)
		return -1;
	say_each("held: ", &held);
	if (held.count)
		return error_set(err, "the commits have held changes, so no branch was made; to "
				      "export them anyway, add each of their paths to the command");
	if (branch_export(&branch, &work, name, client_record, err) < 0)
		return -1;
	print_commits(&branch, 0, "");
	print_line("branch %s is at %s, with %zu new commit%s", name, branch.tip, branch.count,
		   plural(branch.count));
	return 0;
}

struct apply_state {
	struct export export;
	struct commit commit;
	struct selection selection;
	struct marks marks;
	struct overlaps overlaps;
	struct strlist held, rejected;
	struct strlist choices;		   /* This owns the marks of partly applied hunks. */
	struct digest of_all, of_selected; /* --expect may give either. */
	bool by_marks;			   /* --accepted */
};

static void apply_state_free(struct apply_state *self)
{
	marks_free(&self->marks);
	export_free(&self->export);
	commit_free(&self->commit);
	selection_free(&self->selection);
	overlaps_free(&self->overlaps);
	strlist_free(&self->held);
	strlist_free(&self->rejected);
	strlist_free(&self->choices);
}

static bool is_held(const struct apply_state *self, const struct change *change)
{
	return change && change->flags & FLAGS_HELD &&
	       !table_has(&self->selection.exact, change->path);
}

static void note_held(struct apply_state *self, const struct change *change)
{
	scoped_buffer line = { 0 };

	buffer_printf(&line, "%s (", change->path);
	flags_add_names(&line, change->flags & FLAGS_HELD);
	buffer_printf(&line, "%s%s)", change->secret ? ": " : "",
		      change->secret ? change->secret : "");
	strlist_add(&self->held, line.data);
}

static const char *all_but_rejected(struct apply_state *self, const struct hunk *hunk)
{
	char *letters;

	if (!hunk_is_rejected(hunk))
		return "y";
	strlist_adopt(&self->choices, letters = xstrdup(hunk->marks));
	for (char *at = letters; (at = strchr(at, '-'));)
		*at = 'y';
	return letters;
}

/* `other` is the other half of a rename, or NULL. If it is held or rejected, so is this half. */
static bool is_exported(struct apply_state *self, const struct change *change,
			const struct change *other)
{
	bool stays_as_source =
		other && change_status(change) == CHANGE_DELETED && change_has_rejection(other);
	size_t rejected = 0;

	for (size_t i = 0; i < change->hunk_count; i++)
		rejected += hunk_is_rejected(&change->hunks[i]);
	if (rejected)
		strlist_adopt(&self->rejected,
			      xasprintf("%s, in %zu of %zu hunk%s", change->path, rejected,
					change->hunk_count, plural(change->hunk_count)));
	else if (stays_as_source)
		strlist_adopt(&self->rejected,
			      xasprintf("%s, with its move to %s", change->path, other->path));
	if (is_held(self, change) && change->hunk_count)
		note_held(self, change);
	return !stays_as_source && !is_held(self, change) && !is_held(self, other);
}

/* Naming a hunk clears its rejection, until the export is undone. */
static int release_named(struct apply_state *self, struct change *change, struct error *err)
{
	struct hunk *end = change->hunks + change->hunk_count;
	struct rejection *named;
	int result;

	for (struct hunk *hunk = change->hunks; hunk < end; hunk++)
		hunk->marks = selection_matches_hunk(&self->selection, hunk) ? hunk->marks : NULL;
	result = rejection_new(&named, change, self->export.review->overlay.session->dir, err);
	if (named)
		json_array_append_new(self->export.released, rejection_to_json(named));
	rejection_free(named);
	for (struct hunk *hunk = change->hunks; hunk < end; hunk++)
		if (hunk_is_rejected(hunk))
			marks_set(&self->marks, hunk, 0, SIZE_MAX, '-');
	marks_restore(&self->marks, change);
	return result;
}

/* A file beside the workspace has no marks, so one with rejected lines is skipped entirely. */
static int check_beside(struct apply_state *self, struct change *change, enum selected *selected,
			struct error *err)
{
	const char *path;
	int is_rejected = self->selection.beside && *selected
				  ? marks_reject_other(&self->marks, change, OF_BESIDE, &path, err)
				  : 0;

	if (is_rejected <= 0)
		return is_rejected;
	strlist_adopt(&self->rejected,
		      xasprintf(BESIDE_PREFIX "%s, which has what you rejected in %s", change->path,
				path));
	*selected = SELECTED_NOT;
	return 0;
}

static int choose_lines(struct apply_state *self, struct change *change, const struct change *other,
			enum selected selected, struct error *err)
{
	struct hunk *end = change->hunks + change->hunk_count;
	bool takes_rest = selected && is_exported(self, change, other);

	if (self->by_marks)
		return 0;
	if (release_named(self, change, err) < 0 || marks_record(&self->marks, change, err) < 0)
		return -1;
	for (struct hunk *hunk = change->hunks; hunk < end; hunk++)
		hunk->marks = selection_matches_hunk(&self->selection, hunk) ? "y"
			      : takes_rest ? all_but_rejected(self, hunk)
					   : NULL;
	return 0;
}

static int inspect(struct apply_state *self, struct change *change, struct error *err)
{
	if (review_inspect(self->export.review, change, err) < 0)
		return -1;
	return self->selection.beside ? 0 : marks_attach(&self->marks, change, err);
}

static int add_change(struct apply_state *self, struct change *change, enum selected selected,
		      struct error *err)
{
	struct review *review = self->export.review;
	struct change *other = change->other_half ? review_find(review, change->other_half) : NULL;
	int result = 0;

	if (other && !other->known) {
		result = inspect(self, other, err);
		change_close(other);
	}
	if (result == 0 && (result = inspect(self, change, err)) == 0 &&
	    (result = check_beside(self, change, &selected, err)) == 0 &&
	    (result = choose_lines(self, change, other, selected, err)) == 0)
		result = export_add(&self->export, change, err);
	marks_restore(&self->marks, change);
	change_close(change);
	return result;
}

static int add_changes(struct apply_state *self, bool expecting, struct error *err)
{
	const struct review *review = self->export.review;
	struct hasher *all = hasher_new(), *chosen = hasher_new();
	int result = 0;

	for (size_t i = 0; i < review->count && result == 0; i++) {
		struct change *change = &review->changes[i];
		enum selected selected =
			self->by_marks ? SELECTED_NOT : selection_matches(&self->selection, change);
		size_t applied = self->export.hunks.count;

		progress_report("comparing files", i, review->count);
		if (!selected && !self->by_marks && !selection_missing_hunk(&self->selection) &&
		    (!expecting || change->ignored))
			continue;
		result = add_change(self, change, selected, err);
		if (self->by_marks && self->export.hunks.count > applied)
			selected = SELECTED_EXACTLY;
		if (!change->ignored)
			review_digest_add(all, change);
		if (selected)
			review_digest_add(chosen, change);
		/* The digest of all changes does not cover ignored files, so make it mismatch. */
		if (selected && change->ignored)
			hasher_add(all, "!", 1);
	}
	self->of_all = hasher_finish(all);
	self->of_selected = hasher_finish(chosen);
	return result;
}

static const char *outcome_for(const struct export *export, const char *path)
{
	const char *inner = path;
	size_t index = overlay_holding(&export->review->overlay, &inner)->session->index;
	const struct step *step = table_get(&export->transactions.of[index].by_path, inner);

	if (step && !file_state_has_content(&step->after) && file_state_has_content(&step->before))
		return "deleted";
	return strlist_has(&export->merged, path) ? "merged " : "applied";
}

static void say_overlaps(const struct overlaps *overlaps, const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count; i++) {
		scoped_buffer line = { 0 };

		if (format_overlap(&line, overlaps, paths->items[i]))
			say("%s is %s", paths->items[i], line.data);
	}
}

static int report(const struct apply_state *self)
{
	const struct export *export = &self->export;

	for (size_t i = 0; i < export->paths.count; i++)
		print_line("%s %s%s", outcome_for(export, export->paths.items[i]),
			   self->selection.beside ? BESIDE_PREFIX : "", export->paths.items[i]);
	say_each("", &export->notices);
	say_overlaps(&self->overlaps, &export->paths);
	selection_report(&self->selection, export->review);
	say_each("held: ", &self->held);
	if (self->held.count)
		say("held changes need separate approval; to apply one: fumehood apply PATH");
	say_each("rejected: ", &self->rejected);
	if (self->rejected.count)
		say("what you rejected was left out; to apply it, %sfirst run 'fumehood mark clear "
		    "PATH'",
		    self->selection.beside ? "" : "give its hunk id, or ");
	if (self->held.count || self->rejected.count)
		return EXIT_HELD;
	if (!export->paths.count)
		say("%s", self->by_marks ? "nothing is accepted; accept hunks in 'fumehood review' "
					   "or with 'fumehood mark accept'"
					 : "there is nothing to apply");
	return 0;
}

static int apply_files(const struct invocation *call, struct apply_state *self, struct error *err)
{
	const struct session *session = call->session;
	const char *expected = cli_value(call, "expect"), *unchanged;
	struct marks *marks = &self->marks;
	bool commits = cli_flag(call, "commit");
	scoped_fd int lock = marks_lock(session, err);
	int result, status;

	if (lock < 0 ||
	    export_begin(&self->export, session, self->selection.beside, client_record, err) < 0 ||
	    (self->selection.beside ? marks_open_beside(marks, session, err)
				    : marks_open(marks, self->export.review, err)) < 0)
		return -1;
	unchanged = selection_check(&self->selection, self->export.review);
	if (unchanged)
		return error_set(err,
				 "the session has no change at %s, so nothing was changed; "
				 "'fumehood changes' lists them",
				 unchanged);
	if (add_changes(self, expected != NULL, err) < 0 ||
	    selection_check_hunks(&self->selection, err) < 0 ||
	    rejections_check_current(&marks->rejections, err) < 0 ||
	    marks_update_rejections(marks, err) < 0)
		return -1;
	if (expected && !text_equal(expected, self->of_all.hex) &&
	    (self->selection.hunks.count || !text_equal(expected, self->of_selected.hex)))
		return error_set(err, "the changes no longer match that digest, so nothing was "
				      "applied; read 'fumehood diff' again");
	sync_others_reword(&self->export.conflicts, self->export.review->overlay.session);
	say_each("conflict: ", &self->export.conflicts);
	/* If everything was held or rejected, the report says so. */
	commits &= self->export.paths.count || !(self->held.count + self->rejected.count);
	if (commits && committing_plan(&self->commit, &self->export, err) < 0)
		return -1;
	result = export_commit(&self->export, err);
	if (result > 0)
		say("%s", err->message);
	if (result >= 0 && marks_save(marks, err) < 0)
		say("warning: the marks were not updated: %s", err->message);
	if (result < 0)
		return -1;
	status = report(self);
	close_fd(&lock);
	if (commits && result > 0)
		return error_set(
			err, "nothing was committed; 'fumehood apply --retry' commits the files");
	return commits && committing_run(&self->commit, session, &self->export.lock, err) < 0
		       ? -1
		       : status;
}

static int read_commit_options(struct commit *commit, struct invocation *call, const char *message,
			       struct error *err)
{
	const char *hooks = cli_value(call, "hooks");
	bool retries = cli_flag(call, "retry");
	enum hook_choice choice = !hooks		     ? HOOKS_UNDECIDED
				  : text_equal(hooks, "run") ? HOOKS_RUN
							     : HOOKS_SKIP;

	if ((hooks || cli_flag(call, "message")) && !cli_flag(call, "commit") && !retries)
		return cli_usage_error(call, err, "-m and --hooks need --commit");
	if (cli_flag(call, "with-edits") && !retries)
		return cli_usage_error(call, err, "--with-edits needs --retry");
	if (cli_flag(call, "commit") && cli_flag(call, "branch"))
		return cli_usage_error(call, err, "--commit cannot be used with --branch");
	*commit = committing_new(message, choice, cli_flag(call, "with-edits"));
	return 0;
}

/* As in git, each -m is a paragraph. Returns the message, to free, or NULL. */
static char *read_message(const struct invocation *call)
{
	scoped_strlist paragraphs = { 0 };
	struct buffer message = { 0 };

	cli_values(call, "message", &paragraphs);
	for (size_t i = 0; i < paragraphs.count; i++)
		buffer_printf(&message, "%s%s\n", i ? "\n" : "", paragraphs.items[i]);
	return message.data;
}

/* This comes before the export, which changes the base and so makes every result stale. */
static void say_last_try(const struct session *session)
{
	scoped_free char *text = tried_describe_last(session);

	if (text)
		say("last try: %s", text);
}

static int apply(struct invocation *call, struct error *err)
{
	scoped(apply_state_free) struct apply_state self = { .export = EXPORT_INIT };
	scoped_free char *message = read_message(call);
	bool by_hunk = cli_flag(call, "hunk"), by_branch = cli_flag(call, "branch");

	self.by_marks = cli_flag(call, "accepted");
	if (cli_flag(call, "all") + cli_flag(call, "retry") + self.by_marks + by_hunk + by_branch +
		    (call->operands.count && !by_hunk && !by_branch) !=
	    1)
		return cli_usage_error(call, err,
				       "give exactly one of --all, --accepted, paths, --hunk, "
				       "--branch and --retry");
	if (by_branch && cli_flag(call, "expect"))
		return cli_usage_error(call, err, "--expect cannot be used with --branch");
	if (!by_branch && cli_flag(call, "from"))
		return cli_usage_error(call, err, "--from needs --branch");
	if (read_commit_options(&self.commit, call, message, err) < 0 ||
	    cli_open_session(call, true, err) < 0 || selection_read(&self.selection, call, err) < 0)
		return -1;
	if (cli_flag(call, "retry"))
		return committing_retry(&self.commit, call->session, err);
	/* A sync changes the ids of hunks, and with them marks and digests. */
	if (!by_branch && !by_hunk && !self.by_marks && !cli_flag(call, "expect"))
		follow_other_sessions(call->session, false);
	warn_if_behind(call->session);
	if (!by_branch)
		say_last_try(call->session);
	if (!by_branch && !call->session->pack && !self.selection.beside)
		overlaps_find_for(&self.overlaps, call->session->id);
	return by_branch ? apply_branch(call, &self.selection.paths, err)
			 : apply_files(call, &self, err);
}

const struct subcommand command_apply = {
	.name = "apply",
	.usage =
		"(--all | --accepted | PATH... | --hunk ID... | --branch NAME | --retry) [OPTIONS]",
	.summary = "Export changes to the workspace",
	.details = "Your own edits are merged in, and a conflict changes nothing. It exits 3 if it "
		   "applied\n"
		   "the rest but skipped some changes. To apply a held change, give its exact path "
		   "or\n"
		   "hunk id. To apply a rejected one, give its hunk id.",
	.options = OPTIONS(
		{ "all", 0, NULL, "everything that is not ignored, held or rejected" },
		{ "accepted", 0, NULL, "the hunks and lines that are marked as accepted" },
		{ "hunk", 0, "ID", "these hunks, as 'changes' lists them" },
		{ "branch", 0, "NAME", "the jail's commits, as a new branch" },
		{ "from", 0, "REF", "with --branch: a branch, stash or worktree of the jail" },
		{ "commit", 0, NULL, "also commit exactly what is applied" },
		{ "message", 'm', "TEXT", "the commit's message; by default, the editor opens" },
		{ "hooks", 0, "run|skip",
		  "whether git's hooks run, even if the jail changed them" },
		{ "retry", 0, NULL, "commit the last export, after its commit failed" },
		{ "with-edits", 0, NULL, "with --retry: include later edits to its files" },
		{ "expect", 0, "DIGEST", "only if the changes are still what 'diff' printed" }),
	.operands_max = SIZE_MAX,
	.flags = COMPARES_PACK | NEEDS_WORKSPACE | MARKS_USED | VERIFIES_PACK,
	.run = apply,
};
