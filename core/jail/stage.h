/* The folders of a session that its overlays are made of. These run while no jail does. */
#ifndef CORE_JAIL_STAGE_H
#define CORE_JAIL_STAGE_H

#include "core/base/error.h"

#define STAGE_ROOT "root"
#define STAGE_WORK "work"
#define STAGE_SCRATCH "scratch"

/* Checks that the folder's file system can hold an upper layer. */
int stage_check(int dir, struct error *);
int stage_prepare(int session_dir, const char *workspace, struct error *);
int stage_drop_scratch(int session_dir, struct error *);

#endif
