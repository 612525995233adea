/*
 * The one way to raise an alert, whoever found it: it is recorded, and then the jail is paused or
 * stopped and the policy tightened, as the profile says.
 */
#ifndef CORE_SUPERVISOR_ALERTS_H
#define CORE_SUPERVISOR_ALERTS_H

#include "core/detect/detectors.h"
#include "core/supervisor/supervisor.h"

struct detectors *alerts_new_detectors(struct supervisor *);
void alerts_raise(struct supervisor *, const struct alert *);
void alerts_raise_or_count(struct supervisor *, const struct alert *); /* Counts a repeat. */
void alerts_relax(struct supervisor *); /* Takes the tightening back, and trusts hosts again. */

#endif
