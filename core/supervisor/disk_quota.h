/* The watchdog's part that measures what a session has on disk, and ends what fills it. */
#ifndef CORE_SUPERVISOR_DISK_QUOTA_H
#define CORE_SUPERVISOR_DISK_QUOTA_H

#include "core/supervisor/supervisor.h"

struct disk *disk_new(struct supervisor *);
uint64_t disk_check(struct disk *); /* Returns the milliseconds until the limit could be reached. */
void disk_close(struct disk *);
uint64_t disk_bytes_in_memory(int root); /* In the jail's /tmp and the like. */

#endif
