/* What is done with a session that somebody else has made. */
#ifndef TESTS_FUZZ_READERS_H
#define TESTS_FUZZ_READERS_H

#include "core/store/session.h"

void read_as_report(const struct session *);

#endif
