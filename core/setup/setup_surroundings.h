/* What the result of a profile's set-up commands depends on outside the workspace. */
#ifndef CORE_SETUP_SETUP_SURROUNDINGS_H
#define CORE_SETUP_SETUP_SURROUNDINGS_H

#include "core/setup/layout.h"
#include "core/util/hash.h"

/* Adds the jail's variables and the settings that are copied in, without what one run has alone. */
void setup_surroundings_hash(struct hasher *, const struct policy *, const struct layout *);

#endif
