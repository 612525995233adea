/* Summarises a session in one row, for `list`. */
#ifndef TUI_OUTPUT_SUMMARY_H
#define TUI_OUTPUT_SUMMARY_H

#include "core/store/session.h"
#include "core/util/buffer.h"

#define SUMMARY_HEADING "ID        STATE         AGE  CHANGES   DISK  WORKSPACE: COMMAND"

struct summary {
	bool is_behind;
	char why_behind[200]; /* Not escaped. */
	const char *state;    /* This is session_state's result, or "paused". */
	long changes;	      /* -1 if they could not be counted. */
	size_t waiting;
	uint64_t disk_bytes;
};

/* Walks the session's files. It is thread-safe. */
struct summary summary_of(const struct session *);
/* Appends unescaped text. If the summary is NULL, its columns stay blank. */
void summary_add_row(struct buffer *, const struct session *, const struct summary *);

#endif
