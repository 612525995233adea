#include "core/jail/census.h"

#include <signal.h>
#include <sys/pidfd.h>

#include "core/base/clock.h"
#include "core/base/file.h"

#define FREEZE_ROUNDS 16
#define FREEZE_PATIENCE_MS 200
#define STOP_PATIENCE_MS 10

struct member {
	char state;
	uint64_t ticks, pages;
};

static int by_number(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* In the order of their ids, so parents come first. Returns /proc. */
static int list_processes(int root, struct strlist *pids)
{
	int proc = file_open_beneath(root, "proc", O_PATH | O_DIRECTORY, 0);
	scoped_strlist names = { 0 };
	uint64_t pid;

	if (proc >= 0)
		file_list(proc, "", &names);
	for (size_t i = 0; i < names.count; i++)
		if (text_number(names.items[i], INT32_MAX, &pid))
			strlist_add(pids, names.items[i]);
	array_sort(pids->items, pids->count, sizeof(char *), by_number);
	return proc;
}

static struct member look(int proc, const char *pid)
{
	scoped_free char *path = xasprintf("%s/stat", pid);
	scoped_buffer text = { 0 };
	struct member member = { .state = 'X' };
	const char *at;

	if (file_read(proc, path, &text, 4096) < 0)
		return member;
	at = strrchr(buffer_text(&text), ')');
	for (int field = 3; at && (at = strchr(at, ' ')) && field <= 24; field++) {
		at++;
		if (field == 3)
			member.state = *at;
		else if (field >= 14 && field <= 17) /* Its own time, and its reaped children's. */
			member.ticks += strtoull(at, NULL, 10);
		else if (field == 24)
			member.pages = strtoull(at, NULL, 10);
	}
	return member;
}

struct usage census_usage(int root)
{
	scoped_strlist pids = { 0 };
	scoped_fd int proc = list_processes(root, &pids);
	struct usage usage = { 0 };

	for (size_t i = 0; i < pids.count; i++) {
		struct member member = look(proc, pids.items[i]);

		usage.cpu_ms += member.ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
		usage.memory_bytes += i ? member.pages * (uint64_t)getpagesize() : 0;
		usage.processes += i > 0;
	}
	return usage;
}

static void send_signal(int proc, const char *pid, int number)
{
	scoped_fd int fd = openat(proc, pid, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		pidfd_send_signal(fd, number, NULL, 0);
}

static bool is_still(int proc, const char *pid)
{
	return strchr("TtZX", look(proc, pid).state) != NULL;
}

/* A shell that saw its child stop would put it in the background, so it has to stop first. */
static size_t freeze_round(int root, struct table *stopped, int64_t deadline_ms)
{
	scoped_strlist pids = { 0 };
	scoped_fd int proc = list_processes(root, &pids);
	size_t before = stopped->count;

	for (size_t i = 1; i < pids.count; i++) {
		int64_t until_ms = MIN(deadline_ms, clock_steady_ms() + STOP_PATIENCE_MS);

		if (table_has(stopped, pids.items[i]) || is_still(proc, pids.items[i]))
			continue;
		table_put(stopped, pids.items[i], NULL);
		send_signal(proc, pids.items[i], SIGSTOP);
		while (clock_steady_ms() < until_ms && !is_still(proc, pids.items[i]))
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
	scoped_strlist pids = { 0 };
	scoped_fd int proc = list_processes(root, &pids);

	for (size_t i = pids.count; i--;)
		if (table_has(stopped, pids.items[i]))
			send_signal(proc, pids.items[i], SIGCONT);
	table_free(stopped, NULL);
}
