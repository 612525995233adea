#include "core/setup/resource_limits.h"

#include <inttypes.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>

#include "core/util/file.h"

static uint64_t size_limit(const struct policy *policy, enum key key, uint64_t whole)
{
	const struct key_entry *entry = policy_last(policy, key);

	return !entry ? 0 : entry->is_share ? whole / 100000 * entry->number : entry->number;
}

/* RLIMIT_NPROC does not apply to real root. It does apply to root in a user namespace. */
static bool escapes_process_limit(void)
{
	scoped_buffer map = { 0 };
	char *rest;

	return geteuid() == 0 &&
	       (file_read(AT_FDCWD, "/proc/self/uid_map", &map, 1 << 16) < 0 ||
		(strtoul(buffer_text(&map), &rest, 10) == 0 && strtoul(rest, NULL, 10) == 0));
}

static int cannot_enforce(const struct policy *policy, enum key key, const struct cgroup *cgroup,
			  const char *fix, struct error *err)
{
	const struct key_entry *entry = policy_last(policy, key);

	return error_set(
		err, "limits.%s: %s (%s) cannot be enforced without a cgroup, and %s; %s",
		key_name(key), entry->text, entry->origin,
		cgroup->path ? "your cgroup lacks that controller" : cgroup->why_not.message, fix);
}

int resource_limits_resolve(struct limits *limits, struct cgroup *cgroup,
			    const struct policy *policy, int dir, pid_t helper, struct error *err)
{
	struct statvfs disk = { 0 };
	struct sysinfo machine = { 0 };

	sysinfo(&machine);
	fstatvfs(dir, &disk);
	*limits = (struct limits){
		.memory_bytes = size_limit(policy, KEY_MEMORY,
					   (uint64_t)machine.totalram * machine.mem_unit),
		.processes = policy_number(policy, KEY_PROCESSES, 0),
		.milli_cpus = policy_number(policy, KEY_CPUS, 0),
		.disk_bytes = size_limit(policy, KEY_DISK, (uint64_t)disk.f_bavail * disk.f_frsize),
		.time_s = policy_number(policy, KEY_TIME, 0),
	};
	cgroup_open(cgroup, limits, helper);
	if (limits_pin_cpus(limits) && limits->milli_cpus % 1000)
		return cannot_enforce(policy, KEY_CPUS, cgroup, "use a whole number", err);
	if (limits->processes && !limits->cgroup_processes &&
	    policy_is_chosen(policy, KEY_PROCESSES) && escapes_process_limit())
		return cannot_enforce(policy, KEY_PROCESSES, cgroup,
				      "no rlimit counts root's processes, so run as another user",
				      err);
	return 0;
}

/* Zero means no limit, and is left out of the event and its message. */
static struct limit add_limit(struct buffer *message, enum key key, uint64_t value,
			      const char *text, const char *enforcer)
{
	if (!value)
		return (struct limit){ 0 };
	buffer_printf(message, "%s%s %s (%s)", message->length ? ", " : "", key_name(key), text,
		      enforcer);
	return (struct limit){ (int64_t)value, enforcer };
}

struct journal_event *resource_limits_to_event(const struct limits *limits)
{
	scoped_free char *processes = xasprintf("%" PRIu64, limits->processes);
	scoped_free char *cpus = xasprintf("%g", (double)limits->milli_cpus / 1000);
	scoped_free char *time = xasprintf("%" PRIu64 "s", limits->time_s);
	struct limits_in_force all;
	scoped_buffer message = { 0 };
	char size[8];

	all.memory = add_limit(&message, KEY_MEMORY, limits->memory_bytes,
			       text_size(size, limits->memory_bytes),
			       limits->cgroup_memory ? "cgroup" : "watchdog");
	all.processes = add_limit(&message, KEY_PROCESSES, limits->processes, processes,
				  limits->cgroup_processes  ? "cgroup"
				  : escapes_process_limit() ? "watchdog"
							    : "rlimit");
	all.cpus.limit = (double)limits->milli_cpus / 1000;
	all.cpus.by = add_limit(&message, KEY_CPUS, limits->milli_cpus, cpus,
				limits->cgroup_cpus ? "cgroup" : "affinity")
			      .by;
	all.disk = add_limit(&message, KEY_DISK, limits->disk_bytes,
			     text_size(size, limits->disk_bytes), "watchdog");
	all.time = add_limit(&message, KEY_TIME, limits->time_s, time, "watchdog");
	return journal_event_copy(
		EVENT_OF(EVENT_LIMITS,
			 .limits = { all, .message = message.length ? message.data : "none" }));
}
