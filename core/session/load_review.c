#include "core/session/load_review.h"

#include <stdio.h>

#include "core/event/reviewers.h"
#include "core/pack/made_packs.h"
#include "core/pack/reviewing.h"
#include "core/review/marks.h"
#include "core/review/notes.h"
#include "core/session/client.h"
#include "core/util/clock.h"
#include "core/util/utf8.h"
#include "core/workspace/secret_sources.h"

#define NAME_BYTES_MAX 80
#define ID_LENGTH 16

struct loader {
	const struct session *session;
	struct received_review received;
	struct made_pack pack;
	struct timeline timeline;
	struct redactor *redactor;
	struct change original; /* The last redacted change that a note was on. */
	char *name, *label;
	/* A reviewer is identified by their key or, without one, by the name that they give. */
	char id[ID_LENGTH + 1], unsigned_id[ID_LENGTH + 1];
	struct review_event review; /* It owns only `replaces`. */
	struct table wanted;	    /* The `loaded` field of each note in the file. */
	struct table present;	    /* The same for the session's notes. */
	struct journal_event **events;
	size_t count;
};

static void loader_free(struct loader *self)
{
	received_review_free(&self->received);
	made_pack_free(&self->pack);
	timeline_free(&self->timeline);
	redactor_free(self->redactor);
	change_free(&self->original);
	free(self->name);
	free(self->label);
	free(self->review.replaces.items);
	table_free(&self->wanted, NULL);
	table_free(&self->present, NULL);
	for (size_t i = 0; i < self->count; i++)
		journal_event_free(self->events[i]);
	free(self->events);
}

static int find_pack(struct loader *self, struct error *err)
{
	const struct review_file *file = &self->received.file;
	const struct session *session = self->session;
	int found = made_pack_find(&self->pack, session, file->pack, err);

	if (found)
		return MIN(found, 0);
	if (session->pack)
		return error_set(err, "it is for another pack: %.16s, and not %.16s", file->pack,
				 session->pack);
	error_set(err, "it is for another pack, %.16s, which session %s has no record of making",
		  file->pack, session->id);
	return session_is_id(file->session) && !text_equal(file->session, session->id)
		       ? error_hint(err, "try -s %s, or name the pack with -s ./FILE",
				    file->session)
		       : error_hint(err, "to load it into the pack itself, add -s ./FILE");
}

/* The name ends before any address, or parenthesis that could imitate the "(signed)" after it. */
static char *plain_name(const char *claimed)
{
	size_t length = MIN(strcspn(claimed, "(<\n"), NAME_BYTES_MAX);

	length -= utf8_unfinished(claimed, length);
	while (length && claimed[length - 1] == ' ')
		length--;
	return length ? xstrndup(claimed, length) : xstrdup("unnamed");
}

static void make_id(char out[ID_LENGTH + 1], const char *kind, const char *text)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, kind);
	hasher_add_text(hasher, text);
	snprintf(out, ID_LENGTH + 1, "%.*s", ID_LENGTH, hasher_finish(hasher).hex);
}

static void identify(struct loader *self)
{
	const struct review_file *file = &self->received.file;
	const struct signature *signature = &self->received.signature;
	scoped_free char *claimed = plain_name(file->reviewer);

	self->name = xstrdup(signature->state == SIGNING_TRUSTED ? signature->signer : claimed);
	make_id(self->unsigned_id, "name", file->reviewer);
	make_id(self->id, *signature->key ? "key" : "name",
		*signature->key ? signature->key : file->reviewer);
	self->review = (struct review_event){ .verdict = file->verdict,
					      .summary = file->summary,
					      .reviewer = self->name,
					      .id = self->id,
					      .signature = signing_names[signature->state],
					      .key = signature->key,
					      .written = file->time,
					      .file = self->received.digest.hex,
					      .pack = file->pack,
					      .packed = self->pack.seq,
					      .loaded_in = self->session->pack,
					      .accepted = file->accepted };
	self->label = reviewer_label(&self->review);
}

/* A signed file replaces an unsigned one with the same name, but never the other way round. */
static bool is_own(const struct loader *self, const char *id)
{
	return text_starts(id, self->id) || text_starts(id, self->unsigned_id);
}

/* Returns 1 if this very file is loaded already. */
static int find_replaced(struct loader *self, struct error *err)
{
	const struct review_event *now = &self->review;
	struct numbers *replaces = &self->review.replaces;

	array_foreach(const struct loaded_review, each, self->timeline.reviews,
		      self->timeline.review_count) {
		const struct review_event *earlier = each->about;

		if (!is_own(self, earlier->id))
			continue;
		*array_push(replaces->items, replaces->count) = each->seq;
		if (!text_equal(earlier->id, now->id) ||
		    text_equal(earlier->signature, SIGNATURE_CLAIMED))
			continue;
		if (text_equal(earlier->file, now->file)) {
			/* The user may have added the key to their list since. */
			if (text_equal(earlier->signature, now->signature))
				return 1;
			if (text_equal(earlier->signature, signing_names[SIGNING_TRUSTED])) {
				self->review.reviewer = earlier->reviewer;
				self->review.signature = earlier->signature;
				return 1;
			}
			continue;
		}
		/* A date in the future would keep every later file out. */
		if (clock_parse(now->written) < MIN(clock_parse(earlier->written), each->time))
			return error_set(err, "a newer review by %s is loaded already",
					 self->label);
	}
	return 0;
}

static bool is_same_place(const struct note_event *note, const struct change *change,
			  const struct hunk *hunk)
{
	const struct edit then = note_span_to_edit(&note->place);
	struct edit now;

	if (!text_equal(note->kind, hunk_kind_names[hunk->kind]) || hunk->kind != HUNK_TEXT)
		return text_equal(note->kind, hunk_kind_names[hunk->kind]);
	now = hunk_place(change, hunk);
	return now.new_start <= then.new_start + then.new_count &&
	       then.new_start <= now.new_start + now.new_count;
}

/*
 * Redaction changes the hashes and lines by which a note finds its hunk, but keeps line numbers. So
 * a note on a redacted file is drafted again, on the original. Otherwise this returns a copy.
 */
static struct journal_event *on_original(struct loader *self, const struct note_event *note)
{
	const struct overlay blobs = { .session = self->session };
	const struct change *change = &self->original;
	const struct edit lines = note_span_to_edit(&note->lines);
	struct error ignored;

	if (note->path && !text_equal(note->path, change->path)) {
		change_free(&self->original);
		self->original = (struct change){ 0 };
		if (made_pack_original(&self->original, &self->pack, note->path))
			change_open(&self->original, &blobs, &ignored);
	}
	for (size_t i = 0; note->path && change->known && i < change->hunk_count; i++)
		if (is_same_place(note, change, &change->hunks[i]) &&
		    lines.old_start + lines.old_count <= change->old.text.count &&
		    lines.new_start + lines.new_count <= change->new.text.count)
			return note_draft_with(self->redactor, change, &change->hunks[i],
					       note_has_selection(note) ? &lines : NULL);
	return journal_event_copy(EVENT_OF(EVENT_NOTE, .note = *note));
}

static void add_note(struct loader *self, const struct note_event *given, const char *text)
{
	scoped_event *event = on_original(self, given);
	struct note_event note = event->note;
	scoped_json *json = NULL;
	scoped_buffer line = { 0 };
	scoped_free char *loaded = NULL;

	note.event = MIN(note.event, self->pack.seq);
	note.replaces = 0;
	note.text = text;
	note.author = self->label;
	note.loaded = NULL;
	json = schema_to_json(note_event_schema(), &note, json_object());
	json_add_line(&line, json);
	/* The pack's hash shows that the note was loaded here, and did not come inside the pack. */
	loaded = xasprintf("%s:%.*s%s", self->id, ID_LENGTH, hash_bytes(line.data, line.length).hex,
			   self->session->pack ?: "");
	note.loaded = loaded;
	if (!table_put(&self->wanted, loaded, self) && !table_has(&self->present, loaded))
		*array_push(self->events, self->count) =
			journal_event_copy(EVENT_OF(EVENT_NOTE, .note = note));
}

/*
 * Only the difference from the session's notes is recorded, so a note that was sent stays sent. The
 * verdict comes last, so that loading again completes a load that was interrupted.
 */
static void plan_events(struct loader *self)
{
	const struct review_file *file = &self->received.file;
	const struct timeline *timeline = &self->timeline;

	array_foreach(const struct reviewer_note, note, timeline->notes, timeline->note_count)
		table_put(&self->present, note->about->loaded, NULL);
	array_foreach(const struct note_event, note, file->rejected.items, file->rejected.count)
		add_note(self, note,
			 note_has_selection(note) ? "I reject these lines."
						  : "I reject this change.");
	array_foreach(const struct note_event, note, file->notes.items, file->notes.count)
		add_note(self, note, note->text);
	array_foreach(const struct reviewer_note, note, timeline->notes, timeline->note_count) {
		const struct journal_event removal = {
			.type = EVENT_NOTE, .note = { .replaces = note->seq, .author = self->label }
		};

		if (is_own(self, note->about->loaded) &&
		    !table_has(&self->wanted, note->about->loaded))
			*array_push(self->events, self->count) = journal_event_copy(&removal);
	}
	*array_push(self->events, self->count) =
		journal_event_copy(EVENT_OF(EVENT_REVIEW, .review = self->review));
}

static int load(struct loader *self, const char *path, const char *signers, struct error *err)
{
	scoped_fd int lock = -1;
	int is_loaded;

	if (review_file_read(&self->received, path, signers, err) < 0 || find_pack(self, err) < 0)
		return -1;
	identify(self);
	lock = marks_lock(self->session, err); /* So that two loads cannot both add a note. */
	if (lock < 0 || timeline_load(&self->timeline, self->session->dir, err) < 0)
		return -1;
	if ((is_loaded = find_replaced(self, err)))
		return is_loaded;
	if (secret_sources_new_redactor(&self->redactor, self->session, err) < 0)
		return -1;
	plan_events(self);
	return client_record_all(self->session, self->events, self->count, err);
}

int review_load(struct review_loading *out, const struct session *session, const char *path,
		const char *signers, struct error *err)
{
	scoped(loader_free) struct loader self = { .session = session,
						   .timeline.pack = session->pack };
	const struct signature *signature = &self.received.signature;
	struct buffer verdict = { 0 };
	int result = load(&self, path, signers, err);

	if (result < 0)
		return error_wrap(err, "%s was not loaded", path);
	review_event_describe(&verdict, &self.review,
			      review_is_outdated(&self.timeline, &self.review));
	*out = (struct review_loading){
		.verdict = buffer_take(&verdict),
		.contents = reviewing_count(&self.received.file),
		.unknown_key = text_equal(self.review.signature, signing_names[SIGNING_UNKNOWN_KEY])
				       ? xstrdup(signature->key)
				       : NULL,
		.was_loaded = result > 0,
		.replaces_older = !result && self.review.replaces.count,
	};
	return 0;
}

void review_loading_free(struct review_loading *loading)
{
	free(loading->verdict);
	free(loading->contents);
	free(loading->unknown_key);
}
