#include "core/packages/unpack.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/packages/alternatives.h"
#include "core/sandbox/mounts.h"
#include "core/sandbox/namespaces.h"
#include "core/sandbox/planner.h"
#include "core/sandbox/privileges.h"
#include "core/store/package_layers.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/progress.h"
#include "core/workspace/tree.h"

/* Paths that the children see. */
#define ARCHIVES "/archives"
#define OUT "/out"
#define TREE "/" UNPACKED_TREE
#define LDCONFIG "/sbin/ldconfig"
#define TEXT_BYTES_MAX (1 << 20)
#define MESSAGE_BYTES_MAX 500

struct unpacker {
	const char *cache_path;
	const struct strlist *files;
	struct mount_plan plan;
	int tree;
	struct alternatives alternatives;
};

static int run_tool(char *const *argv, struct error *err)
{
	scoped_fd int output = file_from_bytes("", 0);
	const int streams[] = { -1, output, output };
	scoped_buffer text = { 0 };
	int status = process_call_with(argv, streams, err);

	if (status <= 0)
		return status;
	file_read_from_start(output, &text, TEXT_BYTES_MAX);
	return error_set(err, "%s failed: %.*s", *argv, MESSAGE_BYTES_MAX, buffer_text(&text));
}

/*
 * A directory in the layer would hide a symlink of the host's, such as /lib with a merged /usr.
 * This returns where the host's symlinks lead a directory, to free.
 */
static char *resolve_directory(const char *path)
{
	char *real = realpath(path, NULL);
	scoped_free char *parent = real ? NULL : path_parent(path);
	scoped_free char *above = parent ? resolve_directory(parent) : NULL;

	return above ? path_join(above, path_base(path)) : real;
}

/* Returns the path that a file gets, to free, or NULL if the layer must not have it. */
static char *find_place(const struct unpacker *self, const char *path, bool is_dir)
{
	scoped_free char *parent = path_parent(path);
	scoped_free char *directory = resolve_directory(is_dir ? path : parent);
	char *place = is_dir ? xstrdup(directory) : path_join(directory, path_base(path));
	const struct mount_step *step = plan_step_at(&self->plan, place);
	struct stat host;
	const bool exists = lstat(place, &host) == 0;

	/* The host's settings stay, and as in dpkg, no file or symlink replaces a directory. */
	if (step && step->is_system && step->kind == MOUNT_READ &&
	    !(exists && (path_beneath(place, "/etc") || is_dir || S_ISDIR(host.st_mode))))
		return place;
	free(place);
	return NULL;
}

static int make_directory(int tree, const char *place, struct error *err)
{
	scoped_fd int made = file_make_dirs(tree, place + 1, 0755);

	return made < 0 && !file_is_missing(errno) ? error_errno(err, "make %s", place) : 1;
}

static int move_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	struct unpacker *self = context;
	const mode_t mode = entry->status.st_mode;
	scoped_free char *path = path_join("/", entry->path);
	scoped_free char *place = find_place(self, path, S_ISDIR(mode));
	scoped_buffer text = { 0 };
	scoped_fd int parent = -1;

	if (S_ISDIR(mode) && fchmodat(entry->dir, entry->name, 0755, 0) < 0)
		return error_errno(err, "open %s", path);
	if (S_ISDIR(mode))
		return place ? make_directory(self->tree, place, err) : 1;
	/* With a merged /usr, a symlink from /usr/bin to /bin would replace its own target. */
	if (!place || !(S_ISREG(mode) || (S_ISLNK(mode) && !file_exists(self->tree, place + 1))))
		return 0;
	if (text_ends(place, ".jinfo") &&
	    file_read_regular(entry->dir, entry->name, &text, TEXT_BYTES_MAX) == 0)
		alternatives_read_jinfo(&self->alternatives, buffer_text(&text));
	parent = file_make_parent(self->tree, place + 1, 0755);
	/* The new mode has no set-ID bit. */
	if (parent < 0 ||
	    (S_ISREG(mode) &&
	     fchmodat(entry->dir, entry->name, mode & 0111 ? 0755 : 0644, 0) < 0) ||
	    renameat(entry->dir, entry->name, parent, path_base(place)) < 0)
		return error_errno(err, "move %s into the layer", path);
	return 0;
}

static int unpack_one(struct unpacker *self, const char *file, struct error *err)
{
	scoped_free char *archive = path_join(ARCHIVES, file);
	scoped_free char *directory = path_join(OUT, file);
	char *const argv[] = { "dpkg-deb", "--raw-extract", archive, directory, NULL };
	scoped_fd int package = -1;
	scoped_buffer script = { 0 };

	if (run_tool(argv, err) < 0)
		return -1;
	package = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (file_read_regular(package, "DEBIAN/postinst", &script, TEXT_BYTES_MAX) == 0)
		alternatives_read_script(&self->alternatives, buffer_text(&script));
	return tree_walk_as_is(package, "", move_entry, self, err);
}

static int link_alternative(const struct unpacker *self, const struct alternative *wanted,
			    struct error *err)
{
	scoped_free char *link = find_place(self, wanted->link, false);
	scoped_free char *target = find_place(self, wanted->target, false);
	scoped_fd int parent = -1;

	if (!link || !target || text_equal(link, target) || !file_exists(self->tree, target + 1))
		return 0;
	parent = file_make_parent(self->tree, link + 1, 0755);
	return parent < 0 || (symlinkat(target, parent, path_base(link)) < 0 && errno != EEXIST)
		       ? error_errno(err, "make the symlink %s", link)
		       : 0;
}

static int unpack_all(struct unpacker *self, struct error *err)
{
	self->tree = open(TREE, O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = 0; i < self->files->count; i++) {
		progress_report("unpacking packages", i, self->files->count);
		if (unpack_one(self, self->files->items[i], err) < 0)
			return error_wrap(err, "unpack %s", self->files->items[i]);
	}
	array_foreach(const struct alternative, each, self->alternatives.items,
		      self->alternatives.count)
		if (link_alternative(self, each, err) < 0)
			return -1;
	return 0;
}

/* This child sees the layer in place. The result is moved into it once that is unmounted. */
static int index_libraries(struct unpacker *self UNUSED, struct error *err)
{
	char *const argv[] = { LDCONFIG, "-X", "-i", "-C", OUT "/ld.so.cache", NULL };

	return run_tool(argv, err);
}

static int confine(struct unpacker *self, bool shows_layer, struct error *err)
{
	scoped_free char *archives = path_join(self->cache_path, PACKAGES_ARCHIVES);
	scoped_free char *draft = path_join(self->cache_path, PACKAGES_DRAFT);
	scoped_free char *out = xasprintf("%s" OUT, draft), *tree = xasprintf("%s" TREE, draft);

	plan_add_system(&self->plan);
	if (shows_layer)
		plan_add_system_layer(&self->plan, tree);
	plan_add(&self->plan, MOUNT_READ, ARCHIVES, archives);
	plan_add(&self->plan, MOUNT_KEEP, OUT, out);
	plan_finish(&self->plan);
	self->plan.lacks_processes = true;
	clearenv();
	setenv("PATH", "/usr/bin:/bin", 1);
	if (namespaces_enter(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC, err) < 0 ||
	    mounts_enter(&self->plan, draft, 0, err) < 0)
		return namespaces_blame_apparmor(err);
	if (privileges_drop(err) < 0)
		return -1;
	return prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? error_errno(err, "start unpacking") : 0;
}

static int run_confined(struct unpacker *self, int (*work)(struct unpacker *, struct error *),
			struct error *err)
{
	int ends[2], status = -1;
	pid_t child;

	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel");
	if ((child = fork()) == 0) {
		if (confine(self, work == index_libraries, err) == 0 && work(self, err) == 0)
			_exit(0);
		channel_send(ends[1], err, sizeof(*err), NULL, 0);
		_exit(1);
	}
	close(ends[1]);
	if (channel_receive(ends[0], err, sizeof(*err), NULL, 0) <= 0)
		error_set(err, "the process that unpacks packages crashed");
	err->message[sizeof(err->message) - 1] = '\0';
	close(ends[0]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return status ? -1 : 0;
}

int unpack_packages(const char *cache_path, const struct strlist *files, struct error *err)
{
	struct unpacker self = { cache_path, files, .tree = -1 };
	scoped_fd int cache = open(cache_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_fd int tree = file_make_dirs(cache, PACKAGES_DRAFT TREE, 0755);
	scoped_fd int etc = -1;

	if (tree < 0)
		return error_errno(err, "make a directory in %s", cache_path);
	if (!files->count)
		return 0;
	if (run_confined(&self, unpack_all, err) < 0 ||
	    run_confined(&self, index_libraries, err) < 0)
		return -1;
	etc = file_make_dirs(tree, "etc", 0755);
	return etc < 0 || renameat(tree, "../ld.so.cache", etc, "ld.so.cache") < 0
		       ? error_errno(err, "save the index of libraries")
		       : 0;
}
