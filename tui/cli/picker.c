#include "tui/screens/picker.h"
#include "core/session/gc.h"
#include "core/store/directories.h"
#include "core/util/process.h"
#include "tui/cli/command.h"

#define PROGRAM "/proc/self/exe"

/* Exec again, because a session must be started from a process without threads. */
static int exec_fumehood(const struct strlist *argv, const char *workspace, struct error *err)
{
	scoped_strlist words = { 0 };

	strlist_add(&words, "fumehood");
	if (workspace)
		strlist_adopt(&words, xasprintf("--workspace=%s", workspace));
	for (size_t i = 1; i < argv->count; i++)
		strlist_add(&words, argv->items[i]);
	execv(PROGRAM, words.items);
	return error_errno(err, "start fumehood again");
}

/* The picker returns after a replay. Any other choice replaces this process. */
static int run_picker(const struct settings *settings, const char *workspace, bool is_named,
		      struct error *err)
{
	char replayed[SESSION_ID_LENGTH + 1] = "";

	for (;;) {
		scoped_strlist argv = { 0 };
		int status;

		strlist_add(&argv, PROGRAM);
		if (picker_run(settings, workspace, replayed, &argv, err) < 0)
			return -1;
		if (argv.count == 1)
			return 0;
		/*
		 * Pass -C only to `run`. Together with -s, it would move the session's workspace.
		 */
		if (is_named && text_equal(argv.items[1], command_run.name))
			return exec_fumehood(&argv, workspace, err);
		if (!text_equal(argv.items[1], command_replay.name))
			return exec_fumehood(&argv, NULL, err);
		if ((status = process_call(argv.items, err)) != 0)
			return status;
		snprintf(replayed, sizeof(replayed), "%s", argv.items[argv.count - 1]);
	}
}

static int pick(struct invocation *call, struct error *err)
{
	scoped_free char *workspace = NULL;
	scoped_settings settings = { 0 };

	if (!output_is_interactive())
		return command_list.run(call, err);
	if (!(workspace = directory_workspace(cli_value(call, "workspace"), err)) ||
	    settings_load(&settings, err) < 0 || screen_check(err) < 0)
		return -1;
	gc_prune(settings.prune_after_days);
	return run_picker(&settings, workspace, cli_flag(call, "workspace"), err);
}

const struct subcommand command_picker = { .name = "", .flags = NO_SESSION, .run = pick };
