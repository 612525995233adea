/* The command line's entry point, which finds a subcommand in the table and runs it. */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>

#include "core/session/gc.h"
#include "core/store/directories.h"
#include "core/store/relocation.h"
#include "core/util/worker.h"
#include "tui/cli/command.h"
#include "tui/cli/tour.h"
#include "tui/screens/route.h"

#define FUMEHOOD_VERSION "0.1.0"

static const struct subcommand *const subcommands[] = {
	&command_run,	      &command_resume,	 &command_fork,	      &command_attach,
	&command_exec,	      &command_pause,	 &command_unpause,    &command_stop,
	&command_publish,     &command_grant,	 &command_ssh_config, &command_list,
	&command_discard,     &command_pending,	 &command_answer,     &command_rules,
	&command_log,	      &command_review,	 &command_diff,	      &command_changes,
	&command_compare,     &command_commits,	 &command_mark,	      &command_try,
	&command_apply,	      &command_undo,	 &command_revert,     &command_checkpoints,
	&command_rewind,      &command_sync,	 &command_alerts,     &command_capabilities,
	&command_learn,	      &command_replay,	 &command_report,     &command_note,
	&command_feedback,    &command_pack,	 &command_verify,     &command_verdict,
	&command_load_review, &command_receipts, &command_profile,    &command_doctor,
	&command_keys,	      &command_demo,	 &command_completion, NULL,
};

static void print_options(const struct cli_option *option)
{
	for (; option && option->name; option++) {
		scoped_free char *form =
			xasprintf("%c%c%c --%s %s", option->letter ? '-' : ' ',
				  option->letter ? option->letter : ' ', option->letter ? ',' : ' ',
				  option->name, option->value ? option->value : "");

		printf("  %-22s%s %s\n", form,
		       strlen(form) > 22 ? "\n                        " : "", option->help);
	}
}

static void print_help(const struct subcommand *command)
{
	scoped_free char *usage = cli_usage(command);

	printf("%s\n\n%s.\n", usage, command->summary);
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
	     "Without a command, it opens the dashboard of your sessions.\n");
	for (size_t i = 0; subcommands[i]; i++)
		printf("  %-12s %s\n", subcommands[i]->name, subcommands[i]->summary);
	puts("\nSee 'fumehood COMMAND --help', 'fumehood --version' and 'man fumehood'.");
}

static const struct subcommand *require_subcommand(const char *name)
{
	const struct subcommand *command = cli_find_subcommand(subcommands, name);

	if (!command)
		say("there is no command '%s'; 'fumehood --help' lists them, and 'fumehood run %s' "
		    "runs that program",
		    name, name);
	return command;
}

/* Follow a moved workspace first, because recovering an interrupted export writes to it. */
static void tidy_state(struct invocation *call)
{
	struct error err;
	scoped_free char *state = directory_state(&err);
	scoped_strlist notes = { 0 };

	if (state && cli_find_workspace(call, &err) == 0 &&
	    relocation_follow(call->workspace, call->command == &command_run, &notes, &err) < 0)
		strlist_add(&notes, err.message);
	gc_recover(&notes);
	gc_collect(&notes);
	say_each("", &notes);
}

static int execute(struct invocation *call, struct error *err)
{
	int status;

	if (cli_flag(call, "help")) {
		if (call->command == &command_dashboard)
			print_overview();
		else
			print_help(call->command);
		return 0;
	}
	output_show_progress();
	/* Completion must change nothing, and the shell would hide the notes. */
	if (call->command != &command_completion)
		tidy_state(call);
	status = call->command->run(call, err);
	output_clear_progress();
	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		return error_errno(err, "write to the standard output");
	return status;
}

/* The default session may have ended while another one runs, so suggest that one. */
static void point_to_running(const struct invocation *call, struct error *err)
{
	scoped_session_list all = { 0 };
	struct error ignored;

	if (cli_flag(call, "session") || session_list_running(&all, &ignored) < 0)
		return;
	for (size_t i = 0; i < all.count; i++) {
		if (text_equal(all.items[i]->workspace, call->workspace) &&
		    session_is_running(all.items[i])) {
			error_hint(err, "or for the one that runs here, add -s %s",
				   all.items[i]->id);
			return;
		}
	}
}

static int run_subcommand(const struct subcommand *command, char **words)
{
	struct invocation call = { .command = command, .all_commands = subcommands };
	struct error err = { 0 };
	int status = cli_parse(&call, words, &err) < 0 ? -1 : execute(&call, &err);

	if (status < 0 && err.code == ESRCH)
		point_to_running(&call, &err);
	if (status < 0 && call.is_usage_error)
		error_hint(&err, "see 'fumehood %s%s--help'", command->name,
			   *command->name ? " " : "");
	if (status < 0)
		say("%s", err.message);
	if (route_is_set() && tour_run(&call, NULL, &err) < 0)
		say("%s", err.message);
	invocation_free(&call);
	return status >= 0		       ? status
	       : command->flags & RUNS_COMMAND ? EXIT_INTERNAL
	       : call.is_usage_error	       ? EXIT_USAGE
					       : EXIT_FAILURE;
}

/* If a standard stream were closed, the first file that we open would get its descriptor. */
static void fill_standard_streams(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close_fd(&fd);
}

int main(int argc, char **argv)
{
	const struct subcommand *command = &command_dashboard;
	scoped_strlist words = { 0 };
	int name = 1, status;

	fill_standard_streams();
	setlocale(LC_CTYPE, "");
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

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
	status = run_subcommand(command, words.count ? words.items : (char *[]){ NULL });
	if (workers_abandoned_job_runs()) {
		fflush(NULL);
		_exit(status);
	}
	return status;
}
