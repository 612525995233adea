#include "core/supervisor/limit_alerts.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/util/clock.h"

#define QUIET_MS 5000

bool limit_alerts_are_quiet(const struct limit_alerts *self, enum key resource)
{
	return clock_steady_ms() < self->quiet_until_ms[resource];
}

void limit_alerts_raise(struct limit_alerts *self, enum key resource, const char *format, ...)
{
	char message[512];
	va_list arguments;

	if (limit_alerts_are_quiet(self, resource))
		return;
	self->quiet_until_ms[resource] = clock_steady_ms() + QUIET_MS;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	alerts_raise(self->alerts, &(struct alert){ "limit", message, SEVERITY_MEDIUM,
						    .events = { self->usage_seq } });
}
