#include "core/review/feedback_text.h"

#include "core/review/quote.h"
#include "core/util/escape.h"
#include "core/util/utf8.h"

/* These limit the escaped text. */
#define NAME_BYTES_MAX 1024
#define CODE_LINE_BYTES_MAX 320
#define NOTE_TEXT_BYTES_MAX 12288

/* `newline` replaces each newline. With NULL, newlines and tabs are escaped too. */
static void add_escaped(struct buffer *out, const char *text, size_t limit, const char *newline)
{
	size_t length = strlen(text), start = out->length, at = 0;

	for (size_t size; at < length && out->length - start < limit; at += size) {
		uint32_t character;

		size = utf8_decode(text + at, length - at, &character);
		if (character == '\n' && newline)
			buffer_add_text(out, newline);
		else if (character == '@' ||
			 (escape_is_needed(character) && !(character == '\t' && newline)))
			escape_character(out, character, text[at]);
		else
			buffer_add(out, text + at, size);
	}
	if (at < length)
		buffer_add_text(out, " [rest left out]");
}

/* The fence is longer than any run of backticks in the code, so the code cannot close it. */
static void add_code(struct buffer *out, const char *quote)
{
	scoped_strlist lines = { 0 };
	scoped_buffer code = { 0 }, fence = { 0 };

	strlist_split(&lines, quote, "\n");
	for (size_t i = 0; i < MIN(lines.count, QUOTE_LINES_MAX + 1); i++) {
		if (!is_one_of(*lines.items[i], "+- \\"))
			buffer_add_byte(&code, ' ');
		add_escaped(&code, lines.items[i], CODE_LINE_BYTES_MAX, "");
		buffer_add_byte(&code, '\n');
	}
	if (lines.count > QUOTE_LINES_MAX + 1)
		buffer_add_text(&code, "\\ more lines left out\n");
	buffer_add_text(&fence, "```");
	for (const char *run = buffer_text(&code); (run = strchr(run, '`'));
	     run += strspn(run, "`"))
		for (size_t length = strspn(run, "`"); fence.length <= length;)
			buffer_add_byte(&fence, '`');
	if (lines.count)
		buffer_printf(out, "%sdiff\n%s%s\n", fence.data, code.data, fence.data);
}

static void add_place(struct buffer *out, const struct feedback_item *item)
{
	const struct edit *lines = &item->lines;
	const char *near = item->state == NOTE_CHANGED ? "near " : "";

	if (item->path)
		add_escaped(out, item->path, NAME_BYTES_MAX, NULL);
	if (item->has_lines && lines->new_count > 1)
		buffer_printf(out, ", %slines %zu-%zu", near, lines->new_start + 1,
			      lines->new_start + lines->new_count);
	else if (item->has_lines && lines->new_count)
		buffer_printf(out, ", %sline %zu", near, lines->new_start + 1);
	else if (item->has_lines && lines->new_start)
		buffer_printf(out, ", after line %zu", lines->new_start);
	else if (item->has_lines)
		buffer_add_text(out, ", at the start");
	if (item->subject) {
		buffer_add_text(out, item->path ? ", " : "");
		add_escaped(out, item->subject, NAME_BYTES_MAX, NULL);
	}
}

void feedback_add_opening(struct buffer *out)
{
	buffer_add_text(out, "I have reviewed your changes. Please act on each item below.\n"
			     "Line numbers are those of the files as they are now. In quoted code, "
			     "'+' marks a line that you added, and '-' one that you removed.\n");
}

void feedback_add_item(struct buffer *out, const struct feedback_item *item)
{
	static const char *const titles[] = { [FEEDBACK_NOTE] = "Note on",
					      [FEEDBACK_REJECTED] = "Rejected:",
					      [FEEDBACK_REMOVED] = "Removed:" };
	static const char *const states[] = {
		[NOTE_UNCHANGED] = "",
		[NOTE_CHANGED] = "This code has changed since the note was written.\n",
		[NOTE_APPLIED] = "This change has been accepted since the note was written.\n",
		[NOTE_GONE] = "This change is no longer in the files.\n",
	};

	buffer_printf(out, "\n## %s ", titles[item->kind]);
	add_place(out, item);
	buffer_add_byte(out, '\n');
	buffer_add_text(out, item->kind == FEEDBACK_NOTE ? states[item->state]
			     : item->kind == FEEDBACK_REJECTED
				     ? "I will not take this change. Undo it, unless a note asks "
				       "for something else.\n"
				     : "I have removed this change from your files. Do not make it "
				       "again, and read the file before you edit it.\n");
	add_code(out, item->quote);
	if (!item->note)
		return;
	if (item->author) {
		buffer_add_text(out, "From the reviewer ");
		add_escaped(out, item->author, NAME_BYTES_MAX, NULL);
		buffer_add_text(out, ":\n");
	}
	buffer_add_text(out, "> ");
	add_escaped(out, item->note, NOTE_TEXT_BYTES_MAX, "\n> ");
	buffer_add_byte(out, '\n');
}

void feedback_add_closing(struct buffer *out, size_t left_out)
{
	bool has_escapes = strstr(buffer_text(out), "\\x") || strstr(buffer_text(out), "<U+");
	bool has_masks = strstr(buffer_text(out), REDACTED) != NULL;

	buffer_add_byte(out, '\n');
	if (has_escapes)
		buffer_add_text(out, "Above, \\x40 stands for the at sign. Control and invisible "
				     "characters are written like \\x1b or <U+202E>.\n");
	if (has_masks)
		buffer_add_text(out, "Above, " REDACTED " stands for a secret.\n");
	if (left_out)
		buffer_printf(out, "Left out to keep this message short: %zu more item%s.\n",
			      left_out, plural(left_out));
	buffer_add_text(out, "That is the end of this feedback.");
}
