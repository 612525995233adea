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
	size_t *matches; /* For each of `facts`, the number of records that have matched so far. */
};

void lesson_free(struct lesson *);

const struct node *lesson_get(const struct lesson *, const char *key); /* Or NULL. */
/* These two read a key of a map. They accept a missing key, and NULL for the map. */
const char *lesson_text(const struct node *map, const char *key);
int lesson_number(const struct node *map, const char *key, int fallback);
const char *lesson_content(const struct node *); /* The text of a file or a page. */

#define scoped_lesson scoped(lesson_free) struct lesson
/* Accepts NULL for the list or map. */
#define node_foreach(item, list)                                                                   \
	for (const struct node *all_##item = (list),                                               \
			       *(item) = all_##item ? all_##item->items : NULL;                    \
	     (item) && (item) < all_##item->items + all_##item->count; (item)++)

#endif
