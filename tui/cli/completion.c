/*
 * Parses an unfinished command line with the subcommand tables, and prints what may come next. The
 * shell scripts beside this file only pass the words in and the answer out.
 */
#include "core/event/action.h"
#include "core/policy/layers.h"
#include "core/review/review.h"
#include "core/session/client.h"
#include "core/util/buffer.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "core/workspace/checkpoints.h"
#include "tui/cli/command.h"
#include "tui/lesson/lesson.h"
#include "tui/lesson/load.h"

/* This tells the shell what to complete by itself. */
enum candidate_kind { COMPLETE_WORDS, COMPLETE_FILES, COMPLETE_DIRECTORIES, COMPLETE_COMMAND };

struct completions {
	enum candidate_kind kind;
	size_t skipped; /* Words before a command, or else the characters before a value. */
	struct buffer lines;
	struct invocation call; /* The line so far. */
	struct error ignored;
};

#define HUNK_FILES_MAX 500 /* Each file is read and compared while the user waits. */
#define HUNK_FILE_BYTES_MAX (1 << 20)

struct choices {
	const struct subcommand *command; /* NULL for any. */
	const char *value; /* The name of an option's value, or NULL for an operand. */
	size_t first;	   /* The row applies from this operand on. */
	const char *words; /* As "a|b". */
	void (*add)(struct completions *);
	enum candidate_kind kind, kind_of_path; /* The second applies once a path is typed. */
};

/* Skips a word that would need escaping. */
static void add_candidate(struct completions *out, const char *word, const char *description)
{
	scoped_free char *shown = escape_text(word), *about = escape_text(description);

	if (text_equal(shown, word) && !strchr(word, '\t'))
		buffer_printf(&out->lines, "%s\t%s\n", word, about);
}

static void add_numbered(struct completions *out, int64_t number, const char *description)
{
	scoped_free char *word = xasprintf("%jd", (intmax_t)number);

	add_candidate(out, word, description ? description : "");
}

/* Unlike cli_open_session, it changes nothing: no pack is unpacked, and no session recovered. */
static bool find_session(struct completions *out)
{
	struct invocation *call = &out->call;

	cli_find_workspace(call, &out->ignored);
	return !cli_names_pack(call) &&
	       session_find(&call->session, cli_value(call, "session"), call->workspace ?: "",
			    false, &out->ignored) == 0;
}

static void add_sessions(struct completions *out)
{
	scoped_session_list all = { 0 };

	session_list(&all, &out->ignored);
	for (size_t i = 0; i < all.count; i++) {
		const struct session *session = all.items[i];
		scoped_free char *about =
			xasprintf("%s in %s", session->argv.count ? session->argv.items[0] : "",
				  session->workspace);

		add_candidate(out, session->id, about);
		if (session->name)
			add_candidate(out, session->name, about);
	}
}

static void add_profiles(struct completions *out)
{
	scoped_json *profiles = layers_list(&out->ignored);

	for (size_t i = 0; i < json_array_size(profiles); i++)
		add_candidate(out, field_text(json_array_get(profiles, i), "name"),
			      field_text(json_array_get(profiles, i), "kind"));
}

static void add_lessons(struct completions *out)
{
	scoped_strlist directories = { 0 };

	lesson_list(&directories, &out->ignored);
	for (size_t i = 0; i < directories.count; i++) {
		scoped_lesson lesson = { 0 };

		if (lesson_load(&lesson, directories.items[i], &out->ignored) == 0)
			add_candidate(out, path_base(directories.items[i]), lesson.title);
	}
}

static void add_prompts(struct completions *out)
{
	scoped_ipc_reply reply = { 0 };

	if (find_session(out))
		client_send(out->call.session, REQUEST_PENDING, &reply, &out->ignored);
	for (size_t i = 0; i < json_array_size(reply.prompts); i++) {
		scoped_event *prompt = journal_event_from_pending(json_array_get(reply.prompts, i));
		scoped_buffer phrase = { 0 };

		if (prompt->type == EVENT_PROMPT)
			action_add_phrase(&phrase, &prompt->action);
		add_numbered(out, prompt->seq, phrase.data);
	}
}

static void add_checkpoints(struct completions *out)
{
	scoped_checkpoints all = { 0 };

	if (!find_session(out) || checkpoints_read(&all, out->call.session, &out->ignored) < 0)
		return;
	add_numbered(out, 0, "the start of the session");
	for (size_t i = 0; i < all.count; i++)
		add_numbered(out, all.items[i].id, all.items[i].author.line);
}

/* The shell cannot find these: a file that the jail added is not in the workspace yet. */
static void add_changes(struct completions *out)
{
	scoped_free char *cwd = cli_flag(&out->call, "workspace") ? NULL : getcwd(NULL, 0);
	scoped_review *review = NULL;
	const char *here;

	if (!find_session(out) || review_open(&review, out->call.session, &out->ignored) < 0)
		return;
	here = cwd ? path_beneath(cwd, out->call.session->workspace) : NULL;
	array_foreach(const struct change, change, review->changes, review->count) {
		const char *path = here && *here ? path_beneath(change->path, here) : change->path;
		/* The jail chose the name, so keep it from looking like an option. */
		scoped_free char *word =
			path && *path ? xasprintf("%s%s", *path == '-' ? "./" : "", path) : NULL;

		if (word && !change->ignored)
			add_candidate(out, word, change_status_names[change_status(change)]);
	}
}

static void add_hunks(struct completions *out)
{
	scoped_review *review = NULL;

	if (!find_session(out) || review_open(&review, out->call.session, &out->ignored) < 0)
		return;
	for (size_t i = 0, opened = 0; i < review->count && opened < HUNK_FILES_MAX; i++) {
		struct change *change = &review->changes[i];

		if (change->ignored ||
		    MAX(change->old.state.size, change->new.state.size) > HUNK_FILE_BYTES_MAX)
			continue;
		opened++;
		if (change_open(change, &review->overlay, &out->ignored) == 0)
			for (size_t j = 0; j < change->hunk_count; j++)
				add_candidate(out, change->hunks[j].id, change->path);
		change_close(change);
	}
}

static void add_applicable(struct completions *out)
{
	(cli_flag(&out->call, "hunk") ? add_hunks : add_changes)(out);
}

/* The first matching row is used. */
static const struct choices all_choices[] = {
	{ .value = "SESSION", .add = add_sessions, .kind_of_path = COMPLETE_FILES },
	{ .value = "PROFILE", .add = add_profiles, .kind_of_path = COMPLETE_FILES },
	{ .value = "DIR", .kind = COMPLETE_DIRECTORIES },
	{ .value = "FILE", .kind = COMPLETE_FILES },
	{ .value = "KEY", .kind = COMPLETE_FILES },
	{ .value = "PATH", .kind = COMPLETE_FILES },
	{ &command_apply, "ID", .add = add_hunks },
	{ &command_mark, "ID", .add = add_hunks },
	{ &command_revert, "ID", .add = add_hunks },
	{ &command_note, "ID", .add = add_hunks },

	{ &command_answer, .first = 1, .words = "allow|deny|mask" },
	{ &command_answer, .add = add_prompts },
	{ &command_apply, .add = add_applicable },
	{ &command_compare, .first = 2, .kind = COMPLETE_FILES },
	{ &command_compare, .add = add_sessions },
	{ &command_demo, .add = add_lessons, .kind_of_path = COMPLETE_DIRECTORIES },
	{ &command_diff, .add = add_changes },
	{ &command_load_review, .kind = COMPLETE_FILES },
	{ &command_mark, .add = add_applicable },
	{ &command_pack, .kind = COMPLETE_FILES },
	{ &command_profile, .add = add_profiles, .kind_of_path = COMPLETE_FILES },
	{ &command_revert, .add = add_changes },
	{ &command_rewind, .add = add_checkpoints },
	{ &command_verdict, .kind = COMPLETE_FILES },
};

static void add_words(struct completions *out, const char *choices)
{
	scoped_strlist words = { 0 };

	strlist_split(&words, choices, "|");
	for (size_t i = 0; i < words.count; i++)
		add_candidate(out, words.items[i], "");
}

/* Adds the values of `option`, or if that is NULL, the operands. `begun` is what has been typed. */
static void complete_values(struct completions *out, const struct cli_option *option,
			    const char *begun)
{
	bool is_path = strchr(begun, '/') || *begun == '.' || *begun == '~';

	if (option && strchr(option->value, '|'))
		add_words(out, option->value);
	array_foreach(const struct choices, row, all_choices, ARRAY_SIZE(all_choices)) {
		if ((row->command && row->command != out->call.command) ||
		    (option ? !text_equal(row->value, option->value)
			    : row->value || row->first > out->call.operands.count))
			continue;
		out->kind = is_path && row->kind_of_path ? row->kind_of_path : row->kind;
		add_words(out, row->words);
		if (row->add && out->kind == COMPLETE_WORDS)
			row->add(out);
		return;
	}
}

/* These options apply before a command has been named. */
static const struct subcommand unnamed = {
	.options = OPTIONS({ "version", 'V', NULL, "show the version" }),
};

static const struct subcommand help = {
	.name = "help",
	.summary = "Describe a command",
	.operands_max = 1,
	.flags = NO_SESSION,
};

static void complete_options(struct completions *out, const struct cli_option *option)
{
	for (; option && option->name; option++) {
		scoped_free char *word = xasprintf("--%s", option->name);

		add_candidate(out, word, option->help);
		if (option->letter)
			add_candidate(out, (char[]){ '-', option->letter, 0 }, option->help);
	}
}

/* `finished` is the number of words before `word`. */
static void complete(struct completions *out, const char *word, size_t finished)
{
	const struct invocation *call = &out->call;
	const struct subcommand *command = call->command;

	if (call->unfinished) {
		complete_values(out, call->unfinished, word);
	} else if (cli_is_option(call, word) && cli_attached_value(word)) {
		const struct cli_option *option = cli_find_option(command, word);

		out->skipped = (size_t)(cli_attached_value(word) - word);
		if (option && option->value)
			complete_values(out, option, cli_attached_value(word));
	} else if (!call->options_ended && *word == '-') {
		complete_options(out, command->options);
		complete_options(out, cli_common_options(command));
	} else if (command == &unnamed || (command == &help && !call->operands.count)) {
		for (const struct subcommand *const *each = call->all_commands; *each; each++)
			add_candidate(out, (*each)->name, (*each)->summary);
		add_candidate(out, help.name, help.summary);
	} else if (command->flags & RUNS_COMMAND) {
		out->kind = COMPLETE_COMMAND;
		out->skipped = finished - call->operands.count;
	} else if (command->verbs && !call->verb) {
		add_words(out, command->verbs);
	} else if (call->operands.count < command->operands_max) {
		complete_values(out, NULL, word);
	}
}

static int completion(struct invocation *call, struct error *err UNUSED)
{
	static const char *const kinds[] = { "words", "files", "folders", "command" };
	struct completions out = { .call = { .command = &unnamed,
					     .all_commands = call->all_commands } };
	struct invocation *line = &out.call;
	size_t finished = call->operands.count - 1;

	for (size_t i = 0; i < finished && line->command; i++) {
		const char *word = call->operands.items[i];

		if (line->command != &unnamed || line->unfinished || cli_is_option(line, word))
			cli_parse_word(line, word, &out.ignored);
		else
			line->command = text_equal(word, help.name)
						? &help
						: cli_find_subcommand(line->all_commands, word);
	}
	if (line->command)
		complete(&out, call->operands.items[finished], finished);
	printf("%s %zu\n%s", kinds[out.kind], out.skipped, buffer_text(&out.lines));
	buffer_free(&out.lines);
	invocation_free(line);
	return 0;
}

const struct subcommand command_completion = {
	.name = "completion",
	.usage = "-- WORD...",
	.summary = "Print the completions of a command line, for a shell",
	.details = "The files that are installed for bash, zsh and fish call this.",
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.flags = NO_SESSION,
	.run = completion,
};
