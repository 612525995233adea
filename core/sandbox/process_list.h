/* The jail's processes as a whole, through its own /proc. `root` is the jail's root directory. */
#ifndef CORE_SANDBOX_PROCESS_LIST_H
#define CORE_SANDBOX_PROCESS_LIST_H

#include <stdbool.h>
#include <stdint.h>

#include "core/util/table.h"

struct member {
	int pid;
	char state, name[16]; /* The name is the jail's choice, and not escaped. */
	uint64_t ticks, threads, start_tick, resident_bytes;
};

/* In the order of their ids, so parents come first, and init before all. */
struct process_list {
	int proc;
	struct member *members;
	size_t count;
};

struct usage {
	uint64_t cpu_ms, memory_bytes; /* Memory is the sum of resident sets. */
	size_t processes, threads;
};

struct process_list process_list_take(int root);
struct usage process_list_usage(const struct process_list *);
/*
 * The number after a label, such as "Pss_Anon:", in a file of the member's directory. 0 if it is
 * gone.
 */
uint64_t process_list_read(const struct process_list *, const struct member *, const char *file,
			   const char *label);
void process_list_signal(const struct process_list *, const struct member *, int signal);
void process_list_free(struct process_list *);
#define scoped_process_list scoped(process_list_free) struct process_list

/* Stops every process, and adds to `stopped` those that were not stopped already. */
void process_list_freeze(int root, struct table *stopped);
void process_list_thaw(int root, struct table *stopped); /* Empties the table. */

#endif
