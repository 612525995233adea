/* Horizontal positions are percentages, so that a narrow page shrinks the bars and not the text. */
#include "tui/report/svg.h"

enum { LABEL_HEIGHT = 32, BAR_HEIGHT = 30, BAR_HEIGHT_MIN = 3, MARK_HEIGHT = 16, AXIS_HEIGHT = 22 };
enum { TICKS = 4, SLOT_UNITS = 10 };

static const char *const shapes[] = {
	[SEVERITY_LOW] = "<circle class=\"low\" r=\"3.5\"/>",
	[SEVERITY_MEDIUM] = "<path class=\"medium\" d=\"M0-6 6 0 0 6-6 0z\"/>",
	[SEVERITY_HIGH] = "<path class=\"high\" d=\"M0-7 7 6H-7z\"/>",
};

static int lane_height(enum lane_kind kind)
{
	return LABEL_HEIGHT + (kind == LANE_ALERTS ? MARK_HEIGHT : BAR_HEIGHT);
}

/* In whole numbers, since printf would write the locale's decimal comma. */
static void add_percent(struct buffer *out, const char *name, size_t units)
{
	size_t hundredths = units * 10000 / ((size_t)CHART_SLOTS * SLOT_UNITS);

	buffer_printf(out, " %s=\"%zu.%02zu%%\"", name, hundredths / 100, hundredths % 100);
}

static void add_slot(struct buffer *out, const struct chart *chart, enum lane_kind kind,
		     size_t slot, int base)
{
	const struct lane *lane = &chart->lanes[kind];
	int height = MAX((int)(lane->counts[slot] * BAR_HEIGHT / lane->peak), BAR_HEIGHT_MIN);

	buffer_printf(out, "<g><title>%zu at %s</title>", lane->counts[slot],
		      chart_offset((char[16]){ 0 }, chart->span_ns / CHART_SLOTS * (int64_t)slot));
	if (kind == LANE_ALERTS) {
		buffer_add_text(out, "<svg");
		add_percent(out, "x", slot * SLOT_UNITS + SLOT_UNITS / 2);
		buffer_printf(out, " y=\"%d\">%s</svg></g>\n", base - MARK_HEIGHT / 2,
			      shapes[chart->gravest[slot]]);
		return;
	}
	buffer_printf(out, "<rect class=\"%s\"", kind == LANE_DENIALS ? "high" : "bar");
	add_percent(out, "x", slot * SLOT_UNITS + 1);
	add_percent(out, "width", SLOT_UNITS - 2);
	buffer_printf(out, " y=\"%d\" height=\"%d\"/></g>\n", base - height, height);
}

static void add_lane(struct buffer *out, const struct chart *chart, enum lane_kind kind, int top)
{
	const struct lane *lane = &chart->lanes[kind];
	int base = top + lane_height(kind), label = top + LABEL_HEIGHT - 5;

	buffer_printf(out, "<text class=\"name\" y=\"%d\">%s: %zu</text>\n", label,
		      lane_names[kind], lane->total);
	if (lane->total && kind != LANE_ALERTS)
		buffer_printf(
			out, "<text x=\"100%%\" y=\"%d\" text-anchor=\"end\">tallest: %zu</text>\n",
			label, lane->peak);
	buffer_printf(out, "<line x2=\"100%%\" y1=\"%d\" y2=\"%d\"/>\n", base, base);
	for (size_t slot = 0; slot < CHART_SLOTS; slot++)
		if (lane->counts[slot])
			add_slot(out, chart, kind, slot, base);
}

static void add_axis(struct buffer *out, const struct chart *chart, int top)
{
	for (int tick = 0; tick <= TICKS; tick++) {
		int percent = tick * 100 / TICKS;
		const char *anchor = tick == TICKS ? "end" : tick ? "middle" : "start";

		buffer_printf(out, "<line x1=\"%d%%\" x2=\"%d%%\" y1=\"%d\" y2=\"%d\"/>", percent,
			      percent, top, top + 5);
		buffer_printf(out, "<text x=\"%d%%\" y=\"%d\" text-anchor=\"%s\">%s</text>\n",
			      percent, top + AXIS_HEIGHT - 4, anchor,
			      tick ? chart_offset((char[16]){ 0 }, chart->span_ns / TICKS * tick)
				   : "0");
	}
}

void svg_add_chart(struct buffer *out, const struct chart *chart)
{
	int height = AXIS_HEIGHT, top = 0;

	buffer_add_text(out, "<figure><svg role=\"img\" aria-label=\"Activity over time.");
	for (enum lane_kind kind = 0; kind < LANE_KINDS; kind++) {
		buffer_printf(out, " %s: %zu.", lane_names[kind], chart->lanes[kind].total);
		height += lane_height(kind);
	}
	buffer_printf(out, "\" width=\"100%%\" height=\"%d\">\n", height);
	for (enum lane_kind kind = 0; kind < LANE_KINDS; top += lane_height(kind++))
		add_lane(out, chart, kind, top);
	add_axis(out, chart, top);
	buffer_add_text(out, "</svg>\n<figcaption>Each lane has its own scale. Alerts:");
	for (enum severity severity = 0; severity <= SEVERITY_HIGH; severity++)
		buffer_printf(out,
			      " <span><svg aria-hidden=\"true\" width=\"14\" height=\"14\" "
			      "viewBox=\"-8 -9 16 16\">%s</svg> %s</span>",
			      shapes[severity], severity_names[severity]);
	buffer_add_text(out, "</figcaption></figure>\n");
}
