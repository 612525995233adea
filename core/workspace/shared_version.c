#include "core/workspace/shared_version.h"

#include "core/util/clock.h"
#include "core/workspace/rewind.h"
#include "core/workspace/text_diff.h"
#include "core/workspace/tree.h"

int base_merge(struct base *ours, const struct overlay *overlay, const char *path,
	       const struct base *ancestor, const struct base *theirs, struct error *err)
{
	const struct base_move reversed = { .before = *theirs, .after = *ancestor };

	if (file_state_same_content(&theirs->state, &ancestor->state) ||
	    file_state_same_content(&theirs->state, &ours->state))
		return 1;
	return base_undo(ours, overlay, path, &reversed, err);
}

static int read_point(void *context, const json_t *record, struct error *err UNUSED)
{
	struct fork_points *all = context;
	struct fork_point *point = array_push(all->items, all->count);
	const json_t *files = json_object_get(record, "files");

	*point = (struct fork_point){ field_bytes_or_empty(record, "fork"),
				      field_bytes_or_empty(record, "origin"),
				      .time = clock_parse(field_text(record, "time")) };
	for (size_t i = 0; i < json_array_size(files); i++) {
		const json_t *item = json_array_get(files, i);
		scoped_free char *path = field_bytes_or_empty(item, "path");
		struct base_move *change = xcalloc(1, sizeof(*change));

		change->before = base_from_json(json_object_get(item, "base"));
		change->after = base_from_json(item);
		free(table_put(&point->files, path, change));
	}
	return 0;
}

int fork_points_read(struct fork_points *all, const struct session *session, struct error *err)
{
	return json_log_read(session->dir, FORK_POINTS_LOG, NULL, read_point, all, err);
}

void fork_points_list(const struct fork_points *all, struct strlist *forks)
{
	for (size_t i = 0; i < all->count; i++)
		strlist_add(forks, all->items[i].fork);
}

/* The other's list lacks a fork that was made later, from one of its earlier checkpoints. */
const struct fork_point *fork_points_find(const struct fork_points *all, const char *other,
					  const struct strlist *forks)
{
	for (size_t i = all->count; i--;)
		if (text_equal(all->items[i].origin, other) ||
		    strlist_has(forks, all->items[i].fork))
			return &all->items[i];
	return NULL;
}

void fork_points_free(struct fork_points *all)
{
	array_foreach(struct fork_point, point, all->items, all->count) {
		free(point->fork);
		free(point->origin);
		table_free(&point->files, free);
	}
	free(all->items);
	*all = (struct fork_points){ 0 };
}

struct inheritance {
	int fork_dir;
	int64_t until;
};

static int inherit_point(void *context, const json_t *record, struct error *err)
{
	const struct inheritance *self = context;

	return clock_parse(field_text(record, "time")) < self->until
		       ? json_log_add(self->fork_dir, FORK_POINTS_LOG, record, err)
		       : 0;
}

int fork_points_inherit(const struct session *origin, const struct session *fork, int64_t until,
			struct error *err)
{
	struct inheritance self = { fork->dir, until };

	return json_log_read(origin->dir, FORK_POINTS_LOG, NULL, inherit_point, &self, err);
}

static void add_file(json_t *files, const struct overlay *overlay, const char *path,
		     const struct base *version)
{
	const struct base base = overlay_base(overlay, path);
	json_t *item;

	if (text_starts(path, BESIDE_PREFIX) || git_path_is_inside(path) ||
	    ignore_matches(&overlay->ignore, path, false) ||
	    file_state_same_content(&base.state, &version->state))
		return;
	item = base_to_json(path, version);
	json_object_set_new(item, "base", base_to_json(NULL, &base));
	json_array_append_new(files, item);
}

int fork_points_add(const struct session *origin, const struct overlay *fork,
		    const struct checkpoints *checkpoints, int64_t time, struct error *err)
{
	char text[32];
	json_t *files = json_array();
	scoped_json *record =
		json_pack("{ss ss ss so}", "fork", fork->session->id, "origin", origin->id, "time",
			  clock_format(text, time), "files", files);

	table_foreach(entry, &checkpoints->latest) {
		const struct saved_file *file = entry->value;
		const struct base version = { .state = file->after };

		if (file_state_is_saved(&version.state))
			add_file(files, fork, entry->key, &version);
	}
	table_foreach(entry, &fork->bases.paths) {
		const struct base version = overlay_snapshot_base(fork, entry->key);

		if (!checkpoints_latest(checkpoints, entry->key))
			add_file(files, fork, entry->key, &version);
	}
	return json_log_add(fork->session->dir, FORK_POINTS_LOG, record, err) < 0
		       ? -1
		       : json_log_add(origin->dir, FORK_POINTS_LOG, record, err);
}

/* Where the base has since got other content for a shared line, that line is no longer shared. */
static int merge_favouring_base(struct base *shared, const struct overlay *overlay,
				const char *path, const struct base *then, const struct base *now,
				struct error *err)
{
	scoped_text ancestor = { 0 }, ours = { 0 }, theirs = { 0 };
	scoped_buffer merged = { 0 };
	int result = file_state_is_file(&shared->state) && file_state_is_file(&now->state);

	if (!result || (result = overlay_read_base(&ancestor, overlay, path, then, err)) <= 0 ||
	    (result = overlay_read_base(&ours, overlay, path, shared, err)) <= 0 ||
	    (result = overlay_read_base(&theirs, overlay, path, now, err)) <= 0)
		return result;
	shared->source = BASE_IN_BLOBS;
	if (text_merge(&merged, &ancestor.bytes, &ours.bytes, &theirs.bytes, FAVOUR_THEIRS, err) <
	    0)
		return -1;
	return file_state_store_bytes(&shared->state, overlay->session->dir, &merged, err) < 0 ? -1
											       : 1;
}

int shared_version_find(struct base *out, const struct overlay *overlay,
			const struct fork_point *point, const char *path, struct error *err)
{
	const struct base_move *change = point ? table_get(&point->files, path) : NULL;
	struct base now = overlay_base(overlay, path), then;
	int result;

	if (!change)
		return 0;
	then = change->before;
	*out = change->after;
	if (overlay_hash_base(overlay, path, &now, err) < 0 ||
	    overlay_hash_base(overlay, path, &then, err) < 0 ||
	    overlay_hash_base(overlay, path, out, err) < 0)
		return err->code == ESTALE ? 0 : -1;
	if ((result = base_merge(out, overlay, path, &then, &now, err)) == 0)
		result = merge_favouring_base(out, overlay, path, &then, &now, err);
	return result <= 0 ? result : !file_state_same_content(&out->state, &now.state);
}
