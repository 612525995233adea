/*
 * Deleting a directory so that an interruption leaves nothing that passes for the directory. It is
 * renamed first, and whoever finds that name unlocked finishes the work.
 */
#ifndef CORE_STORE_TRASH_H
#define CORE_STORE_TRASH_H

#include "core/util/memory.h"

/* Fails with code ENOENT if another process has removed it. */
int trash_remove(int parent, const char *name, struct error *);
bool trash_has_name(const char *name); /* Whether trash_remove gives such names. */
/* Finishes the removal of a directory with such a name, unless a process is still at it. */
int trash_collect(int parent, const char *name, struct error *);

#endif
