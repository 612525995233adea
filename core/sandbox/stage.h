/* Prepares the directories of a session that its overlays use, while no jail runs. */
#ifndef CORE_SANDBOX_STAGE_H
#define CORE_SANDBOX_STAGE_H

#include <stdbool.h>

#include "core/util/error.h"

#define STAGE_ROOT "root"
#define STAGE_WORK "work"
#define STAGE_SCRATCH "scratch"

/* Checks that the directory's file system can hold an upper layer. */
int stage_check(int dir, struct error *);
int stage_prepare(int session_dir, const char *workspace, struct error *);
/*
 * Whether a path in the session's directory is an overlay's work directory, which a tree walk must
 * skip. The kernel creates directories there with mode 0 and sets their mode later. A walk that
 * changed such a mode and then restored it would leave the jail an inaccessible directory.
 */
bool stage_is_work(const char *path);

#endif
