/* The resources that the jail may use, and which of the limits a cgroup enforces. */
#ifndef CORE_SANDBOX_LIMITS_H
#define CORE_SANDBOX_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

#include "core/util/error.h"

/* Zero is no limit. */
struct limits {
	uint64_t memory_bytes, processes, milli_cpus, disk_bytes, time_s;
	bool cgroup_memory, cgroup_processes, cgroup_cpus; /* Whether a cgroup enforces each. */
};

/* Whether CPUs are limited by an affinity mask, which the jail then may not change. */
bool limits_pin_cpus(const struct limits *);
uint64_t limits_temporary_bytes(const struct limits *); /* The size of each tmpfs, or 0. */

#endif
