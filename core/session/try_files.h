/* Builds the files of a try: a session's base, with only the accepted lines applied. */
#ifndef CORE_SESSION_TRY_FILES_H
#define CORE_SESSION_TRY_FILES_H

#include "core/session/derive.h"

/* Fills in the event's `base`, `accepted`, `hunks`, `manifests` and `left_out`, which it owns. */
int try_files_build(struct derivation *, const struct session *origin, const struct session *target,
		    struct try_event *, struct error *);

#endif
