/* Reads the copies of `apply` and `undo` events that a workspace keeps for all its sessions. */
#ifndef CORE_EVENT_RECEIPTS_H
#define CORE_EVENT_RECEIPTS_H

#include "core/event/event.h"

#define RECEIPTS_LOG "receipts.jsonl" /* In the workspace's state. */

typedef void receipt_visit_fn(void *context, const struct journal_event *);

int receipts_read(const char *workspace, receipt_visit_fn *, void *context, struct error *);
int64_t receipts_last_written(const char *workspace); /* The log's mtime, or 0. */

#endif
