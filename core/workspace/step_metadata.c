/* Chooses the metadata of the files and directories that a transaction creates. */
#include "core/util/path.h"
#include "core/workspace/transaction.h"

static bool makes_directory(const struct step *step)
{
	return step && step->after.kind == KIND_DIRECTORY && step->before.kind != KIND_DIRECTORY;
}

/*
 * New directories above a renamed file copy the metadata of the old ones, if the jail removed
 * those.
 */
static int follow_directories(struct transaction *transaction, const struct step *moved, int keeper,
			      struct error *err)
{
	scoped_free char *to = xstrdup(moved->path), *from = xstrdup(moved->moved_from);

	if (!text_equal(path_base(to), path_base(from)))
		return 0;
	while (strchr(to, '/') && strchr(from, '/')) {
		struct file_state kept, old;
		struct step *step;

		*strrchr(to, '/') = *strrchr(from, '/') = '\0';
		step = table_get(&transaction->by_path, to);
		if (!makes_directory(step) || step->new_metadata)
			return 0;
		if (file_state_stat(&kept, keeper, from, err) < 0 ||
		    file_state_stat(&old, transaction->root, from, err) < 0)
			return -1;
		if (kept.kind == KIND_DIRECTORY || old.kind != KIND_DIRECTORY)
			return 0;
		step->after.mode = old.mode;
		if (!(step->new_metadata = metadata_read(transaction->root, from, err)))
			return -1;
	}
	return 0;
}

/* The file's current metadata wins, because the user may have changed its ACL after an export. */
static void carry_over(struct transaction *transaction, struct step *step,
		       const struct step *source)
{
	scoped_metadata *recorded = step->new_metadata;

	step->new_metadata = metadata_copy(source->old_metadata);
	if (!text_equal(source->before.digest.hex, step->after.digest.hex) &&
	    metadata_drop_privileges(step->new_metadata))
		metadata_notice(
			transaction->notices, step->path,
			"its set-id bits and capabilities are dropped because its content changed");
	if (!recorded)
		return;
	metadata_restore_privileges(step->new_metadata, recorded);
	step->new_metadata->other_links =
		MAX(step->new_metadata->other_links, recorded->other_links);
}

/* Returns the metadata of the nearest parent directory that exists or has metadata planned. */
static struct metadata *read_parent(const struct transaction *transaction, const char *path,
				    struct error *err)
{
	scoped_free char *parent = xstrdup(path);

	for (char *slash; (slash = strrchr(parent, '/'));) {
		const struct step *step;

		*slash = '\0';
		step = table_get(&transaction->by_path, parent);
		if (!makes_directory(step))
			return metadata_read(transaction->root, parent, err);
		if (step->new_metadata)
			return metadata_copy(step->new_metadata);
	}
	return metadata_read(transaction->root, "", err);
}

/*
 * The file is created in the staging directory, so the kernel would inherit from the wrong parent.
 */
static int inherit(struct transaction *transaction, struct step *step, const struct metadata *root,
		   mode_t mask, struct error *err)
{
	scoped_metadata *parent = read_parent(transaction, step->path, err);

	if (!parent)
		return -1;
	step->new_metadata = metadata_inherit(parent, mask, &step->after.mode);
	if (step->new_metadata->gid == METADATA_ANY_ID && root->special_bits & S_ISGID)
		step->new_metadata->gid = getegid();
	return 0;
}

static bool replaces_same_type(const struct step *step, const struct step *source)
{
	return source && file_state_has_content(&source->before) &&
	       file_state_is_file(&source->before) == file_state_is_file(&step->after);
}

static int plan_content(struct transaction *transaction, struct step *step,
			const struct metadata *root, mode_t mask, struct error *err)
{
	const struct step *source =
		step->moved_from ? table_get(&transaction->by_path, step->moved_from) : step;
	nlink_t links;

	if (replaces_same_type(step, source))
		carry_over(transaction, step, source);
	else if (!step->new_metadata && file_state_is_file(&step->after))
		return inherit(transaction, step, root, mask, err);
	links = step->new_metadata ? step->new_metadata->other_links : 0;
	if (links)
		metadata_notice(transaction->notices, step->path,
				"it is a separate file now, no longer a hard link to %ju other%s",
				(uintmax_t)links, plural(links));
	return 0;
}

int transaction_keep_metadata(struct transaction *transaction, int keeper, mode_t mask,
			      struct error *err)
{
	scoped_metadata *root = metadata_read(transaction->root, "", err);

	if (!root)
		return -1;
	for (size_t i = 0; i < transaction->count; i++) {
		struct step *step = transaction->steps[i];

		if (step->before.kind != KIND_ABSENT &&
		    !(step->old_metadata = metadata_read(transaction->root, step->path, err)))
			return -1;
		if (step->moved_from && follow_directories(transaction, step, keeper, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < transaction->count; i++)
		if (file_state_has_content(&transaction->steps[i]->after) &&
		    plan_content(transaction, transaction->steps[i], root, mask, err) < 0)
			return -1;
	return 0;
}
