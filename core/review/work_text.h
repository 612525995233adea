/* Describes an item of the jail's other work. */
#ifndef CORE_REVIEW_WORK_TEXT_H
#define CORE_REVIEW_WORK_TEXT_H

#include "core/review/work.h"

/* The text from these still has to be escaped. */
char *work_phrase(const struct work_item *); /* "2 commits on main", to free. */
/* Appends the command that exports the item, if there is one. */
void work_add_command(struct buffer *, const struct work_item *);

#endif
