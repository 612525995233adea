/*
 * The files of the jail's commits that the user has merged since the last sync. Both sides have
 * built on those, so they are a newer common ancestor than the base.
 */
#ifndef CORE_WORKSPACE_SYNC_MERGED_H
#define CORE_WORKSPACE_SYNC_MERGED_H

#include "core/workspace/sync_files.h"

/* Fills a table of struct base, by path, whose values are to free. */
int sync_find_merged(struct table *out, const struct file_plan *, struct error *);

#endif
