#include "core/pack/redact.h"

#include <sys/mman.h>

#include "core/event/journal.h"
#include "core/event/recording.h"
#include "core/secrets/redact_cast.h"
#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/progress.h"

#define WRITE_BYTES (1 << 20)

struct redacted_copy {
	struct pack_redactor *redaction;
	const char *name;
	struct buffer text;
	struct cast_redactor *cast; /* Only for a recording. */
	int64_t number;
	struct digest head; /* The last hash of a journal's copy. It is empty for other files. */
};

static void report_secret(struct pack_redactor *redaction, const char *name, const char *where)
{
	scoped_free char *line = xasprintf("%s, in %.500s", name, where);

	redaction->count++;
	if (redaction->found.count < PACK_REDACT_LISTED_MAX &&
	    !strlist_has(&redaction->found, line))
		strlist_add(&redaction->found, line);
}

/* Writes out the buffered text, once there is a lot of it or `last` is set. */
static int flush_copy(struct redacted_copy *copy, bool last, struct error *err)
{
	struct buffer *text = &copy->text;
	const int out = copy->redaction->out;
	scoped_fd int fd = -1;

	if (!last && text->length < WRITE_BYTES)
		return 0;
	if (out >= 0 &&
	    ((fd = file_open_beneath(out, copy->name, O_WRONLY | O_CREAT | O_APPEND, 0600)) < 0 ||
	     file_write_all(fd, buffer_text(text), text->length) < 0 || close(take_fd(&fd)) < 0))
		return error_errno(err, "write the redacted %s", copy->name);
	buffer_truncate(text, 0);
	return 0;
}

static void add_redacted(struct buffer *out, const struct spans *spans, const char *data,
			 size_t length)
{
	size_t at = 0;

	array_foreach(const struct secret, find, spans->finds, spans->count) {
		buffer_add(out, data + at, find->offset - at);
		buffer_add_text(out, SECRET_REDACTED);
		/* Line numbers are preserved, so that the change still applies to the real file. */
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
	scoped_free char *where = xasprintf("the file %s", path);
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
		report_secret(redaction, spans.finds[i].name, where);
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

static void add_record(struct redacted_copy *copy, json_t *record)
{
	size_t start = copy->text.length;

	if (*copy->head.hex) {
		json_object_del(record, "sealed"); /* Seals no longer match redacted files. */
		json_object_del(record, "prev");
		field_set_text(record, "prev", copy->head.hex);
	}
	json_add_line(&copy->text, record);
	if (*copy->head.hex)
		copy->head = hash_bytes(copy->text.data + start, copy->text.length - start - 1);
}

static int copy_record(void *context, const json_t *record, struct error *err)
{
	struct redacted_copy *copy = context;
	struct pack_redactor *redaction = copy->redaction;
	scoped_free char *event = xasprintf("event %jd", (intmax_t)++copy->number);
	scoped_spans spans = { 0 };
	scoped_json *masked = NULL;

	progress_report("looking for secrets in the records", (uint64_t)copy->number, 0);
	redactor_report_to(redaction->redactor, &spans);
	masked = redact_record(redaction->redactor, record) ?: json_incref((json_t *)record);
	redactor_report_to(redaction->redactor, NULL);
	for (size_t i = 0; i < spans.count; i++)
		report_secret(redaction, spans.finds[i].name, *copy->head.hex ? event : copy->name);
	if (redaction->out < 0)
		return 0;
	if (redaction->replaced.count)
		name_copied_blobs(redaction, masked);
	add_record(copy, masked);
	return flush_copy(copy, false, err);
}

static void copy_free(struct redacted_copy *copy)
{
	cast_redactor_free(copy->cast);
	buffer_free(&copy->text);
}

int pack_redact_log(struct pack_redactor *redaction, int dir, const char *name, struct error *err)
{
	scoped(copy_free) struct redacted_copy copy = { .redaction = redaction, .name = name };

	return json_log_read(dir, name, NULL, copy_record, &copy, err) < 0
		       ? -1
		       : flush_copy(&copy, true, err);
}

int pack_redact_journal(struct pack_redactor *redaction, int dir, const struct digest *original,
			struct error *err)
{
	scoped(copy_free) struct redacted_copy copy = { redaction, .name = JOURNAL_FILE };
	scoped_json *last = NULL, *head = NULL;

	memset(copy.head.hex, '0', HASH_LENGTH);
	if (json_log_read(dir, JOURNAL_FILE, NULL, copy_record, &copy, err) < 0)
		return -1;
	if (redaction->out < 0)
		return 0;
	last = journal_event_to_json(
		EVENT_OF(EVENT_REDACT, .seq = ++copy.number, .time = clock_now(),
			 .redact = { (int64_t)redaction->count, original->hex }));
	add_record(&copy, last);
	head = json_pack("{sI ss}", "seq", (json_int_t)copy.number, "hash", copy.head.hex);
	if (flush_copy(&copy, true, err) < 0)
		return -1;
	return json_save(redaction->out, JOURNAL_HEAD_FILE, head, err);
}

static int write_event(void *context, const struct cast_event *event, struct error *err)
{
	struct redacted_copy *copy = context;

	if (copy->redaction->out >= 0)
		cast_add_line(&copy->text, event, false);
	return flush_copy(copy, false, err);
}

static void note_secret(void *context, const char *name, int64_t ms)
{
	const struct redacted_copy *copy = context;
	scoped_free char *where =
		xasprintf("the terminal's recording, at %jd s", (intmax_t)ms / 1000);

	report_secret(copy->redaction, name, where);
}

int pack_redact_recording(struct pack_redactor *redaction, int dir, struct error *err)
{
	scoped_lines lines = { .fd = file_open_regular(dir, RECORDING_FILE),
			       .limit = CAST_LINE_MAX };
	scoped(copy_free) struct redacted_copy copy = { .redaction = redaction,
							.name = RECORDING_FILE };
	scoped_buffer text = { 0 };
	size_t length, total = 0;
	const char *line;
	int more;

	if (lines.fd < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open " RECORDING_FILE);
	copy.cast =
		cast_redactor_new(redaction->redactor,
				  (struct cast_sink){ write_event, note_secret, .context = &copy });
	for (; (more = lines_next(&lines, &line, &length)) > 0; total += length) {
		struct cast_event event;

		progress_report("looking for secrets in the recording, MiB", total >> 20, 0);
		if (!total)
			buffer_printf(&copy.text, "%s\n", line);
		if (cast_parse(&event, &text, line, length) &&
		    cast_redactor_add(copy.cast, &event, err) < 0)
			return -1;
	}
	if (more < 0)
		return error_errno(err, "read " RECORDING_FILE);
	return cast_redactor_flush(copy.cast, true, err) < 0 ? -1 : flush_copy(&copy, true, err);
}
