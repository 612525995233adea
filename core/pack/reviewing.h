/* Gathers the marks and notes that the user has added to an unpacked pack, for a review file. */
#ifndef CORE_PACK_REVIEWING_H
#define CORE_PACK_REVIEWING_H

#include "core/pack/review_file.h"
#include "core/store/session.h"

/* Fills in a zeroed file, which is always to free. `summary` may be NULL. */
int reviewing_gather(struct review_file *, const struct session *pack, enum review_verdict,
		     const char *summary, struct error *);
/* Returns "2 notes, 1 rejection and 3 accepted hunks", to free. */
char *reviewing_count(const struct review_file *);

#endif
