#include "core/sandbox/process_list.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/process.h"

#define FREEZE_ROUNDS 16
#define FREEZE_TIMEOUT_MS 200
#define STOP_TIMEOUT_MS 10

static struct process_info read_process(int proc, int pid)
{
	struct process_info member = { .pid = pid, .state = 'X' };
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
	return ((const struct process_info *)a)->pid - ((const struct process_info *)b)->pid;
}

struct process_list process_list_take(int root)
{
	struct process_list list = { .proc = file_open_beneath(root, "proc", O_PATH | O_DIRECTORY,
							       0) };
	scoped_strlist names = { 0 };
	uint64_t pid;

	/*
	 * The jail's /proc has no "self" for a process outside its pid namespace. If "self" exists,
	 * this is the host's /proc, whose processes must never be signalled.
	 */
	if (list.proc >= 0 && faccessat(list.proc, "self", F_OK, 0) < 0)
		file_list(list.proc, "", &names);
	for (size_t i = 0; i < names.count; i++)
		if (text_number(names.items[i], INT32_MAX, &pid))
			*array_push(list.members, list.count) = read_process(list.proc, (int)pid);
	array_sort(list.members, list.count, sizeof(*list.members), by_pid);
	return list;
}

struct resource_usage process_list_usage(const struct process_list *list)
{
	struct resource_usage usage = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		usage.cpu_ms += list->members[i].ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
		usage.memory_bytes += i ? list->members[i].resident_bytes : 0;
		usage.threads += i ? list->members[i].threads : 0;
		usage.processes += i > 0;
	}
	return usage;
}

uint64_t read_labelled_number(int dir, const char *path, const char *label)
{
	scoped_buffer text = { 0 };
	const char *found;

	if (file_read(dir, path, &text, 1 << 16) < 0 ||
	    !(found = strstr(buffer_text(&text), label)))
		return 0;
	return strtoull(found + strlen(label), NULL, 10);
}

uint64_t process_list_read(const struct process_list *list, const struct process_info *member,
			   const char *file, const char *label)
{
	scoped_free char *path = xasprintf("%d/%s", member->pid, file);

	return read_labelled_number(list->proc, path, label);
}

/* The file `syscall` has the number of the call that blocks, and then its arguments. */
static bool reads_terminal(int proc, int pid)
{
	scoped_free char *path = xasprintf("%d/syscall", pid), *link = NULL, *target = NULL;
	scoped_buffer call = { 0 };
	char *rest;

	if (file_read(proc, path, &call, 4096) < 0 ||
	    strtol(buffer_text(&call), &rest, 10) != SYS_read || *rest != ' ')
		return false;
	link = xasprintf("%d/fd/%lu", pid, strtoul(rest, NULL, 16));
	target = file_read_link(proc, link);
	return text_equal(target, "/dev/tty") || text_equal(target, "/dev/pts/0");
}

bool process_list_reads_terminal(const struct process_list *list)
{
	array_foreach(const struct process_info, member, list->members, list->count)
		if (member->state == 'S' && reads_terminal(list->proc, member->pid))
			return true;
	return false;
}

void process_list_signal(const struct process_list *list, const struct process_info *member,
			 int number)
{
	scoped_free char *name = xasprintf("%d", member->pid);
	scoped_fd int fd = openat(list->proc, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		pidfd_send_signal(fd, number, NULL, 0);
}

void process_list_free(struct process_list *list)
{
	close_fd(&list->proc);
	free(list->members);
}

static bool is_stopped(const struct process_list *list, const struct process_info *member)
{
	return strchr("TtZX", read_process(list->proc, member->pid).state) != NULL;
}

/*
 * Parents are stopped first, because a shell that sees its child stop moves it to the background.
 */
static size_t freeze_round(int root, struct table *stopped, int64_t deadline_ms)
{
	scoped_process_list list = process_list_take(root);
	size_t before = stopped->count;

	for (size_t i = 1; i < list.count; i++) {
		const struct process_info *member = &list.members[i];
		int64_t until_ms = MIN(deadline_ms, clock_steady_ms() + STOP_TIMEOUT_MS);

		if (table_has(stopped, NUMBER_KEY(member->pid)) || is_stopped(&list, member))
			continue;
		table_put(stopped, NUMBER_KEY(member->pid), NULL);
		process_list_signal(&list, member, SIGSTOP);
		while (clock_steady_ms() < until_ms && !is_stopped(&list, member))
			usleep(100);
	}
	return stopped->count - before;
}

void process_list_freeze(int root, struct table *stopped)
{
	int64_t deadline_ms = clock_steady_ms() + FREEZE_TIMEOUT_MS;

	for (int round = 0; round < FREEZE_ROUNDS && freeze_round(root, stopped, deadline_ms);)
		round++;
}

void process_list_thaw(int root, struct table *stopped)
{
	scoped_process_list list = process_list_take(root);

	for (size_t i = list.count; i--;)
		if (table_has(stopped, NUMBER_KEY(list.members[i].pid)))
			process_list_signal(&list, &list.members[i], SIGCONT);
	table_free(stopped, NULL);
}
