/* Garbage collection of snapshots. */
#ifndef CORE_WORKSPACE_SNAPSHOT_GC_H
#define CORE_WORKSPACE_SNAPSHOT_GC_H

/* Deletes the snapshots that no session uses, and the remains of interrupted builds. */
void snapshot_collect(void);

#endif
