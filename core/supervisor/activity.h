/*
 * Decides whether a session works or waits for input, from what its supervisor can see. It performs
 * no I/O. Times are in milliseconds on one clock, and 0 means never.
 */
#ifndef CORE_SUPERVISOR_ACTIVITY_H
#define CORE_SUPERVISOR_ACTIVITY_H

#include "core/event/event.h"
#include "core/util/table.h"

#define ACTIVITY_SETTLE_MS 700	   /* Something usually follows a reply or a command at once. */
#define ACTIVITY_QUIET_MS 2000	   /* An assistant that works redraws more often than this. */
#define ACTIVITY_OWN_TOOL_MS 30000 /* A call that runs no command rarely takes longer. */

/* How the first command's terminal is being read. */
enum terminal_reader {
	READER_NONE, /* There is no terminal, or it is in line mode and nothing reads it. */
	READER_LINE, /* A process is blocked in reading a line. */
	READER_KEYS, /* It is in raw mode, as a line editor or an assistant keeps it. */
};

/* A zeroed struct is a run in which nothing has happened. */
struct activity {
	int64_t action_ms; /* The last Enter, turn of the conversation, or start or end of a
			      command. */
	int64_t enter_ms, turn_ms, output_ms, bell_ms;
	int64_t waiting_ms; /* When it was last found waiting. */
	size_t open_calls;  /* The model's tool calls that have no result yet. */
	struct table
		commands; /* The pids of the commands that this turn started, while they run. */
	struct table mcp_calls; /* The seqs of the allowed MCP calls that have no result yet. */
	bool has_conversation;
	bool is_in_string; /* The output is inside an OSC sequence, which a BEL may end. */
	char last_byte;
};

void activity_note_event(struct activity *, const struct journal_event *, int64_t now);
void activity_note_input(struct activity *, const char *data, size_t length, int64_t now);
void activity_note_output(struct activity *, const char *data, size_t length, int64_t now);
/* `awaits_model` says whether a request to a model is in flight. A true result is remembered. */
bool activity_is_waiting(struct activity *, enum terminal_reader, bool awaits_model, int64_t now);

#endif
