/*
 * Loads a reviewer's file into a session's journal. Its notes and rejections become `note` events,
 * and its verdict and acceptances a `review` event. The session's own marks never change.
 */
#ifndef CORE_SESSION_LOAD_REVIEW_H
#define CORE_SESSION_LOAD_REVIEW_H

#include "core/store/session.h"

struct review_loading {
	char *verdict;	   /* As review_event_describe words it. Not escaped. */
	char *contents;	   /* How many notes and marks the file has. */
	char *unknown_key; /* The key that signed it, if no list has that. Otherwise NULL. */
	bool was_loaded;   /* It had been loaded before, so nothing was added. */
	bool replaces_older;
};

/* `signers` is as for review_file_read. Always free the result. */
int review_load(struct review_loading *, const struct session *, const char *path,
		const char *signers, struct error *);
void review_loading_free(struct review_loading *);

#define scoped_review_loading scoped(review_loading_free) struct review_loading

#endif
