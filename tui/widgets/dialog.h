/*
 * A page of text over the screen, which the user reads, answers with a key, or picks a line from.
 */
#ifndef TUI_WIDGETS_DIALOG_H
#define TUI_WIDGETS_DIALOG_H

#include "tui/widgets/app.h"

struct page_line {
	enum look look;
	char *label, *text;
	bool is_prose; /* It wraps between words even on a page of code. */
	bool *changed; /* In a diff, it flags each byte of the words that differ. Or NULL. */
};

struct page {
	struct page_line *lines;
	size_t count;
};

struct choice {
	uint32_t key;
	const char *label;
};

/* clang-format off */
#define CHOICES_YES_NO { { 'y', "yes" }, { 'n', "no" } }
/* clang-format on */

struct dialog {
	const char *title;
	struct page page;
	struct choice choices[7]; /* A key of 0 ends them. */
	bool selectable;	  /* It has a cursor, and its lines are cut and not wrapped. */
	bool is_code;		  /* It fills the screen, and tabs are spaces. */
	const char *if_empty;	  /* If the page has no lines, this message replaces the dialog. */
	/* This runs after the dialog has closed. To keep the data, it sets `data` to NULL. */
	void (*chosen)(struct dialog *, uint32_t key);
	size_t cursor; /* The selected line, once `chosen` runs. */
	void *owner, *data;
	int64_t id;
	void (*free_data)(void *); /* NULL means free(). */
};

void page_add(struct page *, enum look, const char *format, ...) PRINTF_LIKE(3, 4);
void page_add_each(struct page *, enum look, const char *prefix, const struct strlist *lines);
void page_add_gap(struct page *);
/* These add a labelled line. The first adds nothing if the text is NULL or empty. */
void page_field(struct page *, const char *label, const char *text);
void page_fieldf(struct page *, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);
void page_free(struct page *);
/* Takes ownership of the page and the data. */
void dialog_open(struct app *, const struct dialog *);
void dialog_error(struct app *, const struct error *);
/* Lists the warnings, if there are any. */
void dialog_warnings(struct app *, const char *title, const struct strlist *);
void dialog_help(struct app *);	   /* Lists the keys of the top view. */
void dialog_free(struct dialog *); /* Only a dialog that was never opened needs this. */

#endif
