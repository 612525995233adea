/* Collects a report's data from the journal and the changes. Nothing is escaped or redacted yet. */
#ifndef TUI_REPORT_DATA_H
#define TUI_REPORT_DATA_H

#include "core/detect/capabilities.h"
#include "core/pack/verify.h"
#include "core/review/marks.h"
#include "core/review/work.h"
#include "core/secrets/redact.h"

#define REPORT_ROWS_MAX 1000 /* No report shows more in one table. */

enum answer_kind { WAS_DENIED, WAS_ALLOWED, WAS_MASKED, WAS_WITHDRAWN, ANSWER_KINDS };

struct event_row {
	struct journal_event *event; /* A denial is stored as an answer, without its action. */
	char *what;		     /* The action that was denied or asked about, or NULL. */
	size_t count;		     /* How often it was denied. */
};

struct event_rows {
	struct event_row *items;
	size_t count, dropped;
};

struct report_data {
	const struct session *session;
	struct redactor *redactor;

	struct timeline timeline;
	struct capabilities capabilities;
	struct journal_event *start; /* The latest start event, or NULL. */
	char *riskiest;		     /* What the riskiest event did, or NULL. */
	struct digest last_hash;
	struct verification verification;
	struct event_rows denials, decisions;
	struct event_rows reverts;
	struct event_rows receipts; /* The apply and undo events. */
	struct event_rows syncs;    /* The events that did more than follow a save. */
	struct event_rows tries;
	struct event_rows mcp_changes, mcp_problems;
	struct table denial_index; /* It maps a denial to its row's position, counted from 1. */
	struct table relaxed;	   /* It maps an alert's seq to the seq of its relax event. */
	int64_t tightening;	   /* The seq of the latest alert that tightened the policy. */
	size_t events, starts, routine_syncs, allowed_unattended;
	size_t exports; /* Those that the session itself made of its files, and did not undo. */
	size_t alerts[SEVERITY_HIGH + 1], answers[ANSWER_KINDS], by_approver[ANSWER_KINDS];
	size_t settled_by_policy; /* A new rule or relaxing answered these prompts. */

	struct review *review;
	struct marks marks;
	/* Held ones come first, then flagged ones, and applied ones last. None is ignored. */
	struct change **changes;
	size_t change_count;
	size_t unapplied, held, rejected, ignored, added, removed; /* Applied ones do not count. */
	struct work work;
	struct digest digest; /* For `apply --expect`. */
};

enum answer_kind answer_kind_of(const struct answer_event *);
/* Free the data even if this fails. */
int report_data_read(struct report_data *, const struct session *, struct error *);
void report_data_free(struct report_data *);

#define scoped_report_data scoped(report_data_free) struct report_data

#endif
