/* A report's first section, which sums up the session in a few labelled lines. */
#ifndef TUI_REPORT_OVERVIEW_H
#define TUI_REPORT_OVERVIEW_H

#include "tui/report/data.h"
#include "tui/report/writer.h"

void section_overview(struct report_writer *, const struct report_data *);

#endif
