/* The chart as inline SVG. Lanes have names and marks have shapes, so colour only adds. */
#ifndef TUI_REPORT_SVG_H
#define TUI_REPORT_SVG_H

#include "tui/report/chart.h"

void svg_add_chart(struct buffer *, const struct chart *); /* A figure, with its legend. */

#endif
