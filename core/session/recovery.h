/*
 * Mends a session that the machine's last crash or power cut may have caught with unsaved writes.
 */
#ifndef CORE_SESSION_RECOVERY_H
#define CORE_SESSION_RECOVERY_H

#include "core/store/session.h"

int recovery_mark(const struct session *, struct error *); /* Before a run writes anything. */
/* Mends only if the machine has started anew since. *message, to free, says what was done. */
int recovery_run(struct session *, char **message, struct error *);

#endif
