/* A whole session on a scratch directory, to show that every part works together. */
#ifndef CORE_SESSION_SELFTEST_H
#define CORE_SESSION_SELFTEST_H

#include "core/util/error.h"

/* It leaves nothing behind, and reaches no network. It changes the caller's environment. */
int selftest_run(struct error *);

#endif
