#include "core/supervisor/disk_quota.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "core/sandbox/stage.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/workspace/tree.h"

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
	const struct watchdog_spec *spec;
	struct limit_alerts *alerts;
	/* The limit, and after a kill a little more, so that the jail can clean up. */
	uint64_t allowed;
	uint64_t used, free_at_measure, measured;
	int64_t measured_ms;
	struct table written; /* The bytes that each process had written at the last measure. */
	bool is_measuring, is_known, was_full;
	int overruns;
};

static uint64_t free_bytes(const struct disk_quota *self)
{
	struct statvfs system;

	return fstatvfs(self->spec->session_dir, &system) < 0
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
	struct disk_quota *self = context;
	const struct mount_plan *plan = self->spec->plan;
	struct error ignored;

	self->measured = measure_deleted_files(self->spec->sandbox);
	tree_walk(self->spec->session_dir, "", add_size_in_session, &self->measured, &ignored);
	for (size_t i = 0; i < plan->steps.count; i++) {
		scoped_fd int kept = plan->steps.items[i].kind == MOUNT_KEEP
					     ? open(plan->steps.items[i].source, O_PATH | O_CLOEXEC)
					     : -1;

		if (kept >= 0)
			tree_walk(kept, "", add_size, &self->measured, &ignored);
	}
}

/* Finds the process that has written most since the last measure. A shell's count includes its
 * finished children's. */
static const struct process_info *find_writer(struct disk_quota *self,
					      const struct process_list *processes)
{
	const struct process_info *writer = NULL;
	struct table now = { 0 };
	uintptr_t most = 0;

	for (size_t i = 1; i < processes->count; i++) {
		const struct process_info *member = &processes->members[i];
		uintptr_t total = process_list_read(processes, member, "io", "\nwrite_bytes:");
		uintptr_t before = (uintptr_t)table_get(&self->written, NUMBER_KEY(member->pid));

		table_put(&now, NUMBER_KEY(member->pid), (void *)total);
		if (total > before + most) {
			most = total - before;
			writer = member;
		}
	}
	table_free(&self->written, NULL);
	self->written = now;
	return writer;
}

/* Killing the first command would end the session, so it is spared once if its children wrote. */
static bool only_started_the_writer(const struct disk_quota *self,
				    const struct process_list *processes,
				    const struct process_info *writer)
{
	scoped_free char *own = xasprintf("task/%d/io", writer->pid);

	return writer == processes->members + 1 && writer->threads == 1 &&
	       process_list_read(processes, writer, own, "\nwrite_bytes:") <
		       self->spec->limits->disk_bytes / 8;
}

static void enforce_quota(struct disk_quota *self, const struct process_list *processes,
			  const struct process_info *writer)
{
	scoped_free char *message = NULL;
	char size[8], used[8];

	text_size(size, self->spec->limits->disk_bytes);
	text_size(used, self->used);
	if (++self->overruns >= OVERRUNS_MAX) {
		message = xasprintf("the session keeps filling the disk, with %s of its %s "
				    "(limits.disk), so it was stopped",
				    used, size);
		alerts_raise(self->spec->alerts,
			     &ALERT_OF_FAILURE("limit", SEVERITY_MEDIUM, message));
		run_handle(self->spec->run, RUN_ON_FAILURE);
		return;
	}
	if (writer && (self->overruns > 1 || !only_started_the_writer(self, processes, writer))) {
		process_list_signal(processes, writer, SIGKILL);
		message = xasprintf(", so %s was killed", writer->name);
	}
	limit_alerts_raise(self->alerts, KEY_DISK,
			   "the session reached its %s of disk (limits.disk), with %s%s", size,
			   used, message ?: "");
}

/* Adds the space that the file system has lost since the last measure. */
static uint64_t estimate_used(const struct disk_quota *self, uint64_t free_now)
{
	return self->used + self->free_at_measure - MIN(self->free_at_measure, free_now);
}

static void on_measured(void *context)
{
	struct disk_quota *self = context;
	scoped_process_list processes = sandbox_usage(self->spec->sandbox);
	const struct process_info *writer = find_writer(self, &processes);
	uint64_t limit = self->spec->limits->disk_bytes;

	self->is_measuring = false;
	self->used = self->measured;
	self->measured_ms = clock_steady_ms();
	if (self->used >= self->allowed && self->is_known) {
		enforce_quota(self, &processes, writer);
		/* What the killed process wrote meanwhile must not count against another. */
		self->used = estimate_used(self, free_bytes(self));
		self->free_at_measure = free_bytes(self);
	}
	if (self->used < limit) {
		self->overruns = 0;
		self->allowed = limit;
	} else if (self->used >= self->allowed) {
		self->allowed = self->used + limit / 8;
	}
	self->is_known = true;
}

uint64_t disk_quota_check_tmpfs(struct disk_quota *self)
{
	const char *full = NULL;
	uint64_t bytes = measure_tmpfs(self->spec->sandbox->root, &full);
	char size[8];

	if (full && !self->was_full)
		limit_alerts_raise(
			self->alerts, KEY_DISK,
			"%s is full, at %s; it is in memory, and gets half of limits.memory "
			"or all of limits.disk, whichever is less",
			full, text_size(size, limits_temporary_bytes(self->spec->limits)));
	self->was_full = full != NULL;
	return bytes;
}

uint64_t disk_quota_check(struct disk_quota *self)
{
	uint64_t free_now = free_bytes(self), estimate = estimate_used(self, free_now);

	if (!self->allowed || self->is_measuring)
		return self->allowed ? 0 : UINT64_MAX;
	if (self->is_known && estimate < self->allowed &&
	    (free_now == self->free_at_measure ||
	     clock_steady_ms() - self->measured_ms < REMEASURE_MS))
		return (self->allowed - estimate) / DISK_GROWTH_BYTES_PER_MS;
	self->is_measuring = true;
	self->free_at_measure = free_now;
	workers_run(self->spec->workers, measure, on_measured, self);
	return 0;
}

struct disk_quota *disk_quota_new(const struct watchdog_spec *spec, struct limit_alerts *alerts)
{
	struct disk_quota *self = xcalloc(1, sizeof(*self));

	*self = (struct disk_quota){
		.spec = spec,
		.alerts = alerts,
		.allowed = spec->limits->disk_bytes,
		.measured_ms = clock_steady_ms(),
		.is_known = !spec->is_resumed,
	};
	self->free_at_measure = free_bytes(self);
	return self;
}

void disk_quota_close(struct disk_quota *self)
{
	disk_quota_check_tmpfs(self);
	if (self->allowed && !self->overruns &&
	    (self->allowed < FREED_BYTES_MAX ||
	     estimate_used(self, free_bytes(self)) >= self->allowed)) {
		measure(self);
		on_measured(self);
	}
}
