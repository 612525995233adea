#include "tui/cli/command.h"

#include "core/pack/unpacked.h"
#include "core/session/recovery.h"
#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/store/relocation.h"
#include "core/util/clock.h"
#include "tui/terminal/screen.h"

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

static void add_value(struct invocation *call, const char *value)
{
	strlist_add(&call->names, call->unfinished->name);
	strlist_add(&call->values, value);
	call->unfinished = NULL;
}

bool cli_is_option(const struct invocation *call, const char *word)
{
	return !call->unfinished && !call->options_ended && *word == '-' && word[1];
}

static int parse_option(struct invocation *call, const char *word, struct error *err)
{
	const char *value = cli_attached_value(word);
	const struct cli_option *option = cli_find_option(call->command, word);

	if (!option)
		return cli_usage_error(call, err, "there is no option %s", word);
	if (value && !option->value)
		return cli_usage_error(call, err, "--%s takes no value", option->name);
	call->unfinished = option;
	if (value || !option->value)
		add_value(call, value ?: "");
	return 0;
}

int cli_parse_word(struct invocation *call, const char *word, struct error *err)
{
	if (call->unfinished) {
		add_value(call, word);
	} else if (!cli_is_option(call, word) && call->command->verbs && !call->verb) {
		call->verb = word;
	} else if (!cli_is_option(call, word)) {
		strlist_add(&call->operands, word);
		call->options_ended |= call->command->flags & RUNS_COMMAND;
	} else if (text_equal(word, "--")) {
		call->options_ended = true;
	} else {
		return parse_option(call, word, err);
	}
	return 0;
}

char *cli_usage(const struct subcommand *command)
{
	struct buffer line = { 0 };

	buffer_printf(&line, "usage: fumehood %s%s%s", command->name, command->usage ? " " : "",
		      command->usage ?: "");
	for (const struct cli_option *option = command->options;
	     !command->usage && option && option->name; option++)
		buffer_printf(&line, " [--%s%s%s]", option->name, option->value ? " " : "",
			      option->value ?: "");
	return buffer_take(&line);
}

static bool is_choice(const char *choices, const char *word)
{
	scoped_strlist words = { 0 };

	strlist_split(&words, choices, "|");
	return strlist_has(&words, word);
}

static int check_choices(struct invocation *call, struct error *err)
{
	const struct subcommand *command = call->command;

	if (call->verb && !is_choice(command->verbs, call->verb))
		return cli_usage_error(call, err, "%s takes %s, and not '%s'", command->name,
				       command->verbs, call->verb);
	for (const struct cli_option *option = command->options; option && option->name; option++) {
		const char *given = cli_value(call, option->name);

		if (given && option->value && strchr(option->value, '|') &&
		    !is_choice(option->value, given))
			return cli_usage_error(call, err, "--%s takes %s, and not '%s'",
					       option->name, option->value, given);
	}
	return 0;
}

int cli_parse(struct invocation *call, char **words, struct error *err)
{
	const struct subcommand *command = call->command;
	scoped_free char *usage = cli_usage(command);

	for (; *words; words++)
		if (cli_parse_word(call, *words, err) < 0)
			return -1;
	if (call->unfinished)
		return cli_usage_error(call, err, "%s needs a value: %s", words[-1],
				       call->unfinished->value);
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
	if (call->operands.count < command->operands_min || (command->verbs && !call->verb))
		return cli_usage_error(call, err, "%s", usage);
	return check_choices(call, err);
}

void invocation_free(struct invocation *call)
{
	strlist_free(&call->names);
	strlist_free(&call->values);
	strlist_free(&call->operands);
	free(call->workspace);
	session_free(call->session);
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

void cli_print(const struct invocation *call, const json_t *json, const char *format, ...)
{
	scoped_free char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	line = xvasprintf(format, arguments);
	va_end(arguments);
	if (cli_flag(call, "json"))
		print_json(json);
	else
		print_line("%s", line);
}

bool cli_names_pack(const struct invocation *call)
{
	return cli_flag(call, "session") && strchr(cli_value(call, "session"), '/');
}

int cli_find_workspace(struct invocation *call, struct error *err)
{
	if (!call->workspace)
		call->workspace = directory_workspace(cli_value(call, "workspace"), err);
	return call->workspace ? 0 : -1;
}

static int verify_pack(const struct session *session, struct error *err)
{
	scoped_verification found = { 0 };
	scoped_free char *summary = NULL;

	if (verify_session(&found, session, err) < 0)
		return -1;
	summary = verification_summary(&found);
	if (found.problem)
		return error_set(err,
				 "the pack's unpacked copy %s; 'fumehood discard' removes the copy",
				 summary);
	say("the pack %s", summary);
	return 0;
}

/* Giving both -s and -C declares that directory to be the session's workspace. */
static int attach_to_workspace(struct invocation *call, struct error *err)
{
	scoped_session *stranded = NULL;
	scoped_strlist notes = { 0 };
	int result;

	if (text_equal(call->session->workspace, call->workspace) &&
	    session_check_workspace(call->session, err) == 0)
		return !session_is_running(call->session) && parts_accept_replaced(call->session)
			       ? session_save(call->session, err)
			       : 0;
	stranded = call->session;
	call->session = NULL;
	result = relocation_attach(stranded, call->workspace, &notes, err);
	say_each("", &notes);
	return result < 0 ? -1 : session_open(&call->session, stranded->id, err);
}

static int find_session(struct invocation *call, bool changing, struct error *err)
{
	const char *selector = cli_value(call, "session");
	bool names_workspace = cli_flag(call, "workspace");
	unsigned int flags = call->command->flags;

	if (cli_find_workspace(call, err) < 0 && (!selector || names_workspace))
		return -1;
	if (cli_names_pack(call) && !(flags & (READS_PACK | COMPARES_PACK)))
		return error_set(err,
				 "%s does not work on a pack, which is only read and never run",
				 call->command->name);
	if (cli_names_pack(call))
		return unpacked_open(&call->session, selector,
				     flags & COMPARES_PACK ? call->workspace : NULL,
				     names_workspace, err);
	if (!selector)
		session_await_starts(call->workspace);
	if (session_find(&call->session, selector, call->workspace ?: "", changing, err) < 0)
		return -1;
	return selector && names_workspace && flags & NEEDS_WORKSPACE
		       ? attach_to_workspace(call, err)
		       : 0;
}

int cli_open_session(struct invocation *call, bool changing, struct error *err)
{
	unsigned int flags = call->command->flags;
	scoped_strlist notes = { 0 };
	struct session *session;
	int result;

	if (flags & OPENS_DAMAGED && !cli_names_pack(call) &&
	    session_open_damaged(&call->session, cli_value(call, "session")))
		return 0;
	if (!call->session && find_session(call, changing, err) < 0)
		return -1;
	session = call->session;
	if (flags & NEEDS_WORKSPACE && session_check_workspace(session, err) < 0)
		return -1;
	/* A session that cannot be recovered can still be discarded. */
	if (flags & SKIPS_RECOVERY)
		return 0;
	if (changing && !screen_is_open())
		say("using session %s%s%s%s", session->id, session->name ? " (" : "",
		    session->name ?: "", session->name ? ")" : "");
	if (session->pack)
		return flags & VERIFIES_PACK ? verify_pack(session, err) : 0;
	if (flags & MARKS_USED || (flags & MARKS_USED_IF_RUNNING && session_is_running(session)))
		session_set_used(session, clock_now());
	result = recovery_prepare(session, flags & NEEDS_WORKSPACE, &notes, err);
	say_each("", &notes);
	return result;
}

int cli_open_named(struct invocation *call, const char *selector, struct error *err)
{
	if (strchr(selector, '/'))
		return error_set(err, "'%s' is a path, and not the name or id of a session",
				 selector);
	if (cli_find_workspace(call, err) < 0 && cli_flag(call, "workspace"))
		return -1;
	return session_find(&call->session, selector, call->workspace ?: "", false, err) < 0
		       ? -1
		       : cli_open_session(call, false, err);
}
