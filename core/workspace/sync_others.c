#include "core/workspace/sync_others.h"

#include "core/event/receipts.h"
#include "core/store/directories.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/shared_version.h"
#include "core/workspace/text_diff.h"

/* What other sessions have done to one file since this session last exported it. */
struct exported_file {
	int64_t applied_at;		/* 0 after an undo. */
	int64_t undone_from, undone_at; /* When the last undone export was made, and undone. */
	const struct fork_point *point; /* Shared with the last related session that applied it. */
	bool is_whole;	/* That session kept none of its changes to the file back. */
	int64_t own_at; /* When this session last applied all of its changes to it. */
};

struct other_exports {
	const struct session *own;
	int64_t last_written;
	bool is_read;
	struct fork_points points;
	struct table files; /* By path. */
	struct exported_file last_undo, last_related;
	json_t *times; /* Of each export, by session and number. */
};

int sync_others_describe_export(json_t *line, const struct session *directory, struct error *err)
{
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_fork_points points = { 0 };
	scoped_strlist paths = { 0 }, forks = { 0 }, partial = { 0 };

	if (fork_points_read(&points, directory, err) < 0 ||
	    overlay_open(&overlay, directory, err) < 0)
		return -1;
	field_list(line, "paths", &paths);
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		struct base base = overlay_base(&overlay, path);
		struct file_state jail;
		struct error unused;

		if (!text_starts(path, BESIDE_PREFIX) &&
		    (overlay_stat(&overlay, path, &jail, &unused) < 0 ||
		     overlay_differs(&overlay, path, &base, &jail, &unused) != 0))
			strlist_add(&partial, path);
	}
	fork_points_list(&points, &forks);
	field_set_list(line, "forks", &forks);
	field_set_list(line, "partial", &partial);
	return 0;
}

static const struct fork_point *find_point(const struct other_exports *self, const json_t *line,
					   const struct journal_event *receipt)
{
	scoped_strlist forks = { 0 };
	const struct fork_point *point;

	field_list(line, "forks", &forks);
	point = fork_points_find(&self->points, receipt->export.session, &forks);
	return point && point->time < receipt->time && !*receipt->export.pack ? point : NULL;
}

static void add_paths(struct other_exports *self, const json_t *line,
		      const struct journal_event *receipt, bool is_own)
{
	const struct export_event *export = &receipt->export;
	const struct fork_point *point = find_point(self, line, receipt);
	scoped_strlist listed = { 0 };
	scoped_table partial = { 0 };

	field_list(line, "partial", &listed);
	for (size_t i = 0; i < listed.count; i++)
		table_put(&partial, listed.items[i], NULL);
	if (point && !is_own)
		self->last_related.point = point;
	for (size_t i = 0; i < export->paths.count; i++) {
		scoped_free char *joined = path_join(export->workspace, export->paths.items[i]);
		scoped_free char *absolute = path_normalise(joined);
		const char *path = path_beneath(absolute, self->own->workspace);
		struct exported_file *file = path ? table_get(&self->files, path) : NULL;
		bool is_whole = receipt->type == EVENT_APPLY && json_object_get(line, "partial") &&
				!table_has(&partial, export->paths.items[i]);

		if (!path)
			continue;
		if (!file)
			table_put(&self->files, path, file = xcalloc(1, sizeof(*file)));
		if (is_own) {
			*file = (struct exported_file){ .own_at = is_whole ? receipt->time : 0 };
		} else if (receipt->type == EVENT_UNDO) {
			file->undone_from = self->last_undo.undone_from;
			file->undone_at = receipt->time;
			file->applied_at = 0;
			file->is_whole = false;
		} else {
			file->applied_at = receipt->time;
			if (point && point->time > file->own_at) {
				file->point = point;
				file->is_whole = is_whole;
			}
		}
	}
}

static int add_receipt(void *context, const json_t *line, struct error *err UNUSED)
{
	struct other_exports *self = context;
	scoped_event *receipt = journal_event_from_json(field_text(line, "type"), line);
	const struct export_event *export = &receipt->export;
	scoped_free char *key = NULL;
	bool is_own;

	if (receipt->type != EVENT_APPLY && receipt->type != EVENT_UNDO)
		return 0;
	key = xasprintf("%s %jd", export->session, (intmax_t) export->number);
	is_own = text_equal(export->session, self->own->id) && !*export->pack;
	if (receipt->type == EVENT_APPLY && !*export->commit)
		field_set_number(self->times, key, receipt->time);
	if (*export->branch || export->beside)
		return 0;
	if (receipt->type == EVENT_UNDO && !is_own)
		self->last_undo =
			(struct exported_file){ .undone_from = field_number(self->times, key),
						.undone_at = receipt->time };
	add_paths(self, line, receipt, is_own);
	return 0;
}

static struct other_exports *other_exports_new(const struct session *own)
{
	struct other_exports *self = xcalloc(1, sizeof(*self));

	*self = (struct other_exports){ own, receipts_last_written(own->workspace),
					.times = json_object() };
	return self;
}

static int read_once(struct other_exports *self, struct error *err)
{
	scoped_fd int dir = -1;

	if (self->is_read)
		return 0;
	self->is_read = true;
	if (fork_points_read(&self->points, self->own, err) < 0)
		return -1;
	dir = directory_open_workspace_state(self->own->workspace, err);
	return dir < 0 ? -1 : json_log_read(dir, RECEIPTS_LOG, NULL, add_receipt, self, err);
}

/* *out is NULL if no export can be the cause of this step. Most syncs need not read the receipts.
 */
static int find_file(const struct exported_file **out, struct file_plan *plan,
		     const struct file_step *step, struct error *err)
{
	struct other_exports *self = plan->others;

	*out = NULL;
	if (!self)
		self = plan->others = other_exports_new(plan->overlay->session);
	if (step->is_ignored || self->last_written < MAX(step->base.before.state.ctime, 1))
		return 0;
	if (read_once(self, err) < 0)
		return -1;
	*out = table_get(&self->files, step->path);
	/* A receipt does not list the old name of a renamed file. */
	if (!*out && !step->base.before.state.kind && bases_get(&plan->overlay->bases, step->path))
		*out = &self->last_undo;
	else if (!*out && !step->base.after.state.kind)
		*out = &self->last_related;
	return 0;
}

static int store_jail(struct base *out, const struct file_plan *plan, struct file_step *step,
		      struct error *err)
{
	if (file_state_store(&step->jail, plan->jail_fs->view, step->path,
			     plan->overlay->session->dir, err) < 0)
		return -1;
	*out = (struct base){ .state = step->jail };
	return 0;
}

/* Merges the host's file into `jail`, and plans to write the result. */
static int merge_host(const struct file_plan *plan, struct file_step *step,
		      const struct base *ancestor, struct base jail, struct error *err)
{
	int result = base_merge(&jail, plan->overlay, step->path, ancestor, &step->base.after, err);
	bool has_content = file_state_has_content(&jail.state);

	if (result <= 0 || (has_content && jail.source != BASE_IN_BLOBS))
		return MIN(result, 0);
	step->wanted = has_content ? jail.state : (struct file_state){ 0 };
	step->action = file_state_same_content(&jail.state, &step->jail) ? FILE_KEEP
		       : has_content					 ? FILE_MERGED
									 : FILE_DELETE;
	step->conflict = NULL;
	return 1;
}

/* Takes one sync back, in the base and in the jail's file. */
static int take_back(struct base *base, struct base *jail, const struct overlay *overlay,
		     const struct saved_file *file, struct error *err)
{
	const struct base after = { .state = file->after };
	struct base before = { .state = file->before };
	int result;

	if (file_state_same_content(&file->before, &file->move->before.state))
		before = file->move->before;
	else if (!file_state_is_saved(&file->before))
		return 0;
	result =
		base_merge(base, overlay, file->path, &file->move->after, &file->move->before, err);
	return result > 0 ? base_merge(jail, overlay, file->path, &after, &before, err) : result;
}

int sync_others_follow_undo(struct file_plan *plan, struct file_step *step, struct error *err)
{
	const struct checkpoints *all = &plan->jail_edit->checkpoints;
	const struct exported_file *exported;
	struct base base = step->base.before, jail;
	bool had_own_changes = false;
	int result = 1;

	if (find_file(&exported, plan, step, err) < 0)
		return -1;
	if (!exported || !exported->undone_from)
		return 0;
	if (jail_edit_begin(plan->jail_edit, plan->jail_fs, plan->overlay, err) < 0 ||
	    store_jail(&jail, plan, step, err) < 0)
		return -1;
	for (const struct saved_file *file = checkpoints_latest(all, step->path);
	     result > 0 && file && all->items[file->checkpoint - 1].time > exported->undone_from;
	     file = file->previous) {
		if (!file->move ||
		    file_state_same_content(&file->move->before.state, &file->move->after.state))
			continue;
		if (file->author.seq || !text_equal(file->author.line, LABEL_SYNC) ||
		    all->items[file->checkpoint - 1].time > exported->undone_at)
			return 0;
		had_own_changes |=
			!file_state_same_content(&file->before, &file->move->before.state) ||
			!file_state_same_content(&file->after, &file->move->after.state);
		result = take_back(&base, &jail, plan->overlay, file, err);
	}
	if (result <= 0 || !had_own_changes)
		return MIN(result, 0);
	result = merge_host(plan, step, &base, jail, err);
	/* If the undo counted as the user's edit, the changes that are back would be held. */
	if (result > 0 && file_state_same_content(&base.state, &step->base.after.state))
		step->base.after.synced = false;
	return result;
}

/* Edits are in order, so each search of a list goes on from *next. Returns the first, or NULL. */
static const struct edit *find_touching(const struct edits *all, size_t *next,
					const struct edit *edit)
{
	const size_t end = edit->old_start + edit->old_count;

	for (; *next < all->count && all->items[*next].old_start <= end; ++*next) {
		const struct edit *other = &all->items[*next];
		const size_t other_end = other->old_start + other->old_count;

		if (edit->old_count && other->old_count
			    ? other_end > edit->old_start && other->old_start < end
			    : other_end >= edit->old_start)
			return other;
		if (other_end > edit->old_start)
			break;
	}
	return NULL;
}

static void add_lines(struct buffer *out, const struct text *text, size_t first, size_t count)
{
	size_t length;
	const char *lines = text_lines(text, first, count, &length);

	buffer_add(out, lines, length);
}

/*
 * Composes the base with those shared edits whose lines the host has changed too. The others have
 * not been applied, so they stay changes of the jail's. After a partial export, the host's lines
 * may not descend from a shared edit, so one counts only if the jail has changed it since the fork.
 */
static int compose_ancestor(struct buffer *out, const struct text *base, const struct text *shared,
			    const struct text *host, const struct text *jail, bool is_whole,
			    struct error *err)
{
	scoped_edits edits = { 0 }, on_host = { 0 }, since_fork = { 0 };
	size_t line = 0, next_host = 0, next_jail = 0;

	if (text_diff(&edits, base, shared, err) < 0 || text_diff(&on_host, base, host, err) < 0 ||
	    text_diff(&since_fork, shared, jail, err) < 0)
		return -1;
	array_foreach(const struct edit, edit, edits.items, edits.count) {
		const struct edit in_shared = { edit->new_start, .old_count = edit->new_count };

		if (!find_touching(&on_host, &next_host, edit) ||
		    (!is_whole && !find_touching(&since_fork, &next_jail, &in_shared)))
			continue;
		add_lines(out, base, line, edit->old_start - line);
		add_lines(out, shared, edit->new_start, edit->new_count);
		line = edit->old_start + edit->old_count;
	}
	add_lines(out, base, line, base->count - line);
	return 0;
}

/* Takes out of `shared` what the host never got. Returns 1, or 0 if not all versions are text. */
static int narrow_to_host(struct base *shared, const struct file_plan *plan, struct file_step *step,
			  bool is_whole, struct error *err)
{
	const struct base *base = &step->base.before, *host = &step->base.after;
	const struct overlay *overlay = plan->overlay;
	scoped_text old = { 0 }, common = { 0 }, theirs = { 0 }, ours = { 0 };
	scoped_buffer bytes = { 0 };
	struct base jail;
	int result;

	if (!file_state_is_file(&shared->state) || !file_state_is_file(&host->state) ||
	    !file_state_is_file(&step->jail))
		return 0;
	if (store_jail(&jail, plan, step, err) < 0)
		return -1;
	if ((result = overlay_read_base(&old, overlay, step->path, base, err)) <= 0 ||
	    (result = overlay_read_base(&common, overlay, step->path, shared, err)) <= 0 ||
	    (result = overlay_read_base(&theirs, overlay, step->path, host, err)) <= 0 ||
	    (result = overlay_read_base(&ours, overlay, step->path, &jail, err)) <= 0)
		return result;
	if (host->state.kind == base->state.kind)
		shared->state.kind = base->state.kind;
	shared->source = BASE_IN_BLOBS;
	if (compose_ancestor(&bytes, &old, &common, &theirs, &ours, is_whole, err) < 0)
		return -1;
	return file_state_store_bytes(&shared->state, overlay->session->dir, &bytes, err) < 0 ? -1
											      : 1;
}

static bool is_as_exported(struct other_exports *self, const char *path)
{
	scoped_free char *absolute = path_join(self->own->workspace, path);
	const struct exported_file *file;
	struct error unused;
	struct stat status;

	if (!self->last_written || read_once(self, &unused) < 0)
		return false;
	file = table_get(&self->files, path);
	return file && file->applied_at &&
	       (lstat(absolute, &status) < 0 ||
		clock_from_timespec(status.st_mtim) <= file->applied_at);
}

int sync_others_find_ancestor(struct file_plan *plan, struct file_step *step, struct error *err)
{
	const struct exported_file *exported;
	struct base shared;
	int result;

	/* A commit that the user has merged is a newer ancestor. */
	if (!file_state_same_content(&step->ancestor.state, &step->base.before.state))
		return 0;
	if (find_file(&exported, plan, step, err) < 0)
		return -1;
	if (!exported)
		return 0;
	if ((result = shared_version_find(&shared, plan->overlay, exported->point, step->path,
					  err)) <= 0)
		return result;
	if ((result = narrow_to_host(&shared, plan, step, exported->is_whole, err)) < 0)
		return -1;
	if ((!result && !exported->is_whole &&
	     file_state_same_content(&shared.state, &step->jail)) ||
	    file_state_same_content(&shared.state, &step->ancestor.state))
		return 0;
	step->ancestor = (struct base){ shared.state, .source = shared.source };
	step->is_in_host = true;
	/* If the export counted as the user's edit, the jail's removals would be held. */
	if (!step->base.after.state.kind || is_as_exported(plan->others, step->path))
		step->base.after.synced = false;
	return 0;
}

void sync_others_reword(struct strlist *conflicts, const struct session *session)
{
	static const char subject[] = ": you ";
	struct other_exports *all[1 + PARTS_MAX] = { 0 };

	for (size_t i = 0; i < conflicts->count; i++) {
		char *text = conflicts->items[i];
		const char *at = strstr(text, subject), *inner;
		scoped_free char *path = xstrndup(text, at ? (size_t)(at - text) : 0);
		const struct session *directory = part_locate(session, path, &inner);

		if (!all[directory->index])
			all[directory->index] = other_exports_new(directory);
		if (!at || !is_as_exported(all[directory->index], inner))
			continue;
		conflicts->items[i] =
			xasprintf("%s: another session %s", path, at + strlen(subject));
		free(text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		sync_others_free(all[i]);
}

void sync_others_free(struct other_exports *self)
{
	if (!self)
		return;
	table_free(&self->files, free);
	fork_points_free(&self->points);
	json_decref(self->times);
	free(self);
}
