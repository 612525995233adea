/* A session in one row, for `list` and the picker. */
#ifndef TUI_OUTPUT_SUMMARY_H
#define TUI_OUTPUT_SUMMARY_H

#include "core/store/session.h"
#include "core/util/buffer.h"

#define SUMMARY_HEADING "ID        STATE         AGE  CHANGES   DISK  WORKSPACE: COMMAND"

struct summary {
	bool is_behind;
	char why_behind[200]; /* Not escaped. */
	const char *state;    /* As session_state has it, or "paused". */
	long changes;	      /* -1 if they could not be counted. */
	size_t waiting;
	uint64_t disk_bytes;
};

struct summary summary_of(const struct session *); /* Walks its files. Safe on any thread. */
/* Not escaped. Without a summary, its columns are left open. */
void summary_add_row(struct buffer *, const struct session *, const struct summary *);

#endif
