/* Takes the secrets out of an SQLite database that a jail has left in a kept directory. */
#ifndef CORE_SETUP_PERSISTENT_DATABASE_H
#define CORE_SETUP_PERSISTENT_DATABASE_H

#include "core/setup/run_secrets.h"

#define DATABASE_MAGIC "SQLite format 3"

/*
 * The tables that logins name get placeholders, and all others are masked. `path` has no link in
 * it, and `inside` is the jail's name for it. `record` is an object, at first empty, that one call
 * leaves for the next.
 */
int persistent_database_mask(struct run_secrets *, const char *path, const char *inside,
			     json_t *record, struct error *);

#endif
