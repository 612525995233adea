/* The first section of a report, which sums up the session in a few facts. */
#ifndef TUI_REPORT_OVERVIEW_H
#define TUI_REPORT_OVERVIEW_H

#include "tui/report/data.h"
#include "tui/report/writer.h"

void section_overview(struct report_writer *, const struct report_data *);

#endif
