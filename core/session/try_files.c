#include "core/session/try_files.h"

#include "core/policy/glob.h"
#include "core/policy/layers.h"
#include "core/review/marks.h"
#include "core/review/merge.h"
#include "core/review/tried.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/progress.h"
#include "core/workspace/sync_state.h"

#define MANIFESTS_NAMED_MAX 5

static const struct file_state absent;

static bool has_acceptance(const struct change *change)
{
	for (size_t i = 0; i < change->hunk_count; i++)
		if (hunk_is_chosen(&change->hunks[i]))
			return true;
	return false;
}

/* The derived session starts with the jail's version of such a file, and not with its base. */
static bool is_copied(const struct derivation *files, const struct change *change)
{
	return change->ignored || derive_is_installed(files, change->path);
}

/* A binary file has no text, so it is read again, and the copy has to be what was accepted. */
static int put_binary(struct derivation *files, const struct change *change, const char *path,
		      const struct file_state *wanted, struct error *err)
{
	bool is_new = file_state_same_digest(wanted, &change->new.state);
	struct side side = is_new ? change->new : change->old;
	struct file_state copy;
	scoped_fd int fd = -1;

	if (side_open(&side, &fd, files->origin, is_new ? change->path : change_old_path(change),
		      err) < 0 ||
	    (fd >= 0 && derive_put(files, path, wanted, fd, err) < 0) ||
	    derive_hash(files, path, &copy, err) < 0)
		return -1;
	return file_state_same_digest(&copy, wanted)
		       ? 0
		       : error_set(err, "%s changed while it was being read; try again", path);
}

/* `removes` selects the pass: the paths that go away, or those that get content. */
static int put_change(struct derivation *files, const struct change *change, bool removes,
		      struct error *err)
{
	scoped_merge merge = { 0 };
	const struct side *wanted = &merge.wanted;
	scoped_fd int fd = -1;
	const char *path;

	merge_find_wanted(&merge, change, false);
	path = merge.renames ? change->path : change_old_path(change);
	if (removes && is_copied(files, change) &&
	    derive_put(files, change->path, &absent, -1, err) < 0)
		return -1;
	if (removes)
		return merge.renames || !file_state_has_content(&wanted->state)
			       ? derive_put(files, change_old_path(change), &absent, -1, err)
			       : 0;
	if (!file_state_has_content(&wanted->state))
		return 0;
	if (!wanted->text.starts)
		return put_binary(files, change, path, &wanted->state, err);
	fd = file_from_bytes(buffer_text(&wanted->text.bytes), wanted->text.bytes.length);
	return fd < 0 ? error_errno(err, "write %s", path)
		      : derive_put(files, path, &wanted->state, fd, err);
}

/* A copied file counts as an installed dependency, unless it is rejected. */
static bool differs(const struct derivation *files, const struct change *change)
{
	return (!change->ignored && has_acceptance(change)) ||
	       (change_has_rejection(change) && is_copied(files, change));
}

/* Returns 1 if the change has marks that matter. It is then open. */
static int open_marked(const struct derivation *files, struct marks *marks, struct change *change,
		       struct error *err)
{
	if (!table_has(&marks->rejections.by_path, change->path) &&
	    (change->ignored || !marks->accepted.count))
		return 0;
	if (change_open(change, files->origin, err) < 0 || marks_attach(marks, change, err) < 0)
		return -1;
	return differs(files, change);
}

/* Writing a file would delete a directory of that name, with the files that are to stay in it. */
static int check_room(const struct review *review, struct error *err)
{
	array_foreach(const struct change, change, review->changes, review->count) {
		scoped_free char *above = xstrdup(change_old_path(change));
		bool stays = file_state_has_content(&change->old.state) && !has_acceptance(change);

		while (!change->ignored && tree_go_up(above)) {
			const struct change *file = review_find(review, above);

			if (file && (stays ? has_acceptance(file) && file->new.state.kind
					   : has_acceptance(change) && change->new.state.kind &&
						     file->old.state.kind && !has_acceptance(file)))
				return error_set(
					err,
					"%s changed between a file and a directory; accept "
					"both it and %s, or neither",
					above, change->path);
		}
	}
	return 0;
}

static int put_all(struct derivation *files, struct review *review, struct marks *marks,
		   struct error *err)
{
	int result = 0;

	/* Each chosen change stays open, so that both passes and the digest have the same text. */
	for (size_t i = 0; i < review->count && result >= 0; i++) {
		progress_report("comparing files", i, review->count);
		if ((result = open_marked(files, marks, &review->changes[i], err)) == 0)
			change_close(&review->changes[i]);
	}
	if (result < 0 || check_room(review, err) < 0)
		return -1;
	for (int pass = 0; pass < 2; pass++)
		array_foreach(const struct change, change, review->changes, review->count)
			if (differs(files, change) && put_change(files, change, pass == 0, err) < 0)
				return -1;
	return 0;
}

static bool is_wholly_accepted(const struct change *change)
{
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		if (!hunk_is_chosen(hunk) || hunk->marks[strspn(hunk->marks, "y")])
			return false;
	return true;
}

/* Git's own files are among the set-up's inputs, but name no dependency. */
static bool is_manifest(const struct strlist *globs, const char *path)
{
	return globs_match(globs, path_base(path)) && !text_equal(path_base(path), ".gitignore");
}

/* The installed dependencies are the session's, so they may not be those that these files name. */
static int list_manifests(struct strlist *out, const struct derivation *files,
			  const struct policy *policy, struct marks *marks, struct error *err)
{
	const struct review *review = marks->rejections.review;
	scoped_strlist globs = { 0 };

	policy_texts(policy, KEY_SETUP_INPUTS, &globs);
	for (size_t i = 0; i < review->count && out->count < MANIFESTS_NAMED_MAX; i++) {
		struct change *change = &review->changes[i];
		const char *path =
			is_manifest(&globs, change->path) ? change->path : change_old_path(change);

		if (!is_manifest(&globs, path) || is_copied(files, change))
			continue;
		if (!change->known && (change_open(change, files->origin, err) < 0 ||
				       marks_attach(marks, change, err) < 0))
			return -1;
		if (!is_wholly_accepted(change))
			strlist_add(out, path);
	}
	return 0;
}

/* What the session has built may hold any change that the try lacks, even a reverted one. */
static int leave_outputs_out(struct derivation *files, const struct policy *policy,
			     struct marks *marks, struct error *err)
{
	const struct review *review = marks->rejections.review;

	if (marks->rejections.by_path.count)
		outputs_leave_out(files->outputs, policy);
	array_foreach(struct change, change, review->changes, review->count) {
		if (change->ignored || files->outputs->are_left_out)
			continue;
		if (marks->accepted.count && (change_open(change, &review->overlay, err) < 0 ||
					      marks_attach(marks, change, err) < 0))
			return -1;
		change_close(change);
		if (!marks->accepted.count || !is_wholly_accepted(change))
			outputs_leave_out(files->outputs, policy);
	}
	return 0;
}

int try_files_build(struct derivation *files, const struct session *origin,
		    const struct session *target, struct try_event *event, struct error *err)
{
	scoped_sync_lock locks = { 0 };
	scoped_review *review = NULL;
	scoped_marks marks = { 0 };
	scoped_policy policy = { 0 };
	const char *command = origin->argv.count ? path_base(*origin->argv.items) : "";

	files->outputs = xcalloc(1, sizeof(*files->outputs));
	if (sync_lock_take(&locks, origin, FOR_SYNC, err) < 0 ||
	    review_open(&review, origin, err) < 0 || marks_open(&marks, review, err) < 0 ||
	    layers_load(&policy, origin->workspace, command, &origin->profiles, err) < 0 ||
	    leave_outputs_out(files, &policy, &marks, err) < 0)
		return -1;
	schema_set_text(&event->base, tried_base(&review->overlay).hex);
	if (derive_begin(files, &review->overlay, target, &locks, err) < 0 ||
	    put_all(files, review, &marks, err) < 0 ||
	    list_manifests(&event->manifests, files, &policy, &marks, err) < 0)
		return -1;
	outputs_list(files->outputs, &event->left_out);
	schema_set_text(&event->accepted, tried_accepted(review, &event->hunks).hex);
	return derive_finish(files, err);
}
