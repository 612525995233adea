/* A page of text over the screen, to read, to answer with one key, or to choose a line from. */
#ifndef TUI_WIDGETS_DIALOG_H
#define TUI_WIDGETS_DIALOG_H

#include "core/util/json.h"
#include "tui/app.h"

struct page_line {
	enum look look;
	char *label, *text;
	bool is_prose; /* It wraps between words even on a page of code. */
};

struct page {
	struct page_line *lines;
	size_t count;
};

struct choice {
	uint32_t key;
	const char *label;
};

struct dialog {
	const char *title;
	struct page page;
	const struct choice *choices; /* Ends with a key of 0, or is NULL. */
	bool selectable;	      /* It has a cursor, and its lines are cut and not wrapped. */
	bool is_code;		      /* It fills the screen, and tabs are spaces. */
	/* Called after the dialog has closed. `line` is the cursor's. */
	void (*chosen)(void *owner, const json_t *data, uint32_t key, size_t line);
	void *owner;
	json_t *data;
};

void page_add(struct page *, enum look, const char *format, ...) PRINTF_LIKE(3, 4);
/* Nothing, if there is no text. */
void page_field(struct page *, const char *label, const char *text);
void page_free(struct page *);
void dialog_open(struct app *, const struct dialog *); /* Takes its page and data. */
void dialog_error(struct app *, const struct error *);

#endif
