/* A secret on the terminal may come in several writes, and with colours in the middle of it. */
#include "core/base/file.h"
#include "core/base/lines.h"
#include "core/base/progress.h"
#include "core/guard/sweep.h"
#include "core/journal/cast.h"
#include "core/journal/recording.h"
#include "core/pack/sieve.h"

#define BATCH_BYTES (1 << 20)

/* The texts of its events follow each other in `text`. */
struct batch {
	struct sieve *sieve;
	struct cast_event *events;
	size_t count;
	struct buffer text, copy;
};

static size_t sequence_length(const char *text, size_t length)
{
	size_t at = 2;

	if (length < 3 || text[0] != '\033' || text[1] != '[')
		return 0;
	while (at < length - 1 && text[at] >= 0x20 && text[at] < 0x40)
		at++;
	return at + 1;
}

/* A control sequence is passed over if it `joins` its neighbours, and else is a space. */
static void blot(struct batch *batch, bool joins)
{
	scoped_free size_t *origins = xcalloc(batch->text.length + 1, sizeof(*origins));
	scoped_free char *plain = xcalloc(batch->text.length + 1, 1);
	char *text = batch->text.data;
	scoped_sweep sweep = { 0 };
	size_t length = 0, event = 0, event_start = 0;

	if (!batch->events)
		return;

	for (size_t at = 0, skipped; at < batch->text.length; at += skipped ? skipped : 1) {
		skipped = sequence_length(text + at, batch->text.length - at);
		if (skipped && joins)
			continue;
		origins[length] = at;
		plain[length++] = (char)(skipped ? ' ' : text[at]);
	}
	sweep_text(&sweep, batch->sieve->scanner, plain, length);
	for (const struct secret *find = sweep.finds; find < sweep.finds + sweep.count; find++) {
		while (event_start + batch->events[event].length <= origins[find->offset])
			event_start += batch->events[event++].length;
		sieve_note(batch->sieve, find->name, "the terminal's recording, at %jd s",
			   (intmax_t)batch->events[event].ms / 1000);
		for (size_t at = find->offset; at < find->offset + find->length; at++)
			if ((unsigned char)plain[at] > ' ')
				text[origins[at]] = '*';
	}
}

/* Unless it is the last, the end stays for the next batch, where a secret in it may go on. */
static int pass_on(struct batch *batch, bool last, struct error *err)
{
	size_t done = 0, at = 0;

	blot(batch, true);
	if (memchr(buffer_text(&batch->text), '\033', batch->text.length))
		blot(batch, false);
	for (; done < batch->count &&
	       (last || at + batch->events[done].length + 4UL * SWEEP_REACH <= batch->text.length);
	     at += batch->events[done++].length) {
		batch->events[done].text = buffer_text(&batch->text) + at;
		if (batch->sieve->out >= 0)
			cast_add_line(&batch->copy, &batch->events[done], false);
	}
	buffer_consume(&batch->text, at);
	batch->count -= done;
	if (done)
		memmove(batch->events, batch->events + done, batch->count * sizeof(*batch->events));
	return sieve_write(batch->sieve, RECORDING_FILE, &batch->copy, last, err);
}

static void batch_free(struct batch *batch)
{
	free(batch->events);
	buffer_free(&batch->text);
	buffer_free(&batch->copy);
}

int sieve_recording(struct sieve *sieve, int dir, struct error *err)
{
	scoped_lines lines = { .fd = file_open_regular(dir, RECORDING_FILE),
			       .limit = CAST_LINE_MAX };
	scoped(batch_free) struct batch batch = { .sieve = sieve };
	size_t length, fresh = 0, total = 0;
	const char *line;
	int more;

	if (lines.fd < 0)
		return errno == ENOENT ? 0 : error_errno(err, "open " RECORDING_FILE);
	for (; (more = lines_next(&lines, &line, &length)) > 0; total += length) {
		size_t start = batch.text.length;
		struct cast_event event;

		progress_report("looking for secrets in the recording, MiB", total >> 20, 0);
		if (!total)
			buffer_printf(&batch.copy, "%s\n", line);
		if (!cast_parse(&event, line, length))
			continue;
		cast_decode(&batch.text, &event);
		event.length = batch.text.length - start;
		*array_push(batch.events, batch.count) = event;
		if ((fresh += length) < BATCH_BYTES)
			continue;
		if (pass_on(&batch, false, err) < 0)
			return -1;
		fresh = 0;
	}
	return more < 0 ? error_errno(err, "read " RECORDING_FILE) : pass_on(&batch, true, err);
}
