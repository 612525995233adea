#include "core/journal/recording.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/lines.h"
#include "core/base/utf8.h"
#include "core/journal/cast.h"
#include "core/journal/seal.h"

struct recording {
	int fd;
	int64_t origin_ms;
	off_t from, to; /* What this run has written. */
	struct hasher *hasher;
	struct buffer unfinished; /* The start of a character that the next output ends. */
	struct buffer line;
};

/* It goes on while the machine sleeps, as the journal's times do. */
static int64_t uptime_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return clock_from_timespec(now) / NS_PER_MS;
}

int64_t recording_clock_ms(const struct recording *recording)
{
	return uptime_ms() - recording->origin_ms;
}

static int write_line(struct recording *recording, struct error *err)
{
	struct buffer *line = &recording->line;
	int result = file_append(recording->fd, line->data, line->length);

	if (result == 0) {
		hasher_add(recording->hasher, line->data, line->length);
		recording->to += (off_t)line->length;
	}
	buffer_truncate(line, 0);
	return result < 0 ? error_errno(err, "write " RECORDING_FILE) : 0;
}

static int add_event(struct recording *recording, char code, const char *text, size_t length,
		     bool add_returns, struct error *err)
{
	const struct cast_event event = { recording_clock_ms(recording), code, text, length };

	cast_add_line(&recording->line, &event, add_returns);
	return write_line(recording, err);
}

static int begin(struct recording *recording, int columns, int rows, struct error *err)
{
	scoped_buffer last = { 0 };
	struct cast_event event = { 0 };
	scoped_json *json = NULL;

	if (lines_read_last(recording->fd, &last) < 0)
		return error_errno(err, "read " RECORDING_FILE);
	recording->from = recording->to = lseek(recording->fd, 0, SEEK_END);
	recording->origin_ms = uptime_ms();
	if (last.length) {
		cast_parse(&event, last.data, last.length);
		recording->origin_ms -= event.ms + 1;
		return recording_resize(recording, columns, rows, err);
	}
	json = json_pack("{si si si sI s{ss}}", "version", 2, "width", columns, "height", rows,
			 "timestamp", (json_int_t)(clock_now() / NS_PER_SECOND), "env", "TERM",
			 "xterm-256color");
	json_add_line(&recording->line, json);
	return write_line(recording, err);
}

int recording_open(struct recording **out, int session_dir, int columns, int rows,
		   struct error *err)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->hasher = hasher_new();
	recording->fd = json_log_open(session_dir, RECORDING_FILE, err);
	if (recording->fd < 0 || begin(recording, columns, rows, err) < 0) {
		json_decref(recording_close(recording));
		return -1;
	}
	*out = recording;
	return 0;
}

int recording_output(struct recording *recording, const char *data, size_t length, bool add_returns,
		     struct error *err)
{
	struct buffer *text = &recording->unfinished;
	size_t whole;
	int result = 0;

	buffer_add(text, data, length);
	whole = text->length - utf8_unfinished(text->data, text->length);
	if (whole)
		result = add_event(recording, 'o', text->data, whole, add_returns, err);
	buffer_consume(text, whole);
	return result;
}

int recording_resize(struct recording *recording, int columns, int rows, struct error *err)
{
	char size[32];

	snprintf(size, sizeof(size), "%dx%d", columns, rows);
	return add_event(recording, 'r', size, strlen(size), false, err);
}

off_t recording_size(const struct recording *recording)
{
	return recording->to;
}

json_t *recording_close(struct recording *recording)
{
	struct error ignored;
	json_t *seal;

	if (!recording)
		return NULL;
	if (recording->unfinished.length)
		add_event(recording, 'o', recording->unfinished.data, recording->unfinished.length,
			  false, &ignored);
	seal = seal_new(RECORDING_FILE, recording->from, recording->to,
			hasher_finish(recording->hasher));
	close_fd(&recording->fd);
	buffer_free(&recording->unfinished);
	buffer_free(&recording->line);
	free(recording);
	return seal;
}
