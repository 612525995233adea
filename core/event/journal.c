#include "core/event/journal.h"

#include <sys/param.h>

#include "core/store/blob.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/progress.h"

#define EVENT_BYTES_MAX (16 << 20)

struct journal {
	int dir, fd;
	int64_t seq;
	struct digest head;
};

static int find_head(struct journal *journal, struct error *err)
{
	scoped_buffer line = { 0 };
	scoped_json *last = NULL;

	memset(journal->head.hex, '0', HASH_LENGTH);
	if (lines_read_last(journal->fd, &line) < 0)
		return error_errno(err, "read " JOURNAL_FILE);
	if (!line.length)
		return 0;
	last = json_loadb(line.data, line.length, 0, NULL);
	journal->seq = field_number(last, "seq");
	journal->head = hash_bytes(line.data, line.length);
	return journal->seq > 0 ? 0 : error_set(err, JOURNAL_FILE ": the last line is damaged");
}

int journal_open(struct journal **out, int session_dir, struct error *err)
{
	struct journal *journal = xcalloc(1, sizeof(*journal));

	journal->dir = session_dir;
	journal->fd = json_log_open(session_dir, JOURNAL_FILE, err);
	if (journal->fd < 0 || find_head(journal, err) < 0) {
		close_fd(&journal->fd);
		free(journal);
		return -1;
	}
	*out = journal;
	return 0;
}

int64_t journal_append(struct journal *journal, const struct journal_event *event,
		       struct error *err)
{
	struct journal_event stamped = *event;
	scoped_json *object = NULL;
	scoped_buffer line = { 0 };

	stamped.seq = journal->seq + 1;
	stamped.time = clock_now();
	object = journal_event_to_json(&stamped);
	field_set_text(object, "prev", journal->head.hex);
	json_add_line(&line, object);
	if (line.length > EVENT_BYTES_MAX)
		return error_set(err, "an event is larger than %d MiB", EVENT_BYTES_MAX >> 20);
	if (file_append(journal->fd, line.data, line.length) < 0)
		return error_errno(err, "write " JOURNAL_FILE);
	journal->head = hash_bytes(line.data, line.length - 1);
	return ++journal->seq;
}

const struct digest *journal_head(const struct journal *journal)
{
	return &journal->head;
}

int journal_close(struct journal *journal, struct error *err)
{
	scoped_json *head = json_object();
	int result;

	if (!journal)
		return 0;
	field_set_number(head, "seq", journal->seq);
	field_set_text(head, "hash", journal->head.hex);
	result = json_save(journal->dir, JOURNAL_HEAD_FILE, head, err);
	if (close(journal->fd) < 0)
		result = error_errno(err, "close " JOURNAL_FILE);
	free(journal);
	return result;
}

struct journal_event *journal_find(int session_dir, int64_t seq, struct error *err)
{
	scoped_fd int fd = file_open_regular(session_dir, JOURNAL_FILE);
	off_t low = 0, high = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);

	while (low < high) {
		off_t start = lines_start_before(fd, low + (high - low) / 2);
		scoped_lines lines = { .fd = dup(fd), .limit = EVENT_BYTES_MAX };
		scoped_event *event = NULL;
		const char *line;
		size_t length = 0;

		if (start < 0 || lseek(fd, start, SEEK_SET) < 0)
			break;
		if (lines_next(&lines, &line, &length) > 0)
			event = journal_event_parse(line, length);
		if (event && event->seq == seq)
			return journal_event_copy(event);
		if (event && event->seq < seq)
			low = start + (off_t)length + 1;
		else
			high = start;
	}
	error_set(err, "the journal has no event %jd", (intmax_t)seq);
	return NULL;
}

struct journal_walk journal_walk(int session_dir, struct error *err)
{
	struct journal_walk walk = {
		.lines = { .fd = file_open_regular(session_dir, JOURNAL_FILE),
			   .limit = EVENT_BYTES_MAX },
		.err = err,
	};

	if (walk.lines.fd < 0)
		walk.result = error_errno(err, "open " JOURNAL_FILE);
	return walk;
}

bool journal_next(struct journal_walk *walk)
{
	size_t length;
	int more = walk->result < 0 ? 0 : lines_next(&walk->lines, &walk->line, &length);

	if (more < 0)
		walk->result = error_errno(walk->err, "read " JOURNAL_FILE);
	if (more <= 0)
		return false;
	walk->count++;
	journal_event_free(walk->event);
	if (!(walk->event = journal_event_parse(walk->line, length)))
		walk->result =
			error_set(walk->err, JOURNAL_FILE ": line %zu is damaged", walk->count);
	return walk->event != NULL;
}

bool journal_step(struct journal_walk *walk)
{
	progress_report("reading the journal", walk->count, 0);
	return journal_next(walk);
}

void journal_walk_close(struct journal_walk *walk)
{
	journal_event_free(walk->event);
	lines_close(&walk->lines);
}

void seal_add(struct seal_list *seals, const char *file, off_t from, off_t to, struct digest digest)
{
	*array_push(seals->items, seals->count) =
		(struct seal){ xstrdup(file), from, to, xstrdup(digest.hex) };
}

void seal_add_whole_file(struct seal_list *seals, int session_dir, const char *file)
{
	scoped_fd int fd = file_open_regular(session_dir, file);
	struct digest digest;
	off_t size;

	if (fd >= 0 && blob_stream(fd, -1, &digest, &size) >= 0)
		seal_add(seals, file, 0, size, digest);
}

bool seal_holds(int session_dir, const struct seal *seal)
{
	scoped_fd int fd = file_open_regular(session_dir, seal->file);
	off_t at = MAX(seal->from, 0), to = seal->to;
	struct hasher *hasher = hasher_new();
	char chunk[65536];
	struct digest digest;

	for (ssize_t got;
	     at < to &&
	     (got = pread(fd, chunk, (size_t)MIN(to - at, (off_t)sizeof(chunk)), at)) > 0;
	     at += got)
		hasher_add(hasher, chunk, (size_t)got);
	digest = hasher_finish(hasher);
	return text_equal(seal->sha256, digest.hex);
}

void seals_free(struct seal_list *seals)
{
	while (seals->count)
		schema_free(seal_schema(), &seals->items[--seals->count]);
	free(seals->items);
	seals->items = NULL;
}
