#include "tui/cli/command.h"
#include "tui/config/settings.h"

static int keys(struct invocation *call UNUSED, struct error *err)
{
	scoped_settings settings = { 0 };

	if (settings_load(&settings, err) < 0)
		return -1;
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		scoped_free char *name = binding_name(act);
		scoped_buffer names = { 0 };

		keymap_add_names(&names, &settings.keymap, act);
		print_line("%-24s %-18s %s", name, buffer_text(&names), bindings[act].help);
	}
	return 0;
}

const struct subcommand command_keys = {
	.name = "keys",
	.summary = "List the active key bindings",
	.details = "Change them under 'keys' in settings.yaml; see fumehood-settings(5).",
	.flags = NO_SESSION,
	.run = keys,
};
