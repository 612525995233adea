/* The interface of an output format. It gets text that is redacted, shortened and escaped. */
#ifndef TUI_REPORT_MARKUP_H
#define TUI_REPORT_MARKUP_H

#include "tui/report/writer.h"

#define REPORT_TITLE "fumehood session"

enum element {
	ELEMENT_NONE,
	ELEMENT_HEADING,
	ELEMENT_PARAGRAPH,
	ELEMENT_NOTE, /* It says what was left out. */
	ELEMENT_FACTS,
	ELEMENT_FACT,
	ELEMENT_LABEL,
	ELEMENT_TABLE,
	ELEMENT_ROW,
	ELEMENT_CELL,
	ELEMENT_ASIDE,
	ELEMENT_CODE,
	ELEMENT_KINDS
};

struct markup {
	size_t bytes_max;	    /* Of all sections together. */
	size_t span_max;	    /* Bytes of one text or line. */
	size_t rows_max, lines_max; /* Of one table, and one block of code. */
	struct {
		const char *open, *close;
	} tags[ELEMENT_KINDS];
	void (*page)(struct buffer *, const char *subject, const struct strlist *section_titles,
		     const char *body);
	void (*section)(struct buffer *, const struct section_head *, size_t number,
			const char *body);
	void (*columns)(struct buffer *, const struct column *); /* After a table's opening tag. */
	void (*cell)(struct buffer *, const struct column *);	 /* In place of its opening tag. */
	void (*span)(struct buffer *, enum span, const char *text, bool in_table);
	void (*line)(struct buffer *, enum patch_part, const char *text);
	void (*chart)(struct buffer *, const struct chart *);
};

#endif
