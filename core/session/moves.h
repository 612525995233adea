/* Renames a folder of the lower layers in the jail's place, since the overlay would refuse. */
#ifndef CORE_SESSION_MOVES_H
#define CORE_SESSION_MOVES_H

#include "core/session/gate.h"

bool moves_is_needed(const struct supervisor *, const struct action *);
/* For a rename that is allowed. Takes the trap, and records the verdict. */
void moves_start(struct supervisor *, struct trap *, const struct decision *);

#endif
