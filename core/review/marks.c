#include "core/review/marks.h"

#include <fcntl.h>
#include <sys/file.h>

#include "core/review/flags.h"
#include "core/util/progress.h"

#define MARKS_LOCK "marks.lock"

static const struct session *session_of(const struct marks *marks)
{
	return marks->rejections.review->overlay.session;
}

int marks_lock(const struct session *session, struct error *err)
{
	scoped_fd int fd =
		openat(session->dir, MARKS_LOCK, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd < 0 || progress_flock(fd, PROGRESS_WAITING "another review") < 0
		       ? error_errno(err, "lock %s/" MARKS_LOCK, session->path)
		       : take_fd(&fd);
}

/* Takes ownership of one letter for each line, and returns them in the form of hunk.marks. */
static const char *put_letters(struct table *table, const char *id, char *letters)
{
	if (!letters[strspn(letters, (char[]){ *letters, '\0' })])
		letters[1] = '\0';
	free(table_remove(table, id));
	if (text_equal(letters, "-")) {
		free(letters);
		return NULL;
	}
	table_put(table, id, letters);
	return letters;
}

static size_t line_count(const struct hunk *hunk)
{
	return MAX(hunk->added + hunk->removed, 1);
}

static void set_rewritten(struct marks *marks, struct hunk *hunk, bool is_rewritten)
{
	hunk->is_rewritten = is_rewritten;
	if (is_rewritten)
		table_put(&marks->rewritten, hunk->id, NULL);
	else
		table_remove(&marks->rewritten, hunk->id);
}

static void attach_hunk(struct marks *marks, struct hunk *hunk, const struct match *match)
{
	const char *accepted = table_get(&marks->accepted, hunk->id);
	const bool *is_rejected =
		hunk->kind == HUNK_TEXT
			? match->is_rejected + match->places[hunk->first_edit].first_line
			: &match->kinds[hunk->kind];
	char *letters = xcalloc(line_count(hunk) + 1, 1);

	hunk->marks = accepted && (!accepted[1] || strlen(accepted) == line_count(hunk)) ? accepted
											 : NULL;
	for (size_t i = 0; i < line_count(hunk); i++)
		letters[i] = (char)(is_rejected[i] ? 'n' : hunk_mark(hunk, i));
	hunk->marks = put_letters(&marks->attached, hunk->id, letters);
	set_rewritten(marks, hunk,
		      !table_has(&marks->edited, hunk->id) &&
			      rejections_are_inherited(&marks->rejections, match, hunk));
}

static void set_suspect(struct change *change, bool is_suspect)
{
	change->flags &= ~(unsigned int)FLAG_AFTER_REJECTION;
	change->flags |= is_suspect ? FLAG_AFTER_REJECTION : 0;
}

/* Returns 1 if the change has to be opened first, like rejections_find. */
static int attach_without_opening(struct marks *marks, struct change *change, struct error *err)
{
	scoped_match match = { 0 };
	int result;

	match_init(&match, change);
	result = rejections_find(&marks->rejections, &match, OF_REVIEW, err);
	set_suspect(change, match.is_suspect);
	for (size_t i = 0; i < change->hunk_count; i++)
		attach_hunk(marks, &change->hunks[i], &match);
	return result;
}

void marks_restore(const struct marks *marks, struct change *change)
{
	array_foreach(struct hunk, hunk, change->hunks, change->hunk_count) {
		hunk->marks = table_get(&marks->attached, hunk->id);
		hunk->is_rewritten = table_has(&marks->rewritten, hunk->id);
	}
}

/* A closed change gets the marks of those hunks that it has in common with its open copy. */
static int attach_through_copy(struct marks *marks, struct change *change, struct change *copy,
			       struct error *err)
{
	int result = change_open_copy(copy, change, &marks->rejections.review->overlay, err) < 0
			     ? -1
			     : attach_without_opening(marks, copy, err);

	marks_restore(marks, change);
	set_suspect(change, copy->flags & FLAG_AFTER_REJECTION);
	return MIN(result, 0);
}

int marks_attach(struct marks *marks, struct change *change, struct error *err)
{
	scoped_change copy = { 0 };
	int result = attach_without_opening(marks, change, err);

	return result > 0 ? attach_through_copy(marks, change, &copy, err) : result;
}

/* An error is ignored, because a change that cannot be read cannot be applied either. */
static void inspect_if_unknown(struct marks *marks, struct change *change)
{
	struct error unreadable;

	if (change->known || change->ignored)
		return;
	if (review_inspect(marks->rejections.review, change, &unreadable) == 0)
		marks_attach(marks, change, &unreadable);
	change_close(change);
}

int marks_attach_all(struct marks *marks, struct error *err)
{
	const struct review *review = marks->rejections.review;

	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];

		progress_report("comparing files", i, review->count);
		if (change->known && marks_attach(marks, change, err) < 0)
			return -1;
		inspect_if_unknown(marks, change);
	}
	return 0;
}

int marks_reject_other(struct marks *marks, struct change *change, enum change_origin origin,
		       const char **path, struct error *err)
{
	scoped_change copy = { 0 };
	scoped_match match = { 0 };

	if (origin == OF_COMMIT &&
	    change_open_copy(&copy, change, &marks->rejections.review->overlay, err) < 0)
		return -1;
	match_init(&match, origin == OF_COMMIT ? &copy : change);
	if (rejections_find(&marks->rejections, &match, origin, err) < 0)
		return -1;
	set_suspect(change, match.is_suspect && !match.found);
	*path = match.found ? match.found->path : NULL;
	return match.found != NULL;
}

static void note_acceptance(struct marks *marks, const char *id, const char *letters)
{
	char *accepted = xstrdup(letters ? letters : "-");

	for (char *at = accepted; (at = strchr(at, 'n'));)
		*at = '-';
	put_letters(&marks->accepted, id, accepted);
	marks->unsaved = true;
}

void marks_set(struct marks *marks, struct hunk *hunk, size_t first, size_t count, char mark)
{
	char *letters = xcalloc(line_count(hunk) + 1, 1);
	bool is_edited = false;

	for (size_t i = 0; i < line_count(hunk); i++) {
		letters[i] = (char)(i >= first && i - first < count ? mark : hunk_mark(hunk, i));
		is_edited |= (letters[i] == 'n') != (hunk_mark(hunk, i) == 'n');
	}
	if (is_edited || mark == 'n')
		table_put(&marks->edited, hunk->id, NULL);
	if (is_edited && mark != 'n')
		table_put(&marks->released, hunk->id, NULL);
	hunk->marks = put_letters(&marks->attached, hunk->id, letters);
	note_acceptance(marks, hunk->id, hunk->marks);
	if (table_has(&marks->edited, hunk->id))
		set_rewritten(marks, hunk, false);
}

static int add_rejection(struct marks *marks, const struct change *change, struct error *err)
{
	struct rejection *rejection;

	if (rejection_new(&rejection, change, session_of(marks)->dir, err) < 0)
		return -1;
	rejection_free(table_put(&marks->new_rejections, change->path, rejection));
	marks->unsaved = true;
	return 0;
}

static int add_rejection_from_copy(struct marks *marks, struct change *change, struct error *err)
{
	scoped_change copy = { 0 };

	return attach_through_copy(marks, change, &copy, err) < 0
		       ? -1
		       : add_rejection(marks, &copy, err);
}

int marks_record(struct marks *marks, struct change *change, struct error *err)
{
	/*
	 * A renamed file needs its own rejection, because after an export nothing else links its
	 * two names.
	 */
	bool is_new = change_has_rejection(change) &&
		      !table_has(&marks->rejections.by_path, change->path);

	for (size_t i = 0; i < change->hunk_count && !is_new; i++)
		is_new = table_has(&marks->edited, change->hunks[i].id);
	if (!is_new)
		return 0;
	if (!change_has_rejection(change) || change->whole || change_is_open(change))
		return add_rejection(marks, change, err);
	return add_rejection_from_copy(marks, change, err);
}

void marks_clear_path(struct marks *marks, const char *path)
{
	strlist_add(&marks->cleared, path);
	marks->unsaved = true;
}

/*
 * A dropped part may also cover lines that moved to another file, which then needs its own
 * rejection.
 */
static int prepare_other_changes(struct marks *marks, bool drops, struct error *err)
{
	const struct review *review = marks->rejections.review;

	array_foreach(struct change, change, review->changes, review->count) {
		if (table_has(&marks->new_rejections, change->path))
			continue;
		inspect_if_unknown(marks, change);
		if (drops && change_has_rejection(change) &&
		    !rejections_find_same(&marks->rejections, change) &&
		    add_rejection_from_copy(marks, change, err) < 0)
			return -1;
	}
	return 0;
}

static void forget_edits(struct marks *marks)
{
	table_foreach(entry, &marks->new_rejections)
		rejection_free(entry->value);
	table_free(&marks->new_rejections, NULL);
	table_free(&marks->edited, NULL);
	table_free(&marks->released, NULL);
	strlist_free(&marks->cleared);
}

int marks_update_rejections(struct marks *marks, struct error *err)
{
	bool drops = marks->released.count || marks->cleared.count;

	if (!drops && !marks->new_rejections.count)
		return 0;
	if (prepare_other_changes(marks, drops, err) < 0)
		return -1;
	rejections_update(&marks->rejections, &marks->released, &marks->cleared,
			  &marks->new_rejections);
	forget_edits(marks);
	return 0;
}

int marks_save(struct marks *marks, struct error *err)
{
	scoped_json *file = json_pack("{s{}}", "hunks");

	if (!marks->unsaved)
		return 0;
	if (marks_update_rejections(marks, err) < 0)
		return -1;
	table_foreach(entry, &marks->accepted)
		field_set_text(json_object_get(file, "hunks"), entry->key, entry->value);
	rejections_write(&marks->rejections, file);
	if (json_save(session_of(marks)->dir, MARKS_FILE, file, err) < 0)
		return -1;
	marks->unsaved = false;
	return file_state_stat(&marks->file, session_of(marks)->dir, MARKS_FILE, err);
}

/* Format 1 stored rejections by hunk id, together with the acceptances. */
static int convert_rejected_ids(struct marks *marks, const struct strlist *ids, struct error *err)
{
	const struct review *review = marks->rejections.review;

	for (size_t i = 0; i < review->count; i++)
		if (add_rejection_from_copy(marks, &review->changes[i], err) < 0)
			return -1;
	for (size_t i = 0; i < ids->count; i++)
		note_acceptance(marks, ids->items[i], table_get(&marks->accepted, ids->items[i]));
	return marks_update_rejections(marks, err);
}

static int add_packed(void *file, const json_t *rejection, struct error *err UNUSED)
{
	return json_array_append_new(field_child(file, "rejections", json_array),
				     json_deep_copy(rejection));
}

static int read_file(json_t **file, struct file_state *state, const struct session *session,
		     struct error *err)
{
	if (file_state_stat(state, session->dir, MARKS_FILE, err) < 0)
		return -1;
	if (state->kind != KIND_ABSENT)
		return (*file = json_read(session->dir, MARKS_FILE, err)) ? 0 : -1;
	*file = json_object();
	return session->pack ? json_log_read(session->dir, PACKED_REJECTIONS_LOG, NULL, add_packed,
					     *file, err)
			     : 0;
}

int marks_restore_rejections(const struct session *session, json_t *rejections, struct error *err)
{
	scoped_json *file = NULL;
	struct file_state state;

	if (!json_array_size(rejections))
		return 0;
	if (read_file(&file, &state, session, err) < 0)
		return -1;
	json_array_extend(field_child(file, "rejections", json_array), rejections);
	return json_save(session->dir, MARKS_FILE, file, err);
}

int marks_open(struct marks *marks, struct review *review, struct error *err)
{
	const struct session *session = review->overlay.session;
	scoped_strlist rejected_ids = { 0 };
	scoped_json *file = NULL;
	struct file_state state = { 0 };
	const char *id;
	json_t *value;

	rejections_use(&marks->rejections, review);
	if (read_file(&file, &state, session, err) < 0 ||
	    rejections_read(&marks->rejections, file, err) < 0)
		return session->pack && state.kind == KIND_ABSENT
			       ? error_wrap(err, "the pack's rejections are refused")
			       : error_hint(err, "to forget all marks, delete %s/" MARKS_FILE,
					    session->path);
	json_object_foreach(json_object_get(file, "hunks"), id, value) {
		if (!json_string_length(value) || !*json_string_value(value))
			continue;
		free(table_put(&marks->accepted, id, xstrdup(json_string_value(value))));
		if (strchr(json_string_value(value), 'n'))
			strlist_add(&rejected_ids, id);
	}
	if (rejected_ids.count && !review->is_past &&
	    convert_rejected_ids(marks, &rejected_ids, err) < 0)
		return -1;
	marks->file = state;
	marks->is_read = true;
	return 0;
}

int marks_open_packed(struct marks *marks, struct review *review, struct error *err)
{
	scoped_json *file = json_object();

	rejections_use(&marks->rejections, review);
	return json_log_read(review->overlay.session->dir, PACKED_REJECTIONS_LOG, NULL, add_packed,
			     file, err) < 0
		       ? -1
		       : rejections_read(&marks->rejections, file, err);
}

int marks_open_beside(struct marks *marks, const struct session *session, struct error *err)
{
	return review_open(&marks->own_review, session, err) < 0
		       ? -1
		       : marks_open(marks, marks->own_review, err);
}

int marks_refresh(struct marks *marks, struct review *review, struct error *err)
{
	struct file_state now;
	bool is_current =
		marks->is_read &&
		file_state_stat(&now, review->overlay.session->dir, MARKS_FILE, err) == 0 &&
		file_state_untouched(&now, &marks->file);
	int result = 0;

	if (is_current && marks->rejections.review == review)
		return 0;
	marks_detach(review);
	if (is_current) {
		rejections_use(&marks->rejections, review);
	} else {
		marks_free(marks);
		if (marks_open(marks, review, err) < 0) {
			marks_detach(review);
			marks_free(marks);
			rejections_use(&marks->rejections, review);
			return -1;
		}
	}
	for (size_t i = 0; i < review->count; i++)
		if (marks_attach(marks, &review->changes[i], err) < 0)
			result = -1;
	return result;
}

void marks_detach(const struct review *review)
{
	for (size_t i = 0; i < review->count; i++)
		for (size_t j = 0; j < review->changes[i].hunk_count; j++)
			review->changes[i].hunks[j].marks = NULL;
}

void marks_free(struct marks *marks)
{
	forget_edits(marks);
	table_free(&marks->accepted, free);
	table_free(&marks->attached, free);
	table_free(&marks->rewritten, NULL);
	rejections_free(&marks->rejections);
	review_free(marks->own_review);
	*marks = (struct marks){ 0 };
}
