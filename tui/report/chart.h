/* A session's activity, counted in a fixed number of equal slots of time. */
#ifndef TUI_REPORT_CHART_H
#define TUI_REPORT_CHART_H

#include "core/event/timeline.h"

#define CHART_SLOTS 60

enum lane_kind { LANE_COMMANDS, LANE_FILES, LANE_NETWORK, LANE_DENIALS, LANE_ALERTS, LANE_KINDS };
extern const char *const lane_names[];

struct lane {
	size_t counts[CHART_SLOTS];
	size_t total, peak;
};

struct chart {
	int64_t from, span_ns;
	struct lane lanes[LANE_KINDS];
	enum severity worst[CHART_SLOTS]; /* This is the highest severity in each slot. */
};

void chart_count(struct chart *, const struct timeline *);
const char *chart_offset(char out[16], int64_t nanoseconds); /* "40ms", "2m05s". */

#endif
