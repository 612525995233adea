#include <fcntl.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <stdio.h>

#include "core/sandbox/namespace/trap/call.h"
#include "core/sandbox/namespace/trap/decode.h"
#include "core/sandbox/seccomp.h"
#include "core/util/path.h"

enum write_call { OPEN, OPEN_HOW, UNLINK, RENAME, LINK, SYMLINK, MKDIR, MKNOD, CHMOD };

/* Positions among a call's arguments, counted from 1. 0 is an argument that it lacks. */
struct path_arguments {
	unsigned char dir, path;
};

struct call_layout {
	int number;
	enum write_call kind;
	struct path_arguments subject, other;
	unsigned char flags;
	int implied_flags; /* For a call that is a special case of one with flags. */
};

static const struct call_layout layouts[] = {
	{ SCMP_SYS(openat), OPEN, { 1, 2 }, { 0 }, 3, 0 },
	{ SCMP_SYS(open), OPEN, { 0, 1 }, { 0 }, 2, 0 },
	{ SCMP_SYS(openat2), OPEN_HOW, { 1, 2 }, { 0 }, 3, 0 },
	{ SCMP_SYS(creat), OPEN, { 0, 1 }, { 0 }, 0, O_WRONLY | O_CREAT },
	{ SCMP_SYS(truncate), OPEN, { 0, 1 }, { 0 }, 0, O_WRONLY },
	{ SCMP_SYS(unlink), UNLINK, { 0, 1 }, { 0 }, 0, 0 },
	{ SCMP_SYS(unlinkat), UNLINK, { 1, 2 }, { 0 }, 3, 0 },
	{ SCMP_SYS(rmdir), UNLINK, { 0, 1 }, { 0 }, 0, AT_REMOVEDIR },
	{ SCMP_SYS(rename), RENAME, { 0, 1 }, { 0, 2 }, 0, 0 },
	{ SCMP_SYS(renameat), RENAME, { 1, 2 }, { 3, 4 }, 0, 0 },
	{ SCMP_SYS(renameat2), RENAME, { 1, 2 }, { 3, 4 }, 5, 0 },
	{ SCMP_SYS(link), LINK, { 0, 2 }, { 0, 1 }, 0, 0 },
	{ SCMP_SYS(linkat), LINK, { 3, 4 }, { 1, 2 }, 5, 0 },
	{ SCMP_SYS(symlink), SYMLINK, { 0, 2 }, { 0, 1 }, 0, 0 },
	{ SCMP_SYS(symlinkat), SYMLINK, { 2, 3 }, { 0, 1 }, 0, 0 },
	{ SCMP_SYS(mkdir), MKDIR, { 0, 1 }, { 0 }, 0, 0 },
	{ SCMP_SYS(mkdirat), MKDIR, { 1, 2 }, { 0 }, 0, 0 },
	{ SCMP_SYS(mknod), MKNOD, { 0, 1 }, { 0 }, 0, 0 },
	{ SCMP_SYS(mknodat), MKNOD, { 1, 2 }, { 0 }, 0, 0 },
	{ SCMP_SYS(chmod), CHMOD, { 0, 1 }, { 0 }, 0, 0 },
	{ SCMP_SYS(fchmod), CHMOD, { 1, 0 }, { 0 }, 0, 0 },
	{ SCMP_SYS(fchmodat), CHMOD, { 1, 2 }, { 0 }, 0, 0 },
	{ CALL_FCHMODAT2, CHMOD, { 1, 2 }, { 0 }, 4, 0 },
};

struct write_attempt {
	struct trapped_call *call;
	const struct call_layout *layout;
	int flags;
	struct location subject, other;
};

static enum decoded fail(int code)
{
	errno = code;
	return DECODED_FAILURE;
}

static int locate(struct location *out, struct trapped_call *call, struct path_arguments where,
		  bool follow, bool may_be_empty)
{
	scoped_free char *path =
		where.path ? call_read_path(call, call->arguments[where.path - 1]) : xstrdup("");

	if (!path)
		return -1;
	if (where.path && !*path && !may_be_empty)
		return fail(ENOENT);
	return resolve_path(out, call, where.dir ? (int)call->arguments[where.dir - 1] : AT_FDCWD,
			    path, follow);
}

static int locate_subject(struct write_attempt *attempt, bool follow)
{
	return locate(&attempt->subject, attempt->call, attempt->layout->subject, follow,
		      attempt->layout->kind == CHMOD && (attempt->flags & AT_EMPTY_PATH));
}

static char *recorded_path(const struct trapped_call *call, const struct location *location)
{
	const char *inside = path_beneath(location->path, call->spec->workspace);
	const struct plan_part *part = plan_part_at(call->spec->plan, location->path);

	if (part)
		return path_join(part->prefix, path_beneath(location->path, part->directory));
	return xstrdup(!inside ? location->path : *inside ? inside : ".");
}

static enum decoded decode_open(struct action *action, struct write_attempt *attempt, int flags)
{
	const struct location *file = &attempt->subject;
	bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
	bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);

	if ((!writes && !(flags & O_CREAT) &&
	     (!attempt->call->spec->home || (flags & O_DIRECTORY))) ||
	    (flags & O_PATH) || (flags & O_TMPFILE) == O_TMPFILE)
		return DECODED_NOTHING;
	if (locate_subject(attempt, !exclusive && !(flags & O_NOFOLLOW)) < 0)
		return DECODED_FAILURE;
	if (!file->exists && !(flags & O_CREAT))
		return fail(ENOENT);
	if (file->exists && exclusive)
		return fail(EEXIST);
	action->write.op = !file->exists ? OP_CREATE : writes ? OP_MODIFY : OP_READ;
	return !file->exists || ((writes || attempt->call->spec->home) &&
				 S_ISREG(file->status.st_mode))
		       ? DECODED_ACTION
		       : DECODED_NOTHING;
}

static enum decoded decode_open_how(struct action *action, struct write_attempt *attempt)
{
	struct open_how how;

	if (call_read(attempt->call, attempt->call->arguments[2], &how, sizeof(how)) < 0)
		return DECODED_FAILURE;
	/* RESOLVE_IN_ROOT resolves paths against another root. Callers fall back on ENOSYS. */
	if ((how.resolve & RESOLVE_IN_ROOT) && (how.flags & (O_ACCMODE | O_CREAT | O_TRUNC)))
		return fail(ENOSYS);
	return decode_open(action, attempt, (int)how.flags);
}

static enum decoded decode_existing(struct action *action, struct write_attempt *attempt,
				    enum write_op op, bool follow)
{
	if (locate_subject(attempt, follow) < 0)
		return DECODED_FAILURE;
	action->write.op = op;
	action->write.is_dir = S_ISDIR(attempt->subject.status.st_mode);
	return attempt->subject.exists ? DECODED_ACTION : fail(ENOENT);
}

static enum decoded decode_new(struct action *action, struct write_attempt *attempt,
			       enum write_op op)
{
	if (locate_subject(attempt, false) < 0)
		return DECODED_FAILURE;
	action->write.op = op;
	action->write.is_dir = op == OP_MKDIR;
	return attempt->subject.exists ? fail(EEXIST) : DECODED_ACTION;
}

static enum decoded decode_delete(struct action *action, struct write_attempt *attempt)
{
	bool wants_dir = attempt->flags & AT_REMOVEDIR;

	if (decode_existing(action, attempt, OP_DELETE, false) < 0)
		return DECODED_FAILURE;
	return wants_dir == action->write.is_dir ? DECODED_ACTION
						 : fail(wants_dir ? ENOTDIR : EISDIR);
}

static enum decoded decode_rename(struct action *action, struct write_attempt *attempt)
{
	const struct mount_plan *plan = attempt->call->spec->plan;

	if (decode_existing(action, attempt, OP_RENAME, false) < 0 ||
	    locate(&attempt->other, attempt->call, attempt->layout->other, false, false) < 0)
		return DECODED_FAILURE;
	if (attempt->other.exists && (attempt->flags & RENAME_NOREPLACE))
		return fail(EEXIST);
	/* Renaming a parent of the workspace would move it out of the reach of every rule. */
	if (plan_holds_directory(plan, attempt->subject.path) ||
	    plan_holds_directory(plan, attempt->other.path))
		return fail(EBUSY);
	if (plan_directory_at(plan, attempt->subject.path) !=
	    plan_directory_at(plan, attempt->other.path))
		return fail(EXDEV);
	action->write.to = recorded_path(attempt->call, &attempt->other);
	action->write.is_exchange = attempt->flags & RENAME_EXCHANGE;
	return DECODED_ACTION;
}

static enum decoded decode_link(struct action *action, struct write_attempt *attempt)
{
	if (locate(&attempt->other, attempt->call, attempt->layout->other,
		   attempt->flags & AT_SYMLINK_FOLLOW, attempt->flags & AT_EMPTY_PATH) < 0)
		return DECODED_FAILURE;
	if (!attempt->other.exists)
		return fail(ENOENT);
	if (attempt->other.nameless)
		return decode_new(action, attempt, OP_CREATE);
	action->write.to = recorded_path(attempt->call, &attempt->other);
	action->write.is_hard_link = true;
	return decode_new(action, attempt, OP_LINK);
}

static enum decoded decode_kind(struct action *action, struct write_attempt *attempt)
{
	switch (attempt->layout->kind) {
	case OPEN:
		return decode_open(action, attempt, attempt->flags);
	case OPEN_HOW:
		return decode_open_how(action, attempt);
	case UNLINK:
		return decode_delete(action, attempt);
	case RENAME:
		return decode_rename(action, attempt);
	case LINK:
		return decode_link(action, attempt);
	case SYMLINK:
		action->write.to = call_read_path(attempt->call, attempt->call->arguments[0]);
		return action->write.to ? decode_new(action, attempt, OP_LINK) : DECODED_FAILURE;
	case MKDIR:
		return decode_new(action, attempt, OP_MKDIR);
	case MKNOD:
		return decode_new(action, attempt, OP_CREATE);
	case CHMOD:
		return decode_existing(action, attempt, OP_CHMOD,
				       !(attempt->flags & AT_SYMLINK_NOFOLLOW));
	}
	return fail(ENOSYS);
}

static bool is_watched(const struct location *location, const struct trapped_call *call,
		       bool is_read)
{
	if (location->nameless)
		return false;
	if (plan_directory_at(call->spec->plan, location->path))
		return true;
	if (is_read)
		return path_beneath(location->path, call->spec->home) ||
		       text_ends(location->path, "/environ");
	return !path_beneath(location->path, "/proc") &&
	       (!path_beneath(location->path, "/dev") ||
		text_starts(location->path, "/dev/shm/")) &&
	       !location_is_read_only(location, call);
}

enum decoded decode_write(struct action *action, struct trapped_call *call)
{
	struct write_attempt attempt = { .call = call };
	enum decoded result;

	for (size_t i = 0; !attempt.layout && i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].number == call->number)
			attempt.layout = &layouts[i];
	if (!attempt.layout)
		return fail(ENOSYS);
	attempt.flags = attempt.layout->flags ? (int)call->arguments[attempt.layout->flags - 1]
					      : attempt.layout->implied_flags;
	action->type = ACTION_WRITE;
	result = decode_kind(action, &attempt);
	if (result == DECODED_ACTION &&
	    !is_watched(&attempt.subject, call, action->write.op == OP_READ))
		result = DECODED_NOTHING;
	if (result == DECODED_ACTION) {
		const struct plan_part *part = plan_part_at(call->spec->plan, attempt.subject.path);

		action->write.path = recorded_path(call, &attempt.subject);
		action->write.part = part ? xstrdup(part->prefix) : NULL;
	}
	location_free(&attempt.subject);
	location_free(&attempt.other);
	return result;
}
