#include "core/review/provenance.h"

#include "core/workspace/text_diff.h"

#define HISTORY_MAX 64 /* Older changes are attributed to the oldest state that is kept. */

struct history {
	struct saved_file states[HISTORY_MAX + 1]; /* Newest first. They borrow their strings. */
	size_t count;
};

static void add_author(struct authors *authors, const struct saved_file *step)
{
	const struct author *author = &step->author;
	size_t kept = 0;

	for (size_t i = authors->count == HUNK_AUTHORS_MAX; i < authors->count; i++)
		if (authors->items[i].seq != author->seq ||
		    !text_equal(authors->items[i].line, author->line))
			authors->items[kept++] = authors->items[i];
	authors->items[kept] = *author;
	authors->count = kept + 1;
	authors->checkpoint = step->checkpoint;
}

/* Follows the renames by syncs and exports, since the lines may be older than the file's name. */
static void collect_renamed(struct history *history, const char *path, const struct bases *bases,
			    const struct checkpoints *checkpoints)
{
	const struct base_history *base;
	size_t known = 0;

	while (known < history->count && (base = bases_get(bases, path)) &&
	       (path = base->renamed_from)) {
		int64_t oldest = history->states[history->count - 1].checkpoint;

		known = history->count;
		for (const struct saved_file *file = table_get(&checkpoints->latest, path);
		     file && history->count < HISTORY_MAX; file = file->previous)
			if (file->checkpoint < oldest && file->after.kind != KIND_ABSENT)
				history->states[history->count++] = *file;
	}
}

/* `path` and `from` are those of the change, within the directory of these checkpoints. */
static void collect(struct history *history, const struct change *change, const char *path,
		    const char *from, const struct checkpoints *checkpoints,
		    const struct timeline *timeline)
{
	const struct saved_file *newest = table_get(&checkpoints->latest, path);
	const struct touched_file *touched = table_get(&timeline->file_index, change->path);
	const struct execution *writer = touched ? execution_author(touched->author) : NULL;

	/*
	 * A side stored as a blob may be from an earlier moment, so later checkpoints are skipped.
	 */
	while (change->new.source == IN_BLOBS && file_state_has_content(&change->new.state) &&
	       newest && !file_state_same(&newest->after, &change->new.state))
		newest = newest->previous;
	if (writer && !(newest && (file_state_same(&newest->after, &change->new.state) ||
				   file_state_untouched(&newest->after, &change->new.state))))
		history->states[history->count++] = (struct saved_file){
			.after = change->new.state,
			.author = { writer->seq, writer->line },
		};
	for (; newest && history->count < HISTORY_MAX; newest = newest->previous)
		history->states[history->count++] = *newest;
	/* A renamed file's lines may have been written under its old name. */
	for (newest = change->from ? table_get(&checkpoints->latest, from) : NULL;
	     newest && history->count < HISTORY_MAX; newest = newest->previous)
		if (newest->after.kind != KIND_ABSENT)
			history->states[history->count++] = *newest;
}

/* Hashes the edits that a text makes to the base within a hunk's lines. */
static struct digest hash_hunk_edits(const struct change *change, const struct hunk *hunk,
				     const struct text *text, const struct edits *edits,
				     bool *touched)
{
	const struct edit *first = &change->edits.items[hunk->first_edit];
	const struct edit *last = first + hunk->edit_count - 1;
	struct hasher *hasher = hasher_new();

	*touched = false;
	array_foreach(const struct edit, edit, edits->items, edits->count) {
		size_t length;
		const char *lines = text_lines(text, edit->new_start, edit->new_count, &length);

		if (edit->old_start > last->old_start + last->old_count ||
		    edit->old_start + edit->old_count < first->old_start)
			continue;
		hasher_add(hasher, (const size_t[]){ edit->old_start, edit->old_count },
			   2 * sizeof(size_t));
		hasher_add_field(hasher, lines, length);
		*touched = true;
	}
	return hasher_finish(hasher);
}

static int blame_lines(struct authors *authors, struct digest *hashes, const struct change *change,
		       const struct overlay *overlay, const struct saved_file *step,
		       struct error *err)
{
	bool current = file_state_same(&step->after, &change->new.state);
	const struct text *text = &change->new.text;
	scoped_edits edits = { 0 };
	scoped_text saved = { 0 };

	if (!current) {
		/*
		 * A deletion is skipped, so a file that is recreated is judged by its new content.
		 */
		if (!file_state_is_file(&step->after) || !file_state_is_saved(&step->after))
			return 0;

		text = &saved;
		if (overlay_read_base(&saved, overlay, change->path,
				      &(struct base){ .state = step->after }, err) < 0 ||
		    text_diff(&edits, &change->old.text, text, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < change->hunk_count; i++) {
		struct digest hash;
		bool touched;

		if (change->hunks[i].kind != HUNK_TEXT)
			continue;
		hash = hash_hunk_edits(change, &change->hunks[i], text,
				       current ? &change->edits : &edits, &touched);
		if (!touched)
			authors[i].count = 0;
		else if (!text_equal(hash.hex, hashes[i].hex))
			add_author(&authors[i], step);
		hashes[i] = hash;
	}
	return 0;
}

static void blame_other(struct authors *authors, const struct hunk *hunk,
			const struct history *history)
{
	for (size_t i = 0; i < history->count && !authors->count; i++) {
		const struct saved_file *step = &history->states[i];

		if (i + 1 == history->count || hunk->kind == HUNK_WHOLE ||
		    hunk->kind == HUNK_TEXT ||
		    (hunk->kind == HUNK_MODE ? step->after.kind != step[1].after.kind
					     : step->path && step->before.kind == KIND_ABSENT))
			add_author(authors, step);
	}
}

struct authors *provenance_of(const struct change *change, const struct overlay *overlay,
			      const struct all_checkpoints *all, const struct timeline *timeline,
			      struct error *err)
{
	const char *path = change->path, *from = change_old_path(change);
	const struct checkpoints *checkpoints =
		&all->of[overlay_holding(overlay, &path)->session->index];
	const struct bases *bases = &overlay_holding(overlay, &from)->bases;
	struct authors *authors = xcalloc(change->hunk_count + 1, sizeof(*authors));
	scoped_free struct digest *hashes = xcalloc(change->hunk_count + 1, sizeof(*hashes));
	scoped_free struct history *history = xcalloc(1, sizeof(*history));

	collect(history, change, path, from, checkpoints, timeline);
	collect_renamed(history, from, bases, checkpoints);
	for (size_t i = history->count; history->count > 1 && change->edits.count && i--;) {
		if (blame_lines(authors, hashes, change, overlay, &history->states[i], err) < 0) {
			free(authors);
			return NULL;
		}
	}
	for (size_t i = 0; i < change->hunk_count; i++)
		blame_other(&authors[i], &change->hunks[i], history);
	return authors;
}

static int by_path_then_age(const void *a, const void *b)
{
	const struct saved_file *left = *(struct saved_file *const *)a,
				*right = *(struct saved_file *const *)b;
	int order = strcmp(left->path, right->path);

	return order ? order : (int)(left->checkpoint - right->checkpoint);
}

static void add_changes(struct change **out, size_t *count, const struct session *directory,
			const struct checkpoints *checkpoints, int64_t seq)
{
	scoped_free const struct saved_file **files = NULL;
	size_t file_count = 0;

	for (size_t i = 0; i < checkpoints->count; i++) {
		for (size_t j = 0; j < checkpoints->items[i].count; j++) {
			const struct saved_file *file = &checkpoints->items[i].files[j];

			if (file->author.seq == seq && file_state_is_saved(&file->before) &&
			    file_state_is_saved(&file->after))
				*array_push(files, file_count) = file;
		}
	}
	array_sort(files, file_count, sizeof(struct saved_file *), by_path_then_age);
	for (size_t i = 0; i < file_count; i++) {
		if (!i || files[i]->previous != files[i - 1])
			*array_push(*out, *count) =
				(struct change){ .path = part_path(directory, files[i]->path),
						 .old.state = files[i]->before };
		(*out)[*count - 1].new.state = files[i]->after;
	}
}

void provenance_changes(struct change **out, size_t *count, const struct all_checkpoints *all,
			int64_t seq)
{
	session_foreach_directory(each, all->session)
		add_changes(out, count, each, &all->of[each->index], seq);
}
