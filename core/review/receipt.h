/* The record of an export: who approved which hunks, under which policy and journal. */
#ifndef CORE_REVIEW_RECEIPT_H
#define CORE_REVIEW_RECEIPT_H

#include "core/event/receipts.h"
#include "core/store/session.h"
#include "core/util/json.h"

/* Describes the user by their git identity and their account. The caller frees the result. */
char *receipt_person(const struct session *);
/*
 * Completes an `apply` or `undo` event, and saves a copy in the state of the workspace and of each
 * part that it changed, where it outlasts the session.
 */
int receipt_file(const struct session *, struct journal_event *, struct error *);

/*
 * Fails if another session that still exists has applied one of the export's paths since.
 * The files cannot show it, because that session may have made the very same change.
 */
int receipts_check_undo(const struct session *, const struct export_event *, struct error *);

#endif
