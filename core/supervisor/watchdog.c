#include "core/supervisor/watchdog.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/sandbox/process_list.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/disk_quota.h"
#include "core/util/clock.h"
#include "core/util/loop.h"

#define PERIOD_MIN_MS 20
#define PERIOD_MAX_MS 500
#define GROWTH_BYTES_PER_MS (4 << 20) /* About as fast as memory can be taken. */
#define QUIET_MS 5000
#define REFUSED_FORKS KEY_COUNT /* A resource apart, so that its alert hides no kill. */
#define STOP_ROUNDS 64
#define USAGE_PERIOD_MS 10000
#define USAGE_MEMORY_STEP (128 << 20)
#define USAGE_PROCESS_STEP 64

struct watchdog {
	struct supervisor *supervisor;
	const struct limits *limits;
	int root;
	struct event *timer, *deadline;
	struct disk *disk;
	int64_t quiet_until_ms[KEY_COUNT + 1];
	uint64_t oom_kills, refused_forks, starts;
	struct usage told;
	int64_t told_ms, usage_seq;
	uint64_t
		calm_tick; /* When the newest process started, the last time that there were few. */
};

void watchdog_alert(struct watchdog *self, enum key resource, const char *format, ...)
{
	char message[512];
	va_list arguments;

	if (clock_steady_ms() < self->quiet_until_ms[resource])
		return;
	self->quiet_until_ms[resource] = clock_steady_ms() + QUIET_MS;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	alerts_raise(self->supervisor->alerts, &(struct alert){ "limit", message, SEVERITY_MEDIUM,
								.events = { self->usage_seq } });
}

/* Returns whether the counter has grown. */
static bool take_count(const struct watchdog *self, uint64_t *seen, const char *file,
		       const char *counter)
{
	uint64_t before = *seen;

	*seen = cgroup_count(&self->supervisor->cgroup, file, counter);
	return *seen > before;
}

/*
 * Resident sets count shared and file pages many times over, so they only say when to look closely.
 * Returns how much room is left.
 */
static uint64_t check_memory(struct watchdog *self, const struct process_list *process_list)
{
	uint64_t limit = self->limits->memory_bytes, files = disk_bytes_in_memory(self->root),
		 own = 0, shared = 0, most = 0;
	uint64_t bound = process_list_usage(process_list).memory_bytes + files;
	const struct member *largest = NULL;
	char size[8], used[8];

	if (bound <= limit)
		return limit - bound;
	for (const struct member *member = process_list->members + 1;
	     member < process_list->members + process_list->count; member++) {
		uint64_t private =
			process_list_read(process_list, member, "smaps_rollup", "Pss_Anon:") << 10;
		uint64_t mapped =
			process_list_read(process_list, member, "smaps_rollup", "Pss_Shmem:") << 10;

		own += private;
		shared += mapped;
		largest = private + mapped > most ? member : largest;
		most = MAX(most, private + mapped);
	}
	bound = own + MAX(files, shared);
	if (bound <= limit || !largest)
		return MAX(limit - MIN(bound, limit),
			   (uint64_t)GROWTH_BYTES_PER_MS * process_list->count);
	process_list_signal(process_list, largest, SIGKILL);
	watchdog_alert(
		self, KEY_MEMORY,
		"the jail went over its %s of memory (limits.memory), so %s, with %s, was killed",
		text_size(size, limit), largest->name, text_size(used, most));
	return 0;
}

/* The name with the most threads among the processes since it was calm, or else among all. */
static void find_runaway(const struct watchdog *self, const struct process_list *process_list,
			 char name[16], uint64_t *since)
{
	struct table weights = { 0 };
	uintptr_t most = 0, recent = 0;

	for (size_t i = 1; i < process_list->count; i++)
		recent += process_list->members[i].start_tick > self->calm_tick
				  ? process_list->members[i].threads
				  : 0;
	/* If it is back so soon, its first members were there while it seemed calm. */
	*since = recent >= self->limits->processes / 4 &&
				 clock_steady_ms() >= self->quiet_until_ms[KEY_PROCESSES]
			 ? self->calm_tick + 1
			 : 0;
	for (const struct member *member = process_list->members + 1;
	     member < process_list->members + process_list->count; member++) {
		uintptr_t weight = (uintptr_t)table_get(&weights, member->name) + member->threads;

		if (member->start_tick < *since)
			continue;
		table_put(&weights, member->name, (void *)weight);
		if (weight > most)
			memcpy(name, member->name, sizeof(member->name));
		most = MAX(most, weight);
	}
	table_free(&weights, NULL);
}

/* Returns how many had yet to get the signal. The first command is spared while others match. */
static size_t signal_runaways(const struct watchdog *self, const char *name, uint64_t since,
			      int signal)
{
	scoped_process_list process_list = sandbox_usage(self->supervisor->sandbox);
	size_t count = 0, matches = 0;

	for (size_t i = process_list.count; i-- > 1;) {
		const struct member *member = &process_list.members[i];

		if (member->start_tick < since || !text_equal(member->name, name) ||
		    (i == 1 && matches++ > 1))
			continue;
		matches++;
		if (!strchr(signal == SIGSTOP ? "TtZX" : "ZX", member->state)) {
			process_list_signal(&process_list, member, signal);
			count++;
		}
	}
	return count;
}

/* All are stopped first, or the rest would fill the room that each death makes. */
static void check_processes(struct watchdog *self, const struct process_list *process_list)
{
	uint64_t limit = self->limits->processes,
		 threads = process_list_usage(process_list).threads, since;
	bool was_refused = take_count(self, &self->refused_forks, "pids.events", "max");
	char name[16] = "";
	size_t killed = 0;

	for (size_t i = 1; threads < limit / 2 && i < process_list->count; i++)
		self->calm_tick = MAX(self->calm_tick, process_list->members[i].start_tick);
	if (threads >= limit - limit / 16) {
		find_runaway(self, process_list, name, &since);
		for (int round = 0;
		     round < STOP_ROUNDS && signal_runaways(self, name, since, SIGSTOP);)
			round++;
		killed = signal_runaways(self, name, since, SIGKILL);
		was_refused = true;
	}
	if (killed)
		watchdog_alert(
			self, KEY_PROCESSES,
			"the jail reached its %" PRIu64
			" processes and threads (limits.processes), so %zu called %s were killed",
			limit, killed, name);
	else if (was_refused && clock_steady_ms() >= self->quiet_until_ms[KEY_PROCESSES])
		watchdog_alert(self, REFUSED_FORKS,
			       "the jail reached its %" PRIu64
			       " processes and threads (limits.processes), and more were refused",
			       limit);
}

static void tell_of_oom_kills(struct watchdog *self)
{
	char size[8];

	if (take_count(self, &self->oom_kills, "memory.events", "oom_kill"))
		watchdog_alert(self, KEY_MEMORY,
			       "the jail went over its %s of memory (limits.memory), so its "
			       "largest process was killed",
			       text_size(size, self->limits->memory_bytes));
}

/*
 * When the jail has been busy for a while, or has grown by a quarter. An idle one records nothing.
 */
static void record_usage(struct watchdog *self, const struct process_list *process_list)
{
	struct usage now = process_list_usage(process_list), *told = &self->told;
	uint64_t resident = now.memory_bytes;

	if (!(clock_steady_ms() - self->told_ms >= USAGE_PERIOD_MS &&
	      now.cpu_ms > told->cpu_ms + USAGE_PERIOD_MS / 4) &&
	    resident < told->memory_bytes + MAX(told->memory_bytes / 4, USAGE_MEMORY_STEP) &&
	    now.processes < told->processes + MAX(told->processes / 4, USAGE_PROCESS_STEP))
		return;
	now.memory_bytes = 0;
	for (size_t i = 1; i < process_list->count; i++)
		now.memory_bytes += process_list_read(process_list, &process_list->members[i],
						      "smaps_rollup", "Pss_Anon:")
				    << 10;
	*told = (struct usage){ now.cpu_ms, resident, now.processes, now.threads };
	self->told_ms = clock_steady_ms();
	self->usage_seq = recorder_add(
		self->supervisor->recorder,
		EVENT_OF(EVENT_USAGE, .usage = { (int64_t)now.cpu_ms, (int64_t)now.memory_bytes,
						 (int64_t)now.processes }));
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct watchdog *self = context;
	scoped_process_list process_list = sandbox_usage(self->supervisor->sandbox);
	uint64_t period_ms = PERIOD_MAX_MS;

	self->starts = 0;

	tell_of_oom_kills(self);
	if (process_list.count && self->limits->memory_bytes && !self->limits->cgroup_memory)
		period_ms = check_memory(self, &process_list) / GROWTH_BYTES_PER_MS;
	if (process_list.count && self->limits->processes)
		check_processes(self, &process_list);
	record_usage(self, &process_list);
	period_ms = MIN(period_ms, disk_check(self->disk));
	loop_soon(self->timer, (int)MAX(MIN(period_ms, PERIOD_MAX_MS), PERIOD_MIN_MS));
}

void watchdog_note_start(struct watchdog *self)
{
	if (self->limits->processes && ++self->starts > self->limits->processes / 16 &&
	    evtimer_pending(self->timer, NULL))
		event_active(self->timer, EV_TIMEOUT, 0);
}

static void on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct watchdog *self = context;

	watchdog_alert(self, KEY_TIME,
		       "the session has had its %" PRIu64
		       " second%s (limits.time), so it was stopped",
		       self->limits->time_s, self->limits->time_s == 1 ? "" : "s");
	run_handle(&self->supervisor->run, RUN_ON_TIMEOUT);
}

struct watchdog *watchdog_new(struct supervisor *supervisor)
{
	struct watchdog *self = xcalloc(1, sizeof(*self));

	*self = (struct watchdog){
		.supervisor = supervisor,
		.limits = &supervisor->limits,
		.root = supervisor->sandbox->root,
		.timer = evtimer_new(supervisor->loop, on_timer, self),
		.deadline = evtimer_new(supervisor->loop, on_deadline, self),
		.disk = disk_new(supervisor),
		.told_ms = clock_steady_ms(),
	};
	loop_soon(self->timer, PERIOD_MIN_MS);
	if (self->limits->time_s)
		event_add(self->deadline,
			  &(struct timeval){ .tv_sec = (time_t)self->limits->time_s });
	return self;
}

void watchdog_close(struct watchdog *self)
{
	loop_drop(&self->timer);
	loop_drop(&self->deadline);
	tell_of_oom_kills(self);
	check_processes(self, &(struct process_list){ .proc = -1 });
	disk_close(self->disk);
}
