/* Parts: a file that is read both as a theme and as settings, and a theme named "other". */
#include "tui/config/theme.h"
#include "core/util/yaml.h"
#include "tests/fuzz/support.h"
#include "tui/config/settings.h"
#include "tui/terminal/input.h"

static int directory;

void fuzz_set_up(void)
{
	close(home_directory(".config/fumehood/themes"));
	directory = home_directory(".config/fumehood");
}

/* Such a path could lead out of the scratch directory. */
static bool names_a_file(struct bytes text)
{
	scoped_yaml_file root = { 0 };

	if (yaml_file_parse(&root, "fuzz.yaml", text.data, text.length, &ignored) < 0)
		return false;
	for (size_t i = 0; i < root.count; i++)
		if (root.items[i].text && strchr(root.items[i].text, '/'))
			return true;
	return false;
}

void fuzz_one(struct bytes input)
{
	const struct bytes first = take_part(&input);
	scoped_settings settings = { 0 };
	scoped_buffer names = { 0 };
	struct theme theme = { 0 };

	if (names_a_file(first) || names_a_file(input))
		return;
	bytes_save(directory, "settings.yaml", first);
	bytes_save(directory, "themes/fuzz.yaml", first);
	bytes_save(directory, "themes/other.yaml", input);
	theme_load(&theme, "fuzz", &ignored);
	if (settings_load(&settings, &ignored) < 0)
		return;
	for (enum act act = ACT_NONE + 1; act < ACTS; act++)
		buffer_add_text(&names, keymap_names(&settings.keymap, act).text);
	keymap_find(&settings.keymap, GROUP_LIST, 'j');
}
