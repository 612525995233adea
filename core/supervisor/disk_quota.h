/* Enforces limits.disk for the watchdog, and watches the jail's temporary directories. */
#ifndef CORE_SUPERVISOR_DISK_QUOTA_H
#define CORE_SUPERVISOR_DISK_QUOTA_H

#include "core/supervisor/limit_alerts.h"
#include "core/supervisor/watchdog.h"

struct disk_quota;

struct disk_quota *disk_quota_new(const struct watchdog_spec *, struct limit_alerts *);
/* Returns the milliseconds until the limit could be reached. */
uint64_t disk_quota_check(struct disk_quota *);
uint64_t disk_quota_check_tmpfs(struct disk_quota *); /* Returns the bytes in use. */
void disk_quota_close(struct disk_quota *); /* Checks once more. The workers have to be finished. */

#endif
