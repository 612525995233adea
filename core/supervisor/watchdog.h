/* Ends what runs away with memory, processes, disk or time, and tells the user. */
#ifndef CORE_SUPERVISOR_WATCHDOG_H
#define CORE_SUPERVISOR_WATCHDOG_H

#include "core/supervisor/supervisor.h"

struct watchdog *watchdog_new(struct supervisor *);
void watchdog_close(struct watchdog *); /* Tells of a limit that ended the jail's command. */
/* Processes can reach their limit between two looks, so many starts bring one forward. */
void watchdog_note_start(struct watchdog *);

/* One alert stands for all of its resource in the next few seconds. */
void watchdog_alert(struct watchdog *, enum key resource, const char *format, ...)
	PRINTF_LIKE(3, 4);

#endif
