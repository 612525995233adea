#include "core/event/recording.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/json.h"
#include "core/util/lines.h"
#include "core/util/utf8.h"

#define SECONDS_MAX 1e9
#define TIME_DIGITS 13 /* These show SECONDS_MAX in milliseconds without rounding noise. */
#define SIDE_MAX 1000

static int add_dumped(const char *text, size_t length, void *line)
{
	buffer_add(line, text, length);
	return 0;
}

void cast_add_line(struct buffer *line, const struct cast_event *event, bool add_returns)
{
	const char *at = event->text, *end = at + event->length, *newline;
	scoped_buffer text = { 0 };
	scoped_json *array = NULL;

	while (add_returns && (newline = memchr(at, '\n', (size_t)(end - at)))) {
		utf8_repair(&text, at, (size_t)(newline - at));
		buffer_add_text(&text, "\r\n");
		at = newline + 1;
	}
	utf8_repair(&text, at, (size_t)(end - at));
	array = json_pack("[f s# o]", (double)event->ms / 1000, &event->code, 1,
			  json_stringn_nocheck(buffer_text(&text), text.length));
	json_dump_callback(array, add_dumped, line,
			   JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));
	buffer_add_byte(line, '\n');
}

static int64_t to_ms(double seconds)
{
	return (int64_t)(MIN(MAX(seconds, 0), SECONDS_MAX) * 1000 + 0.5);
}

bool cast_parse(struct cast_event *event, struct buffer *text, const char *line, size_t length)
{
	scoped_json *array = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
	const char *code, *data;
	size_t size;
	double seconds;

	if (json_unpack(array, "[F s s%]", &seconds, &code, &data, &size) < 0 || strlen(code) != 1)
		return false;
	buffer_truncate(text, 0);
	buffer_add(text, data, size);
	*event = (struct cast_event){ to_ms(seconds), *code, buffer_text(text), size };
	return true;
}

bool cast_skim(struct cast_event *event, struct buffer *text, const char *line, size_t length,
	       const char *const *signs)
{
	for (; *signs; signs++)
		if (memmem(line, length, *signs, strlen(*signs)))
			return cast_parse(event, text, line, length);
	if (length < 2 || *line != '[' || !isdigit((unsigned char)line[1]))
		return false;
	*event = (struct cast_event){ to_ms(strtod(line + 1, NULL)), .text = "" };
	return true;
}

struct cast_event cast_size_event(char text[CAST_SIZE_MAX], int64_t ms, int columns, int rows)
{
	snprintf(text, CAST_SIZE_MAX, "%dx%d", columns, rows);
	return (struct cast_event){ ms, 'r', text, strlen(text) };
}

bool cast_size(const struct cast_event *parsed, int *columns, int *rows)
{
	const char *cross = parsed->code == 'r' ? memchr(parsed->text, 'x', parsed->length) : NULL;

	if (!cross)
		return false;
	*columns = (int)MIN(strtoul(parsed->text, NULL, 10), SIDE_MAX);
	*rows = (int)MIN(strtoul(cross + 1, NULL, 10), SIDE_MAX);
	return *columns > 0 && *rows > 0;
}

struct recording {
	int fd;
	int64_t origin_ms;
	off_t from, to; /* What this run has written. */
	struct hasher *hasher;
};

/* This clock advances while the machine is suspended, as the journal's times do. */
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

static int write_line(struct recording *recording, const struct buffer *line, struct error *err)
{
	if (file_append(recording->fd, line->data, line->length) < 0)
		return error_errno(err, "write " RECORDING_FILE);
	hasher_add(recording->hasher, line->data, line->length);
	recording->to += (off_t)line->length;
	return 0;
}

int recording_add(struct recording *recording, const struct cast_event *event, bool add_returns,
		  struct error *err)
{
	scoped_buffer line = { 0 };

	cast_add_line(&line, event, add_returns);
	return write_line(recording, &line, err);
}

int recording_add_size(struct recording *recording, int columns, int rows, struct error *err)
{
	char size[CAST_SIZE_MAX];
	const struct cast_event event =
		cast_size_event(size, recording_clock_ms(recording), columns, rows);

	return recording_add(recording, &event, false, err);
}

static int begin(struct recording *recording, int columns, int rows, struct error *err)
{
	scoped_buffer last = { 0 }, text = { 0 };
	struct cast_event event = { 0 };
	scoped_json *json = NULL;

	if (lines_read_last(recording->fd, &last) < 0)
		return error_errno(err, "read " RECORDING_FILE);
	recording->from = recording->to = lseek(recording->fd, 0, SEEK_END);
	recording->origin_ms = uptime_ms();
	if (last.length) {
		cast_parse(&event, &text, last.data, last.length);
		recording->origin_ms -= event.ms + 1;
		return recording_add_size(recording, columns, rows, err);
	}
	json = json_pack("{si si si sI s{ss}}", "version", 2, "width", columns, "height", rows,
			 "timestamp", (json_int_t)(clock_now() / NS_PER_SECOND), "env", "TERM",
			 "xterm-256color");
	json_add_line(&text, json);
	return write_line(recording, &text, err);
}

int recording_open(struct recording **out, int session_dir, int columns, int rows,
		   struct error *err)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->hasher = hasher_new();
	recording->fd = json_log_open(session_dir, RECORDING_FILE, err);
	if (recording->fd < 0 || begin(recording, columns, rows, err) < 0) {
		scoped(seals_free) struct seal_list unused = { 0 };

		recording_close(recording, &unused);
		return -1;
	}
	*out = recording;
	return 0;
}

off_t recording_size(const struct recording *recording)
{
	return recording->to;
}

void recording_close(struct recording *recording, struct seal_list *seals)
{
	if (!recording)
		return;
	seal_add(seals, RECORDING_FILE, recording->from, recording->to,
		 hasher_finish(recording->hasher));
	close_fd(&recording->fd);
	free(recording);
}
