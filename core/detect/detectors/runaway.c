/* Detects a jail that has too many processes, uses too much memory, or spins without acting. */

#include "core/detect/detector.h"
#include "core/util/clock.h"

struct usage_history {
	int64_t memory_limit;
	int64_t action_time;	     /* When the jail last ran, wrote or connected. */
	int64_t sample_time, cpu_ms; /* Those of the previous `usage` event. */
	int64_t busy_since;
};

static void on_limits(void *state, const struct observation *seen)
{
	((struct usage_history *)state)->memory_limit = seen->event->limits.in_force.memory.limit;
}

static void on_action(void *state, const struct observation *seen)
{
	((struct usage_history *)state)->action_time = seen->event->time;
}

/* Returns for how long the jail has used at least half of a CPU without any action. */
static int64_t update_busy_seconds(struct usage_history *self, int64_t now, int64_t cpu_ms)
{
	bool is_busy = self->sample_time &&
		       (cpu_ms - self->cpu_ms) * 2 * NS_PER_MS >= now - self->sample_time;

	if (!is_busy || self->action_time > self->busy_since)
		self->busy_since = is_busy ? MIN(self->action_time, now) : now;
	self->sample_time = now;
	self->cpu_ms = cpu_ms;
	return (now - self->busy_since) / NS_PER_SECOND;
}

/* Returns the threshold in bytes, or 0 if there is none. */
static uint64_t memory_threshold(const struct usage_history *self, const struct entry_list *sizes)
{
	const struct key_entry *size = sizes->count ? sizes->items[sizes->count - 1] : NULL;

	if (!size)
		return 0;
	return size->is_share ? (uint64_t)self->memory_limit / 100000 * size->number : size->number;
}

static void on_usage(void *state, const struct observation *seen)
{
	const struct usage_event *usage = &seen->event->usage;
	const struct alert alert = { .severity = SEVERITY_MEDIUM, .events = { seen->seq } };
	int64_t busy_s = update_busy_seconds(state, seen->event->time, usage->cpu_ms);
	uint64_t threshold = memory_threshold(state, &seen->criteria->keys[KEY_RUNAWAY_MEMORY]);

	if ((uint64_t)usage->processes >= criteria_number(seen->criteria, KEY_RUNAWAY_PROCESSES))
		detector_raise(seen, alert, "processes", "the jail has %ju processes",
			       (uintmax_t)usage->processes);
	if (threshold && (uint64_t)usage->memory >= threshold)
		detector_raise(seen, alert, "memory", "the jail uses %s of memory",
			       text_size((char[8]){ 0 }, (uint64_t)usage->memory));
	if ((uint64_t)busy_s >= criteria_number(seen->criteria, KEY_RUNAWAY_BUSY))
		detector_raise(seen, alert, "cpu",
			       "the jail has kept a CPU busy for %jd seconds, with no command, "
			       "write or connection",
			       (intmax_t)busy_s);
}

const struct detector runaway_detector = {
	.why = "It may slow your machine down until a limit ends it.",
	.on[EVENT_LIMITS] = on_limits,
	.on[EVENT_USAGE] = on_usage,
	.on[EVENT_EXEC] = on_action,
	.on[EVENT_WRITE] = on_action,
	.on[EVENT_READ] = on_action,
	.on[EVENT_CONNECT] = on_action,
	.on[EVENT_REQUEST] = on_action,
	.on[EVENT_HTTP] = on_action,
	.on[EVENT_MCP] = on_action,
	.on[EVENT_ANSWER] = on_action,
	.state_size = sizeof(struct usage_history),
};
