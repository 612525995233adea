#include "core/pack/redact.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "core/event/journal.h"
#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/progress.h"

#define WRITE_BYTES (1 << 20)

struct copy {
	struct pack_redactor *redaction;
	const char *name;
	struct buffer text;
	int64_t number;
	struct digest head; /* Of a journal's copy. */
};

void pack_redact_note(struct pack_redactor *redaction, const char *rule, const char *format, ...)
{
	scoped_free char *line = NULL;
	char where[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(where, sizeof(where), format, arguments);
	va_end(arguments);
	line = xasprintf("%s, in %s", rule, where);
	redaction->count++;
	if (redaction->found.count < PACK_REDACT_LISTED_MAX &&
	    !strlist_has(&redaction->found, line))
		strlist_add(&redaction->found, line);
}

int pack_redact_write(const struct pack_redactor *redaction, const char *name, struct buffer *text,
		      bool last, struct error *err)
{
	scoped_fd int fd = -1;

	if (!last && text->length < WRITE_BYTES)
		return 0;
	if (redaction->out >= 0 &&
	    ((fd = file_open_beneath(redaction->out, name, O_WRONLY | O_CREAT | O_APPEND, 0600)) <
		     0 ||
	     file_write_all(fd, buffer_text(text), text->length) < 0 || close(take_fd(&fd)) < 0))
		return error_errno(err, "write the redacted %s", name);
	buffer_truncate(text, 0);
	return 0;
}

static void add_redacted(struct buffer *out, const struct spans *spans, const char *data,
			 size_t length)
{
	size_t at = 0;

	for (const struct secret *find = spans->finds; find < spans->finds + spans->count; find++) {
		buffer_add(out, data + at, find->offset - at);
		buffer_add_text(out, SECRET_REDACTED);
		/*
		 * Every line keeps its number, which lets the change be applied to the real file.
		 */
		for (at = find->offset; at < find->offset + find->length; at++)
			if (data[at] == '\n')
				buffer_add_text(out, "\n" SECRET_REDACTED);
	}
	buffer_add(out, data + at, length - at);
}

int pack_redact_blob(struct pack_redactor *redaction, int dir, const struct digest *digest,
		     const char *path, struct error *err)
{
	scoped_fd int fd = blob_open(dir, digest, err);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	char *data = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	scoped_spans spans = { 0 };
	scoped_buffer redacted = { 0 };
	struct digest replacement;

	if (fd < 0)
		return error_wrap(err, "%s", path);
	if (!data || data == MAP_FAILED)
		return data ? error_errno(err, "read the saved copy of %s", path) : (int)size;
	redact_find(redaction->redactor, &spans, data, (size_t)size, REDACT_FILE);
	if (spans.count && redaction->out >= 0)
		add_redacted(&redacted, &spans, data, (size_t)size);
	munmap(data, (size_t)size);
	for (size_t i = 0; i < spans.count; i++)
		pack_redact_note(redaction, spans.finds[i].name, "the file %s", path);
	if (!redacted.length)
		return 0;
	if (blob_store(redaction->out, redacted.data, redacted.length, &replacement, err) < 0)
		return -1;
	table_put(&redaction->replaced, digest->hex, xstrdup(replacement.hex));
	return 0;
}

static void name_copied_blobs(const struct pack_redactor *redaction, json_t *value)
{
	const char *key;
	json_t *item;

	field_set_text(value, "sha256",
		       table_get(&redaction->replaced, field_text(value, "sha256")));
	for (size_t i = 0; i < json_array_size(value); i++)
		name_copied_blobs(redaction, json_array_get(value, i));
	json_object_foreach(value, key, item) {
		name_copied_blobs(redaction, item);
	}
}

/* Returns the record as the copy has it, for the caller to release. */
static json_t *sift(const struct copy *copy, json_t *record)
{
	struct pack_redactor *redaction = copy->redaction;
	scoped_spans spans = { 0 };
	json_t *masked;

	redactor_report_to(redaction->redactor, &spans);
	masked = redact_record(redaction->redactor, record);
	redactor_report_to(redaction->redactor, NULL);
	for (size_t i = 0; i < spans.count; i++)
		if (text_equal(copy->name, JOURNAL_FILE))
			pack_redact_note(redaction, spans.finds[i].name, "event %jd",
					 (intmax_t)copy->number);
		else
			pack_redact_note(redaction, spans.finds[i].name, "%s", copy->name);
	masked = masked ?: json_incref(record);
	if (redaction->replaced.count)
		name_copied_blobs(redaction, masked);
	return masked;
}

static int copy_record(void *context, const json_t *record, struct error *err)
{
	struct copy *copy = context;
	scoped_json *masked = sift(copy, (json_t *)record);

	json_add_line(&copy->text, masked);
	return pack_redact_write(copy->redaction, copy->name, &copy->text, false, err);
}

static void copy_free(struct copy *copy)
{
	buffer_free(&copy->text);
}

int pack_redact_log(struct pack_redactor *redaction, int dir, const char *name, struct error *err)
{
	scoped(copy_free) struct copy copy = { .redaction = redaction, .name = name };

	return json_log_read(dir, name, NULL, copy_record, &copy, err) < 0
		       ? -1
		       : pack_redact_write(redaction, name, &copy.text, true, err);
}

static void add_link(struct copy *copy, json_t *event)
{
	size_t start = copy->text.length;

	json_object_del(event, "sealed"); /* The manifest alone vouches for redacted files. */
	json_object_del(event, "prev");
	field_set_text(event, "prev", copy->head.hex);
	json_add_line(&copy->text, event);
	copy->head = hash_bytes(copy->text.data + start, copy->text.length - start - 1);
}

static int end_copy(struct copy *copy, const struct digest *original, struct error *err)
{
	scoped_json *event = journal_event_to_json(
		EVENT_OF(EVENT_REDACT, .seq = (int64_t)copy->number + 1, .time = clock_now(),
			 .redact = { (int64_t)copy->redaction->count, original->hex }));
	scoped_json *head = NULL;

	add_link(copy, event);
	head = json_pack("{sI ss}", "seq", (json_int_t)copy->number + 1, "hash", copy->head.hex);
	return pack_redact_write(copy->redaction, JOURNAL_FILE, &copy->text, true, err) < 0
		       ? -1
		       : json_save(copy->redaction->out, JOURNAL_HEAD_FILE, head, err);
}

int pack_redact_journal(struct pack_redactor *redaction, int dir, struct error *err)
{
	scoped(copy_free) struct copy copy = { .redaction = redaction, .name = JOURNAL_FILE };
	scoped_journal_reader reader = JOURNAL_READER_INIT;
	struct digest original = { 0 };
	const char *line;
	size_t length;
	int more;

	memset(copy.head.hex, '0', HASH_LENGTH);
	if (journal_reader_open(&reader, dir, err) < 0)
		return -1;
	while ((more = lines_next(&reader.lines, &line, &length)) > 0) {
		scoped_json *event = NULL, *masked = NULL;

		progress_report("looking for secrets in the journal", (uint64_t)++copy.number, 0);
		event = json_parse_line(line, length);
		if (!json_is_object(event))
			return error_set(err, "event %jd is damaged", (intmax_t)copy.number);
		masked = sift(&copy, event);
		if (redaction->out < 0)
			continue;
		original = hash_bytes(line, length);
		add_link(&copy, masked);
		if (pack_redact_write(redaction, JOURNAL_FILE, &copy.text, false, err) < 0)
			return -1;
	}
	if (more < 0)
		return error_errno(err, "read " JOURNAL_FILE);
	return redaction->out < 0 ? 0 : end_copy(&copy, &original, err);
}
