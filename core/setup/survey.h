/* Finds out what a session would carry in and leave out, by setting one up in a scratch directory.
 */
#ifndef CORE_SETUP_SURVEY_H
#define CORE_SETUP_SURVEY_H

#include "core/setup/carried.h"

/* Adds to the record. It starts no jail and runs no credential's command. */
int survey_session(struct carried *, const char *workspace, const struct strlist *argv,
		   const struct strlist *profiles, struct error *);

#endif
