/* Plays a recording through the redactor that a new one is made with. */
#include "core/event/recording.h"
#include "core/pack/redact.h"
#include "core/secrets/redact_cast.h"
#include "core/util/file.h"
#include "core/util/lines.h"
#include "core/util/progress.h"

struct copy {
	struct pack_redactor *redaction;
	struct cast_redactor *redactor;
	struct buffer text;
};

static int write_event(void *context, const struct cast_event *event, struct error *err)
{
	struct copy *copy = context;

	if (copy->redaction->out >= 0)
		cast_add_line(&copy->text, event, false);
	return pack_redact_write(copy->redaction, RECORDING_FILE, &copy->text, false, err);
}

static void note_secret(void *context, const char *name, int64_t ms)
{
	const struct copy *copy = context;

	pack_redact_note(copy->redaction, name, "the terminal's recording, at %jd s",
			 (intmax_t)ms / 1000);
}

static void copy_free(struct copy *copy)
{
	cast_redactor_free(copy->redactor);
	buffer_free(&copy->text);
}

int pack_redact_recording(struct pack_redactor *redaction, int dir, struct error *err)
{
	scoped_lines lines = { .fd = file_open_regular(dir, RECORDING_FILE),
			       .limit = CAST_LINE_MAX };
	scoped(copy_free) struct copy copy = { .redaction = redaction };
	scoped_buffer text = { 0 };
	size_t length, total = 0;
	const char *line;
	int more;

	if (lines.fd < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open " RECORDING_FILE);
	copy.redactor =
		cast_redactor_new(redaction->redactor,
				  (struct cast_sink){ write_event, note_secret, .context = &copy });
	for (; (more = lines_next(&lines, &line, &length)) > 0; total += length) {
		struct cast_event event;

		progress_report("looking for secrets in the recording, MiB", total >> 20, 0);
		if (!total)
			buffer_printf(&copy.text, "%s\n", line);
		if (!cast_parse(&event, &text, line, length))
			continue;
		if (cast_redactor_add(copy.redactor, &event, err) < 0)
			return -1;
	}
	if (more < 0)
		return error_errno(err, "read " RECORDING_FILE);
	return cast_redactor_flush(copy.redactor, true, err) < 0
		       ? -1
		       : pack_redact_write(redaction, RECORDING_FILE, &copy.text, true, err);
}
