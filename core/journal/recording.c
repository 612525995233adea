#include "core/journal/recording.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/json.h"
#include "core/base/lines.h"
#include "core/base/utf8.h"

struct recording {
	int fd;
	int64_t origin_ms;
	struct buffer unfinished; /* The start of a character that the next output ends. */
	struct buffer line;
};

/* Output can be a flood, and this is several times faster than building a JSON value. */
static void add_string(struct buffer *line, const char *text, size_t length, bool add_returns)
{
	size_t start = 0;

	for (size_t at = 0; at < length; at++) {
		unsigned char byte = (unsigned char)text[at];

		if (byte >= 0x20 && byte != '"' && byte != '\\')
			continue;
		utf8_repair(line, text + start, at - start);
		start = at + 1;
		if (byte == '\n')
			buffer_add_text(line, add_returns ? "\\r\\n" : "\\n");
		else if (byte == '\r' || byte >= 0x20)
			buffer_add(line, (char[]){ '\\', byte == '\r' ? 'r' : text[at] }, 2);
		else
			buffer_add(line,
				   (char[]){ '\\', 'u', '0', '0', byte < 16 ? '0' : '1',
					     "0123456789abcdef"[byte & 15] },
				   6);
	}
	utf8_repair(line, text + start, length - start);
}

static int add_event(struct recording *recording, char code, const char *text, size_t length,
		     bool add_returns, struct error *err)
{
	struct buffer *line = &recording->line;
	long long elapsed_ms = clock_steady_ms() - recording->origin_ms;

	buffer_truncate(line, 0);
	buffer_printf(line, "[%lld.%03lld,\"%c\",\"", elapsed_ms / 1000, elapsed_ms % 1000, code);
	add_string(line, text, length, add_returns);
	buffer_add_text(line, "\"]\n");
	if (file_append(recording->fd, line->data, line->length) < 0)
		return error_errno(err, "write " RECORDING_FILE);
	return 0;
}

static int begin(struct recording *recording, int columns, int rows, struct error *err)
{
	scoped_buffer last = { 0 };
	scoped_buffer line = { 0 };
	scoped_json *json = NULL;

	if (lines_read_last(recording->fd, &last) < 0)
		return error_errno(err, "read " RECORDING_FILE);
	recording->origin_ms = clock_steady_ms();
	if (last.length) {
		json = json_loadb(last.data, last.length, JSON_ALLOW_NUL, NULL);
		recording->origin_ms -=
			(int64_t)(json_number_value(json_array_get(json, 0)) * 1000) + 1;
		return recording_resize(recording, columns, rows, err);
	}
	json = json_pack("{si si si sI s{ss}}", "version", 2, "width", columns, "height", rows,
			 "timestamp", (json_int_t)(clock_now() / NS_PER_SECOND), "env", "TERM",
			 "xterm-256color");
	json_add_line(&line, json);
	if (file_append(recording->fd, line.data, line.length) < 0)
		return error_errno(err, "write " RECORDING_FILE);
	return 0;
}

int recording_open(struct recording **out, int session_dir, int columns, int rows,
		   struct error *err)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->fd = json_log_open(session_dir, RECORDING_FILE, err);
	if (recording->fd < 0 || begin(recording, columns, rows, err) < 0) {
		recording_close(recording);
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
	return lseek(recording->fd, 0, SEEK_END);
}

void recording_close(struct recording *recording)
{
	struct error ignored;

	if (!recording)
		return;
	if (recording->unfinished.length)
		add_event(recording, 'o', recording->unfinished.data, recording->unfinished.length,
			  false, &ignored);
	close_fd(&recording->fd);
	buffer_free(&recording->unfinished);
	buffer_free(&recording->line);
	free(recording);
}
