/* What the jail may use, and what holds it to that. */
#ifndef CORE_SANDBOX_LIMITS_H
#define CORE_SANDBOX_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

#include "core/util/error.h"

/* Zero is no limit. */
struct limits {
	uint64_t memory_bytes, processes, milli_cpus, disk_bytes, time_s;
	bool cgroup_memory, cgroup_processes, cgroup_cpus; /* Whether a cgroup holds each. */
};

/* Whether CPUs are limited by choosing some, which no process may then change. */
bool limits_pin_cpus(const struct limits *);
uint64_t
limits_temporary_bytes(const struct limits *); /* For each directory in memory. 0 is any. */

#endif
