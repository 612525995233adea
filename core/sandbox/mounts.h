/* Carries out a mount plan. */
#ifndef CORE_SANDBOX_MOUNTS_H
#define CORE_SANDBOX_MOUNTS_H

#include "core/sandbox/sandbox.h"

/* Builds the root and moves into it. The caller has new namespaces for users and mounts. */
int mounts_enter(const struct sandbox_spec *, struct error *);

#endif
