#include "tui/views/picker.h"

#include "core/session/upkeep.h"
#include "core/store/places.h"
#include "tui/cli/cli.h"
#include "tui/cli/output.h"

static int pick(struct invocation *call, struct error *err)
{
	scoped_free char *workspace = NULL;
	scoped_settings settings = { 0 };
	scoped_strlist argv = { 0 };

	if (!output_is_interactive())
		return command_list.run(call, err);
	if (!(workspace = place_workspace(cli_value(call, "workspace"), err)) ||
	    settings_load(&settings, err) < 0 || screen_check(err) < 0)
		return -1;
	upkeep_prune(settings.prune_after_days);
	strlist_add(&argv, "fumehood");
	if (cli_flag(call, "workspace"))
		strlist_adopt(&argv, xasprintf("--workspace=%s", workspace));
	if (picker_run(&settings, workspace, &argv, err) < 0)
		return -1;
	if (argv.count == 1U + cli_flag(call, "workspace"))
		return 0;
	/* A fresh process, because a supervisor must be forked from one without threads. */
	execv("/proc/self/exe", argv.items);
	return error_errno(err, "start fumehood again");
}

const struct subcommand command_picker = { .name = "", .no_session = true, .run = pick };
