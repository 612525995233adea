#include "tui/report/chart.h"

#include <stdio.h>

#include "core/util/clock.h"
#include "tui/output/format.h"

const char *const lane_names[] = { "Programs", "File actions", "Network", "Denied", "Alerts" };

/* Times may be out of order, because clocks get set back and a pack's journal is untrusted. */
static void widen(int64_t *from, int64_t *to, int64_t time)
{
	if (time <= 0)
		return;
	*from = *from ? MIN(*from, time) : time;
	*to = MAX(*to, time);
}

static size_t count(struct chart *chart, enum lane_kind kind, int64_t time)
{
	struct lane *lane = &chart->lanes[kind];
	double share = (double)(MAX(time, chart->from) - chart->from) / (double)chart->span_ns;
	size_t slot = MIN((size_t)(share * CHART_SLOTS), CHART_SLOTS - 1);

	lane->total++;
	lane->counts[slot]++;
	lane->peak = MAX(lane->peak, lane->counts[slot]);
	return slot;
}

void chart_count(struct chart *chart, const struct timeline *timeline)
{
	static const enum lane_kind lanes[] = {
		[MOMENT_EXEC] = LANE_COMMANDS,	 [MOMENT_WRITE] = LANE_FILES,
		[MOMENT_CONNECT] = LANE_NETWORK, [MOMENT_HTTP] = LANE_NETWORK,
		[MOMENT_SIGN] = LANE_NETWORK,	 [MOMENT_MCP] = LANE_NETWORK
	};
	int64_t to = 0;

	*chart = (struct chart){ 0 };
	widen(&chart->from, &to, timeline->started);
	widen(&chart->from, &to, timeline->ended);
	for (size_t i = 0; i < timeline->moment_count; i++)
		if (timeline->moments[i].kind != MOMENT_REMARK)
			widen(&chart->from, &to, timeline->moments[i].time);
	for (size_t i = 0; i < timeline->alert_count; i++)
		widen(&chart->from, &to, timeline->alerts[i].time);
	chart->span_ns = MAX(to - chart->from, 1);

	for (size_t i = 0; i < timeline->moment_count; i++) {
		const struct moment *moment = &timeline->moments[i];

		if (moment->kind != MOMENT_REMARK)
			count(chart, lanes[moment->kind], moment->time);
		if (moment->denied)
			count(chart, LANE_DENIALS, moment->time);
	}
	for (size_t i = 0; i < timeline->alert_count; i++) {
		size_t slot = count(chart, LANE_ALERTS, timeline->alerts[i].time);

		chart->worst[slot] = MAX(chart->worst[slot], timeline->alerts[i].severity);
	}
}

const char *chart_offset(char out[16], int64_t nanoseconds)
{
	if (nanoseconds >= NS_PER_SECOND)
		return format_duration(out, nanoseconds);
	snprintf(out, 16, "%dms", (int)(MAX(nanoseconds, 0) / NS_PER_MS));
	return out;
}
