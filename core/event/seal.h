/*
 * A seal is the hash of a byte range of an append-only file. Recording it in the journal ties that
 * file to the hash chain.
 */
#ifndef CORE_EVENT_SEAL_H
#define CORE_EVENT_SEAL_H

#include "core/event/event.h"
#include "core/util/hash.h"

/* Each of these two appends a seal to a list that seals_free frees. */
void seal_add(struct seal_list *, const char *file, off_t from, off_t to, struct digest);
void seal_add_whole_file(struct seal_list *, int session_dir, const char *file); /* If readable. */
bool seal_holds(int session_dir, const struct seal *);
void seals_free(struct seal_list *);

#endif
