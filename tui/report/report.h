/* Writes a session's report for reviewers. */
#ifndef TUI_REPORT_REPORT_H
#define TUI_REPORT_REPORT_H

#include "tui/report/data.h"
#include "tui/report/writer.h"

/* Appends the whole document, which is also safe to show in a terminal. */
void report_write(struct buffer *, const struct markup *, const struct report_data *);

#endif
