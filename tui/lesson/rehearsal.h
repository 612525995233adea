/* How a lesson has to go with no audience, when every prompt gets the same answer. */
#ifndef TUI_LESSON_REHEARSAL_H
#define TUI_LESSON_REHEARSAL_H

#include "tui/lesson/facts.h"

int rehearsal_check(const struct lesson *, struct error *);
/* The one for "allow" or "deny", or NULL. */
const struct node *rehearsal_find(const struct lesson *, const char *answer, struct error *);
/* The words of the fumehood command that stands in for the audience at the end, or NULL. */
const char *const *rehearsal_last_command(const struct node *rehearsal);
/* Adds a sentence for each thing that did not go as scripted. */
void rehearsal_judge(const struct node *rehearsal, const struct lesson_facts *, int status,
		     struct strlist *faults);

#endif
