#include "core/review/change.h"

#include <stdio.h>

#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/path.h"

const char *const change_status_names[] = { "added",   "modified",   "deleted",
					    "renamed", "typechange", NULL };
const char *const hunk_kind_names[] = { "text", "whole", "mode", "rename", NULL };

enum change_status change_status(const struct change *change)
{
	const struct file_state *old = &change->old.state, *new = &change->new.state;

	if (change->from)
		return CHANGE_RENAMED;
	if (old->kind == KIND_ABSENT || new->kind == KIND_ABSENT)
		return old->kind == KIND_ABSENT ? CHANGE_ADDED : CHANGE_DELETED;
	return file_state_is_file(old) == file_state_is_file(new) ? CHANGE_MODIFIED
								  : CHANGE_TYPECHANGE;
}

const char *change_old_path(const struct change *change)
{
	return change->from ? change->from : change->path;
}

bool change_path_is_beneath(const char *path, const char *directory)
{
	return *directory ? path_beneath(path, directory) != NULL : !text_starts(path, "../");
}

enum side_source side_source_of(const struct base *base)
{
	static const enum side_source sources[] = { [BASE_IN_BLOBS] = IN_BLOBS,
						    [BASE_IN_SNAPSHOT] = IN_SNAPSHOT,
						    [BASE_IN_WORKSPACE] = IN_WORKSPACE };

	return sources[base->source];
}

int side_open(struct side *side, int *fd, const struct overlay *overlay, const char *path,
	      struct error *err)
{
	const struct file_state expected = side->state;
	const char *inner = path;
	struct stat status;

	*fd = -1;
	if (side->origin) {
		const struct buffer *bytes = &side->origin->bytes;

		if (side->source == IN_MEMORY)
			return (*fd = file_from_bytes(buffer_text(bytes), bytes->length)) < 0
				       ? error_errno(err, "copy %s", path)
				       : 0;
		overlay = side->origin->overlay;
		inner = side->source == IN_WORKSPACE && side->origin->host_path
				? side->origin->host_path
				: side->origin->path;
	}
	overlay = overlay_holding(overlay, &inner);
	if (side->source == IN_BLOBS) {
		if (file_state_has_content(&side->state) &&
		    (*fd = blob_open(overlay_blob_store(overlay, inner, &expected.digest),
				     &expected.digest, err)) < 0)
			return error_wrap(err, "%s", path);
		/* A pack can claim any size. */
		side->state.size = *fd >= 0 && fstat(*fd, &status) == 0 ? status.st_size : 0;
		return 0;
	}
	if (side->source == IN_SNAPSHOT)
		return (*fd = snapshot_open_file(&overlay->snapshot, inner, err)) < 0 ? -1 : 0;
	if (file_state_open(&side->state, fd,
			    side->source == IN_UPPER ? overlay->upper : overlay->workspace, inner,
			    err) < 0)
		return -1;
	if (*fd < 0)
		side->state = (struct file_state){ 0 };
	/* The workspace's file can replace a lost base only as long as it does not change. */
	if (side->source == IN_WORKSPACE && !file_state_untouched(&expected, &side->state)) {
		side->state = expected;
		return error_set(err,
				 "%s changed in the workspace while it was being read; try again",
				 path);
	}
	return 0;
}

int side_read(struct side *side, int fd, const char *path, struct error *err)
{
	const struct buffer *bytes = &side->text.bytes;

	if (text_read(&side->text, fd, err) < 0)
		return error_wrap(err, "%s", path);
	if (fd < 0 || side->source == IN_BLOBS)
		return 0;
	if (!side->text.starts && !bytes->length)
		return blob_stream(fd, -1, &side->state.digest, &side->state.size) < 0
			       ? error_errno(err, "read %s", path)
			       : 0;
	side->state.digest = hash_bytes(buffer_text(bytes), bytes->length);
	side->state.size = (off_t)bytes->length;
	return 0;
}

static void hash_number(struct hasher *hasher, uint64_t number)
{
	char text[24];

	hasher_add_field(hasher, text,
			 (size_t)snprintf(text, sizeof(text), "%ju", (uintmax_t)number));
}

static void name_hunk(const struct change *change, struct hunk *hunk)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, change->path);
	hasher_add_text(hasher, change_old_path(change));
	hasher_add_text(hasher, change->old.state.digest.hex);
	hash_number(hasher, change->old.state.kind);
	hash_number(hasher, hunk->kind);
	/* A hunk that makes or removes the file also decides what kind of file it is. */
	if (hunk->kind != HUNK_TEXT || !change->old.text.count || !change->new.text.count)
		hash_number(hasher, change->new.state.kind);
	if (hunk->kind == HUNK_WHOLE)
		hasher_add_text(hasher, change->new.state.digest.hex);
	for (size_t i = 0; i < hunk->edit_count; i++) {
		const struct edit *edit = &change->edits.items[hunk->first_edit + i];
		size_t length;
		const char *lines =
			text_lines(&change->new.text, edit->new_start, edit->new_count, &length);

		hash_number(hasher, edit->old_start);
		hash_number(hasher, edit->old_count);
		hasher_add_field(hasher, lines, length);
	}
	snprintf(hunk->id, sizeof(hunk->id), "%.*s", HUNK_ID_LENGTH, hasher_finish(hasher).hex);
}

static struct hunk *add_hunk(struct change *change, enum hunk_kind kind)
{
	struct hunk *hunk = array_push(change->hunks, change->hunk_count);

	hunk->kind = kind;
	return hunk;
}

static void group_edits(struct change *change)
{
	struct hunk *hunk = NULL;

	for (size_t i = 0; i < change->edits.count; i++) {
		const struct edit *edit = &change->edits.items[i];

		if (!hunk || edit->old_start - (edit[-1].old_start + edit[-1].old_count) >
				     2UL * HUNK_CONTEXT) {
			hunk = add_hunk(change, HUNK_TEXT);
			hunk->first_edit = i;
		}
		hunk->edit_count++;
		hunk->added += edit->new_count;
		hunk->removed += edit->old_count;
		change->added += edit->new_count;
		change->removed += edit->old_count;
	}
}

const char *edit_line(const struct edit *edit, const struct text *old, const struct text *new,
		      size_t line, size_t *length)
{
	return line < edit->old_count
		       ? text_lines(old, edit->old_start + line, 1, length)
		       : text_lines(new, edit->new_start + line - edit->old_count, 1, length);
}

/* FNV-1a. A collision only makes a line count as a rejected one. */
uint64_t edit_line_key(const struct edit *edit, const struct text *old, const struct text *new,
		       size_t line)
{
	size_t length;
	const char *bytes = edit_line(edit, old, new, line, &length);
	uint64_t key = 0xcbf29ce484222325;

	for (size_t i = 0; i < length; i++)
		if ((unsigned char)bytes[i] > ' ')
			key = (key ^ (unsigned char)bytes[i]) * 0x100000001b3;
	return line < edit->old_count ? ~key : key;
}

static void make_line_keys(struct change *change)
{
	uint64_t *key = change->line_keys =
		xcalloc(change->added + change->removed + 1, sizeof(*key));

	for (size_t i = 0; i < change->edits.count; i++) {
		const struct edit *edit = &change->edits.items[i];

		for (size_t line = 0; line < edit->old_count + edit->new_count; line++)
			*key++ = edit_line_key(edit, &change->old.text, &change->new.text, line);
	}
}

static int make_hunks(struct change *change, struct error *err)
{
	const struct file_state *old = &change->old.state, *new = &change->new.state;
	bool both_files = file_state_is_file(old) && file_state_is_file(new);
	bool same_bytes = file_state_same_digest(old, new);

	if (change->from)
		add_hunk(change, HUNK_RENAME);
	if (both_files && old->kind != new->kind && (same_bytes || !change->whole))
		add_hunk(change, HUNK_MODE);
	if (both_files ? same_bytes : file_state_same(old, new))
		return 0;
	if (!change->whole &&
	    text_diff(&change->edits, &change->old.text, &change->new.text, err) < 0)
		return error_wrap(err, "%s", change->path);
	group_edits(change);
	make_line_keys(change);
	change->whole |= !change->edits.count;
	if (change->whole)
		add_hunk(change, HUNK_WHOLE);
	return 0;
}

static void forget_hunks(struct change *change)
{
	change_close(change);
	free(change->edits.items);
	free(change->hunks);
	free(change->line_keys);
	free(change->secret);
	change->edits = (struct edits){ 0 };
	change->hunks = NULL;
	change->line_keys = NULL;
	change->secret = NULL;
	change->hunk_count = change->added = change->removed = change->flags = 0;
	change->known = false;
}

int change_open(struct change *change, const struct overlay *overlay, struct error *err)
{
	const char *old_path = change_old_path(change);
	scoped_fd int old = -1, new = -1;

	forget_hunks(change);
	if (side_open(&change->old, &old, overlay, old_path, err) < 0 ||
	    side_read(&change->old, old, old_path, err) < 0 ||
	    side_open(&change->new, &new, overlay, change->path, err) < 0 ||
	    side_read(&change->new, new, change->path, err) < 0)
		return -1;
	if (change->from &&
	    file_state_is_file(&change->old.state) != file_state_is_file(&change->new.state))
		return error_set(err, "%s changed in the jail while it was being read; try again",
				 change->path);
	change->binary = !change_is_open(change);
	change->whole = change->binary || change->old.state.kind == KIND_SYMLINK ||
			change->new.state.kind == KIND_SYMLINK;
	if (make_hunks(change, err) < 0)
		return -1;
	for (size_t i = 0; i < change->hunk_count; i++)
		name_hunk(change, &change->hunks[i]);
	change->known = true;
	return 0;
}

int change_open_copy(struct change *copy, const struct change *change,
		     const struct overlay *overlay, struct error *err)
{
	*copy = (struct change){
		.path = xstrdup(change->path),
		.from = xstrdup_or_null(change->from),
		.old = { .state = change->old.state,
			 .source = change->old.source,
			 .origin = change->old.origin },
		.new = { .state = change->new.state,
			 .source = change->new.source,
			 .origin = change->new.origin },
		.guessed = change->guessed,
	};
	return change_open(copy, overlay, err);
}

bool change_is_open(const struct change *change)
{
	return change->old.text.starts && change->new.text.starts;
}

void change_close(struct change *change)
{
	text_free(&change->old.text);
	text_free(&change->new.text);
}

void change_free(struct change *change)
{
	forget_hunks(change);
	free(change->path);
	free(change->from);
}

void changes_free(struct change *changes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		change_free(&changes[i]);
	free(changes);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct change *)a)->path, ((const struct change *)b)->path);
}

void changes_sort(struct change *changes, size_t count)
{
	array_sort(changes, count, sizeof(*changes), by_path);
}

struct change *changes_find(const struct change *changes, size_t count, const char *path)
{
	const struct change key = { .path = (char *)path };

	return count ? bsearch(&key, changes, count, sizeof(key), by_path) : NULL;
}

char hunk_mark(const struct hunk *hunk, size_t line)
{
	return (char)(!hunk->marks ? '-' : hunk->marks[hunk->marks[1] ? line : 0]);
}

bool hunk_is_chosen(const struct hunk *hunk)
{
	return hunk->marks && strchr(hunk->marks, 'y');
}

bool hunk_is_rejected(const struct hunk *hunk)
{
	return hunk->marks && strchr(hunk->marks, 'n');
}

bool change_has_rejection(const struct change *change)
{
	for (size_t i = 0; i < change->hunk_count; i++)
		if (hunk_is_rejected(&change->hunks[i]))
			return true;
	return false;
}

const char *hunk_mark_name(const struct hunk *hunk)
{
	if (!hunk->marks)
		return "undecided";
	return hunk->marks[1] ? "partial" : *hunk->marks == 'y' ? "accepted" : "rejected";
}

struct edit hunk_range(const struct change *change, const struct hunk *hunk)
{
	const struct edit *first = &change->edits.items[hunk->first_edit];
	const struct edit *last = first + hunk->edit_count - 1;
	size_t old_end = last->old_start + last->old_count;
	size_t before = MIN(first->old_start, HUNK_CONTEXT);
	size_t after = MIN(change->old.text.count - old_end, HUNK_CONTEXT);

	return (struct edit){
		first->old_start - before,
		old_end - first->old_start + before + after,
		first->new_start - before,
		last->new_start + last->new_count - first->new_start + before + after,
	};
}

void lines_append(struct buffer *out, const struct text *text, size_t first, size_t count)
{
	size_t length;
	const char *lines = text_lines(text, first, count, &length);

	if (length && out->length && out->data[out->length - 1] != '\n')
		buffer_add_byte(out, '\n');
	buffer_add(out, lines, length);
}

/*
 * Applies the accepted lines of an edit. Old and new lines are paired by position, so accepting one
 * pair keeps the order. A line whose removal is rejected is delayed to the place of its rejected
 * replacement.
 */
static void compose_edit(struct buffer *out, const struct change *change, const struct hunk *hunk,
			 const struct edit *edit, size_t line)
{
	size_t first_added = line + edit->old_count, rejected_end = edit->new_count;

	while (rejected_end && hunk_mark(hunk, first_added + rejected_end - 1) != 'n')
		rejected_end--;
	for (size_t old = 0, new = 0; old < edit->old_count || new < edit->new_count; new ++) {
		char removal = (char)(old < edit->old_count ? hunk_mark(hunk, line + old) : 'y');
		bool adds = new < edit->new_count &&hunk_mark(hunk, first_added + new) == 'y';
		bool waits = removal == 'n' && adds && new < rejected_end;

		if (removal != 'y' && !waits)
			lines_append(out, &change->old.text, edit->old_start + old, 1);
		if (adds)
			lines_append(out, &change->new.text, edit->new_start + new, 1);
		old += !waits;
	}
}

void change_compose(const struct change *change, struct buffer *out)
{
	size_t next = 0;

	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		for (size_t i = 0, line = 0; i < hunk->edit_count; i++) {
			const struct edit *edit = &change->edits.items[hunk->first_edit + i];

			lines_append(out, &change->old.text, next, edit->old_start - next);
			compose_edit(out, change, hunk, edit, line);
			line += edit->old_count + edit->new_count;
			next = edit->old_start + edit->old_count;
		}
	}
	lines_append(out, &change->old.text, next, change->old.text.count - next);
}
