#include "core/review/looks.h"

#include "core/util/file.h"
#include "core/util/progress.h"

/* With more unseen withdrawals than this, the older look is kept, which still yields them. */
#define WITHDRAWALS_MAX 10000

struct looked_file {
	json_t *look;	       /* As it was first read, or NULL. */
	struct digest version; /* The rest is about this version of the change. */
	struct news news;
	bool *is_viewed; /* Like news.is_new. */
	size_t viewed_count;
	struct table viewed_withdrawals;
	bool is_all_viewed, is_unsaved;
};

static struct digest name_of(const char *path)
{
	return hash_bytes(path, strlen(path));
}

static json_t *read_named(const struct looks *looks, const char *name)
{
	scoped_free char *file = xasprintf(LOOKS_DIRECTORY "/%s", name);
	struct error unreadable;

	return json_read(looks->review->overlay.session->dir, file, &unreadable);
}

/* A file that was renamed since the look still has it under its old path. */
static json_t *read_look(const struct looks *looks, const struct change *change)
{
	json_t *look = read_named(looks, name_of(change->path).hex);

	return look || !change->from ? look : read_named(looks, name_of(change->from).hex);
}

static struct digest version_of(const struct change *change)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, change->from);
	hasher_add_text(hasher, change->old.state.digest.hex);
	hasher_add_text(hasher, change->new.state.digest.hex);
	hasher_add(hasher, &change->old.state.kind, sizeof(change->old.state.kind));
	hasher_add(hasher, &change->new.state.kind, sizeof(change->new.state.kind));
	hasher_add(hasher, &change->hunk_count, sizeof(change->hunk_count));
	return hasher_finish(hasher);
}

static void forget_version(struct looked_file *file)
{
	news_free(&file->news);
	free(file->is_viewed);
	table_free(&file->viewed_withdrawals, NULL);
	*file = (struct looked_file){ .look = file->look };
}

static struct looked_file *file_of(struct looks *looks, const struct change *change)
{
	struct looked_file *file = table_get(&looks->files, change->path);
	struct digest version = version_of(change);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->look = read_look(looks, change);
		table_put(&looks->files, change->path, file);
	}
	if (!text_equal(file->version.hex, version.hex)) {
		forget_version(file);
		file->version = version;
		news_find(&file->news, file->look, change, &looks->review->overlay);
		file->is_viewed = xcalloc(file->news.line_count + 1, sizeof(bool));
	}
	return file;
}

const struct news *looks_compare(struct looks *looks, const struct change *change)
{
	return &file_of(looks, change)->news;
}

/* If the user's own edit started from the version that they saw, the jail took nothing back. */
static bool was_edited_by_user(const struct overlay *overlay, const char *path,
			       const struct file_state *seen)
{
	const struct base_history *history = overlay_history(overlay, path);

	for (size_t i = 0; history && i < history->user_edit_count; i++)
		if (file_state_same(&history->user_edits[i].before.state, seen))
			return true;
	return false;
}

/* Makes a change without hunks, since the jail's file is the base. */
static bool open_unchanged(struct change *change, const struct overlay *overlay, const json_t *look)
{
	const struct file_state seen = file_state_from_json(json_object_get(look, "new"));
	struct base base = overlay_base(overlay, change->path);
	struct error err;

	if (was_edited_by_user(overlay, change->path, &seen))
		return false;
	if (file_state_has_content(&base.state)) {
		if (overlay_hash_base(overlay, change->path, &base, &err) < 0)
			return false;
		change->old = (struct side){ base.state, .source = side_source_of(&base) };
		change->new = change->old;
	}
	/* After an export, the base is what the user saw. */
	return (!file_state_same_content(&seen, &base.state) ||
		json_object_get(look, "withdrawals")) &&
	       change_open(change, overlay, &err) == 0;
}

void looks_list_withdrawn(struct looks *looks, struct change **out, size_t *count)
{
	const struct review *review = looks->review;
	scoped_strlist names = { 0 };
	scoped_table skipped = { 0 };

	file_list(review->overlay.session->dir, LOOKS_DIRECTORY, &names);
	table_foreach(entry, &looks->files)
		if (((const struct looked_file *)entry->value)->look)
			strlist_add(&names, name_of(entry->key).hex);
	array_foreach(const struct change, change, review->changes, review->count) {
		if (change->known && !change->hunk_count)
			continue;
		table_put(&skipped, name_of(change->path).hex, NULL);
		table_put(&skipped, name_of(change_old_path(change)).hex, NULL);
	}
	for (size_t i = 0; i < names.count; i++) {
		scoped_json *look = NULL;
		struct change change = { 0 };

		progress_report("comparing with your last look", i, names.count);
		if (!hash_is_digest(names.items[i]) || table_has(&skipped, names.items[i]))
			continue;
		table_put(&skipped, names.items[i], NULL);
		look = read_named(looks, names.items[i]);
		change.path = field_bytes(look, "path");
		if (change.path && table_has(&looks->files, change.path)) {
			const struct looked_file *file = table_get(&looks->files, change.path);

			json_decref(look);
			look = json_incref(file->look);
		}
		if (change.path && look && open_unchanged(&change, &review->overlay, look) &&
		    looks_compare(looks, &change)->withdrawal_count) {
			change_close(&change);
			*array_push(*out, *count) = change;
		} else {
			change_free(&change);
		}
	}
	changes_sort(*out, *count);
}

void looks_add_lines(struct looks *looks, const struct change *change, size_t hunk, size_t first,
		     size_t count)
{
	struct looked_file *file = file_of(looks, change);
	bool *is_viewed = file->is_viewed + file->news.hunks[hunk].first;
	size_t end = MAX(change->hunks[hunk].added + change->hunks[hunk].removed, 1);

	for (size_t i = first; i < end && i - first < count; i++) {
		file->is_unsaved |= !is_viewed[i];
		file->viewed_count += !is_viewed[i];
		is_viewed[i] = true;
	}
	file->is_all_viewed = file->viewed_count == file->news.line_count;
}

static char *key_of(const struct withdrawal *withdrawal)
{
	return xasprintf("%zu%c%s", withdrawal->line, withdrawal->sign, withdrawal->text);
}

void looks_add_withdrawal(struct looks *looks, const struct change *change,
			  const struct withdrawal *withdrawal)
{
	struct looked_file *file = file_of(looks, change);
	scoped_free char *key = key_of(withdrawal);

	file->is_unsaved |= !table_put(&file->viewed_withdrawals, key, file);
}

void looks_add_all(struct looks *looks, const struct change *change)
{
	struct looked_file *file = file_of(looks, change);

	memset(file->is_viewed, true, file->news.line_count);
	file->viewed_count = file->news.line_count;
	file->is_unsaved |= !file->is_all_viewed;
	file->is_all_viewed = true;
}

/* A rejection spreads to later lines by itself, so only one that was just made counts. */
void looks_add_marked(struct looks *looks, const struct change *change, const struct marks *marks)
{
	for (size_t i = 0; i < change->hunk_count; i++) {
		const struct hunk *hunk = &change->hunks[i];
		const char *counted = table_has(&marks->edited, hunk->id) ? "yn" : "y";

		for (size_t line = 0; hunk->marks && hunk->marks[line]; line++)
			if (is_one_of(hunk->marks[line], counted))
				looks_add_lines(looks, change, i, line,
						hunk->marks[1] ? 1 : SIZE_MAX);
	}
}

/* Whoever has seen a file's whole diff also knows what it no longer has. */
static void remove_viewed(struct news *news, const struct looked_file *file)
{
	size_t kept = 0;

	for (size_t i = 0; i < news->line_count; i++)
		news->is_new[i] &= !file->is_viewed[i];
	array_foreach(struct withdrawal, each, news->withdrawals, news->withdrawal_count) {
		scoped_free char *key = key_of(each);

		if (file->is_all_viewed || table_has(&file->viewed_withdrawals, key))
			free(each->text);
		else
			news->withdrawals[kept++] = *each;
	}
	news->withdrawal_count = kept;
}

/* If two clients save one path at the same moment, what one of them saw stays new. */
int looks_save(struct looks *looks, const struct change *change, struct error *err)
{
	const struct overlay *overlay = &looks->review->overlay;
	struct looked_file *file =
		table_has(&looks->files, change->path) ? file_of(looks, change) : NULL;
	scoped_json *stored = NULL, *look = NULL;
	scoped_news unseen = { 0 };
	scoped_fd int dir = -1;

	if (!file || !file->is_unsaved)
		return 0;
	file->is_unsaved = false;
	stored = read_look(looks, change);
	news_find(&unseen, stored, change, overlay);
	remove_viewed(&unseen, file);
	if (unseen.withdrawal_count > WITHDRAWALS_MAX)
		return 0;
	look = news_to_look(&unseen, change, overlay, err);
	if (!look) /* A file that has changed again is new in any case. */
		return err->code == EAGAIN ? 0 : error_wrap(err, "remember what you have seen");
	dir = file_make_dirs(overlay->session->dir, LOOKS_DIRECTORY, 0700);
	if (dir < 0)
		return error_errno(err, "make %s/" LOOKS_DIRECTORY, overlay->session->path);
	if (!json_equal(look, stored) && json_save(dir, name_of(change->path).hex, look, err) < 0)
		return error_wrap(err, "remember what you have seen");
	if (change->from && !review_find(looks->review, change->from))
		unlinkat(dir, name_of(change->from).hex, 0);
	return 0;
}

static void free_file(void *data)
{
	struct looked_file *file = data;

	forget_version(file);
	json_decref(file->look);
	free(file);
}

void looks_free(struct looks *looks)
{
	table_free(&looks->files, free_file);
}
