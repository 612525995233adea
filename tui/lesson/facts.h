/* What really happened in a lesson, by its journal, mock hosts, changes and workspace. */
#ifndef TUI_LESSON_FACTS_H
#define TUI_LESSON_FACTS_H

#include "core/store/session.h"
#include "tui/lesson/hosts.h"

struct fact {
	const struct node *node; /* The lesson's. Its key is the fact's name. */
	size_t count;		 /* Of the records that match. */
};

struct facts {
	struct fact *items;
	size_t count;
};

int facts_check(const struct lesson *, struct error *);
/* Looks at a session that has ended. Always free the facts. */
int facts_gather(struct facts *, const struct lesson *, const struct session *,
		 const struct hosts *, struct error *);
bool fact_holds(const struct fact *);
char *fact_text(const struct fact *); /* To free, and not escaped. NULL if it has none. */
void facts_free(struct facts *);

#define scoped_facts scoped(facts_free) struct facts

#endif
