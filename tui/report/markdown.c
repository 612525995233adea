/*
 * Writes GitHub's Markdown. GitHub finds mentions, references, emoji and bare links after it has
 * removed backslashes, so only a code span makes untrusted text inert.
 */
#include <ctype.h>

#include "tui/report/writer.h"

#define COMMENT_MAX 65536
#define PAGE_FRAME_BYTES 1024
#define FENCE "``````"
#define TICKS "````````````````````````````````"

static bool has_run_of_ticks(const char *text, size_t wanted)
{
	for (size_t run = 0; (text = strchr(text, '`')); text += run)
		if ((run = strspn(text, "`")) == wanted)
			return true;
	return false;
}

/* Use the shortest delimiter that works, because GitHub ignores one longer than 80. */
static void add_code_span(struct buffer *out, const char *text, bool in_table)
{
	const char *pad = strchr("` ", *text) || strchr("` ", text[strlen(text) - 1]) ? " " : "";
	int ticks = 1;

	while (has_run_of_ticks(text, (size_t)ticks))
		ticks++;
	/* Delimiters that touch would read as one. */
	if (out->length && out->data[out->length - 1] == '`')
		buffer_add_byte(out, ' ');
	buffer_printf(out, "%.*s%s", ticks, TICKS, pad);
	for (; *text; text++) {
		if (*text == '|' && in_table)
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *text);
	}
	buffer_printf(out, "%s%.*s", pad, ticks, TICKS);
}

/* Renderers disagree on whether \\| ends a cell, so such a bar goes between two code spans. */
static void add_code(struct buffer *out, const char *text, bool in_table)
{
	for (const char *bar; in_table && (bar = strstr(text, "\\|")); text = bar + 2) {
		scoped_free char *before = xstrndup(text, (size_t)(bar + 1 - text));

		add_code_span(out, before, true);
		buffer_add_text(out, "\\|");
	}
	if (*text)
		add_code_span(out, text, in_table);
}

static bool is_letter(char c)
{
	return isascii(c) && isalpha(c);
}

static bool is_plain_sentence(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!is_letter(*at) && !strchr(" ,;'", *at) &&
		    !(strchr(".:", *at) && (!at[1] || at[1] == ' ')))
			return false;
	return is_letter(*text);
}

static void add_words(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\\`*_[]<>|~&#!$", *text))
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *text);
	}
}

static void add_span(struct buffer *out, enum span span, const char *text, bool in_table)
{
	const char *emphasis = span >= SPAN_WARNING ? "**" : "";

	if (span == SPAN_CODE || (span == SPAN_PROSE && !is_plain_sentence(text))) {
		add_code(out, text, in_table);
		return;
	}
	buffer_add_text(out, emphasis);
	add_words(out, text);
	buffer_add_text(out, emphasis);
}

/*
 * Escape a line that could close the fence. A longer fence fails, as renderers count only to 255.
 */
static void add_line(struct buffer *out, enum patch_part part UNUSED, const char *text)
{
	int indent = (int)strspn(text, " \t");

	if (text_starts(text + indent, FENCE))
		buffer_printf(out, "%.*s\\x60%s\n", indent, text, text + indent + 1);
	else
		buffer_printf(out, "%s\n", text);
}

static void add_columns(struct buffer *out, const struct column *columns)
{
	for (const struct column *column = columns; column->title; column++)
		buffer_printf(out, "| %s ", column->title);
	buffer_add_text(out, "|\n");
	for (const struct column *column = columns; column->title; column++)
		buffer_add_text(out, column->kind == COLUMN_NUMBER ? "|--:" : "|---");
	buffer_add_text(out, "|\n");
}

static void start_cell(struct buffer *out, const struct column *column UNUSED)
{
	buffer_add_byte(out, ' ');
}

static void add_chart(struct buffer *out, const struct chart *chart)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };

	buffer_add_text(out, "```text\n");
	for (enum lane_kind kind = 0; kind < LANE_KINDS; kind++) {
		const struct lane *lane = &chart->lanes[kind];

		buffer_printf(out, "%-13s", lane_names[kind]);
		for (size_t slot = 0; slot < CHART_SLOTS; slot++) {
			size_t count = lane->counts[slot];

			if (!count)
				buffer_add_byte(out, '.');
			else if (kind == LANE_ALERTS)
				buffer_add_byte(out, "LMH"[chart->worst[slot]]);
			else
				buffer_add_text(out,
						bars[(count * ARRAY_SIZE(bars) - 1) / lane->peak]);
		}
		buffer_printf(out, " %zu\n", lane->total);
	}
	buffer_printf(out, "%14s%*s\n```\n\n", "0", CHART_SLOTS - 1,
		      chart_offset((char[16]){ 0 }, chart->span_ns));
}

static void add_section(struct buffer *out, const struct section_head *head, size_t number,
			const char *body)
{
	if (head->folded)
		buffer_printf(out, "<details><summary>%s</summary>\n\n%s</details>\n\n",
			      head->title, body);
	else if (number > 1)
		buffer_printf(out, "### %s\n\n%s", head->title, body);
	else
		buffer_add_text(out, body);
}

static void add_page(struct buffer *out, const char *subject, const struct strlist *titles UNUSED,
		     const char *body)
{
	buffer_add_text(out, "## " REPORT_TITLE " ");
	add_code(out, subject, false);
	buffer_printf(out, "\n\n%s", body);
	if (text_ends(out->data, "\n\n"))
		buffer_truncate(out, out->length - 1);
}

const struct markup markup_markdown = {
	.bytes_max = COMMENT_MAX - PAGE_FRAME_BYTES,
	.span_max = 300, /* Too short to hold a run of backticks of every length in TICKS. */
	.rows_max = 100,
	.lines_max = 300,
	.tags = {
		[ELEMENT_HEADING] = { "#### ", "\n\n" },
		[ELEMENT_PARAGRAPH] = { "", "\n\n" },
		[ELEMENT_NOTE] = { "> ", "\n\n" },
		[ELEMENT_FACTS] = { "", "\n" },
		[ELEMENT_FACT] = { "- **", "\n" },
		[ELEMENT_LABEL] = { "", ":** " },
		[ELEMENT_TABLE] = { "", "\n" },
		[ELEMENT_ROW] = { "|", "\n" },
		[ELEMENT_CELL] = { "", " |" },
		[ELEMENT_ASIDE] = { "<br>", "" },
		[ELEMENT_CODE] = { FENCE "diff\n", FENCE "\n\n" },
	},
	.page = add_page,
	.section = add_section,
	.columns = add_columns,
	.cell = start_cell,
	.span = add_span,
	.line = add_line,
	.chart = add_chart,
};
