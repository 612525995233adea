#include "core/sandbox/planner.h"

#include <fnmatch.h>
#include <glob.h>

#include "core/sandbox/loopback.h"
#include "core/sandbox/sshd.h"
#include "core/store/session.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/table.h"

#define INCLUDES_MAX 3
#define LINKS_MAX 16
#define DIRECTORIES_MAX 256

struct tools {
	struct mount_plan *plan;
	const struct strlist *beside;
	struct table seen;
};

static const char *const system_directories[] = {
	"/usr", "/etc",	  "/opt",   "/bin",    "/sbin",
	"/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
};
static const char *const hardware_directories[] = {
	"/sys/devices/system/cpu",
	"/sys/kernel/mm/transparent_hugepage",
};

struct mount_step *plan_add(struct mount_plan *plan, enum mount_kind kind, const char *target,
			    const char *source)
{
	struct mount_step *step = array_push(plan->steps.items, plan->steps.count);

	*step = (struct mount_step){ kind, xstrdup(target), .source = xstrdup_or_null(source) };
	return step;
}

struct plan_part *plan_add_part(struct mount_plan *plan, const char *directory)
{
	struct plan_part *part = array_push(plan->parts.items, plan->parts.count);

	part->directory = xstrdup(directory);
	part->prefix = path_relative(directory, plan->places.workspace);
	plan_add(plan, MOUNT_WORKSPACE, directory, directory);
	return part;
}

const struct mount_step *plan_shows(const struct mount_plan *plan, const char *path)
{
	const struct mount_step *nearest = plan_step_at(plan, path);

	return nearest && nearest->source && nearest->kind != MOUNT_KEEP ? nearest : NULL;
}

/* Root owns the system's secrets, and so could read them without any capability. */
static void hide_private_files(struct mount_plan *plan, int root, const char *directory)
{
	scoped_strlist names = { 0 };

	if (file_list(root, directory + 1, &names) < 0)
		plan_override(plan, directory, NULL);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *path = path_join(directory, names.items[i]);
		struct stat status;

		if (lstat(path, &status) < 0)
			continue;
		if (!(status.st_mode & S_IROTH))
			plan_override(plan, path, NULL);
		else if (S_ISDIR(status.st_mode))
			hide_private_files(plan, root, path);
	}
}

/*
 * ssh refuses an included file that belongs to `nobody`, as root's files appear to in a user
 * namespace. The jail therefore gets copies that belong to the user.
 */
static void copy_ssh_includes(struct mount_plan *plan, const char *path, int depth)
{
	scoped_free char *real = realpath(path, NULL);
	scoped_buffer text = { 0 };
	struct stat status;
	char *lines, *words;

	if (!real || depth > INCLUDES_MAX || stat(real, &status) < 0 ||
	    !(status.st_mode & S_IROTH) || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, real, &text, 1 << 20) < 0)
		return;
	if (depth)
		plan_override(plan, real, xstrdup(buffer_text(&text)));
	for (char *line = text.length ? strtok_r(text.data, "\n", &lines) : NULL; line;
	     line = strtok_r(NULL, "\n", &lines)) {
		const char *word = strtok_r(line, " \t=", &words);

		if (!word || strcasecmp(word, "Include") != 0)
			continue;
		while ((word = strtok_r(NULL, " \t\"", &words))) {
			scoped_free char *pattern = path_join(*word == '/' ? "" : "/etc/ssh", word);
			glob_t found = { 0 };

			glob(pattern, 0, NULL, &found);
			for (size_t i = 0; i < found.gl_pathc; i++)
				copy_ssh_includes(plan, found.gl_pathv[i], depth + 1);
			globfree(&found);
		}
	}
}

static void extend_login_script(struct mount_plan *plan)
{
	scoped_free char *real = realpath("/etc/profile", NULL);
	scoped_buffer text = { 0 };
	struct stat status;

	if (!real || stat(real, &status) < 0 || !(status.st_mode & S_IROTH) ||
	    file_read(AT_FDCWD, real, &text, 1 << 20) < 0)
		return;
	buffer_add_text(&text, SSHD_LOGIN_SCRIPT);
	plan_override(plan, real, buffer_take(&text));
}

/* Adds the files of /etc that have other content inside the jail. */
static void add_etc(struct mount_plan *plan)
{
	static const char *const files[][2] = {
		{ "resolv.conf", "nameserver " JAIL_DNS_ADDRESS "\n" },
		{ "hostname", JAIL_HOST_NAME "\n" },
		{ "hosts", "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " JAIL_HOST_NAME "\n" },
		{ "nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n" },
	};
	scoped_free char *etc = realpath("/etc", NULL) ?: xstrdup("/etc");
	scoped_fd int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		scoped_free char *path = path_join(etc, files[i][0]);

		plan_override(plan, path, xstrdup(files[i][1]));
	}
	copy_ssh_includes(plan, "/etc/ssh/ssh_config", 0);
	extend_login_script(plan);
	if (geteuid() == 0)
		hide_private_files(plan, root, etc);
}

void plan_add_system(struct mount_plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_directories); i++) {
		const char *path = system_directories[i];
		scoped_free char *real = realpath(path, NULL);

		if (real)
			plan_add(plan, text_starts(real, "/usr/") ? MOUNT_LINK : MOUNT_READ, path,
				 real)
				->is_system = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(hardware_directories); i++)
		if (access(hardware_directories[i], X_OK) == 0)
			plan_add(plan, MOUNT_HARDWARE, hardware_directories[i],
				 hardware_directories[i]);
	for (size_t i = 0; temporary_directories[i]; i++)
		plan_add(plan, MOUNT_TEMPORARY, temporary_directories[i], NULL);
	plan_add(plan, MOUNT_PROC, "/proc", NULL);
	plan_add(plan, MOUNT_DEV, "/dev", NULL);
}

static int check_places(const struct jail_places *places, struct error *err)
{
	const char *workspace = places->workspace;
	const char *held = path_beneath(places->home, workspace)    ? "your home directory"
			   : path_beneath(places->state, workspace) ? "fumehood's state directory"
			   : path_beneath(places->settings, workspace) ? "fumehood's settings"
								       : NULL;

	if (held)
		return error_set(err,
				 "the workspace %s holds %s, which the jail must not see; go to "
				 "a project's directory, or name one with -C",
				 workspace, held);
	if (path_beneath(workspace, places->state))
		return error_set(err,
				 "the workspace %s is inside fumehood's state directory; name a "
				 "project's directory with -C",
				 workspace);
	if (text_equal(places->home, "/"))
		return error_set(
			err, "HOME is /, which cannot be made private; set HOME to a directory");
	return 0;
}

/* Files created beside the workspace, such as a git worktree, must outlast the run. */
static void add_beside(struct mount_plan *plan)
{
	scoped_free char *parent = path_parent(plan->places.workspace);
	const struct mount_step *nearest = plan_step_at(plan, parent);

	if (parent[1] && (!nearest || nearest->kind == MOUNT_TEMPORARY))
		plan_add(plan, MOUNT_BESIDE, parent, NULL);
}

int plan_begin(struct mount_plan *plan, const struct jail_places *places, struct error *err)
{
	if (check_places(places, err) < 0)
		return -1;
	schema_copy(jail_places_schema(), &plan->places, places);
	plan_add_system(plan);
	add_etc(plan);
	plan_override(plan, places->state, NULL);
	plan_override(plan, places->settings, NULL);
	plan_add(plan, MOUNT_HOME, places->home, NULL);
	add_beside(plan);
	plan_add(plan, MOUNT_WORKSPACE, places->workspace, places->workspace);
	return 0;
}

char *grants_add_links(struct mount_plan *plan, const char *path)
{
	char *done = xstrdup("/");

	while (*(path += strspn(path, "/"))) {
		bool in_home = path_beneath(done, plan->places.home);
		scoped_free char *name =
			xstrndup(path, in_home ? strlen(path) : strcspn(path, "/"));
		char *next = path_join(done, name), *real = in_home ? NULL : realpath(next, NULL);

		path += strlen(name);
		if (real && !text_equal(real, next) && !plan_shows(plan, next))
			plan_add(plan, MOUNT_LINK, next, real);
		free(done);
		done = real ? real : next;
		free(real ? next : NULL);
	}
	return done;
}

static int check_grant(const struct jail_places *places, const char *path, const char *real,
		       const struct stat *status, enum mount_kind kind, struct error *err)
{
	if (path_beneath(real, places->state) || path_beneath(real, places->settings))
		return error_set(
			err,
			"%s holds fumehood's own state or settings; remove it from the profile",
			path);
	if (text_equal(real, "/") || text_equal(real, places->home) ||
	    path_beneath(real, "/proc") || path_beneath(real, "/dev"))
		return error_set(err,
				 "%s cannot be granted, since the jail has its own; name the "
				 "directories that are needed",
				 path);
	if (kind == MOUNT_SCRATCH && !S_ISDIR(status->st_mode))
		return error_set(err, "%s is not a directory; for a file, use mounts.copy", path);
	if (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode))
		return error_set(err, "%s is not a file or a directory; remove it from the profile",
				 path);
	return 0;
}

int grants_add(struct mount_plan *plan, enum mount_kind kind, const char *path, struct error *err)
{
	scoped_free char *real = realpath(path, NULL);
	scoped_free char *target = NULL;
	const struct mount_step *shown;
	struct stat status;

	/* Profiles list the directories of tools that may not be installed. */
	if (!real || stat(real, &status) < 0)
		return file_is_missing(errno) ? 0 : error_errno(err, "open %s", path);
	if (check_grant(&plan->places, path, real, &status, kind, err) < 0)
		return -1;
	if (plan_hides(plan, real))
		return 0;
	target = grants_add_links(plan, path);
	shown = plan_shows(plan, real);
	if (!shown || (kind == MOUNT_SCRATCH && shown->kind == MOUNT_READ))
		plan_add(plan, kind, real, real);
	/* If the host's symlink is visible inside, it already leads to the real path. */
	if (!plan_shows(plan, target))
		plan_add(plan, kind, target, real);
	return 0;
}

/*
 * Whether a directory holds the user's own files, and so is never granted because of PATH.
 * /mnt/[a-z] are the Windows drives on WSL.
 */
bool plan_is_off_limits(const struct mount_plan *plan, const char *real)
{
	static const char *const in_home[] = { ".local",  ".local/share", ".local/state",
					       ".config", ".cache",	  ".ssh",
					       "Desktop", "Documents",	  "Downloads",
					       NULL };
	static const char *const shared[] = { "/tmp", "/var",	"/var/tmp", "/run",
					      "/mnt", "/media", "/srv",	    NULL };
	const char *rest = path_beneath(real, plan->places.home);

	return path_beneath(plan->places.home, real) || plan_holds_directory(plan, real) ||
	       plan_directory_at(plan, real) || (rest && text_index(in_home, rest) >= 0) ||
	       text_index(shared, real) >= 0 || fnmatch("/mnt/[a-z]/*", real, 0) == 0;
}

static bool grant(const struct tools *tools, const char *path)
{
	scoped_free char *real = realpath(path, NULL);
	struct error ignored;

	/* A symlink in the workspace was chosen by the project's author, not by the user. */
	return real && !plan_directory_at(tools->plan, path) &&
	       !plan_is_off_limits(tools->plan, real) &&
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
	scoped_free char *real = realpath(start, NULL);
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

bool tools_looks_private(const char *name, mode_t mode)
{
	if (S_ISREG(mode))
		return !(mode & 0111) && (*name == '.' || !(mode & S_IROTH));
	return S_ISDIR(mode) && *name == '.';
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
		else if (tools_looks_private(names.items[i], status.st_mode))
			plan_override(tools->plan, path, NULL);
	}
}

static void add_directory(struct tools *tools, const char *directory, bool on_path)
{
	scoped_free char *real = realpath(directory, NULL);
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
		scoped_free char *same = realpath(named, NULL);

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

void plan_withhold(struct mount_plan *plan, const char *real, char *content)
{
	size_t kept = 0;

	array_foreach(struct mount_step, step, plan->steps.items, plan->steps.count) {
		if ((step->kind == MOUNT_READ || step->kind == MOUNT_SCRATCH) &&
		    path_beneath(step->source, real))
			schema_free(mount_step_schema(), step);
		else
			plan->steps.items[kept++] = *step;
	}
	plan->steps.count = kept;
	plan_override(plan, real, content);
}

static int parents_first(const void *a, const void *b)
{
	const struct mount_step *left = a, *right = b;
	int order = strcmp(left->target, right->target);

	return order ? order : (int)left->kind - (int)right->kind;
}

void plan_finish(struct mount_plan *plan)
{
	array_sort(plan->steps.items, plan->steps.count, sizeof(*plan->steps.items), parents_first);
}

char *plan_stored_directory(const struct mount_plan *plan, const char *directory)
{
	const struct mount_step *nearest = plan_step_at(plan, directory);
	const char *rest = nearest ? path_beneath(directory, nearest->target) : NULL;

	if (!nearest || (nearest->kind != MOUNT_HOME && nearest->kind != MOUNT_BESIDE))
		return NULL;
	return xasprintf("%s%s%s", nearest->kind == MOUNT_HOME ? SESSION_HOME : SESSION_BESIDE,
			 *rest ? "/" : "", rest);
}

char *plan_beside_directory(const struct mount_plan *plan)
{
	scoped_free char *parent = path_parent(plan->places.workspace);

	return plan_stored_directory(plan, parent);
}

void plan_free(struct mount_plan *plan)
{
	schema_free(mount_plan_schema(), plan);
	*plan = (struct mount_plan){ 0 };
}
