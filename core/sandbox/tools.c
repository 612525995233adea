#include "core/sandbox/tools.h"

#include <fnmatch.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/table.h"
#include "core/sandbox/grants.h"

#define LINKS_MAX 16
#define FOLDERS_MAX 256

struct tools {
	struct mount_plan *plan;
	const struct strlist *beside;
	struct table seen;
};

/*
 * Folders that hold the user's things as well, whatever PATH says. The last are Windows's, on WSL.
 */
static bool is_off_limits(const struct mount_plan *plan, const char *real)
{
	static const char *const in_home[] = { ".local",  ".local/share", ".local/state",
					       ".config", ".cache",	  ".ssh",
					       "Desktop", "Documents",	  "Downloads",
					       NULL };
	static const char *const shared[] = { "/tmp", "/var",	"/var/tmp", "/run",
					      "/mnt", "/media", "/srv",	    NULL };
	const char *rest = path_beneath(real, plan->places.home);

	return path_beneath(plan->places.home, real) ||
	       path_beneath(plan->places.workspace, real) ||
	       path_beneath(real, plan->places.workspace) ||
	       (rest && text_index(in_home, rest) >= 0) || text_index(shared, real) >= 0 ||
	       fnmatch("/mnt/[a-z]/*", real, 0) == 0;
}

static bool grant(const struct tools *tools, const char *path)
{
	scoped_free char *real = file_real_path(path);
	struct error ignored;

	/* A link in the workspace is its author's choice, and not the user's. */
	return real && !path_beneath(path, tools->plan->places.workspace) &&
	       !is_off_limits(tools->plan, real) &&
	       grants_add(tools->plan, STEP_READ, path, &ignored) == 0;
}

static void add_folder(struct tools *, const char *folder, bool on_path);

static bool is_bin(const char *folder)
{
	return text_equal(path_base(folder), "bin") || text_equal(path_base(folder), "sbin");
}

/* A package of Node finds what it needs among those installed with it. */
static void add_program(struct tools *tools, const char *real)
{
	const char *packages = strstr(real, "/node_modules/");
	scoped_free char *folder =
		packages ? xstrndup(real, (size_t)(packages - real) + strlen("/node_modules"))
			 : path_parent(real);

	if (packages)
		grant(tools, folder);
	else if (is_bin(folder) && !plan_shows(tools->plan, real))
		add_folder(tools, folder, false);
	grant(tools, real);
}

/* Each link on the way stays a link, since programs look for their files beside their real path. */
static void follow(struct tools *tools, const char *start)
{
	scoped_free char *real = file_real_path(start);
	scoped_free char *at = xstrdup(start);
	struct stat status;

	if (!real || stat(real, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & 0111))
		return;
	add_program(tools, real);
	for (int links = 0; links < LINKS_MAX && !text_equal(at, real); links++) {
		scoped_free char *folder = path_parent(at), *text = file_read_link(AT_FDCWD, at);
		scoped_free char *reached = grants_add_links(tools->plan, folder);
		scoped_free char *here = path_join(reached, path_base(at)), *next = NULL;

		if (!plan_shows(tools->plan, here)) {
			plan_add(tools->plan, STEP_LINK, here, real);
			break;
		}
		if (!text)
			break;
		next = path_join(*text == '/' ? "" : reached, text);
		free(at);
		at = path_normalise(next);
	}
}

static void add_contents(struct tools *tools, const char *real, bool on_path)
{
	scoped_fd int dir = open(real, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(real, names.items[i]);
		struct stat status;

		if (fstatat(dir, names.items[i], &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		/* A virtual environment's interpreter is a link too. */
		if (S_ISLNK(status.st_mode) && (on_path || text_starts(names.items[i], "python")))
			follow(tools, path);
		else if (S_ISREG(status.st_mode)
				 ? !(status.st_mode & 0111) &&
					   (*names.items[i] == '.' || !(status.st_mode & S_IROTH))
				 : S_ISDIR(status.st_mode) && *names.items[i] == '.')
			plan_override(tools->plan, path, NULL);
	}
}

static void add_folder(struct tools *tools, const char *folder, bool on_path)
{
	scoped_free char *real = file_real_path(folder);
	scoped_free char *prefix = real ? path_parent(real) : NULL;
	scoped_free char *named_prefix = path_parent(folder);
	const struct mount_step *shown = real ? plan_shows(tools->plan, real) : NULL;
	bool is_system = shown && shown->is_system;

	if (!real || tools->seen.count >= FOLDERS_MAX || table_put(&tools->seen, folder, tools) ||
	    !grant(tools, folder) || is_system)
		return;
	/* ~/lib and ~/share are the user's own, and no part of what is in ~/bin. */
	for (size_t i = 0; is_bin(real) && !text_equal(prefix, tools->plan->places.home) &&
			   i < tools->beside->count;
	     i++) {
		scoped_free char *path = path_join(prefix, tools->beside->items[i]);
		scoped_free char *named = path_join(named_prefix, tools->beside->items[i]);
		scoped_free char *same = file_real_path(named);

		grant(tools, text_equal(same, path) ? named : path);
	}
	if (text_ends(real, "/node_modules/.bin"))
		grant(tools, prefix);
	add_contents(tools, real, on_path);
}

void tools_add(struct mount_plan *plan, const char *search_path, const char *command,
	       const struct strlist *beside)
{
	struct tools tools = { plan, beside, { 0 } };
	scoped_strlist folders = { 0 };
	bool found = strchr(command, '/');

	strlist_split(&folders, search_path, ":");
	for (size_t i = 0; i < folders.count; i++) {
		const char *given = folders.items[i];
		scoped_free char *folder = *given == '/' ? path_normalise(given) : NULL;
		scoped_free char *program = folder ? path_join(folder, command) : NULL;

		if (!folder)
			continue;
		add_folder(&tools, folder, true);
		if (!found && (found = access(program, X_OK) == 0))
			follow(&tools, program);
	}
	if (*command == '/') {
		scoped_free char *program = path_normalise(command);

		follow(&tools, program);
	}
	table_free(&tools.seen, NULL);
}
