/*
 * Finds out what happened in a lesson, and prints the page that ends it. It also judges a
 * rehearsal, which is a headless run in which every prompt gets the same answer.
 */
#ifndef TUI_LESSON_DEBRIEF_H
#define TUI_LESSON_DEBRIEF_H

#include "core/store/session.h"
#include "tui/lesson/lesson.h"

struct debrief_line {
	char *text;
	bool is_heading, may_start_page;
};

struct debrief {
	struct debrief_line *lines;
	size_t count;
};

void facts_forget(struct lesson *);
/* Adds a record to the facts that it matches. `kind` is event, request, change or file. */
void facts_count(struct lesson *, const char *kind, const json_t *record);
/* Counts the events, changes and files of a session that has ended. */
int facts_count_session(struct lesson *, const struct session *, struct error *);
void debrief_compose(struct debrief *, const struct lesson *, size_t columns);
void debrief_free(struct debrief *); /* Leaves it empty. */
void debrief_print(const struct lesson *, size_t columns);
/* Prints each thing that did not go as scripted, and fails if there is one. */
int rehearsal_judge(const struct lesson *, const struct node *rehearsal, int status,
		    struct error *);

#endif
