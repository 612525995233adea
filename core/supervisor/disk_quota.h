/* Measures a session's use of the disk, and kills the process that takes it over limits.disk. */
#ifndef CORE_SUPERVISOR_DISK_QUOTA_H
#define CORE_SUPERVISOR_DISK_QUOTA_H

#include "core/sandbox/sandbox.h"
#include "core/util/worker.h"

struct disk_quota;

struct disk_quota_spec {
	int session_dir;
	const struct mount_plan *plan; /* The directories under mounts.keep count too. */
	struct workers *workers;
	bool is_resumed; /* The session already uses an unknown amount. */
};

/* With `is_fatal`, killing single processes has not helped, and the jail has to be stopped. */
typedef void disk_quota_report_fn(void *context, const char *message, bool is_fatal);

struct disk_quota *disk_quota_new(struct disk_quota_spec, const struct sandbox *,
				  const struct limits *, disk_quota_report_fn *, void *context);
void disk_quota_close(struct disk_quota *); /* Checks one last time, and frees. */
/* Returns the milliseconds until the limit could be reached. */
uint64_t disk_quota_check(struct disk_quota *);
/* The bytes in the jail's tmpfs mounts, such as /tmp. */
uint64_t disk_quota_tmpfs_bytes(const struct sandbox *);

#endif
