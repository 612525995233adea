/*
 * fumehood-packages: builds the layer for a profile's `packages`. The supervisor starts it only if
 * the cache lacks that layer. It answers one HELPER_ADD_PACKAGES, of helper_protocol.h.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>

#include "core/packages/apt.h"
#include "core/packages/unpack.h"
#include "core/setup/helper_protocol.h"
#include "core/store/directories.h"
#include "core/store/package_layers.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"

#define CHANNEL PROGRAM_FIRST_FD
#define LOCK_RETRY_US 100000

static void report_progress(void *context UNUSED, const char *what, uint64_t done, uint64_t total)
{
	const struct ipc_progress progress = { what, (int64_t)done, (int64_t)total };

	helper_send(CHANNEL, HELPER_MESSAGE(HELPER_PROGRESS, .progress = progress));
}

static int lock_cache(int cache)
{
	int lock;

	while ((lock = directory_lock(cache, ".", LOCK_EX | LOCK_NB)) < 0 && errno == EAGAIN) {
		progress_report("waiting for another session's packages", 0, 0);
		usleep(LOCK_RETRY_US);
	}
	return lock;
}

static char *describe(const struct strlist *names, const struct strlist *files)
{
	struct buffer text = { 0 };

	buffer_add_text(&text, "the jail has the packages");
	for (size_t i = 0; i < names->count; i++)
		buffer_printf(&text, "%s %s", i ? "," : "", names->items[i]);
	buffer_printf(&text, ": %zu unpacked, with dependencies, and no install script was run",
		      files->count);
	return buffer_take(&text);
}

static int build(const struct strlist *names, struct strlist *notices, struct error *err)
{
	scoped_free char *state = directory_state(err), *layer = package_layer_path(names);
	scoped_free char *cache_path = state ? path_join(state, PACKAGES_CACHE) : NULL;
	scoped_fd int cache = state ? directory_open_state(PACKAGES_CACHE, err) : -1;
	scoped_fd int lock = cache < 0 ? -1 : lock_cache(cache);
	scoped_strlist files = { 0 };
	int result;

	if (lock < 0)
		return cache < 0 ? -1 : error_errno(err, "lock %s", cache_path);
	if (file_exists(cache, layer))
		return 0;
	if (file_remove_tree(cache, PACKAGES_DRAFT, err) < 0)
		return -1;
	if (mkdirat(cache, PACKAGES_DRAFT, 0700) < 0 ||
	    (mkdirat(cache, PACKAGES_LAYERS, 0700) < 0 && errno != EEXIST))
		return error_errno(err, "make a directory in %s", cache_path);
	result = apt_fetch(cache_path, names, &files, err) < 0
			 ? -1
			 : unpack_packages(cache_path, &files, err);
	if (result == 0 && (file_sync_system(cache, "") < 0 ||
			    renameat(cache, PACKAGES_DRAFT "/" UNPACKED_TREE, cache, layer) < 0))
		result = error_errno(err, "save the packages in %s", cache_path);
	if (result == 0)
		strlist_adopt(notices, describe(names, &files));
	package_layers_prune(cache);
	return result;
}

int main(void)
{
	scoped_helper_message request = { 0 };
	scoped_strlist notices = { 0 };
	struct helper_message reply = { .type = HELPER_DONE };
	struct error err;

	program_begin(1);
	umask(022);
	/* In a process group of its own, it can be killed together with apt. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setpgid(0, 0) < 0 ||
	    helper_receive(CHANNEL, &request) < 0)
		return EXIT_FAILURE;
	progress_listen(report_progress, NULL);
	if (build(&request.packages, &notices, &err) < 0)
		reply.error = err.message;
	reply.notices = notices;
	return helper_send(CHANNEL, &reply) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
