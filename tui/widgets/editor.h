/* One line of text from the user, in place of the footer. */
#ifndef TUI_WIDGETS_EDITOR_H
#define TUI_WIDGETS_EDITOR_H

#include "core/util/json.h"
#include "tui/app.h"

struct editor {
	const char *label, *initial; /* The label has to last. */
	/* Called after it has closed, with NULL if the user backed out. */
	void (*done)(void *owner, const json_t *data, const char *text);
	bool live; /* Call `done` on every change, too. */
	void *owner;
	json_t *data;
};

void editor_open(struct app *, const struct editor *); /* Takes the data. */

#endif
