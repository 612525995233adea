/*
 * A lesson is a directory of untrusted data. lesson_load validates every node against fumehood-
 * lesson(5), so the code that reads a lesson checks nothing again.
 */
#ifndef TUI_LESSON_LESSON_H
#define TUI_LESSON_LESSON_H

#include "core/util/text.h"
#include "core/util/yaml.h"

/* Appends the text as escaped lines, broken at its newlines and between words. */
void lesson_wrap_text(struct strlist *lines, const char *text, size_t columns);

#define LESSON_FILE "lesson.yaml"
#define LESSON_PROFILE "profile.yaml"
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct lesson {
	char *path;	  /* This is the path of lesson.yaml. */
	struct node root; /* Borrows the path. */
	const char *title, *project;
	struct buffer profile; /* These are the validated bytes of profile.yaml, if any. */
};

void lesson_free(struct lesson *);

const struct node *lesson_get(const struct lesson *, const char *key); /* Or NULL. */
/* The text under a key of a map, or NULL. Accepts NULL. */
const char *lesson_text(const struct node *map, const char *key);
/* Checks that a map has each of the keys, with a single value. */
int lesson_require(const struct node *map, const char *const *keys, struct error *);
/* Checks that a map's key, if it is there, is a whole number in the range. */
int lesson_check_number(const struct node *map, const char *key, int min, int max, struct error *);
int lesson_number(const struct node *map, const char *key, int fallback);

#define scoped_lesson scoped(lesson_free) struct lesson
/* Accepts NULL for the list or map. */
#define node_foreach(item, list)                                                                   \
	for (const struct node *all_##item = (list),                                               \
			       *(item) = all_##item ? all_##item->items : NULL;                    \
	     (item) && (item) < all_##item->items + all_##item->count; (item)++)

#endif
