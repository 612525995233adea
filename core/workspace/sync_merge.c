#include "core/workspace/sync_merge.h"

#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/text_diff.h"
#include "core/workspace/tree.h"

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

static bool same_bytes(const struct buffer *a, const struct buffer *b)
{
	return a->length == b->length && memcmp(buffer_text(a), buffer_text(b), a->length) == 0;
}

/*
 * After the user merges the jail's branch, their file has edits that the jail has since built on.
 * The newest checkpoint whose edits they have all of is then the true ancestor.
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

		/* Lines that the user added next to the jail's do not hide that they have those. */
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
	step->wanted.size = (off_t)bytes->length;
	return blob_store(plan->overlay->session->dir, buffer_text(bytes), bytes->length,
			  &step->wanted.digest, err);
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
		step->is_absorbed = result > 0;
	}
	if (result == 0)
		step->conflict = step->ancestor.state.kind == KIND_ABSENT
					 ? "you made a file of that name too"
					 : "you changed the same lines";
	if (result > 0 && same_bytes(&merged, &jail.bytes) &&
	    step->wanted.kind == step->jail.kind) {
		step->is_absorbed = true;
		return 0;
	}
	return result < 0 ? -1 : sync_merge_store(plan, step, &merged, err);
}

static bool same_digest(const struct file_state *a, const struct file_state *b)
{
	return text_equal(a->digest.hex, b->digest.hex);
}

int sync_merge_file(struct file_plan *plan, struct file_step *step, struct error *err)
{
	const struct file_state *base = &step->ancestor.state, *host = &step->base.after.state;
	const struct file_state *jail = &step->jail;

	step->wanted = *jail;
	if (!file_state_has_content(host))
		step->conflict = "you deleted it, and the jail changed it";
	else if (!file_state_has_content(jail))
		step->conflict = "you changed it, and the jail deleted it";
	else if (!file_state_is_file(host) || !file_state_is_file(jail) ||
		 base->kind == KIND_SYMLINK)
		step->conflict = "you changed it too, and a symlink cannot be merged";
	if (!step->conflict && jail->kind == base->kind) {
		step->wanted.kind = host->kind;
		step->wanted.mode = host->mode;
	}
	if (!step->conflict && same_digest(jail, base)) {
		step->wanted.digest = host->digest;
		step->action = FILE_MERGED;
	} else if (!step->conflict && (same_digest(host, base) || same_digest(host, jail))) {
		step->action = FILE_MERGED;
		if (file_state_store(&step->jail, plan->jail_fs->view, step->path,
				     plan->overlay->session->dir, err) < 0)
			return -1;
		step->wanted.digest = step->jail.digest;
	} else if (!step->conflict && merge_texts(plan, step, err) < 0) {
		return -1;
	}
	/* No marker can show this conflict, so review holds the jail's file. */
	step->base.after.host_changed = step->conflict && step->action == FILE_KEEP;
	return 0;
}

static bool is_cleared(const struct file_plan *plan, const char *path)
{
	const struct file_step *step = file_plan_find(plan, path);

	return step && !step->conflict && step->action == FILE_DELETE;
}

static int find_leftover(void *plan, const struct tree_entry *entry, struct error *err UNUSED)
{
	return S_ISDIR(entry->status.st_mode) || is_cleared(plan, entry->path) ? 1 : -1;
}

static bool has_obstacle(struct file_plan *plan, const struct file_step *step)
{
	scoped_free char *above = xstrdup(step->path);
	int view = plan->jail_fs->view;
	struct error ignored;
	struct stat status;

	if (step->jail.kind == KIND_DIRECTORY)
		return tree_walk_as_is(view, step->path, find_leftover, plan, &ignored) < 0;
	if (step->jail.kind == KIND_SPECIAL)
		return true;
	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (file_stat_beneath(view, above, &status) == 0)
			return !S_ISDIR(status.st_mode) && !is_cleared(plan, above);
	}
	return false;
}

void sync_merge_find_obstacles(struct file_plan *plan)
{
	for (struct file_step *step = plan->steps; step < plan->steps + plan->count; step++) {
		if ((step->action != FILE_COPY && step->action != FILE_MERGED) ||
		    file_state_has_content(&step->jail) || !has_obstacle(plan, step))
			continue;
		step->conflict = "you made a file where the jail has a directory, or the reverse";
		step->action = FILE_KEEP;
		step->base.after.host_changed = true;
	}
}
