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

enum span {
	SPAN_PLAIN, /* This is fumehood's own text, never a session's. */
	SPAN_CODE,  /* A command, path or name from a session. */
	SPAN_PROSE, /* A sentence from a session. */
	SPAN_OK,    /* These three highlight our own words. */
	SPAN_WARNING,
	SPAN_ALARM,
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

struct markup;
struct report_writer;

extern const struct markup markup_markdown, markup_html;

struct report_writer *writer_new(const struct markup *, struct redactor *); /* Borrows both. */
/* Appends the whole document, and frees the writer. The subject names the session. */
void writer_finish(struct report_writer *, const char *subject, struct buffer *out);

/* Reserves space for the `later` sections. An empty section is omitted. */
void writer_section(struct report_writer *, const struct section_head *, size_t later);
bool writer_is_full(struct report_writer *); /* Also ends the current block. */
/* Counts items that the caller skipped. */
void writer_omit(struct report_writer *, enum unit, size_t count);

/* Each of these starts a run of text, which writer_add continues. */
void writer_heading(struct report_writer *, const char *path);
void writer_paragraph(struct report_writer *, enum span, const char *format, ...) PRINTF_LIKE(3, 4);
/* An entry in a list of labelled values. */
void writer_fact(struct report_writer *, const char *label);
void writer_cell(struct report_writer *, enum span, const char *format, ...) PRINTF_LIKE(3, 4);
void writer_add(struct report_writer *, enum span, const char *format, ...) PRINTF_LIKE(3, 4);
/* Starts a line of secondary text. */
void writer_aside(struct report_writer *, enum span, const char *format, ...) PRINTF_LIKE(3, 4);

/* The columns are borrowed, and end with a NULL title. A table with no row does not appear. */
void writer_table(struct report_writer *, const struct column *);
/* False if it is left out; its cells can then be skipped. */
bool writer_row(struct report_writer *);
/* A line of code, without its newline. Plain code is PATCH_CONTEXT. */
void writer_line(struct report_writer *, enum patch_part, const char *text, size_t length);
void writer_chart(struct report_writer *, const struct chart *);

#endif
