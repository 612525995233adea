#include "core/sandbox/grants.h"

#include <fnmatch.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/table.h"

#define LINKS_MAX 16
#define DIRECTORIES_MAX 256

struct tools {
	struct mount_plan *plan;
	const struct strlist *beside;
	struct table seen;
};

char *grants_add_links(struct mount_plan *plan, const char *path)
{
	char *done = xstrdup("/");

	while (*(path += strspn(path, "/"))) {
		bool in_home = path_beneath(done, plan->places.home);
		scoped_free char *name =
			xstrndup(path, in_home ? strlen(path) : strcspn(path, "/"));
		char *next = path_join(done, name), *real = in_home ? NULL : file_real_path(next);

		path += strlen(name);
		if (real && !text_equal(real, next) && !plan_shows(plan, next))
			plan_add(plan, MOUNT_LINK, next, real);
		free(done);
		done = real ? real : next;
		free(real ? next : NULL);
	}
	return done;
}

static int check(const struct jail_places *places, const char *path, const char *real,
		 const struct stat *status, enum mount_kind kind, struct error *err)
{
	if (path_beneath(real, places->state) || path_beneath(real, places->settings))
		return error_set(err, "%s is fumehood's own; remove it", path);
	if (text_equal(real, "/") || text_equal(real, places->home) ||
	    path_beneath(real, "/proc") || path_beneath(real, "/dev"))
		return error_set(err,
				 "%s cannot be granted, since the jail has its own; name the "
				 "directories that are needed",
				 path);
	if (kind == MOUNT_SCRATCH && !S_ISDIR(status->st_mode))
		return error_set(err, "%s is not a directory; for a file, use mounts.copy", path);
	if (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode))
		return error_set(err, "%s is not a file or a directory; remove it", path);
	return 0;
}

static void show(struct mount_plan *plan, enum mount_kind kind, const char *target,
		 const char *real)
{
	const struct mount_step *shown = plan_shows(plan, target);

	if (!shown || (kind == MOUNT_SCRATCH && shown->kind == MOUNT_READ))
		plan_add(plan, kind, target, real);
}

int grants_add(struct mount_plan *plan, enum mount_kind kind, const char *path, struct error *err)
{
	scoped_free char *real = file_real_path(path);
	scoped_free char *target = NULL;
	struct stat status;

	/* Profiles list the directories of tools that may not be installed. */
	if (!real || stat(real, &status) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "open %s", path);
	if (check(&plan->places, path, real, &status, kind, err) < 0)
		return -1;
	if (plan_hides(plan, real))
		return 0;
	target = grants_add_links(plan, path);
	show(plan, kind, real, real);
	/* If the host's symlink is visible inside, it already leads to the real path. */
	if (!plan_shows(plan, target))
		plan_add(plan, kind, target, real);
	return 0;
}

/*
 * Whether a directory holds the user's own files, and so is never granted because of PATH.
 * /mnt/[a-z] are the Windows drives on WSL.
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

	/* A symlink in the workspace was chosen by the project's author, not by the user. */
	return real && !path_beneath(path, tools->plan->places.workspace) &&
	       !is_off_limits(tools->plan, real) &&
	       grants_add(tools->plan, MOUNT_READ, path, &ignored) == 0;
}

static void add_directory(struct tools *, const char *directory, bool on_path);

static bool is_bin(const char *directory)
{
	return text_equal(path_base(directory), "bin") || text_equal(path_base(directory), "sbin");
}

/* A Node package finds its dependencies in the same node_modules, so all of that is granted. */
static void add_program(struct tools *tools, const char *real)
{
	const char *packages = strstr(real, "/node_modules/");
	scoped_free char *directory =
		packages ? xstrndup(real, (size_t)(packages - real) + strlen("/node_modules"))
			 : path_parent(real);

	if (packages)
		grant(tools, directory);
	else if (is_bin(directory) && !plan_shows(tools->plan, real))
		add_directory(tools, directory, false);
	grant(tools, real);
}

/* Symlinks are recreated as symlinks, because programs look for files beside their real path. */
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
		scoped_free char *directory = path_parent(at), *text = file_read_link(AT_FDCWD, at);
		scoped_free char *reached = grants_add_links(tools->plan, directory);
		scoped_free char *here = path_join(reached, path_base(at)), *next = NULL;

		if (!plan_shows(tools->plan, here)) {
			plan_add(tools->plan, MOUNT_LINK, here, real);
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

static void add_directory(struct tools *tools, const char *directory, bool on_path)
{
	scoped_free char *real = file_real_path(directory);
	scoped_free char *prefix = real ? path_parent(real) : NULL;
	scoped_free char *named_prefix = path_parent(directory);
	const struct mount_step *shown = real ? plan_shows(tools->plan, real) : NULL;
	bool is_system = shown && shown->is_system;

	if (!real || tools->seen.count >= DIRECTORIES_MAX ||
	    table_put(&tools->seen, directory, tools) || !grant(tools, directory) || is_system)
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
	scoped_strlist directories = { 0 };
	bool found = strchr(command, '/');

	strlist_split(&directories, search_path, ":");
	for (size_t i = 0; i < directories.count; i++) {
		const char *given = directories.items[i];
		scoped_free char *directory = *given == '/' ? path_normalise(given) : NULL;
		scoped_free char *program = directory ? path_join(directory, command) : NULL;

		if (!directory)
			continue;
		add_directory(&tools, directory, true);
		if (!found && (found = access(program, X_OK) == 0))
			follow(&tools, program);
	}
	if (*command == '/') {
		scoped_free char *program = path_normalise(command);

		follow(&tools, program);
	}
	table_free(&tools.seen, NULL);
}
