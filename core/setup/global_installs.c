#include "core/setup/global_installs.h"

#include "core/sandbox/home_files.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define PREFIX ".local/global" /* In HOME. */

static const char *find_value(const struct strlist *variables, const char *start)
{
	for (size_t i = variables->count; i--;)
		if (text_starts(variables->items[i], start))
			return variables->items[i] + strlen(start);
	return NULL;
}

/*
 * nvm refuses a prefix unless its spelling starts with nvm's directory, which is read-only here.
 * npm removes each ".." by name, so it still installs into PREFIX.
 */
static char *npm_prefix(const struct strlist *variables, const char *home)
{
	scoped_free char *usual = path_join(home, ".nvm");
	const char *named = find_value(variables, "NVM_DIR=");
	scoped_free char *nvm = path_normalise(named && *named == '/' ? named : usual);
	struct buffer text = { 0 };

	buffer_add_text(&text, "npm_config_prefix=");
	if (access(nvm, F_OK) == 0) {
		buffer_add_text(&text, nvm);
		for (const char *at = nvm; (at = strchr(at, '/')); at++)
			buffer_add_text(&text, "/..");
	}
	buffer_printf(&text, "%s/" PREFIX, home);
	return buffer_take(&text);
}

void global_installs_add_variables(struct strlist *variables, const char *home)
{
	/* It is last, so that the jail cannot replace the assistant, which gets the credentials. */
	strlist_adopt(variables, xasprintf("PATH=%s:%s/" PREFIX "/bin",
					   find_value(variables, "PATH=") ?: "/usr/bin", home));
	if (!find_value(variables, "npm_config_prefix=") &&
	    !find_value(variables, "NPM_CONFIG_PREFIX="))
		strlist_adopt(variables, npm_prefix(variables, home));
	if (!find_value(variables, "PYTHONUSERBASE="))
		strlist_adopt(variables, xasprintf("PYTHONUSERBASE=%s/" PREFIX, home));
	/* Debian's Python refuses --user without it. The system's packages are read-only here. */
	if (!find_value(variables, "PIP_BREAK_SYSTEM_PACKAGES="))
		strlist_add(variables, "PIP_BREAK_SYSTEM_PACKAGES=1");
}

void global_installs_populate(int root, const char *home)
{
	scoped_free char *lib = path_join(home, ".local/lib");
	scoped_strlist names = { 0 };
	struct error ignored;

	file_list(root, lib + 1, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = xasprintf(
			"%s/" PREFIX "/lib/%s/site-packages/user-site.pth", home, names.items[i]);
		scoped_buffer line = { 0 };

		if (!text_starts(names.items[i], "python"))
			continue;
		buffer_add_text(
			&line,
			"import os, site, sys; site.addsitedir(os.path.expanduser("
			"'~/.local/lib/python%d.%d/site-packages' % sys.version_info[:2]))\n");
		home_write(root, path, &line, 0644, &ignored);
	}
}
