/* Redacts an SQLite database that a jail has left in a persistent directory. */
#ifndef CORE_SETUP_PERSISTENT_DATABASE_H
#define CORE_SETUP_PERSISTENT_DATABASE_H

#include "core/setup/run_secrets.h"

#define DATABASE_MAGIC "SQLite format 3"

/*
 * The tables that a login names get placeholders, and all others are redacted. `path` must contain
 * no symlink, and `inside` is the same file's path in the jail. `record` is a JSON object, empty at
 * first, in which one call leaves its state for the next.
 */
int persistent_database_redact(struct run_secrets *, const char *path, const char *inside,
			       json_t *record, struct error *);

#endif
