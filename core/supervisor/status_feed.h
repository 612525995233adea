/* Keeps the run's status up to date, and has it sent to the subscribers when it changes. */
#ifndef CORE_SUPERVISOR_STATUS_FEED_H
#define CORE_SUPERVISOR_STATUS_FEED_H

#include "core/supervisor/control.h"

struct status_feed;

/* Borrows its arguments. The targets need to be filled in only when the loop starts. */
struct status_feed *status_feed_new(struct event_base *, struct control *,
				    const struct request_targets *, struct redactor *,
				    int session_dir);
void status_feed_note_event(struct status_feed *, const struct journal_event *);
/* Takes the input or output of the first command's terminal. */
void status_feed_note_stream(struct status_feed *, enum frame_type, const char *data,
			     size_t length);
void status_feed_save(const struct status_feed *); /* After the last event. */

#endif
