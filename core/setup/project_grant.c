#include "core/setup/project_grant.h"

#include "core/sandbox/planner.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define LEVELS_MAX 4
#define ENTRIES_MAX 2000
#define FILE_BYTES_MAX (256 << 10)

struct search {
	struct config *config;
	struct mount_plan *plan;
	const char *top;
	struct strlist secret_files, private_files;
	size_t entries;
};

char *project_find(const struct config *config, const char *path)
{
	scoped_free char *directory = xstrdup(path);

	for (int level = 0; level <= LEVELS_MAX && !plan_is_off_limits(config->plan, directory);
	     level++) {
		char *parent;

		policy_foreach(entry, config->policy, KEY_PROJECT_FILES) {
			scoped_free char *marker = path_join(directory, entry->text);

			if (access(marker, F_OK) == 0)
				return xstrdup(directory);
		}
		parent = path_parent(directory);
		free(directory);
		directory = parent;
	}
	return NULL;
}

static bool has_secret(const struct search *self, const char *path, const struct stat *status)
{
	scoped_buffer text = { 0 };

	return S_ISREG(status->st_mode) && status->st_size <= FILE_BYTES_MAX &&
	       file_read(AT_FDCWD, path, &text, FILE_BYTES_MAX) == 0 &&
	       config_has_secret(self->config, buffer_text(&text));
}

/* Installed packages are not searched, as in the workspace. */
static void search(struct search *self, const char *directory)
{
	scoped_fd int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count && ++self->entries <= ENTRIES_MAX; i++) {
		const char *name = names.items[i];
		scoped_free char *path = path_join(directory, name);
		struct stat status;
		int hiding;

		if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		hiding = config_default_hiding(self->config->policy, path_beneath(path, self->top),
					       S_ISDIR(status.st_mode));
		if (text_equal(name, ".git"))
			strlist_add(&self->private_files, path);
		else if (hiding > 0 || has_secret(self, path, &status))
			strlist_add(&self->secret_files, path);
		else if (S_ISDIR(status.st_mode) && !hiding)
			search(self, path);
	}
}

static void hide_found(const struct search *self)
{
	for (size_t i = 0; i < self->private_files.count; i++)
		plan_override(self->plan, self->private_files.items[i], NULL);
	for (size_t i = 0; i < self->secret_files.count; i++) {
		const char *path = self->secret_files.items[i];

		if (plan_shows(self->plan, path))
			continue;
		plan_override(self->plan, path, NULL);
		CARRY(self->config->carried, CARRIED_LEFT_OUT,
		      .what = path_beneath(path, self->top), .from = self->top,
		      .why = "secrets stay outside", .step = STEP_GRANT);
	}
}

void project_grant(struct config *config, struct mount_plan *plan, const char *directory,
		   const char *from)
{
	scoped_free char *real = realpath(directory, NULL);
	struct search self = { config, plan, .top = real };
	struct error err;
	int result = 0;

	if (!real || path_beneath(real, config->workspace) ||
	    (plan_shows(plan, directory) && plan_shows(plan, real)))
		return;
	if (plan_is_off_limits(plan, real))
		result = error_set(&err, "it has other files of yours");
	else if (!plan_shows(plan, real))
		search(&self, real);
	if (self.entries > ENTRIES_MAX)
		result = error_set(&err, "it has over %d files to search for secrets", ENTRIES_MAX);
	if (result == 0) {
		hide_found(&self);
		result = grants_add(plan, MOUNT_SCRATCH, directory, &err);
	}
	if (result < 0)
		CARRY(config->carried, CARRIED_LEFT_OUT, .what = directory, .from = from,
		      .why = err.message, .step = STEP_GRANT);
	strlist_free(&self.secret_files);
	strlist_free(&self.private_files);
}
