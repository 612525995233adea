#include "core/supervisor/watchdog.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "core/sandbox/stage.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/worker.h"
#include "core/workspace/tree.h"

#define PERIOD_MIN_MS 20
#define PERIOD_MAX_MS 500
#define GROWTH_BYTES_PER_MS (4 << 20) /* About as fast as memory can be allocated. */
#define QUIET_MS 5000
#define REFUSED_FORKS KEY_COUNT /* Its alert must not suppress one about a kill. */
#define STOP_ROUNDS 64
#define USAGE_PERIOD_MS 10000
#define USAGE_MEMORY_STEP (128 << 20)
#define USAGE_PROCESS_STEP 64
#define DISK_GROWTH_BYTES_PER_MS (2 << 20)
#define REMEASURE_MS 60000
#define FREED_BYTES_MAX (4ULL << 30) /* Others may free this much as the jail writes. */
#define OVERRUNS_MAX 3

/*
 * Measuring walks the session's directory, which is slow, so it waits until the file system has
 * lost enough free space that the limit could have been reached. Other programs can hide that loss
 * by freeing space, so it also measures once a minute.
 */
struct disk_quota {
	/* The limit, and after a kill a little more, so that the jail can clean up. */
	uint64_t allowed;
	uint64_t used, free_at_measure, measured;
	int64_t measured_ms;
	struct table written; /* The bytes that each process had written at the last measure. */
	bool is_measuring, is_known, was_full;
	int overruns;
};

struct watchdog {
	struct watchdog_spec spec;
	struct event *timer, *deadline;
	int64_t deadline_ms, held_ms; /* `held_ms` is when the clock stopped, or 0. */
	struct disk_quota disk;
	int64_t quiet_until_ms[KEY_COUNT + 1];
	uint64_t oom_kills, refused_forks, execs;
	struct resource_usage recorded;
	int64_t recorded_ms, usage_seq;
	/* The start time of the newest process, when the jail last used under half of its limit. */
	uint64_t last_low_tick;
};

/* After an alert, there is none about the same resource for QUIET_MS. */
static PRINTF_LIKE(3, 4) void raise_limit_alert(struct watchdog *self, enum key resource,
						const char *format, ...)
{
	char message[512];
	va_list arguments;

	if (clock_steady_ms() < self->quiet_until_ms[resource])
		return;
	self->quiet_until_ms[resource] = clock_steady_ms() + QUIET_MS;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	alerts_raise(self->spec.alerts, &(struct alert){ "limit", message, SEVERITY_MEDIUM,
							 .events = { self->usage_seq } });
}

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

static uint64_t free_bytes(const struct watchdog *self)
{
	struct statvfs system;

	return fstatvfs(self->spec.session_dir, &system) < 0
		       ? 0
		       : (uint64_t)system.f_bfree * system.f_frsize;
}

/* Returns the bytes in use, and names a directory that is full, if one is. */
static uint64_t measure_tmpfs(int root, const char **full)
{
	uint64_t bytes = 0;

	for (const char *const *directory = temporary_directories; *directory; directory++) {
		scoped_fd int fd = file_open_beneath(root, *directory + 1, O_PATH, 0);
		struct statvfs system;

		if (fd < 0 || fstatvfs(fd, &system) < 0)
			continue;
		bytes += (uint64_t)(system.f_blocks - system.f_bfree) * system.f_frsize;
		*full = system.f_blocks && !system.f_bfree ? *directory : *full;
	}
	return bytes;
}

static int add_size(void *context, const struct tree_entry *entry, struct error *err UNUSED)
{
	const struct stat *status = &entry->status;

	*(uint64_t *)context += (uint64_t)status->st_blocks * 512 /
				(S_ISREG(status->st_mode) ? MAX(status->st_nlink, 1) : 1);
	return 1;
}

static int add_size_in_session(void *context, const struct tree_entry *entry, struct error *err)
{
	return add_size(context, entry, err) && !stage_is_work(entry->path);
}

/* A file that is open and deleted still takes space, but is found only through /proc. */
static uint64_t measure_deleted_files(const struct sandbox *sandbox)
{
	scoped_process_list processes = sandbox_usage(sandbox);
	scoped_table seen = { 0 };
	uint64_t bytes = 0;

	for (size_t i = 1; i < processes.count; i++) {
		scoped_free char *path = xasprintf("%d/fd", processes.members[i].pid);
		scoped_fd int dir =
			file_open_beneath(processes.proc, path, O_PATH | O_DIRECTORY, 0);
		scoped_strlist names = { 0 };
		struct stat status;

		file_list(dir, "", &names);
		for (size_t j = 0; j < names.count; j++)
			if (fstatat(dir, names.items[j], &status, 0) == 0 &&
			    S_ISREG(status.st_mode) && !status.st_nlink &&
			    !table_put(&seen, NUMBER_KEY(status.st_ino), &seen))
				bytes += (uint64_t)status.st_blocks * 512;
	}
	return bytes;
}

static void measure(void *context)
{
	struct watchdog *self = context;
	struct disk_quota *disk = &self->disk;
	const struct mount_plan *plan = self->spec.plan;
	struct error ignored;

	disk->measured = measure_deleted_files(self->spec.sandbox);
	tree_walk(self->spec.session_dir, "", add_size_in_session, &disk->measured, &ignored);
	for (size_t i = 0; i < plan->steps.count; i++) {
		scoped_fd int kept = plan->steps.items[i].kind == MOUNT_KEEP
					     ? open(plan->steps.items[i].source, O_PATH | O_CLOEXEC)
					     : -1;

		if (kept >= 0)
			tree_walk(kept, "", add_size, &disk->measured, &ignored);
	}
}

/* Finds the process that has written most since the last measure. A shell's count includes its
 * finished children's. */
static const struct process_info *find_writer(struct disk_quota *disk,
					      const struct process_list *processes)
{
	const struct process_info *writer = NULL;
	struct table now = { 0 };
	uintptr_t most = 0;

	for (size_t i = 1; i < processes->count; i++) {
		const struct process_info *member = &processes->members[i];
		uintptr_t total = process_list_read(processes, member, "io", "\nwrite_bytes:");
		uintptr_t before = (uintptr_t)table_get(&disk->written, NUMBER_KEY(member->pid));

		table_put(&now, NUMBER_KEY(member->pid), (void *)total);
		if (total > before + most) {
			most = total - before;
			writer = member;
		}
	}
	table_free(&disk->written, NULL);
	disk->written = now;
	return writer;
}

/* Killing the first command would end the session, so it is spared once if its children wrote. */
static bool only_started_the_writer(const struct watchdog *self,
				    const struct process_list *processes,
				    const struct process_info *writer)
{
	scoped_free char *own = xasprintf("task/%d/io", writer->pid);

	return writer == processes->members + 1 && writer->threads == 1 &&
	       process_list_read(processes, writer, own, "\nwrite_bytes:") <
		       self->spec.limits->disk_bytes / 8;
}

static void enforce_quota(struct watchdog *self, const struct process_list *processes,
			  const struct process_info *writer)
{
	scoped_free char *message = NULL;
	char size[8], used[8];

	text_size(size, self->spec.limits->disk_bytes);
	text_size(used, self->disk.used);
	if (++self->disk.overruns >= OVERRUNS_MAX) {
		message = xasprintf("the session keeps filling the disk, with %s of its %s "
				    "(limits.disk), so it was stopped",
				    used, size);
		alerts_raise(self->spec.alerts,
			     &ALERT_OF_FAILURE("limit", SEVERITY_MEDIUM, message));
		run_handle(self->spec.run, RUN_ON_FAILURE);
		return;
	}
	if (writer &&
	    (self->disk.overruns > 1 || !only_started_the_writer(self, processes, writer))) {
		process_list_signal(processes, writer, SIGKILL);
		message = xasprintf(", so %s was killed", writer->name);
	}
	raise_limit_alert(self, KEY_DISK,
			  "the session reached its %s of disk (limits.disk), with %s%s", size, used,
			  message ?: "");
}

/* Adds the space that the file system has lost since the last measure. */
static uint64_t estimate_used(const struct disk_quota *disk, uint64_t free_now)
{
	return disk->used + disk->free_at_measure - MIN(disk->free_at_measure, free_now);
}

static void on_measured(void *context)
{
	struct watchdog *self = context;
	struct disk_quota *disk = &self->disk;
	scoped_process_list processes = sandbox_usage(self->spec.sandbox);
	const struct process_info *writer = find_writer(disk, &processes);
	uint64_t limit = self->spec.limits->disk_bytes;

	disk->is_measuring = false;
	disk->used = disk->measured;
	disk->measured_ms = clock_steady_ms();
	if (disk->used >= disk->allowed && disk->is_known) {
		enforce_quota(self, &processes, writer);
		/* What the killed process wrote meanwhile must not count against another. */
		disk->used = estimate_used(disk, free_bytes(self));
		disk->free_at_measure = free_bytes(self);
	}
	if (disk->used < limit) {
		disk->overruns = 0;
		disk->allowed = limit;
	} else if (disk->used >= disk->allowed) {
		disk->allowed = disk->used + limit / 8;
	}
	disk->is_known = true;
}

/* Returns the bytes in use. */
static uint64_t check_tmpfs(struct watchdog *self)
{
	const char *full = NULL;
	uint64_t bytes = measure_tmpfs(self->spec.sandbox->root, &full);
	char size[8];

	if (full && !self->disk.was_full)
		raise_limit_alert(
			self, KEY_DISK,
			"%s is full, at %s; it is in memory, and gets half of limits.memory "
			"or all of limits.disk, whichever is less",
			full, text_size(size, limits_temporary_bytes(self->spec.limits)));
	self->disk.was_full = full != NULL;
	return bytes;
}

/* Returns the milliseconds until the limit could be reached. */
static uint64_t check_disk(struct watchdog *self)
{
	struct disk_quota *disk = &self->disk;
	uint64_t free_now = free_bytes(self), estimate = estimate_used(disk, free_now);

	if (!disk->allowed || disk->is_measuring)
		return disk->allowed ? 0 : UINT64_MAX;
	if (disk->is_known && estimate < disk->allowed &&
	    (free_now == disk->free_at_measure ||
	     clock_steady_ms() - disk->measured_ms < REMEASURE_MS))
		return (disk->allowed - estimate) / DISK_GROWTH_BYTES_PER_MS;
	disk->is_measuring = true;
	disk->free_at_measure = free_now;
	workers_run(self->spec.workers, measure, on_measured, self);
	return 0;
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
	raise_limit_alert(
		self, KEY_MEMORY,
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
				 clock_steady_ms() >= self->quiet_until_ms[KEY_PROCESSES]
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
		raise_limit_alert(
			self, KEY_PROCESSES,
			"the jail reached its %" PRIu64
			" processes and threads (limits.processes), so %zu called %s were killed",
			limit, killed, name);
	else if (was_refused && clock_steady_ms() >= self->quiet_until_ms[KEY_PROCESSES])
		raise_limit_alert(
			self, REFUSED_FORKS,
			"the jail reached its %" PRIu64
			" processes and threads (limits.processes), and more were refused",
			limit);
}

static void report_oom_kills(struct watchdog *self)
{
	char size[8];

	if (read_counter(self, &self->oom_kills, "memory.events", "oom_kill "))
		raise_limit_alert(self, KEY_MEMORY,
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
	self->usage_seq = recorder_add(self->spec.recorder, EVENT_OF(EVENT_USAGE, .usage = usage));
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct watchdog *self = context;
	scoped_process_list processes = sandbox_usage(self->spec.sandbox);
	const uint64_t files = check_tmpfs(self);
	uint64_t period_ms = PERIOD_MAX_MS;

	self->execs = 0;
	report_oom_kills(self);
	if (processes.count && self->spec.limits->memory_bytes && !self->spec.limits->cgroup_memory)
		period_ms = check_memory(self, &processes, files) / GROWTH_BYTES_PER_MS;
	if (processes.count && self->spec.limits->processes)
		check_processes(self, &processes);
	record_usage(self, &processes);
	period_ms = MIN(period_ms, check_disk(self));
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

	raise_limit_alert(self, KEY_TIME,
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
		.disk.allowed = spec.limits->disk_bytes,
		.disk.measured_ms = clock_steady_ms(),
		.disk.is_known = !spec.is_resumed,
		.recorded_ms = clock_steady_ms(),
	};
	self->disk.free_at_measure = free_bytes(self);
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
	check_tmpfs(self);
	if (self->disk.allowed && !self->disk.overruns &&
	    (self->disk.allowed < FREED_BYTES_MAX ||
	     estimate_used(&self->disk, free_bytes(self)) >= self->disk.allowed)) {
		measure(self);
		on_measured(self);
	}
}
