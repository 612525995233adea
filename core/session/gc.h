/* Garbage collection of sessions, and recovery of their interrupted exports. */
#ifndef CORE_SESSION_GC_H
#define CORE_SESSION_GC_H

#include "core/store/session.h"
#include "core/util/hash.h"

/* Finishes or rolls back every interrupted export, and adds an unescaped note about each. */
void gc_recover(struct strlist *notes);
/* Counts the changes that are neither applied nor ignored, or returns -1. */
long gc_count_changes(const struct session *);
/*
 * Lists what deleting the session would lose, as unescaped phrases that follow "it has". Anything
 * that cannot be examined counts as a loss. Returns a stamp of what it found, for gc_discard.
 */
struct digest gc_list_losses(const struct session *, struct strlist *losses);
uint64_t gc_disk_bytes(const struct session *);

/*
 * Waits for an export that is under way. Unless `listed` is NULL, it keeps a session that has
 * changed since gc_list_losses returned that stamp.
 */
int gc_discard(struct session *, const char *listed, struct error *);
/* Removes unused snapshots and the remains of interrupted commands. Each failure adds a note. */
void gc_collect(struct strlist *notes);
/* At most once a day, discards the sessions that have been unused for `days` and hold no work. */
void gc_prune(int days);

#endif
