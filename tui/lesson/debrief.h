/*
 * Finds out what happened in a lesson, and prints the page that ends it. It also judges a
 * rehearsal, which is a headless run in which every prompt gets the same answer.
 */
#ifndef TUI_LESSON_DEBRIEF_H
#define TUI_LESSON_DEBRIEF_H

#include "core/store/session.h"
#include "tui/lesson/lesson.h"

struct fact {
	const struct node *node; /* The node's key is the fact's name. */
	size_t count;		 /* This many records match. */
};

struct lesson_facts {
	struct fact *items; /* The owner frees this array. */
	size_t count;
};

/* Validates the keys `facts`, `debrief` and `rehearsals`. */
int debrief_check(const struct lesson *, struct error *);
void debrief_print(const struct lesson *, const struct lesson_facts *, size_t columns);

void facts_init(struct lesson_facts *, const struct lesson *);
/* The fields are the request's host, method, path, headers and body. */
void facts_count_request(struct lesson_facts *, const char *const *fields);
/* Counts the events, changes and files of a session that has ended. */
int facts_count_session(struct lesson_facts *, const struct session *, struct error *);

/* Returns the rehearsal for "allow" or "deny", or NULL. */
const struct node *rehearsal_find(const struct lesson *, const char *answer, struct error *);
/* Returns the fumehood command that the rehearsal's `finally` names, or NULL. */
const char *const *rehearsal_last_command(const struct node *rehearsal);
/* Adds a sentence for each thing that did not go as scripted. */
void rehearsal_judge(const struct node *rehearsal, const struct lesson_facts *, int status,
		     struct strlist *faults);

#endif
