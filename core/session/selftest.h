/* Runs a whole session in a scratch directory, to check that all the parts work together. */
#ifndef CORE_SESSION_SELFTEST_H
#define CORE_SESSION_SELFTEST_H

#include "core/util/error.h"

/* It cleans up after itself and uses no network. It changes the caller's environment. */
int selftest_run(struct error *);

#endif
