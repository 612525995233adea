/* Checks a headless run of a lesson, in which every prompt gets the same answer. */
#ifndef TUI_LESSON_REHEARSAL_H
#define TUI_LESSON_REHEARSAL_H

#include "tui/lesson/facts.h"

int rehearsal_check(const struct lesson *, struct error *);
/* Returns the rehearsal for "allow" or "deny", or NULL. */
const struct node *rehearsal_find(const struct lesson *, const char *answer, struct error *);
/* Returns the fumehood command that the rehearsal's `finally` names, or NULL. */
const char *const *rehearsal_last_command(const struct node *rehearsal);
/* Adds a sentence for each thing that did not go as scripted. */
void rehearsal_judge(const struct node *rehearsal, const struct lesson_facts *, int status,
		     struct strlist *faults);

#endif
