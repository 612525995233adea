#include "core/review/rejection.h"

#include <ctype.h>

#include "core/store/blob.h"

/* Lines made of these, single digits and punctuation recur in unrelated code. */
static const char *const keywords[] = {
	"begin",   "break",  "case",   "catch",	  "continue", "default", "do",	  "done",
	"else",	   "end",    "endif",  "err",	  "esac",     "except",	 "false", "fi",
	"finally", "if",     "import", "include", "nil",      "none",	 "null",  "pass",
	"raise",   "return", "then",   "true",	  "try",
};

static struct rejected_part *add_part(struct rejection *self, enum hunk_kind kind,
				      const struct edit *edit)
{
	struct rejected_part *part = array_push(self->parts, self->count);

	*part = (struct rejected_part){ self, kind, .edit = *edit };
	part->marks = xcalloc(part_length(part) + 1, 1);
	part->is_missing = xcalloc(part_length(part) + 1, sizeof(bool));
	return part;
}

static struct rejected_part *add_part_of_hunk(struct rejection *self, const struct hunk *hunk,
					      const struct edit *edit)
{
	struct rejected_part *part = add_part(self, hunk->kind, edit);

	part->is_inherited = hunk->is_rewritten;
	table_put(&part->hunks, hunk->id, NULL);
	return part;
}

static void add_hunk(struct rejection *self, const struct change *change, const struct hunk *hunk)
{
	size_t line = 0;

	if (hunk->kind != HUNK_TEXT)
		add_part_of_hunk(self, hunk, &(struct edit){ 0 });
	for (size_t i = 0; i < hunk->edit_count; i++) {
		struct rejected_part *part =
			add_part_of_hunk(self, hunk, &change->edits.items[hunk->first_edit + i]);

		for (size_t j = 0; j < part_length(part); j++)
			part->marks[j] = hunk_mark(hunk, line++) == 'n' ? 'n' : '-';
		if (!strchr(part->marks, 'n'))
			rejection_drop_part(self, self->count - 1);
	}
}

static int store_text(struct side *side, const struct text *text, int session_dir,
		      struct error *err)
{
	struct digest stored;

	text_set(&side->text, &text->bytes);
	if (!text->count)
		return 0;
	return blob_store(session_dir, text->bytes.data, text->bytes.length, &stored, err) < 0
		       ? -1
		       : blob_sync(session_dir, &stored, 1, err);
}

int rejection_new(struct rejection **out, const struct change *change, int session_dir,
		  struct error *err)
{
	struct rejection *self = xcalloc(1, sizeof(*self));
	bool has_lines = false;
	int result = 0;

	*self = (struct rejection){ xstrdup(change->path), xstrdup_or_null(change->from),
				    .old.state = change->old.state,
				    .new.state = change->new.state };
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		if (hunk_is_rejected(hunk))
			add_hunk(self, change, hunk);
		has_lines |= hunk_is_rejected(hunk) && hunk->kind == HUNK_TEXT;
	}
	if (has_lines && (store_text(&self->old, &change->old.text, session_dir, err) < 0 ||
			  store_text(&self->new, &change->new.text, session_dir, err) < 0))
		result = error_wrap(err, "keep the rejected lines of %s", change->path);
	*out = result == 0 && self->count ? self : NULL;
	if (!*out)
		rejection_free(self);
	return result;
}

static int load_text(struct side *side, int session_dir, struct error *err)
{
	scoped_fd int fd = -1;
	int is_text;

	if (side->state.size && (fd = blob_open(session_dir, &side->state.digest, err)) < 0)
		return -1;
	is_text = text_read(&side->text, fd, err);
	return is_text ? MIN(is_text, 0) : error_set(err, "the saved copy is not text");
}

static bool fits(size_t start, size_t count, const struct text *text)
{
	return start <= text->count && count <= text->count - start;
}

static int read_part(struct rejection *self, const json_t *json, int session_dir, struct error *err)
{
	const struct edit edit = { (size_t)field_number(json, "old_start"),
				   (size_t)field_number(json, "old_count"),
				   (size_t)field_number(json, "new_start"),
				   (size_t)field_number(json, "new_count") };
	const char *marks = field_text(json, "marks");
	int kind = text_index(hunk_kind_names, field_text(json, "kind"));
	struct rejected_part *part;

	if (kind == HUNK_TEXT && !self->old.text.starts &&
	    (load_text(&self->old, session_dir, err) < 0 ||
	     load_text(&self->new, session_dir, err) < 0))
		return error_wrap(err, "read the rejected lines of %s", self->path);
	if (kind < 0 || !fits(edit.old_start, edit.old_count, &self->old.text) ||
	    !fits(edit.new_start, edit.new_count, &self->new.text) ||
	    strlen(marks) != edit.old_count + edit.new_count)
		return error_set(err, "the rejection in %s is damaged", self->path);
	part = add_part(self, (enum hunk_kind)kind, &edit);
	part->is_inherited = json_is_true(json_object_get(json, "inherited"));
	memcpy(part->marks, marks, strlen(marks));
	return 0;
}

int rejection_from_json(struct rejection **out, const json_t *json, int session_dir,
			struct error *err)
{
	struct rejection *self = xcalloc(1, sizeof(*self));
	const json_t *parts = json_object_get(json, "parts");
	int result = 0;

	*self = (struct rejection){ field_bytes_or_empty(json, "path"), field_bytes(json, "from"),
				    .old.state = file_state_from_json(json_object_get(json, "old")),
				    .new.state =
					    file_state_from_json(json_object_get(json, "new")) };
	for (size_t i = 0; result == 0 && i < json_array_size(parts); i++)
		result = read_part(self, json_array_get(parts, i), session_dir, err);
	if (result < 0)
		rejection_free(self);
	else
		*out = self;
	return result;
}

json_t *rejection_to_json(const struct rejection *self)
{
	json_t *parts = json_array();
	json_t *json = json_pack("{so so so}", "old", file_state_to_json(&self->old.state), "new",
				 file_state_to_json(&self->new.state), "parts", parts);

	field_set_text(json, "path", self->path);
	field_set_text(json, "from", self->from);
	array_foreach(const struct rejected_part, part, self->parts, self->count) {
		json_t *item = json_pack("{ss ss}", "kind", hunk_kind_names[part->kind], "marks",
					 part->marks);

		field_set_number(item, "old_start", (int64_t)part->edit.old_start);
		field_set_number(item, "old_count", (int64_t)part->edit.old_count);
		field_set_number(item, "new_start", (int64_t)part->edit.new_start);
		field_set_number(item, "new_count", (int64_t)part->edit.new_count);
		if (part->is_inherited)
			field_set_flag(item, "inherited", true);
		json_array_append_new(parts, item);
	}
	return json;
}

void rejection_drop_part(struct rejection *self, size_t index)
{
	struct rejected_part *part = &self->parts[index];

	table_free(&part->hunks, NULL);
	free(part->marks);
	free(part->is_missing);
	*part = self->parts[--self->count];
}

void rejection_free(struct rejection *self)
{
	if (!self)
		return;
	while (self->count)
		rejection_drop_part(self, 0);
	text_free(&self->old.text);
	text_free(&self->new.text);
	free(self->parts);
	free(self->path);
	free(self->from);
	free(self);
}

bool rejection_is_of_change(const struct rejection *self, const struct change *change)
{
	return text_equal(self->path, change->path) &&
	       text_equal(self->from ? self->from : self->path, change_old_path(change)) &&
	       file_state_same(&self->old.state, &change->old.state) &&
	       file_state_same(&self->new.state, &change->new.state);
}

bool rejection_is_of_content(const struct rejection *self)
{
	for (size_t i = 0; i < self->count; i++)
		if (self->parts[i].kind == HUNK_WHOLE ||
		    (self->old.state.kind == KIND_ABSENT && !strchr(self->parts[i].marks, '-')))
			return true;
	return false;
}

size_t part_length(const struct rejected_part *part)
{
	return part->edit.old_count + part->edit.new_count;
}

uint64_t part_line_key(const struct rejected_part *part, size_t line)
{
	return edit_line_key(&part->edit, &part->owner->old.text, &part->owner->new.text, line);
}

static size_t word_weight(const char *word, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (strlen(keywords[i]) == length && strncasecmp(keywords[i], word, length) == 0)
			return 0;
	return length == 1 && isdigit((unsigned char)*word) ? 0 : length;
}

size_t part_line_weight(const struct rejected_part *part, size_t line)
{
	size_t length, weight = 0, start = 0;
	const char *text = edit_line(&part->edit, &part->owner->old.text, &part->owner->new.text,
				     line, &length);

	for (size_t i = 0; i <= length; i++) {
		unsigned char byte = i < length ? (unsigned char)text[i] : ' ';

		if (byte >= 0x80 || isalnum(byte) || byte == '_')
			continue;
		weight += i > start ? word_weight(text + start, i - start) : 0;
		start = i + 1;
	}
	return weight;
}
