#include "core/supervisor/console_tape.h"

#include "core/util/loop.h"

#define RECORDING_BYTES_MAX (1LL << 30)
#define TAIL_BYTES_MAX (256 << 10)
#define REDACT_AFTER_MS 20

void console_tape_close(struct console_tape *tape)
{
	struct error ignored;

	if (!tape->recording)
		return;
	cast_redactor_flush(tape->redactor, true, &ignored);
	cast_redactor_free(tape->redactor);
	loop_drop(&tape->timer);
	recording_close(tape->recording, tape->spec.seals);
	tape->recording = NULL;
}

static void give_up(struct console_tape *tape, const char *why)
{
	scoped_free char *message = xasprintf("the terminal is no longer recorded: %s", why);

	console_tape_close(tape);
	alerts_raise(tape->spec.alerts, &ALERT_OF_FAILURE("recording", SEVERITY_MEDIUM, message));
}

off_t console_tape_size(const struct console_tape *tape)
{
	return tape->recording ? recording_size(tape->recording) : 0;
}

static int write_event(void *context, const struct cast_event *event, struct error *err)
{
	struct console_tape *tape = context;
	size_t output = event->code == 'o' ? event->length : 0;

	if (recording_add(tape->recording, event, tape->spec.is_headless, err) < 0)
		return -1;
	tape->unrecorded -= output;
	tape->spec.on_recorded(tape->spec.context, output);
	return 0;
}

void console_tape_flush(struct console_tape *tape)
{
	struct error err;

	if (tape->recording && cast_redactor_flush(tape->redactor, false, &err) < 0)
		give_up(tape, err.message);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *tape)
{
	console_tape_flush(tape);
}

void console_tape_add(struct console_tape *tape, struct cast_event event)
{
	struct error err;

	if (!tape->recording)
		return;
	event.ms = recording_clock_ms(tape->recording);
	tape->added_bytes += (off_t)event.length;
	tape->unrecorded += event.code == 'o' ? event.length : 0;
	loop_soon(tape->timer, REDACT_AFTER_MS);
	if (tape->added_bytes > RECORDING_BYTES_MAX)
		give_up(tape, "this run has printed more than 1 GiB");
	else if (cast_redactor_add(tape->redactor, &event, &err) < 0)
		give_up(tape, err.message);
}

void console_tape_peek(const struct console_tape *tape,
		       void (*show)(void *context, const struct cast_event *), void *context)
{
	if (tape->recording)
		cast_redactor_peek(tape->redactor, show, context);
}

static void add_line(void *lines, const struct cast_event *event)
{
	cast_add_line(lines, event, false);
}

char *console_tape_tail(struct console_tape *tape)
{
	scoped_buffer lines = { 0 };

	console_tape_flush(tape);
	if (tape->recording && tape->unrecorded <= TAIL_BYTES_MAX)
		cast_redactor_peek_masked(tape->redactor, add_line, &lines);
	return lines.length && lines.length <= TAIL_BYTES_MAX ? buffer_take(&lines) : NULL;
}

int console_tape_open(struct console_tape *tape, struct console_tape_spec spec,
		      const struct winsize *size, struct error *err)
{
	const struct cast_sink sink = { write_event, .context = tape, .columns = size->ws_col };

	tape->spec = spec;
	if (recording_open(&tape->recording, spec.session_dir, size->ws_col, size->ws_row, err) < 0)
		return -1;
	tape->run_offset = console_tape_size(tape);
	tape->redactor = cast_redactor_new(spec.redactor, sink);
	tape->timer = evtimer_new(spec.loop, on_timer, tape);
	return recording_add_size(tape->recording, size->ws_col, size->ws_row, err);
}
