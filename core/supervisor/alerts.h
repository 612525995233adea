/*
 * The one way to raise an alert, whoever found it: it is recorded, and then the jail is paused or
 * stopped and the policy tightened, as the profile says.
 */
#ifndef CORE_SUPERVISOR_ALERTS_H
#define CORE_SUPERVISOR_ALERTS_H

#include "core/detect/detectors.h"
#include "core/supervisor/supervisor.h"

struct detectors *alarm_new_detectors(struct supervisor *);
void alarm_raise(struct supervisor *, const struct alert *);
void alarm_raise_or_count(struct supervisor *, const struct alert *); /* Counts a repeat. */
void alarm_relax(struct supervisor *); /* Takes the tightening back, and trusts hosts again. */

#endif
