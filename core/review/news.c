#include "core/review/news.h"

#include "core/store/blob.h"

#define NO_LINE SIZE_MAX

enum { OLD, NEW };

struct line_set {
	bool *has;
	size_t size;
};

/* One side of a look. */
struct seen_side {
	struct file_state state;
	struct line_set seen, unseen; /* Together they are its changed lines. */
	struct text text;	      /* Loaded only if the side has changed since. */
	struct edits since;	      /* From that text to the present one. */
};

struct comparison {
	struct news *news;
	const struct change *change;
	struct seen_side sides[2];
	struct change copy; /* It is open if the change is closed and its text is needed. */
	size_t *edit_first; /* For each edit, the index of its first line in `is_new`. */
};

static const char *const side_keys[] = { "old", "new" }, *const run_keys[] = { "removed", "added" };

static const char *const unseen_keys[] = { "removed_unseen", "added_unseen" };

static void comparison_free(struct comparison *self)
{
	array_foreach(struct seen_side, side, self->sides, 2) {
		free(side->seen.has);
		free(side->unseen.has);
		text_free(&side->text);
		edits_free(&side->since);
	}
	change_free(&self->copy);
	free(self->edit_first);
}

static const struct side *side_of(const struct change *change, int side)
{
	return side == OLD ? &change->old : &change->new;
}

static size_t edit_start(const struct edit *edit, int side)
{
	return side == OLD ? edit->old_start : edit->new_start;
}

static size_t edit_end(const struct edit *edit, int side)
{
	return edit_start(edit, side) + (side == OLD ? edit->old_count : edit->new_count);
}

/* Returns the number of edits that end at or before a line of that side. */
static size_t edits_before(const struct edits *edits, int side, size_t line)
{
	size_t low = 0, high = edits->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (edit_end(&edits->items[middle], side) <= line)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Returns a line's number on the other side, or NO_LINE if an edit has it. */
static size_t follow(const struct edits *edits, int side, size_t line)
{
	size_t count = line == NO_LINE ? 0 : edits_before(edits, side, line);

	if (line == NO_LINE ||
	    (count < edits->count && edit_start(&edits->items[count], side) <= line))
		return NO_LINE;
	return count ? line - edit_end(&edits->items[count - 1], side) +
			       edit_end(&edits->items[count - 1], !side)
		     : line;
}

static bool has_value(const bool *flags, bool value, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (flags[i] == value)
			return true;
	return false;
}

bool news_have_line(const struct news *news, bool is_new)
{
	return has_value(news->is_new, is_new, news->line_count);
}

static bool has_line(const struct line_set *set, size_t line)
{
	return line < set->size && set->has[line];
}

/* The runs are a flat, ascending list of first lines and ends. */
static void read_runs(struct line_set *set, const json_t *runs)
{
	size_t count = json_array_size(runs), next = 0;

	set->size = MIN((size_t)json_integer_value(json_array_get(runs, count - 1)), TEXT_SIZE_MAX);
	set->has = xcalloc(set->size + 1, sizeof(bool));
	for (size_t i = 0; i + 1 < count; i += 2) {
		size_t end =
			MIN((size_t)json_integer_value(json_array_get(runs, i + 1)), set->size);

		next = MAX(next, (size_t)json_integer_value(json_array_get(runs, i)));
		while (next < end)
			set->has[next++] = true;
	}
}

/* Returns the change itself if it is open, or else a copy with the same content, or NULL. */
static const struct change *with_text(const struct change *change, struct change *copy,
				      const struct overlay *overlay, struct error *err)
{
	if (change_is_open(change))
		return change;
	if (!copy->known && change_open_copy(copy, change, overlay, err) < 0)
		return NULL;
	if (file_state_same_content(&copy->old.state, &change->old.state) &&
	    file_state_same_content(&copy->new.state, &change->new.state))
		return copy;
	error_describe(err, EAGAIN, "%s changed while it was being read; try again", change->path);
	return NULL;
}

static bool compare_side(struct comparison *self, int which, const struct overlay *overlay)
{
	struct seen_side *side = &self->sides[which];
	const struct change *open;
	scoped_fd int fd = -1;
	struct error err;

	if (file_state_same_digest(&side->state, &side_of(self->change, which)->state))
		return true;
	if (file_state_has_content(&side->state)) {
		fd = blob_open(overlay->session->dir, &side->state.digest, &err);
		if (fd < 0)
			return false;
	}
	open = with_text(self->change, &self->copy, overlay, &err);
	return open && change_is_open(open) && text_read(&side->text, fd, &err) > 0 &&
	       text_diff(&side->since, &side->text, &side_of(open, which)->text, &err) == 0;
}

static void withdraw(struct news *news, char sign, size_t line, const char *text, size_t length)
{
	*array_push(news->withdrawals, news->withdrawal_count) =
		(struct withdrawal){ sign, line, xstrndup(text, length) };
}

static void remark(struct news *news, const char *text)
{
	withdraw(news, '!', 0, text, strlen(text));
}

static void withdraw_line(struct news *news, char sign, size_t place, const struct text *text,
			  size_t line)
{
	size_t length;
	const char *bytes = text_lines(text, line, 1, &length);

	withdraw(news, sign, place, bytes, length);
}

static void clear_seen_lines(struct comparison *self)
{
	for (size_t i = 0; i < self->change->edits.count; i++) {
		const struct edit *edit = &self->change->edits.items[i];
		bool *is_new = self->news->is_new + self->edit_first[i];

		for (int side = OLD; side <= NEW; side++)
			for (size_t line = edit_start(edit, side); line < edit_end(edit, side);
			     line++)
				*is_new++ = !has_line(&self->sides[side].seen,
						      follow(&self->sides[side].since, NEW, line));
	}
}

/* Adds to the number of lines with this text, unless that would be negative. */
static bool count_line(struct table *counts, const struct text *text, size_t line, long step)
{
	size_t length;
	const char *bytes = text_lines(text, line, 1, &length);
	scoped_free char *key = xstrndup(bytes, length);
	long *count = table_get(counts, key);

	if (!count) {
		count = xcalloc(1, sizeof(*count));
		table_put(counts, key, count);
	}
	if (*count + step < 0)
		return false;
	*count += step;
	return true;
}

/* Counts the base's lines that a sync has removed since the look, or that show as new removals. */
static void count_removals(struct table *counts, const struct comparison *self,
			   const struct change *open)
{
	const struct seen_side *old = &self->sides[OLD];

	array_foreach(const struct edit, since, old->since.items, old->since.count)
		for (size_t line = since->old_start; line < edit_end(since, OLD); line++)
			if (!has_line(&old->seen, line))
				count_line(counts, &old->text, line, 1);
	for (size_t i = 0; i < open->edits.count; i++)
		for (size_t j = 0; j < open->edits.items[i].old_count; j++)
			if (self->news->is_new[self->edit_first[i] + j])
				count_line(counts, &open->old.text,
					   open->edits.items[i].old_start + j, 1);
}

/*
 * Finds the edits since the look that no new line shows. Diffs can pair equal lines differently, or
 * take a moved line for its neighbour, so lines of the base can be among them.
 */
static void find_withdrawn_lines(struct comparison *self)
{
	const struct seen_side *old = &self->sides[OLD], *new = &self->sides[NEW];
	const struct change *open = self->copy.known ? &self->copy : self->change;
	scoped_owning_table removals = { 0 };

	if (new->since.count)
		count_removals(&removals, self, open);
	array_foreach(const struct edit, since, new->since.items, new->since.count) {
		for (size_t line = since->old_start; line < edit_end(since, OLD); line++)
			if (has_line(&new->seen, line) ||
			    (!has_line(&new->unseen, line) &&
			     !count_line(&removals, &new->text, line, -1)))
				withdraw_line(self->news, '+', since->new_start, &new->text, line);
		for (size_t line = since->new_start; line < edit_end(since, NEW); line++) {
			/* It has no such number if the jail added it, or a sync brought it. */
			size_t then = follow(&old->since, NEW, follow(&open->edits, NEW, line));

			if (then != NO_LINE && !has_line(&old->unseen, then))
				withdraw_line(self->news, '-', line, &open->new.text, line);
		}
	}
}

/* Adds the withdrawals that were still unseen at the time of the look. */
static void carry_withdrawals(struct comparison *self, const json_t *list)
{
	const struct edits *since = &self->sides[NEW].since;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		scoped_free char *text = field_bytes_or_empty(item, "text");
		size_t then = MIN((size_t)field_number(item, "line"), TEXT_SIZE_MAX);
		size_t line = follow(since, OLD, then);
		char sign = *field_text(item, "sign");

		if (line == NO_LINE && sign != '-')
			line = since->items[edits_before(since, OLD, then)].new_start;
		if (line != NO_LINE && is_one_of(sign, "+-!"))
			withdraw(self->news, sign, sign == '!' ? 0 : line, text, strlen(text));
	}
}

static bool is_hunk_seen(const struct comparison *self, const json_t *look, enum hunk_kind kind)
{
	const struct change *change = self->change;
	scoped_free char *from = field_bytes(look, "from"), *path = field_bytes(look, "path");

	if (!field_flag(look, hunk_kind_names[kind]))
		return false;
	if (kind == HUNK_RENAME)
		return text_equal(from, change->from) && text_equal(path, change->path);
	return kind == HUNK_MODE ? self->sides[NEW].state.kind == change->new.state.kind
				 : file_state_same(&self->sides[NEW].state, &change->new.state);
}

/* Handles the hunks without lines, and says what differs in the file that no hunk shows. */
static void compare_whole(struct comparison *self, const json_t *look)
{
	static const char *const kinds[] = { [KIND_ABSENT] = "the file no longer exists",
					     [KIND_FILE] = "it is now a plain file",
					     [KIND_EXECUTABLE] = "it is now executable",
					     [KIND_SYMLINK] = "it is now a symlink" };
	const struct change *change = self->change;
	const struct file_state *then = &self->sides[NEW].state, *now = &change->new.state;
	bool is_shown = false;

	for (size_t i = 0; i < change->hunk_count; i++) {
		enum hunk_kind kind = change->hunks[i].kind;

		if (kind != HUNK_TEXT)
			self->news->is_new[self->news->hunks[i].first] =
				!is_hunk_seen(self, look, kind);
		is_shown |= kind == HUNK_MODE || kind == HUNK_WHOLE;
	}
	if (!is_shown && then->kind != now->kind && now->kind < ARRAY_SIZE(kinds))
		remark(self->news, kinds[now->kind]);
	else if (!is_shown && field_flag(look, hunk_kind_names[HUNK_WHOLE]) &&
		 !file_state_same_digest(then, now))
		remark(self->news, "the version that you saw has been replaced");
}

static void compare(struct comparison *self, const json_t *look, const struct overlay *overlay)
{
	for (int side = OLD; side <= NEW; side++) {
		self->sides[side].state =
			file_state_from_json(json_object_get(look, side_keys[side]));
		read_runs(&self->sides[side].seen, json_object_get(look, run_keys[side]));
		read_runs(&self->sides[side].unseen, json_object_get(look, unseen_keys[side]));
	}
	compare_whole(self, look);
	if ((self->sides[OLD].seen.size || self->sides[NEW].seen.size) && !self->change->binary) {
		if (compare_side(self, OLD, overlay) && compare_side(self, NEW, overlay)) {
			clear_seen_lines(self);
			find_withdrawn_lines(self);
			if (!self->sides[OLD].since.count && !self->sides[OLD].unseen.size &&
			    !self->sides[NEW].unseen.size && !json_object_get(look, "withdrawals"))
				self->news->seen_whole = self->sides[NEW].state.digest;
		} else {
			remark(self->news, "it cannot be compared with the version that you saw");
		}
	}
	carry_withdrawals(self, json_object_get(look, "withdrawals"));
}

/* Compares pointers into one array, so that the sort is stable. */
static int by_line(const void *a, const void *b)
{
	const struct withdrawal *const *left = a, *const *right = b;

	if ((*left)->line != (*right)->line)
		return (*left)->line < (*right)->line ? -1 : 1;
	return *left < *right ? -1 : *left > *right;
}

static void sort_withdrawals(struct news *news)
{
	scoped_free void **order = xcalloc(news->withdrawal_count + 1, sizeof(void *));
	struct withdrawal *sorted = NULL;
	size_t count = 0;

	for (size_t i = 0; i < news->withdrawal_count; i++)
		order[i] = &news->withdrawals[i];
	array_sort(order, news->withdrawal_count, sizeof(void *), by_line);
	for (size_t i = 0; i < news->withdrawal_count; i++)
		*array_push(sorted, count) = *(struct withdrawal *)order[i];
	free(news->withdrawals);
	news->withdrawals = sorted;
}

static void find_new_hunks(struct news *news, const struct change *change)
{
	size_t next = 0;

	for (size_t i = 0; i < change->hunk_count; i++) {
		const struct hunk *hunk = &change->hunks[i];
		bool is_new = has_value(news->is_new + news->hunks[i].first, true,
					MAX(hunk->added + hunk->removed, 1));

		if (hunk->kind == HUNK_TEXT) {
			const struct edit *first = &change->edits.items[hunk->first_edit];
			size_t end = edit_end(first + hunk->edit_count - 1, NEW) + HUNK_CONTEXT;

			for (; next < news->withdrawal_count && news->withdrawals[next].line < end;
			     next++)
				is_new |= news->withdrawals[next].sign == '!' ||
					  news->withdrawals[next].line + HUNK_CONTEXT >=
						  first->new_start;
		}
		news->hunks[i].is_new = is_new;
	}
}

void news_find(struct news *news, const json_t *look, const struct change *change,
	       const struct overlay *overlay)
{
	scoped(comparison_free) struct comparison self = {
		news, change, .edit_first = xcalloc(change->edits.count + 1, sizeof(size_t))
	};

	*news = (struct news){ .hunks = xcalloc(change->hunk_count + 1, sizeof(*news->hunks)) };
	for (size_t i = 0; i < change->hunk_count; i++) {
		const struct hunk *hunk = &change->hunks[i];

		news->hunks[i].first = news->line_count;
		news->line_count += hunk->kind != HUNK_TEXT;
		for (size_t j = hunk->first_edit; j < hunk->first_edit + hunk->edit_count; j++) {
			self.edit_first[j] = news->line_count;
			news->line_count +=
				change->edits.items[j].old_count + change->edits.items[j].new_count;
		}
	}
	news->is_new = xcalloc(news->line_count + 1, sizeof(bool));
	memset(news->is_new, true, news->line_count);
	if (json_is_object(look))
		compare(&self, look, overlay);
	sort_withdrawals(news);
	find_new_hunks(news, change);
}

bool news_include(const struct news *news, const struct notes *notes, const struct change *change,
		  const struct hunk *hunk)
{
	return news->hunks[hunk - change->hunks].is_new ||
	       notes_hunk_has_changed(notes, change, hunk);
}

bool news_are_near(const struct news *news, size_t hunk, size_t line, size_t place)
{
	size_t at = news->hunks[hunk].first + line, first = at - MIN(line, HUNK_CONTEXT);
	size_t low = 0, high = news->withdrawal_count;

	if (has_value(news->is_new + first, true,
		      MIN(at + HUNK_CONTEXT + 1, news->line_count) - first))
		return true;
	if (place == NO_LINE)
		return false;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (news->withdrawals[middle].line + HUNK_CONTEXT < place)
			low = middle + 1;
		else
			high = middle;
	}
	return low < news->withdrawal_count && news->withdrawals[low].line <= place + HUNK_CONTEXT;
}

static void add_to_runs(json_t *runs, size_t line)
{
	json_t *end = json_array_get(runs, json_array_size(runs) - 1);

	if (end && (size_t)json_integer_value(end) == line) {
		json_integer_set(end, (json_int_t)line + 1);
		return;
	}
	json_array_append_new(runs, json_integer((json_int_t)line));
	json_array_append_new(runs, json_integer((json_int_t)line + 1));
}

static void add_seen_hunk(json_t *look, const struct change *change, const struct hunk *hunk,
			  const bool *is_new)
{
	if (hunk->kind != HUNK_TEXT)
		field_set_flag(look, hunk_kind_names[hunk->kind], !*is_new);
	for (size_t i = hunk->first_edit; i < hunk->first_edit + hunk->edit_count; i++) {
		const struct edit *edit = &change->edits.items[i];

		for (int side = OLD; side <= NEW; side++)
			for (size_t line = edit_start(edit, side); line < edit_end(edit, side);
			     line++)
				add_to_runs(field_child(look,
							(*is_new++ ? unseen_keys : run_keys)[side],
							json_array),
					    line);
	}
}

/* Checkpoints have usually stored the same content already. */
static int store_sides(const struct change *change, const struct overlay *overlay,
		       struct error *err)
{
	scoped_change copy = { 0 };

	for (int side = OLD; side <= NEW && !change->whole; side++) {
		const struct file_state *state = &side_of(change, side)->state;
		const struct change *open;
		struct digest digest;

		if (!file_state_has_content(state) ||
		    blob_is_listed(overlay->session->dir, &state->digest))
			continue;
		open = with_text(change, &copy, overlay, err);
		if (!open ||
		    blob_store(overlay->session->dir, buffer_text(&side_of(open, side)->text.bytes),
			       side_of(open, side)->text.bytes.length, &digest, err) < 0)
			return -1;
	}
	return 0;
}

json_t *news_to_look(const struct news *news, const struct change *change,
		     const struct overlay *overlay, struct error *err)
{
	json_t *look;

	if (store_sides(change, overlay, err) < 0)
		return NULL;
	look = json_object();
	field_set_text(look, "path", change->path);
	field_set_text(look, "from", change->from);
	for (int side = OLD; side <= NEW; side++)
		json_object_set_new(look, side_keys[side],
				    file_state_to_json(&side_of(change, side)->state));
	for (size_t i = 0; i < change->hunk_count; i++)
		add_seen_hunk(look, change, &change->hunks[i], news->is_new + news->hunks[i].first);
	array_foreach(const struct withdrawal, each, news->withdrawals, news->withdrawal_count) {
		json_t *item = json_pack("{ss# sI}", "sign", &each->sign, 1, "line",
					 (json_int_t)each->line);

		field_set_text(item, "text", each->text);
		json_array_append_new(field_child(look, "withdrawals", json_array), item);
	}
	return look;
}

struct composer {
	struct buffer out;
	const struct text *text;
	const struct withdrawal *next, *end;
};

/* Adds a line of the jail's file if it was seen there, after the lines that were taken back. */
static void compose_line(struct composer *self, size_t line, bool is_new)
{
	for (; self->next < self->end && self->next->line <= line; self->next++) {
		if (self->next->sign == '+' && self->out.length &&
		    self->out.data[self->out.length - 1] != '\n')
			buffer_add_byte(&self->out, '\n');
		if (self->next->sign == '+')
			buffer_add_text(&self->out, self->next->text);
		is_new |= self->next->sign == '-';
	}
	if (!is_new)
		lines_append(&self->out, self->text, line, 1);
}

static char *compose_seen(size_t *length, const struct news *news, const struct change *change)
{
	struct composer self = { .text = &change->new.text,
				 .next = news->withdrawals,
				 .end = news->withdrawals + news->withdrawal_count };
	size_t line = 0;

	for (size_t i = 0; i < change->hunk_count; i++) {
		const struct hunk *hunk = &change->hunks[i];
		const bool *is_new = news->is_new + news->hunks[i].first;

		for (size_t j = hunk->first_edit; j < hunk->first_edit + hunk->edit_count; j++) {
			const struct edit *edit = &change->edits.items[j];

			while (line < edit->new_start)
				compose_line(&self, line++, false);
			for (size_t old = edit->old_start; old < edit_end(edit, OLD); old++)
				if (*is_new++)
					lines_append(&self.out, &change->old.text, old, 1);
			while (line < edit_end(edit, NEW))
				compose_line(&self, line++, *is_new++);
		}
	}
	while (line < change->new.text.count)
		compose_line(&self, line++, false);
	compose_line(&self, NO_LINE, true);
	*length = self.out.length;
	return buffer_take(&self.out);
}

int news_open_difference(struct change *out, const struct news *news, const struct change *change,
			 const struct overlay *overlay, struct error *err)
{
	struct change seen = *change;
	bool is_new[HUNK_RENAME + 1] = { false };
	scoped_free char *text = NULL;
	size_t length;

	if (change->whole ||
	    (!news->withdrawal_count && !*news->seen_whole.hex && !news_have_line(news, false)))
		return change_open_copy(out, change, overlay, err);
	for (size_t i = 0; i < change->hunk_count; i++)
		is_new[change->hunks[i].kind] |= news->hunks[i].is_new;
	if (!is_new[HUNK_RENAME])
		seen.from = NULL;
	text = compose_seen(&length, news, change);
	seen.old = (struct side){ .state.kind = is_new[HUNK_MODE] ? change->old.state.kind
								  : change->new.state.kind };
	if (!seen.old.state.kind && length)
		seen.old.state.kind = KIND_FILE;
	/* Where equal lines were paired differently, the composed text is not quite that version.
	 */
	seen.old.state.digest = news->seen_whole;
	return !*news->seen_whole.hex && blob_store(overlay->session->dir, text, length,
						    &seen.old.state.digest, err) < 0
		       ? -1
		       : change_open_copy(out, &seen, overlay, err);
}

void news_free(struct news *news)
{
	for (size_t i = 0; i < news->withdrawal_count; i++)
		free(news->withdrawals[i].text);
	free(news->withdrawals);
	free(news->hunks);
	free(news->is_new);
	*news = (struct news){ 0 };
}
