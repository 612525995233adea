/* Collects a report's data from the journal and the changes. Nothing is escaped or redacted yet. */
#ifndef TUI_REPORT_DATA_H
#define TUI_REPORT_DATA_H

#include "core/detect/capabilities.h"
#include "core/pack/verify.h"
#include "core/review/marks.h"
#include "core/review/work.h"
#include "core/secrets/redact.h"

/* An action that was denied, with its repeats, or a prompt that was answered. */
struct verdict_row {
	int64_t seq;
	char *what, *rule, *why, *scope;
	enum verdict verdict; /* VERDICT_ASK for a prompt that was withdrawn. */
	bool masks;
	int by; /* An enum decider, or -1. */
	size_t count;
};

struct verdict_rows {
	struct verdict_row **items;
	size_t count, dropped;
};

struct event_list {
	struct journal_event **items;
	size_t count;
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
	struct event_list receipts; /* These are the apply and undo events. */
	struct event_list syncs;    /* The events that did more than follow a save. */
	struct table relaxed;	    /* It maps an alert's seq to the seq of its relax event. */
	int64_t tightening;	    /* The seq of the latest alert that tightened the policy. */
	size_t routine_syncs, syncs_dropped;
	size_t events, starts, exports, allowed_unattended;
	size_t alerts[SEVERITY_HIGH + 1], answers[VERDICT_ALLOW + 1], masks;
	size_t settled_by_policy; /* A new rule or relaxing answered these prompts. */
	struct verdict_rows denials, decisions;
	struct table denial_index;

	struct review *review;
	struct marks marks;
	/* Held ones come first, then flagged ones. Ignored ones are absent. */
	struct change **changes;
	size_t change_count, held, rejected, ignored, added, removed;
	struct work work;
	struct digest digest; /* For `apply --expect`. */
};

/* Free the data even if this fails. */
int report_data_read(struct report_data *, const struct session *, struct error *);
void report_data_free(struct report_data *);

#define scoped_report_data scoped(report_data_free) struct report_data

#endif
