#include "core/event/recording.h"

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/lines.h"

struct recording {
	int fd;
	int64_t origin_ms;
	off_t from, to; /* What this run has written. */
	struct hasher *hasher;
	struct buffer line;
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

int recording_add(struct recording *recording, const struct cast_event *event, bool add_returns,
		  struct error *err)
{
	cast_add_line(&recording->line, event, add_returns);
	return write_line(recording, err);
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
	buffer_free(&recording->line);
	free(recording);
}
