/* Reads one line of text from the user, in place of the footer. */
#ifndef TUI_WIDGETS_EDITOR_H
#define TUI_WIDGETS_EDITOR_H

#include "tui/widgets/app.h"

struct editor {
	const char *label, *initial; /* The label is borrowed until the editor closes. */
	/* This runs after the editor has closed. The text is NULL if the user cancelled. */
	void (*done)(struct editor *, const char *text);
	bool live;	    /* Call `done` on every change, too. */
	void *owner, *data; /* To keep the data, `done` sets it to NULL. */
	int64_t id;
	void (*free_data)(void *);
};

void editor_open(struct app *, const struct editor *); /* Takes ownership of the data. */

#endif
