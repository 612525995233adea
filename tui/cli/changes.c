#include "core/review/flags.h"
#include "core/review/marks.h"
#include "core/review/provenance.h"
#include "core/review/review.h"
#include "core/util/progress.h"
#include "tui/cli/command.h"
#include "tui/cli/work.h"
#include "tui/output/format.h"

struct change_listing {
	struct review *review;
	struct marks marks;
	struct checkpoints checkpoints;
	struct timeline timeline;
	bool as_json, with_ignored;
	json_t *objects;
	struct work work;
};

static json_t *hunk_to_json(const struct change *change, const struct hunk *hunk,
			    const struct authors *authors)
{
	json_t *commands = json_array();
	json_t *object = json_pack("{ss ss sI sI so}", "id", hunk->id, "kind",
				   hunk_kind_names[hunk->kind], "added", (json_int_t)hunk->added,
				   "removed", (json_int_t)hunk->removed, "commands", commands);
	scoped_buffer header = { 0 };

	format_hunk(&header, change, hunk);
	field_set_text(object, "header", header.data);
	field_set_text(object, "mark", hunk_mark_name(hunk));
	for (const struct author *author = authors->items; author < authors->items + authors->count;
	     author++) {
		json_t *item = json_pack("{so}", "seq",
					 author->seq ? json_integer(author->seq) : json_null());

		field_set_text(item, "line", author->line);
		json_array_append_new(commands, item);
	}
	return object;
}

static json_t *change_to_json(const struct change *change, const struct authors *authors)
{
	json_t *object = json_object(), *flags = json_array(), *hunks = json_array();

	for (unsigned int bit = 0; flag_texts[bit].name; bit++)
		if (change->flags & 1U << bit)
			json_array_append_new(flags, json_string(flag_texts[bit].name));
	for (size_t i = 0; i < change->hunk_count; i++)
		json_array_append_new(hunks, hunk_to_json(change, &change->hunks[i], &authors[i]));
	field_set_text(object, "path", change->path);
	field_set_text(object, "from", change->from);
	field_set_text(object, "status", status_names[change_status(change)]);
	field_set_flag(object, "ignored", change->ignored);
	json_object_set_new(object, "flags", flags);
	field_set_flag(object, "held", (change->flags & FLAGS_HELD) != 0);
	json_object_set_new(object, "hunks", hunks);
	return object;
}

static void print_change(const struct change *change, const struct authors *authors)
{
	scoped_buffer line = { 0 };

	format_change_line(&line, change);
	print_line("%s%s", line.data, change->ignored ? "  (ignored)" : "");
	for (size_t i = 0; i < change->hunk_count && !change->ignored; i++) {
		buffer_truncate(&line, 0);
		if (change->hunks[i].marks)
			buffer_printf(&line, "[%s] ", hunk_mark_name(&change->hunks[i]));
		format_hunk(&line, change, &change->hunks[i]);
		for (size_t j = 0; j < authors[i].count; j++)
			buffer_printf(&line, "%s%.60s", j ? "; " : "  by ",
				      authors[i].items[j].line);
		print_line("    %s  %s", change->hunks[i].id, line.data);
	}
}

static int list_change(struct change_listing *listing, struct change *change, struct error *err)
{
	scoped_free struct authors *authors = NULL;

	if (review_inspect(listing->review, change, err) < 0 ||
	    marks_attach(&listing->marks, change, err) < 0 ||
	    !(authors = provenance_of(change, &listing->review->overlay, &listing->checkpoints,
				      &listing->timeline, err)))
		return -1;
	if (change->hunk_count && listing->as_json)
		json_array_append_new(listing->objects, change_to_json(change, authors));
	else if (change->hunk_count)
		print_change(change, authors);
	change_close(change);
	return 0;
}

static int list_all(struct change_listing *listing, struct error *err)
{
	const struct review *review = listing->review;
	struct hasher *hasher = hasher_new();
	struct digest digest;
	int result = 0;

	for (size_t i = 0; i < review->count && result == 0; i++) {
		progress_report("comparing files", i, review->count);
		result = list_change(listing, &review->changes[i], err);
		if (!review->changes[i].ignored)
			review_digest_add(hasher, &review->changes[i]);
	}
	digest = hasher_finish(hasher);
	for (size_t i = 0; i < json_array_size(listing->objects) && result == 0; i++) {
		field_set_text(json_array_get(listing->objects, i), "digest", digest.hex);
		print_json(json_array_get(listing->objects, i));
	}
	say_each("warning: ", &review->warnings);
	if (result == 0 && !listing->as_json && review->count)
		print_line("digest %s", digest.hex);
	else if (result == 0 && !listing->as_json)
		say("session %s has no change%s", review->overlay.session->id,
		    listing->work.count ? "d files" : "s");
	return result;
}

static void listing_free(struct change_listing *listing)
{
	work_close(&listing->work);
	marks_free(&listing->marks);
	review_free(listing->review);
	checkpoints_free(&listing->checkpoints);
	timeline_free(&listing->timeline);
	json_decref(listing->objects);
}

static int changes(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped(listing_free) struct change_listing listing = { .as_json = cli_flag(call, "json"),
							       .objects = json_array() };

	if (cli_session(call, false, &session, err) < 0 ||
	    review_open(&listing.review, session, err) < 0)
		return -1;
	work_open(&listing.work, listing.review);
	if (cli_flag(call, "work") && listing.as_json)
		print_work_as_json(&listing.work);
	else if (cli_flag(call, "work"))
		print_work(listing.review, &listing.work);
	if (cli_flag(call, "work"))
		return 0;
	/* A damaged record only loses the names of commands, so still list the changes. */
	if (checkpoints_read(&listing.checkpoints, session, err) < 0 ||
	    timeline_load(&listing.timeline, session->dir, err) < 0)
		say("warning: %s", err->message);
	if (marks_open(&listing.marks, listing.review, err) < 0 || list_all(&listing, err) < 0)
		return -1;
	if (listing.as_json)
		warn_of_work(&listing.work);
	else
		print_work(listing.review, &listing.work);
	warn_if_behind(session);
	return 0;
}

const struct subcommand command_changes = {
	.name = "changes",
	.usage = "[--work] [--json]",
	.summary = "List changed files with their hunks, and the jail's other work",
	.options = OPTIONS({ "work", 0, NULL,
			     "only the other work: commits, stashes, worktrees and the like" },
			   OPTION_JSON),
	.flags = COMPARES_PACK | NEEDS_WORKSPACE,
	.run = changes,
};
