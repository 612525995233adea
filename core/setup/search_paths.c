#include "core/setup/search_paths.h"

#include "core/sandbox/planner.h"
#include "core/setup/project_grant.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define FILE_BYTES_MAX (256 << 10)
#define PATHS_MAX 64 /* In one file. */

static void grant_path(struct layout *layout, const char *text, const char *from, bool is_project)
{
	scoped_free char *path = *text == '/' ? path_normalise(text) : NULL;
	scoped_free char *real = path ? realpath(path, NULL) : NULL;
	const char *why;
	struct stat status;

	if (!real || stat(real, &status) < 0 || path_beneath(real, layout->config.workspace) ||
	    (plan_shows(&layout->plan, path) && plan_shows(&layout->plan, real)))
		return;
	why = is_project			? "a file in the workspace cannot grant your files"
	      : plan_hides(&layout->plan, real) ? "it is hidden from the jail"
	      : !S_ISDIR(status.st_mode)	? "it is not a directory"
						: NULL;
	if (why)
		CARRY(&layout->carried, CARRIED_LEFT_OUT, .what = path, .from = from, .why = why,
		      .step = STEP_GRANT);
	else
		project_grant(&layout->config, &layout->plan, path, from);
}

/* A .pth file has a path on each line. The finder of an editable install has them in MAPPING. */
static void grant_listed(struct layout *layout, const char *file)
{
	const char *workspace = layout->config.workspace;
	scoped_free char *real = realpath(file, NULL);
	scoped_strlist lines = { 0 }, paths = { 0 };
	scoped_buffer text = { 0 };
	struct stat status;

	if (!real || stat(real, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, real, &text, FILE_BYTES_MAX) < 0)
		return;
	strlist_split(&lines, buffer_text(&text), "\r\n");
	for (size_t i = 0; i < lines.count; i++)
		if (text_starts(lines.items[i], "MAPPING"))
			strlist_split(&paths, lines.items[i], "'");
		else if (*lines.items[i] == '/')
			strlist_add(&paths, lines.items[i]);
	for (size_t i = 0; i < MIN(paths.count, PATHS_MAX); i++)
		grant_path(layout, paths.items[i], path_base(file),
			   path_beneath(file, workspace) || path_beneath(real, workspace));
}

static void grant_variable(struct layout *layout, const char *name)
{
	const char *value = getenv(name);
	scoped_strlist paths = { 0 };

	if (value && config_is_passed(&layout->config, name))
		strlist_split(&paths, value, ":");
	for (size_t i = 0; i < paths.count; i++)
		grant_path(layout, paths.items[i], name, false);
}

void search_paths_grant(struct layout *layout)
{
	scoped_strlist files = { 0 };

	policy_foreach(entry, layout->config.policy, KEY_ANY)
		if (entry->key == KEY_ENV_PATHS)
			grant_variable(layout, entry->text);
		else if (entry->key == KEY_PATH_FILES)
			config_locate(&layout->config, entry->text, &files);
	for (size_t i = 0; i < files.count; i++)
		grant_listed(layout, files.items[i]);
}
