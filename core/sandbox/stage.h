/* The directories of a session that its overlays are made of. They are set up while no jail runs.
 */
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
int stage_drop_scratch(int session_dir, struct error *);
/*
 * Whether a path in the session's directory is an overlay's work directory. A walk must stay out:
 * the kernel builds directories there with no permissions at first, and one that we borrowed a
 * right to could be given back that way, and reach the jail closed.
 */
bool stage_is_work(const char *path);

#endif
