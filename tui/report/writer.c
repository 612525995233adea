#include "tui/report/writer.h"

#include <stdarg.h>

#include "core/util/escape.h"
#include "core/util/utf8.h"

#define SECTION_BYTES_MIN 2048
#define SECTION_FRAME_BYTES 512 /* For its title, closing tags and notes. */
#define SECTION_SHARE 3		/* A section may take a third of the spare room. */

const char *const severity_spans[] = { "ok", "warning", "alarm" };

struct report_writer {
	const struct markup *markup;
	struct redactor *redactor;
	struct buffer body;
	struct strlist titles;
	bool has_masked;

	/* The open section. */
	const struct section_head *head;
	struct buffer text;
	size_t room, left_out[UNIT_KINDS];
	bool is_full;

	/* Its open table, list or code, whose opening tag comes with its first item. */
	enum element group;
	const struct column *columns, *next_column;
	size_t items, lines_cut;

	/* The open item is removed again if it does not fit. */
	enum element item;
	size_t item_start;
	bool in_aside, starts_aside;
};

static void open_tag(struct report_writer *writer, enum element element)
{
	buffer_add_text(&writer->text, writer->markup->tags[element].open ?: "");
}

static void close_tag(struct report_writer *writer, enum element element)
{
	buffer_add_text(&writer->text, writer->markup->tags[element].close ?: "");
}

/* Redact first, because a secret that has been cut or escaped is no longer recognised. */
static char *make_safe(struct report_writer *writer, const char *text, size_t length,
		       bool keep_tabs)
{
	size_t limit = writer->markup->span_max, at = 0;
	scoped_buffer masked = { 0 };
	struct buffer safe = { 0 };

	writer->has_masked |=
		redact_start(writer->redactor, &masked, text, length, limit + 4, REDACT_TEXT);
	while (at < masked.length && safe.length < limit) {
		uint32_t character;
		size_t size = utf8_decode(masked.data + at, masked.length - at, &character);

		if (escape_is_needed(character) && !(keep_tabs && character == '\t'))
			escape_character(&safe, character, masked.data[at]);
		else
			buffer_add(&safe, masked.data + at, size);
		at += size;
	}
	if (at < masked.length || length > limit + 4)
		buffer_add_text(&safe, " [... cut]");
	return buffer_take(&safe);
}

static void end_aside(struct report_writer *writer)
{
	if (writer->in_aside)
		close_tag(writer, ELEMENT_ASIDE);
	writer->in_aside = writer->starts_aside = false;
}

static void add_span(struct report_writer *writer, enum span span, const char *text)
{
	scoped_free char *safe = *text ? make_safe(writer, text, strlen(text), false) : NULL;

	if (!safe)
		return;
	if (writer->starts_aside) {
		end_aside(writer);
		open_tag(writer, ELEMENT_ASIDE);
		writer->in_aside = true;
	}
	writer->markup->span(&writer->text, span, safe, writer->item == ELEMENT_ROW);
}

static void next_cell(struct report_writer *writer)
{
	end_aside(writer);
	close_tag(writer, writer->item == ELEMENT_ROW ? ELEMENT_CELL : ELEMENT_LABEL);
	if (writer->item == ELEMENT_ROW && writer->next_column->title)
		writer->markup->cell(&writer->text, writer->next_column++);
}

/* To get the text between two marks, it prints the format up to the second, and takes what is new.
 */
static void add_formatted(struct report_writer *writer, const char *format, va_list arguments)
{
	static const char *const spans[] = { "code",	"prose", "plain", "ok",
					     "warning", "alarm", NULL };
	enum span span = SPAN_PLAIN;
	size_t end = 0, done = 0;
	char mark = 0;

	do {
		scoped_free char *part = NULL, *text = NULL;
		va_list copy;

		end += strcspn(format + end, mark == '{' ? ":" : "{}|\n");
		va_copy(copy, arguments);
		part = xstrndup(format, end);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* It is the start of a checked format. */
		text = xvasprintf(part, copy);
#pragma GCC diagnostic pop
		va_end(copy);
		mark = format[end++];
		if (mark != ':')
			add_span(writer, span, text + done);
		span = mark == ':' ? (enum span)MAX(text_index(spans, text + done), SPAN_CODE)
				   : SPAN_PLAIN;
		done = strlen(text) + 1;
		writer->starts_aside |= mark == '\n';
		if (mark == '|')
			next_cell(writer);
	} while (mark);
}

void writer_add(struct report_writer *writer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (writer->item)
		add_formatted(writer, format, arguments);
	va_end(arguments);
}

static enum unit unit_of(enum element group)
{
	return group == ELEMENT_CODE ? UNIT_LINE : group ? UNIT_ROW : UNIT_PARAGRAPH;
}

static void keep_if_it_fits(struct report_writer *writer)
{
	if (writer->text.length <= writer->room) {
		writer->items++;
		return;
	}
	buffer_truncate(&writer->text, writer->item_start);
	writer->left_out[unit_of(writer->group)]++;
	writer->is_full = true;
}

static void end_item(struct report_writer *writer)
{
	if (!writer->item)
		return;
	end_aside(writer);
	if (writer->item == ELEMENT_ROW)
		close_tag(writer, ELEMENT_CELL);
	close_tag(writer, writer->item);
	writer->item = ELEMENT_NONE;
	keep_if_it_fits(writer);
}

/* A note is not subject to the section's room. `command` prints what was left out, or is NULL. */
static void add_note(struct report_writer *writer, const char *words, const char *command)
{
	open_tag(writer, writer->item = ELEMENT_NOTE);
	writer_add(writer, "%s.", words);
	if (command)
		writer_add(writer, " See {code:fumehood %s}.", command);
	close_tag(writer, ELEMENT_NOTE);
	writer->item = ELEMENT_NONE;
}

static void end_group(struct report_writer *writer)
{
	end_item(writer);
	if (writer->items)
		close_tag(writer, writer->group);
	if (writer->lines_cut) {
		scoped_free char *words = xasprintf("Left out: %zu more line%s", writer->lines_cut,
						    plural(writer->lines_cut));

		add_note(writer, words, writer->head->command);
	}
	writer->group = ELEMENT_NONE;
	writer->items = writer->lines_cut = 0;
}

static bool start_item(struct report_writer *writer, enum element group, enum element item)
{
	end_item(writer);
	if (writer->group != group)
		end_group(writer);
	writer->group = group;
	if (writer->is_full ||
	    (group == ELEMENT_TABLE && writer->items == writer->markup->rows_max)) {
		writer->left_out[unit_of(group)]++;
		return false;
	}
	writer->item_start = writer->text.length;
	if (!writer->items)
		open_tag(writer, group);
	if (!writer->items && group == ELEMENT_TABLE)
		writer->markup->columns(&writer->text, writer->columns);
	writer->item = item;
	open_tag(writer, item);
	return true;
}

static void end_section(struct report_writer *writer)
{
	static const char *const units[] = { "row", "paragraph", "line", "file" };
	scoped_buffer note = { 0 };

	end_group(writer);
	for (enum unit unit = 0; unit < UNIT_KINDS; unit++)
		if (writer->left_out[unit])
			buffer_printf(&note, "%s %zu more %s%s",
				      note.length ? " and" : "Left out:", writer->left_out[unit],
				      units[unit], plural(writer->left_out[unit]));
	if (note.length)
		add_note(writer, note.data, writer->head->command);
	if (writer->text.length) {
		strlist_add(&writer->titles, writer->head->title);
		writer->markup->section(&writer->body, writer->head, writer->titles.count,
					writer->text.data);
	}
	buffer_truncate(&writer->text, 0);
	memset(writer->left_out, 0, sizeof(writer->left_out));
	writer->is_full = false;
}

struct report_writer *writer_new(const struct markup *markup, struct redactor *redactor)
{
	struct report_writer *writer = xcalloc(1, sizeof(*writer));

	writer->markup = markup;
	writer->redactor = redactor;
	return writer;
}

void writer_finish(struct report_writer *writer, const char *subject, struct buffer *out)
{
	scoped_free char *safe = make_safe(writer, subject, strlen(subject), false);

	end_section(writer);
	if (writer->has_masked)
		add_note(writer,
			 "What looks like a secret is replaced with " REDACTED ", or withheld",
			 NULL);
	buffer_add_text(&writer->body, buffer_text(&writer->text));
	writer->markup->page(out, safe, &writer->titles, buffer_text(&writer->body));
	buffer_free(&writer->body);
	buffer_free(&writer->text);
	strlist_free(&writer->titles);
	free(writer);
}

void writer_section(struct report_writer *writer, const struct section_head *head, size_t later)
{
	size_t taken, spare;

	end_section(writer);
	taken = writer->body.length + (later + 1) * SECTION_BYTES_MIN;
	spare = writer->markup->bytes_max - MIN(taken, writer->markup->bytes_max);
	writer->head = head;
	writer->room =
		SECTION_BYTES_MIN - SECTION_FRAME_BYTES + (later ? spare / SECTION_SHARE : spare);
}

bool writer_is_full(struct report_writer *writer)
{
	end_group(writer);
	return writer->is_full;
}

void writer_omit(struct report_writer *writer, enum unit unit, size_t count)
{
	writer->left_out[unit] += count;
}

void writer_start(struct report_writer *writer, enum element item, const char *format, ...)
{
	enum element group = item == ELEMENT_ROW    ? ELEMENT_TABLE
			     : item == ELEMENT_FACT ? ELEMENT_FACTS
						    : ELEMENT_NONE;
	va_list arguments;

	if (!start_item(writer, group, item))
		return;
	if (item == ELEMENT_ROW) {
		writer->next_column = writer->columns;
		writer->markup->cell(&writer->text, writer->next_column++);
	}
	va_start(arguments, format);
	add_formatted(writer, format, arguments);
	va_end(arguments);
}

void writer_table(struct report_writer *writer, const struct column *columns)
{
	end_group(writer);
	writer->columns = columns;
}

void writer_line(struct report_writer *writer, enum patch_part part, const char *text,
		 size_t length)
{
	scoped_free char *safe = NULL;

	if (writer->group == ELEMENT_CODE && writer->items == writer->markup->lines_max) {
		writer->lines_cut++;
		return;
	}
	if (!start_item(writer, ELEMENT_CODE, ELEMENT_NONE))
		return;
	safe = make_safe(writer, text, length, true);
	writer->markup->line(&writer->text, part, safe);
	keep_if_it_fits(writer);
}

void writer_chart(struct report_writer *writer, const struct chart *chart)
{
	if (!start_item(writer, ELEMENT_NONE, ELEMENT_NONE))
		return;
	writer->markup->chart(&writer->text, chart);
	keep_if_it_fits(writer);
}
