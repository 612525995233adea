/*
 * timeline.c decodes each event into steps, and only a step may change what an earlier event
 * created. A timeline that keeps its steps can therefore seek to any event by replaying them.
 */
#ifndef CORE_EVENT_TIMELINE_STEPS_H
#define CORE_EVENT_TIMELINE_STEPS_H

#include "core/event/timeline.h"

enum step_kind {
	STEP_NOTHING,
	STEP_RUN,
	STEP_EXIT,
	STEP_FILE,
	STEP_CONNECT,
	STEP_REQUEST,
	STEP_TRAFFIC,
	STEP_HOST_ERROR,
	STEP_INBOUND,
	STEP_ASK,
	STEP_ANSWER,
	STEP_ALERT_COUNT,
	STEP_TURN,
	STEP_PAUSE,
	STEP_TIGHTEN,
	STEP_CLOSE_NETWORK,
	STEP_CHECKPOINT,
	STEP_SYNC,
	STEP_START,
	STEP_INTERRUPT,
	STEP_END,
};

/* A long session has millions, so it is kept small. */
struct timeline_step {
	int64_t time;
	union {
		struct execution *run;
		struct touched_file *file;
		struct contacted_host *host;
		struct journal_event *prompt;
		size_t index;
	};
	union {
		const struct execution *author;
		int64_t value;
		uint64_t sent;
	};
	union {
		const char *reason;
		uint64_t received;
	};
	uint32_t seq;
	enum step_kind kind : 8;
	enum write_op op : 8;
	bool denied, flag; /* The flag: a file is a directory, or an exit has a status. */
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
