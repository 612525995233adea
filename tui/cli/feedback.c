/* The commands that write notes, and send notes and rejections to the assistant. */
#include "core/review/feedback.h"

#include "core/review/marks.h"
#include "core/session/client.h"
#include "tui/cli/selection.h"
#include "tui/output/format.h"

static struct journal_event *draft_on_hunk(const struct session *session, const char *id,
					   struct error *err)
{
	scoped_review *review = NULL;

	if (review_open(&review, session, err) < 0)
		return NULL;
	array_foreach(struct change, change, review->changes, review->count) {
		if (change_open(change, &review->overlay, err) < 0)
			return NULL;
		array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
			if (text_equal(hunk->id, id))
				return note_draft(session, change, hunk, NULL, err);
		change_close(change);
	}
	error_describe(err, 0, "there is no hunk %s now; 'fumehood changes' lists the ids", id);
	return NULL;
}

/* Reads PATH:FROM or PATH:FROM-TO, and cuts the text after the path. */
static bool read_lines(char *text, struct edit *lines)
{
	char *colon = strrchr(text, ':'), *dash = colon ? strchr(colon, '-') : NULL;
	uint64_t from, to;

	if (!colon)
		return false;
	*colon = '\0';
	if (dash)
		*dash = '\0';
	if (!text_number(colon + 1, INT32_MAX, &from) ||
	    !text_number(dash ? dash + 1 : colon + 1, INT32_MAX, &to) || !from || to < from)
		return false;
	*lines = (struct edit){ .new_start = from - 1, .new_count = to - from + 1 };
	return true;
}

/* Prefers a hunk that has changed one of the lines to one that only shows it as context. */
static const struct hunk *find_hunk_at(const struct change *change, const struct edit *lines)
{
	for (int with_context = 0; with_context < 2; with_context++) {
		array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
			struct edit range;

			if (hunk->kind != HUNK_TEXT)
				continue;
			range = with_context ? hunk_range(change, hunk) : hunk_place(change, hunk);
			if (range.new_start < lines->new_start + lines->new_count &&
			    lines->new_start < range.new_start + range.new_count)
				return hunk;
		}
	}
	return NULL;
}

static int draft_on_lines(struct journal_event **out, const struct invocation *call, char *path,
			  const struct edit *lines, struct error *err)
{
	struct invocation one_path = *call;
	scoped_selection selection = { 0 };
	scoped_review *review = NULL;
	struct change *change;
	const struct hunk *hunk;

	one_path.operands = (struct strlist){ &path, 1 };
	if (selection_read(&selection, &one_path, err) < 0 ||
	    review_open(&review, call->session, err) < 0)
		return -1;
	change = selection.beside ? NULL : review_find(review, selection.paths.items[0]);
	if (!change)
		return error_set(err,
				 "the session has no change at %s; 'fumehood changes' lists them",
				 path);
	if (change_open(change, &review->overlay, err) < 0)
		return -1;
	if (change->whole || !change->new.text.count)
		return error_set(err, "%s has no lines in the jail; give its hunk's id with --hunk",
				 path);
	if (lines->new_start + lines->new_count > change->new.text.count)
		return error_set(err, "%s has only %zu line%s in the jail", path,
				 change->new.text.count, plural(change->new.text.count));
	if (!(hunk = find_hunk_at(change, lines)))
		return error_set(
			err,
			"no hunk of %s has those lines; 'fumehood changes' lists each hunk's lines",
			path);
	*out = note_draft(call->session, change, hunk, lines, err);
	return *out ? 0 : -1;
}

static int list_notes(struct invocation *call, struct error *err)
{
	scoped_review *review = NULL;
	scoped_timeline timeline = { 0 };
	scoped_notes notes = { 0 };

	if (cli_open_session(call, false, err) < 0 || review_open(&review, call->session, err) < 0)
		return -1;
	timeline.pack = call->session->pack;
	if (timeline_load(&timeline, call->session->dir, err) < 0)
		return -1;
	notes_resolve(&notes, review, &timeline);
	array_foreach(const struct placed_note, note, notes.items, notes.count) {
		scoped_json *object = note_to_json(note);
		scoped_free char *line = format_note(note);

		cli_print(call, object, "%jd  %s  %s", (intmax_t)note->seq, note->path, line);
	}
	array_foreach(const struct reviewer_note, note, timeline.notes, timeline.note_count) {
		const struct placed_note placed = { note->seq, note->about,
						    .is_sent = note->is_sent };
		scoped_json *object = note_to_json(&placed);
		scoped_free char *line = format_note(&placed);

		if (!note->about->path)
			cli_print(call, object, "%jd  event %jd  %s", (intmax_t)note->seq,
				  (intmax_t)note->event, line);
	}
	return 0;
}

static int revise_note(struct invocation *call, const char *option, struct error *err)
{
	scoped_timeline timeline = { 0 };
	scoped_free char *name = xasprintf("--%s", option);
	const struct reviewer_note *older;
	struct note_event about;
	int64_t seq;

	if (cli_number(call, name, cli_value(call, option), &seq, err) < 0 ||
	    cli_open_session(call, true, err) < 0 ||
	    timeline_load(&timeline, call->session->dir, err) < 0)
		return -1;
	if (!(older = timeline_note(&timeline, seq)))
		return error_set(err, "there is no note %jd; 'fumehood note --list' lists them",
				 (intmax_t)seq);
	if (!call->operands.count)
		return client_remove_note(call->session, seq, err);
	about = *older->about;
	about.replaces = seq;
	return client_leave_note(call->session, about, call->operands.items[0], err);
}

static int add_note(struct invocation *call, struct error *err)
{
	scoped_free char *path = call->operands.count > 1 ? xstrdup(call->operands.items[0]) : NULL;
	scoped_event *event = NULL;
	struct note_event about = { 0 };
	struct edit lines;

	if (path && !read_lines(path, &lines))
		return cli_usage_error(call, err,
				       "'%s' is not PATH:LINE or PATH:FROM-TO; lines count from 1",
				       call->operands.items[0]);
	if ((cli_flag(call, "event") &&
	     cli_number(call, "--event", cli_value(call, "event"), &about.event, err) < 0) ||
	    cli_open_session(call, true, err) < 0)
		return -1;
	if (path)
		draft_on_lines(&event, call, path, &lines, err);
	else if (cli_flag(call, "hunk"))
		event = draft_on_hunk(call->session, cli_value(call, "hunk"), err);
	else
		event = journal_find(call->session->dir, about.event, err);
	if (!event)
		return -1;
	return client_leave_note(call->session, cli_flag(call, "event") ? about : event->note,
				 call->operands.items[call->operands.count - 1], err);
}

static int note(struct invocation *call, struct error *err)
{
	int with_text =
		cli_flag(call, "event") + cli_flag(call, "hunk") + cli_flag(call, "replace");
	int without_text = cli_flag(call, "remove") + cli_flag(call, "list");
	size_t operands = without_text ? 0 : with_text ? 1 : 2;

	if (with_text + without_text > 1 || call->operands.count != operands)
		return cli_usage_error(call, err,
				       "give one of PATH:LINES, --hunk, --event and --replace, and "
				       "then the text in quotes; or give only --remove or --list");
	if (cli_flag(call, "list"))
		return list_notes(call, err);
	if (cli_flag(call, "remove") || cli_flag(call, "replace"))
		return revise_note(call, without_text ? "remove" : "replace", err);
	return add_note(call, err);
}

const struct subcommand command_note = {
	.name = "note",
	.usage = "(PATH:FROM[-TO] | --hunk ID | --event SEQ) TEXT",
	.summary = "Leave a note on some lines, a hunk or an event",
	.details = "It goes into the journal, shows in review, replay and reports, and is part of\n"
		   "'feedback'. Line numbers are those of the jail's file.",
	.options =
		OPTIONS({ "hunk", 0, "ID", "that hunk, as 'changes' lists them" },
			{ "event", 0, "SEQ", "that event, as 'log' numbers them" },
			{ "list", 0, NULL, "list the notes, with their numbers" },
			{ "replace", 0, "NOTE", "give the note with that number a new text" },
			{ "remove", 0, "NOTE", "remove the note with that number" }, OPTION_JSON),
	.operands_max = 2,
	.flags = COMPARES_PACK,
	.run = note,
};

static int feedback(struct invocation *call, struct error *err)
{
	bool pastes = cli_flag(call, "send"), records = pastes || cli_flag(call, "record");
	bool all = cli_flag(call, "all");
	scoped_feedback message = { 0 };
	scoped_free char *summary = NULL, *rewritten = NULL;
	scoped_fd int lock = -1;

	if (cli_open_session(call, records, err) < 0)
		return -1;
	/* With the lock, two commands do not send the same items. */
	if (records)
		lock = marks_lock(call->session, err);
	if ((records && lock < 0) ||
	    feedback_gather(&message, call->session, all,
			    all && !pastes ? SIZE_MAX : FEEDBACK_BYTES_MAX, err) < 0)
		return -1;
	rewritten = feedback_describe_rewritten(&message);
	if (rewritten)
		say("%s", rewritten);
	if (!message.text.length) {
		say(message.sent_before || rewritten
			    ? "every note and rejection has been sent; --all includes those"
			    : "there is no note or rejection; add some in 'fumehood review', or "
			      "with 'note' and 'mark'");
		return 0;
	}
	output_clear_progress();
	if (!pastes && (puts(message.text.data) < 0 || fflush(stdout) != 0))
		return error_errno(err, "print the feedback");
	if (records && client_send_feedback(call->session, &message, pastes, err) < 0)
		return -1;
	summary = feedback_summary(&message);
	if (pastes)
		say("pasted %s; press Enter in the assistant's pane to send the message", summary);
	if (message.left_out)
		say("%zu more item%s did not fit; %s", message.left_out, plural(message.left_out),
		    records && !all ? "run this again for the rest"
				    : "'fumehood feedback --all' prints everything");
	return 0;
}

const struct subcommand command_feedback = {
	.name = "feedback",
	.summary = "Print your notes and rejections for the assistant, or paste them",
	.details = "It leaves out what has been sent before and has not changed.",
	.options = OPTIONS({ "send", 0, NULL, "paste it into the assistant's pane, without Enter" },
			   { "record", 0, NULL, "print it, and count it as sent" },
			   { "all", 0, NULL, "include what has been sent before" }),
	.flags = COMPARES_PACK | NEEDS_WORKSPACE,
	.run = feedback,
};
