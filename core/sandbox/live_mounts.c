#include "core/sandbox/live_mounts.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "core/sandbox/mounts.h"
#include "core/sandbox/namespaces.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

/* A mount that is ready to be attached, or else a symlink. */
struct piece {
	char *target, *link;
	int tree;
	bool is_dir;
};

/* It lives in a process that exits when the work is done, so nothing is freed. */
struct widening {
	const struct mount_plan *plan;
	size_t first;
	const char *session_path;
	struct piece *pieces;
	size_t count;
};

static int explain_obstacle(const char *target, struct error *err)
{
	return error_set(err,
			 "the jail has a symlink or another kind of file at or above %s; remove "
			 "that in the jail, and grant it again",
			 target);
}

int live_mounts_check(const struct mount_plan *plan, size_t first, int root, struct error *err)
{
	for (size_t i = first; i < plan->steps.count; i++) {
		const struct mount_step *step = &plan->steps.items[i];
		struct stat inside, host;

		if (step->kind != MOUNT_READ || stat(step->source, &host) < 0)
			continue;
		if (file_stat_beneath(root, step->target + 1, &inside) < 0
			    ? errno == ELOOP || errno == ENOTDIR
			    : (inside.st_mode & S_IFMT) != (host.st_mode & S_IFMT))
			return explain_obstacle(step->target, err);
	}
	return 0;
}

/* Returns a mount of the jail's own at or beneath the path, the outermost first, or NULL. */
static const struct mount_step *own_mount_beneath(const struct widening *self, const char *path)
{
	for (size_t i = 0; i < self->first; i++) {
		const struct mount_step *step = &self->plan->steps.items[i];

		if (step->kind != MOUNT_READ && step->kind != MOUNT_LINK &&
		    path_beneath(step->target, path))
			return step;
	}
	return NULL;
}

static int prepare(struct widening *, const char *target, const char *source, struct error *);

static int prepare_entries(struct widening *self, const char *target, const char *source,
			   struct error *err)
{
	scoped_fd int dir = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	if (file_list(dir, "", &names) < 0)
		return error_errno(err, "list %s", source);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *to = path_join(target, names.items[i]);
		scoped_free char *from = path_join(source, names.items[i]);

		if (prepare(self, to, from, err) < 0)
			return -1;
	}
	return 0;
}

/*
 * A mount on a parent of the workspace would cover it, under processes that are using it. Such a
 * directory is therefore shown entry by entry.
 */
static int prepare(struct widening *self, const char *target, const char *source, struct error *err)
{
	const struct mount_step *own = own_mount_beneath(self, target);
	struct piece piece = { .tree = -1 };
	struct stat status;

	if ((own && text_equal(own->target, target)) || plan_overrides(self->plan, source) ||
	    lstat(source, &status) < 0)
		return 0;
	piece.is_dir = S_ISDIR(status.st_mode);
	if (own)
		return piece.is_dir ? prepare_entries(self, target, source, err) : 0;
	if (S_ISLNK(status.st_mode)) {
		piece.link = file_read_link(AT_FDCWD, source);
	} else if ((piece.is_dir || S_ISREG(status.st_mode)) && access(source, R_OK) == 0) {
		piece.tree = mounts_build_read(self->plan, source, self->session_path);
		if (piece.tree < 0)
			return error_errno(err, "mount %s", source);
	}
	if (piece.link || piece.tree >= 0) {
		piece.target = xstrdup(target);
		*array_push(self->pieces, self->count) = piece;
	}
	return 0;
}

/* Makes the symlink, or the mount point. Whatever has that name already stays. */
static int make_entry(int root, const struct piece *piece)
{
	scoped_fd int parent = file_make_parent(root, piece->target + 1, 0755);
	const char *name = path_base(piece->target);

	if (parent < 0)
		return -1;
	if (file_exists(parent, name))
		return 0;
	return piece->link     ? symlinkat(piece->link, parent, name)
	       : piece->is_dir ? mkdirat(parent, name, 0755)
			       : mknodat(parent, name, S_IFREG | 0444, 0);
}

/* `writable` is a second mount of the jail's read-only root directory, without what is on it. */
static int attach(int root, int writable, const struct piece *piece, struct error *err)
{
	scoped_fd int point = -1;
	int result = make_entry(root, piece);

	if (result < 0 && errno == EROFS)
		result = make_entry(writable, piece);
	if (result == 0 && piece->link)
		return 0;
	if (result == 0)
		point = file_open_beneath(root, piece->target + 1, O_PATH, 0);
	if (point >= 0 && move_mount(piece->tree, "", point, "",
				     MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0)
		return 0;
	return errno == ELOOP || errno == ENOTDIR || errno == EINVAL
		       ? explain_obstacle(piece->target, err)
		       : error_errno(err, "mount %s in the jail", piece->target);
}

/*
 * The mounts are built in a copy of the host's mount namespace that belongs to the jail's user
 * namespace, and then moved. This process never joins the jail's pid namespace, so nothing in the
 * jail can reach it.
 */
static int widen(struct widening *self, int namespace, struct error *err)
{
	struct mount_attr change = { .attr_clr = MOUNT_ATTR_RDONLY };
	scoped_fd int users = ioctl(namespace, NS_GET_USERNS);
	scoped_fd int root = -1;
	scoped_fd int writable = -1;

	process_raise_file_limit();
	umask(022);
	if (users < 0 || setns(users, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0) {
		error_errno(err, "join the jail's user namespace");
		return namespaces_blame_apparmor(err);
	}
	for (size_t i = self->first; i < self->plan->steps.count; i++) {
		const struct mount_step *step = &self->plan->steps.items[i];

		if (step->kind == MOUNT_LINK)
			*array_push(self->pieces, self->count) =
				(struct piece){ xstrdup(step->target), xstrdup(step->source),
						.tree = -1 };
		else if (prepare(self, step->target, step->source, err) < 0)
			return -1;
	}
	if (setns(namespace, CLONE_NEWNS) < 0)
		return error_errno(err, "join the jail's mount namespace");
	root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	writable = open_tree(root, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
	if (writable < 0 || mount_setattr(writable, "", AT_EMPTY_PATH, &change, sizeof(change)) < 0)
		return error_errno(err, "open the jail's root directory");
	for (size_t i = 0; i < self->count; i++)
		if (attach(root, writable, &self->pieces[i], err) < 0)
			return -1;
	return 0;
}

int live_mounts_add(const struct mount_plan *plan, size_t first, int namespace,
		    const char *session_path, struct error *err)
{
	int ends[2], status = -1;
	pid_t child;

	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel");
	child = fork();
	if (child == 0) {
		struct widening widening = { plan, first, .session_path = session_path };

		if (widen(&widening, namespace, err) == 0)
			_exit(0);
		channel_send(ends[1], err, sizeof(*err), NULL, 0);
		_exit(1);
	}
	close(ends[1]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (status && channel_receive(ends[0], err, sizeof(*err), NULL, 0) <= 0)
		error_set(err, "the process that mounts the path crashed");
	close(ends[0]);
	return status ? -1 : 0;
}
