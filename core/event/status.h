/*
 * What a session is doing, in a few fields. A supervisor sends this to its subscribers, and a
 * client builds it for a session that has none. Text comes from the jail, and is not escaped.
 */
#ifndef CORE_EVENT_STATUS_H
#define CORE_EVENT_STATUS_H

#include "core/event/event.h"

#define STATUS_TASK_BYTES 200
#define STATUS_PROMPTS_MAX 32

enum status_state {
	STATE_RUNNING, /* Its supervisor has not said more. */
	STATE_WORKING,
	STATE_VERDICT, /* A prompt waits. */
	STATE_INPUT,   /* Its terminal waits for the user. */
	STATE_PAUSED,
	/* Only a client sets these. */
	STATE_NOT_RESPONDING,
	STATE_FINISHED,
	STATE_INTERRUPTED,
};

extern const char *const status_state_names[]; /* For JSON. Ends with NULL. */

/* clang-format off */

/* What the journal adds up to, over all runs. */
#define TALLY_FIELDS(F) \
	F(TEXT, task, .optional = true)		/* The user's first prompt. It has its own file. */ \
	F(TEXT, behind, .optional = true)	/* Why the session is behind the workspace. */ \
	F(NUMBER, conflicts)			/* The number that the latest sync found. */ \
	F(NUMBER, alerts) \
	F(ENUM(severity, severity_names), worst_alert) \
	F(NUMBER, input_tokens) \
	F(NUMBER, output_tokens) \
	F(NUMBER, files_changed)		/* The seq at which the changes last may have. */ \
	F(NUMBER, run)				/* The seq of the latest `start` event. */

#define PUBLISHED_PORT_FIELDS(F) \
	F(TEXT, address)			/* On the host, such as 127.0.0.1:5174. */ \
	F(INT, host_port) \
	F(INT, port)				/* In the jail. */

#define SESSION_STATUS_FIELDS(F) \
	F(ENUM(status_state, status_state_names), state) \
	F(NUMBER, since)			/* When it entered that state. */ \
	F(INLINE(tally), tally) \
	F(FLAG, paused_by_alert) \
	F(STRUCTS(published_port), ports) \
	F(TEXT, tail, .optional = true)	/* Lines of a recording, for output that is held back. */ \
	F(NUMBER, tail_offset)			/* The size of the recording that they follow. */ \
	F(NUMBER, waiting)			/* The number of prompts. */ \
	F(JSON, prompts)	/* The oldest STATUS_PROMPTS_MAX, as in `pending --json`, or NULL. */

/* clang-format on */

SCHEMA_STRUCT(tally, TALLY_FIELDS);
SCHEMA_STRUCT(published_port, PUBLISHED_PORT_FIELDS);
SCHEMA_STRUCT(session_status, SESSION_STATUS_FIELDS);

void session_status_free(struct session_status *); /* Leaves it zeroed. */
bool status_is_running(const struct session_status *);
/* Whether it goes no further without a verdict, input, or the user's look at an alert. */
bool status_needs_user(const struct session_status *);

/* Returns a redacted prompt as one short line, to free, or NULL if the user did not write it. */
char *task_from_prompt(const char *text);
/* The task is kept outside the journal, which has no conversation text unless that is asked for. */
void tally_set_task(struct tally *, int session_dir, const char *task);

/* A tally owns its text. The event has to be redacted. */
void tally_add(struct tally *, const struct journal_event *);
/* Fills in a zeroed tally. It reads only the events since the last tally_save, and then saves. */
void tally_load(struct tally *, int session_dir);
void tally_save(const struct tally *, int session_dir); /* It has to cover the whole journal. */

#endif
