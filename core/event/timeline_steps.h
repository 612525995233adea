/*
 * A step is the small part of an event that changes what earlier events created. timeline.c makes
 * at least one from each event, so a timeline that keeps its steps can seek by replaying them.
 */
#ifndef CORE_EVENT_TIMELINE_STEPS_H
#define CORE_EVENT_TIMELINE_STEPS_H

#include "core/event/timeline.h"

/* A long session has millions, so it is kept small. */
struct timeline_step {
	int64_t time;
	union {
		struct execution *exec;
		struct touched_file *file;
		struct contacted_host *host;
		struct journal_event *prompt;
		size_t alert, conflicts;
	};
	union {
		const struct execution *author;
		int64_t value; /* A status, an alert's count, or a prompt's or checkpoint's id. */
		uint64_t sent; /* Bytes, or tokens. */
	};
	union {
		const char *reason;
		uint64_t received;
	};
	uint32_t seq;
	enum event_type type : 8; /* It is EVENT_UNKNOWN if the step changes nothing. */
	enum write_op op : 8;
	bool denied, has_status;
	bool is_error; /* A traffic step has a `reason`, and no bytes. */
};

/* A binary search that counts the items whose key is at most `limit`. The keys must be sorted. */
#define COUNT_UP_TO(total, key_of_item, limit)                                                     \
	({                                                                                         \
		size_t low = 0;                                                                    \
		for (size_t high = (total), item; item = low + (high - low) / 2, low < high;)      \
			if ((key_of_item) <= (limit))                                              \
				low = item + 1;                                                    \
			else                                                                       \
				high = item;                                                       \
		low;                                                                               \
	})

/* Applies a step of the current event, and gives it that event's seq and time. */
void timeline_step(struct timeline *, struct timeline_step);
void timeline_free_steps(struct timeline *);

#endif
