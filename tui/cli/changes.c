/* The command that lists the jail's changes and other work. */
#include "tui/cli/changes.h"

#include "core/event/reviewers.h"
#include "core/review/branch.h"
#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/review/notes.h"
#include "core/review/provenance.h"
#include "core/review/review.h"
#include "core/review/tried.h"
#include "core/review/work_text.h"
#include "core/session/catch_up.h"
#include "core/util/progress.h"
#include "core/workspace/sync.h"
#include "tui/cli/command.h"
#include "tui/cli/rounds.h"
#include "tui/output/format.h"
#include "tui/output/output.h"

#define COMMITS_LISTED 20
#define WITHDRAWALS_LISTED 3

void print_commits(const struct branch *branch, size_t first, const char *indent)
{
	for (size_t i = first; i < branch->count; i++) {
		const struct branch_commit *commit = &branch->commits[i];

		print_line("%s%.10s %s", indent, commit->id, commit->subject);
		for (size_t j = 0; j < commit->count; j++) {
			scoped_buffer line = { 0 };

			format_change_line(&line, &commit->changes[j]);
			print_line("%s    %s", indent, line.data);
		}
		for (size_t j = 0; j < commit->submodules.count; j++)
			print_line("%s    submodule %s", indent, commit->submodules.items[j]);
	}
}

static void print_latest_commits(struct review *review, struct work *work, const char *name)
{
	scoped_branch branch = { 0 };
	struct error err;
	int result = branch_list(&branch, review, work, name, NULL, &err);
	size_t first = branch.count - MIN(branch.count, COMMITS_LISTED);

	if (result < 0 || branch_read(&branch, first, COMMITS_LISTED, &err) < 0)
		print_line("    %s", err.message);
	if (first)
		print_line("    (%zu earlier commit%s; 'fumehood commits' lists all)", first,
			   plural(first));
	print_commits(&branch, first, "    ");
}

static void print_work(struct review *review, struct work *work)
{
	if (work->count)
		print_line("Other work:");
	for (size_t i = 0; i < work->count; i++) {
		const struct work_item *item = &work->items[i];
		scoped_free char *phrase = format_work(item);
		scoped_buffer command = { 0 };

		work_add_command(&command, item);
		print_line("  %s", phrase);
		if (item->kind == WORK_COMMITS)
			print_latest_commits(review, work, item->name);
		if (command.length)
			print_line("    to export: %s", command.data);
	}
}

static void print_work_as_json(const struct work_item *item)
{
	scoped_json *object = json_pack("{ss sI}", "kind", work_kind_names[item->kind], "count",
					(json_int_t)item->count);

	field_set_text(object, "name", item->name);
	field_set_text(object, "commit", item->tip);
	field_set_text(object, "detail", item->detail);
	print_json(object);
}

void follow_other_sessions(const struct session *session, bool with_conflicts)
{
	scoped_strlist notices = { 0 };

	catch_up_with_others(session, with_conflicts, &notices);
	say_each("", &notices);
}

void warn_if_behind(const struct session *session)
{
	scoped_free char *reason = sync_why_behind(session);

	if (reason)
		say("session %s is behind, since %s; 'fumehood sync' catches it up", session->id,
		    reason);
}

struct change_listing {
	struct review *review;
	struct marks marks;
	struct all_checkpoints provenance;
	struct timeline timeline;
	bool as_json, only_new;
	struct round round;
	json_t *objects;
	struct work work;
	struct overlaps overlaps;
};

static json_t *hunk_to_json(const struct change *change, const struct hunk *hunk,
			    const struct authors *authors)
{
	json_t *object = format_hunk_json(change, hunk);
	json_t *commands = field_child(object, "commands", json_array);

	field_set_text(object, "mark", hunk_mark_name(hunk));
	if (hunk->is_rewritten)
		field_set_flag(object, "rewritten", true);
	array_foreach(const struct author, author, authors->items, authors->count) {
		json_t *item = json_pack("{so}", "seq",
					 author->seq ? json_integer(author->seq) : json_null());

		field_set_text(item, "line", author->line);
		json_array_append_new(commands, item);
	}
	return object;
}

static void add_notes(json_t *object, const struct notes *notes, const struct change *change)
{
	json_t *list = field_child(object, "notes", json_array);
	size_t count;
	const struct placed_note *first = notes_on_path(notes, change->path, &count);

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, note_to_json(&first[i]));
}

static void add_overlaps(json_t *object, const struct overlaps *overlaps, const char *path)
{
	json_t *list = field_child(object, "overlaps", json_array);
	size_t count;
	const struct overlap *first = overlaps_of(overlaps, NULL, path, &count);

	for (size_t i = 0; i < count; i++) {
		json_t *item = json_pack("{ss ss}", "session", first[i].other, "kind",
					 overlap_kind_names[first[i].kind]);

		field_set_text(item, "name", first[i].other_name);
		json_array_append_new(list, item);
	}
}

static bool is_listed(struct change_listing *listing, const struct change *change, size_t hunk)
{
	return !listing->only_new || round_has_hunk(&listing->round, change, &change->hunks[hunk]);
}

static json_t *withdrawals_to_json(const struct news *news)
{
	json_t *list = json_array();

	array_foreach(const struct withdrawal, each, news->withdrawals, news->withdrawal_count) {
		json_t *item = json_pack("{ss sI}", "was",
					 each->sign == '!'   ? "other"
					 : each->sign == '+' ? "added"
							     : "removed",
					 "line", (json_int_t)each->line + 1);

		field_set_text(item, "text", each->text);
		json_array_append_new(list, item);
	}
	return list;
}

static json_t *change_to_json(struct change_listing *listing, const struct change *change,
			      const struct authors *authors)
{
	json_t *object = json_object(), *hunks = json_array();

	for (size_t i = 0; authors && i < change->hunk_count; i++)
		if (is_listed(listing, change, i))
			json_array_append_new(hunks,
					      hunk_to_json(change, &change->hunks[i], &authors[i]));
	field_set_text(object, "path", change->path);
	field_set_text(object, "from", change->from);
	field_set_text(object, "status",
		       change->hunk_count ? change_status_names[change_status(change)]
					  : "unchanged");
	field_set_flag(object, "ignored", change->ignored);
	json_object_set_new(object, "flags", flags_to_json(change->flags));
	field_set_flag(object, "held", (change->flags & FLAGS_HELD) != 0);
	json_object_set_new(object, "hunks", hunks);
	add_overlaps(object, &listing->overlaps, change->path);
	add_notes(object, &listing->round.notes, change);
	if (listing->only_new)
		json_object_set_new(
			object, "taken_back",
			withdrawals_to_json(looks_compare(&listing->round.looks, change)));
	return object;
}

/* Prints the notes that belong to one hunk or, for "", to none. */
static void print_notes(const struct notes *notes, const struct change *change, const char *hunk)
{
	size_t count;
	const struct placed_note *first = notes_on_path(notes, change->path, &count);

	for (size_t i = 0; i < count; i++) {
		scoped_free char *line =
			text_equal(first[i].hunk, hunk) ? format_note(&first[i]) : NULL;

		if (line)
			print_line("    %s%s", *hunk ? "    " : "", line);
	}
}

static void print_acceptances(const struct timeline *timeline, const struct hunk *hunk)
{
	scoped_strlist lines = { 0 };

	reviewers_list_acceptances(&lines, timeline, hunk->id);
	for (size_t i = 0; i < lines.count; i++)
		print_line("        %s", lines.items[i]);
}

/* JSON has a line for each change and no other, so there the verdicts go to stderr. */
static void print_verdicts(const struct timeline *timeline, bool as_json)
{
	array_foreach(const struct loaded_review, review, timeline->reviews,
		      timeline->review_count) {
		scoped_buffer line = { 0 };

		review_event_describe(&line, review->about,
				      review_is_outdated(timeline, review->about));
		(as_json ? say : print_line)("review: %s", line.data);
	}
}

static void print_change(struct change_listing *listing, const struct change *change,
			 const struct authors *authors)
{
	const struct news *news =
		listing->only_new ? looks_compare(&listing->round.looks, change) : NULL;
	scoped_buffer line = { 0 };

	format_change_line(&line, change);
	print_line("%s%s", line.data, change->ignored ? "  (ignored)" : "");
	buffer_truncate(&line, 0);
	if (format_overlap(&line, &listing->overlaps, change->path))
		print_line("    %s", line.data);
	print_notes(&listing->round.notes, change, "");
	for (size_t i = 0; i < change->hunk_count && !change->ignored; i++) {
		if (!is_listed(listing, change, i))
			continue;
		buffer_truncate(&line, 0);
		if (change->hunks[i].marks)
			buffer_printf(&line, "[%s%s] ", hunk_mark_name(&change->hunks[i]),
				      change->hunks[i].is_rewritten ? ", rewritten since" : "");
		format_hunk(&line, change, &change->hunks[i]);
		for (size_t j = 0; j < authors[i].count; j++)
			buffer_printf(&line, "%s%.60s", j ? "; " : "  by ",
				      authors[i].items[j].line);
		print_line("    %s  %s", change->hunks[i].id, line.data);
		print_acceptances(&listing->timeline, &change->hunks[i]);
		print_notes(&listing->round.notes, change, change->hunks[i].id);
	}
	for (size_t i = 0; news && i < MIN(news->withdrawal_count, WITHDRAWALS_LISTED); i++) {
		buffer_truncate(&line, 0);
		format_withdrawal(&line, &news->withdrawals[i]);
		print_line("    %.100s", line.data);
	}
	if (news && news->withdrawal_count > WITHDRAWALS_LISTED)
		print_line("    and %zu more lines", news->withdrawal_count - WITHDRAWALS_LISTED);
}

static int list_change(struct change_listing *listing, struct change *change, struct error *err)
{
	scoped_free struct authors *authors = NULL;
	bool is_shown;

	if (review_inspect(listing->review, change, err) < 0 ||
	    marks_attach(&listing->marks, change, err) < 0)
		return -1;
	authors = provenance_of(change, &listing->review->overlay, &listing->provenance,
				&listing->timeline, err);
	if (!authors)
		return -1;
	is_shown =
		change->hunk_count && (!listing->only_new || round_count(&listing->round, change));
	if (is_shown && listing->as_json)
		json_array_append_new(listing->objects, change_to_json(listing, change, authors));
	else if (is_shown)
		print_change(listing, change, authors);
	change_close(change);
	return 0;
}

static void list_withdrawn(struct change_listing *listing)
{
	struct looks *looks = &listing->round.looks;
	struct change *files = NULL;
	size_t count = 0;

	looks_list_withdrawn(looks, &files, &count);
	array_foreach(const struct change, change, files, count) {
		scoped_buffer line = { 0 };

		round_count(&listing->round, change);
		format_withdrawn(&line, change, looks_compare(looks, change), &listing->round.notes,
				 &listing->marks);
		if (listing->as_json)
			json_array_append_new(listing->objects,
					      change_to_json(listing, change, NULL));
		else
			print_line("%s", line.data);
	}
	changes_free(files, count);
}

static int list_all(struct change_listing *listing, struct error *err)
{
	const struct review *review = listing->review;
	struct hasher *hasher = hasher_new();
	struct digest digest;
	int result = 0;

	for (size_t i = 0; i < review->count && result == 0; i++) {
		progress_report("comparing files", i, review->count);
		if (listing->only_new && review->changes[i].ignored)
			continue;
		result = list_change(listing, &review->changes[i], err);
		if (!review->changes[i].ignored)
			review_digest_add(hasher, &review->changes[i]);
	}
	digest = hasher_finish(hasher);
	if (listing->only_new && result == 0)
		list_withdrawn(listing);
	for (size_t i = 0; i < json_array_size(listing->objects) && result == 0; i++) {
		/* The digest vouches for everything, so it goes only with a list of everything. */
		if (!listing->only_new)
			field_set_text(json_array_get(listing->objects, i), "digest", digest.hex);
		print_json(json_array_get(listing->objects, i));
	}
	say_each("warning: ", &review->warnings);
	if (result == 0 && listing->only_new)
		round_report(&listing->round);
	else if (result == 0 && !listing->as_json && review->count)
		print_line("digest %s", digest.hex);
	else if (result == 0 && !listing->as_json)
		say("session %s has no change%s", review->overlay.session->id,
		    listing->work.count ? "d files" : "s");
	return result;
}

static void print_last_try(const struct change_listing *listing)
{
	const struct journal_event *last = listing->timeline.last_try;
	scoped_buffer text = { 0 };
	struct digest base;

	if (!last)
		return;
	base = tried_base(&listing->review->overlay);
	tried_describe(&text, &last->try, tried_why_stale(&last->try, listing->review, &base));
	(listing->as_json ? say : print_line)("last try: %s", text.data);
}

static void listing_free(struct change_listing *listing)
{
	work_close(&listing->work);
	overlaps_free(&listing->overlaps);
	round_free(&listing->round);
	marks_free(&listing->marks);
	review_free(listing->review);
	checkpoints_free_all(&listing->provenance);
	timeline_free(&listing->timeline);
	json_decref(listing->objects);
}

static int changes(struct invocation *call, struct error *err)
{
	scoped(listing_free) struct change_listing listing = { .as_json = cli_flag(call, "json"),
							       .only_new = cli_flag(call, "new"),
							       .objects = json_array() };

	if (listing.only_new && cli_flag(call, "work"))
		return cli_usage_error(call, err,
				       "--new is about files, so it cannot go with --work");
	if (cli_open_session(call, false, err) < 0)
		return -1;
	follow_other_sessions(call->session, true);
	if (review_open(&listing.review, call->session, err) < 0)
		return -1;
	work_open(&listing.work, listing.review);
	if (cli_flag(call, "work")) {
		if (!listing.as_json)
			print_work(listing.review, &listing.work);
		for (size_t i = 0; listing.as_json && i < listing.work.count; i++)
			print_work_as_json(&listing.work.items[i]);
		return 0;
	}
	listing.timeline.pack = call->session->pack;
	/* A damaged record only loses the names of commands, so still list the changes. */
	if (checkpoints_read_all(&listing.provenance, call->session, err) < 0 ||
	    timeline_load(&listing.timeline, call->session->dir, err) < 0)
		say("warning: %s", err->message);
	if (!call->session->pack)
		overlaps_find_for(&listing.overlaps, call->session->id);
	round_open(&listing.round, listing.review, &listing.timeline);
	if (marks_open(&listing.marks, listing.review, err) < 0 || list_all(&listing, err) < 0)
		return -1;
	print_last_try(&listing);
	print_verdicts(&listing.timeline, listing.as_json);
	if (!listing.as_json) {
		print_work(listing.review, &listing.work);
	} else if (listing.work.count) {
		scoped_free char *phrase = work_phrase(listing.work.items);

		say("the session also has %s%s; see 'fumehood changes --work'", phrase,
		    listing.work.count > 1 ? ", and more" : "");
	}
	warn_if_behind(call->session);
	return 0;
}

const struct subcommand command_changes = {
	.name = "changes",
	.summary = "List changed files with their hunks, and the jail's other work",
	.options = OPTIONS({ "work", 0, NULL,
			     "only the other work: commits, stashes, worktrees and the like" },
			   { "new", 0, NULL, "only what has changed since your last look" },
			   OPTION_JSON),
	.flags = COMPARES_PACK | NEEDS_WORKSPACE,
	.run = changes,
};
