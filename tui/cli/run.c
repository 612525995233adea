#include "core/event/journal.h"
#include "core/policy/layers.h"
#include "core/secrets/redact.h"
#include "core/session/gc.h"
#include "core/session/launch.h"
#include "core/store/directories.h"
#include "core/util/account.h"
#include "core/util/file.h"
#include "tui/cli/command.h"
#include "tui/cli/foreground.h"

static const struct cli_option options[] = {
	{ "name", 0, "NAME", "name the session, for -s" },
	{ "profile", 'p', "PROFILE", "add a profile, by name or as a file; repeatable" },
	{ "headless", 0, NULL, "relay stdin, stdout and stderr, with no screen" },
	{ "ask", 0, "MODE", "deny, allow or wait; by default deny if headless, else wait" },
	{ "solo", 0, NULL, "turn the assistant's own prompts off, so that you are asked once" },
	{ "rm", 0, NULL, "discard the session at its end; on a screen, ask if it has work" },
	{ 0 },
};

static void launch_free(struct launch *launch)
{
	strlist_free(&launch->argv);
	strlist_free(&launch->profiles);
}

/* A file's path is made absolute, so that `resume` finds it from anywhere. */
static void add_profiles(struct launch *launch, const struct invocation *call)
{
	scoped_strlist given = { 0 };

	cli_values(call, "profile", &given);
	for (size_t i = 0; i < given.count; i++) {
		scoped_free char *real =
			layers_is_file(given.items[i]) ? realpath(given.items[i], NULL) : NULL;

		strlist_add(&launch->profiles, real ? real : given.items[i]);
	}
}

static int check_command(const struct session *earlier, struct error *err)
{
	for (size_t i = 0; i < earlier->argv.count; i++)
		if (strstr(earlier->argv.items[i], REDACTED))
			return error_set(
				err,
				"the command of session %s had a secret, which was not stored; "
				"give it again: fumehood resume -s %s -- COMMAND",
				earlier->id, earlier->id);
	return 0;
}

static int start(struct invocation *call, const char *workspace, const struct session *earlier,
		 struct error *err)
{
	scoped(launch_free) struct launch launch = { .workspace = workspace,
						     .name = cli_value(call, "name") };
	scoped_foreground self = { .wire = WIRE_INIT };
	scoped_free char *cwd = getcwd(NULL, 0);
	const char *ask = cli_value(call, "ask");
	struct stat journal;

	if (ask && text_index(ask_names, ask) < 0)
		return cli_usage_error(call, err, "--ask is deny, allow or wait, and not '%s'",
				       ask);
	if (earlier && !call->operands.count && check_command(earlier, err) < 0)
		return -1;
	launch.terminal = !cli_flag(call, "headless") && output_is_interactive();
	if (foreground_prepare(&self, launch.terminal, err) < 0)
		return -1;
	launch.ask = ask	       ? (enum ask_mode)text_index(ask_names, ask)
		     : launch.terminal ? ASK_WAIT
				       : ASK_DENY;
	launch.columns = self.size.ws_col;
	launch.rows = self.size.ws_row;
	launch.remove = cli_flag(call, "rm");
	launch.solo = cli_flag(call, "solo");
	launch.cwd = cli_flag(call, "workspace") ? NULL : cwd;
	launch.resume = earlier ? earlier->id : NULL;
	add_profiles(&launch, call);
	if (earlier && !launch.profiles.count)
		strlist_extend(&launch.profiles, &earlier->profiles);
	strlist_extend(&launch.argv,
		       earlier && !call->operands.count ? &earlier->argv : &call->operands);
	if (!launch.argv.count)
		strlist_add(&launch.argv, account_shell());
	if (earlier && fstatat(earlier->dir, JOURNAL_FILE, &journal, 0) == 0)
		self.journal_from = journal.st_size;
	self.is_new = !earlier;
	if (!earlier)
		gc_prune(self.settings.prune_after_days);
	return launch_start(&launch, &self.wire, err) < 0 ? -1 : foreground_run(&self, err);
}

static int run(struct invocation *call, struct error *err)
{
	scoped_free char *workspace = directory_workspace(cli_value(call, "workspace"), err);

	return workspace ? start(call, workspace, NULL, err) : -1;
}

static int resume(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;

	return cli_session(call, true, &session, err) < 0
		       ? -1
		       : start(call, session->workspace, session, err);
}

const struct subcommand command_run = {
	.name = "run",
	.usage = "[OPTION...] [--] [CMD...]",
	.summary = "Start a command in a new jail",
	.details = "CMD defaults to $SHELL. The exit status is CMD's, or 125 if fumehood failed.",
	.options = options,
	.operands_max = SIZE_MAX,
	.flags = NO_SESSION | RUNS_COMMAND,
	.run = run,
};

const struct subcommand command_resume = {
	.name = "resume",
	.usage = "[OPTION...] [--] [CMD...]",
	.summary = "Restart a session on its existing files",
	.details = "The profiles and CMD default to those of its last run.",
	.options = options,
	.operands_max = SIZE_MAX,
	.flags = RUNS_COMMAND | NEEDS_WORKSPACE | MARKS_USED,
	.run = resume,
};
