/* Plays a recording through the redactor that a new one is made with. */
#include "core/util/file.h"
#include "core/util/lines.h"
#include "core/util/progress.h"
#include "core/secrets/redact_cast.h"
#include "core/event/recording.h"
#include "core/pack/redact.h"

struct copy {
	struct sieve *sieve;
	struct cast_redactor *redactor;
	struct buffer text;
};

static int write_event(void *context, const struct cast_event *event, struct error *err)
{
	struct copy *copy = context;

	if (copy->sieve->out >= 0)
		cast_add_line(&copy->text, event, false);
	return sieve_write(copy->sieve, RECORDING_FILE, &copy->text, false, err);
}

static void note_secret(void *context, const char *name, int64_t ms)
{
	const struct copy *copy = context;

	sieve_note(copy->sieve, name, "the terminal's recording, at %jd s", (intmax_t)ms / 1000);
}

static void copy_free(struct copy *copy)
{
	cast_redactor_free(copy->redactor);
	buffer_free(&copy->text);
}

int sieve_recording(struct sieve *sieve, int dir, struct error *err)
{
	scoped_lines lines = { .fd = file_open_regular(dir, RECORDING_FILE),
			       .limit = CAST_LINE_MAX };
	scoped(copy_free) struct copy copy = { .sieve = sieve };
	scoped_buffer text = { 0 };
	size_t length, total = 0;
	const char *line;
	int more;

	if (lines.fd < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open " RECORDING_FILE);
	copy.redactor = cast_redactor_new(
		sieve->redactor, (struct cast_sink){ write_event, note_secret, .context = &copy });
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
		       : sieve_write(sieve, RECORDING_FILE, &copy.text, true, err);
}
