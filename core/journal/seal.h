/*
 * The hash of a stretch of a file that only grows. In the journal, it joins that file to the chain.
 */
#ifndef CORE_JOURNAL_SEAL_H
#define CORE_JOURNAL_SEAL_H

#include "core/base/hash.h"
#include "core/base/json.h"

json_t *seal_new(const char *file, off_t from, off_t to, struct digest);
json_t *seal_whole_file(int session_dir, const char *file); /* NULL if it cannot be read. */
bool seal_holds(int session_dir, const json_t *seal);

#endif
