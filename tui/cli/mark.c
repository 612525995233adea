#include "core/review/flags.h"
#include "core/review/looks.h"
#include "core/util/progress.h"
#include "tui/cli/selection.h"

struct marking {
	struct review *review;
	struct marks marks;
	struct selection selection;
	char letter; /* As in struct hunk's marks. */
	struct strlist marked, skipped;
};

static void marking_free(struct marking *self)
{
	marks_free(&self->marks);
	review_free(self->review);
	selection_free(&self->selection);
	strlist_free(&self->marked);
	strlist_free(&self->skipped);
}

/* Accepting a directory does not accept the held or rejected changes in it. */
static void mark_hunks(struct marking *self, struct change *change, enum selected selected)
{
	bool is_bulk_accept = selected == SELECTED_IN_BULK && self->letter == 'y';
	bool is_held = is_bulk_accept && change->flags & FLAGS_HELD;
	size_t count = 0;

	array_foreach(struct hunk, hunk, change->hunks, change->hunk_count) {
		if (!(selection_matches_hunk(&self->selection, hunk) || selected) || is_held ||
		    (is_bulk_accept && hunk_is_rejected(hunk)))
			continue;
		marks_set(&self->marks, hunk, 0, SIZE_MAX, self->letter);
		count++;
	}
	if (count)
		strlist_adopt(&self->marked,
			      xasprintf("%s, %zu of %zu hunk%s", change->path, count,
					change->hunk_count, plural(change->hunk_count)));
	if (is_bulk_accept && count < change->hunk_count)
		strlist_adopt(&self->skipped,
			      xasprintf("%s: %s", is_held ? "held" : "rejected", change->path));
}

/* What the user has decided on is no longer new. */
static void record_look(const struct marking *self, const struct change *change)
{
	scoped_looks looks = { .review = self->review };
	struct error err;

	looks_add_marked(&looks, change, &self->marks);
	if (looks_save(&looks, change, &err) < 0)
		say("warning: %s", err.message);
}

static int mark_changes(struct marking *self, struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < self->review->count && result == 0; i++) {
		struct change *change = &self->review->changes[i];
		enum selected selected = selection_matches(&self->selection, change);

		progress_report("marking files", i, self->review->count);
		if (!selected && !selection_missing_hunk(&self->selection))
			continue;
		if ((result = review_inspect(self->review, change, err)) == 0 &&
		    (result = marks_attach(&self->marks, change, err)) == 0) {
			mark_hunks(self, change, selected);
			record_look(self, change);
			result = marks_record(&self->marks, change, err);
		}
		change_close(change);
	}
	return result < 0 ? -1 : selection_check_hunks(&self->selection, err);
}

/* Clearing works on an unchanged path too, because a commit may still have its rejected lines. */
static int check_paths(struct marking *self, struct error *err)
{
	struct strlist *paths = &self->selection.paths;
	const char *unchanged = selection_check(&self->selection, self->review);

	if (self->selection.beside)
		return error_set(err, "only changes in the workspace have marks; name the files to "
				      "take from beside it to 'fumehood apply'");
	for (size_t i = 0; self->letter == '-' && i < paths->count; i++)
		marks_clear_path(&self->marks, paths->items[i]);
	if (!unchanged)
		return 0;
	if (self->letter != '-' || !rejections_are_beneath(&self->marks.rejections, unchanged))
		return error_set(err,
				 "the session has no change at %s, so nothing was marked; "
				 "'fumehood changes' lists them, and a hunk's id needs --hunk",
				 unchanged);
	strlist_add(&self->marked, unchanged);
	return 0;
}

static int mark(struct invocation *call, struct error *err)
{
	static const char *const verbs[] = { "accept", "reject", "clear", NULL };
	int verb = text_index(verbs, call->verb);
	scoped(marking_free) struct marking self = { .letter = "yn-"[verb] };
	scoped_fd int lock = -1;

	if (!call->operands.count && !cli_flag(call, "hunk"))
		return cli_usage_error(call, err, "give the paths to mark, or --hunk");
	if (cli_open_session(call, true, err) < 0 || selection_read(&self.selection, call, err) < 0)
		return -1;
	lock = marks_lock(call->session, err);
	if (lock < 0 || review_open(&self.review, call->session, err) < 0 ||
	    marks_open(&self.marks, self.review, err) < 0 || check_paths(&self, err) < 0 ||
	    mark_changes(&self, err) < 0 || marks_save(&self.marks, err) < 0)
		return -1;
	for (size_t i = 0; i < self.marked.count; i++)
		print_line("%sed %s", call->verb, self.marked.items[i]);
	selection_report(&self.selection, self.review);
	say_each("", &self.skipped);
	if (!self.skipped.count)
		return 0;
	say("those were not accepted; to accept one, give its exact path or hunk id");
	return EXIT_HELD;
}

const struct subcommand command_mark = {
	.name = "mark",
	.usage = "accept|reject|clear (PATH... | --hunk ID...)",
	.summary = "Accept or reject changes, as on the review screen",
	.details = "What is rejected stays out of every export, until you clear the mark or apply "
		   "the\nhunk by its id. An acceptance lapses when its hunk changes.",
	.options = OPTIONS({ "hunk", 0, "ID", "these hunks, as 'changes' lists them" }),
	.verbs = "accept|reject|clear",
	.operands_max = SIZE_MAX,
	.flags = COMPARES_PACK | NEEDS_WORKSPACE | MARKS_USED,
	.run = mark,
};
