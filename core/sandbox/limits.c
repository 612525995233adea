#include "core/sandbox/limits.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "core/util/clock.h"
#include "core/util/file.h"

bool limits_pin_cpus(const struct limits *limits)
{
	return limits->milli_cpus && !limits->cgroup_cpus;
}

uint64_t limits_temporary_bytes(const struct limits *limits)
{
	uint64_t half = limits->memory_bytes / 2;

	return half && limits->disk_bytes ? MIN(half, limits->disk_bytes) : half;
}

/* From a chance place, so that several sessions do not all take the first. */
static int pin_cpus(uint64_t count)
{
	cpu_set_t allowed, chosen;
	int skip;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return -1;
	skip = (int)(clock_steady_ms() % CPU_COUNT(&allowed));
	CPU_ZERO(&chosen);
	for (int i = 0; i < 2 * CPU_SETSIZE && (uint64_t)CPU_COUNT(&chosen) < count; i++)
		if (CPU_ISSET(i % CPU_SETSIZE, &allowed) && skip-- <= 0)
			CPU_SET(i % CPU_SETSIZE, &chosen);
	return sched_setaffinity(0, sizeof(chosen), &chosen);
}

int limits_enter_init(const struct limits *limits, struct error *err)
{
	/* If the whole machine runs out of memory, the jail goes before the user's own programs. */
	file_write(AT_FDCWD, "/proc/self/oom_score_adj", "500", 0);
	if (limits_pin_cpus(limits) && pin_cpus(limits->milli_cpus / 1000) < 0)
		return error_errno(err, "limit the CPUs");
	return 0;
}

static int lower(int resource, uint64_t wanted)
{
	struct rlimit limit;

	if (!wanted)
		return 0;
	if (getrlimit(resource, &limit) < 0)
		return -1;
	return setrlimit(resource, &(struct rlimit){ MIN(limit.rlim_cur, wanted),
						     MIN(limit.rlim_max, wanted) });
}

/* The kernel counts a user's processes in each user namespace apart. Init is one of them. */
int limits_enter_command(const struct limits *limits, struct error *err)
{
	if (lower(RLIMIT_NPROC,
		  limits->processes && !limits->cgroup_processes ? limits->processes + 1 : 0) < 0 ||
	    lower(RLIMIT_FSIZE, limits->disk_bytes) < 0)
		return error_errno(err, "set the limits");
	return 0;
}
