/*
 * Sections write through this interface, whatever the format. It redacts, shortens and escapes all
 * text. It also keeps the report within its size limit by dropping whole rows, paragraphs and
 * lines, and says what it dropped. Each block is closed when the next one begins.
 */
#ifndef TUI_REPORT_WRITER_H
#define TUI_REPORT_WRITER_H

#include "core/review/patch.h"
#include "core/secrets/redact.h"
#include "tui/report/chart.h"

#define REPORT_TITLE "fumehood session"

enum span {
	SPAN_CODE,  /* A command, path or name from a session. */
	SPAN_PROSE, /* A sentence from a session. */
	SPAN_PLAIN, /* This is fumehood's own text, never a session's. */
	SPAN_OK,    /* These three highlight our own words. */
	SPAN_WARNING,
	SPAN_ALARM,
};

enum element {
	ELEMENT_NONE,
	ELEMENT_HEADING,
	ELEMENT_PARAGRAPH,
	ELEMENT_NOTE, /* It says what was left out. */
	ELEMENT_FACTS,
	ELEMENT_FACT,
	ELEMENT_LABEL, /* The first part of a fact. */
	ELEMENT_TABLE,
	ELEMENT_ROW,
	ELEMENT_CELL,
	ELEMENT_ASIDE,
	ELEMENT_CODE,
	ELEMENT_KINDS
};

enum column_kind { COLUMN_TEXT, COLUMN_SHORT, COLUMN_NUMBER };

struct column {
	const char *title;
	enum column_kind kind;
};

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })

enum unit { UNIT_ROW, UNIT_PARAGRAPH, UNIT_LINE, UNIT_FILE, UNIT_KINDS };

struct section_head {
	const char *title;
	const char *command; /* The subcommand that prints what is left out. */
	bool folded;	     /* It starts collapsed, if the format supports that. */
};

/* An output format. It gets text that is redacted, shortened and escaped. */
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

struct report_writer;

extern const struct markup markup_markdown, markup_html;
extern const char *const severity_spans[]; /* The name of the span for each severity. */

struct report_writer *writer_new(const struct markup *, struct redactor *); /* Borrows both. */
/* Appends the whole document, and frees the writer. The subject names the session. */
void writer_finish(struct report_writer *, const char *subject, struct buffer *out);

/* Reserves space for the `later` sections. An empty section is omitted. */
void writer_section(struct report_writer *, const struct section_head *, size_t later);
bool writer_is_full(struct report_writer *); /* Also ends the current block. */
/* Counts items that the caller skipped. */
void writer_omit(struct report_writer *, enum unit, size_t count);

/*
 * Starts a heading, paragraph, fact or row. The format is printf's, with these marks:
 *
 *	{code:%s}	A span: code, prose, plain, ok, warning or alarm. Other text is plain.
 *	|		Ends a fact's label, or a row's cell.
 *	\n		Starts a line of secondary text, which is left out if it stays empty.
 *
 * Marks count only in the format, never in an argument. An argument may give a span's name.
 */
void writer_start(struct report_writer *, enum element, const char *format, ...) PRINTF_LIKE(3, 4);
#define writer_paragraph(writer, ...) writer_start(writer, ELEMENT_PARAGRAPH, __VA_ARGS__)
#define writer_fact(writer, ...) writer_start(writer, ELEMENT_FACT, __VA_ARGS__)
#define writer_row(writer, ...) writer_start(writer, ELEMENT_ROW, __VA_ARGS__)
/* Continues what writer_start began, with a format of the same kind. */
void writer_add(struct report_writer *, const char *format, ...) PRINTF_LIKE(2, 3);

/* The columns are borrowed, and end with a NULL title. A table with no row does not appear. */
void writer_table(struct report_writer *, const struct column *);
/* A line of code, without its newline. Plain code is PATCH_CONTEXT. */
void writer_line(struct report_writer *, enum patch_part, const char *text, size_t length);
void writer_chart(struct report_writer *, const struct chart *);

#endif
