/* Reads and edits the reflogs in a table of git's reftable format, which keeps them compressed. */
#ifndef CORE_WORKSPACE_REFTABLE_H
#define CORE_WORKSPACE_REFTABLE_H

#include "core/util/buffer.h"

/* Overwrites bytes of an inflated block of reflogs. Returns whether it did. */
typedef bool reflog_edit_fn(char *block, size_t length);

/* Rewrites the table if the function edits a block. Fails with EBADMSG for a damaged table. */
int reftable_edit_logs(struct buffer *table, reflog_edit_fn *);
/* Appends the inflated blocks of reflogs. Fails in the same way. */
int reftable_read_logs(struct buffer *out, const struct buffer *table);

#endif
