#include "tui/cli/command.h"

static const struct cli_option common_options[] = {
	{ "session", 's', "SESSION", "an id, a name or ./PACK; by default, the last used here" },
	{ "workspace", 'C', "DIR", "the workspace; by default, the current repository" },
	{ "help", 'h', NULL, "show this help" },
	{ 0 },
};

const struct subcommand *cli_find_subcommand(const struct subcommand *const *all, const char *name)
{
	while (*all && !text_equal((*all)->name, name))
		all++;
	return *all;
}

const struct cli_option *cli_common_options(const struct subcommand *command)
{
	return common_options + !!(command->flags & NO_SESSION);
}

static const struct cli_option *find_option(const struct cli_option *option, const char *word)
{
	for (; option && option->name; option++)
		if (word[1] == '-' ? strcspn(word + 2, "=") == strlen(option->name) &&
					     text_starts(word + 2, option->name)
				   : word[1] == option->letter)
			return option;
	return NULL;
}

const struct cli_option *cli_find_option(const struct subcommand *command, const char *word)
{
	const struct cli_option *own = find_option(command->options, word);

	return own ? own : find_option(cli_common_options(command), word);
}

const char *cli_attached_value(const char *word)
{
	const char *equals = strchr(word, '=');

	return word[1] == '-' ? (equals ? equals + 1 : NULL) : word[2] ? word + 2 : NULL;
}

/* Moves *at past the option's value, if that is a word of its own. */
static int parse_option(struct invocation *call, char ***at, struct error *err)
{
	const char *word = **at, *value = cli_attached_value(word);
	const struct cli_option *option = cli_find_option(call->command, word);

	if (!option)
		return cli_usage_error(call, err, "there is no option %s", word);
	if (value && !option->value)
		return cli_usage_error(call, err, "--%s takes no value", option->name);
	if (option->value && !value && !(value = *++*at))
		return cli_usage_error(call, err, "%s needs a value: %s", word, option->value);
	strlist_add(&call->names, option->name);
	strlist_add(&call->values, value ? value : "");
	return 0;
}

int cli_parse(struct invocation *call, char **words, struct error *err)
{
	const struct subcommand *command = call->command;
	bool options_ended = false;

	for (; *words; words++) {
		if (!options_ended && text_equal(*words, "--")) {
			options_ended = true;
		} else if (options_ended || **words != '-' || !(*words)[1]) {
			strlist_add(&call->operands, *words);
			options_ended |= command->flags & RUNS_COMMAND;
		} else if (parse_option(call, &words, err) < 0) {
			return -1;
		}
	}
	if (cli_flag(call, "help"))
		return 0;
	if (call->operands.count && !command->operands_max &&
	    command->flags & (READS_PACK | COMPARES_PACK) &&
	    access(call->operands.items[0], R_OK) == 0)
		return cli_usage_error(call, err, "a pack goes after -s, with a slash: -s %s%s",
				       strchr(call->operands.items[0], '/') ? "" : "./",
				       call->operands.items[0]);
	if (call->operands.count > command->operands_max)
		return cli_usage_error(call, err, "'%s' is not expected here",
				       call->operands.items[command->operands_max]);
	if (call->operands.count < command->operands_min)
		return cli_usage_error(call, err, "usage: fumehood %s %s", command->name,
				       command->usage);
	return 0;
}

void invocation_free(struct invocation *call)
{
	strlist_free(&call->names);
	strlist_free(&call->values);
	strlist_free(&call->operands);
}

const char *cli_value(const struct invocation *call, const char *name)
{
	for (size_t i = call->names.count; i--;)
		if (text_equal(call->names.items[i], name))
			return call->values.items[i];
	return NULL;
}

bool cli_flag(const struct invocation *call, const char *name)
{
	return cli_value(call, name) != NULL;
}

void cli_values(const struct invocation *call, const char *name, struct strlist *out)
{
	for (size_t i = 0; i < call->names.count; i++)
		if (text_equal(call->names.items[i], name))
			strlist_add(out, call->values.items[i]);
}

int cli_number(struct invocation *call, const char *what, const char *text, int64_t *out,
	       struct error *err)
{
	uint64_t number;

	if (!text_number(text, INT64_MAX, &number))
		return cli_usage_error(call, err, "%s is a number, and '%s' is not", what, text);
	*out = (int64_t)number;
	return 0;
}

bool cli_names_pack(const struct invocation *call)
{
	return cli_flag(call, "session") && strchr(cli_value(call, "session"), '/');
}
