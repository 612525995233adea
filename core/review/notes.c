#include "core/review/notes.h"

#include <ctype.h>

#include "core/review/quote.h"

#define DISTINCTIVE_LETTERS 4 /* A line with fewer letters and digits recurs in unrelated code. */
#define NOT_FOUND SIZE_MAX

const char *const note_state_names[] = { "unchanged", "changed", "applied", "gone", NULL };

/* Adds those lines of a quote that have one of the signs. */
static void split_quote(struct strlist *out, const char *quote, const char *signs)
{
	scoped_strlist all = { 0 };

	strlist_split(&all, quote, "\n");
	for (size_t i = 0; i < MIN(all.count, QUOTE_LINES_MAX); i++)
		if (is_one_of(*all.items[i], signs))
			strlist_add(out, all.items[i]);
}

static size_t distance(size_t a, size_t b)
{
	return MAX(a, b) - MIN(a, b);
}

/* Returns where the lines occur in a row, nearest to the expected line, or NOT_FOUND. */
static size_t find_run(const struct strlist *lines, const struct text *text, size_t expected)
{
	size_t best = NOT_FOUND;

	for (size_t at = 0; lines->count && at + lines->count <= text->count; at++) {
		size_t same = 0;

		while (same < lines->count &&
		       quote_line_matches(lines->items[same], text, at + same))
			same++;
		if (same == lines->count && distance(at, expected) < distance(best, expected))
			best = at;
	}
	return best;
}

static bool is_distinctive(const char *quoted)
{
	size_t letters = 0;

	for (; *quoted; quoted++)
		letters += *quoted & 0x80 || isalnum((unsigned char)*quoted);
	return letters >= DISTINCTIVE_LETTERS;
}

/* Counts the distinctive lines that a range of a text has. */
static size_t count_found(const struct strlist *lines, const struct text *text, size_t first,
			  size_t count)
{
	size_t found = 0;

	for (size_t i = 0; i < lines->count; i++) {
		size_t at = is_distinctive(lines->items[i]) ? 0 : count;

		while (at < count && !quote_line_matches(lines->items[i], text, first + at))
			at++;
		found += at < count;
	}
	return found;
}

/* One note's search for its hunk. */
struct search {
	const struct reviewer_note *source;
	struct placed_note *note;
	const struct note_event *about;
	struct edit place;
	struct strlist kept;	/* The quoted lines that the jail's file had. */
	struct strlist removed; /* Those that only the base had. */
	struct strlist context;
	const struct change *change; /* The review's change of the note's file, or NULL. */
};

/* An open copy of a change, with the hash of each hunk's content. */
struct opened {
	const struct change *original;
	struct change change;
	struct digest *contents;
};

static void opened_free(struct opened *self)
{
	change_free(&self->change);
	free(self->contents);
	*self = (struct opened){ 0 };
}

/* Returns false if the file cannot be read, which review reports by itself. */
static bool open_change(struct opened *self, const struct review *review,
			const struct change *change)
{
	struct error ignored;

	if (self->original == change)
		return self->contents != NULL;
	opened_free(self);
	self->original = change;
	if (change_open_copy(&self->change, change, &review->overlay, &ignored) < 0)
		return false;
	self->contents = xcalloc(self->change.hunk_count + 1, sizeof(*self->contents));
	for (size_t i = 0; i < self->change.hunk_count; i++)
		self->contents[i] = note_hash_content(&self->change, &self->change.hunks[i]);
	return true;
}

/* Counts the noted lines and the lines around them that a text hunk has, with its context. */
static size_t count_shared(const struct search *search, const struct change *change,
			   const struct hunk *hunk)
{
	const struct edit range = hunk_range(change, hunk);

	return count_found(&search->kept, &change->new.text, range.new_start, range.new_count) +
	       count_found(&search->removed, &change->old.text, range.old_start, range.old_count) +
	       count_found(&search->context, &change->old.text, range.old_start, range.old_count);
}

static size_t count_distinctive(const struct strlist *lines)
{
	size_t count = 0;

	for (size_t i = 0; i < lines->count; i++)
		count += is_distinctive(lines->items[i]);
	return count;
}

static bool has_same_base(const struct search *search, const struct change *change)
{
	return text_equal(search->about->base, change->old.state.digest.hex);
}

/* The number of base lines between a text hunk and the noted one. */
static size_t gap_to(const struct search *search, const struct change *change,
		     const struct hunk *hunk)
{
	const struct edit now = hunk_place(change, hunk), *then = &search->place;
	size_t start = MAX(now.old_start, then->old_start);

	return start -
	       MIN(start, MIN(now.old_start + now.old_count, then->old_start + then->old_count));
}

/* The same edit can occur in several places of a file, so the content alone does not identify it.
 */
static const struct hunk *find_same(const struct search *search, const struct opened *file)
{
	const struct change *change = &file->change;
	const struct hunk *best = NULL;
	size_t best_gap = SIZE_MAX;

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		size_t gap;
		struct edit range;

		if (text_equal(hunk->id, search->about->hunk))
			return hunk;
		if (!text_equal(file->contents[hunk - change->hunks].hex, search->about->content))
			continue;
		if (hunk->kind != HUNK_TEXT)
			return hunk;
		gap = gap_to(search, change, hunk);
		range = hunk_range(change, hunk);
		if (has_same_base(search, change)
			    ? gap > 0
			    : 2 * count_found(&search->context, &change->old.text, range.old_start,
					      range.old_count) <
				      count_distinctive(&search->context))
			continue;
		if (gap < best_gap) {
			best = hunk;
			best_gap = gap;
		}
	}
	return best;
}

/* While the base is the same, its line numbers tell the place. After that only the lines do. */
static const struct hunk *find_successor(const struct search *search, const struct change *change)
{
	const struct hunk *best = NULL;
	bool was_text = text_equal(search->about->kind, hunk_kind_names[HUNK_TEXT]);
	bool was_content = was_text || text_equal(search->about->kind, hunk_kind_names[HUNK_WHOLE]);
	size_t best_score = 0, wanted = count_distinctive(&search->kept) +
					count_distinctive(&search->removed) +
					count_distinctive(&search->context);

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		size_t score;

		if (hunk->kind != HUNK_TEXT || !was_text) {
			if (hunk->kind == HUNK_TEXT || hunk->kind == HUNK_WHOLE
				    ? was_content
				    : text_equal(search->about->kind, hunk_kind_names[hunk->kind]))
				return hunk;
			continue;
		}
		if (has_same_base(search, change) && gap_to(search, change, hunk) > HUNK_CONTEXT)
			continue;
		score = count_shared(search, change, hunk) + has_same_base(search, change);
		if (score > best_score && (has_same_base(search, change) ||
					   (change->hunk_count == 1 && !search->context.count) ||
					   2 * score >= MIN(wanted, 2UL * HUNK_CONTEXT))) {
			best = hunk;
			best_score = score;
		}
	}
	return best;
}

static bool is_applied(const struct search *search, const struct review *review)
{
	const struct note_event *about = search->about;
	const char *path = search->change ? change_old_path(search->change) : about->path;
	struct base base = overlay_base(&review->overlay, path);
	scoped_text text = { 0 };
	struct error ignored;

	if (!*about->content || (file_state_has_content(&base.state) &&
				 overlay_hash_base(&review->overlay, path, &base, &ignored) < 0))
		return false;
	if (!text_equal(about->kind, hunk_kind_names[HUNK_TEXT]))
		return text_equal(note_hash_outcome(about->kind, path, &base.state).hex,
				  about->content);
	if (text_equal(about->base, base.state.digest.hex) ||
	    overlay_read_base(&text, &review->overlay, path, &base, &ignored) <= 0)
		return false;
	return search->kept.count ? find_run(&search->kept, &text, 0) != NOT_FOUND
				  : find_run(&search->removed, &text, 0) == NOT_FOUND;
}

/* Moves a line as far as its hunk has moved, but not out of the text. */
static void shift(size_t *start, size_t *count, size_t from, size_t to, const struct text *text)
{
	*start = MIN(MAX(*start + to, from) - from, text->count);
	*count = MIN(*count, text->count - *start);
}

static void locate_lines(const struct search *search, const struct change *change,
			 const struct hunk *hunk)
{
	struct placed_note *note = search->note;
	struct edit *lines = &note->lines;
	const struct edit now = hunk_place(change, hunk);
	size_t found;

	note->has_same_lines = note->state == NOTE_UNCHANGED;
	*lines = now;
	if (!note_has_selection(search->about))
		return;
	*lines = note_span_to_edit(&search->about->lines);
	shift(&lines->old_start, &lines->old_count, search->place.old_start,
	      has_same_base(search, change) ? search->place.old_start : now.old_start,
	      &change->old.text);
	shift(&lines->new_start, &lines->new_count, search->place.new_start, now.new_start,
	      &change->new.text);
	if (note->has_same_lines)
		return;
	found = find_run(&search->kept, &change->new.text, lines->new_start);
	if (found != NOT_FOUND && count_distinctive(&search->kept)) {
		lines->new_count = MIN(note_span_to_edit(&search->about->lines).new_count,
				       change->new.text.count - found);
		lines->new_start = found;
		note->has_same_lines = true;
	}
}

static void place_note(const struct search *search, const struct review *review,
		       struct opened *file)
{
	struct placed_note *note = search->note;
	bool is_open = search->change && open_change(file, review, search->change);
	const struct hunk *hunk = is_open ? find_same(search, file) : NULL;

	if (hunk) {
		note->state = NOTE_UNCHANGED;
	} else if (review->is_past) {
		note->state = NOTE_GONE;
	} else if (is_applied(search, review)) {
		note->state = NOTE_APPLIED;
	} else if (search->change && (!is_open || !*search->about->kind)) {
		/* A note may have only the hunk's id. Then its place in the file is unknown. */
		note->state = is_open && !file->change.hunk_count ? NOTE_GONE : NOTE_CHANGED;
	} else {
		hunk = is_open ? find_successor(search, &file->change) : NULL;
		note->state = hunk ? NOTE_CHANGED : NOTE_GONE;
	}
	if (hunk)
		memcpy(note->hunk, hunk->id, sizeof(note->hunk));
	if (hunk && hunk->kind == HUNK_TEXT)
		locate_lines(search, &file->change, hunk);
}

/* The hash of a quoted line, as change.line_keys has it for an added one. */
static uint64_t key_of_quoted(const char *quoted)
{
	scoped_text text = { 0 };

	buffer_printf(&text.bytes, "%s\n", quoted + 1);
	text_split(&text);
	return edit_line_key(&(struct edit){ 0 }, NULL, &text, 0);
}

/* For each wanted key, lists the first new file that has such a line. */
static void index_new_files(struct table *by_key, const struct review *review)
{
	array_foreach(struct change, change, review->changes, review->count) {
		scoped_change copy = { 0 };
		const struct change *known = change->known ? change : &copy;
		struct error ignored;

		if (change->ignored || change->old.state.kind != KIND_ABSENT ||
		    (!change->known &&
		     change_open_copy(&copy, change, &review->overlay, &ignored) < 0))
			continue;
		for (size_t i = 0; i < known->added; i++) {
			const char *key = NUMBER_KEY(known->line_keys[i]);

			if (table_has(by_key, key) && !table_get(by_key, key))
				table_put(by_key, key, change);
		}
	}
}

static bool has_lost_new_file(const struct search *search, const struct review *review)
{
	return !search->change && !*search->about->base && !review->is_past &&
	       overlay_base(&review->overlay, search->about->path).state.kind == KIND_ABSENT;
}

/* A new file that is renamed is only another new file, so its lines have to identify it. */
static void follow_new_files(struct search *searches, size_t count, const struct review *review)
{
	scoped_table by_key = { 0 };

	array_foreach(struct search, search, searches, count)
		for (size_t i = 0; i < search->kept.count && has_lost_new_file(search, review); i++)
			if (is_distinctive(search->kept.items[i]))
				table_put(&by_key, NUMBER_KEY(key_of_quoted(search->kept.items[i])),
					  NULL);
	if (!by_key.count)
		return;
	index_new_files(&by_key, review);
	array_foreach(struct search, search, searches, count) {
		const struct change *votes[QUOTE_LINES_MAX] = { 0 };

		if (!has_lost_new_file(search, review))
			continue;
		for (size_t i = 0; i < search->kept.count; i++)
			votes[i] = table_get(&by_key,
					     NUMBER_KEY(key_of_quoted(search->kept.items[i])));
		for (size_t i = 0; i < search->kept.count && !search->change; i++) {
			size_t same = 0;

			for (size_t j = 0; votes[i] && j < search->kept.count; j++)
				same += votes[j] == votes[i];
			if (2 * same > count_distinctive(&search->kept))
				search->change = votes[i];
		}
	}
}

static void start_search(struct search *search, const struct review *review,
			 const struct table *renames)
{
	const struct note_event *about = search->about;
	const char *old_path = *about->from ? about->from : about->path;

	search->place = note_span_to_edit(&about->place);
	split_quote(&search->kept, about->quote, "+ ");
	split_quote(&search->removed, about->quote, "-");
	split_quote(&search->context, about->context, " ");
	search->change = table_get(renames, old_path);
	if (!search->change)
		search->change = review_find(review, about->path);
	if (!search->change)
		search->change = table_get(renames, about->path);
	if (!search->change)
		search->change = review_find(review, old_path);
}

static const char *path_of(const struct search *search)
{
	return search->change ? search->change->path : search->about->path;
}

static int by_path_and_age(const void *a, const void *b)
{
	const struct search *x = a, *y = b;

	return strcmp(path_of(x), path_of(y)) ?: (x->source > y->source) - (x->source < y->source);
}

void notes_resolve(struct notes *notes, const struct review *review,
		   const struct timeline *timeline)
{
	scoped_free struct search *searches = xcalloc(timeline->note_count + 1, sizeof(*searches));
	scoped(opened_free) struct opened file = { 0 };
	scoped_table renames = { 0 };
	size_t count = 0;

	for (size_t i = 0; timeline->note_count && i < review->count; i++)
		if (review->changes[i].from)
			table_put(&renames, review->changes[i].from, &review->changes[i]);
	array_foreach(const struct reviewer_note, note, timeline->notes, timeline->note_count) {
		if (!note->about->path)
			continue;
		searches[count] = (struct search){ .source = note, .about = note->about };
		start_search(&searches[count++], review, &renames);
	}
	follow_new_files(searches, count, review);
	array_sort(searches, count, sizeof(*searches), by_path_and_age);
	array_foreach(struct search, search, searches, count) {
		search->note = array_push(notes->items, notes->count);
		*search->note = (struct placed_note){ search->source->seq, search->about,
						      search->source->is_sent,
						      .path = xstrdup(path_of(search)) };
		place_note(search, review, &file);
		if (review->is_past && search->note->state != NOTE_UNCHANGED)
			free(notes->items[--notes->count].path);
		strlist_free(&search->kept);
		strlist_free(&search->removed);
		strlist_free(&search->context);
	}
}

const struct placed_note *notes_on_path(const struct notes *notes, const char *path, size_t *count)
{
	size_t first = 0, end = notes->count;

	while (first < end) {
		size_t middle = first + (end - first) / 2;

		if (strcmp(notes->items[middle].path, path) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	while (end < notes->count && text_equal(notes->items[end].path, path))
		end++;
	*count = end - first;
	return *count ? &notes->items[first] : NULL;
}

bool notes_hunk_has_changed(const struct notes *notes, const struct change *change,
			    const struct hunk *hunk)
{
	size_t count;
	const struct placed_note *first = notes_on_path(notes, change->path, &count);

	for (size_t i = 0; i < count; i++)
		if (first[i].state == NOTE_CHANGED && text_equal(first[i].hunk, hunk->id))
			return true;
	return false;
}

json_t *note_to_json(const struct placed_note *note)
{
	json_t *object = json_object();

	field_set_number(object, "note", note->seq);
	field_set_text(object, "text", note->about->text);
	field_set_text(object, "author", note->about->author);
	field_set_flag(object, "sent", note->is_sent);
	if (!note->path) {
		field_set_number(object, "event", note->about->event);
		return object;
	}
	field_set_text(object, "path", note->path);
	field_set_text(object, "state", note_state_names[note->state]);
	field_set_text(object, "hunk", *note->hunk ? note->hunk : NULL);
	if (note->lines.old_count || note->lines.new_count) {
		field_set_number(object, "line", (int64_t)note->lines.new_start + 1);
		field_set_number(object, "count", (int64_t)note->lines.new_count);
	}
	return object;
}

void notes_free(struct notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->items[i].path);
	free(notes->items);
	*notes = (struct notes){ 0 };
}
