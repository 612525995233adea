/* The jail's terminal output, as asciicast v2. A resumed session carries on in the same file. */
#ifndef CORE_EVENT_RECORDING_H
#define CORE_EVENT_RECORDING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "core/event/journal.h"
#include "core/util/buffer.h"
#include "core/util/error.h"

#define RECORDING_FILE "terminal.cast"
#define CAST_LINE_MAX (4 << 20)
#define CAST_SIZE_MAX 32

/* One line of the file: [seconds, "code", "text"]. */
struct cast_event {
	int64_t ms;
	char code; /* 'o' for output, and 'r' for a new size. */
	const char *text;
	size_t length;
};

/* `add_returns` turns each LF into CR LF, for output that went to a pipe. */
void cast_add_line(struct buffer *, const struct cast_event *, bool add_returns);
/*
 * Replaces the content of `text` with the event's text, to which the event then points. Returns
 * false for the header and for a damaged line.
 */
bool cast_parse(struct cast_event *, struct buffer *text, const char *line, size_t length);
/*
 * Like cast_parse, but much faster. Unless the line contains one of the strings in `signs`, which
 * ends with NULL, the event gets only its time, and a code of 0.
 */
bool cast_skim(struct cast_event *, struct buffer *text, const char *line, size_t length,
	       const char *const *signs);
struct cast_event cast_size_event(char text[CAST_SIZE_MAX], int64_t ms, int columns, int rows);
bool cast_size(const struct cast_event *parsed, int *columns, int *rows);

struct recording;

int recording_open(struct recording **out, int session_dir, int columns, int rows, struct error *);
int recording_add(struct recording *, const struct cast_event *, bool add_returns, struct error *);
int recording_add_size(struct recording *, int columns, int rows, struct error *);
off_t recording_size(const struct recording *);
int64_t recording_clock_ms(const struct recording *); /* The time that output would get now. */
/* Adds the seal of this run to the list. The recording may be NULL. */
void recording_close(struct recording *, struct seal_list *);

#endif
