#include "core/supervisor/watchdog.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>

#include "core/supervisor/disk_quota.h"
#include "core/supervisor/limit_alerts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define PERIOD_MIN_MS 20
#define PERIOD_MAX_MS 500
#define GROWTH_BYTES_PER_MS (4 << 20) /* About as fast as memory can be allocated. */
#define STOP_ROUNDS 64
#define USAGE_PERIOD_MS 10000
#define USAGE_MEMORY_STEP (128 << 20)
#define USAGE_PROCESS_STEP 64

struct watchdog {
	struct watchdog_spec spec;
	struct event *timer, *deadline;
	int64_t deadline_ms, held_ms; /* `held_ms` is when the clock stopped, or 0. */
	struct disk_quota *disk;
	struct limit_alerts alerts;
	uint64_t oom_kills, refused_forks, execs;
	struct resource_usage recorded;
	int64_t recorded_ms;
	/* The start time of the newest process, when the jail last used under half of its limit. */
	uint64_t last_low_tick;
};

/* Updates *seen from a counter of the cgroup, and returns whether it has grown. */
static bool read_counter(const struct watchdog *self, uint64_t *seen, const char *file,
			 const char *counter)
{
	const char *cgroup = self->spec.cgroup->path;
	scoped_free char *path = cgroup ? path_join(cgroup, file) : NULL;
	uint64_t before = *seen;

	*seen = path ? read_labelled_number(AT_FDCWD, path, counter) : 0;
	return *seen > before;
}

/* Reads a proportional size, such as "Pss_Anon:", which counts a shared page only in part. */
static uint64_t read_pss(const struct process_list *processes, size_t index, const char *label)
{
	return process_list_read(processes, &processes->members[index], "smaps_rollup", label)
	       << 10;
}

/*
 * Resident sets count shared and file pages many times over, so their sum only decides when to read
 * the slower proportional sizes. Returns the bytes that are left.
 */
static uint64_t check_memory(struct watchdog *self, const struct process_list *processes,
			     uint64_t files)
{
	const uint64_t limit = self->spec.limits->memory_bytes;
	uint64_t own = 0, shared = 0, most = 0;
	uint64_t bound = process_list_usage(processes).memory_bytes + files;
	const struct process_info *largest = NULL;
	char size[8], used[8];

	if (bound <= limit)
		return limit - bound;
	for (size_t i = 1; i < processes->count; i++) {
		uint64_t private = read_pss(processes, i, "Pss_Anon:");
		uint64_t mapped = read_pss(processes, i, "Pss_Shmem:");

		own += private;
		shared += mapped;
		largest = private + mapped > most ? &processes->members[i] : largest;
		most = MAX(most, private + mapped);
	}
	bound = own + MAX(files, shared);
	if (bound <= limit || !largest)
		return MAX(limit - MIN(bound, limit),
			   (uint64_t)GROWTH_BYTES_PER_MS * processes->count);
	process_list_signal(processes, largest, SIGKILL);
	limit_alerts_raise(
		&self->alerts, KEY_MEMORY,
		"the jail went over its %s of memory (limits.memory), so %s, with %s, was killed",
		text_size(size, limit), largest->name, text_size(used, most));
	return 0;
}

/* Finds the name with the most threads, among the processes since `last_low_tick` or else among
 * all. */
static void find_runaway(const struct watchdog *self, const struct process_list *processes,
			 char name[16], uint64_t *since)
{
	scoped_table weights = { 0 };
	uintptr_t most = 0, recent = 0;

	for (size_t i = 1; i < processes->count; i++)
		recent += processes->members[i].start_tick > self->last_low_tick
				  ? processes->members[i].threads
				  : 0;
	/* If the limit is hit again this soon, the culprits began before `last_low_tick`. */
	*since = recent >= self->spec.limits->processes / 4 &&
				 !limit_alerts_are_quiet(&self->alerts, KEY_PROCESSES)
			 ? self->last_low_tick + 1
			 : 0;
	for (const struct process_info *member = processes->members + 1;
	     member < processes->members + processes->count; member++) {
		uintptr_t weight = (uintptr_t)table_get(&weights, member->name) + member->threads;

		if (member->start_tick < *since)
			continue;
		table_put(&weights, member->name, (void *)weight);
		if (weight > most)
			memcpy(name, member->name, sizeof(member->name));
		most = MAX(most, weight);
	}
}

/* Returns how many were signalled. The first command is spared if two or more others match. */
static size_t signal_runaways(const struct watchdog *self, const char *name, uint64_t since,
			      int signal)
{
	scoped_process_list processes = sandbox_usage(self->spec.sandbox);
	size_t count = 0, matches = 0;

	for (size_t i = processes.count; i-- > 1;) {
		const struct process_info *member = &processes.members[i];

		if (member->start_tick < since || !text_equal(member->name, name) ||
		    (i == 1 && matches > 1))
			continue;
		matches++;
		if (!strchr(signal == SIGSTOP ? "TtZX" : "ZX", member->state)) {
			process_list_signal(&processes, member, signal);
			count++;
		}
	}
	return count;
}

/* All runaways are stopped before any is killed, or the rest would fork into the freed room. */
static void check_processes(struct watchdog *self, const struct process_list *processes)
{
	uint64_t limit = self->spec.limits->processes,
		 threads = process_list_usage(processes).threads, since;
	bool was_refused = read_counter(self, &self->refused_forks, "pids.events", "max ");
	char name[16] = "";
	size_t killed = 0;

	for (size_t i = 1; threads < limit / 2 && i < processes->count; i++)
		self->last_low_tick = MAX(self->last_low_tick, processes->members[i].start_tick);
	if (threads >= limit - limit / 16) {
		find_runaway(self, processes, name, &since);
		for (int round = 0;
		     round < STOP_ROUNDS && signal_runaways(self, name, since, SIGSTOP);)
			round++;
		killed = signal_runaways(self, name, since, SIGKILL);
		was_refused = true;
	}
	if (killed)
		limit_alerts_raise(
			&self->alerts, KEY_PROCESSES,
			"the jail reached its %" PRIu64
			" processes and threads (limits.processes), so %zu called %s were killed",
			limit, killed, name);
	else if (was_refused && !limit_alerts_are_quiet(&self->alerts, KEY_PROCESSES))
		limit_alerts_raise(
			&self->alerts, LIMIT_REFUSED_FORKS,
			"the jail reached its %" PRIu64
			" processes and threads (limits.processes), and more were refused",
			limit);
}

static void report_oom_kills(struct watchdog *self)
{
	char size[8];

	if (read_counter(self, &self->oom_kills, "memory.events", "oom_kill "))
		limit_alerts_raise(&self->alerts, KEY_MEMORY,
				   "the jail went over its %s of memory (limits.memory), so its "
				   "largest process was killed",
				   text_size(size, self->spec.limits->memory_bytes));
}

/* Records usage when the jail has been busy for a while, or has grown by a quarter. */
static void record_usage(struct watchdog *self, const struct process_list *processes)
{
	const struct resource_usage now = process_list_usage(processes), last = self->recorded;
	bool was_busy = clock_steady_ms() - self->recorded_ms >= USAGE_PERIOD_MS &&
			now.cpu_ms > last.cpu_ms + USAGE_PERIOD_MS / 4;
	struct usage_event usage = { (int64_t)now.cpu_ms, 0, (int64_t)now.processes };

	if (!was_busy &&
	    now.memory_bytes < last.memory_bytes + MAX(last.memory_bytes / 4, USAGE_MEMORY_STEP) &&
	    now.processes < last.processes + MAX(last.processes / 4, USAGE_PROCESS_STEP))
		return;
	for (size_t i = 1; i < processes->count; i++)
		usage.memory += (int64_t)read_pss(processes, i, "Pss_Anon:");
	self->recorded = now;
	self->recorded_ms = clock_steady_ms();
	self->alerts.usage_seq =
		recorder_add(self->spec.recorder, EVENT_OF(EVENT_USAGE, .usage = usage));
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct watchdog *self = context;
	scoped_process_list processes = sandbox_usage(self->spec.sandbox);
	const uint64_t files = disk_quota_check_tmpfs(self->disk);
	uint64_t period_ms = PERIOD_MAX_MS;

	self->execs = 0;
	report_oom_kills(self);
	if (processes.count && self->spec.limits->memory_bytes && !self->spec.limits->cgroup_memory)
		period_ms = check_memory(self, &processes, files) / GROWTH_BYTES_PER_MS;
	if (processes.count && self->spec.limits->processes)
		check_processes(self, &processes);
	record_usage(self, &processes);
	period_ms = MIN(period_ms, disk_quota_check(self->disk));
	loop_soon(self->timer, (int)MAX(MIN(period_ms, PERIOD_MAX_MS), PERIOD_MIN_MS));
}

void watchdog_note_exec(struct watchdog *self)
{
	if (self->spec.limits->processes && ++self->execs > self->spec.limits->processes / 16 &&
	    evtimer_pending(self->timer, NULL))
		event_active(self->timer, EV_TIMEOUT, 0);
}

static void on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct watchdog *self = context;

	limit_alerts_raise(&self->alerts, KEY_TIME,
			   "the session ran for %" PRIu64
			   " second%s (limits.time), so it was stopped",
			   self->spec.limits->time_s, plural(self->spec.limits->time_s));
	run_handle(self->spec.run, RUN_ON_TIMEOUT);
}

static void set_deadline(struct watchdog *self, int64_t left_ms)
{
	self->deadline_ms = clock_steady_ms() + left_ms;
	if (self->spec.limits->time_s)
		event_add(self->deadline,
			  &(struct timeval){ left_ms / 1000, left_ms % 1000 * 1000 });
}

void watchdog_hold_clock(struct watchdog *self, bool held)
{
	if (held && self->deadline && evtimer_pending(self->deadline, NULL)) {
		self->held_ms = clock_steady_ms();
		event_del(self->deadline);
	} else if (!held && self->deadline && self->held_ms) {
		set_deadline(self, MAX(self->deadline_ms - self->held_ms, 0));
		self->held_ms = 0;
	}
}

struct watchdog *watchdog_new(struct watchdog_spec spec)
{
	struct watchdog *self = xcalloc(1, sizeof(*self));

	*self = (struct watchdog){
		.spec = spec,
		.timer = evtimer_new(spec.loop, on_timer, self),
		.deadline = evtimer_new(spec.loop, on_deadline, self),
		.alerts.alerts = spec.alerts,
		.recorded_ms = clock_steady_ms(),
	};
	self->disk = disk_quota_new(&self->spec, &self->alerts);
	loop_soon(self->timer, PERIOD_MIN_MS);
	set_deadline(self, (int64_t)MIN(spec.limits->time_s, INT32_MAX) * 1000);
	return self;
}

void watchdog_close(struct watchdog *self)
{
	loop_drop(&self->timer);
	loop_drop(&self->deadline);
	report_oom_kills(self);
	check_processes(self, &(struct process_list){ .proc = -1 });
	disk_quota_close(self->disk);
}
