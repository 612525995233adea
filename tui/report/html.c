/* Writes one self-contained HTML page without scripts. Session text never goes in an attribute. */
#include "core/util/encoding.h"
#include "core/util/hash.h"
#include "tui/report/chart.h"
#include "tui/report/writer.h"

/* The style sheet covers light and dark themes, narrow screens and print. */
static const char report_style[] =
	":root{color-scheme:light dark;--page:#fff;--ink:#1c2128;--dim:#57606a;--rule:#d5dae0;\n"
	"--panel:#f5f7f9;--link:#0a5fc2;--bar:#4a7dbd;--calm:#17692f;--warning:#855700;\n"
	"--alarm:#b81f2b;--added:#e2f7e7;--removed:#fdeaea}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--page:#11151b;--ink:#e2e8ef;\n"
	"--dim:#9ba6b2;--rule:#333b45;--panel:#1a2028;--link:#6cb2ff;--bar:#6199dd;\n"
	"--calm:#62cf7d;--warning:#e5b347;--alarm:#ff8880;--added:#14301e;--removed:#3b1b1e}}\n"
	"*{box-sizing:border-box}\n"
	"body{max-width:68rem;margin:0 auto;padding:1.5rem 1.25rem 3rem;background:var(--page);\n"
	"color:var(--ink);font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
	"h1{font-size:1.6rem;line-height:1.25;margin:0 0 .5rem}\n"
	"h2{font-size:1.15rem;margin:2rem 0 .5rem}\n"
	"h3{font-size:1rem;font-weight:400;margin:1.25rem 0 .4rem}\n"
	"h3 code{font-weight:700}\n"
	"nav{display:flex;flex-wrap:wrap;gap:.1rem 1rem;font-size:.9rem}\n"
	"a{color:var(--link)}\n"
	"code,pre{font-family:ui-monospace,monospace;white-space:pre-wrap}\n"
	"code{font-size:.88em}\n"
	"code,bdi,pre span{unicode-bidi:isolate}\n"
	"small{display:block;color:var(--dim);font-size:.88em}\n"
	"dl{margin:0;padding:.6rem 1rem;background:var(--panel);border:1px solid var(--rule);\n"
	"border-radius:6px}\n"
	"dl div{display:grid;grid-template-columns:8rem 1fr;padding:.2rem 0}\n"
	"dt{color:var(--dim)}\n"
	"dd{margin:0;overflow:hidden}\n"
	"b{padding:0 .45em;border:1px "
	"solid;border-radius:.7em;font-size:.85em;white-space:nowrap}\n"
	"b.calm{color:var(--calm);font-weight:400}\n"
	"b.warning{color:var(--warning)}\n"
	"b.alarm{color:var(--page);background:var(--alarm);border-color:var(--alarm)}\n"
	"table{width:100%;border-collapse:collapse}\n"
	"th{color:var(--dim);font-size:.85rem;text-align:left;white-space:nowrap}\n"
	"th,td{padding:.35rem .6rem;border-bottom:1px solid var(--rule);vertical-align:baseline}\n"
	"td{overflow:hidden}\n"
	".short,.number{width:1%;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
	".number{text-align:right}\n"
	".note{color:var(--dim);border-left:3px solid var(--warning);padding-left:.7rem}\n"
	"pre{margin:0;border:1px solid var(--rule);border-radius:6px;font-size:.82rem;tab-size:4;\n"
	"overflow:hidden}\n"
	"pre span{display:block;padding:0 .6rem 0 calc(.6rem + 1ch);text-indent:-1ch}\n"
	".range{color:var(--dim);background:var(--panel)}\n"
	".added{background:var(--added)}\n"
	".removed{background:var(--removed)}\n"
	"figure{margin:0}\n"
	"figcaption{color:var(--dim);font-size:.85rem;margin-top:.4rem}\n"
	"figcaption span{white-space:nowrap;margin-left:.4rem}\n"
	"svg{overflow:visible}\n"
	"text{fill:var(--dim);font-size:12px}\n"
	"text.name{fill:var(--ink);font-weight:600}\n"
	"line{stroke:var(--rule)}\n"
	".bar{fill:var(--bar)}\n"
	".low{fill:var(--page);stroke:var(--dim);stroke-width:2}\n"
	".medium{fill:var(--warning);stroke:var(--page)}\n"
	".high{fill:var(--alarm)}\n"
	"@media screen and (max-width:42rem){body{padding:1rem .8rem}\n"
	"dl div{display:block}\n"
	"dt{font-size:.85rem}\n"
	"thead{position:absolute;clip-path:inset(50%);width:1px;overflow:hidden}\n"
	"table,tbody,thead{display:block}\n"
	"tr{display:flex;flex-wrap:wrap;gap:.1rem .9rem;padding:.5rem 0;\n"
	"border-bottom:1px solid var(--rule)}\n"
	"td{padding:0;border:0;width:100%;order:-1}\n"
	"td.short,td.number{width:auto;order:0;font-size:.9rem;white-space:normal}\n"
	"td:empty{display:none}\n"
	"td.short::before,td.number::before{content:attr(data-label) ' ';color:var(--dim)}}\n"
	"@media print{body{max-width:none;padding:0;font-size:10pt}\n"
	"nav{display:none}\n"
	"h2,h3{break-after:avoid}\n"
	"tr,figure,dl{break-inside:avoid}\n"
	"b,pre span{print-color-adjust:exact;-webkit-print-color-adjust:exact}}\n";

/* The chart's x positions are percentages, so that a narrow page shrinks the bars, not the text. */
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

/* Use integers, because printf could write the locale's decimal comma. */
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
			      shapes[chart->worst[slot]]);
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

static void svg_add_chart(struct buffer *out, const struct chart *chart)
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

static const char *const column_classes[] = { "text", "short", "number" };

static void add_text(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			buffer_printf(out, "&#%d;", *text);
		else
			buffer_add_byte(out, *text);
	}
}

static void add_span(struct buffer *out, enum span span, const char *text, bool in_table UNUSED)
{
	static const char *const tags[][2] = {
		[SPAN_PLAIN] = { "", "" },
		[SPAN_CODE] = { "<code>", "</code>" },
		[SPAN_PROSE] = { "<bdi>", "</bdi>" },
		[SPAN_OK] = { "<b class=\"calm\">", "</b>" },
		[SPAN_WARNING] = { "<b class=\"warning\">", "</b>" },
		[SPAN_ALARM] = { "<b class=\"alarm\">", "</b>" },
	};

	buffer_add_text(out, tags[span][0]);
	add_text(out, text);
	buffer_add_text(out, tags[span][1]);
}

static void add_line(struct buffer *out, enum patch_part part, const char *text)
{
	buffer_add_text(out, part == PATCH_ADDED     ? "<span class=\"added\">"
			     : part == PATCH_REMOVED ? "<span class=\"removed\">"
			     : part == PATCH_CONTEXT ? "<span>"
						     : "<span class=\"range\">");
	add_text(out, text);
	buffer_add_text(out, "\n</span>");
}

static void add_columns(struct buffer *out, const struct column *column)
{
	buffer_add_text(out, "<thead><tr>");
	for (; column->title; column++)
		buffer_printf(out, "<th class=\"%s\">%s</th>", column_classes[column->kind],
			      column->title);
	buffer_add_text(out, "</tr></thead><tbody>\n");
}

static void start_cell(struct buffer *out, const struct column *column)
{
	if (column->kind == COLUMN_TEXT)
		buffer_add_text(out, "<td>");
	else
		buffer_printf(out, "<td class=\"%s\" data-label=\"%s\">",
			      column_classes[column->kind], column->title);
}

static void add_section(struct buffer *out, const struct section_head *head, size_t number,
			const char *body)
{
	buffer_printf(out, "<section id=\"s%zu\">\n<h2>%s</h2>\n%s</section>\n", number,
		      head->title, body);
}

/* The policy allows only our style sheet, by its hash, so injected markup could do nothing. */
static void add_content_policy(struct buffer *out)
{
	const struct digest digest = hash_bytes(report_style, strlen(report_style));
	scoped_buffer bytes = { 0 };

	decode_hex(&bytes, digest.hex, HASH_LENGTH);
	buffer_add_text(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
			     "'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-");
	encode_base64(out, bytes.data, bytes.length);
	buffer_add_text(out, "'\">\n");
}

static void add_page(struct buffer *out, const char *subject, const struct strlist *titles,
		     const char *body)
{
	buffer_add_text(out,
			"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n");
	add_content_policy(out);
	buffer_add_text(out,
			"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
			"<title>" REPORT_TITLE " ");
	add_text(out, subject);
	buffer_printf(out, "</title>\n<style>%s</style>\n</head>\n<body>\n<h1>" REPORT_TITLE " ",
		      report_style);
	add_span(out, SPAN_CODE, subject, false);
	buffer_add_text(out, "</h1>\n<nav>\n");
	for (size_t i = 1; i < titles->count; i++)
		buffer_printf(out, "<a href=\"#s%zu\">%s</a>\n", i + 1, titles->items[i]);
	buffer_printf(out, "</nav>\n<main>\n%s</main>\n</body>\n</html>\n", body);
}

const struct markup markup_html = {
	.bytes_max = (4 << 20) - (32 << 10),
	.span_max = 600, /* This is below the timeline's limit, which may cut a secret in two. */
	.rows_max = 1000,
	.lines_max = 3000,
	.tags = {
		[ELEMENT_HEADING] = { "<h3>", "</h3>\n" },
		[ELEMENT_PARAGRAPH] = { "<p>", "</p>\n" },
		[ELEMENT_NOTE] = { "<p class=\"note\">", "</p>\n" },
		[ELEMENT_FACTS] = { "<dl>\n", "</dl>\n" },
		[ELEMENT_FACT] = { "<div><dt>", "</dd></div>\n" },
		[ELEMENT_LABEL] = { "", "</dt><dd>" },
		[ELEMENT_TABLE] = { "<table>", "</tbody></table>\n" },
		[ELEMENT_ROW] = { "<tr>", "</tr>\n" },
		[ELEMENT_CELL] = { "", "</td>" },
		[ELEMENT_ASIDE] = { "<small>", "</small>" },
		[ELEMENT_CODE] = { "<pre>", "</pre>\n" },
	},
	.page = add_page,
	.section = add_section,
	.columns = add_columns,
	.cell = start_cell,
	.span = add_span,
	.line = add_line,
	.chart = svg_add_chart,
};
