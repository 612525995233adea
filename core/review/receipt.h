/* The record of an export: who approved which hunks, under which policy and journal. */
#ifndef CORE_REVIEW_RECEIPT_H
#define CORE_REVIEW_RECEIPT_H

#include "core/event/event.h"
#include "core/store/session.h"
#include "core/util/json.h"

/* Who the user is, by git's settings and by their account. To free. */
char *receipt_person(const struct session *);
/*
 * Completes the fields of an `apply` or `undo` event, and files a copy with the workspace, where it
 * outlasts the session.
 */
int receipt_file(const struct session *, struct journal_event *, struct error *);

typedef void receipt_visit_fn(void *context, const struct journal_event *);

int receipts_read(const char *workspace, receipt_visit_fn *, void *context, struct error *);

#endif
