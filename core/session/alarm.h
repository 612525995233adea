/*
 * Records alerts, and does what the profile says about each: pause, stop, and tighten the policy.
 */
#ifndef CORE_SESSION_ALARM_H
#define CORE_SESSION_ALARM_H

#include "core/guard/detectors.h"
#include "core/session/supervisor.h"

struct detectors *alarm_new_detectors(struct supervisor *);
/* For what the jail has done. supervisor_alert is for our own troubles, which halt nothing. */
void alarm_raise(struct supervisor *, const struct alert *);
void alarm_raise_or_count(struct supervisor *, const struct alert *); /* Counts a repeat. */
void alarm_relax(struct supervisor *); /* Takes the tightening back, and trusts hosts again. */

#endif
