/* The checks of `fumehood doctor`. Each one tries out a feature that sessions need. */
#ifndef CORE_SESSION_DOCTOR_CHECKS_H
#define CORE_SESSION_DOCTOR_CHECKS_H

#include <stdbool.h>

#include "core/util/error.h"

enum outcome { OUTCOME_FAILED = -1, OUTCOME_OK, OUTCOME_WEAKER };

struct doctor_check {
	const char *name;
	/* It always fills in the message with what it found, and with the fix if one is needed. */
	enum outcome (*run)(const char *workspace, struct error *);
	/* If this check fails, the last one, which runs a whole session, is skipped. */
	bool is_prerequisite;
};

extern const struct doctor_check doctor_checks[]; /* Ends with a NULL name. */

/* Runs a check in a child process. The caller must have only one thread. */
enum outcome doctor_check_run(const struct doctor_check *, const char *workspace, struct error *);

#endif
