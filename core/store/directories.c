#include "core/store/directories.h"

#include <sys/file.h>

#include "core/util/account.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

char *directory_home(struct error *err)
{
	const char *home = getenv("HOME");
	char *real;

	if (!home || *home != '/')
		home = account_own()->home;
	if (!home) {
		error_set(err, "cannot tell where your home directory is; set HOME");
		return NULL;
	}
	real = realpath(home, NULL);
	return real ? real : path_normalise(home);
}

static char *xdg_directory(const char *variable, const char *fallback, struct error *err)
{
	const char *value = getenv(variable);
	scoped_free char *home = NULL;

	if (value && *value == '/')
		return path_join(value, "fumehood");
	home = directory_home(err);
	return home ? xasprintf("%s/%s/fumehood", home, fallback) : NULL;
}

/* These are the user's own directories, so symlinks in the path are followed. */
static int make_directories(const char *path)
{
	scoped_free char *parent = path_parent(path);

	if (mkdir(path, 0700) == 0 || errno == EEXIST)
		return 0;
	if (errno != ENOENT || make_directories(parent) < 0)
		return -1;
	return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : -1;
}

static int make_private(const char *path, struct error *err)
{
	struct stat status;

	if (make_directories(path) < 0 || stat(path, &status) < 0)
		return error_errno(err, "make the state directory %s", path);
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
		return error_set(err, "the state directory %s is not a directory that you own",
				 path);
	if ((status.st_mode & 0777) != 0700 && chmod(path, 0700) < 0)
		return error_errno(err, "make the state directory %s private", path);
	return 0;
}

char *directory_state(struct error *err)
{
	scoped_free char *path = xdg_directory("XDG_STATE_HOME", ".local/state", err);
	char *real;

	if (!path)
		return NULL;
	if (make_private(path, err) < 0) {
		error_hint(err, "set XDG_STATE_HOME to a directory of your own");
		return NULL;
	}
	real = realpath(path, NULL);
	if (!real)
		error_errno(err, "find the state directory %s", path);
	return real;
}

int directory_open_state(const char *name, struct error *err)
{
	scoped_free char *state = directory_state(err);
	scoped_fd int top = state ? open(state, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	int dir = top < 0 ? -1 : file_make_dirs(top, name, 0700);

	return state && dir < 0 ? error_errno(err, "make %s/%s", state, name) : dir;
}

int directory_lock(int parent, const char *path, int operation)
{
	scoped_fd int dir = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 || TEMP_FAILURE_RETRY(flock(dir, operation)) < 0 ? -1 : take_fd(&dir);
}

char *directory_settings(struct error *err)
{
	return xdg_directory("XDG_CONFIG_HOME", ".config", err);
}

char *directory_shipped(const char *name, struct error *err)
{
	scoped_free char *program = file_read_link(AT_FDCWD, "/proc/self/exe");
	scoped_free char *directory = path_parent(program ? program : "/");
	scoped_free char *installed = xasprintf("%s/../share/fumehood/%s", directory, name);
	scoped_free char *checkout = xasprintf("%s/../%s", directory, name);
	char *found = realpath(installed, NULL);

	/*
	 * If the program was copied to ~/bin, ~/profiles must not be taken for the shipped
	 * profiles.
	 */
	if (!found && !text_equal(path_base(directory), "bin"))
		found = realpath(checkout, NULL);
	if (!found)
		error_set(err,
			  "cannot find the shipped %s at %s; run fumehood from its build "
			  "directory, or install it with 'make install'",
			  name, installed);
	return found;
}

static char *enclosing_repository(const char *start)
{
	for (int length = (int)strlen(start); length > 1; length--) {
		scoped_free char *git = xasprintf("%.*s/.git", length, start);

		if ((!start[length] || start[length] == '/') && access(git, F_OK) == 0)
			return xstrndup(start, (size_t)length);
	}
	return xstrdup(start);
}

char *directory_workspace(const char *given, struct error *err)
{
	scoped_free char *real = realpath(given ? given : ".", NULL);
	scoped_fd int fd = real ? open(real, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd < 0 || !real) {
		error_errno(err, "open the workspace %s", given ? given : ".");
		return NULL;
	}
	return given ? xstrdup(real) : enclosing_repository(real);
}

char *directory_workspace_state_path(const char *workspace, struct error *err)
{
	scoped_free char *state = directory_state(err);
	const struct digest key = hash_bytes(workspace, strlen(workspace));

	return state ? xasprintf("%s/" STATE_WORKSPACES "/%.32s", state, key.hex) : NULL;
}

char *directory_workspace_state(const char *workspace, struct error *err)
{
	char *path = directory_workspace_state_path(workspace, err);

	if (path && make_directories(path) < 0) {
		error_errno(err, "make %s", path);
		free(path);
		return NULL;
	}
	return path;
}

int directory_open_workspace_state(const char *workspace, struct error *err)
{
	scoped_free char *path = directory_workspace_state(workspace, err);
	int dir = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	return path && dir < 0 ? error_errno(err, "open %s", path) : dir;
}
