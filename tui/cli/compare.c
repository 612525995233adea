/* The command that shows the difference between two sessions, and takes hunks from either. */
#include "core/session/take.h"
#include "tui/cli/diff.h"
#include "tui/cli/selection.h"
#include "tui/output/format.h"

/* Leaves the second session open in the invocation. */
static int open_comparison(struct comparison *comparison, struct invocation *call,
			   struct error *err)
{
	scoped_session *first = NULL;

	if (cli_open_named(call, call->operands.items[0], err) < 0)
		return -1;
	first = call->session;
	call->session = NULL;
	if (cli_open_named(call, call->operands.items[1], err) < 0 ||
	    comparison_open(comparison, first->id, call->session->id, err) < 0)
		return -1;
	say_each("", &comparison->notices);
	return comparison_scan(comparison, err);
}

static void print_as_json(const struct change *change)
{
	scoped_json *object = json_object();
	json_t *hunks = field_child(object, "hunks", json_array);

	field_set_text(object, "path", change->path);
	field_set_text(object, "status", change_status_names[change_status(change)]);
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		json_array_append_new(hunks, format_hunk_json(change, hunk));
	print_json(object);
}

static void print_stat(const struct change *change)
{
	scoped_buffer line = { 0 };

	format_change_line(&line, change);
	print_line("%s", line.data);
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		buffer_truncate(&line, 0);
		format_hunk(&line, change, hunk);
		print_line("    %s  %s", hunk->id, line.data);
	}
}

static int print_all(const struct invocation *call, struct comparison *comparison,
		     struct selection *selection, struct error *err)
{
	size_t shown = 0;

	say("A (-) is %s, and B (+) is %s", comparison_name(comparison, 0),
	    comparison_name(comparison, 1));
	array_foreach(struct change, change, comparison->changes, comparison->count) {
		if (!selection_matches(selection, change))
			continue;
		shown++;
		if (!cli_flag(call, "json") && !cli_flag(call, "stat")) {
			if (print_patch(change, comparison_overlay(comparison), err) < 0)
				return -1;
			continue;
		}
		if (change_open(change, comparison_overlay(comparison), err) < 0)
			return -1;
		(cli_flag(call, "json") ? print_as_json : print_stat)(change);
		change_close(change);
	}
	if (!shown)
		say("they do not differ%s", selection->paths.count ? " there" : "");
	return 0;
}

static int take_selected(const struct comparison *comparison, struct selection *selection, int from,
			 struct error *err)
{
	const char mark[] = { SIDE_LETTERS[from], '\0' };
	scoped_take take = { 0 };
	const struct take_event *done = &take.events[!from];
	int result;

	take_init(&take, comparison);
	array_foreach(struct change, change, comparison->changes, comparison->count) {
		bool is_selected = selection_matches(selection, change);

		array_foreach(struct hunk, hunk, change->hunks, change->hunk_count)
			if (selection_matches_hunk(selection, hunk) || is_selected)
				hunk->marks = mark;
		take_add(&take, change);
	}
	table_foreach(entry, &selection->hunks)
		if (!entry->value)
			return error_set(err,
					 "there is no hunk %s now, so nothing was taken; 'fumehood "
					 "compare --stat' lists the ids for this order of sessions",
					 entry->key);
	if (!take.count)
		return error_set(err, "the sessions do not differ, so nothing was taken");
	result = take_run(&take, err);
	for (size_t i = 0; i < done->paths.count; i++)
		print_line("took %s", done->paths.items[i]);
	if (done->paths.count)
		print_line(
			"took %zu hunk%s from %s into %s; 'fumehood rewind -s %s %jd' undoes that",
			done->hunks.count, plural(done->hunks.count),
			comparison_name(comparison, from), comparison_name(comparison, !from),
			take.ids[!from], (intmax_t)done->checkpoint);
	return result;
}

/* The sessions' own names come first, since one may be called A or B. Returns -1 for neither. */
static int find_side(const struct invocation *call, const char *given)
{
	for (int side = 0; side < 2; side++)
		if (text_equal(given, call->operands.items[side]))
			return side;
	return text_index((const char *const[]){ "A", "B", NULL }, given);
}

static int compare(struct invocation *call, struct error *err)
{
	const char *source = cli_value(call, "take"), *unchanged;
	int from = source ? find_side(call, source) : 0;
	scoped_comparison comparison = { 0 };
	scoped_selection selection = { 0 };
	struct review files = { 0 };
	struct invocation rest;

	if (from < 0)
		return cli_usage_error(call, err,
				       "--take needs A or B, or one of the two sessions");
	if (source && call->operands.count == 2 && !cli_flag(call, "hunk"))
		return cli_usage_error(call, err, "--take needs paths or --hunk");
	if (!source && cli_flag(call, "hunk"))
		return cli_usage_error(call, err, "--hunk needs --take");
	if (cli_flag(call, "take") + cli_flag(call, "stat") + cli_flag(call, "json") > 1)
		return cli_usage_error(call, err, "give only one of --take, --stat and --json");
	if (open_comparison(&comparison, call, err) < 0)
		return -1;
	rest = *call;
	rest.operands = (struct strlist){ call->operands.items + 2, call->operands.count - 2 };
	if (selection_read(&selection, &rest, err) < 0)
		return -1;
	if (selection.beside)
		return error_set(err, "what a jail made beside the workspace cannot be compared");
	files.changes = comparison.changes;
	files.count = comparison.count;
	unchanged = selection_check(&selection, &files);
	if (source && unchanged)
		return error_set(err, "the sessions do not differ at %s, so nothing was taken",
				 unchanged);
	return source ? take_selected(&comparison, &selection, from, err)
		      : print_all(call, &comparison, &selection, err);
}

const struct subcommand command_compare = {
	.name = "compare",
	.usage = "A B [--stat | --json | --take A|B] [PATH... | --hunk ID...]",
	.summary = "Print the difference between two sessions, or take hunks from one",
	.details = "The patch turns the files of session A into those of session B. --take writes "
		   "into the\nother session's jail, and never into your workspace.",
	.options = OPTIONS({ "stat", 0, NULL, "list the files and hunks, without their lines" },
			   OPTION_JSON,
			   { "take", 0, "SESSION", "copy from A or B into the other session" },
			   { "hunk", 0, "ID", "with --take: these hunks, as --stat lists them" }),
	.operands_min = 2,
	.operands_max = SIZE_MAX,
	.flags = NO_SESSION | NEEDS_WORKSPACE,
	.run = compare,
};
