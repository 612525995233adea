#include "core/supervisor/disk_quota.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "core/sandbox/stage.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

#define GROWTH_BYTES_PER_MS (2 << 20)
#define REMEASURE_MS 60000
#define FREED_BYTES_MAX (4ULL << 30) /* Others may free this much as the jail writes. */
#define STRIKES_MAX 3

/*
 * Measuring walks the session's directory, which is slow, so it waits until the file system has
 * lost enough free space that the limit could have been reached. Other programs can hide that loss
 * by freeing space, so it also measures once a minute.
 */
struct disk_quota {
	struct disk_quota_spec spec;
	const struct sandbox *sandbox;
	const struct limits *limits;
	disk_quota_report_fn *report;
	void *context;
	/* The limit, and after a kill a little more, so that the jail can clean up. */
	uint64_t allowed;
	uint64_t used, free_at_measure, measured;
	int64_t measured_ms;
	struct table written; /* The bytes that each process had written at the last measure. */
	bool is_measuring, is_known, was_full;
	int strikes;
};

static uint64_t free_bytes(const struct disk_quota *disk)
{
	struct statvfs system;

	return fstatvfs(disk->spec.session_dir, &system) < 0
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

uint64_t disk_quota_tmpfs_bytes(const struct sandbox *sandbox)
{
	return measure_tmpfs(sandbox->root, &(const char *){ NULL });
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
	struct table seen = { 0 };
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
	table_free(&seen, NULL);
	return bytes;
}

static void measure(void *context)
{
	struct disk_quota *disk = context;
	const struct mount_plan *plan = disk->spec.plan;
	struct error ignored;

	disk->measured = measure_deleted_files(disk->sandbox);
	tree_walk(disk->spec.session_dir, "", add_size_in_session, &disk->measured, &ignored);
	for (size_t i = 0; i < plan->step_count; i++) {
		scoped_fd int kept = plan->steps[i].kind == MOUNT_KEEP
					     ? open(plan->steps[i].source, O_PATH | O_CLOEXEC)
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
static bool only_started_the_writer(const struct disk_quota *disk,
				    const struct process_list *processes,
				    const struct process_info *writer)
{
	scoped_free char *own = xasprintf("task/%d/io", writer->pid);

	return writer == processes->members + 1 && writer->threads == 1 &&
	       process_list_read(processes, writer, own, "\nwrite_bytes:") <
		       disk->limits->disk_bytes / 8;
}

static void enforce_quota(struct disk_quota *disk, const struct process_list *processes,
			  const struct process_info *writer)
{
	const bool is_fatal = ++disk->strikes >= STRIKES_MAX;
	scoped_buffer message = { 0 };
	char size[8], used[8];

	text_size(size, disk->limits->disk_bytes);
	text_size(used, disk->used);
	if (is_fatal)
		buffer_printf(&message,
			      "the session keeps filling the disk, with %s of its %s "
			      "(limits.disk), so it was stopped",
			      used, size);
	else
		buffer_printf(&message, "the session reached its %s of disk (limits.disk), with %s",
			      size, used);
	if (!is_fatal && writer &&
	    (disk->strikes > 1 || !only_started_the_writer(disk, processes, writer))) {
		process_list_signal(processes, writer, SIGKILL);
		buffer_printf(&message, ", so %s was killed", writer->name);
	}
	disk->report(disk->context, message.data, is_fatal);
}

static void on_measured(void *context)
{
	struct disk_quota *disk = context;
	scoped_process_list processes = sandbox_usage(disk->sandbox);
	const struct process_info *writer = find_writer(disk, &processes);
	uint64_t limit = disk->limits->disk_bytes;

	disk->is_measuring = false;
	disk->used = disk->measured;
	disk->measured_ms = clock_steady_ms();
	if (disk->used >= disk->allowed && disk->is_known) {
		enforce_quota(disk, &processes, writer);
		/* What the killed process wrote during the measure must not count against the next.
		 */
		disk->used += disk->free_at_measure - MIN(disk->free_at_measure, free_bytes(disk));
		disk->free_at_measure = free_bytes(disk);
	}
	disk->strikes = disk->used < limit ? 0 : disk->strikes;
	if (disk->used < limit || disk->used >= disk->allowed)
		disk->allowed = disk->used < limit ? limit : disk->used + limit / 8;
	disk->is_known = true;
}

static bool could_be_over(const struct disk_quota *disk, uint64_t free_now)
{
	return disk->used + (disk->free_at_measure - MIN(disk->free_at_measure, free_now)) >=
	       disk->allowed;
}

static void report_full_tmpfs(struct disk_quota *disk)
{
	const char *full = NULL;
	char size[8];

	measure_tmpfs(disk->sandbox->root, &full);
	if (full && !disk->was_full) {
		scoped_free char *message = xasprintf(
			"%s is full, at %s; it is in memory, and gets half of limits.memory "
			"or all of limits.disk, whichever is less",
			full, text_size(size, limits_temporary_bytes(disk->limits)));

		disk->report(disk->context, message, false);
	}
	disk->was_full = full != NULL;
}

uint64_t disk_quota_check(struct disk_quota *disk)
{
	uint64_t free_now = free_bytes(disk),
		 taken = disk->free_at_measure - MIN(disk->free_at_measure, free_now);

	report_full_tmpfs(disk);
	if (!disk->allowed || disk->is_measuring)
		return disk->allowed ? 0 : UINT64_MAX;
	if (disk->is_known && !could_be_over(disk, free_now) &&
	    (free_now == disk->free_at_measure ||
	     clock_steady_ms() - disk->measured_ms < REMEASURE_MS))
		return (disk->allowed - disk->used - taken) / GROWTH_BYTES_PER_MS;
	disk->is_measuring = true;
	disk->free_at_measure = free_now;
	workers_run(disk->spec.workers, measure, on_measured, disk);
	return 0;
}

struct disk_quota *disk_quota_new(struct disk_quota_spec spec, const struct sandbox *sandbox,
				  const struct limits *limits, disk_quota_report_fn *report,
				  void *context)
{
	struct disk_quota *disk = xcalloc(1, sizeof(*disk));

	*disk = (struct disk_quota){ spec,
				     sandbox,
				     limits,
				     report,
				     context,
				     .allowed = limits->disk_bytes,
				     .measured_ms = clock_steady_ms(),
				     .is_known = !spec.is_resumed };
	disk->free_at_measure = free_bytes(disk);
	return disk;
}

void disk_quota_close(struct disk_quota *disk)
{
	report_full_tmpfs(disk);
	if (disk->allowed && !disk->strikes &&
	    (disk->allowed < FREED_BYTES_MAX || could_be_over(disk, free_bytes(disk)))) {
		measure(disk);
		on_measured(disk);
	}
	table_free(&disk->written, NULL);
	free(disk);
}
