/* Checks a lesson's facts against its journal, mock hosts, changes and workspace. */
#ifndef TUI_LESSON_FACTS_H
#define TUI_LESSON_FACTS_H

#include "core/store/session.h"
#include "tui/lesson/hosts.h"

struct fact {
	const struct node *node; /* The node's key is the fact's name. */
	size_t count;		 /* This many records match. */
};

struct lesson_facts {
	struct fact *items;
	size_t count;
};

int lesson_facts_check(const struct lesson *, struct error *);
/* Examines a session that has ended. Free the facts even on failure. */
int lesson_facts_gather(struct lesson_facts *, const struct lesson *, const struct session *,
			const struct hosts *, struct error *);
bool fact_holds(const struct fact *);
char *fact_text(const struct fact *); /* Returns unescaped text to free, or NULL. */
void lesson_facts_free(struct lesson_facts *);

#define scoped_lesson_facts scoped(lesson_facts_free) struct lesson_facts

#endif
