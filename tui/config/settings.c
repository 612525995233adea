#include "tui/config/settings.h"

#include "core/store/directories.h"
#include "core/util/path.h"

#define PRUNE_AFTER_DAYS 30
#define DAYS_MAX 36500

static int read_flag(bool *flag, const struct node *node, struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", NULL };
	int choice = node ? node_choice(node, words, err) : *flag;

	*flag = choice % 2 == 1;
	return MIN(choice, 0);
}

static int read_days(int *days, const struct node *node, struct error *err)
{
	uint64_t number;

	if (node_expect(node, NODE_SCALAR, err) < 0)
		return -1;
	if (!text_number(node->text, DAYS_MAX, &number))
		return node_error(node, err, "prune_after_days is a whole number, or 0 for never");
	*days = (int)number;
	return 0;
}

static int read_theme(struct settings *settings, const struct node *node, struct error *err)
{
	scoped_free char *directory = path_parent(node->file);
	struct theme theme = { 0 };
	struct error why;

	if (node_expect(node, NODE_SCALAR, err) < 0)
		return -1;
	if (settings->theme || text_equal(node->text, "auto"))
		return 0;
	settings->theme = strchr(node->text, '/') && *node->text != '/'
				  ? path_join(directory, node->text)
				  : xstrdup(node->text);
	return theme_load(&theme, settings->theme, &why) < 0
		       ? node_error(node, err, "%s", why.message)
		       : 0;
}

static int read_file(struct settings *settings, const char *path, struct error *err)
{
	static const char *const keys[] = { "version",	   "theme",  "mouse",
					    "bell",	   "notify", "prune_after_days",
					    "highlighter", "keys",   NULL };
	scoped_yaml_file root = { 0 };
	const struct node *node;

	if (yaml_file_load(&root, path, err) < 0 || node_expect_keys(&root, keys, err) < 0 ||
	    node_expect_version(&root, err) < 0 ||
	    read_flag(&settings->mouse, node_get(&root, "mouse"), err) < 0 ||
	    read_flag(&settings->bell, node_get(&root, "bell"), err) < 0 ||
	    read_flag(&settings->notify, node_get(&root, "notify"), err) < 0)
		return -1;
	if ((node = node_get(&root, "prune_after_days")) &&
	    read_days(&settings->prune_after_days, node, err) < 0)
		return -1;
	if ((node = node_get(&root, "highlighter"))) {
		int choice = node_choice(node, highlighter_names, err);

		if (choice < 0)
			return -1;
		settings->highlighter = (enum highlighter)choice;
	}
	if ((node = node_get(&root, "theme")) && read_theme(settings, node, err) < 0)
		return -1;
	node = node_get(&root, "keys");
	return node ? keymap_read(&settings->keymap, node, err) : 0;
}

int settings_load(struct settings *settings, struct error *err)
{
	const char *chosen = getenv("FUMEHOOD_THEME");
	scoped_free char *directory = directory_settings(err);
	scoped_free char *path = directory ? path_join(directory, "settings.yaml") : NULL;
	struct theme theme = { 0 };

	*settings = (struct settings){
		.theme = chosen && *chosen ? xstrdup(chosen) : NULL,
		.mouse = true,
		.bell = true,
		.notify = true,
		.prune_after_days = PRUNE_AFTER_DAYS,
	};
	keymap_init(&settings->keymap);
	if (!path)
		return -1;
	if (settings->theme && theme_load(&theme, settings->theme, err) < 0)
		return error_wrap(err, "FUMEHOOD_THEME");
	return access(path, F_OK) < 0 && errno == ENOENT ? 0 : read_file(settings, path, err);
}

void settings_free(struct settings *settings)
{
	free(settings->theme);
	settings->theme = NULL;
}
