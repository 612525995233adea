#include "core/review/rejection_match.h"

#include "core/workspace/text_diff.h"

#define NOWHERE SIZE_MAX
#define MOVED_SHARE 3 /* Finding a third of the missing lines, by weight, counts as a move. */

enum { OLD, NEW };

struct line_range {
	size_t start, count;
};

/* Maps the lines of one rejected part to the current change. */
struct line_mapping {
	struct match *match;
	struct rejected_part *part;
	/* The diffs from the rejection's old and new text to the change's. */
	const struct edits *diffs;
	size_t *positions;    /* Where each line of the part is now, or NOWHERE. */
	struct table touched; /* The edits that contain one of its lines, by index. */
	bool is_altered;
};

static struct line_range range_of(const struct edit *edit, int side)
{
	return side == OLD ? (struct line_range){ edit->old_start, edit->old_count }
			   : (struct line_range){ edit->new_start, edit->new_count };
}

/* The first edit that ends after this line of that side, or the number of edits. */
static size_t first_edit_past(const struct edits *edits, int side, size_t line)
{
	size_t low = 0, high = edits->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct line_range range = range_of(&edits->items[middle], side);

		if (range.start + range.count > line)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The edit that changes this line of that side, or NOWHERE. */
static size_t edit_at(const struct edits *edits, int side, size_t line)
{
	size_t index = first_edit_past(edits, side, line);

	return index < edits->count && range_of(&edits->items[index], side).start <= line ? index
											  : NOWHERE;
}

static size_t new_position(const struct edits *diffs, size_t line)
{
	size_t next = first_edit_past(diffs, OLD, line);
	const struct edit *before = next ? &diffs->items[next - 1] : &(struct edit){ 0 };

	if (edit_at(diffs, OLD, line) != NOWHERE)
		return NOWHERE;
	return line - before->old_start - before->old_count + before->new_start + before->new_count;
}

void match_init(struct match *self, const struct change *change)
{
	size_t line = 0;

	*self = (struct match){ change, xcalloc(change->edits.count + 1, sizeof(*self->places)),
				.is_rejected = xcalloc(change->added + change->removed + 1,
						       sizeof(bool)) };
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		for (size_t i = hunk->first_edit; i < hunk->first_edit + hunk->edit_count; i++) {
			self->places[i] = (struct edit_place){ line, hunk };
			line += change->edits.items[i].old_count + change->edits.items[i].new_count;
		}
	}
}

/* Records the hunk, so that clearing its marks later drops this part. */
static void note_found(struct match *self, struct rejected_part *part, const struct hunk *hunk)
{
	table_put(&part->hunks, hunk->id, NULL);
	self->found = part->owner;
}

static void reject_line(struct match *self, struct rejected_part *part, size_t edit, size_t line)
{
	self->is_rejected[self->places[edit].first_line + line] = true;
	note_found(self, part, self->places[edit].hunk);
}

static void reject_edit(struct match *self, struct rejected_part *part, size_t index)
{
	const struct edit *edit = &self->change->edits.items[index];

	memset(self->is_rejected + self->places[index].first_line, true,
	       edit->old_count + edit->new_count);
	reject_line(self, part, index, 0);
}

/* Returns whether the change has such a hunk. */
static bool reject_kind(struct match *self, struct rejected_part *part, enum hunk_kind kind)
{
	const struct change *change = self->change;

	for (size_t i = 0; i < change->hunk_count; i++) {
		if (change->hunks[i].kind == kind) {
			note_found(self, part, &change->hunks[i]);
			return self->kinds[kind] = true;
		}
	}
	return false;
}

void match_content(struct match *self, struct rejected_part *part)
{
	reject_kind(self, part, HUNK_WHOLE);
	for (size_t i = 0; i < self->change->edits.count; i++)
		reject_edit(self, part, i);
}

static int side_of(const struct rejected_part *part, size_t line)
{
	return line < part->edit.old_count ? OLD : NEW;
}

static size_t number_in_file(const struct edit *edit, size_t line)
{
	return line < edit->old_count ? edit->old_start + line
				      : edit->new_start + line - edit->old_count;
}

static uint64_t key_in_file(const struct change *change, int side, size_t line)
{
	const struct edit alone = { line, side == OLD, line, side == NEW };

	return line < (side == OLD ? change->old : change->new).text.count
		       ? edit_line_key(&alone, &change->old.text, &change->new.text, 0)
		       : 0;
}

/* Rejects a line of the file. Returns false if the change does not add or remove it. */
static bool reject_in_file(struct line_mapping *mapping, int side, size_t line)
{
	const struct edits *edits = &mapping->match->change->edits;
	size_t index = edit_at(edits, side, line);

	if (index == NOWHERE)
		return false;
	reject_line(mapping->match, mapping->part, index,
		    line - range_of(&edits->items[index], side).start +
			    (side == NEW ? edits->items[index].old_count : 0));
	table_put(&mapping->touched, NUMBER_KEY(index), &edits->items[index]);
	return true;
}

/*
 * A diff may pair any brace with any other, so trivial lines at the ends follow the adjacent code.
 */
static void attach_trivial_lines(struct line_mapping *mapping, int side, size_t from, size_t end,
				 int step)
{
	for (size_t line = from + (size_t)step; line != end; line += (size_t)step) {
		size_t beside = mapping->positions[line - (size_t)step];

		if (beside != NOWHERE &&
		    key_in_file(mapping->match->change, side, beside + (size_t)step) ==
			    part_line_key(mapping->part, line))
			mapping->positions[line] = beside + (size_t)step;
		else if (beside == NOWHERE)
			mapping->positions[line] = NOWHERE;
	}
}

/*
 * Maps one side's lines, and returns the range from its first to its last line that is not trivial.
 */
static struct line_range find_positions(struct line_mapping *mapping, int side)
{
	const struct rejected_part *part = mapping->part;
	size_t start = side == OLD ? 0 : part->edit.old_count;
	size_t end = start + range_of(&part->edit, side).count, first = NOWHERE, last = 0;

	for (size_t line = start; line < end; line++) {
		mapping->positions[line] =
			new_position(&mapping->diffs[side], number_in_file(&part->edit, line));
		if (part_line_weight(part, line)) {
			first = MIN(first, line);
			last = line;
		}
	}
	if (first == NOWHERE)
		return (struct line_range){ 0 };
	attach_trivial_lines(mapping, side, first, start - 1, -1);
	attach_trivial_lines(mapping, side, last, end, 1);
	return (struct line_range){ first, last + 1 - first };
}

/* Whether the jail has put back most of the lines whose removal was rejected. */
static bool is_mostly_restored(const struct line_mapping *mapping)
{
	const struct rejected_part *part = mapping->part;
	size_t rejected = 0, restored = 0;

	for (size_t line = 0; line < part->edit.old_count; line++) {
		rejected += part->marks[line] == 'n';
		restored += part->marks[line] == 'n' && mapping->positions[line] != NOWHERE &&
			    edit_at(&mapping->match->change->edits, OLD,
				    mapping->positions[line]) == NOWHERE;
	}
	return 2 * restored > rejected;
}

/* A diff can slide an edit up or down within repeated lines. This rejects the equal line there. */
static void reject_slid_line(struct line_mapping *mapping, size_t line)
{
	const struct change *change = mapping->match->change;
	int side = side_of(mapping->part, line);
	size_t position = mapping->positions[line],
	       next = first_edit_past(&change->edits, side, position);
	uint64_t key = part_line_key(mapping->part, line);

	for (size_t i = next ? next - 1 : 0; i <= next && i < change->edits.count; i++) {
		struct line_range range = range_of(&change->edits.items[i], side);
		size_t distance = MIN(range.count, range_of(&mapping->part->edit, side).count);
		size_t equal = i < next ? position - distance : position + distance;

		if (equal - range.start < range.count && key_in_file(change, side, equal) == key &&
		    reject_in_file(mapping, side, equal))
			return;
	}
}

/* Rejects what replaced a rejected line, because it may be the same code reworded. */
static void reject_replacement(struct line_mapping *mapping, size_t line, size_t *last_taken)
{
	const struct edits *diffs = &mapping->diffs[NEW];
	size_t index = edit_at(diffs, OLD, number_in_file(&mapping->part->edit, line));

	if (index == NOWHERE || index == *last_taken)
		return;
	*last_taken = index;
	for (size_t i = 0; i < diffs->items[index].new_count; i++)
		reject_in_file(mapping, NEW, diffs->items[index].new_start + i);
}

/* Rejects lines inserted into rejected code, because they make no sense without it. */
static void reject_insertions(struct line_mapping *mapping, struct line_range code)
{
	for (size_t line = code.start + 1; line < code.start + code.count; line++)
		if (mapping->part->marks[line] == 'n' && mapping->part->marks[line - 1] == 'n' &&
		    mapping->positions[line - 1] != NOWHERE && mapping->positions[line] != NOWHERE)
			for (size_t at = mapping->positions[line - 1] + 1;
			     at < mapping->positions[line]; at++)
				reject_in_file(mapping, NEW, at);
}

static void reject_lines(struct line_mapping *mapping, bool is_restored)
{
	const struct edits *edits = &mapping->match->change->edits;
	size_t replacement = NOWHERE;

	for (size_t line = 0; line < part_length(mapping->part); line++) {
		int side = side_of(mapping->part, line);
		size_t position = mapping->positions[line];
		size_t edit = position == NOWHERE ? NOWHERE : edit_at(edits, side, position);

		if (mapping->part->marks[line] != 'n' ||
		    (is_restored && side == OLD && edit != NOWHERE && edits->items[edit].new_count))
			continue;
		mapping->is_altered |= position == NOWHERE;
		if (position == NOWHERE && side == NEW && !is_restored)
			reject_replacement(mapping, line, &replacement);
		else if (position != NOWHERE && !reject_in_file(mapping, side, position))
			reject_slid_line(mapping, line);
	}
}

/* Whether the rest of an edit, without the part's lines, would be something that nobody wrote. */
static bool is_inseparable(const struct line_mapping *mapping, const struct edit *edit)
{
	const struct rejected_part *part = mapping->part;

	/* A user who rejected only some lines of an edit has already taken it apart. */
	return (mapping->is_altered && !strchr(part->marks, '-')) ||
	       (mapping->match->change->new.state.kind == KIND_ABSENT &&
		part->owner->new.state.kind != KIND_ABSENT) ||
	       (!part->edit.new_count && edit->new_count &&
		edit->old_count <= part->edit.old_count);
}

static void follow_lines(struct match *self, struct rejected_part *part, const struct edits *diffs,
			 bool notes_missing)
{
	scoped_free size_t *positions = xcalloc(part_length(part) + 1, sizeof(*positions));
	struct line_mapping mapping = { self, part, diffs, .positions = positions };
	struct line_range code;

	find_positions(&mapping, OLD);
	code = find_positions(&mapping, NEW);
	reject_lines(&mapping, is_mostly_restored(&mapping));
	reject_insertions(&mapping, code);
	table_foreach(entry, &mapping.touched)
		if (is_inseparable(&mapping, entry->value))
			reject_edit(
				self, part,
				(size_t)((struct edit *)entry->value - self->change->edits.items));
	table_free(&mapping.touched, NULL);
	for (size_t line = 0; notes_missing && line < part_length(part); line++)
		part->is_missing[line] = positions[line] == NOWHERE;
}

/* Returns false if the part's lines have to be followed one by one. */
static bool follow_file(struct match *self, struct rejected_part *part)
{
	const struct change *change = self->change;
	const struct rejection *owner = part->owner;
	const enum file_kind old = change->old.state.kind, new = change->new.state.kind;
	bool rejects_content = false;

	if (part->kind == HUNK_MODE) /* A hunk that replaces the whole file sets its mode too. */
		rejects_content = new == owner->new.state.kind &&old != new &&
				  !reject_kind(self, part, HUNK_MODE);
	else if (part->kind == HUNK_RENAME) /* A commit has it as a deletion and an addition. */
		rejects_content =
			!reject_kind(self, part, HUNK_RENAME) &&
			(text_equal(change->path, owner->from) ? new : old) == KIND_ABSENT;
	else if (part->kind == HUNK_WHOLE || change->whole ||
		 (old == KIND_ABSENT && rejection_is_of_content(owner)))
		rejects_content = true;
	if (rejects_content)
		match_content(self, part);
	if (owner->new.state.kind == KIND_ABSENT && text_equal(change->from, owner->path))
		reject_kind(self, part, HUNK_RENAME);
	return part->kind != HUNK_TEXT || change->whole;
}

/* Returns false if the diff has grouped the lines in another way than when it was rejected. */
static bool reject_same_edit(struct match *self, struct rejected_part *part)
{
	const struct edits *edits = &self->change->edits;
	int side = part->edit.old_count ? OLD : NEW;
	size_t index = edit_at(edits, side, range_of(&part->edit, side).start);

	if (index == NOWHERE || memcmp(&edits->items[index], &part->edit, sizeof(part->edit)) != 0)
		return false;
	for (size_t line = 0; line < part_length(part); line++)
		if (part->marks[line] == 'n')
			reject_line(self, part, index, line);
	return true;
}

int match_follow(struct match *self, struct rejection *rejection, bool notes_missing,
		 struct error *err)
{
	const struct change *change = self->change;
	bool is_same = rejection_is_of_change(rejection, change);
	scoped_edits old = { 0 }, new = { 0 };

	if (!is_same && !change->whole && rejection->old.text.starts &&
	    (text_diff(&old, &rejection->old.text, &change->old.text, err) < 0 ||
	     text_diff(&new, &rejection->new.text, &change->new.text, err) < 0))
		return error_wrap(err, "%s", change->path);
	array_foreach(struct rejected_part, part, rejection->parts, rejection->count) {
		if (notes_missing)
			memset(part->is_missing, !is_same, part_length(part));
		if (follow_file(self, part))
			continue;
		if (!is_same)
			follow_lines(self, part, (struct edits[]){ old, new }, notes_missing);
		else if (!reject_same_edit(self, part))
			match_content(self, part);
	}
	return 0;
}

/* Rejects the braces and blank lines that moved together with a line. */
static void reject_trivial_neighbours(struct match *self, const struct moved_line *seen, int step)
{
	const struct edit *edit = &self->change->edits.items[seen->edit];
	const uint64_t *keys = self->change->line_keys + self->places[seen->edit].first_line;

	for (size_t from = seen->part_line + (size_t)step, to = seen->line + (size_t)step;
	     from < part_length(seen->part) && to < edit->old_count + edit->new_count &&
	     seen->part->marks[from] == 'n' && !part_line_weight(seen->part, from) &&
	     part_line_key(seen->part, from) == keys[to];
	     from += (size_t)step, to += (size_t)step)
		reject_line(self, seen->part, seen->edit, to);
}

void match_moved_lines(struct match *self, const struct moved_line *seen, size_t count)
{
	struct rejected_part *part = seen->part;
	int side = side_of(part, seen->part_line);
	size_t missing = 0, found = 0, whole_edit = NOWHERE;
	scoped_table keys = { 0 };

	for (size_t i = 0; i < count; i++)
		table_put(&keys, NUMBER_KEY(part_line_key(part, seen[i].part_line)), NULL);
	for (size_t line = 0; line < part_length(part); line++) {
		bool was_seen = table_has(&keys, NUMBER_KEY(part_line_key(part, line)));
		bool counts = part->marks[line] == 'n' && side_of(part, line) == side &&
			      (was_seen || part->is_missing[line]);
		size_t weight = counts ? part_line_weight(part, line) : 0;

		missing += weight;
		found += was_seen ? weight : 0;
	}
	if (MOVED_SHARE * found < missing)
		return;
	for (size_t i = 0; i < count; i++) {
		/* Only a whole insertion can be cut out of another one. */
		if (found == missing && !part->edit.old_count &&
		    !self->change->edits.items[seen[i].edit].old_count &&
		    !rejection_is_of_content(part->owner)) {
			reject_line(self, part, seen[i].edit, seen[i].line);
			reject_trivial_neighbours(self, &seen[i], -1);
			reject_trivial_neighbours(self, &seen[i], 1);
		} else if (whole_edit != seen[i].edit) {
			reject_edit(self, part, whole_edit = seen[i].edit);
		}
	}
}

void match_free(struct match *self)
{
	free(self->places);
	free(self->is_rejected);
}
