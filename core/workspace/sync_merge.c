#include "core/workspace/sync_merge.h"

#include "core/workspace/git_path.h"
#include "core/workspace/sync_decide.h"
#include "core/workspace/text_diff.h"

#define ANCESTORS_MAX 32

int sync_merge_read_jail(struct text *text, const struct file_plan *plan, const char *path,
			 struct error *err)
{
	struct file_state state;
	scoped_fd int fd = -1;

	return file_state_open(&state, &fd, plan->jail_fs->view, path, err) < 0
		       ? -1
		       : text_read(text, fd, err);
}

/*
 * After the user merges the jail's branch, their file has edits that the jail has since built on.
 * The newest checkpoint whose edits are all in the user's file is then the real merge base.
 */
static int merge_from_checkpoint(struct buffer *out, struct file_plan *plan,
				 const struct file_step *step, const struct text *base,
				 const struct text *host, const struct text *jail,
				 struct error *err)
{
	const struct saved_file *file;

	if (jail_edit_begin(plan->jail_edit, plan->jail_fs, plan->overlay, err) < 0)
		return -1;
	file = checkpoints_latest(&plan->jail_edit->checkpoints, step->path);
	for (int tried = 0;
	     file && tried < ANCESTORS_MAX && !file_state_same(&file->after, &step->ancestor.state);
	     file = file->previous, tried++) {
		const struct base saved = { .state = file->after };
		scoped_text ancestor = { 0 };
		scoped_buffer both = { 0 };
		int result = file_state_is_file(&file->after) && file_state_is_saved(&file->after)
				     ? overlay_read_base(&ancestor, plan->overlay, step->path,
							 &saved, err)
				     : 0;

		/* This also matches if the user has added lines next to the jail's. */
		if (result > 0)
			result = text_contains_edits(base, &ancestor, host, err);
		if (result > 0) {
			result = text_merge(&both, &ancestor.bytes, &host->bytes, &jail->bytes,
					    FAVOUR_NONE, err);
			if (result > 0) {
				buffer_truncate(out, 0);
				buffer_add(out, buffer_text(&both), both.length);
			}
			return result;
		}
		if (result < 0 || file->move)
			return result;
	}
	return 0;
}

int sync_merge_store(const struct file_plan *plan, struct file_step *step,
		     const struct buffer *bytes, struct error *err)
{
	step->action = FILE_MERGED;
	return file_state_store_bytes(&step->wanted, plan->overlay->session->dir, bytes, err);
}

static int merge_texts(struct file_plan *plan, struct file_step *step, struct error *err)
{
	scoped_text base = { 0 }, host = { 0 }, jail = { 0 };
	scoped_buffer merged = { 0 };
	int result = overlay_read_base(&base, plan->overlay, step->path, &step->ancestor, err);

	if (result > 0)
		result =
			overlay_read_base(&host, plan->overlay, step->path, &step->base.after, err);
	if (result > 0)
		result = sync_merge_read_jail(&jail, plan, step->path, err);
	if (result == 0)
		step->conflict = "you changed it too, and a binary file cannot be merged";
	if (result <= 0)
		return result;
	result = text_merge(&merged, &base.bytes, &host.bytes, &jail.bytes, FAVOUR_NONE, err);
	if (result == 0) {
		result = merge_from_checkpoint(&merged, plan, step, &base, &host, &jail, err);
		step->is_in_host = result > 0;
	}
	if (result == 0)
		step->conflict = step->ancestor.state.kind == KIND_ABSENT
					 ? "you made a file of that name too"
					 : "you changed the same lines";
	if (result > 0 && buffer_equal(&merged, &jail.bytes) &&
	    step->wanted.kind == step->jail.kind) {
		step->is_in_host = true;
		return 0;
	}
	return result < 0 ? -1 : sync_merge_store(plan, step, &merged, err);
}

static int merge_both_changes(struct file_plan *plan, struct file_step *step,
			      enum file_outcome outcome, struct error *err)
{
	const struct file_state *host = &step->base.after.state;

	if (step->jail.kind == step->ancestor.state.kind) {
		step->wanted.kind = host->kind;
		step->wanted.mode = host->mode;
	}
	if (outcome == FILE_MERGE_LINES)
		return merge_texts(plan, step, err);
	step->action = FILE_MERGED;
	if (outcome == FILE_JAIL_CONTENT &&
	    file_state_store(&step->jail, plan->jail_fs->view, step->path,
			     plan->overlay->session->dir, err) < 0)
		return -1;
	step->wanted.digest = outcome == FILE_JAIL_CONTENT ? step->jail.digest : host->digest;
	return 0;
}

int sync_merge_file(struct file_plan *plan, struct file_step *step, struct error *err)
{
	static const char *const conflicts[] = {
		[FILE_CONFLICT_HOST_DELETED] = "you deleted it, and the jail changed it",
		[FILE_CONFLICT_JAIL_DELETED] = "you changed it, and the jail deleted it",
		[FILE_CONFLICT_SYMLINK] = "you changed it too, and a symlink cannot be merged",
	};
	const struct file_state *host = &step->base.after.state;
	struct file_state unused;
	enum file_outcome outcome;
	int in_snapshot;

	/* In the other order, a write between the two would pass for the snapshot's content. */
	if (file_state_hash(&step->jail, plan->jail_fs->view, step->path, err) < 0 ||
	    (in_snapshot = overlay_stat(plan->overlay, step->path, &unused, err)) < 0)
		return -1;
	outcome = sync_decide_file(in_snapshot && step->ancestor.source == BASE_IN_SNAPSHOT
					   ? NULL
					   : &step->ancestor.state,
				   host, &step->jail);
	step->wanted = *host;
	step->is_in_host = outcome == FILE_ALREADY_EQUAL;
	if (outcome == FILE_TAKE_HOST)
		step->action = file_state_has_content(host) ? FILE_COPY : FILE_DELETE;
	if (outcome == FILE_ALREADY_EQUAL || outcome == FILE_TAKE_HOST)
		return 1;
	/* Build output and git's settings are not merged, and their conflicts block nothing. */
	if (step->is_ignored || git_path_is_inside(step->path))
		return 0;
	step->wanted = step->jail;
	step->conflict = conflicts[outcome];
	if (!step->conflict && merge_both_changes(plan, step, outcome, err) < 0)
		return -1;
	/* Conflict markers cannot show such a conflict, so review has to flag the jail's file. */
	step->base.after.host_changed = step->conflict && step->action == FILE_KEEP;
	return 1;
}
