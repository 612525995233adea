/* The command that lists the jail's new commits, and prints one with its message and diff. */
#include "core/review/flags.h"
#include "core/review/work_text.h"
#include "core/util/clock.h"
#include "tui/cli/command.h"
#include "tui/cli/diff.h"
#include "tui/output/format.h"

#define READ_AT_ONCE 32

static void print_as_json(const struct branch_commit *commit)
{
	scoped_json *object = json_pack("{s[]}", "changes");
	char date[32];

	field_set_text(object, "commit", commit->id);
	field_set_list(object, "parents", &commit->parents);
	field_set_text(object, "author", commit->author);
	field_set_text(object, "email", commit->email);
	field_set_text(object, "date", clock_format(date, commit->time));
	field_set_text(object, "subject", commit->subject);
	field_set_text(object, "message", commit->message);
	field_set_list(object, "submodules", &commit->submodules);
	field_set_flag(object, "held", (branch_commit_flags(commit) & FLAGS_HELD) != 0);
	array_foreach(const struct change, change, commit->changes, commit->count) {
		json_t *item = json_pack(
			"{ss sI sI so}", "status", change_status_names[change_status(change)],
			"added", (json_int_t)change->added, "removed", (json_int_t)change->removed,
			"flags", flags_to_json(change->flags));

		field_set_text(item, "path", change->path);
		field_set_text(item, "from", change->from);
		json_array_append_new(json_object_get(object, "changes"), item);
	}
	print_json(object);
}

static void print_row(const struct branch_commit *commit)
{
	scoped_buffer tags = { 0 };
	char date[FORMAT_DATE_MAX];

	format_commit_tags(&tags, commit);
	print_line("%.10s  %s  %s  %s%s%s", commit->id, format_date(date, commit->time),
		   commit->author, commit->subject, tags.length ? "  " : "", buffer_text(&tags));
}

static int print_whole(const struct branch *branch, const struct branch_commit *commit,
		       struct error *err)
{
	scoped_strlist lines = { 0 };

	format_commit(&lines, commit);
	for (size_t i = 0; i < lines.count; i++)
		print_line("%s", lines.items[i]);
	print_line("%s", "");
	array_foreach(const struct change, change, commit->changes, commit->count) {
		scoped_buffer line = { 0 };

		format_change_line(&line, change);
		print_line(" %s", line.data);
	}
	if (commit->count)
		print_line("%s", "");
	for (size_t i = 0; i < commit->count; i++)
		if (print_patch(&commit->changes[i], &branch->review->overlay, err) < 0)
			return -1;
	return 0;
}

static int show_one(const struct invocation *call, struct branch *branch, struct error *err)
{
	const char *name = call->operands.items[0];
	const char *id = cli_flag(call, "from") ? name : branch->tip;
	size_t found = 0, index = 0;

	for (size_t i = 0; *id && i < branch->count; i++) {
		if (text_starts(branch->commits[i].id, id)) {
			found++;
			index = i;
		}
	}
	if (found != 1)
		return error_set(
			err, "'%s' is %s of the jail's new commits; 'fumehood commits' lists them",
			name, found ? "more than one" : "not one");
	if (branch_read(branch, index, 1, err) < 0)
		return -1;
	if (!cli_flag(call, "json"))
		return print_whole(branch, &branch->commits[index], err);
	print_as_json(&branch->commits[index]);
	return 0;
}

static int commits(struct invocation *call, struct error *err)
{
	const char *from = cli_value(call, "from");
	scoped_review *review = NULL;
	scoped_work work = { 0 };
	scoped_branch branch = { 0 };
	bool is_default = !from && !call->operands.count;

	if (cli_open_session(call, false, err) < 0 || review_open(&review, call->session, err) < 0)
		return -1;
	work_open(&work, review);
	if (!from)
		from = is_default ? work_first_commits(&work) : call->operands.items[0];
	if (branch_list(&branch, review, &work, from, NULL, err) < 0)
		return -1;
	if (call->operands.count)
		return show_one(call, &branch, err);
	for (size_t i = 0; i < branch.count; i++) {
		if (i % READ_AT_ONCE == 0 && branch_read(&branch, i, READ_AT_ONCE, err) < 0)
			return -1;
		(cli_flag(call, "json") ? print_as_json : print_row)(&branch.commits[i]);
	}
	if (!branch.count)
		say("the workspace has all of %s already", from ? from : "the jail's commits");
	for (size_t i = 0; is_default && i < work.count; i++) {
		scoped_free char *phrase = work_phrase(&work.items[i]);

		if (work.items[i].tip && work.items[i].name != from)
			say("the session also has %s; see --from %s", phrase, work.items[i].name);
	}
	return 0;
}

const struct subcommand command_commits = {
	.name = "commits",
	.usage = "[--json] [--from REF] [COMMIT]",
	.summary = "List the jail's new commits, or print one with its message and diff",
	.options = OPTIONS({ "from", 0, "REF", "the commits of this branch, stash or revision" },
			   OPTION_JSON),
	.operands_max = 1,
	.flags = COMPARES_PACK | NEEDS_WORKSPACE,
	.run = commits,
};
