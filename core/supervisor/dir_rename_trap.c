#include "core/supervisor/dir_rename_trap.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/sandbox/stage.h"
#include "core/supervisor/trap_request.h"
#include "core/util/copy.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/path.h"
#include "core/util/text.h"
#include "core/workspace/tree.h"

/*
 * The functions from here to dir_rename_copy_up work through `view`, the mounted overlay. They are
 * safe on any thread, and set errno.
 */

/* For a directory in a lower layer, returns whether no opaque upper directory covers it. */
static bool dir_rename_is_needed(int upper, const char *directory)
{
	scoped_free char *inside = path_join(directory, "file");

	return !tree_is_opaque_above(upper, inside);
}

static int list_entry(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	struct strlist **lists = context;

	strlist_add(lists[!S_ISDIR(entry->status.st_mode)], entry->path);
	return 1;
}

static int dir_rename_list(int view, const char *directory, struct strlist *directories,
			   struct strlist *files)
{
	struct error ignored;

	strlist_add(directories, directory);
	if (tree_walk_as_is(view, directory, list_entry, (struct strlist *[]){ directories, files },
			    &ignored) == 0)
		return 0;
	errno = EACCES;
	return -1;
}

static char *staging_name(void)
{
	char random[17];

	hash_random(random, sizeof(random) - 1);
	return xasprintf(STAGING_PREFIX "%s", random);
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

static char *moved(const char *path, const char *from, const char *to)
{
	return xasprintf("%s%s", to, path + strlen(from));
}

static int build(int view, const struct strlist *directories, const struct strlist *files,
		 const char *staging)
{
	const char *top = directories->items[0];

	for (size_t i = 0; i < directories->count; i++) {
		scoped_free char *path = moved(directories->items[i], top, staging);
		scoped_fd int made = file_make_dirs(view, path, 0700);

		if (made < 0)
			return -1;
	}
	for (size_t i = 0; i < files->count; i++) {
		scoped_free char *path = moved(files->items[i], top, staging);

		if (add_name(view, files->items[i], path) < 0)
			return -1;
	}
	for (size_t i = 0; i < directories->count; i++) {
		scoped_free char *path = moved(directories->items[i], top, staging);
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

/* Renames the staged directory into place, or removes it if that fails. */
static int put_in_place(int view, const char *staging, const char *path, bool is_ready)
{
	scoped_fd int parent = is_ready ? file_open_parent(view, path) : -1;
	struct error ignored;
	int code;

	if (parent >= 0 && renameat(view, staging, parent, path_base(path)) == 0)
		return 0;
	code = errno;
	file_remove_tree(view, staging, &ignored);
	errno = code;
	return -1;
}

/* Files are linked to their new names before the old are removed, so a crash cannot lose one. */
static int dir_rename_run(int view, const struct strlist *directories, const struct strlist *files,
			  const char *to)
{
	scoped_fd int parent = file_open_parent(view, directories->items[0]);
	scoped_free char *staging = staging_name();

	if (path_beneath(to, directories->items[0])) {
		errno = EINVAL;
		return text_equal(to, directories->items[0]) ? 0 : -1;
	}
	if (parent < 0 || access(FD_PATH(parent), W_OK) < 0 ||
	    put_in_place(view, staging, to, build(view, directories, files, staging) == 0) < 0)
		return -1;
	remove_listed(view, files, 0);
	remove_listed(view, directories, AT_REMOVEDIR);
	return 0;
}

/*
 * Copies the directory up under its own name, so that the overlay allows RENAME_EXCHANGE. Its
 * temporary name is one that review shows, so that a failure or a crash loses no file.
 */
static int dir_rename_copy_up(int view, const struct strlist *directories,
			      const struct strlist *files)
{
	const char *path = directories->items[0], *name = path_base(path);
	scoped_fd int parent = file_open_parent(view, path);
	scoped_free char *beside = NULL;
	char random[17];

	hash_random(random, sizeof(random) - 1);
	beside = xasprintf("%.*sfumehood-exchange-%s", (int)(name - path), path, random);
	if (parent < 0 || dir_rename_run(view, directories, files, beside) < 0)
		return -1;
	return renameat(parent, path_base(beside), parent, name);
}

/* One direction of a rename. RENAME_EXCHANGE has two. */
struct rename_side {
	struct action action;  /* It borrows the trap's strings. */
	bool has_lower;	       /* Whether a directory of a lower layer shows at its path. */
	const char *from, *to; /* These are relative to the view. */
	struct strlist directories, files;
};

struct rename_job {
	const struct dir_renamer *renamer;
	void (*done)(void *context);
	void *context;
	struct trap *trap;
	struct decision decision;
	int view;	 /* The root of the overlay that has the directory. */
	const char *top; /* That overlay's path in the jail, or "" for the workspace. */
	struct rename_side sides[2];
	size_t side_count;
	int code;
	char *problem; /* An explanation of the errno in `code`, or NULL. */
};

static void finish(struct rename_job *job)
{
	decision_free(&job->decision);
	for (size_t i = 0; i < job->side_count; i++) {
		strlist_free(&job->sides[i].directories);
		strlist_free(&job->sides[i].files);
	}
	free(job->problem);
	close(job->view);
	trap_free(job->trap);
	job->done(job->context);
	free(job);
}

static void refuse(struct rename_job *job, struct decision decision)
{
	decision.verdict = VERDICT_DENY;
	decision.prompt = job->decision.prompt;
	trap_request_record(job->renamer->approvals, job->trap, &decision);
	finish(job);
}

static int exchange(const struct rename_job *job)
{
	const char *from = job->sides[0].from, *to = job->sides[0].to;
	scoped_fd int from_dir = file_open_parent(job->view, from);
	scoped_fd int to_dir = from_dir < 0 ? -1 : file_open_parent(job->view, to);

	if (to_dir < 0)
		return -1;
	array_foreach(const struct rename_side, side, job->sides, job->side_count)
		if (side->has_lower && side->directories.count &&
		    dir_rename_copy_up(job->view, &side->directories, &side->files) < 0)
			return -1;
	return renameat2(from_dir, path_base(from), to_dir, path_base(to), RENAME_EXCHANGE);
}

static void rename_directory(void *context)
{
	struct rename_job *job = context;
	const struct rename_side *side = job->sides;
	int result = side->action.write.is_exchange ? exchange(job)
						    : dir_rename_run(job->view, &side->directories,
								     &side->files, side->to);

	job->code = result < 0 ? errno : 0;
}

static void on_renamed(void *context)
{
	struct rename_job *job = context;

	if (job->problem)
		trap_tell(job->trap, job->problem);
	trap_return(job->trap, job->code);
	finish(job);
}

static int list_side(int view, struct rename_side *side)
{
	struct stat status;

	if (file_stat_beneath(view, side->from, &status) < 0)
		return -1;
	if (S_ISDIR(status.st_mode) || !side->action.write.is_exchange)
		return dir_rename_list(view, side->from, &side->directories, &side->files);
	strlist_add(&side->files, side->from);
	return 0;
}

/* The rename creates new directories, so a process whose working directory is an old one would be
 * left in a deleted directory. Returns a message if there is such a process. */
static char *find_process_inside(const struct rename_job *job, const struct rename_side *side)
{
	const struct dir_renamer *renamer = job->renamer;
	scoped_free char *directory =
		path_join(*job->top ? job->top : renamer->overlay->session->workspace, side->from);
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
				side->action.write.path, names.items[i], cwd);
	}
	return NULL;
}

static void list_contents(void *context)
{
	struct rename_job *job = context;

	for (size_t i = 0; i < job->side_count && !job->code; i++)
		job->code = list_side(job->view, &job->sides[i]) < 0 ? errno : 0;
	for (size_t i = 0; i < job->side_count && !job->code; i++)
		if (job->sides[i].has_lower &&
		    (job->problem = find_process_inside(job, &job->sides[i])))
			job->code = EBUSY;
}

/*
 * Returns the strictest decision about a file inside, ignoring the rule that the directory passed.
 */
static struct decision decide_contents(const struct rename_job *job, const struct rename_side *side,
				       struct decision worst)
{
	struct action action = side->action;
	const struct policy *policy = job->renamer->policy;
	const struct decision own = policy_decide(policy, &job->trap->action);

	action.write.is_dir = false;
	for (size_t i = 0; i < side->files.count && worst.verdict != VERDICT_DENY; i++) {
		const struct action *whole = &side->action;
		scoped_free char *from = path_join(job->top, side->files.items[i]);
		scoped_free char *to =
			path_join(whole->write.to, path_beneath(from, whole->write.path));
		struct decision decision;

		action.write.path = from;
		action.write.to = to;
		decision = policy_decide(policy, &action);
		if (decision.by == BY_RULE && decision.verdict < worst.verdict &&
		    decision.rule != own.rule)
			worst = decision;
	}
	return worst;
}

/* If a file inside needs a prompt, EXDEV makes mv copy file by file, and so prompt for each. */
static void on_listed(void *context)
{
	struct rename_job *job = context;
	struct decision worst = { .verdict = VERDICT_ALLOW };

	for (size_t i = 0; i < job->side_count; i++)
		worst = decide_contents(job, &job->sides[i], worst);
	if (worst.verdict == VERDICT_DENY) {
		refuse(job, worst);
		return;
	}
	job->code = worst.verdict == VERDICT_ASK && !job->problem ? EXDEV : job->code;
	if (job->code) {
		on_renamed(job);
	} else if (trap_request_record(job->renamer->approvals, job->trap, &job->decision) > 0) {
		for (size_t i = 0; i < job->side_count && !*job->top; i++)
			checkpointer_directory_moves(job->renamer->checkpointer, job->trap,
						     &job->sides[i].action, &job->sides[i].files);
		workers_run(job->renamer->workers, rename_directory, on_renamed, job);
	} else {
		finish(job);
	}
}

/*
 * A cache under mounts.scratch is an overlay too. Returns its mount if it would refuse the rename.
 */
static const struct mount_step *find_scratch(const struct dir_renamer *renamer,
					     const struct action *action)
{
	const struct mount_plan *plan = renamer->plan;
	const struct mount_step *step = plan_step_at(plan, action->write.path);
	scoped_free char *lower = NULL, *layer = NULL;
	scoped_fd int upper = -1;
	const char *within;
	struct stat status;

	if (!step || step->kind != MOUNT_SCRATCH || plan_step_at(plan, action->write.to) != step)
		return NULL;
	within = path_beneath(action->write.path, step->target);
	lower = path_join(step->source, within);
	layer = xasprintf(STAGE_SCRATCH "/%td/" SESSION_UPPER, step - plan->steps);
	upper = file_open_beneath(renamer->overlay->session->dir, layer, O_PATH | O_DIRECTORY, 0);
	return *within && upper >= 0 && lstat(lower, &status) == 0 && S_ISDIR(status.st_mode) &&
			       dir_rename_is_needed(upper, within)
		       ? step
		       : NULL;
}

/* Sets *step if the directory is in a scratch overlay. */
static bool has_lower(const struct dir_renamer *renamer, const struct action *action,
		      const struct mount_step **step)
{
	const struct mount_step *scratch;
	const struct manifest_entry *lower;

	if (*action->write.path == '/') {
		scratch = find_scratch(renamer, action);
		*step = scratch ? scratch : *step;
		return scratch != NULL;
	}
	lower = snapshot_find(&renamer->overlay->snapshot, action->write.path);
	return lower && S_ISDIR(lower->mode) &&
	       dir_rename_is_needed(renamer->overlay->upper, action->write.path);
}

bool dir_rename_take_trap(const struct dir_renamer *renamer, struct trap *trap,
			  const struct decision *decision, void (*done)(void *context),
			  void *context)
{
	const struct action *action = &trap->action;
	const struct mount_step *step = NULL;
	struct rename_job plan, *job;

	/*
	 * The kernel itself handles an exchange between a path and one beneath it.
	 */
	if (action->write.op != OP_RENAME ||
	    (action->write.is_exchange ? path_beneath(action->write.path, action->write.to) ||
						 path_beneath(action->write.to, action->write.path)
				       : !action->write.is_dir))
		return false;
	plan = (struct rename_job){ renamer,
				    done,
				    context,
				    .trap = trap,
				    .sides = { { .action = *action }, { .action = *action } },
				    .side_count = action->write.is_exchange ? 2 : 1 };
	plan.sides[1].action.write.path = action->write.to;
	plan.sides[1].action.write.to = action->write.path;
	for (size_t i = 0; i < plan.side_count; i++)
		plan.sides[i].has_lower = has_lower(renamer, &plan.sides[i].action, &step);
	if (!plan.sides[0].has_lower && !plan.sides[1].has_lower)
		return false;
	job = xcalloc(1, sizeof(*job));
	*job = plan;
	job->decision = decision_copy(decision);
	job->top = step ? step->target : "";
	job->view = file_open_beneath(step ? renamer->root : renamer->view,
				      step ? step->target + 1 : "", O_PATH | O_DIRECTORY, 0);
	job->sides[0].from = job->sides[1].to = path_beneath(action->write.path, job->top);
	job->sides[0].to = job->sides[1].from = path_beneath(action->write.to, job->top);
	workers_run(renamer->workers, list_contents, on_listed, job);
	return true;
}
