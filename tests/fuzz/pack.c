/* An archive; or a separator and then members, as pack_files orders them, followed by blobs. */
#include "core/event/recording.h"
#include "core/event/recording_index.h"
#include "core/pack/archive.h"
#include "core/pack/redact.h"
#include "core/pack/unpacked.h"
#include "core/review/patch.h"
#include "core/review/review.h"
#include "core/store/blob.h"
#include "core/util/json.h"
#include "core/workspace/checkpoint_writer.h"
#include "tests/fuzz/readers.h"
#include "tests/fuzz/support.h"
#include <archive.h>
#include <archive_entry.h>
#include <sys/mman.h>

#define MEMBERS_MAX 16

struct members {
	struct strlist names;
	struct bytes contents[MEMBERS_MAX];
};

static struct redactor *redactor;
static int state;

void fuzz_set_up(void)
{
	require(redactor_open(&redactor, NULL, &ignored) == 0);
	state = home_directory(".local/state/fumehood");
}

static struct bytes *member(struct members *members, const char *name)
{
	int index = text_index((const char *const *)members->names.items, name);

	return index < 0 ? NULL : &members->contents[index];
}

static void reseal(struct members *members, json_t *seal)
{
	const struct bytes *sealed = member(members, field_text(seal, "file"));

	if (!sealed || field_number(seal, "from"))
		return;
	field_set_number(seal, "to", (int64_t)sealed->length);
	field_set_text(seal, "sha256", hash_bytes(sealed->data, sealed->length).hex);
}

/* Whoever forges a pack can make its hashes fit, which a fuzzer cannot. Returns the head. */
static json_t *rechain(struct members *members, struct buffer *journal)
{
	struct bytes lines = *member(members, JOURNAL_FILE);
	struct digest head = { 0 };
	json_int_t seq = 0;

	memset(head.hex, '0', HASH_LENGTH);
	while (lines.length) {
		const struct bytes line = take_line(&lines);
		scoped_json *event = json_loadb(line.data, line.length, 0, NULL);
		json_t *seals = json_object_get(event, "sealed");
		size_t start = journal->length;

		if (!json_is_object(event))
			continue;
		field_set_number(event, "seq", ++seq);
		field_set_text(event, "prev", head.hex);
		for (size_t i = 0; i < json_array_size(seals); i++)
			reseal(members, json_array_get(seals, i));
		json_add_line(journal, event);
		head = hash_bytes(journal->data + start, journal->length - start - 1);
	}
	*member(members, JOURNAL_FILE) = (struct bytes){ buffer_text(journal), journal->length };
	return json_pack("{sI ss}", "seq", seq, "hash", head.hex);
}

static void add_member(struct archive *archive, const char *name, struct bytes content)
{
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, S_IFREG | 0600);
	archive_entry_set_size(entry, (la_int64_t)content.length);
	require(archive_write_header(archive, entry) == ARCHIVE_OK);
	archive_write_data(archive, content.data, content.length);
	archive_entry_free(entry);
}

static void write_archive(int fd, const struct members *members, json_t *head)
{
	scoped_json *manifest = json_pack("{si sO}", "format", PACK_FORMAT, "journal", head);
	struct archive *archive = archive_write_new();
	scoped_buffer text = { 0 };

	for (size_t i = 0; i < members->names.count; i++) {
		const struct bytes content = members->contents[i];

		json_object_set_new(
			field_child(manifest, "members", json_object), members->names.items[i],
			json_pack("{sI ss}", "size", (json_int_t)content.length, "sha256",
				  hash_bytes(content.data, content.length).hex));
	}
	json_add_line(&text, manifest);
	archive_write_set_format_pax_restricted(archive);
	require(archive_write_open_fd(archive, fd) == ARCHIVE_OK);
	add_member(archive, PACK_MANIFEST, (struct bytes){ text.data, text.length });
	for (size_t i = 0; i < members->names.count; i++)
		add_member(archive, members->names.items[i], members->contents[i]);
	archive_write_free(archive);
}

static void forge(int fd, struct bytes input)
{
	struct members members = { 0 };
	scoped_buffer journal = { 0 };
	scoped_buffer line = { 0 };
	scoped_json *head = NULL;

	for (size_t i = 0; pack_files[i]; i++) {
		members.contents[i] = take_part(&input);
		strlist_add(&members.names, pack_files[i]);
	}
	while (input.length && members.names.count < MEMBERS_MAX) {
		const struct bytes blob = members.contents[members.names.count] = take_part(&input);

		strlist_adopt(&members.names,
			      xasprintf(PACK_BLOBS "%s", hash_bytes(blob.data, blob.length).hex));
	}
	head = rechain(&members, &journal);
	json_add_line(&line, head);
	if (!member(&members, JOURNAL_HEAD_FILE)->length)
		*member(&members, JOURNAL_HEAD_FILE) = (struct bytes){ line.data, line.length };
	write_archive(fd, &members, head);
	strlist_free(&members.names);
}

static void on_patch_line(void *context, enum patch_part part UNUSED, const char *text,
			  size_t length)
{
	buffer_add(context, text, length);
}

static void inspect(struct review *review)
{
	scoped_buffer patch = { 0 };

	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];

		if (review_inspect(review, change, &ignored) == 0)
			patch_write(change, &review->overlay,
				    &(struct patch_sink){ on_patch_line, &patch, false }, &ignored);
		change_close(change);
	}
}

static void review_changes(const struct session *session)
{
	scoped_checkpoints checkpoints = { 0 };
	scoped_review *now = NULL;
	scoped_review *past = NULL;
	scoped(checkpoint_writer_free) struct checkpoint_writer writer = { 0 };

	checkpoint_writer_catch_up(&writer, session->dir, &ignored);
	if (review_open(&now, session, &ignored) == 0)
		inspect(now);
	if (checkpoints_read(&checkpoints, session, &ignored) == 0 && checkpoints.count &&
	    review_open_past(&past, session,
			     &(struct review_moment){ .checkpoint = (int64_t)checkpoints.count },
			     &ignored) == 0)
		inspect(past);
}

static void replay(int dir)
{
	scoped_timeline timeline = { .keeps_steps = true };
	struct recording_index recording_index = { 0 };

	if (timeline_load(&timeline, dir, &ignored) == 0 &&
	    recording_index_open(&recording_index, dir, &ignored) == 0) {
		recording_index_mark_before(
			&recording_index,
			recording_index_find(&recording_index, &timeline,
					     timeline_time_of(&timeline, timeline.seq / 2))
				.offset);
		recording_index_find(&recording_index, &timeline, timeline.time);
		for (size_t i = 0; i < recording_index.run_count; i++)
			require(recording_index.runs[i].columns > 0 &&
				recording_index.runs[i].rows > 0);
	}
	recording_index_free(&recording_index);
}

static void redact(int dir)
{
	scoped_fd int out = file_make_dirs(dir, "redacted", 0700);
	struct pack_redactor redaction = { .redactor = redactor, .out = out };

	pack_redact_log(&redaction, dir, CHECKPOINTS_LOG, &ignored);
	pack_redact_recording(&redaction, dir, &ignored);
	pack_redact_journal(&redaction, dir, &(struct digest){ 0 }, &ignored);
	strlist_free(&redaction.found);
}

void fuzz_one(struct bytes input)
{
	scoped_fd int fd = memfd_create("pack", MFD_CLOEXEC);
	scoped_session *session = NULL;
	struct bytes members = input;

	if (take_part(&members).length)
		require(file_write_all(fd, input.data, input.length) == 0);
	else
		forge(fd, members);
	lseek(fd, 0, SEEK_SET);
	if (unpacked_open(&session, FD_PATH(fd), NULL, false, &ignored) == 0) {
		review_changes(session);
		replay(session->dir);
		redact(session->dir);
		if (input.length % 8 == 0)
			read_as_report(session);
	}
	require(file_remove_tree(state, SESSION_PACKS, &ignored) == 0);
}
