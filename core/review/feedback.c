#include "core/review/feedback.h"

#include <stdio.h>

#include "core/review/marks.h"
#include "core/review/quote.h"
#include "core/review/receipt.h"
#include "core/review/removals.h"
#include "core/util/progress.h"
#include "core/workspace/secret_sources.h"

#define KEY_LENGTH 16

/* An item with what the journal records of it. It owns the three strings. */
struct entry {
	struct feedback_item item;
	char *path, *subject, *quote;
	char key[KEY_LENGTH + 1];      /* That of a rejection, or "". */
	char hunk[HUNK_ID_LENGTH + 1]; /* The id of a hunk that is rejected as a whole, or "". */
	bool is_sent;
	const struct reviewer_note *note; /* Or NULL. */
	size_t order;
	struct buffer text;
};

struct gathering {
	struct review *review;
	struct timeline timeline;
	struct marks marks;
	struct notes notes;
	struct redactor *redactor;
	char *person;
	bool includes_sent;
	struct table keys; /* The last key that each hash of a rejection has led to. */
	struct table removals;
	struct table without_note; /* The index, as text, of each rejection that a note may join. */
	struct entry *entries;
	size_t count, rewritten;
};

static void gathering_free(struct gathering *self)
{
	array_foreach(struct entry, entry, self->entries, self->count) {
		free(entry->path);
		free(entry->subject);
		free(entry->quote);
		buffer_free(&entry->text);
	}
	free(self->entries);
	table_free(&self->keys, free);
	table_free(&self->removals, NULL);
	table_free(&self->without_note, free);
	free(self->person);
	redactor_free(self->redactor);
	notes_free(&self->notes);
	marks_free(&self->marks);
	timeline_free(&self->timeline);
	review_free(self->review);
}

static struct entry *add_entry(struct gathering *self, enum feedback_kind kind, const char *path)
{
	struct entry *entry = array_push(self->entries, self->count);

	*entry = (struct entry){ .item.kind = kind,
				 .path = xstrdup_or_null(path),
				 .order = self->count };
	return entry;
}

/*
 * A key stays the same when lines shift or the base is synced, and changes with the rejected lines.
 * Equal rejections in one file are told apart by their order.
 */
static void set_key(struct gathering *self, struct entry *entry, struct digest key)
{
	struct digest *last = table_get(&self->keys, key.hex);

	if (last) {
		*last = hash_bytes(last->hex, strlen(last->hex));
	} else {
		last = xcalloc(1, sizeof(*last));
		*last = key;
		table_put(&self->keys, key.hex, last);
	}
	snprintf(entry->key, sizeof(entry->key), "%.*s", KEY_LENGTH, last->hex);
	entry->is_sent = table_has(&self->timeline.sent_rejections, entry->key);
}

static void hash_lines(struct hasher *hasher, const struct text *text, size_t first, size_t count)
{
	size_t length = 0;
	const char *lines = count ? text_lines(text, first, count, &length) : "";

	hasher_add_field(hasher, lines, length);
}

static char *describe_change(const struct change *change, enum hunk_kind kind)
{
	if (kind == HUNK_RENAME)
		return xasprintf("its move from %s", change_old_path(change));
	if (kind == HUNK_MODE)
		return xstrdup("the change of its executable bit");
	if (change->new.state.kind == KIND_ABSENT)
		return xstrdup("its deletion");
	if (change->old.state.kind == KIND_ABSENT)
		return xstrdup("the whole new file");
	return kind == HUNK_WHOLE ? xstrdup("its new content") : NULL;
}

/* `whole` is the hunk if all of it is rejected, and otherwise NULL. */
static void add_rejected(struct gathering *self, struct quoter *quoter, const struct change *change,
			 const struct hunk *whole, struct edit lines)
{
	struct entry *entry = add_entry(self, FEEDBACK_REJECTED, change->path);
	struct hasher *hasher = hasher_new();
	struct quote quote = { 0 };

	hasher_add_text(hasher, change_old_path(change));
	if (whole) {
		memcpy(entry->hunk, whole->id, sizeof(entry->hunk));
		entry->subject = describe_change(change, whole->kind);
	}
	if (whole && whole->kind != HUNK_TEXT) {
		hasher_add_text(hasher, entry->subject);
		hasher_add_text(hasher, whole->kind == HUNK_WHOLE ? change->new.state.digest.hex
								  : change->path);
	} else {
		size_t before = MIN(lines.old_start, 1);

		hash_lines(hasher, &change->old.text, lines.old_start - before,
			   lines.old_count + before);
		hash_lines(hasher, &change->new.text, lines.new_start, lines.new_count);
		quote_span(&quote, quoter, &change->edits, lines);
		entry->quote = quote_finish(&quote);
		entry->item.has_lines = !entry->subject;
		entry->item.lines = lines;
	}
	set_key(self, entry, hasher_finish(hasher));
}

static void add_rejected_lines(struct gathering *self, struct quoter *quoter,
			       const struct change *change, const struct hunk *hunk)
{
	scoped_edits runs = { 0 };

	hunk_rejected_runs(&runs, change, hunk);
	for (size_t i = 0; i < runs.count; i++)
		add_rejected(self, quoter, change, NULL, runs.items[i]);
}

static int add_rejections(struct gathering *self, struct change *change, struct error *err)
{
	scoped_quoter quoter = { self->redactor, &change->old.text, .new = &change->new.text };
	bool has_rejection = table_has(&self->marks.rejections.by_path, change->path);
	struct error unreadable;

	if (change->ignored && !has_rejection)
		return 0;
	/* A file that cannot be read matters only if it is known to have a rejection. */
	if (change_open(change, &self->review->overlay, has_rejection ? err : &unreadable) < 0)
		return has_rejection ? -1 : 0;
	if (marks_attach(&self->marks, change, err) < 0)
		return -1;
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		struct edit place = { 0 };

		if (hunk->kind == HUNK_TEXT)
			place = hunk_place(change, hunk);
		if (hunk->is_rewritten)
			self->rewritten++;
		else if (text_equal(hunk->marks, "n"))
			add_rejected(self, &quoter, change, hunk, place);
		else if (hunk_is_rejected(hunk))
			add_rejected_lines(self, &quoter, change, hunk);
	}
	change_close(change);
	return 0;
}

static void add_removal(void *context, const struct removal *removal)
{
	struct gathering *self = context;
	const struct change *change = removal->change;
	const struct hunk *hunk = removal->hunk;
	bool is_text = hunk && hunk->kind == HUNK_TEXT;
	struct hasher *hasher = hasher_new();
	struct quote quote = { 0 };
	struct digest identity;
	struct entry *entry;

	hasher_add_text(hasher, hunk ? hunk->id : change->path);
	hasher_add_text(hasher, hunk ? "" : change->new.state.digest.hex);
	identity = hasher_finish(hasher);
	/* A revert that was rewound and repeated is one item. */
	if (table_put(&self->removals, identity.hex, self))
		return;
	entry = add_entry(self, FEEDBACK_REMOVED, removal->path);
	entry->subject = describe_change(change, hunk ? hunk->kind : HUNK_WHOLE);
	entry->item.has_lines = is_text && !entry->subject;
	entry->item.lines = removal->now;
	removal->quoter->redactor = self->redactor;
	if (is_text)
		quote_span(&quote, removal->quoter, &change->edits, hunk_place(change, hunk));
	entry->quote = quote_finish(&quote);
	set_key(self, entry, identity);
}

/* Identifies the lines of an item. Where they are no longer in the file, the quote alone does. */
static char *join_key(const char *path, const char *hunk, const struct edit *lines,
		      const char *quote)
{
	return *hunk ? xstrdup(hunk)
		     : xasprintf("%zu %s\n%s", lines && lines->new_count ? lines->new_start : 0,
				 path, quote ?: "");
}

static void index_rejections(struct gathering *self)
{
	for (size_t i = 0; i < self->count; i++) {
		const struct entry *entry = &self->entries[i];
		const struct edit *lines =
			entry->item.kind == FEEDBACK_REJECTED ? &entry->item.lines : NULL;
		scoped_free char *key = join_key(entry->path, entry->hunk, lines, entry->quote);

		free(table_put(&self->without_note, key, xasprintf("%zu", i)));
	}
}

/* Returns the rejection of exactly the noted lines, so that the note becomes its reason. */
static struct entry *take_rejection(struct gathering *self, const struct placed_note *note)
{
	const struct edit *lines = note->has_same_lines ? &note->lines : NULL;
	scoped_free char *key = join_key(note->path, "", lines, note->about->quote);
	scoped_free char *index = table_remove(&self->without_note, key);

	if (!index && note->state == NOTE_UNCHANGED && !note_has_selection(note->about))
		index = table_remove(&self->without_note, note->hunk);
	return index ? &self->entries[strtoul(index, NULL, 10)] : NULL;
}

static void add_note(struct gathering *self, const struct placed_note *note)
{
	const struct change *change = review_find(self->review, note->path);
	int kind = text_index(hunk_kind_names, note->about->kind);
	struct entry *entry = take_rejection(self, note);

	/* A rejection that is new is sent with its reason, even if that was sent before. */
	if (entry && (self->includes_sent || !note->is_sent || !entry->is_sent)) {
		entry->is_sent &= note->is_sent;
	} else {
		entry = add_entry(self, FEEDBACK_NOTE, note->path);
		entry->is_sent = note->is_sent;
		entry->quote = xstrdup(note->about->quote);
		entry->item.state = note->state;
		entry->item.lines = note->lines;
		entry->item.has_lines = note->lines.old_count || note->lines.new_count;
		if (note->has_same_lines)
			entry->item.state = NOTE_UNCHANGED;
		if (change && kind > HUNK_TEXT && note->state == NOTE_UNCHANGED)
			entry->subject = describe_change(change, (enum hunk_kind)kind);
	}
	entry->note = timeline_note(&self->timeline, note->seq);
}

static void add_event_note(struct gathering *self, const struct reviewer_note *note)
{
	struct entry *entry = add_entry(self, FEEDBACK_NOTE, NULL);
	const struct execution *exec = timeline_execution(&self->timeline, note->event);
	const char *subject = NULL;

	array_foreach(const struct moment, moment, self->timeline.moments,
		      self->timeline.moment_count)
		if (moment->seq == note->event)
			subject = moment->subject;
	entry->subject = exec	   ? xasprintf("the command: %s", exec->line)
			 : subject ? xasprintf("this event: %s", subject)
				   : xstrdup("this session");
	entry->note = note;
	entry->is_sent = note->is_sent;
}

/* The caller frees the result. A secret may have become known after a note was written. */
static char *mask(struct gathering *self, const char *text, enum redact_form form)
{
	return text ? redact_text(self->redactor, text, form) ?: xstrdup(text) : NULL;
}

static void write_entry(struct gathering *self, struct entry *entry)
{
	const struct note_event *about = entry->note ? entry->note->about : NULL;
	bool is_own = !about || text_equal(about->author, self->person);
	scoped_free char *path = mask(self, entry->path, REDACT_PATH);
	scoped_free char *subject = mask(self, entry->subject, REDACT_TEXT);
	scoped_free char *quote = mask(self, entry->quote, REDACT_TEXT);
	scoped_free char *note = mask(self, about ? about->text : NULL, REDACT_TEXT);
	scoped_free char *author = mask(self, is_own ? NULL : about->author, REDACT_TEXT);
	struct feedback_item item = entry->item;
	char *address = author ? strstr(author, " <") : NULL;

	if (address)
		*address = '\0';
	item.path = path;
	item.subject = subject;
	item.quote = quote;
	item.note = note;
	item.author = author;
	feedback_add_item(&entry->text, &item);
}

static int by_place(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;
	size_t first = x->item.lines.new_start, second = y->item.lines.new_start;

	if (strcmp(x->path ?: "", y->path ?: "") != 0)
		return strcmp(x->path ?: "", y->path ?: "");
	if (first != second)
		return first < second ? -1 : 1;
	return (x->order > y->order) - (x->order < y->order);
}

/* Writes the entries that fit. Those with a note have priority, because the user wrote them. */
static void choose_entries(struct feedback *out, struct gathering *self, size_t room)
{
	for (int has_note = 1; has_note >= 0; has_note--) {
		bool is_full = false;

		array_foreach(struct entry, entry, self->entries, self->count) {
			if ((entry->note != NULL) != has_note)
				continue;
			if (entry->is_sent && !self->includes_sent) {
				out->sent_before++;
				continue;
			}
			if (!is_full)
				write_entry(self, entry);
			is_full |= entry->text.length > room;
			if (is_full)
				buffer_free(&entry->text);
			room -= entry->text.length;
			out->left_out += is_full;
		}
	}
}

static void write_message(struct feedback *out, const struct gathering *self)
{
	struct numbers *notes = &out->contents.notes;

	array_foreach(const struct entry, entry, self->entries, self->count) {
		if (!entry->text.length)
			continue;
		if (!out->text.length)
			feedback_add_opening(&out->text);
		buffer_add(&out->text, entry->text.data, entry->text.length);
		if (entry->note)
			*array_push(notes->items, notes->count) = entry->note->seq;
		if (*entry->key)
			strlist_add(&out->contents.rejections, entry->key);
	}
	if (out->text.length)
		feedback_add_closing(&out->text, out->left_out);
}

int feedback_gather(struct feedback *out, const struct session *session, bool includes_sent,
		    size_t limit, struct error *err)
{
	scoped(gathering_free) struct gathering self = { .includes_sent = includes_sent,
							 .timeline.pack = session->pack };

	if (review_open(&self.review, session, err) < 0 ||
	    timeline_load(&self.timeline, session->dir, err) < 0 ||
	    marks_open(&self.marks, self.review, err) < 0 ||
	    secret_sources_new_redactor(&self.redactor, session, err) < 0)
		return -1;
	self.person = receipt_person(session);
	for (size_t i = 0; self.marks.rejections.count && i < self.review->count; i++) {
		progress_report("comparing files", i, self.review->count);
		if (add_rejections(&self, &self.review->changes[i], err) < 0)
			return -1;
	}
	if (removals_visit(self.review, add_removal, &self, err) < 0)
		return -1;
	index_rejections(&self);
	notes_resolve(&self.notes, self.review, &self.timeline);
	for (size_t i = 0; i < self.notes.count; i++)
		add_note(&self, &self.notes.items[i]);
	array_foreach(const struct reviewer_note, note, self.timeline.notes,
		      self.timeline.note_count)
		if (!note->about->path)
			add_event_note(&self, note);
	array_sort(self.entries, self.count, sizeof(*self.entries), by_place);
	choose_entries(out, &self, limit - FEEDBACK_FRAME_BYTES);
	write_message(out, &self);
	out->rewritten = self.rewritten;
	return 0;
}

char *feedback_summary(const struct feedback *feedback)
{
	size_t notes = feedback->contents.notes.count;
	size_t rejections = feedback->contents.rejections.count;

	return xasprintf("%zu note%s and %zu rejection%s", notes, plural(notes), rejections,
			 plural(rejections));
}

char *feedback_describe_rewritten(const struct feedback *feedback)
{
	return feedback->rewritten
		       ? xasprintf("left out: %zu hunk%s rewritten since your rejection; "
				   "to send one, reject it again",
				   feedback->rewritten, plural(feedback->rewritten))
		       : NULL;
}

void feedback_free(struct feedback *feedback)
{
	buffer_free(&feedback->text);
	free(feedback->contents.notes.items);
	strlist_free(&feedback->contents.rejections);
}
