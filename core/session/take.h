/*
 * Copies lines of a comparison from one session's jail into the other's, running or not. What the
 * user rejected is refused, and a change that is held stays held.
 */
#ifndef CORE_SESSION_TAKE_H
#define CORE_SESSION_TAKE_H

#include "core/event/event.h"
#include "core/review/comparison.h"

/* A change as the user saw it. */
struct take_choice {
	char *path;
	struct file_state sides[2];
	struct strlist marks; /* For each hunk: "-", or its marks. */
};

struct take {
	char ids[2][SESSION_ID_LENGTH + 1];
	struct take_choice *choices;
	size_t count;

	/* The results, for each session that was written to. */
	struct take_event events[2];
};

void take_init(struct take *, const struct comparison *); /* It borrows nothing. */
/* Adds a change if any of its marks is one of SIDE_LETTERS. */
void take_add(struct take *, const struct change *);
/*
 * Any thread may run it. Nothing is written if a choice is refused, or its file has changed on
 * either side. After a failure, the events still say what was written.
 */
int take_run(struct take *, struct error *);
void take_free(struct take *);

#define scoped_take scoped(take_free) struct take

#endif
