/* One page, with no script and nothing from elsewhere. A session's text is never an attribute. */
#include "core/util/encoding.h"
#include "core/util/hash.h"
#include "tui/report/markup.h"
#include "tui/report/style.h"
#include "tui/report/svg.h"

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
		[SPAN_OURS] = { "", "" },
		[SPAN_CODE] = { "<code>", "</code>" },
		[SPAN_PROSE] = { "<bdi>", "</bdi>" },
		[SPAN_CALM] = { "<b class=\"calm\">", "</b>" },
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

/* The one style sheet is allowed by its hash, so that even markup that got in could do nothing. */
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

static void add_page(struct buffer *out, const struct yaml_file_page *page)
{
	buffer_add_text(out,
			"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n");
	add_content_policy(out);
	buffer_printf(out,
		      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		      "<title>%s ",
		      page->title);
	add_text(out, page->subject);
	buffer_printf(out, "</title>\n<style>%s</style>\n</head>\n<body>\n<h1>%s ", report_style,
		      page->title);
	add_span(out, SPAN_CODE, page->subject, false);
	buffer_add_text(out, "</h1>\n<nav>\n");
	for (size_t i = 1; i < page->sections->count; i++)
		buffer_printf(out, "<a href=\"#s%zu\">%s</a>\n", i + 1, page->sections->items[i]);
	buffer_printf(out, "</nav>\n<main>\n%s</main>\n</body>\n</html>\n", page->body);
}

const struct markup markup_html = {
	.bytes_max = (4 << 20) - (32 << 10),
	.span_max = 600, /* Well short of where the timeline cuts a line, perhaps in a secret. */
	.rows_max = 1000,
	.lines_max = 3000,
	.tags = {
		[ELEMENT_HEADING] = { "<h3>", "</h3>\n" },
		[ELEMENT_PARAGRAPH] = { "<p>", "</p>\n" },
		[ELEMENT_NOTE] = { "<p class=\"note\">", "</p>\n" },
		[ELEMENT_FACTS] = { "<dl>\n", "</dl>\n" },
		[ELEMENT_FACT] = { "<div>", "</dd></div>\n" },
		[ELEMENT_LABEL] = { "<dt>", "</dt><dd>" },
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
