/* Lists the jail's processes through its own /proc. `root` is the jail's root directory. */
#ifndef CORE_SANDBOX_PROCESS_LIST_H
#define CORE_SANDBOX_PROCESS_LIST_H

#include <stdbool.h>
#include <stdint.h>

#include "core/util/table.h"

struct process_info {
	int pid;
	char state, name[16]; /* The jail chooses the name, which is not escaped. */
	uint64_t ticks, threads, start_tick, resident_bytes;
};

/* The list is sorted by pid, so init is first and parents usually precede their children. */
struct process_list {
	int proc;
	struct process_info *members;
	size_t count;
};

struct resource_usage {
	uint64_t cpu_ms, memory_bytes; /* Memory is the sum of resident sets. */
	size_t processes, threads;
};

struct process_list process_list_take(int root);
struct resource_usage process_list_usage(const struct process_list *);
/* Reads the number after a label, such as "Pss_Anon:", in a file of the kernel's, or returns 0. */
uint64_t read_labelled_number(int dir, const char *path, const char *label);
/* The same for one of a process's files in /proc. */
uint64_t process_list_read(const struct process_list *, const struct process_info *,
			   const char *file, const char *label);
bool process_list_reads_terminal(const struct process_list *); /* Whether one is blocked in that. */
void process_list_signal(const struct process_list *, const struct process_info *, int signal);
void process_list_free(struct process_list *);
#define scoped_process_list scoped(process_list_free) struct process_list

/* Stops every process, and adds to `stopped` those that were not stopped already. */
void process_list_freeze(int root, struct table *stopped);
void process_list_thaw(int root, struct table *stopped); /* Empties the table. */

#endif
