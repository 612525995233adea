/* Garbage collection of sessions, and recovery of their interrupted exports. */
#ifndef CORE_SESSION_GC_H
#define CORE_SESSION_GC_H

#include "core/store/session.h"

/* Finishes or rolls back every interrupted export, and adds an unescaped note about each. */
void gc_recover(struct strlist *notes);
/* Counts the changes that are neither applied nor ignored, or returns -1. */
long gc_count_changes(const struct session *);
/*
 * Lists what deleting the session would lose, as unescaped phrases that follow "it has". Anything
 * that cannot be examined counts as a loss.
 */
void gc_list_losses(const struct session *, struct strlist *losses);
uint64_t gc_disk_bytes(const struct session *);

int gc_discard(struct session *, struct error *); /* Waits for an export that is under way. */
/* Removes unused snapshots and the remains of interrupted commands. Each failure adds a note. */
void gc_collect(struct strlist *notes);
/* At most once a day, discards the sessions that have been unused for `days` and hold no work. */
void gc_prune(int days);

#endif
