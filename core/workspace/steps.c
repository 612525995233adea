/* Plans a transaction's steps and their metadata. transaction.c runs them. */
#include <stdio.h>

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/transaction.h"
#include "core/workspace/tree.h"

static const struct file_state absent, new_directory = { .kind = KIND_DIRECTORY };

void transaction_init(struct transaction *transaction, int root, int session_dir)
{
	*transaction =
		(struct transaction){ .root = root, .session_dir = session_dir, .upper = -1 };
	hash_random(transaction->id, sizeof(transaction->id) - 1);
}

struct step *transaction_add(struct transaction *transaction, const char *path,
			     const struct file_state *before, const struct file_state *after)
{
	struct step *step = xcalloc(1, sizeof(*step));

	*step = (struct step){ .path = xstrdup(path), .before = *before, .after = *after };
	table_put(&transaction->by_path, path, step);
	*array_push(transaction->steps, transaction->count) = step;
	return step;
}

static int add_parents(struct transaction *transaction, const char *path, struct error *err)
{
	scoped_free char *directory = xstrdup(path);

	while (tree_go_up(directory)) {
		struct step *step = table_get(&transaction->by_path, directory);
		struct file_state there;

		if (step && step->after.kind == KIND_ABSENT)
			step->after = new_directory;
		if (step)
			there = step->after;
		else if (file_state_stat(&there, transaction->root, directory, err) < 0)
			return -1;
		if (there.kind == KIND_ABSENT)
			transaction_add(transaction, directory, &absent, &new_directory);
		else if (there.kind != KIND_DIRECTORY)
			return error_set(
				err,
				"%s needs the directory %s, but a file or a link is there; include "
				"its deletion, or move it away",
				path, directory);
		else if (!step)
			break;
	}
	return 0;
}

struct emptying {
	const struct transaction *transaction;
	struct strlist *directories;
};

static int stop_at_remaining_file(void *context, const struct tree_entry *entry,
				  struct error *err UNUSED)
{
	const struct emptying *emptying = context;
	const struct step *step = table_get(&emptying->transaction->by_path, entry->path);

	if (step && step->after.kind == KIND_ABSENT)
		return 0;
	if (step || !S_ISDIR(entry->status.st_mode))
		return -1;
	strlist_add(emptying->directories, entry->path);
	return 1;
}

/* Removes the tree at `top` and returns 1, if the steps leave no file in it. */
static int remove_if_emptied(struct transaction *transaction, const char *top, struct error *err)
{
	scoped_strlist directories = { 0 };
	struct stat status;

	strlist_add(&directories, top);
	if (file_stat_beneath(transaction->root, top, &status) < 0 || !S_ISDIR(status.st_mode) ||
	    tree_walk_as_is(transaction->root, top, stop_at_remaining_file,
			    &(struct emptying){ transaction, &directories }, err) < 0)
		return 0;
	for (size_t i = 0; i < directories.count; i++) {
		struct step *step = table_get(&transaction->by_path, directories.items[i]);

		if (!step)
			step = transaction_add(transaction, directories.items[i], &absent, &absent);
		if (file_state_stat(&step->before, transaction->root, step->path, err) < 0)
			return -1;
	}
	return 1;
}

static int make_room(struct transaction *transaction, const char *path, struct error *err)
{
	struct file_state there;
	int result = file_state_stat(&there, transaction->root, path, err);

	if (result == 0 && there.kind == KIND_DIRECTORY &&
	    !(result = remove_if_emptied(transaction, path, err)))
		return error_set(err,
				 "%s is a directory that would still hold files; include their "
				 "deletion, or move them away",
				 path);
	return MIN(result, 0);
}

/* `decided` has the directories that must stay, and those that were already examined. */
static int drop_emptied_parents(struct transaction *transaction, const char *path, int keeper,
				struct table *decided, struct error *err)
{
	scoped_free char *directory = xstrdup(path);
	int result = 1;

	while (result > 0 && tree_go_up(directory) && !table_has(decided, directory) &&
	       !table_has(&transaction->by_path, directory)) {
		struct file_state kept;

		table_put(decided, directory, NULL);
		if (file_state_stat(&kept, keeper, directory, err) < 0)
			return -1;
		result = kept.kind == KIND_DIRECTORY
				 ? 0
				 : remove_if_emptied(transaction, directory, err);
	}
	return MIN(result, 0);
}

static int by_path(const void *a, const void *b)
{
	return strcmp((*(struct step *const *)a)->path, (*(struct step *const *)b)->path);
}

int transaction_prepare(struct transaction *transaction, int keeper, struct error *err)
{
	size_t given = transaction->count;
	scoped_table decided = { 0 };

	for (size_t i = 0; i < given; i++) {
		const struct step *step = transaction->steps[i];
		scoped_free char *above = xstrdup(step->path);

		if (step->after.kind == KIND_ABSENT)
			continue;
		/* A directory that gets a new file stays, even if it loses all the others. */
		while (tree_go_up(above))
			table_put(&decided, above, NULL);
		if (add_parents(transaction, step->path, err) < 0 ||
		    (file_state_has_content(&step->after) &&
		     make_room(transaction, step->path, err) < 0))
			return -1;
	}
	for (size_t i = 0; keeper >= 0 && i < given; i++)
		if (transaction->steps[i]->after.kind == KIND_ABSENT &&
		    drop_emptied_parents(transaction, transaction->steps[i]->path, keeper, &decided,
					 err) < 0)
			return -1;
	array_sort(transaction->steps, transaction->count, sizeof(struct step *), by_path);
	return 0;
}

void transaction_to_json(const struct transaction *transaction, json_t *object)
{
	json_t *steps = json_array();

	for (size_t i = 0; i < transaction->count; i++) {
		const struct step *step = transaction->steps[i];
		json_t *item = json_pack("{soso}", "before", file_state_to_json(&step->before),
					 "after", file_state_to_json(&step->after));

		field_set_text(item, "path", step->path);
		if (step->old_metadata)
			json_object_set_new(item, "metadata",
					    schema_to_json(metadata_schema(), step->old_metadata,
							   json_object()));
		json_array_append_new(steps, item);
	}
	field_set_text(object, "id", transaction->id);
	json_object_set_new(object, "steps", steps);
}

void transaction_from_json(struct transaction *transaction, const json_t *object)
{
	const json_t *steps = json_object_get(object, "steps");

	snprintf(transaction->id, sizeof(transaction->id), "%s", field_text(object, "id"));
	for (size_t i = 0; i < json_array_size(steps); i++) {
		const json_t *item = json_array_get(steps, i);
		scoped_free char *path = field_bytes(item, "path");
		const struct file_state before =
			file_state_from_json(json_object_get(item, "before"));
		const struct file_state after =
			file_state_from_json(json_object_get(item, "after"));

		if (path)
			transaction_add(transaction, path, &before, &after)->old_metadata =
				metadata_from_json(json_object_get(item, "metadata"));
	}
}

void transaction_free(struct transaction *transaction)
{
	for (size_t i = 0; i < transaction->count; i++) {
		struct step *step = transaction->steps[i];

		free(step->path);
		free(step->moved_from);
		metadata_free(step->old_metadata);
		metadata_free(step->new_metadata);
	}
	table_free(&transaction->by_path, free);
	free(transaction->steps);
	transaction->steps = NULL;
	transaction->count = 0;
}

static bool makes_directory(const struct step *step)
{
	return step && step->after.kind == KIND_DIRECTORY && step->before.kind != KIND_DIRECTORY;
}

/* If the jail has renamed a directory, the new one gets the metadata of the old one. */
static int follow_directories(struct transaction *transaction, const struct step *moved, int keeper,
			      struct error *err)
{
	scoped_free char *to = xstrdup(moved->path), *from = xstrdup(moved->moved_from);

	if (!text_equal(path_base(to), path_base(from)))
		return 0;
	while (tree_go_up(to) && tree_go_up(from)) {
		struct step *step = table_get(&transaction->by_path, to);
		struct file_state kept, old;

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
	if (!file_state_same_digest(&source->before, &step->after) &&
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

	while (tree_go_up(parent)) {
		const struct step *step = table_get(&transaction->by_path, parent);

		if (!makes_directory(step))
			return metadata_read(transaction->root, parent, err);
		if (step->new_metadata)
			return metadata_copy(step->new_metadata);
	}
	return metadata_read(transaction->root, "", err);
}

/* Left to the kernel, a new file would inherit from the staging directory. */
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

static int plan_content(struct transaction *transaction, struct step *step,
			const struct metadata *root, mode_t mask, struct error *err)
{
	const struct step *source =
		step->moved_from ? table_get(&transaction->by_path, step->moved_from) : step;
	size_t links;

	if (source && file_state_has_content(&source->before) &&
	    file_state_is_file(&source->before) == file_state_is_file(&step->after))
		carry_over(transaction, step, source);
	else if (!step->new_metadata && file_state_is_file(&step->after))
		return inherit(transaction, step, root, mask, err);
	links = step->new_metadata ? (size_t)step->new_metadata->other_links : 0;
	if (links)
		metadata_notice(transaction->notices, step->path,
				"it is a separate file now, no longer a hard link to %zu other%s",
				links, plural(links));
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
