#include "tui/model/playback.h"

#include "core/event/recording.h"
#include "core/util/file.h"

static void play(struct playback *self, const struct cast_event *event)
{
	int columns, rows;

	if (event->code == 'o')
		emulator_feed(self->emulator, event->text, event->length);
	else if (!self->keeps_size && cast_size(event, &columns, &rows))
		emulator_resize(self->emulator, columns, rows);
}

void playback_add(struct playback *self, const char *lines)
{
	scoped_buffer text = { 0 };
	struct cast_event event;

	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		if (cast_parse(&event, &text, lines, (size_t)(end - lines)))
			play(self, &event);
}

int playback_run(struct playback *self, off_t to, struct error *err)
{
	static const char *const size_or_mode[] = { ",\"r\",", "[?", "[>", "[<", "[=", NULL };
	scoped_lines lines = { .fd = file_open_regular(self->session_dir, RECORDING_FILE),
			       .limit = CAST_LINE_MAX };
	struct emulator *emulator = self->emulator;
	scoped_buffer text = { 0 };
	struct cast_event event;
	const char *line;
	size_t length;
	int more = 1;

	if (lines.fd < 0 || lseek(lines.fd, self->at, SEEK_SET) < 0)
		return error_errno(err, "open " RECORDING_FILE);
	for (; self->at < to && (more = lines_next(&lines, &line, &length)) > 0;
	     self->at += (off_t)length + 1) {
		emulator->modes_only = self->at < self->skim_until;
		if (!(emulator->modes_only ? cast_skim(&event, &text, line, length, size_or_mode)
					   : cast_parse(&event, &text, line, length)))
			continue;
		play(self, &event);
	}
	emulator->modes_only = emulator->grid.bell = false;
	buffer_free(&emulator->replies);
	return more < 0 ? error_errno(err, "read " RECORDING_FILE) : 0;
}
