/* Looking after sessions that do not run: interrupted exports, disk use, remains and age. */
#ifndef CORE_SESSION_GC_H
#define CORE_SESSION_GC_H

#include "core/store/session.h"

/* Finishes or rolls back every interrupted export. Adds a sentence, not escaped, for each. */
void gc_recover(struct strlist *notes);
/* Counts what is not applied yet, ignored files apart. */
int gc_count_changes(const struct session *, size_t *changes, size_t *ignored, struct error *);
/*
 * Adds a phrase, not escaped, for each thing that deleting the session would lose, to follow "it
 * has". What cannot be examined counts as a loss.
 */
void gc_list_losses(const struct session *, struct strlist *losses);
uint64_t gc_disk_bytes(const struct session *);

int gc_discard(struct session *, struct error *); /* Waits for an export that is under way. */
/* Removes unused snapshots, and what an interruption left. Adds a sentence for each failure. */
void gc_collect(struct strlist *notes);
/* At most once a day, discards sessions unused for that long that hold no work. */
void gc_prune(int days);

#endif
