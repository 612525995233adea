#include "core/sandbox/limits.h"

#include <sys/param.h>

bool limits_pin_cpus(const struct limits *limits)
{
	return limits->milli_cpus && !limits->cgroup_cpus;
}

uint64_t limits_temporary_bytes(const struct limits *limits)
{
	uint64_t half = limits->memory_bytes / 2;

	return half && limits->disk_bytes ? MIN(half, limits->disk_bytes) : half;
}
