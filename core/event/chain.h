/* Follows the journal's hash chain, and finds the first event that breaks it. */
#ifndef CORE_EVENT_CHAIN_H
#define CORE_EVENT_CHAIN_H

#include "core/event/journal.h"
#include "core/util/hash.h"

struct chain {
	const char *sought; /* The caller sets this to a hash to look for, or NULL. */
	int64_t found;	    /* The event that has it, or 0. */

	int64_t events;	    /* The number of events in the intact part of the chain. */
	struct digest head; /* The hash of the last of those events. */
	int64_t saved;	    /* The event whose hash is in journal.head, or 0. */
	bool torn;	    /* The journal ends in a partial line, as after a crash. */
	int64_t first_bad;
	char *problem; /* What is wrong with `first_bad`, or NULL. */

	size_t runs, unfinished_runs, checkpoints;
	bool was_recovered;	/* The session was once recovered from a power cut. */
	bool ends_in_run;	/* The last run has no end. */
	json_t *policies;	/* Each run's `seq`, `sha256` and `policy`. */
	struct seal_list seals; /* Those of all runs, in order. */
	char *redaction; /* The hash that the journal had before it was last redacted, or NULL. */
};

/* Fails only if the journal cannot be read. Always free the chain. */
int chain_follow(struct chain *, int session_dir, struct error *);
void chain_free(struct chain *);

#define scoped_chain scoped(chain_free) struct chain

#endif
