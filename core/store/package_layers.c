#include "core/store/package_layers.h"

#include <stdio.h>
#include <sys/file.h>

#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define UNUSED_SECONDS_MAX (30L * 24 * 60 * 60)

/* dpkg replaces its status file whenever it installs or removes a package. */
static char *host_suffix(void)
{
	struct stat status = { 0 };

	stat(DPKG_STATUS, &status);
	return xasprintf(".%jx-%jx", (uintmax_t)clock_from_timespec(status.st_mtim),
			 (uintmax_t)status.st_size);
}

char *package_layer_path(const struct strlist *names)
{
	scoped_free char *suffix = host_suffix();
	struct hasher *hasher = hasher_new();
	struct digest digest;

	for (size_t i = 0; i < names->count; i++)
		hasher_add_text(hasher, names->items[i]);
	digest = hasher_finish(hasher);
	return xasprintf(PACKAGES_LAYERS "/%.32s%s", digest.hex, suffix);
}

int package_layer_hold(int cache, const char *path)
{
	scoped_fd int lock = directory_lock(cache, path, LOCK_SH);

	/* It may have been deleted while this waited for the lock. */
	if (lock < 0 || !file_exists(cache, path))
		return -1;
	futimens(lock, NULL);
	return take_fd(&lock);
}

/* apt gives a download the server's mtime, so this goes by the ctime. */
static bool is_unused(int cache, const char *path)
{
	struct stat status;

	return file_stat_beneath(cache, path, &status) == 0 &&
	       clock_now() / NS_PER_SECOND - status.st_ctime > UNUSED_SECONDS_MAX;
}

void package_layers_prune(int cache)
{
	scoped_free char *suffix = host_suffix();
	scoped_strlist layers = { 0 }, archives = { 0 };
	struct error ignored;

	file_remove_tree(cache, PACKAGES_DRAFT, &ignored);
	file_list(cache, PACKAGES_LAYERS, &layers);
	for (size_t i = 0; i < layers.count; i++) {
		scoped_free char *path = path_join(PACKAGES_LAYERS, layers.items[i]);
		scoped_fd int lock = !text_ends(path, suffix) || is_unused(cache, path)
					     ? directory_lock(cache, path, LOCK_EX | LOCK_NB)
					     : -1;

		/* It is renamed first, so that no layer is found half deleted. */
		if (lock >= 0 && renameat(cache, path, cache, PACKAGES_DRAFT) == 0)
			file_remove_tree(cache, PACKAGES_DRAFT, &ignored);
	}
	file_list(cache, PACKAGES_ARCHIVES, &archives);
	for (size_t i = 0; i < archives.count; i++) {
		scoped_free char *path = path_join(PACKAGES_ARCHIVES, archives.items[i]);

		if (is_unused(cache, path))
			unlinkat(cache, path, 0);
	}
	if (is_unused(cache, PACKAGES_LISTS))
		file_remove_tree(cache, PACKAGES_LISTS, &ignored);
}

void package_layers_collect(void)
{
	struct error ignored;
	scoped_fd int state = directory_open_state("", &ignored);
	scoped_fd int cache = directory_lock(state, PACKAGES_CACHE, LOCK_EX | LOCK_NB);

	if (cache >= 0)
		package_layers_prune(cache);
}
