#include "core/review/rejections.h"

#include "core/util/file.h"

/* A rejected line, or with WHOLE_FILE a rejected content. They form a list for each key or path. */
struct index_entry {
	struct index_entry *next;
	struct rejection *rejection;
	struct rejected_part *part;
	size_t line;
};

#define WHOLE_FILE SIZE_MAX
#define PACKED_TEXT_MAX (1 << 30)

struct moved_line_search {
	struct rejections *set;
	struct match *match;
	enum change_origin origin;
	/* The change's path, without its first name if it is beside the workspace. */
	const char *path;
	/* How often each key occurs in the change, and in the review's change of that path. */
	json_t *counts, *live_counts;
	json_t *host_counts; /* The same for the workspace's file, if the change is beside it. */
	const json_t *old_copies[2]; /* Those of the change's new path and of its old path. */
	/* The added lines that equal a rejected line, as indexes into line_keys. */
	size_t *equal_lines, equal_count;
	struct moved_line *seen; /* The lines that may have been moved here. */
	size_t seen_count;
};

static void entries_free(void *first)
{
	for (struct index_entry *entry = first, *next; entry; entry = next) {
		next = entry->next;
		free(entry);
	}
}

static void add_entry(struct table *table, const char *key, struct rejected_part *part, size_t line)
{
	struct index_entry *entry = xcalloc(1, sizeof(*entry));

	*entry = (struct index_entry){ table_put(table, key, entry), part->owner, part, line };
}

/* The removed lines of a replacement are not looked for, since its added lines identify it. */
static void index_keys(struct table *by_key, const struct rejection *rejection)
{
	array_foreach(struct rejected_part, part, rejection->parts, rejection->count) {
		for (size_t line = part->edit.new_count ? part->edit.old_count : 0;
		     line < part_length(part); line++) {
			const char *key = NUMBER_KEY(part_line_key(part, line));
			const struct index_entry *last = table_get(by_key, key);

			if (part->marks[line] == 'n' && !(last && last->part == part) &&
			    part_line_weight(part, line))
				add_entry(by_key, key, part, line);
		}
	}
	if (rejection_is_of_content(rejection) && file_state_has_content(&rejection->new.state))
		add_entry(by_key, rejection->new.state.digest.hex,
			  &rejection->parts[rejection->count - 1], WHOLE_FILE);
}

static void index_chosen(struct table *chosen, const struct rejection *rejection)
{
	array_foreach(const struct rejected_part, part, rejection->parts, rejection->count) {
		if (part->is_inherited)
			continue;
		table_put(chosen, rejection->new.state.digest.hex, NULL);
		for (size_t line = 0; line < part_length(part); line++)
			if (part->marks[line] == 'n')
				table_put(chosen, NUMBER_KEY(part_line_key(part, line)), NULL);
	}
}

static void forget_checked_files(struct rejections *self)
{
	for (size_t i = 0; i < self->count; i++)
		self->items[i]->is_checked = false;
	table_free(&self->in_place, NULL);
}

static void forget_index(struct rejections *self)
{
	table_free(&self->by_path, entries_free);
	table_free(&self->by_key, entries_free);
	table_free(&self->chosen, NULL);
	forget_checked_files(self);
}

/* Rebuilds the indexes, and drops the rejections that have no part left. */
static void build_index(struct rejections *self)
{
	size_t count = self->count;

	forget_index(self);
	self->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct rejection *rejection = self->items[i];

		if (!rejection->count) {
			rejection_free(rejection);
			continue;
		}
		self->items[self->count++] = rejection;
		add_entry(&self->by_path, rejection->path, rejection->parts, 0);
		if (rejection->from)
			add_entry(&self->by_path, rejection->from, rejection->parts, 0);
		index_keys(&self->by_key, rejection);
		index_chosen(&self->chosen, rejection);
	}
	if (!self->count)
		json_object_clear(self->old_copies);
}

int rejections_read(struct rejections *self, const json_t *file, struct error *err)
{
	const json_t *list = json_object_get(file, "rejections");
	json_t *old_copies = json_object_get(file, "old_copies");
	const struct session *session = self->review->overlay.session;
	size_t bytes = 0;

	self->old_copies = json_is_object(old_copies) ? json_incref(old_copies) : json_object();
	for (size_t i = 0; i < json_array_size(list); i++) {
		scoped_free char *suspect = field_bytes(json_array_get(list, i), "suspect");
		struct rejection *rejection;

		if (suspect) {
			table_put(&self->suspects, suspect, NULL);
			continue;
		}
		if (rejection_from_json(&rejection, json_array_get(list, i), session->dir, err) < 0)
			return -1;
		*array_push(self->items, self->count) = rejection;
		bytes += rejection->old.text.bytes.length + rejection->new.text.bytes.length;
		if (session->pack && bytes > PACKED_TEXT_MAX)
			return error_set(err, "the pack has over 1 GiB of text with rejections");
	}
	build_index(self);
	return 0;
}

void rejections_add_suspect(json_t *list, const char *path)
{
	json_t *item = json_object();

	field_set_text(item, "suspect", path);
	json_array_append_new(list, item);
}

void rejections_write(const struct rejections *self, json_t *file)
{
	for (size_t i = 0; i < self->count; i++)
		json_array_append_new(field_child(file, "rejections", json_array),
				      rejection_to_json(self->items[i]));
	table_foreach(entry, &self->suspects)
		rejections_add_suspect(field_child(file, "rejections", json_array), entry->key);
	if (json_object_size(self->old_copies))
		json_object_set(file, "old_copies", self->old_copies);
}

void rejections_use(struct rejections *self, struct review *review)
{
	self->review = review;
	forget_checked_files(self);
	table_free(&self->renames, NULL);
	for (size_t i = 0; i < review->count; i++)
		if (review->changes[i].from)
			table_put(&self->renames, review->changes[i].from, &review->changes[i]);
}

static void count_key(json_t *counts, const struct table *wanted, const char *key)
{
	if (table_has(wanted, key))
		field_set_number(counts, key, field_number(counts, key) + 1);
}

/* Counts the content and the lines of a change that have a wanted key and are not rejected. */
static void count_undecided(json_t *counts, const struct table *wanted, const struct change *change)
{
	const uint64_t *key = change->line_keys;

	if (change->hunk_count && !change_has_rejection(change))
		count_key(counts, wanted, change->new.state.digest.hex);
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		for (size_t line = 0; line < hunk->added + hunk->removed; line++, key++)
			if (hunk_mark(hunk, line) != 'n')
				count_key(counts, wanted, NUMBER_KEY(*key));
}

/* The path is hashed, because it may hold bytes that a JSON key cannot. */
static struct digest path_key(const char *path)
{
	return hash_bytes(path, strlen(path));
}

static void note_old_copies(struct rejections *self, const struct table *wanted,
			    const struct change *change)
{
	scoped_json *counts = json_object();
	const struct digest key = path_key(change->path);

	count_undecided(counts, wanted, change);
	if (json_object_size(counts))
		json_object_update(field_child(self->old_copies, key.hex, json_object), counts);
}

struct rejection *rejections_find_same(const struct rejections *self, const struct change *change)
{
	for (const struct index_entry *entry = table_get(&self->by_path, change->path); entry;
	     entry = entry->next)
		if (rejection_is_of_change(entry->rejection, change))
			return entry->rejection;
	return NULL;
}

static bool is_beneath(const struct rejection *rejection, const char *path)
{
	return change_path_is_beneath(rejection->path, path) ||
	       (rejection->from && change_path_is_beneath(rejection->from, path));
}

static bool is_dropped(const struct rejected_part *part, const struct table *hunks,
		       const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (is_beneath(part->owner, paths->items[i]))
			return true;
	table_foreach(entry, &part->hunks)
		if (table_has(hunks, entry->key))
			return true;
	return false;
}

void rejections_update(struct rejections *self, const struct table *hunks,
		       const struct strlist *paths, struct table *added)
{
	struct table keys = { 0 };

	for (size_t i = 0; i < self->count; i++)
		for (size_t j = self->items[i]->count; j--;)
			if (is_dropped(&self->items[i]->parts[j], hunks, paths))
				rejection_drop_part(self->items[i], j);
	build_index(self);
	table_foreach(entry, added) {
		struct rejection *new = entry->value;
		struct rejection *older;

		if (!new)
			continue;
		older = rejections_find_same(
			self, &(struct change){ new->path, new->from, new->old, .new = new->new });
		while (older && older->count)
			rejection_drop_part(older, 0);
		*array_push(self->items, self->count) = new;
		index_keys(&keys, new);
	}
	for (size_t i = 0; i < self->review->count; i++)
		note_old_copies(self, &keys, &self->review->changes[i]);
	table_free(&keys, entries_free);
	table_free(added, NULL);
	build_index(self);
}

bool rejections_are_beneath(const struct rejections *self, const char *path)
{
	for (size_t i = 0; i < self->count; i++)
		if (is_beneath(self->items[i], path))
			return true;
	return false;
}

bool rejections_are_inherited(const struct rejections *self, const struct match *match,
			      const struct hunk *hunk)
{
	const struct change *change = match->change;

	if (hunk->kind == HUNK_WHOLE)
		return hunk_is_rejected(hunk) &&
		       !table_has(&self->chosen, change->new.state.digest.hex);
	for (size_t line = 0; hunk->kind == HUNK_TEXT && line < hunk->added + hunk->removed;
	     line++) {
		uint64_t key = change->line_keys[match->places[hunk->first_edit].first_line + line];

		if (hunk_mark(hunk, line) == 'n' && !table_has(&self->chosen, NUMBER_KEY(key)))
			return true;
	}
	return false;
}

static const struct change *change_of(const struct rejections *self,
				      const struct rejection *rejection)
{
	const struct change *change = review_find(self->review, rejection->path);

	if (!change)
		change = table_get(&self->renames, rejection->path);
	if (!change && rejection->from && !(change = review_find(self->review, rejection->from)))
		change = table_get(&self->renames, rejection->from);
	return change;
}

/*
 * If the file has no change, the added lines are gone. The removed lines are gone only with the
 * file.
 */
static void note_all_missing(const struct rejections *self, const struct rejection *rejection)
{
	bool is_gone =
		!self->review->is_past &&
		overlay_base(&self->review->overlay, rejection->path).state.kind == KIND_ABSENT;

	array_foreach(struct rejected_part, part, rejection->parts, rejection->count)
		for (size_t line = 0; line < part_length(part); line++)
			part->is_missing[line] = is_gone || line >= part->edit.old_count;
}

/* Finds which rejected lines have left the rejection's own file. */
static int check_own_file(struct rejections *self, struct rejection *rejection, struct error *err)
{
	const struct change *change = change_of(self, rejection);
	scoped_change copy = { 0 };
	scoped_match match = { 0 };

	if (change && change_open_copy(&copy, change, &self->review->overlay, err) < 0)
		return -1;
	match_init(&match, &copy);
	if (!change)
		note_all_missing(self, rejection);
	else if (match_follow(&match, rejection, true, err) < 0)
		return -1;
	rejection->is_checked = true;
	rejection->checked_path =
		change && copy.new.source == IN_UPPER &&copy.new.state.kind ? change->path : NULL;
	rejection->checked_state = copy.new.state;
	rejection->has_content =
		rejection->new.state.size
			? file_state_same_digest(&copy.new.state, &rejection->new.state)
			: file_state_has_content(&copy.new.state);
	return 0;
}

/*
 * Returns 1 if the change's copy of this line may be the rejected line itself, moved. In a commit
 * it may also be one if the jail's file no longer has it, since it may have moved before the
 * rejection.
 */
static int has_moved_here(struct moved_line_search *search, const struct index_entry *entry,
			  const char *key, struct error *err)
{
	struct rejection *rejection = entry->rejection;

	/* Beside the workspace every file is new, so only a file with the same name can match. */
	if (search->origin == OF_BESIDE)
		return text_equal(search->path, rejection->path);
	if (!rejection->is_checked && check_own_file(search->set, rejection, err) < 0)
		return -1;
	if (entry->line == WHOLE_FILE ? !rejection->has_content
				      : entry->part->is_missing[entry->line])
		return 1;
	return search->origin == OF_COMMIT && !field_number(search->live_counts, key) &&
	       (entry->line == WHOLE_FILE || entry->line >= entry->part->edit.old_count);
}

static bool has_new_copy(const struct moved_line_search *search, const char *key)
{
	return field_number(search->counts, key) - field_number(search->host_counts, key) >
	       MAX(field_number(search->old_copies[0], key),
		   field_number(search->old_copies[1], key));
}

/* The line is numbered within the edit. For the key of a content, it is WHOLE_FILE. */
static int note_moved_lines(struct moved_line_search *search, const char *key, size_t edit,
			    size_t line, struct error *err)
{
	const struct index_entry *entry = table_get(&search->set->by_key, key);
	struct match *match = search->match;
	bool is_in_place = search->origin == OF_REVIEW;

	if (!entry || !has_new_copy(search, key))
		return 0;
	if (line == WHOLE_FILE)
		match->is_suspect |= match->change->whole && match->change->new.state.size;
	else if (line >= match->change->edits.items[edit].old_count)
		*array_push(search->equal_lines, search->equal_count) =
			match->places[edit].first_line + line;
	if (is_in_place && table_has(&search->set->in_place, key))
		return 0;
	for (; entry; entry = entry->next) {
		int has_moved = has_moved_here(search, entry, key, err);

		if (has_moved < 0)
			return -1;
		is_in_place &= !has_moved;
		if (has_moved && line == WHOLE_FILE)
			match_content(match, entry->part);
		else if (has_moved)
			*array_push(search->seen, search->seen_count) =
				(struct moved_line){ entry->part, entry->line, edit, line };
	}
	if (is_in_place)
		table_put(&search->set->in_place, key, NULL);
	return 0;
}

static int by_part(const void *a, const void *b)
{
	const struct moved_line *x = a, *y = b;

	if (x->part != y->part)
		return (uintptr_t)x->part < (uintptr_t)y->part ? -1 : 1;
	return (x->edit > y->edit) - (x->edit < y->edit);
}

/* Lines that a worktree checked out from the workspace are not copies of what the jail wrote. */
static int count_host_lines(struct moved_line_search *search, struct error *err)
{
	scoped_fd int fd = file_open_regular(search->set->review->overlay.workspace, search->path);
	scoped_text host = { 0 };

	if (text_read(&host, fd, err) < 0)
		return error_wrap(err, "%s", search->path);
	for (size_t line = 0; line < host.count; line++)
		count_key(search->host_counts, &search->set->by_key,
			  NUMBER_KEY(edit_line_key(&(struct edit){ 0 }, NULL, &host, line)));
	return 0;
}

static int find_moved_lines(struct moved_line_search *search, struct error *err)
{
	const struct match *match = search->match;
	const struct change *change = match->change;
	const struct table *wanted = &search->set->by_key;

	count_key(search->counts, wanted, change->new.state.digest.hex);
	for (size_t i = 0; i < change->added + change->removed; i++)
		if (!match->is_rejected[i])
			count_key(search->counts, wanted, NUMBER_KEY(change->line_keys[i]));
	if (search->origin == OF_BESIDE && count_host_lines(search, err) < 0)
		return -1;
	if (note_moved_lines(search, change->new.state.digest.hex, 0, WHOLE_FILE, err) < 0)
		return -1;
	for (size_t i = 0; json_object_size(search->counts) && i < change->edits.count; i++) {
		const struct edit *edit = &change->edits.items[i];

		for (size_t line = 0, at = match->places[i].first_line;
		     line < edit->old_count + edit->new_count; line++, at++)
			if (!match->is_rejected[at] &&
			    note_moved_lines(search, NUMBER_KEY(change->line_keys[at]), i, line,
					     err) < 0)
				return -1;
	}
	return 0;
}

static void search_free(struct moved_line_search *search)
{
	json_decref(search->counts);
	json_decref(search->live_counts);
	json_decref(search->host_counts);
	free(search->equal_lines);
	free(search->seen);
}

static int find_elsewhere(struct rejections *self, struct match *match, enum change_origin origin,
			  struct error *err)
{
	const char *path = match->change->path,
		   *slash = origin == OF_BESIDE ? strchr(path, '/') : NULL;
	const char *inner_path = slash ? slash + 1 : path;
	scoped(search_free) struct moved_line_search search = { self,
								match,
								origin,
								inner_path,
								json_object(),
								json_object(),
								.host_counts = json_object() };
	const struct change *live = origin == OF_COMMIT ? review_find(self->review, path) : NULL;

	search.old_copies[0] = json_object_get(self->old_copies, path_key(inner_path).hex);
	search.old_copies[1] =
		json_object_get(self->old_copies, path_key(change_old_path(match->change)).hex);
	if (live)
		count_undecided(search.live_counts, &self->by_key, live);
	if (find_moved_lines(&search, err) < 0)
		return -1;
	if (search.seen_count && !change_is_open(match->change))
		return 1;
	array_sort(search.seen, search.seen_count, sizeof(*search.seen), by_part);
	for (size_t first = 0, end = 0; first < search.seen_count; first = end) {
		while (end < search.seen_count && search.seen[end].part == search.seen[first].part)
			end++;
		match_moved_lines(match, search.seen + first, end - first);
	}
	match->is_suspect &= !match->kinds[HUNK_WHOLE];
	for (size_t i = 0; i < search.equal_count; i++)
		match->is_suspect |= !match->is_rejected[search.equal_lines[i]];
	return 0;
}

static int follow_path(struct rejections *self, struct match *match, const char *path,
		       struct error *err)
{
	const struct change *change = match->change;

	for (const struct index_entry *entry = table_get(&self->by_path, path); entry;
	     entry = entry->next) {
		struct rejection *rejection = entry->rejection;

		/* Another file may have taken the old name of a renamed one. */
		if (!text_equal(rejection->path, change->path) &&
		    !text_equal(rejection->path, change->from) &&
		    !text_equal(rejection->from, change_old_path(change)))
			continue;
		if (!change->whole && !change_is_open(change) &&
		    !rejection_is_of_change(rejection, change))
			return 1;
		if (match_follow(match, rejection, false, err) < 0)
			return -1;
	}
	return 0;
}

int rejections_find(struct rejections *self, struct match *match, enum change_origin origin,
		    struct error *err)
{
	int result;

	match->is_suspect = table_has(&self->suspects, match->change->path);
	if (!self->count || !match->change->hunk_count)
		return 0;
	if (origin != OF_BESIDE &&
	    ((result = follow_path(self, match, match->change->path, err)) != 0 ||
	     (match->change->from &&
	      (result = follow_path(self, match, match->change->from, err)) != 0)))
		return result;
	/* Nothing moves in a pack, and it has a rejection for each file that had rejected lines. */
	return self->review->overlay.session->pack ? 0 : find_elsewhere(self, match, origin, err);
}

int rejections_check_current(const struct rejections *self, struct error *err)
{
	for (size_t i = 0; i < self->count; i++) {
		const char *path = self->items[i]->is_checked ? self->items[i]->checked_path : NULL;
		const char *inner = path;
		const struct overlay *overlay;
		struct file_state now;

		if (!path)
			continue;
		overlay = overlay_holding(&self->review->overlay, &inner);
		if (file_state_stat(&now, overlay->upper, inner, err) < 0)
			return -1;
		if (!file_state_untouched(&now, &self->items[i]->checked_state))
			return error_set(
				err, "%s changed in the jail while it was being read; try again",
				path);
	}
	return 0;
}

void rejections_free(struct rejections *self)
{
	forget_index(self);
	table_free(&self->suspects, NULL);
	table_free(&self->renames, NULL);
	for (size_t i = 0; i < self->count; i++)
		rejection_free(self->items[i]);
	free(self->items);
	json_decref(self->old_copies);
}
