/* Collects what a learned profile needs besides rules: the user's grants, sockets and devices. */
#ifndef CORE_DETECT_LEARNED_ACCESS_H
#define CORE_DETECT_LEARNED_ACCESS_H

#include "core/event/event.h"

/* Each list holds the values of a profile's key. A zeroed struct is empty. */
struct learned_access {
	struct strlist read, ports, devices;
	struct strlist sockets; /* Only those that were connected to. */
	struct strlist shown;	/* Negated patterns for files.hide. */
};

void learned_access_add(struct learned_access *, const struct journal_event *);
void learned_access_free(struct learned_access *);

#endif
