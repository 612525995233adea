#include "core/review/commit_attempt.h"

#include "core/event/journal.h"
#include "core/store/pending_exports.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define ATTEMPT "commit-attempt.json"

struct outcome {
	const struct session *session;
	json_t *attempt, *export;
	struct commit_record record;
	struct repo repo;
	struct repo_state now;
	struct table by_hooks; /* The difference between the planned tree and the commit. */
};

static void outcome_free(struct outcome *self)
{
	json_decref(self->attempt);
	json_decref(self->export);
	commit_record_free(&self->record);
	repo_free(&self->repo);
	repo_state_free(&self->now);
	table_free(&self->by_hooks, free);
}

const struct session *commit_directory(const struct session *session, const json_t *export)
{
	for (size_t i = 0; i < session->part_count; i++)
		if (apply_log_section(export, session->parts[i]))
			return session->parts[i];
	return session;
}

char *commit_scratch_path(const struct session *directory, const char *name)
{
	const struct session *session = session_whole(directory);
	scoped_free char *exports = file_read_link(AT_FDCWD, FD_PATH(session->exports));

	mkdirat(session->exports, COMMIT_DIRECTORY, 0700);
	return xasprintf("%s/" COMMIT_DIRECTORY "/%s", exports ? exports : session->path, name);
}

char *commit_workspace_path(const struct session *session, const char *top, const char *path)
{
	scoped_free char *absolute = path_join(top, path);

	return xstrdup_or_null(path_beneath(absolute, session->workspace));
}

int commit_attempt_begin(const struct session *session, const struct commit_attempt *attempt,
			 struct error *err)
{
	scoped_json *json = json_object();

	field_set_text(json, "parent", attempt->parent);
	field_set_text(json, "tree", attempt->tree);
	field_set_list(json, "uncommitted", &attempt->uncommitted);
	field_set_list(json, "untouched", &attempt->untouched);
	if (apply_log_add_pending(session, err) < 0)
		return -1;
	pending_exports_set_written(session);
	return apply_log_save(session, ATTEMPT, json, err);
}

/* Sets the record's commit, if git made one. A hook may have removed the trailer. */
static int find_commit(struct outcome *self, bool git_succeeded, struct error *err)
{
	char *parent = (char *)field_text(self->attempt, "parent");
	const struct strlist known = { &parent, 1 };
	scoped_free char *trailer = xasprintf("--grep=%s", self->record.journal);
	scoped_strlist lines = { 0 }, ids = { 0 };

	if (repo_read_head(&self->now, &self->repo, err) < 0 ||
	    repo_list_commits(&lines, &self->repo, GIT("--parents", "-1", trailer), self->now.head,
			      &known, err) < 0 ||
	    (!lines.count && git_succeeded &&
	     repo_list_commits(&lines, &self->repo, GIT("--parents", "-1"), self->now.head, &known,
			       err) < 0))
		return -1;
	if (!lines.count)
		return 0;
	strlist_split(&ids, lines.items[0], " ");
	free(self->record.id);
	free(self->record.parent);
	free(self->record.branch);
	self->record.id = xstrdup(ids.items[0]);
	self->record.parent = xstrdup(ids.count > 1 ? ids.items[1] : "");
	self->record.branch = xstrdup(self->now.branch);
	return 1;
}

static bool is_listed(const struct table *listed, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		scoped_free char *directory = xstrndup(path, (size_t)(slash - path) + 1);

		if (table_has(listed, directory))
			return true;
	}
	return table_has(listed, path);
}

/*
 * Returns 1 if the hooks staged none of the user's work. An exported file that has such work may
 * still be formatted, as lint-staged does it: that leaves the user's edits out of the commit.
 */
static int check_hooks_changes(const struct outcome *self, struct error *err)
{
	scoped_free char *scratch = commit_scratch_path(self->session, "files");
	scoped_strlist paths = { 0 }, suspects = { 0 };
	scoped_owning_table committed = { 0 }, working = { 0 };
	scoped_table uncommitted = { 0 };

	field_list(self->attempt, "uncommitted", &paths);
	for (size_t i = 0; i < paths.count; i++)
		table_put(&uncommitted, paths.items[i], NULL);
	table_foreach(item, &self->by_hooks) {
		if (is_listed(&uncommitted, item->key))
			strlist_add(&suspects, item->key);
		entries_put(&committed, item->key,
			    ((const struct tree_change *)item->value)->after);
	}
	strlist_sort(&suspects);
	if (entries_of_files(&working, &self->repo, &suspects, &committed, scratch, err) < 0)
		return -1;
	for (size_t i = 0; i < suspects.count; i++) {
		const char *path = suspects.items[i];

		if (table_has(&self->record.before, path) &&
		    !text_equal(entries_get(&working, path), entries_get(&committed, path)))
			continue;
		error_set(err,
			  "a hook staged your own uncommitted work in %s, so the commit was taken "
			  "back; stash that work, or add --hooks skip",
			  path);
		return 0;
	}
	return 1;
}

/* Returns 1 if the commit may stay, or 0 with the reason. */
static int check_commit(struct outcome *self, struct error *err)
{
	if (!text_equal(self->record.parent, field_text(self->attempt, "parent"))) {
		error_set(err, "HEAD moved while git was starting, so the commit was taken back");
		return 0;
	}
	return repo_diff(&self->by_hooks, &self->repo, field_text(self->attempt, "tree"),
			 self->record.id, err) < 0
		       ? -1
		       : check_hooks_changes(self, err);
}

/* A file that a hook formatted becomes the export's result, or else an undo would refuse it. */
static int adopt_formatted(const struct outcome *self, struct error *err)
{
	const struct session *directory = commit_directory(self->session, self->export);
	const json_t *section = apply_log_section(self->export, directory);
	scoped_fd int workspace = apply_log_open_root(directory, section, err);
	scoped_strlist untouched = { 0 };
	scoped_table formatted = { 0 };
	json_t *step;
	size_t index;

	field_list(self->attempt, "untouched", &untouched);
	for (size_t i = 0; i < untouched.count; i++) {
		scoped_free char *path =
			commit_workspace_path(directory, self->record.top, untouched.items[i]);

		if (path && table_has(&self->by_hooks, untouched.items[i]))
			table_put(&formatted, path, NULL);
	}
	json_array_foreach(json_object_get(section, "steps"), index, step) {
		scoped_free char *path = field_bytes_or_empty(step, "path");
		struct file_state now;

		if (!table_has(&formatted, path))
			continue;
		if (file_state_store(&now, workspace, path, directory->dir, err) < 0)
			return -1;
		json_object_set_new(step, "after", file_state_to_json(&now));
	}
	return 0;
}

static int record_commit(const struct outcome *self, recorder_fn *recorder, struct error *err)
{
	const struct session *session = self->session;
	scoped_event *applied = apply_log_event(self->export);
	const struct journal_event event = { EVENT_APPLY,
					     .export = { .number = applied->export.number,
							 .paths = applied->export.paths,
							 .commit = self->record.id } };
	scoped_journal_walk walk = journal_walk(session->dir, err);
	bool is_recorded = false;

	commit_record_write(&self->record, self->export, session->workspace);
	if (adopt_formatted(self, err) < 0 || apply_log_update(session, self->export, err) < 0)
		return -1;
	/* After a kill, the journal may have it already. An undone commit can be made again. */
	while (journal_step(&walk))
		if ((walk.event->type == EVENT_APPLY || walk.event->type == EVENT_UNDO) &&
		    text_equal(walk.event->export.commit, self->record.id))
			is_recorded = walk.event->type == EVENT_APPLY;
	return is_recorded ? 0 : recorder(session, &event, err);
}

static int keep_commit(const struct outcome *self, recorder_fn *recorder, struct strlist *notices,
		       struct error *err)
{
	const struct commit_record *record = &self->record;
	scoped_owning_table changes = { 0 };
	scoped_strlist overlaps = { 0 };

	if (repo_diff(&changes, &self->repo, record->parent, record->id, err) < 0 ||
	    index_follow(&self->repo, &changes, &record->moves, false, &overlaps, err) < 0 ||
	    record_commit(self, recorder, err) < 0)
		return error_wrap(err,
				  "the commit %.10s was made, and the next fumehood command will "
				  "finish updating git's index for it",
				  record->id);
	table_foreach(item, &self->by_hooks)
		strlist_adopt(notices, xasprintf("a hook changed %s in the commit", item->key));
	for (size_t i = 0; i < overlaps.count; i++)
		strlist_adopt(notices,
			      xasprintf("what you staged in %s overlaps the commit, and is staged "
					"as it was; check 'git diff --cached'",
					overlaps.items[i]));
	strlist_sort(notices);
	return 1;
}

int commit_attempt_end(const struct session *session, bool git_succeeded, recorder_fn *recorder,
		       struct strlist *notices, struct error *err)
{
	scoped(outcome_free) struct outcome self = { .session = session };
	const struct commit_record *record = &self.record;
	struct error reason = { 0 };
	int result = 0;

	if (!(self.attempt = json_read(session->exports, ATTEMPT, err)) ||
	    !(self.export = apply_log_read(session, apply_log_last_number(session), err)))
		return -1;
	if (commit_record_read(&self.record, self.export, session->workspace)) {
		self.repo = repo_of_user(record->top, false);
		result = find_commit(&self, git_succeeded, &reason);
	}
	if (result > 0 && (result = check_commit(&self, &reason)) == 0) {
		/* With other commits on top of it, it can only be reported. */
		if (text_equal(self.now.head, record->id)) {
			result = commit_drop(&self.repo, record->branch, record->id, record->parent,
					     &reason);
		} else {
			strlist_add(notices, "the commit has more than was applied, and others are "
					     "on top of it; check 'git log -p'");
			result = 1;
		}
	}
	if (result > 0)
		result = keep_commit(&self, recorder, notices, &reason);
	*err = reason;
	if (result < 0)
		return -1;
	unlinkat(session->exports, ATTEMPT, 0);
	apply_log_forget_pending(session->key);
	return result;
}

enum recovery commit_attempt_recover(const struct session *session, recorder_fn *recorder,
				     struct error *err)
{
	scoped_strlist notices = { 0 };
	int result;

	if (!file_exists(session->exports, ATTEMPT))
		return apply_log_recover(session, recorder, err);
	result = commit_attempt_end(session, false, recorder, &notices, err);
	return result < 0 ? RECOVERY_FAILED : result ? RECOVERY_FINISHED : RECOVERY_UNCOMMITTED;
}
