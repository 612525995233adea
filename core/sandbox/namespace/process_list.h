/* The jail's processes as a whole, through its own /proc. `root` is the jail's root folder. */
#ifndef CORE_SANDBOX_NAMESPACE_PROCESS_LIST_H
#define CORE_SANDBOX_NAMESPACE_PROCESS_LIST_H

#include <stdbool.h>
#include <stdint.h>

#include "core/util/table.h"

struct member {
	int pid;
	char state, name[16]; /* The name is the jail's choice, and not escaped. */
	uint64_t ticks, threads, start_tick, resident_bytes;
};

/* In the order of their ids, so parents come first, and init before all. */
struct census {
	int proc;
	struct member *members;
	size_t count;
};

struct usage {
	uint64_t cpu_ms, memory_bytes; /* Memory is the sum of resident sets. */
	size_t processes, threads;
};

struct census census_take(int root);
struct usage census_usage(const struct census *);
/*
 * The number after a label, such as "Pss_Anon:", in a file of the member's folder. 0 if it is gone.
 */
uint64_t census_read(const struct census *, const struct member *, const char *file,
		     const char *label);
void census_signal(const struct census *, const struct member *, int signal);
void census_free(struct census *);
#define scoped_census scoped(census_free) struct census

/* Stops every process, and adds to `stopped` those that were not stopped already. */
void census_freeze(int root, struct table *stopped);
void census_thaw(int root, struct table *stopped); /* Empties the table. */

#endif
