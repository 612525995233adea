/* Tries each thing that a session needs of this machine, for real and one at a time. */
#ifndef CORE_SESSION_DOCTOR_CHECKS_H
#define CORE_SESSION_DOCTOR_CHECKS_H

#include <stdbool.h>

#include "core/util/error.h"

enum outcome { OUTCOME_FAILED = -1, OUTCOME_OK, OUTCOME_WEAKER };

struct doctor_check {
	const char *name;
	/* Always fills in the message: what was found, and unless all is well, the fix. */
	enum outcome (*run)(const char *workspace, struct error *);
	/* Without it, the last one, a whole session, would only fail the same way. */
	bool is_basis;
};

extern const struct doctor_check doctor_checks[]; /* Ends with a NULL name. */

/* Runs it in a process of its own. The caller has one thread. */
enum outcome doctor_check_run(const struct doctor_check *, const char *workspace, struct error *);

#endif
