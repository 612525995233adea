#include "core/event/playback.h"

#include "core/event/cast.h"
#include "core/event/recording.h"
#include "core/util/file.h"
#include "core/util/lines.h"

/* Whether the line may resize the terminal or set one of its modes. */
static bool is_worth_skimming(const char *line, size_t length)
{
	static const char *const signs[] = { ",\"r\",", "[?", "[>", "[<", "[=" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (memmem(line, length, signs[i], strlen(signs[i])))
			return true;
	return false;
}

static void play_event(const struct playback *playback, const char *line, size_t length,
		       bool skimmed)
{
	scoped_buffer text = { 0 };
	struct cast_event event;
	int columns, rows;

	if (!cast_parse(&event, &text, line, length))
		return;
	if (cast_size(&event, &columns, &rows))
		playback->resize(playback->context, columns, rows);
	else if (event.code == 'o')
		playback->output(playback->context, event.text, event.length, skimmed);
}

int playback_run(const struct playback *playback, int session_dir, struct error *err)
{
	scoped_lines lines = {
		.fd = file_open_regular(session_dir, RECORDING_FILE),
		.limit = CAST_LINE_MAX,
	};
	const char *line;
	size_t length;
	int more = 1;

	if (lines.fd < 0 || lseek(lines.fd, playback->from, SEEK_SET) < 0)
		return error_errno(err, "open " RECORDING_FILE);
	for (off_t at = playback->from;
	     at < playback->to && (more = lines_next(&lines, &line, &length)) > 0;
	     at += (off_t)length + 1)
		if (at >= playback->skim_until || is_worth_skimming(line, length))
			play_event(playback, line, length, at < playback->skim_until);
	return more < 0 ? error_errno(err, "read " RECORDING_FILE) : 0;
}
