#include "core/workspace/jail_edit.h"

#include <signal.h>

#include "core/event/journal.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/workspace/hidden.h"
#include "core/workspace/tree.h"

/*
 * The log has the second name once all files are in place. It is then finished, not rolled back.
 * The logs of an edit to several directories have the same "group", and one rename decides for all.
 */
#define LOG_PREPARED "edit-prepared.json"
#define LOG_WRITTEN "edit-written.json"

bool jail_edit_has_log(const struct session *session)
{
	return file_exists(session->dir, LOG_PREPARED) || file_exists(session->dir, LOG_WRITTEN);
}

static int lock_and_read(struct jail_edit *self, const struct jail_fs *jail_fs,
			 struct overlay *overlay, struct error *err)
{
	*self = (struct jail_edit){ .jail_fs = jail_fs, .overlay = overlay };
	if (session_lock(jail_fs->session, SESSION_CHECKPOINTS, true, err) < 0)
		return -1;
	return checkpoints_read(&self->checkpoints, jail_fs->session, err);
}

int jail_edit_begin(struct jail_edit *self, const struct jail_fs *jail_fs, struct overlay *overlay,
		    struct error *err)
{
	if (!self->jail_fs && lock_and_read(self, jail_fs, overlay, err) < 0)
		return -1;
	if (!self->has_log && jail_edit_has_log(jail_fs->session))
		return error_set(err, JAIL_EDIT_INTERRUPTED);
	return 0;
}

/* Takes the fields of a transaction, or NULL if only a checkpoint is about to be added. */
static int write_log(struct jail_edit *self, json_t *fields, struct error *err)
{
	scoped_json *log = fields ? json_incref(fields) : json_object();

	if (self->has_log && !fields)
		return 0;
	if (!self->has_log)
		self->logged_from = self->checkpoints.count;
	self->has_log = true;
	field_set_number(log, "checkpoints", (int64_t)self->logged_from);
	return json_save(self->jail_fs->session->dir, LOG_PREPARED, log, err);
}

static void remove_log(struct jail_edit *self)
{
	unlinkat(self->jail_fs->session->dir, LOG_PREPARED, 0);
	unlinkat(self->jail_fs->session->dir, LOG_WRITTEN, 0);
	self->has_log = self->needs_recovery = false;
}

void jail_edit_end(struct jail_edit *self)
{
	if (self->has_log && !self->needs_recovery)
		remove_log(self);
	if (self->jail_fs)
		session_unlock(self->jail_fs->session, SESSION_CHECKPOINTS);
	checkpoints_free(&self->checkpoints);
	checkpoint_writer_free(&self->writer);
	*self = (struct jail_edit){ 0 };
}

struct unsaved_search {
	struct jail_edit *jail_edit;
	struct pending_checkpoint *pending;
	bool only_git;
	struct table seen;
};

static void consider(struct unsaved_search *search, const char *path, const struct file_state *jail)
{
	const struct saved_file *saved = checkpoints_latest(&search->jail_edit->checkpoints, path);
	const struct manifest_entry *lower =
		snapshot_find(&search->jail_edit->overlay->snapshot, path);

	if (table_put(&search->seen, path, search))
		return;
	if (!file_state_has_content(jail)) {
		if (saved ? saved->after.kind == KIND_ABSENT : !lower || S_ISDIR(lower->mode))
			return;
	} else if (saved ? file_state_untouched(&saved->after, jail) && saved->after.ctime &&
				   (file_state_is_saved(&saved->after) || search->only_git)
			 : lower && lower->flags & ENTRY_GIT_OBJECT && lower->size == jail->size) {
		return;
	}
	pending_checkpoint_add(search->pending, path);
}

static int visit(void *context, const char *path, const struct file_state *jail,
		 struct error *err UNUSED)
{
	struct unsaved_search *search = context;
	struct overlay *overlay = search->jail_edit->overlay;
	bool is_git = git_path_is_inside(path);

	if ((!is_git && search->only_git && jail->kind != KIND_DIRECTORY) ||
	    text_starts(path, STAGING_PREFIX) || hidden_covers(&overlay->hidden, path) ||
	    checkpoint_leaves_out(&overlay->ignore, path, jail->kind == KIND_DIRECTORY))
		return 0;
	if (is_git || !search->only_git)
		consider(search, path, jail);
	return 1;
}

/* A file that the jail created and then deleted leaves no whiteout, so the walk misses it. */
static int consider_saved(struct unsaved_search *search, const struct table *latest,
			  struct error *err)
{
	table_foreach(entry, latest) {
		struct file_state jail;

		if (table_has(&search->seen, entry->key))
			continue;
		if (overlay_stat(search->jail_edit->overlay, entry->key, &jail, err) < 0)
			return -1;
		consider(search, entry->key, &jail);
	}
	return 0;
}

static int find_unsaved(struct jail_edit *self, struct pending_checkpoint *pending, bool only_git,
			struct error *err)
{
	struct unsaved_search search = { self, .pending = pending, .only_git = only_git };
	int result;

	for (size_t i = 0; i < pending->count; i++)
		table_put(&search.seen, pending->files[i].path, &search);
	result = overlay_walk(self->overlay, "", visit, &search, err);
	if (result == 0)
		result = consider_saved(&search, &self->checkpoints.latest_git, err);
	if (result == 0 && !only_git)
		result = consider_saved(&search, &self->checkpoints.latest, err);
	table_free(&search.seen, NULL);
	return result;
}

/* Lets a part join the checkpoint that the operation has added for an earlier directory. */
static int add_checkpoint(struct jail_edit *self, struct pending_checkpoint *pending,
			  struct error *err)
{
	const struct session *session = self->jail_fs->session;
	struct checkpoint_group alone = { 0 }, *group = self->jail_fs->group ?: &alone;
	int64_t *id =
		text_equal(pending->author.line, LABEL_LATEST) ? &group->before : &group->after;
	const bool joins = session->parent && *id > (int64_t)self->checkpoints.count;
	struct journal_event event = { .type = EVENT_CHECKPOINT };
	int added;

	pending->id = joins ? *id : 0;
	added = checkpoint_writer_add(&self->writer, session->dir, &self->overlay->snapshot,
				      pending, &event.checkpoint, err);
	if (added <= 0)
		return added;
	*id = *id ?: event.checkpoint.id;
	if (checkpoints_read(&self->checkpoints, session, err) < 0)
		return -1;
	return joins ? 0 : self->jail_fs->recorder(session, &event, err);
}

int jail_edit_checkpoint(struct jail_edit *self, struct pending_checkpoint *pending,
			 enum unsaved unsaved, const char *label, struct error *err)
{
	const struct session *session = self->jail_fs->session;
	scoped_pending_checkpoint empty = { 0 };

	pending = pending ?: &empty;
	if (unsaved != UNSAVED_NONE && find_unsaved(self, pending, unsaved == UNSAVED_GIT, err) < 0)
		return -1;
	pending->time = clock_now();
	pending->whole = session->parent;
	pending->author.line = xstrdup(label);
	/* A file that is about to be replaced is stored whatever its size. */
	array_foreach(struct pending_file, file, pending->files, pending->count) {
		file->is_ignored = checkpoint_leaves_out(&self->overlay->ignore, file->path, false);
		if (pending_file_capture(file, self->jail_fs->view, session->dir, INT64_MAX, err) <
		    0)
			return -1;
	}
	return write_log(self, NULL, err) < 0 ? -1 : add_checkpoint(self, pending, err);
}

/* The latest writes may have no checkpoint yet, and never get one if the supervisor was killed. */
int jail_edit_save_all(struct jail_edit *self, struct error *err)
{
	return jail_edit_checkpoint(self, NULL, UNSAVED_ALL, LABEL_LATEST, err);
}

/* Naming the files makes the checkpoint keep them even if they are ignored or very large. */
int jail_edit_save_replaced(struct jail_edit *self, const struct transaction *transaction,
			    struct error *err)
{
	scoped_pending_checkpoint pending = { 0 };

	for (size_t i = 0; i < transaction->count; i++)
		pending_checkpoint_add(&pending, transaction->steps[i]->path);
	if (jail_edit_checkpoint(self, &pending, UNSAVED_ALL, LABEL_LATEST, err) < 0)
		return -1;
	for (size_t i = 0; i < transaction->count; i++)
		if (!file_state_same(&pending.files[i].after, &transaction->steps[i]->before))
			return error_set(err, "%s changed while it was being read; try again",
					 pending.files[i].path);
	return 0;
}

static int finish(struct jail_edit *self, const struct transaction *transaction,
		  struct pending_checkpoint *pending, const char *label, struct error *err)
{
	const struct jail_fs *jail_fs = self->jail_fs;

	if (transaction_clean_up(transaction, err) < 0 ||
	    jail_edit_checkpoint(self, pending, UNSAVED_NONE, label, err) < 0 ||
	    (self->event && jail_fs->recorder(jail_fs->session, self->event, err) < 0))
		return -1;
	remove_log(self);
	return 0;
}

static json_t *moved_bases(const struct pending_checkpoint *pending)
{
	json_t *bases = json_array();

	array_foreach(const struct pending_file, file, pending->files, pending->count)
		if (file->move)
			json_array_append_new(bases, base_to_json(file->path, &file->move->after));
	return bases;
}

static int prepare(const struct directory_commit *one, struct error *err)
{
	struct transaction *transaction = one->transaction;
	scoped_table listed = { 0 };

	for (size_t i = 0; i < one->pending->count; i++)
		table_put(&listed, one->pending->files[i].path, NULL);
	for (size_t i = 0; i < transaction->count; i++)
		if (!table_has(&listed, transaction->steps[i]->path))
			pending_checkpoint_add(one->pending, transaction->steps[i]->path);
	return transaction_prepare(transaction, one->jail_edit->overlay->workspace, err);
}

static int run_logged(const struct directory_commit *one, const char *group, const char *label,
		      struct error *err)
{
	struct jail_edit *self = one->jail_edit;
	scoped_json *log = json_pack("{so ss ss}", "bases", moved_bases(one->pending), "label",
				     label, "group", group);

	transaction_to_json(one->transaction, log);
	if (self->event) {
		field_set_text(log, "type", journal_event_name(self->event));
		json_object_set_new(log, "event", journal_event_fields(self->event));
	}
	if (write_log(self, log, err) < 0)
		return -1;
	self->needs_recovery = true;
	return transaction_run(one->transaction, err);
}

static int mark_written(const struct directory_commit *one, struct error *err)
{
	scoped_json *bases = moved_bases(one->pending);
	int dir = one->transaction->session_dir;

	if (renameat(dir, LOG_PREPARED, dir, LOG_WRITTEN) < 0)
		return error_errno(err, "rename " LOG_PREPARED);
	return json_array_size(bases) ? bases_advance(dir, bases, err) : 0;
}

/* Puts all files in place and marks the first log, or else rolls back. */
static int write_all(const struct directory_commit *all, size_t count, const char *label,
		     struct error *err)
{
	int first = all->transaction->session_dir;
	struct error later;
	size_t done = 0;

	while (done < count && run_logged(&all[done], all->transaction->id, label, err) == 0)
		done++;
	if (done == count && mark_written(all, err) == 0)
		return 0;
	renameat(first, LOG_WRITTEN, first, LOG_PREPARED);
	array_foreach(const struct directory_commit, one, all, count)
		if (one->jail_edit->needs_recovery &&
		    transaction_roll_back(one->transaction, &later) == 0)
			remove_log(one->jail_edit);
	return -1;
}

/* No log is removed until all are marked. After a failure, the next command does the rest. */
static int finish_all(const struct directory_commit *all, size_t count, const char *label,
		      struct error *err)
{
	for (size_t i = 0; i < count; i++)
		all[i].jail_edit->is_written = true;
	for (size_t i = 1; i < count; i++)
		if (mark_written(&all[i], err) < 0)
			return -1;
	array_foreach(const struct directory_commit, one, all, count)
		if (finish(one->jail_edit, one->transaction, one->pending, label, err) < 0)
			return -1;
	return 0;
}

int jail_edit_commit_all(const struct directory_commit *all, size_t count, const char *label,
			 struct error *err)
{
	sigset_t interrupts, before;
	int result;

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++)
		if (prepare(&all[i], err) < 0)
			return -1;
	/* A running jail would otherwise lack files from a Ctrl-C until the next command. */
	sigemptyset(&interrupts);
	sigaddset(&interrupts, SIGINT);
	sigaddset(&interrupts, SIGHUP);
	sigaddset(&interrupts, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &interrupts, &before);
	result = write_all(all, count, label, err) < 0 ? -1 : finish_all(all, count, label, err);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}

int jail_edit_commit(struct jail_edit *self, struct transaction *transaction,
		     struct pending_checkpoint *pending, const char *label, struct error *err)
{
	const struct directory_commit one = { self, transaction, pending };

	return jail_edit_commit_all(&one, 1, label, err);
}

/* Returns the group of a directory's log, to free, or NULL. */
static char *read_group(const struct session *directory, const char *name)
{
	struct error unused;
	scoped_json *log = json_read(directory->dir, name, &unused);

	return field_bytes(log, "group");
}

/* Marks each log whose group has a marked one. It comes before any of them is removed. */
static int mark_groups(const struct session *whole, struct error *err)
{
	scoped_strlist written = { 0 };

	session_foreach_directory(each, whole) {
		char *group = read_group(each, LOG_WRITTEN);

		if (group)
			strlist_adopt(&written, group);
	}
	session_foreach_directory(each, whole) {
		scoped_free char *group = written.count ? read_group(each, LOG_PREPARED) : NULL;

		if (group && strlist_has(&written, group) &&
		    renameat(each->dir, LOG_PREPARED, each->dir, LOG_WRITTEN) < 0)
			return error_errno(err, "rename " LOG_PREPARED);
	}
	return 0;
}

/* A kill can come between a checkpoint's line in the workspace's log and its event. */
static int record_missing_checkpoints(const struct jail_edit *self, struct error *err)
{
	const struct session *session = self->jail_fs->session;
	scoped_journal_walk walk = journal_walk(session_whole(session)->dir, err);
	scoped_table recorded = { 0 };
	scoped_checkpoints all = { 0 };

	if (checkpoints_read(&all, session_whole(session), err) < 0)
		return -1;
	while (journal_next(&walk))
		if (walk.event->type == EVENT_CHECKPOINT)
			table_put(&recorded, NUMBER_KEY(walk.event->checkpoint.id), NULL);
	for (size_t id = self->logged_from + 1; id <= all.count; id++) {
		const struct journal_event event = {
			.type = EVENT_CHECKPOINT,
			.checkpoint = { .id = (int64_t)id, .command_line = LABEL_LATEST }
		};

		if (!table_has(&recorded, NUMBER_KEY(id)) &&
		    self->jail_fs->recorder(session, &event, err) < 0)
			return -1;
	}
	return 0;
}

int jail_edit_recover(const struct jail_fs *jail_fs, const char **outcome, struct error *err)
{
	const struct session *session = jail_fs->session;
	scoped_overlay overlay = OVERLAY_INIT;
	scoped_jail_edit self = { 0 };
	scoped_transaction transaction = { 0 };
	scoped_pending_checkpoint pending = { 0 };
	scoped_event *event = NULL;
	scoped_json *log = NULL;
	const json_t *bases;
	bool is_written;

	if (lock_and_read(&self, jail_fs, &overlay, err) < 0)
		return -1;
	if (!jail_edit_has_log(session))
		return 0;
	if (mark_groups(session_whole(session), err) < 0)
		return -1;
	is_written = file_exists(session->dir, LOG_WRITTEN);
	log = json_read(session->dir, is_written ? LOG_WRITTEN : LOG_PREPARED, err);
	if (!log || overlay_open(&overlay, session, err) < 0)
		return -1;
	self.has_log = self.needs_recovery = true;
	self.logged_from = (size_t)field_number(log, "checkpoints");
	if (record_missing_checkpoints(&self, err) < 0)
		return -1;
	transaction_init(&transaction, jail_fs->view, session->dir);
	if (json_object_get(log, "steps"))
		transaction_from_json(&transaction, log);
	bases = json_object_get(log, "bases");
	if (is_written ? json_array_size(bases) && bases_advance(session->dir, bases, err) < 0
		       : transaction_roll_back(&transaction, err) < 0)
		return -1;
	if (is_written && json_object_get(log, "event")) {
		event = journal_event_from_json(field_text(log, "type"),
						json_object_get(log, "event"));
		self.event = event;
	}
	for (size_t i = 0; i < transaction.count; i++)
		if (file_state_has_content(&transaction.steps[i]->before) ||
		    file_state_has_content(&transaction.steps[i]->after))
			pending_checkpoint_add(&pending, transaction.steps[i]->path);
	*outcome = is_written ? "finished" : "rolled back";
	return finish(&self, &transaction, &pending,
		      is_written ? field_text(log, "label") : LABEL_LATEST, err);
}
