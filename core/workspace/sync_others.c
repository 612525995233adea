#include "core/workspace/sync_others.h"

#include "core/event/receipts.h"
#include "core/util/path.h"
#include "core/workspace/shared_version.h"

/* What other sessions have done to one file since this session last exported it. */
struct exported_file {
	char applied_by[SESSION_ID_LENGTH + 1]; /* Empty after an undo. */
	int64_t undone_from, undone_at; /* When the last undone export was made, and undone. */
};

struct exporter {
	struct session *session;
	struct overlay overlay;
	struct checkpoints checkpoints;
};

struct other_exports {
	const struct session *own;
	int64_t last_written;
	bool is_read;
	struct table files; /* By path. */
	struct exported_file last_undo;
	json_t *times;		/* Of each export, by session and number. */
	struct table exporters; /* By id. */
};

static void add_receipt(void *context, const struct journal_event *receipt)
{
	struct other_exports *self = context;
	const struct export_event *export = &receipt->export;
	scoped_free char *key = xasprintf("%s %jd", export->session, (intmax_t) export->number);
	bool is_own = text_equal(export->session, self->own->id) && !*export->pack;

	if (receipt->type == EVENT_APPLY && !*export->commit)
		field_set_number(self->times, key, receipt->time);
	if (*export->branch || export->beside)
		return;
	if (receipt->type == EVENT_UNDO && !is_own)
		self->last_undo =
			(struct exported_file){ .undone_from = field_number(self->times, key),
						.undone_at = receipt->time };
	for (size_t i = 0; i < export->paths.count; i++) {
		scoped_free char *joined = path_join(export->workspace, export->paths.items[i]);
		scoped_free char *absolute = path_normalise(joined);
		const char *path = path_beneath(absolute, self->own->workspace);
		struct exported_file *file = path ? table_get(&self->files, path) : NULL;

		if (!path)
			continue;
		if (!file)
			table_put(&self->files, path, file = xcalloc(1, sizeof(*file)));
		if (is_own)
			*file = (struct exported_file){ 0 };
		else if (receipt->type == EVENT_UNDO)
			*file = self->last_undo;
		else if (session_is_id(export->session) && !*export->pack)
			memcpy(file->applied_by, export->session, sizeof(file->applied_by));
	}
}

/* *out is NULL if no export can be the cause of this step. Most syncs need not read the receipts.
 */
static int find_file(const struct exported_file **out, struct file_plan *plan,
		     const struct file_step *step, struct error *err)
{
	const struct session *own = plan->overlay->session;
	struct other_exports *self = plan->others;

	*out = NULL;
	if (!self) {
		self = plan->others = xcalloc(1, sizeof(*self));
		*self = (struct other_exports){ own, receipts_last_written(own->workspace),
						.times = json_object() };
	}
	if (step->is_ignored || self->last_written < MAX(step->base.before.state.ctime, 1))
		return 0;
	if (!self->is_read && receipts_read(own->workspace, add_receipt, self, err) < 0)
		return -1;
	self->is_read = true;
	*out = table_get(&self->files, step->path);
	/* A receipt does not list the old name of a renamed file. */
	if (!*out && !step->base.before.state.kind && bases_get(&plan->overlay->bases, step->path))
		*out = &self->last_undo;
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

/* Returns NULL if the session is gone or cannot be read. */
static const struct exporter *open_exporter(struct other_exports *self, const char *id)
{
	struct exporter *exporter = table_get(&self->exporters, id);
	struct error unused;

	if (exporter)
		return exporter->checkpoints.count ? exporter : NULL;
	table_put(&self->exporters, id, exporter = xcalloc(1, sizeof(*exporter)));
	exporter->overlay = (struct overlay)OVERLAY_INIT;
	if (session_open(&exporter->session, id, &unused) < 0)
		return NULL;
	for (size_t i = 0; i <= exporter->session->part_count; i++) {
		const struct session *directory = session_directory(exporter->session, i);

		if (text_equal(directory->workspace, self->own->workspace) &&
		    overlay_open(&exporter->overlay, directory, &unused) == 0)
			checkpoints_read(&exporter->checkpoints, directory, &unused);
	}
	return exporter->checkpoints.count ? exporter : NULL;
}

/* If only some hunks were applied, the host's file does not descend from the shared version. */
static bool has_applied_all(const struct exporter *exporter, const char *path, int64_t shared)
{
	const struct base base = overlay_base(&exporter->overlay, path);

	for (const struct saved_file *file = checkpoints_latest(&exporter->checkpoints, path);
	     file && file->checkpoint >= shared; file = file->previous)
		if (file_state_same_content(&file->after, &base.state))
			return true;
	return file_state_has_content(&base.state) &&
	       file_state_is_at(&base.state, exporter->overlay.upper, path);
}

int sync_others_merge_shared(struct file_plan *plan, struct file_step *step, struct error *err)
{
	const struct exported_file *exported;
	const struct exporter *exporter;
	struct base ancestor, jail;
	int64_t shared;
	int result;

	if (find_file(&exported, plan, step, err) < 0)
		return -1;
	if (!exported || !*exported->applied_by ||
	    !(exporter = open_exporter(plan->others, exported->applied_by)))
		return 0;
	if (jail_edit_begin(plan->jail_edit, plan->jail_fs, plan->overlay, err) < 0 ||
	    (shared = shared_version_find(&ancestor, plan->overlay, &plan->jail_edit->checkpoints,
					  &exporter->checkpoints, step->path, err)) < 0)
		return -1;
	if (!shared || !has_applied_all(exporter, step->path, shared))
		return 0;
	if (store_jail(&jail, plan, step, err) < 0)
		return -1;
	result = merge_host(plan, step, &ancestor, jail, err);
	step->is_in_host |= result > 0;
	return result;
}

static void exporter_free(void *context)
{
	struct exporter *exporter = context;

	checkpoints_free(&exporter->checkpoints);
	overlay_close(&exporter->overlay);
	session_free(exporter->session);
	free(exporter);
}

void sync_others_free(struct other_exports *self)
{
	if (!self)
		return;
	table_free(&self->files, free);
	table_free(&self->exporters, exporter_free);
	json_decref(self->times);
	free(self);
}
