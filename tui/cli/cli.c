#include "tui/cli/cli.h"

#include "core/pack/unpacked.h"
#include "core/session/gc.h"
#include "core/session/migrate.h"
#include "core/session/recovery.h"
#include "core/store/directories.h"
#include "core/store/relocation.h"
#include "core/util/clock.h"
#include "tui/cli/output.h"

static const struct subcommand *const subcommands[] = {
	&command_run,	       &command_resume,	 &command_attach,  &command_exec,
	&command_pause,	       &command_unpause, &command_stop,	   &command_publish,
	&command_list,	       &command_discard, &command_pending, &command_answer,
	&command_rules,	       &command_log,	 &command_review,  &command_diff,
	&command_changes,      &command_mark,	 &command_apply,   &command_undo,
	&command_checkpoints,  &command_rewind,	 &command_sync,	   &command_alerts,
	&command_capabilities, &command_learn,	 &command_replay,  &command_report,
	&command_note,	       &command_pack,	 &command_verify,  &command_receipts,
	&command_profile,      &command_doctor,	 &command_keys,	   &command_demo,
	&command_completion,
};

static const struct cli_option common_options[] = {
	{ "session", 's', "SESSION", "an id, a name or ./PACK; by default, the last used here" },
	{ "workspace", 'C', "DIR", "the workspace; by default, the repository around here" },
	{ "help", 'h', NULL, "show this help" },
	{ 0 },
};

const struct subcommand *cli_subcommand(size_t index)
{
	return index < ARRAY_SIZE(subcommands) ? subcommands[index] : NULL;
}

const struct subcommand *cli_find_subcommand(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (text_equal(subcommands[i]->name, name))
			return subcommands[i];
	return NULL;
}

const struct cli_option *cli_common_options(const struct subcommand *command)
{
	return common_options + command->no_session;
}

static void print_options(const struct cli_option *option)
{
	for (; option && option->name; option++) {
		scoped_free char *form =
			xasprintf("%c%c%c --%s %s", option->letter ? '-' : ' ',
				  option->letter ? option->letter : ' ', option->letter ? ',' : ' ',
				  option->name, option->value ? option->value : "");

		printf("  %-22s %s\n", form, option->help);
	}
}

static void print_help(const struct subcommand *command)
{
	printf("usage: fumehood %s%s%s\n\n%s.\n", command->name, *command->usage ? " " : "",
	       command->usage, command->summary);
	if (command->details)
		printf("%s\n", command->details);
	putchar('\n');
	print_options(command->options);
	print_options(cli_common_options(command));
}

static void print_overview(void)
{
	puts("usage: fumehood [COMMAND] [OPTION...]\n\n"
	     "Runs an AI coding assistant in a throw-away jail, shows what it does, asks before\n"
	     "risky actions, and exports only what you have reviewed. Start with:\n\n"
	     "  fumehood run claude\n\n"
	     "Without a command, it lists your sessions and offers to start one.\n");
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		printf("  %-12s %s\n", subcommands[i]->name, subcommands[i]->summary);
	puts("\nSee 'fumehood COMMAND --help', 'fumehood --version' and 'man fumehood'.");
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
		return cli_misuse(call, err, "there is no option %s", word);
	if (value && !option->value)
		return cli_misuse(call, err, "--%s takes no value", option->name);
	if (option->value && !value && !(value = *++*at))
		return cli_misuse(call, err, "%s needs a value: %s", word, option->value);
	strlist_add(&call->names, option->name);
	strlist_add(&call->values, value ? value : "");
	return 0;
}

static int parse(struct invocation *call, char **words, struct error *err)
{
	const struct subcommand *command = call->command;
	bool options_ended = false;

	for (; *words; words++) {
		if (!options_ended && text_equal(*words, "--")) {
			options_ended = true;
		} else if (options_ended || **words != '-' || !(*words)[1]) {
			strlist_add(&call->operands, *words);
			options_ended |= command->runs_command;
		} else if (parse_option(call, &words, err) < 0) {
			return -1;
		}
	}
	if (cli_flag(call, "help"))
		return 0;
	if (call->operands.count && !command->operands_max && command->packs &&
	    access(call->operands.items[0], R_OK) == 0)
		return cli_misuse(call, err, "a pack goes after -s, with a slash: -s %s%s",
				  strchr(call->operands.items[0], '/') ? "" : "./",
				  call->operands.items[0]);
	if (call->operands.count > command->operands_max)
		return cli_misuse(call, err, "'%s' is not expected here",
				  call->operands.items[command->operands_max]);
	if (call->operands.count < command->operands_min)
		return cli_misuse(call, err, "usage: fumehood %s %s", command->name,
				  command->usage);
	return 0;
}

static const struct subcommand *require_subcommand(const char *name)
{
	const struct subcommand *command = cli_find_subcommand(name);

	if (!command)
		say("there is no command '%s'; 'fumehood --help' lists them, and 'fumehood run %s' "
		    "runs that program",
		    name, name);
	return command;
}

static void say_each(const struct strlist *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		say("%s", notes->items[i]);
}

/* The move comes first, since an interrupted export is recovered in the workspace. */
static void tidy_state(const struct invocation *call)
{
	struct error err;
	scoped_free char *state = directory_state(&err);
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), &err);
	scoped_strlist notes = { 0 };

	if (state && workspace &&
	    relocation_follow(workspace, call->command == &command_run, &notes, &err) < 0)
		strlist_add(&notes, err.message);
	gc_recover(&notes);
	gc_collect(&notes);
	say_each(&notes);
}

static int execute(struct invocation *call, struct error *err)
{
	int status;

	if (cli_flag(call, "help") && call->command == &command_picker) {
		print_overview();
		return 0;
	}
	if (cli_flag(call, "help")) {
		print_help(call->command);
		return 0;
	}
	output_show_progress();
	/* Pressing Tab must change nothing, and nobody would see the notes. */
	if (call->command != &command_completion)
		tidy_state(call);
	status = call->command->run(call, err);
	output_clear_progress();
	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		return error_errno(err, "write to the standard output");
	return status;
}

/* The default session may have ended while another one runs. */
static void point_to_running(const struct invocation *call, struct error *err)
{
	scoped(session_list_free) struct session_list all = { 0 };
	struct error ignored;
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), &ignored);

	if (cli_flag(call, "session") || session_list(&all, &ignored) < 0)
		return;
	for (size_t i = 0; i < all.count; i++) {
		if (text_equal(all.items[i]->workspace, workspace) &&
		    session_is_running(all.items[i])) {
			error_hint(err, "or for the one that runs here, add -s %s",
				   all.items[i]->id);
			return;
		}
	}
}

void invocation_free(struct invocation *call)
{
	strlist_free(&call->names);
	strlist_free(&call->values);
	strlist_free(&call->operands);
}

static int run_subcommand(const struct subcommand *command, char **words)
{
	struct invocation call = { .command = command };
	struct error err = { 0 };
	int status = parse(&call, words, &err) < 0 ? -1 : execute(&call, &err);

	if (status < 0 && err.code == ESRCH)
		point_to_running(&call, &err);
	if (status < 0 && call.misused)
		error_hint(&err, "see 'fumehood %s%s--help'", command->name,
			   *command->name ? " " : "");
	if (status < 0)
		say("%s", err.message);
	invocation_free(&call);
	return status >= 0	       ? status
	       : command->runs_command ? EXIT_OURS
	       : call.misused	       ? EXIT_USAGE
				       : EXIT_FAILURE;
}

int cli_main(int argc, char **argv)
{
	const struct subcommand *command = &command_picker;
	scoped_strlist words = { 0 };
	int name = 1;

	if (argc == 2 && (text_equal(argv[1], "--version") || text_equal(argv[1], "-V")))
		return puts("fumehood " FUMEHOOD_VERSION) < 0;
	if (argc > 1 && text_equal(argv[1], "help")) {
		command = argc > 2 ? require_subcommand(argv[2]) : command;
		return command ? run_subcommand(command, (char *[]){ "--help", NULL }) : EXIT_USAGE;
	}
	/* As with git, -C and -s may come before the command. */
	while (name < argc && *argv[name] == '-')
		name += text_index((const char *[]){ "-C", "-s", "--workspace", "--session", NULL },
				   argv[name]) < 0
				? 1
				: 2;
	if (name < argc && !(command = require_subcommand(argv[name])))
		return EXIT_USAGE;
	for (int i = 1; i < argc; i++)
		if (i != name)
			strlist_add(&words, argv[i]);
	return run_subcommand(command, words.count ? words.items : (char *[]){ NULL });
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
		return cli_misuse(call, err, "%s is a number, and '%s' is not", what, text);
	*out = (int64_t)number;
	return 0;
}

bool cli_names_pack(const struct invocation *call)
{
	return cli_flag(call, "session") && strchr(cli_value(call, "session"), '/');
}

static bool is_one_of(const struct invocation *call, const char *const *names)
{
	return text_index(names, call->command->name) >= 0;
}

/* It reads or writes the workspace, which therefore has to be the session's own. */
static bool needs_workspace(const struct invocation *call)
{
	return is_one_of(call,
			 (const char *[]){ "resume", "review", "apply", "undo", "rewind", "sync",
					   "diff", "changes", "mark", "report", "pack", NULL });
}

/* The user works in the session, and does not just look at it or control it from outside. */
static bool counts_as_use(const struct invocation *call, const struct session *session)
{
	if (is_one_of(call, (const char *[]){ "attach", "exec", NULL }))
		return session_is_running(session);
	return is_one_of(call, (const char *[]){ "resume", "review", "mark", "apply", "undo",
						 "rewind", "sync", NULL });
}

int cli_use_session(const struct invocation *call, bool changing, struct session *session,
		    struct error *err)
{
	scoped_free char *recovered = NULL;

	if (needs_workspace(call) && session_check_workspace(session, err) < 0)
		return -1;
	/* Discard names the session itself. What cannot be mended can still be thrown away. */
	if (call->command == &command_discard)
		return 0;
	if (changing)
		say("using session %s%s%s%s", session->id, session->name ? " (" : "",
		    session->name ? session->name : "", session->name ? ")" : "");
	if (session->pack)
		return 0;
	if (counts_as_use(call, session))
		session_set_used(session, clock_now());
	if (recovery_run(session, &recovered, err) < 0)
		return -1;
	if (recovered)
		say("%s", recovered);
	/* The journal can be read without it, also if the workspace is gone. */
	return migrate_session(session, err) < 0 && needs_workspace(call) ? -1 : 0;
}

int cli_verify_pack(const struct session *session, struct error *err)
{
	scoped_verification found = { 0 };
	scoped_free char *summary = NULL;

	if (!session->pack)
		return 0;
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

/* With both -s and -C, the user says that the session's workspace is that directory. */
static int attach_to_workspace(struct session **session, const char *workspace, struct error *err)
{
	scoped_session *stranded = NULL;
	scoped_strlist notes = { 0 };
	int result;

	if (text_equal((*session)->workspace, workspace) &&
	    session_check_workspace(*session, err) == 0)
		return 0;
	stranded = *session;
	*session = NULL;
	result = relocation_attach(stranded, workspace, &notes, err);
	say_each(&notes);
	return result < 0 ? -1 : session_open(session, stranded->id, err);
}

int cli_session(const struct invocation *call, bool changing, struct session **out,
		struct error *err)
{
	const char *selector = cli_value(call, "session");
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);
	bool is_placed = cli_flag(call, "workspace");

	if (!workspace && (!selector || is_placed))
		return -1;
	if (cli_names_pack(call) && !call->command->packs)
		return error_set(err,
				 "%s does not work on a pack, which is only read and never run",
				 call->command->name);
	if (cli_names_pack(call))
		return unpacked_open(out, selector,
				     call->command->packs == PACKS_WITH_CLONE ? workspace : NULL,
				     is_placed, err) < 0
			       ? -1
			       : cli_use_session(call, changing, *out, err);
	if ((call->command == &command_discard || call->command == &command_stop) &&
	    session_open_damaged(out, selector))
		return 0;
	if (!selector)
		session_await_starts(workspace);
	if (session_find(out, selector, workspace ? workspace : "", changing, err) < 0 ||
	    (selector && is_placed && needs_workspace(call) &&
	     attach_to_workspace(out, workspace, err) < 0))
		return -1;
	return cli_use_session(call, changing, *out, err);
}
