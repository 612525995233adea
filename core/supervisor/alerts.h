/*
 * The one way to raise an alert, whether a detector or another module found the cause. The alert is
 * recorded, and the profile says whether it also pauses or stops the jail and tightens the policy.
 */
#ifndef CORE_SUPERVISOR_ALERTS_H
#define CORE_SUPERVISOR_ALERTS_H

#include "core/detect/detectors.h"
#include "core/ipc/launch_message.h"
#include "core/supervisor/recorder.h"
#include "core/supervisor/run.h"

struct alerts;

/* Borrows its arguments. */
struct alerts *alerts_new(struct policy *, struct redactor *, struct recorder *, struct run *,
			  enum ask_mode);

void alerts_raise(struct alerts *, const struct alert *);
/* If an earlier alert has the same message, this only counts a repeat of it. */
void alerts_raise_or_count(struct alerts *, const struct alert *);
/* Shows a recorded event to the detectors, and raises the alerts that they find. */
void alerts_observe(struct alerts *, const struct journal_event *);
void alerts_flush(struct alerts *); /* Records the repeats that are only counted so far. */

/* While a user watches the session, a high alert pauses the jail by default. */
void alerts_set_attended(struct alerts *, bool is_attended);
/* How many alerts have paused or stopped the jail. */
uint64_t alerts_count_interruptions(const struct alerts *);
const struct detectors *alerts_detectors(const struct alerts *);

#endif
