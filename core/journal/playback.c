#include "core/journal/playback.h"

#include "core/base/file.h"
#include "core/base/json.h"
#include "core/base/lines.h"
#include "core/journal/recording.h"

#define EVENT_BYTES_MAX (4 << 20)

static bool is_worth_skimming(const char *line, size_t length)
{
	static const char *const signs[] = { ",\"r\",", "b[?", "b[>", "b[<", "b[=" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (memmem(line, length, signs[i], strlen(signs[i])))
			return true;
	return false;
}

static void play_event(const struct playback *playback, const char *line, size_t length,
		       bool skimmed)
{
	scoped_json *event = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
	const char *code = json_string_value(json_array_get(event, 1));
	const json_t *data = json_array_get(event, 2);
	const char *text = json_string_value(data);

	if (text && text_equal(code, "o")) {
		playback->output(playback->context, text, json_string_length(data), skimmed);
	} else if (text && text_equal(code, "r") && strchr(text, 'x')) {
		playback->resize(playback->context, (int)strtol(text, NULL, 10),
				 (int)strtol(strchr(text, 'x') + 1, NULL, 10));
	}
}

int playback_run(const struct playback *playback, int session_dir, struct error *err)
{
	scoped_lines lines = {
		.fd = file_open_regular(session_dir, RECORDING_FILE),
		.limit = EVENT_BYTES_MAX,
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
