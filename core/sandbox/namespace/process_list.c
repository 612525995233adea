#include "core/sandbox/namespace/process_list.h"

#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/process.h"

#define FREEZE_ROUNDS 16
#define FREEZE_PATIENCE_MS 200
#define STOP_PATIENCE_MS 10

static struct member look(int proc, int pid)
{
	struct member member = { .pid = pid, .state = 'X' };
	struct process_stat seen;

	if (process_stat(&seen, proc, pid) < 0)
		return member;
	memcpy(member.name, seen.name, sizeof(member.name));
	member.state = seen.state;
	for (int field = STAT_TICKS_FIRST; field <= STAT_TICKS_LAST; field++)
		member.ticks += seen.fields[field];
	member.threads = seen.fields[STAT_THREADS];
	member.start_tick = seen.fields[STAT_START_TICK];
	member.resident_bytes = seen.fields[STAT_RESIDENT_PAGES] * (uint64_t)getpagesize();
	return member;
}

static int by_pid(const void *a, const void *b)
{
	return ((const struct member *)a)->pid - ((const struct member *)b)->pid;
}

struct census census_take(int root)
{
	struct census census = { .proc = file_open_beneath(root, "proc", O_PATH | O_DIRECTORY, 0) };
	scoped_strlist names = { 0 };
	uint64_t pid;

	/*
	 * Only outside the jail's pid namespace do we have a "self", and nothing there may be
	 * signalled.
	 */
	if (census.proc >= 0 && faccessat(census.proc, "self", F_OK, 0) < 0)
		file_list(census.proc, "", &names);
	for (size_t i = 0; i < names.count; i++)
		if (text_number(names.items[i], INT32_MAX, &pid))
			*array_push(census.members, census.count) = look(census.proc, (int)pid);
	array_sort(census.members, census.count, sizeof(*census.members), by_pid);
	return census;
}

struct usage census_usage(const struct census *census)
{
	struct usage usage = { 0 };

	for (size_t i = 0; i < census->count; i++) {
		usage.cpu_ms += census->members[i].ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
		usage.memory_bytes += i ? census->members[i].resident_bytes : 0;
		usage.threads += i ? census->members[i].threads : 0;
		usage.processes += i > 0;
	}
	return usage;
}

uint64_t census_read(const struct census *census, const struct member *member, const char *file,
		     const char *label)
{
	scoped_free char *path = xasprintf("%d/%s", member->pid, file);
	scoped_buffer text = { 0 };
	const char *found;

	if (file_read(census->proc, path, &text, 1 << 16) < 0 ||
	    !(found = strstr(buffer_text(&text), label)))
		return 0;
	return strtoull(found + strlen(label), NULL, 10);
}

void census_signal(const struct census *census, const struct member *member, int number)
{
	scoped_free char *name = xasprintf("%d", member->pid);
	scoped_fd int fd = openat(census->proc, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		pidfd_send_signal(fd, number, NULL, 0);
}

void census_free(struct census *census)
{
	close_fd(&census->proc);
	free(census->members);
}

static bool is_still(const struct census *census, const struct member *member)
{
	return strchr("TtZX", look(census->proc, member->pid).state) != NULL;
}

/* A shell that saw its child stop would put it in the background, so it has to stop first. */
static size_t freeze_round(int root, struct table *stopped, int64_t deadline_ms)
{
	scoped_census census = census_take(root);
	size_t before = stopped->count;

	for (size_t i = 1; i < census.count; i++) {
		const struct member *member = &census.members[i];
		int64_t until_ms = MIN(deadline_ms, clock_steady_ms() + STOP_PATIENCE_MS);

		if (table_has(stopped, NUMBER_KEY(member->pid)) || is_still(&census, member))
			continue;
		table_put(stopped, NUMBER_KEY(member->pid), NULL);
		census_signal(&census, member, SIGSTOP);
		while (clock_steady_ms() < until_ms && !is_still(&census, member))
			usleep(100);
	}
	return stopped->count - before;
}

void census_freeze(int root, struct table *stopped)
{
	int64_t deadline_ms = clock_steady_ms() + FREEZE_PATIENCE_MS;

	for (int round = 0; round < FREEZE_ROUNDS && freeze_round(root, stopped, deadline_ms);)
		round++;
}

void census_thaw(int root, struct table *stopped)
{
	scoped_census census = census_take(root);

	for (size_t i = census.count; i--;)
		if (table_has(stopped, NUMBER_KEY(census.members[i].pid)))
			census_signal(&census, &census.members[i], SIGCONT);
	table_free(stopped, NULL);
}
