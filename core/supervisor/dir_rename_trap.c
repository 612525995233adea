#include "core/supervisor/dir_rename_trap.h"

#include <ctype.h>
#include <stdio.h>

#include "core/sandbox/stage.h"
#include "core/store/parts.h"
#include "core/supervisor/trap_request.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

/* One direction of a rename. RENAME_EXCHANGE has two. Its paths are relative to the view. */
struct rename_side {
	const char *from, *to;
	bool has_lower; /* Whether a directory of a lower layer shows at `from`. */
	struct strlist directories, files; /* What moves, parents first. */
};

struct rename_job {
	const struct dir_renamer *renamer;
	struct trap *trap;
	struct decision decision;
	void (*done)(void *handler);
	int view;	 /* The root of the mounted overlay that has the directory. */
	const char *top; /* That overlay's path as events have it, which is "" for the workspace. */
	const char *target; /* Its absolute path. */
	struct rename_side sides[2];
	size_t side_count;
	int code;
	char *problem; /* An explanation of the errno in `code`, or NULL. */
};

/* The functions from here to list_contents run on a worker thread. Failures set errno. */

static char *with_random_suffix(const char *prefix)
{
	char random[17];

	hash_random(random, sizeof(random) - 1);
	return xasprintf("%s%s", prefix, random);
}

/* Returns the path that an entry has once its side has moved to `to`. */
static char *moved(const struct rename_side *side, const char *path, const char *to)
{
	return xasprintf("%s%s", to, path + strlen(side->from));
}

static int add_name(int view, const char *from, const char *to)
{
	scoped_fd int from_dir = file_open_parent(view, from);
	scoped_fd int to_dir = from_dir < 0 ? -1 : file_open_parent(view, to);

	if (to_dir < 0)
		return -1;
	if (linkat(from_dir, path_base(from), to_dir, path_base(to), 0) == 0)
		return 0;
	return errno == EPERM || errno == EOVERFLOW
		       ? copy_entry(from_dir, path_base(from), to_dir, path_base(to))
		       : -1;
}

static int build_copy(int view, const struct rename_side *side, const char *staging)
{
	const struct strlist *directories = &side->directories, *files = &side->files;

	for (size_t i = 0; i < directories->count; i++) {
		scoped_free char *path = moved(side, directories->items[i], staging);
		scoped_fd int made = file_make_dirs(view, path, 0700);

		if (made < 0)
			return -1;
	}
	for (size_t i = 0; i < files->count; i++) {
		scoped_free char *path = moved(side, files->items[i], staging);

		if (add_name(view, files->items[i], path) < 0)
			return -1;
	}
	for (size_t i = 0; i < directories->count; i++) {
		scoped_free char *path = moved(side, directories->items[i], staging);
		struct stat status;

		if (file_stat_beneath(view, directories->items[i], &status) < 0 ||
		    copy_directory_status(view, path, &status) < 0)
			return -1;
	}
	return 0;
}

/* Entries that were created after the listing are left in place. */
static void remove_listed(int view, const struct strlist *paths, int flags)
{
	for (size_t i = paths->count; i--;) {
		scoped_fd int parent = file_open_parent(view, paths->items[i]);
		const char *name = path_base(paths->items[i]);

		if (unlinkat(parent, name, flags) < 0 && errno == EACCES && i &&
		    chmod(FD_PATH(parent), 0755) == 0)
			unlinkat(parent, name, flags);
	}
}

/* Files are linked to their new names before the old are removed, so a crash cannot lose one. */
static int move_directory(int view, const struct rename_side *side, const char *to)
{
	scoped_fd int from_dir = file_open_parent(view, side->from);
	scoped_fd int to_dir = from_dir < 0 ? -1 : file_open_parent(view, to);
	scoped_free char *staging = with_random_suffix(STAGING_PREFIX);
	struct error ignored;

	if (path_beneath(to, side->from)) {
		errno = EINVAL;
		return text_equal(to, side->from) ? 0 : -1;
	}
	if (to_dir < 0 || access(FD_PATH(from_dir), W_OK) < 0)
		return -1;
	if (build_copy(view, side, staging) < 0 ||
	    renameat(view, staging, to_dir, path_base(to)) < 0) {
		int code = errno;

		file_remove_tree(view, staging, &ignored);
		errno = code;
		return -1;
	}
	remove_listed(view, &side->files, 0);
	remove_listed(view, &side->directories, AT_REMOVEDIR);
	return 0;
}

/*
 * Copies the directory up under its own name, so that the overlay allows RENAME_EXCHANGE. Its
 * temporary name is one that review shows, so that a failure or a crash loses no file.
 */
static int copy_up(int view, int parent, const struct rename_side *side)
{
	scoped_free char *name = with_random_suffix("fumehood-exchange-");
	scoped_free char *directory = path_parent(side->from), *beside = path_join(directory, name);

	if (!side->has_lower || !side->directories.count)
		return 0;
	return move_directory(view, side, beside) < 0
		       ? -1
		       : renameat(parent, name, parent, path_base(side->from));
}

static int exchange(int view, const struct rename_side sides[2])
{
	scoped_fd int from_dir = file_open_parent(view, sides->from);
	scoped_fd int to_dir = from_dir < 0 ? -1 : file_open_parent(view, sides->to);

	if (to_dir < 0 || copy_up(view, from_dir, &sides[0]) < 0 ||
	    copy_up(view, to_dir, &sides[1]) < 0)
		return -1;
	return renameat2(from_dir, path_base(sides->from), to_dir, path_base(sides->to),
			 RENAME_EXCHANGE);
}

static void rename_directory(void *context)
{
	struct rename_job *job = context;
	int result = job->side_count == 2 ? exchange(job->view, job->sides)
					  : move_directory(job->view, job->sides, job->sides->to);

	job->code = result < 0 ? errno : 0;
}

static int list_entry(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	struct rename_side *side = context;

	strlist_add(S_ISDIR(entry->status.st_mode) ? &side->directories : &side->files,
		    entry->path);
	return 1;
}

/* Returns an errno, or 0. Only one side of an exchange may be a file. */
static int list_side(const struct rename_job *job, struct rename_side *side)
{
	struct stat status;
	struct error ignored;

	if (file_stat_beneath(job->view, side->from, &status) < 0)
		return errno;
	if (!S_ISDIR(status.st_mode) && job->side_count == 2) {
		strlist_add(&side->files, side->from);
		return 0;
	}
	strlist_add(&side->directories, side->from);
	return tree_walk_as_is(job->view, side->from, list_entry, side, &ignored) < 0 ? EACCES : 0;
}

/*
 * The rename creates new directories, so a process whose working directory is an old one would be
 * left in a deleted directory. Returns a message if there is such a process.
 */
static char *find_process_inside(const struct rename_job *job, const struct rename_side *side)
{
	const struct dir_renamer *renamer = job->renamer;
	scoped_free char *directory = path_join(job->target, side->from);
	scoped_fd int proc = file_open_beneath(renamer->root, "proc", O_RDONLY | O_DIRECTORY, 0);
	scoped_strlist names = { 0 };

	file_list(proc, "", &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *link = path_join(names.items[i], "cwd");
		scoped_free char *cwd =
			isdigit((unsigned char)*link) ? file_read_link(proc, link) : NULL;

		if (cwd && path_beneath(cwd, directory))
			return xasprintf(
				"cannot rename %s while process %s has its working directory in "
				"%s; leave that directory or stop the process, and try again",
				*job->top ? directory : side->from, names.items[i], cwd);
	}
	return NULL;
}

static void list_contents(void *context)
{
	struct rename_job *job = context;

	for (size_t i = 0; i < job->side_count && !job->code; i++)
		job->code = list_side(job, &job->sides[i]);
	for (size_t i = 0; i < job->side_count && !job->code; i++)
		if (job->sides[i].has_lower &&
		    (job->problem = find_process_inside(job, &job->sides[i])))
			job->code = EBUSY;
}

static void finish(struct rename_job *job)
{
	void *handler = job->trap->handler;

	decision_free(&job->decision);
	for (size_t i = 0; i < job->side_count; i++) {
		strlist_free(&job->sides[i].directories);
		strlist_free(&job->sides[i].files);
	}
	free(job->problem);
	close(job->view);
	trap_free(job->trap);
	job->done(handler);
	free(job);
}

static void on_renamed(void *context)
{
	struct rename_job *job = context;

	if (job->problem)
		trap_tell(job->trap, job->problem);
	trap_return(job->trap, job->code);
	finish(job);
}

/* Returns the strictest decision about a moved file, ignoring the rule that the directory passed.
 */
static struct decision decide_contents(const struct rename_job *job)
{
	struct action action = job->trap->action;
	const struct decision own = policy_decide(job->renamer->policy, &action);
	struct decision worst = { .verdict = VERDICT_ALLOW };

	action.write.is_dir = false;
	array_foreach(const struct rename_side, side, job->sides, job->side_count) {
		for (size_t i = 0; i < side->files.count && worst.verdict != VERDICT_DENY; i++) {
			scoped_free char *new_path = moved(side, side->files.items[i], side->to);
			scoped_free char *from = path_join(job->top, side->files.items[i]);
			scoped_free char *to = path_join(job->top, new_path);
			struct decision decision;

			action.write.path = from;
			action.write.to = to;
			decision = policy_decide(job->renamer->policy, &action);
			if (decision.by == BY_RULE && decision.verdict < worst.verdict &&
			    decision.rule != own.rule)
				worst = decision;
		}
	}
	return worst;
}

static void note_moves(const struct rename_job *job, const struct rename_side *side)
{
	scoped_free char *from = path_join(job->top, side->from),
			 *to = path_join(job->top, side->to);
	scoped_strlist files = { 0 };

	for (size_t i = 0; i < side->files.count; i++)
		strlist_adopt(&files, path_join(job->top, side->files.items[i]));
	checkpointer_files_move(job->renamer->checkpointer, job->trap, from, to, &files);
}

/* If a file inside needs a prompt, EXDEV makes mv copy file by file, and so prompt for each. */
static void on_listed(void *context)
{
	struct rename_job *job = context;
	const struct dir_renamer *renamer = job->renamer;
	struct decision worst = decide_contents(job);
	bool is_denied = worst.verdict == VERDICT_DENY;

	worst.prompt = job->decision.prompt;
	if (worst.verdict == VERDICT_ASK && !job->problem)
		job->code = EXDEV;
	if (job->code && !is_denied) {
		on_renamed(job);
	} else if (trap_request_record(renamer->approvals, job->trap,
				       is_denied ? &worst : &job->decision) > 0) {
		for (size_t i = 0; i < job->side_count && *job->top != '/'; i++)
			note_moves(job, &job->sides[i]);
		workers_run(renamer->workers, rename_directory, on_renamed, job);
	} else {
		finish(job);
	}
}

/* Whether no opaque directory of the upper layer hides the contents of a lower directory. */
static bool shows_through(int upper, const char *directory)
{
	scoped_free char *inside = path_join(directory, "file");

	return !tree_is_opaque_above(upper, inside);
}

static bool has_directory(const char *layer, const char *path)
{
	scoped_free char *inside = layer && *path ? path_join(layer, path) : NULL;
	struct stat status;

	return inside && lstat(inside, &status) == 0 && S_ISDIR(status.st_mode);
}

/* `scratch` is the overlay of HOME or of mounts.scratch, or NULL for `overlay`. */
static bool has_lower(const struct dir_renamer *renamer, const struct mount_step *scratch,
		      const struct overlay *overlay, const char *path)
{
	const struct mount_plan *plan = renamer->plan;
	scoped_free char *layer = NULL;
	scoped_fd int upper = -1;

	if (!scratch) {
		const size_t index = overlay->session->index;
		const struct strlist *layers =
			index ? &plan->parts.items[index - 1].layers : &plan->layers;
		const struct snapshot *snapshot = &overlay->snapshot;
		const struct manifest_entry *entry = snapshot_find(snapshot, path);
		bool found = entry && S_ISDIR(entry->mode);

		for (size_t i = 0; i + snapshot->layers.count < layers->count; i++)
			found |= has_directory(layers->items[i], path);
		return found && shows_through(overlay->upper, path);
	}
	if (!has_directory(scratch->layer, path) &&
	    !has_directory(scratch->kind == MOUNT_HOME ? plan->home_layer : scratch->source, path))
		return false;
	layer = scratch->kind == MOUNT_HOME ? xstrdup(SESSION_HOME)
					    : xasprintf(STAGE_SCRATCH "/%td/" SESSION_UPPER,
							scratch - plan->steps.items);
	upper = file_open_beneath(renamer->overlays->session->dir, layer, O_PATH | O_DIRECTORY, 0);
	return upper >= 0 && shows_through(upper, path);
}

bool dir_rename_take_trap(const struct dir_renamer *renamer, struct trap *trap,
			  const struct decision *decision, void (*done)(void *handler))
{
	const char *from = trap->action.write.path, *to = trap->action.write.to;
	const struct overlay *overlay = overlay_locate(renamer->overlays, from, &from);
	const char *top = overlay->session->prefix ?: "";
	const bool is_exchange = trap->action.write.is_exchange;
	const struct mount_step *scratch = NULL;
	struct rename_side sides[2];
	struct rename_job *job;

	if (trap->action.write.op != OP_RENAME ||
	    overlay_locate(renamer->overlays, to, &to) != overlay)
		return false;
	/* The kernel itself handles an exchange between a path and one beneath it. */
	if (is_exchange ? path_beneath(from, to) || path_beneath(to, from)
			: !trap->action.write.is_dir)
		return false;
	if (*from == '/') {
		scratch = plan_step_at(renamer->plan, from);
		if (!scratch ||
		    (scratch->kind != MOUNT_SCRATCH &&
		     (scratch->kind != MOUNT_HOME || renamer->plan->nests)) ||
		    plan_step_at(renamer->plan, to) != scratch)
			return false;
		top = scratch->target;
		from = path_beneath(from, top);
		to = path_beneath(to, top);
	}
	sides[0] = (struct rename_side){ from, to,
					 .has_lower = has_lower(renamer, scratch, overlay, from) };
	sides[1] = (struct rename_side){
		to, from, .has_lower = is_exchange && has_lower(renamer, scratch, overlay, to)
	};
	if (!sides[0].has_lower && !sides[1].has_lower)
		return false;
	job = xcalloc(1, sizeof(*job));
	*job = (struct rename_job){
		.renamer = renamer,
		.trap = trap,
		.decision = decision_copy(decision),
		.done = done,
		.view = file_open_beneath(scratch ? renamer->root
						  : renamer->views[overlay->session->index],
					  scratch ? top + 1 : "", O_PATH | O_DIRECTORY, 0),
		.top = top,
		.target = scratch ? top : overlay->session->workspace,
		.sides = { sides[0], sides[1] },
		.side_count = is_exchange ? 2 : 1,
	};
	workers_run(renamer->workers, list_contents, on_listed, job);
	return true;
}
