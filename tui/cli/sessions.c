/* Bare `fumehood`: the dashboard, or without a terminal the list of sessions. */
#include "core/session/gc.h"
#include "tui/cli/command.h"
#include "tui/cli/tour.h"
#include "tui/config/settings.h"
#include "tui/terminal/screen.h"

static int dashboard(struct invocation *call, struct error *err)
{
	scoped_settings settings = { 0 };

	if (!output_is_interactive())
		return command_list.run(call, err);
	if (cli_find_workspace(call, err) < 0 || settings_load(&settings, err) < 0 ||
	    screen_check(err) < 0)
		return -1;
	gc_prune(settings.prune_after_days);
	return tour_run(call, NULL, err);
}

const struct subcommand command_dashboard = { .name = "", .flags = NO_SESSION, .run = dashboard };
