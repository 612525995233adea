/* The jail's processes as a whole, through its own /proc. `root` is the jail's root folder. */
#ifndef CORE_JAIL_CENSUS_H
#define CORE_JAIL_CENSUS_H

#include <stdint.h>

#include "core/base/table.h"

struct usage {
	uint64_t cpu_ms, memory_bytes; /* Memory is the sum of resident sets. */
	size_t processes;
};

struct usage census_usage(int root);
/* Stops every process, and adds to `stopped` those that were not stopped already. */
void census_freeze(int root, struct table *stopped);
void census_thaw(int root, struct table *stopped); /* Empties the table. */

#endif
