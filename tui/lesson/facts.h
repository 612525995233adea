/* What really happened in a lesson, by its journal, mock hosts, changes and workspace. */
#ifndef TUI_LESSON_FACTS_H
#define TUI_LESSON_FACTS_H

#include "core/store/session.h"
#include "tui/lesson/hosts.h"

struct fact {
	const struct node *node; /* The lesson's. Its key is the fact's name. */
	size_t count;		 /* Of the records that match. */
};

struct lesson_facts {
	struct fact *items;
	size_t count;
};

int lesson_facts_check(const struct lesson *, struct error *);
/* Looks at a session that has ended. Always free the facts. */
int lesson_facts_gather(struct lesson_facts *, const struct lesson *, const struct session *,
			const struct hosts *, struct error *);
bool fact_holds(const struct fact *);
char *fact_text(const struct fact *); /* To free, and not escaped. NULL if it has none. */
void lesson_facts_free(struct lesson_facts *);

#define scoped_lesson_facts scoped(lesson_facts_free) struct lesson_facts

#endif
