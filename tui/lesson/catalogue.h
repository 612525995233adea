/* Where lessons are: among the shipped profiles, and then among the user's. */
#ifndef TUI_LESSON_CATALOGUE_H
#define TUI_LESSON_CATALOGUE_H

#include "core/util/text.h"

#define FIRST_LESSON "tour"

/* The directory of each lesson, which ends with its name. The tour comes first. */
int catalogue_list(struct strlist *directories, struct error *);

#endif
