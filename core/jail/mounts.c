#include "core/jail/mounts.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "core/base/channel.h"
#include "core/base/file.h"
#include "core/base/path.h"
#include "core/jail/namespaces.h"
#include "core/store/session.h"

#define ROOT "root"
#define WORK "work"
#define TAME (MS_NOSUID | MS_NODEV)
#define DIRECTORY (O_PATH | O_DIRECTORY)

/*
 * Every mount names its ends by descriptor: paths may be long or hold commas, and the private
 * HOME may hold links that an earlier run left there. Helpers set errno.
 */
struct builder {
	const struct mount_plan *plan;
	int session, root;
};

int mounts_prepare(int session_dir, const char *workspace, struct error *err)
{
	static const char *const folders[] = { SESSION_HOME, ROOT, WORK };
	struct stat status;

	/* A volatile overlay leaves a mark there that blocks the next mount. */
	if (file_remove_tree(session_dir, WORK, err) < 0)
		return -1;
	if (stat(workspace, &status) < 0)
		return error_errno(err, "open the workspace %s", workspace);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (mkdirat(session_dir, folders[i], 0700) < 0 && errno != EEXIST)
			return error_errno(err, "make the session's %s folder", folders[i]);
	if ((mkdirat(session_dir, SESSION_UPPER, 0700) < 0 && errno != EEXIST) ||
	    fchmodat(session_dir, SESSION_UPPER, (status.st_mode & 0777) | 0700, 0) < 0)
		return error_errno(err, "make the session's upper layer");
	/* Without attributes the overlay mounts, and then fails when a folder is removed. */
	if (fsetxattr(session_dir, "user.fumehood", "", 0, 0) < 0) {
		error_errno(err, "set an extended attribute in the state folder");
		return error_hint(err, "set XDG_STATE_HOME to a folder on ext4, XFS or Btrfs");
	}
	return 0;
}

static int restrict_mount(int dir, const char *path, unsigned int flags)
{
	scoped_fd int fd = file_open_beneath(dir, path, O_PATH, 0);
	struct mount_attr change = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };

	return fd < 0 ? -1 : mount_setattr(fd, "", AT_EMPTY_PATH | flags, &change, sizeof(change));
}

/* Mounts on a folder, made if need be, and opens the new mount. */
static int mount_folder(int dir, const char *path, const char *source, const char *type,
			unsigned long flags, const char *options)
{
	scoped_fd int target = file_make_dirs(dir, path, 0755);

	if (target < 0 || mount(source, FD_PATH(target), type, flags, options) < 0)
		return -1;
	return file_open_beneath(dir, path, DIRECTORY, 0);
}

static int done(int fd)
{
	return fd < 0 ? -1 : close(fd);
}

static int make_parent(int dir, const char *path)
{
	scoped_free char *parent = path_parent(path);

	return file_make_dirs(dir, parent, 0755);
}

/* Binds anything read-only. A file is given an empty file to cover. */
static int bind_read_only(int dir, const char *path, const char *source)
{
	scoped_fd int parent = make_parent(dir, path);
	scoped_fd int target = -1;

	if (parent < 0 || (mknodat(parent, path_base(path), S_IFREG | 0444, 0) < 0 &&
			   faccessat(parent, path_base(path), F_OK, AT_SYMLINK_NOFOLLOW) < 0))
		return -1;
	target = file_open_beneath(parent, path_base(path), O_PATH, 0);
	if (target < 0 || mount(source, FD_PATH(target), NULL, MS_BIND | MS_REC, NULL) < 0)
		return -1;
	return restrict_mount(dir, path, AT_RECURSIVE);
}

static int write_overrides(const struct mount_plan *plan, int top, const char *source)
{
	for (size_t i = 0; i < plan->override_count; i++) {
		const struct override *override = &plan->overrides[i];
		const char *path = path_beneath(override->path, source);
		scoped_fd int parent = -1;

		if (!path)
			continue;
		parent = make_parent(top, path);
		if (parent < 0 && errno == ENOTDIR)
			continue; /* A folder above it is hidden. */
		if (parent < 0)
			return -1;
		if (override->content
			    ? file_write(parent, path_base(path), override->content, 0644) < 0
			    : mknodat(parent, path_base(path), S_IFCHR, 0) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

static int show_folder(int top, int source);

static int show_entry(int top, int source, const char *name)
{
	scoped_fd int from = openat(source, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	scoped_fd int to = -1;
	scoped_free char *link = NULL;
	struct stat status, ours;

	if (fstatat(top, name, &ours, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(ours.st_mode))
		return S_ISCHR(ours.st_mode) ? unlinkat(top, name, 0) : 0;
	if (from < 0 || fstat(from, &status) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : -1;
	if (S_ISREG(status.st_mode))
		return bind_read_only(top, name, FD_PATH(from));
	if (S_ISLNK(status.st_mode))
		return (link = file_read_link(source, name)) ? symlinkat(link, top, name) : -1;
	if (!S_ISDIR(status.st_mode))
		return 0;
	to = file_make_dirs(top, name, 0755);
	return to < 0 ? -1 : show_folder(to, from);
}

/*
 * Shows a host folder beneath what `top` holds. It is an overlay because a socket under a bind
 * mount still takes connections. The kernel refuses a layer with a mount inside it, so such a
 * folder is shown entry by entry.
 */
static int show_folder(int top, int source)
{
	scoped_free char *options =
		xasprintf("userxattr,lowerdir=%s:%s", FD_PATH(top), FD_PATH(source));
	scoped_strlist names = { 0 };

	if (mount("overlay", FD_PATH(top), "overlay", MS_RDONLY | TAME, options) == 0)
		return 0;
	if (errno != EINVAL || file_list(source, "", &names) < 0)
		return errno == EACCES ? 0 : -1;
	for (size_t i = 0; i < names.count; i++)
		if (show_entry(top, source, names.items[i]) < 0)
			return -1;
	return 0;
}

static int mount_read(const struct builder *builder, const struct mount_step *step)
{
	scoped_fd int source = open(step->source, O_PATH | O_CLOEXEC);
	scoped_fd int top = -1;
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };
	struct stat status;

	if (source < 0 || fstat(source, &status) < 0)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return bind_read_only(builder->root, step->target + 1, FD_PATH(source));
	top = mount_folder(builder->root, step->target + 1, "tmpfs", "tmpfs", TAME, "mode=755");
	if (top < 0 || write_overrides(builder->plan, top, step->source) < 0 ||
	    show_folder(top, source) < 0)
		return -1;
	return mount_setattr(top, "", AT_EMPTY_PATH, &read_only, sizeof(read_only));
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
	scoped_fd int proc = mount_folder(root, "proc", "proc", "proc", TAME | MS_NOEXEC, NULL);

	for (size_t i = 0; proc >= 0 && i < ARRAY_SIZE(settings); i++) {
		scoped_fd int fd = file_open_beneath(proc, settings[i], O_PATH, 0);

		if (fd >= 0 && bind_read_only(proc, settings[i], FD_PATH(fd)) < 0)
			return -1;
	}
	for (size_t i = 0; proc >= 0 && i < ARRAY_SIZE(secrets); i++)
		if (faccessat(proc, secrets[i], F_OK, 0) == 0 &&
		    bind_read_only(proc, secrets[i], "/dev/null") < 0)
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
	scoped_fd int dev = mount_folder(root, "dev", "tmpfs", "tmpfs", TAME, "mode=755");

	if (dev < 0 || mkdirat(dev, "shm", 0755) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		if (bind_read_only(dev, path_base(devices[i]), devices[i]) < 0)
			return -1;
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		if (symlinkat(links[i][1], dev, links[i][0]) < 0)
			return -1;
	return done(mount_folder(dev, "pts", "devpts", "devpts", MS_NOSUID | MS_NOEXEC,
				 "newinstance,ptmxmode=0666,mode=0620,max=256"));
}

static int mount_home(const struct builder *builder, const struct mount_step *step)
{
	scoped_fd int home = file_open_beneath(builder->session, SESSION_HOME, DIRECTORY, 0);

	if (home < 0 || chmod(FD_PATH(home), 0700) < 0)
		return -1;
	return done(
		mount_folder(builder->root, step->target + 1, FD_PATH(home), NULL, MS_BIND, NULL));
}

/* The kernel makes these with no permissions, which would stop the user's own `rm -r`. */
static void open_up_work(int work)
{
	static const char *const paths[] = { "work", "work/incompat", "work/incompat/volatile",
					     "work/incompat/volatile/dirty" };

	for (size_t i = 0; i < ARRAY_SIZE(paths) && fchmodat(work, paths[i], 0700, 0) == 0;)
		i++;
}

static int mount_workspace(const struct builder *builder, const struct mount_step *step)
{
	scoped_fd int lower = open(step->source, DIRECTORY | O_CLOEXEC);
	scoped_fd int upper = file_open_beneath(builder->session, SESSION_UPPER, DIRECTORY, 0);
	scoped_fd int work = file_open_beneath(builder->session, WORK, DIRECTORY, 0);
	scoped_free char *options =
		xasprintf("userxattr,volatile,index=off,lowerdir=%s,upperdir=%s,workdir=%s",
			  FD_PATH(lower), FD_PATH(upper), FD_PATH(work));

	if (lower < 0 || upper < 0 || work < 0 ||
	    done(mount_folder(builder->root, step->target + 1, "overlay", "overlay", TAME,
			      options)) < 0)
		return -1;
	open_up_work(work);
	return 0;
}

static int run_step(const struct builder *builder, const struct mount_step *step)
{
	const char *path = step->target + 1;

	switch (step->kind) {
	case STEP_LINK:
		return done(make_parent(builder->root, path)) < 0
			       ? -1
			       : symlinkat(step->source, builder->root, path);
	case STEP_READ:
		return mount_read(builder, step);
	case STEP_HARDWARE:
		return done(file_make_dirs(builder->root, path, 0755)) < 0
			       ? -1
			       : bind_read_only(builder->root, path, step->source);
	case STEP_SCRATCH:
		return done(mount_folder(builder->root, path, "tmpfs", "tmpfs", TAME, "mode=1777"));
	case STEP_PROC:
		return mount_proc(builder->root);
	case STEP_DEV:
		return mount_dev(builder->root);
	case STEP_HOME:
		return mount_home(builder, step);
	case STEP_WORKSPACE:
		return mount_workspace(builder, step);
	}
	errno = EINVAL;
	return -1;
}

static int explain(const struct mount_step *step, struct error *err)
{
	error_errno(err, "mount %s%s",
		    step->kind == STEP_WORKSPACE ? "the overlay of the workspace "
		    : step->kind == STEP_HOME	 ? "the private home folder "
						 : "",
		    step->target);
	if (step->kind == STEP_PROC && err->code == EPERM)
		return error_hint(err, "a container must leave /proc unmasked");
	if (err->code == ENOTDIR || err->code == ELOOP)
		return error_hint(err,
				  "an earlier run left a link or a file on the way there; review "
				  "this session, and start a new one");
	if (step->kind == STEP_WORKSPACE && err->code == EINVAL)
		return error_hint(err,
				  "no mount may lie inside the workspace, and XDG_STATE_HOME must "
				  "be on a local file system that is not an overlay itself");
	return -1;
}

static int mount_workspace_alone(const char *session_path, const char *workspace, struct error *err)
{
	const struct mount_step step = { STEP_WORKSPACE, (char *)"/" ROOT, (char *)workspace };
	scoped_fd int session = -1;
	int fd;

	if (namespaces_enter(CLONE_NEWNS, err) < 0)
		return -1;
	session = open(session_path, DIRECTORY | O_CLOEXEC);
	if (session < 0 ||
	    mount_workspace(&(struct builder){ NULL, session, session }, &step) < 0 ||
	    (fd = file_open_beneath(session, ROOT, O_RDONLY | O_DIRECTORY, 0)) < 0)
		return error_errno(err, "mount the overlay of the workspace %s", workspace);
	return fd;
}

int mounts_open_workspace(const char *session_path, const char *workspace, struct error *err)
{
	int ends[2], fd = -1;
	pid_t helper;

	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel");
	helper = fork();
	if (helper == 0) {
		fd = mount_workspace_alone(session_path, workspace, err);
		_exit(channel_send(ends[1], err, sizeof(*err), &fd, fd >= 0) < 0);
	}
	close(ends[1]);
	if (channel_receive(ends[0], err, sizeof(*err), &fd, 1) <= 0)
		error_set(err, "the helper that mounts the workspace died");
	close(ends[0]);
	if (helper > 0)
		TEMP_FAILURE_RETRY(waitpid(helper, NULL, 0));
	return fd;
}

int mounts_enter(const struct mount_plan *plan, const char *session_path, struct error *err)
{
	/* A descriptor from before the new namespace would name the host's mounts. */
	scoped_fd int session = open(session_path, DIRECTORY | O_CLOEXEC);
	scoped_fd int root = -1;

	if (session < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return error_errno(err, "make the mounts private");
	root = mount_folder(session, ROOT, "tmpfs", "tmpfs", TAME, "mode=755");
	if (root < 0)
		return error_errno(err, "mount the root");
	for (size_t i = 0; i < plan->step_count; i++)
		if (run_step(&(struct builder){ plan, session, root }, &plan->steps[i]) < 0)
			return explain(&plan->steps[i], err);
	if (restrict_mount(root, "dev", 0) < 0 || restrict_mount(root, "", 0) < 0)
		return error_errno(err, "make the root read-only");
	if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return error_errno(err, "switch to the new root");
	return 0;
}
