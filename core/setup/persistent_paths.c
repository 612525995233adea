#include "core/setup/persistent_paths.h"

#include <sys/file.h>

#include "core/policy/glob.h"
#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"

static bool is_file(const struct persistent_path *paths, const char *text)
{
	struct stat status;

	if (stat(paths->stored, &status) == 0 ||
	    (!text_ends(text, "/") && stat(paths->inside, &status) == 0))
		return !S_ISDIR(status.st_mode);
	return !text_ends(text, "/") && strchr(path_base(paths->inside) + 1, '.');
}

static bool is_overruled(const struct policy *policy, const struct key_entry *entry,
			 const char *path)
{
	while ((entry = policy_next(policy, KEY_KEEP, entry))) {
		scoped_free char *other = policy_place(policy, entry->text);

		if (text_equal(other, path))
			return true;
	}
	return false;
}

int persistent_path_locate(struct persistent_path *paths, const struct policy *policy,
			   const struct key_entry *entry, const char *workspace, struct error *err)
{
	scoped_free char *path = policy_place(policy, entry->text);
	scoped_free char *top =
		entry->is_shared ? directory_state(err) : directory_workspace_state(workspace, err);
	scoped_free char *directory = top ? path_join(top, "kept") : NULL;
	const char *name = path_beneath(path, policy->home);

	if (!directory)
		return -1;
	if (path_beneath(path, workspace) || is_overruled(policy, entry, path))
		return 0;
	paths->inside = xstrdup(path);
	/*
	 * Stored paths are never nested, so a symlink that the jail left in one cannot redirect
	 * another.
	 */
	paths->stored = xasprintf("%s/%.16s-%.64s", directory, hash_bytes(name, strlen(name)).hex,
				  path_base(path));
	paths->is_file = is_file(paths, entry->text);
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) ||
	    (!paths->is_file && mkdir(paths->stored, 0700) < 0 && errno != EEXIST))
		return error_errno(err, "make %s", paths->stored);
	return 0;
}

char *persistent_path_own(const struct session *session, const char *stored)
{
	scoped_free char *name = path_join(SESSION_KEPT, path_base(stored));

	return file_exists(session->dir, name) ? path_join(session->path, name) : NULL;
}

void persistent_path_free(struct persistent_path *paths)
{
	free(paths->inside);
	free(paths->stored);
}

void persistent_paths_remove_backups(const struct session *session,
				     const struct login_sources *logins)
{
	for (size_t i = 0; i < logins->count; i++)
		for (size_t j = 0; j < logins->items[i].backups.count; j++) {
			scoped_free char *glob = path_join(
				SESSION_HOME, logins->items[i].backups.items[j] + strlen("~/"));
			scoped_fd int parent = file_open_parent(session->dir, glob);
			scoped_strlist names = { 0 };

			file_list(parent, "", &names);
			for (size_t k = 0; k < names.count; k++)
				if (glob_matches(path_base(glob), names.items[k]))
					unlinkat(parent, names.items[k], 0);
		}
}

static bool is_login_file(const struct login_sources *logins, const char *file)
{
	for (size_t i = 0; i < logins->count; i++)
		if (text_equal(logins->items[i].file, file))
			return true;
	return false;
}

static int move_to_store(const struct persistent_path *paths, int session, const char *path,
			 bool may_store, struct error *err)
{
	scoped_fd int parent = file_open_parent(session, path),
		      fd = file_open_regular(session, path);
	scoped_free char *directory = path_parent(paths->stored);
	scoped_fd int store = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer content = { 0 };

	/* A file that is too large to store stays where it is. */
	if (fd < 0 || file_read_all(fd, &content, PERSISTENT_FILE_BYTES_MAX) < 0)
		return 0;
	if (!may_store && access(paths->stored, F_OK) < 0)
		return 0;
	if (TEMP_FAILURE_RETRY(flock(store, LOCK_EX)) < 0)
		return error_errno(err, "lock %s", directory);
	if (access(paths->stored, F_OK) < 0 &&
	    file_replace(store, path_base(paths->stored), buffer_text(&content), content.length,
			 err) < 0)
		return -1;
	return unlinkat(parent, path_base(path), 0) < 0 ? error_errno(err, "remove %s", path) : 0;
}

int persistent_paths_migrate(const struct session *session, const struct policy *policy,
			     bool is_latest, struct error *err)
{
	scoped(gateway_keys_free) struct gateway_keys keys = policy_gateway_keys(policy);

	persistent_paths_remove_backups(session, &keys.logins);
	policy_foreach(entry, policy, KEY_KEEP) {
		scoped_free char *inside = policy_place(policy, entry->text);
		scoped_free char *path =
			path_join(SESSION_HOME, path_beneath(inside, policy->home));
		scoped_persistent_path paths = { 0 };
		struct stat status;

		if (!(entry->is_masked || is_login_file(&keys.logins, entry->text)) ||
		    file_stat_beneath(session->dir, path, &status) < 0 || !S_ISREG(status.st_mode))
			continue;
		if (persistent_path_locate(&paths, policy, entry, session->workspace, err) < 0 ||
		    (paths.is_file &&
		     move_to_store(&paths, session->dir, path, is_latest, err) < 0))
			return -1;
	}
	return 0;
}
