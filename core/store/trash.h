/*
 * Deletes a directory so that an interruption never leaves part of it under its name. It is renamed
 * first, and a later garbage collection finishes an interrupted deletion.
 */
#ifndef CORE_STORE_TRASH_H
#define CORE_STORE_TRASH_H

#include "core/util/memory.h"

/* Fails with code ENOENT if another process has removed it. */
int trash_remove(int parent, const char *name, struct error *);
bool trash_has_name(const char *name); /* Whether trash_remove made this name. */
/* Finishes deleting a directory with such a name, unless another process is still deleting it. */
int trash_collect(int parent, const char *name, struct error *);

#endif
