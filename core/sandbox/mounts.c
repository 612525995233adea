#include "core/sandbox/mounts.h"

#include <inttypes.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "core/sandbox/namespaces.h"
#include "core/sandbox/stage.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define NO_PRIVILEGES (MS_NOSUID | MS_NODEV)
#define DIRECTORY (O_PATH | O_DIRECTORY)
#define HOME_LAYERS STAGE_SCRATCH "/home"

/*
 * Every mount names its source and target by descriptor, because paths may be long or contain
 * commas, and an earlier run may have left symlinks in the private HOME. The functions below set
 * errno.
 */
struct builder {
	const struct mount_plan *plan;
	int session, root;
	uint64_t temporary_bytes;
};

static int make_read_only(int dir, const char *name, unsigned int flags)
{
	struct mount_attr change = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };

	return mount_setattr(dir, name, AT_EMPTY_PATH | flags, &change, sizeof(change));
}

/* Mounts on a directory, made if need be, and opens the new mount. */
static int mount_directory(int dir, const char *path, const char *source, const char *type,
			   unsigned long flags, const char *options)
{
	scoped_fd int target = file_make_dirs(dir, path, 0755);

	if (target < 0 || mount(source, FD_PATH(target), type, flags, options) < 0)
		return -1;
	return file_open_beneath(dir, path, DIRECTORY, 0);
}

static int close_or_fail(int fd)
{
	return fd < 0 ? -1 : close(fd);
}

/* Bind-mounts `source` read-only over a name that the jail cannot have made, or over `dir` for "".
 */
static int bind_over(int dir, const char *name, int source_dir, const char *source)
{
	scoped_fd int copy =
		open_tree(source_dir, source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);

	if (copy < 0 || make_read_only(copy, "", AT_RECURSIVE) < 0)
		return -1;
	return move_mount(copy, "", dir, name, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

/* The same for any path. If the target is missing, an empty file is created for it. */
static int bind_read_only(int dir, const char *path, const char *source)
{
	scoped_fd int parent = file_make_parent(dir, path, 0755);
	scoped_fd int target = -1;

	if (parent < 0 || (mknodat(parent, path_base(path), S_IFREG | 0444, 0) < 0 &&
			   faccessat(parent, path_base(path), F_OK, AT_SYMLINK_NOFOLLOW) < 0))
		return -1;
	target = file_open_beneath(parent, path_base(path), O_PATH, 0);
	return target < 0 ? -1 : bind_over(target, "", AT_FDCWD, source);
}

static int write_overrides(const struct mount_plan *plan, int top, const char *source)
{
	for (size_t i = 0; i < plan->overrides.count; i++) {
		const struct override *override = &plan->overrides.items[i];
		const char *path = path_beneath(override->path, source);
		scoped_free char *directory = path_parent(override->path);
		scoped_fd int parent = -1;

		if (!path || !*path || plan_hides(plan, directory))
			continue;
		parent = file_make_parent(top, path, 0755);
		if (parent < 0)
			return -1;
		if (override->content)
			unlinkat(parent, path_base(path), 0);
		if (override->content
			    ? file_write(parent, path_base(path), override->content, 0644) < 0
			    : mknodat(parent, path_base(path), S_IFCHR, 0) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

static int show_directory(int top, int layer, int source, bool is_system);

/* `layer` may be -1. Its entry is shown in place of the host's, unless both are directories. */
static int show_entry(int top, int layer, int host, const char *name, bool is_system)
{
	scoped_fd int below = openat(host, name, DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	scoped_fd int above =
		below < 0 ? -1 : openat(layer, name, DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	const int source = above < 0 && layer >= 0 && file_exists(layer, name) ? layer : host;
	scoped_fd int from = openat(source, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	scoped_fd int to = -1;
	scoped_free char *link = NULL;
	struct stat status, ours;

	if (fstatat(top, name, &ours, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(ours.st_mode))
		return S_ISCHR(ours.st_mode) ? unlinkat(top, name, 0) : 0;
	if (from < 0 || fstat(from, &status) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : -1;
	if (is_system && !(status.st_mode & S_IROTH))
		return 0;
	if (S_ISREG(status.st_mode))
		return bind_read_only(top, name, FD_PATH(from));
	if (S_ISLNK(status.st_mode))
		return (link = file_read_link(source, name)) ? symlinkat(link, top, name) : -1;
	if (!S_ISDIR(status.st_mode))
		return 0;
	to = file_make_dirs(top, name, 0755);
	return to < 0 ? -1 : show_directory(to, above, from, is_system);
}

/*
 * Shows a host directory beneath the files in `top`. It uses an overlay, because a socket under a
 * bind mount would still accept connections. The kernel refuses a layer that contains a mount, so
 * such a directory is shown entry by entry.
 */
static int show_directory(int top, int layer, int source, bool is_system)
{
	scoped_buffer options = { 0 };
	scoped_strlist names = { 0 }, added = { 0 };
	int result;

	buffer_printf(&options, "userxattr,lowerdir=%s:", FD_PATH(top));
	if (layer >= 0)
		buffer_printf(&options, "%s:", FD_PATH(layer));
	buffer_add_text(&options, FD_PATH(source));
	/* An overlay reads its layers with the rights of whoever mounted it. */
	namespaces_act_as_nobody(is_system);
	result = mount("overlay", FD_PATH(top), "overlay", MS_RDONLY | NO_PRIVILEGES, options.data);
	namespaces_act_as_nobody(false);
	if (result == 0)
		return 0;
	if (errno != EINVAL || file_list(source, "", &names) < 0)
		return errno == EACCES ? 0 : -1;
	if (layer >= 0 && file_list(layer, "", &added) < 0)
		return -1;
	for (size_t i = 0; i < added.count; i++)
		if (!file_exists(source, added.items[i]))
			strlist_add(&names, added.items[i]);
	for (size_t i = 0; i < names.count; i++)
		if (show_entry(top, layer, source, names.items[i], is_system) < 0)
			return -1;
	return 0;
}

static int open_layer(const char *path)
{
	return path ? open(path, DIRECTORY | O_CLOEXEC) : -1;
}

static int mount_read(const struct builder *builder, const struct mount_step *step)
{
	scoped_fd int layer = open_layer(step->layer);
	scoped_fd int source = open(step->source, O_PATH | O_CLOEXEC);
	scoped_fd int top = -1;
	struct stat status;

	if (source < 0 || (step->layer && layer < 0) || fstat(source, &status) < 0)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return bind_read_only(builder->root, step->target + 1, FD_PATH(source));
	top = mount_directory(builder->root, step->target + 1, "tmpfs", "tmpfs", NO_PRIVILEGES,
			      "mode=755");
	if (top < 0 || write_overrides(builder->plan, top, step->source) < 0 ||
	    show_directory(top, layer, source, step->is_system) < 0)
		return -1;
	return make_read_only(top, "", 0);
}

int mounts_build_read(const struct mount_plan *plan, const char *source, const char *session_path)
{
	const struct mount_step step = { MOUNT_READ, "/built", .source = source };
	scoped_fd int session = open(session_path, DIRECTORY | O_CLOEXEC);
	scoped_fd int root =
		mount_directory(session, STAGE_ROOT, "tmpfs", "tmpfs", NO_PRIVILEGES, "mode=755");

	if (root < 0 || mount_read(&(struct builder){ plan, session, .root = root }, &step) < 0)
		return -1;
	return open_tree(root, step.target + 1, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
}

/*
 * Programs look for the socket before they connect, so the jail gets one on which nothing listens.
 * It is a mount point, so that a server in the jail cannot replace it and then miss its clients.
 * The workspace gets none, which would be a change.
 */
static int mount_socket(const struct builder *builder, const struct mount_step *step)
{
	const char *name = path_base(step->target);
	scoped_fd int parent = -1;

	if (plan_directory_at(builder->plan, step->target))
		return 0;
	parent = file_make_parent(builder->root, step->target + 1, 0755);
	if (parent >= 0)
		unlinkat(parent, name, 0);
	if (parent < 0 || mknodat(parent, name, S_IFSOCK | 0600, 0) < 0)
		return errno == EROFS || errno == EEXIST ? 0 : -1;
	return bind_over(parent, name, parent, name);
}

static int mount_proc(int root)
{
	/* Root may write to these without any capability. */
	static const char *const settings[] = {
		"sys",	  "sysrq-trigger", "irq",  "bus",	    "fs",	"acpi", "scsi",
		"asound", "driver",	   "mtrr", "dynamic_debug", "pressure",
	};
	static const char *const secrets[] = {
		"keys",	      "key-users",   "kcore",	    "kmsg",
		"timer_list", "sched_debug", "vmallocinfo", "slabinfo",
		"kpageflags", "kpagecount",  "kpagecgroup",
	};
	scoped_fd int proc =
		mount_directory(root, "proc", "proc", "proc", NO_PRIVILEGES | MS_NOEXEC, NULL);

	for (size_t i = 0; proc >= 0 && i < ARRAY_SIZE(settings); i++)
		if (bind_over(proc, settings[i], proc, settings[i]) < 0 && errno != ENOENT)
			return -1;
	for (size_t i = 0; proc >= 0 && i < ARRAY_SIZE(secrets); i++)
		if (faccessat(proc, secrets[i], F_OK, 0) == 0 &&
		    bind_over(proc, secrets[i], AT_FDCWD, "/dev/null") < 0)
			return -1;
	return proc < 0 ? -1 : 0;
}

static int mount_dev(int root)
{
	static const char *const devices[] = {
		"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
	};
	static const char *const links[][2] = {
		{ "fd", "/proc/self/fd" },	 { "stdin", "/proc/self/fd/0" },
		{ "stdout", "/proc/self/fd/1" }, { "stderr", "/proc/self/fd/2" },
		{ "ptmx", "pts/ptmx" },
	};
	scoped_fd int dev =
		mount_directory(root, "dev", "tmpfs", "tmpfs", NO_PRIVILEGES, "mode=755");

	if (dev < 0 || mkdirat(dev, "shm", 0755) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		if (mknodat(dev, path_base(devices[i]), S_IFREG | 0444, 0) < 0 ||
		    bind_over(dev, path_base(devices[i]), AT_FDCWD, devices[i]) < 0)
			return -1;
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		if (symlinkat(links[i][1], dev, links[i][0]) < 0)
			return -1;
	return close_or_fail(mount_directory(dev, "pts", "devpts", "devpts", MS_NOSUID | MS_NOEXEC,
					     "newinstance,ptmxmode=0666,mode=0620,max=256"));
}

static int bind_directory(const struct builder *builder, const struct mount_step *step)
{
	scoped_fd int directory =
		step->source
			? open(step->source, DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
			: file_make_dirs(builder->session,
					 step->kind == MOUNT_HOME ? SESSION_HOME : SESSION_BESIDE,
					 0700);

	if (directory < 0 || chmod(FD_PATH(directory), 0700) < 0)
		return -1;
	return close_or_fail(mount_directory(builder->root, step->target + 1, FD_PATH(directory),
					     NULL, MS_BIND, NULL));
}

static int mount_temporary(const struct builder *builder, const char *path)
{
	const uint64_t bytes = builder->temporary_bytes;
	scoped_free char *options =
		bytes ? xasprintf("mode=1777,size=%" PRIu64, bytes) : xstrdup("mode=1777");

	return close_or_fail(
		mount_directory(builder->root, path, "tmpfs", "tmpfs", NO_PRIVILEGES, options));
}

/* An earlier run may have left the same link, or anything else. */
static int make_link(int root, const struct mount_step *step)
{
	scoped_fd int parent = file_make_parent(root, step->target + 1, 0755);

	if (parent < 0)
		return -1;
	unlinkat(parent, path_base(step->target), 0);
	return symlinkat(step->source, parent, path_base(step->target)) < 0 && errno != EEXIST ? -1
											       : 0;
}

/* The kernel creates these with mode 0, which would make the user's own `rm -r` fail. */
static void make_work_accessible(int work)
{
	static const char *const paths[] = { "work", "work/incompat", "work/incompat/volatile",
					     "work/incompat/volatile/dirty" };

	for (size_t i = 0; i < ARRAY_SIZE(paths) && fchmodat(work, paths[i], 0700, 0) == 0;)
		i++;
}

/*
 * `layers` has the work directory, and the upper layer unless that is the home directory. `lower`
 * has the lower layers, uppermost first.
 */
static int mount_overlay(const struct builder *builder, const struct mount_step *step,
			 const char *layers, const int *lower, size_t count, bool is_read_only)
{
	scoped_fd int dir = file_make_dirs(builder->session, layers, 0700);
	scoped_fd int upper = step->kind == MOUNT_HOME
				      ? file_make_dirs(builder->session, SESSION_HOME, 0700)
				      : file_make_dirs(dir, SESSION_UPPER, 0755);
	scoped_fd int work = is_read_only ? -1 : file_make_dirs(dir, STAGE_WORK, 0700);
	scoped_buffer options = { 0 };

	if (upper < 0 || (!is_read_only && work < 0))
		return -1;
	if (is_read_only)
		buffer_printf(&options, "userxattr,lowerdir=%s:", FD_PATH(upper));
	else
		buffer_printf(&options,
			      "userxattr,volatile,index=off,upperdir=%s,workdir=%s,lowerdir=",
			      FD_PATH(upper), FD_PATH(work));
	for (size_t i = 0; i < count; i++)
		buffer_printf(&options, "%s%s", i ? ":" : "", FD_PATH(lower[i]));
	if (close_or_fail(mount_directory(builder->root, step->target + 1, "overlay", "overlay",
					  NO_PRIVILEGES | (is_read_only ? MS_RDONLY : 0),
					  options.data)) < 0)
		return -1;
	make_work_accessible(work);
	return 0;
}

static int mount_workspace(const struct builder *builder, const struct mount_step *step)
{
	const struct mount_plan *plan = builder->plan;
	const struct plan_part *part = plan_part_at(plan, step->target);
	const struct strlist *layers = part ? &part->layers : &plan->layers;
	scoped_free char *stored =
		part ? xasprintf(SESSION_PARTS "/%td", part - plan->parts.items + 1) : xstrdup("");
	scoped_free int *lower = xcalloc(layers->count, sizeof(*lower));
	size_t count = 0;
	int result = -1;

	while (count < layers->count &&
	       (lower[count] = open(layers->items[count], DIRECTORY | O_CLOEXEC)) >= 0)
		count++;
	if (count == layers->count)
		result = mount_overlay(builder, step, stored, lower, count, plan->is_read_only);
	while (count)
		close_fd(&lower[--count]);
	return result;
}

/* A directory that cannot be a layer, because it contains a mount, is mounted read-only. */
static int mount_scratch(const struct builder *builder, const struct mount_step *step)
{
	scoped_free char *layers =
		xasprintf(STAGE_SCRATCH "/%td", step - builder->plan->steps.items);
	scoped_free char *path = path_join(layers, "overrides");
	scoped_fd int overrides = file_make_dirs(builder->session, path, 0700);
	scoped_fd int source = open(step->source, DIRECTORY | O_CLOEXEC);
	scoped_fd int layer = open_layer(step->layer);
	const int lower[] = { overrides, step->layer ? layer : source, source };

	if (overrides < 0 || source < 0 || lower[1] < 0 ||
	    write_overrides(builder->plan, overrides, step->source) < 0)
		return -1;
	if (mount_overlay(builder, step, layers, lower, step->layer ? 3 : 2, false) == 0)
		return 0;
	return errno == EINVAL ? mount_read(builder, step) : -1;
}

/*
 * An overlay on an empty directory gives each file an inode that only the jail reaches. A watch on
 * a decoy therefore misses a program on the host that reads the session's directory. There are
 * two exceptions. A nested overlay, such as podman's, cannot keep its upper layer on an overlay.
 * And a view without processes may exist beside the running jail's overlay.
 */
static int mount_home(const struct builder *builder, const struct mount_step *step)
{
	const char *frozen = builder->plan->home_layer;
	scoped_fd int upper = -1, lower = -1;

	if (builder->plan->nests || builder->plan->lacks_processes)
		return bind_directory(builder, step);
	upper = frozen ? open_layer(frozen)
		       : file_make_dirs(builder->session, HOME_LAYERS "/empty", 0700);
	lower = open_layer(step->layer);
	if (upper < 0 || (step->layer && lower < 0))
		return -1;
	return mount_overlay(builder, step, HOME_LAYERS, (const int[]){ upper, lower },
			     step->layer ? 2 : 1, false);
}

static int run_step(const struct builder *builder, const struct mount_step *step)
{
	const char *path = step->target + 1;

	switch (step->kind) {
	case MOUNT_LINK:
		return make_link(builder->root, step);
	case MOUNT_READ:
		return mount_read(builder, step);
	case MOUNT_HARDWARE:
		return close_or_fail(file_make_dirs(builder->root, path, 0755)) < 0
			       ? -1
			       : bind_read_only(builder->root, path, step->source);
	case MOUNT_SOCKET:
		return mount_socket(builder, step);
	case MOUNT_DEVICE:
		return bind_read_only(builder->root, path, step->source);
	case MOUNT_TEMPORARY:
		return mount_temporary(builder, path);
	case MOUNT_PROC:
		return builder->plan->lacks_processes ? 0 : mount_proc(builder->root);
	case MOUNT_DEV:
		return mount_dev(builder->root);
	case MOUNT_HOME:
		return mount_home(builder, step);
	case MOUNT_BESIDE:
		return bind_directory(builder, step);
	case MOUNT_SCRATCH:
		return mount_scratch(builder, step);
	case MOUNT_KEEP: /* EROFS means that mounts.read shows the host's own directory here. */
		return bind_directory(builder, step) < 0 && errno != EROFS ? -1 : 0;
	case MOUNT_WORKSPACE:
		return mount_workspace(builder, step);
	}
	errno = EINVAL;
	return -1;
}

static int explain_failure(const struct mount_step *step, struct error *err)
{
	error_errno(err, "mount %s%s",
		    step->kind == MOUNT_WORKSPACE ? "the overlay of the workspace "
		    : step->kind == MOUNT_HOME	  ? "the private home directory "
						  : "",
		    step->target);
	if (step->kind == MOUNT_PROC && err->code == EPERM && !namespaces_are_restricted())
		return error_hint(
			err,
			"parts of /proc are masked here, as in a container; start that with "
			"--security-opt systempaths=unconfined (Docker) or unmask=ALL (Podman)");
	if (err->code == ENOTDIR || err->code == ELOOP)
		return error_hint(
			err, "an earlier run left a symlink or a file where a directory has to "
			     "be; review this session, and start a new one");
	if (step->kind == MOUNT_WORKSPACE && err->code == EINVAL)
		return error_hint(err,
				  "the state directory cannot hold its layers; set XDG_STATE_HOME "
				  "to one on ext4, XFS or Btrfs, with case folding off");
	return -1;
}

int mounts_enter(const struct mount_plan *plan, const char *session_path, uint64_t temporary_bytes,
		 struct error *err)
{
	/* A descriptor from before the new namespace would name the host's mounts. */
	scoped_fd int session = open(session_path, DIRECTORY | O_CLOEXEC);
	scoped_fd int root = -1;

	if (session < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return error_errno(err, "make the mounts private");
	root = mount_directory(session, STAGE_ROOT, "tmpfs", "tmpfs", NO_PRIVILEGES, "mode=755");
	if (root < 0)
		return error_errno(err, "mount the root");
	for (size_t i = 0; i < plan->steps.count; i++)
		if (run_step(&(struct builder){ plan, session, root, temporary_bytes },
			     &plan->steps.items[i]) < 0)
			return explain_failure(&plan->steps.items[i], err);
	if (make_read_only(root, "dev", 0) < 0 || make_read_only(root, "", 0) < 0)
		return error_errno(err, "make the root read-only");
	if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return error_errno(err, "switch to the new root");
	return 0;
}
