/* Raises the alerts about limits. After one, there is none about the same resource for a while. */
#ifndef CORE_SUPERVISOR_LIMIT_ALERTS_H
#define CORE_SUPERVISOR_LIMIT_ALERTS_H

#include "core/policy/keys.h"
#include "core/supervisor/alerts.h"

#define LIMIT_REFUSED_FORKS KEY_COUNT /* Its alert must not suppress one about a kill. */

struct limit_alerts {
	struct alerts *alerts;
	int64_t usage_seq; /* The latest `usage` event, to which each alert refers. */
	int64_t quiet_until_ms[KEY_COUNT + 1];
};

PRINTF_LIKE(3, 4)
void limit_alerts_raise(struct limit_alerts *, enum key resource, const char *format, ...);
bool limit_alerts_are_quiet(const struct limit_alerts *, enum key resource);

#endif
