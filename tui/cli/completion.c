/*
 * Reads an unfinished command line by the tables that parse it, and says what may come next. The
 * shells' files beside this one only pass the words in and the answer out.
 */
#include "tui/cli/cli.h"
#include "tui/cli/completion_values.h"

struct line {
	struct invocation call;		 /* The finished words. */
	const struct cli_option *wanted; /* The option that still lacks its value. */
	bool options_ended;
};

/* Before the command is named, these are the options. */
static const struct subcommand unnamed = {
	.options =
		(const struct cli_option[]){ { "version", 'V', NULL, "show the version" }, { 0 } },
};

static const struct subcommand help = {
	.name = "help",
	.summary = "Describe a command",
	.operands_max = 1,
	.no_session = true,
};

static bool is_option(const struct line *line, const char *word)
{
	return !line->options_ended && *word == '-' && word[1];
}

static void take_value(struct line *line, const char *value)
{
	strlist_add(&line->call.names, line->wanted->name);
	strlist_add(&line->call.values, value);
	line->wanted = NULL;
}

static void take_word(struct line *line, const char *word)
{
	if (line->wanted) {
		take_value(line, word);
	} else if (!line->options_ended && text_equal(word, "--")) {
		line->options_ended = true;
	} else if (is_option(line, word)) {
		line->wanted = cli_find_option(line->call.command, word);
		if (line->wanted && !line->wanted->value)
			take_value(line, "");
		else if (line->wanted && cli_attached_value(word))
			take_value(line, cli_attached_value(word));
	} else if (line->call.command == &unnamed) {
		line->call.command =
			text_equal(word, help.name) ? &help : cli_find_subcommand(word);
	} else {
		strlist_add(&line->call.operands, word);
		line->options_ended |= line->call.command->runs_command;
	}
}

static void offer_options(struct offers *offers, const struct cli_option *option)
{
	for (; option && option->name; option++) {
		scoped_free char *word = xasprintf("--%s", option->name);

		offers_add(offers, word, option->help);
		if (option->letter)
			offers_add(offers, (char[]){ '-', option->letter, 0 }, option->help);
	}
}

static void offer_commands(struct offers *offers)
{
	for (size_t i = 0; cli_subcommand(i); i++)
		offers_add(offers, cli_subcommand(i)->name, cli_subcommand(i)->summary);
	offers_add(offers, help.name, help.summary);
}

/* `finished` is the number of words before `word`. */
static void offer(struct offers *offers, const struct line *line, const char *word, size_t finished)
{
	const struct invocation *call = &line->call;
	const struct subcommand *command = call->command;

	if (line->wanted) {
		offers_add_values(offers, call, line->wanted, word);
	} else if (is_option(line, word) && cli_attached_value(word)) {
		const struct cli_option *option = cli_find_option(command, word);

		offers->skipped = (size_t)(cli_attached_value(word) - word);
		if (option && option->value)
			offers_add_values(offers, call, option, cli_attached_value(word));
	} else if (!line->options_ended && *word == '-') {
		offer_options(offers, command->options);
		offer_options(offers, cli_common_options(command));
	} else if (command == &unnamed || (command == &help && !call->operands.count)) {
		offer_commands(offers);
	} else if (command->runs_command) {
		offers->kind = OFFER_COMMAND;
		offers->skipped = finished - call->operands.count;
	} else if (call->operands.count < command->operands_max) {
		offers_add_operands(offers, call, word);
	}
}

static int completion(struct invocation *call, struct error *err UNUSED)
{
	static const char *const kinds[] = { "words", "files", "folders", "command" };
	struct line line = { .call.command = &unnamed };
	scoped(offers_free) struct offers offers = { 0 };
	size_t finished = call->operands.count - 1;

	for (size_t i = 0; i < finished && line.call.command; i++)
		take_word(&line, call->operands.items[i]);
	if (line.call.command)
		offer(&offers, &line, call->operands.items[finished], finished);
	printf("%s %zu\n%s", kinds[offers.kind], offers.skipped, buffer_text(&offers.lines));
	invocation_free(&line.call);
	return 0;
}

const struct subcommand command_completion = {
	.name = "completion",
	.usage = "-- WORD...",
	.summary = "Print what the last word of a command line can become, for a shell",
	.details = "The files that are installed for bash, zsh and fish call this.",
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.no_session = true,
	.run = completion,
};
