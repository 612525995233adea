/* Repairs a session whose last writes may have been lost in a crash or a power cut. */
#ifndef CORE_SESSION_RECOVERY_H
#define CORE_SESSION_RECOVERY_H

#include "core/store/session.h"

/* Records the current boot id. Call it before a run writes anything. */
int recovery_mark(const struct session *, struct error *);
/*
 * Makes a session fit to use: repairs it if the machine has rebooted since, migrates it, and
 * finishes an interrupted change to its files. Each repair adds an unescaped note. A session that
 * fails the last two steps still has a readable journal, so that is an error only if `needs_files`.
 */
int recovery_prepare(struct session *, bool needs_files, struct strlist *notes, struct error *);

#endif
