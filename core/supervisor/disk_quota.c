#include "core/supervisor/disk_quota.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "core/sandbox/process_list.h"
#include "core/sandbox/stage.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/watchdog.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/tree.h"

#define GROWTH_BYTES_PER_MS (2 << 20)
#define REMEASURE_MS 60000
#define MASKED_BYTES_MAX (4ULL << 30) /* What others may free while the jail writes. */
#define STRIKES_MAX 3

/*
 * Measuring walks the session's directory, so it waits until the file system has lost enough room
 * that the limit could have been reached. What others free meanwhile is made up for once a minute.
 */
struct disk {
	struct supervisor *supervisor;
	int root;
	/* The limit, and after a kill a little more, so that the jail can clean up. */
	uint64_t allowed;
	uint64_t used, free_then, measured;
	int64_t measured_ms;
	struct table written; /* Bytes, by process, as of the last measure. */
	bool is_measuring, is_known, was_full;
	int strikes;
};

static uint64_t free_bytes(const struct disk *disk)
{
	struct statvfs system;

	return fstatvfs(disk->supervisor->session->dir, &system) < 0
		       ? 0
		       : (uint64_t)system.f_bfree * system.f_frsize;
}

/* Returns the bytes in use, and names a directory that is full, if one is. */
static uint64_t look_at_memory(int root, const char **full)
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

uint64_t disk_bytes_in_memory(int root)
{
	return look_at_memory(root, &(const char *){ NULL });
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

/* A file that is open and deleted has no name to be found by. */
static uint64_t measure_nameless(const struct sandbox *sandbox)
{
	scoped_process_list process_list = sandbox_usage(sandbox);
	struct table seen = { 0 };
	uint64_t bytes = 0;

	for (size_t i = 1; i < process_list.count; i++) {
		scoped_free char *path = xasprintf("%d/fd", process_list.members[i].pid);
		scoped_fd int dir =
			file_open_beneath(process_list.proc, path, O_PATH | O_DIRECTORY, 0);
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
	struct disk *disk = context;
	const struct mount_plan *plan = &disk->supervisor->layout.plan;
	struct error ignored;

	disk->measured = measure_nameless(disk->supervisor->sandbox);
	tree_walk(disk->supervisor->session->dir, "", add_size_in_session, &disk->measured,
		  &ignored);
	for (size_t i = 0; i < plan->step_count; i++) {
		scoped_fd int kept = plan->steps[i].kind == STEP_KEEP
					     ? open(plan->steps[i].source, O_PATH | O_CLOEXEC)
					     : -1;

		if (kept >= 0)
			tree_walk(kept, "", add_size, &disk->measured, &ignored);
	}
}

/* Who has written most since the last look. A shell's count includes its finished children's. */
static const struct member *find_writer(struct disk *disk, const struct process_list *process_list)
{
	const struct member *writer = NULL;
	struct table now = { 0 };
	uintptr_t most = 0;

	for (size_t i = 1; i < process_list->count; i++) {
		const struct member *member = &process_list->members[i];
		uintptr_t total = process_list_read(process_list, member, "io", "\nwrite_bytes:");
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

/* To kill the first command would end the session, for a child that may be dead already. */
static bool only_started_the_writer(const struct disk *disk,
				    const struct process_list *process_list,
				    const struct member *writer)
{
	scoped_free char *own = xasprintf("task/%d/io", writer->pid);

	return writer == process_list->members + 1 && writer->threads == 1 &&
	       process_list_read(process_list, writer, own, "\nwrite_bytes:") <
		       disk->supervisor->limits.disk_bytes / 8;
}

static void enforce_quota(struct disk *disk, const struct process_list *process_list,
			  const struct member *writer)
{
	struct supervisor *supervisor = disk->supervisor;
	char size[8], used[8];

	text_size(size, supervisor->limits.disk_bytes);
	text_size(used, disk->used);
	if (++disk->strikes >= STRIKES_MAX) {
		scoped_free char *message = xasprintf("the session keeps filling the disk, with %s "
						      "of its %s (limits.disk), so it was stopped",
						      used, size);

		alerts_raise(supervisor->alerts,
			     &ALERT_OF_FAILURE("limit", SEVERITY_MEDIUM, message));
		run_handle(&supervisor->run, RUN_ON_FAILURE);
		return;
	}
	if (writer && disk->strikes == 1 && only_started_the_writer(disk, process_list, writer))
		writer = NULL;
	if (writer)
		process_list_signal(process_list, writer, SIGKILL);
	watchdog_alert(supervisor->watchdog, KEY_DISK,
		       "the session reached its %s of disk (limits.disk), with %s%s%s%s", size,
		       used, writer ? ", so " : "", writer ? writer->name : "",
		       writer ? " was killed" : "");
}

static void on_measured(void *context)
{
	struct disk *disk = context;
	scoped_process_list process_list = sandbox_usage(disk->supervisor->sandbox);
	const struct member *writer = find_writer(disk, &process_list);
	uint64_t limit = disk->supervisor->limits.disk_bytes;

	disk->is_measuring = false;
	disk->used = disk->measured;
	disk->measured_ms = clock_steady_ms();
	if (disk->used >= disk->allowed && disk->is_known) {
		enforce_quota(disk, &process_list, writer);
		/* What was written during the measure is not held against the others. */
		disk->used += disk->free_then - MIN(disk->free_then, free_bytes(disk));
		disk->free_then = free_bytes(disk);
	}
	disk->strikes = disk->used < limit ? 0 : disk->strikes;
	if (disk->used < limit || disk->used >= disk->allowed)
		disk->allowed = disk->used < limit ? limit : disk->used + limit / 8;
	disk->is_known = true;
}

static bool could_be_over(const struct disk *disk, uint64_t free_now)
{
	return disk->used + (disk->free_then - MIN(disk->free_then, free_now)) >= disk->allowed;
}

static void tell_if_memory_is_full(struct disk *disk)
{
	const char *full = NULL;
	char size[8];

	look_at_memory(disk->root, &full);
	if (full && !disk->was_full)
		watchdog_alert(disk->supervisor->watchdog, KEY_DISK,
			       "%s is full, at %s; it is in memory, and gets half of limits.memory "
			       "or all of limits.disk, whichever is less",
			       full,
			       text_size(size, limits_temporary_bytes(&disk->supervisor->limits)));
	disk->was_full = full != NULL;
}

uint64_t disk_check(struct disk *disk)
{
	uint64_t free_now = free_bytes(disk),
		 taken = disk->free_then - MIN(disk->free_then, free_now);

	tell_if_memory_is_full(disk);
	if (!disk->allowed || disk->is_measuring)
		return disk->allowed ? 0 : UINT64_MAX;
	if (disk->is_known && !could_be_over(disk, free_now) &&
	    (free_now == disk->free_then || clock_steady_ms() - disk->measured_ms < REMEASURE_MS))
		return (disk->allowed - disk->used - taken) / GROWTH_BYTES_PER_MS;
	disk->is_measuring = true;
	disk->free_then = free_now;
	workers_run(disk->supervisor->workers, measure, on_measured, disk);
	return 0;
}

struct disk *disk_new(struct supervisor *supervisor)
{
	struct disk *disk = xcalloc(1, sizeof(*disk));

	*disk = (struct disk){ supervisor, supervisor->sandbox->root, supervisor->limits.disk_bytes,
			       .measured_ms = clock_steady_ms(),
			       .is_known = !supervisor->launch->resume };
	disk->free_then = free_bytes(disk);
	return disk;
}

void disk_close(struct disk *disk)
{
	tell_if_memory_is_full(disk);
	if (disk->allowed && !disk->strikes &&
	    (disk->allowed < MASKED_BYTES_MAX || could_be_over(disk, free_bytes(disk)))) {
		measure(disk);
		on_measured(disk);
	}
}
