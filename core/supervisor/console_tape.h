/* Redacts a console's output and adds it to the session's recording. A tape that is zeroed or
 * closed ignores every call. */
#ifndef CORE_SUPERVISOR_CONSOLE_TAPE_H
#define CORE_SUPERVISOR_CONSOLE_TAPE_H

#include <sys/ioctl.h>

#include "core/event/recording.h"
#include "core/secrets/redact_cast.h"
#include "core/supervisor/alerts.h"

struct console_tape_spec {
	struct event_base *loop;
	int session_dir;
	struct redactor *redactor;
	struct alerts *alerts;	 /* It is told if recording has to stop. */
	struct seal_list *seals; /* The recording's seal is added to it. */
	bool is_headless;
	void (*on_recorded)(void *context, size_t output_bytes); /* After each event is written. */
	void *context;
};

struct console_tape {
	struct console_tape_spec spec;
	struct recording *recording;
	struct cast_redactor *redactor; /* It buffers the output that is not recorded yet. */
	struct event *timer;
	off_t run_offset; /* A client that attaches later replays this run from here, starting with
			     the size. */
	off_t added_bytes;
	size_t unrecorded;
};

int console_tape_open(struct console_tape *, struct console_tape_spec, const struct winsize *,
		      struct error *);
void console_tape_add(struct console_tape *, struct cast_event);
void console_tape_flush(
	struct console_tape *); /* Records all that cannot be the start of a secret. */
/* Shows the events that are not recorded yet. */
void console_tape_peek(const struct console_tape *,
		       void (*show)(void *context, const struct cast_event *), void *context);
/* Returns those events, masked, as lines of a recording. To free. NULL if there are none or many.
 */
char *console_tape_tail(struct console_tape *);
off_t console_tape_size(const struct console_tape *);
void console_tape_close(struct console_tape *);

#endif
