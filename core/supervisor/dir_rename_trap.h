/* Renames a directory of an overlay's lower layers in the jail's place, since the overlay refuses.
 */
#ifndef CORE_SUPERVISOR_DIR_RENAME_TRAP_H
#define CORE_SUPERVISOR_DIR_RENAME_TRAP_H

#include "core/supervisor/supervisor.h"

/* For a write that is allowed. If it is such a rename, takes the trap, and records the verdict. */
bool dir_rename_take_trap(struct supervisor *, struct trap *, const struct decision *);

#endif
