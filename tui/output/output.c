#include "tui/output/output.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/util/escape.h"
#include "core/util/progress.h"
#include "core/util/text.h"
#include "core/util/utf8.h"
#include "core/workspace/sync_state.h"
#include "tui/output/format.h"
#include "tui/terminal/screen.h"

static bool progress_is_shown;
static struct strlist notes;

static PRINTF_LIKE(3, 0) void write_line(FILE *stream, const char *prefix, const char *format,
					 va_list arguments)
{
	scoped_buffer line = { 0 };
	scoped_free char *text = xvasprintf(format, arguments);

	output_clear_progress();
	buffer_add_text(&line, prefix);
	escape_bytes(&line, text, strlen(text));
	buffer_add_byte(&line, '\n');
	fputs(line.data, stream);
}

void say(const char *format, ...)
{
	va_list arguments;

	fflush(stdout);
	va_start(arguments, format);
	if (screen_is_showing())
		strlist_adopt(&notes, xvasprintf(format, arguments));
	else
		write_line(stderr, "fumehood: ", format, arguments);
	va_end(arguments);
}

void output_take_notes(struct strlist *out)
{
	*out = notes;
	notes = (struct strlist){ 0 };
}

void say_each(const char *prefix, const struct strlist *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		say("%s%s", prefix, lines->items[i]);
}

void print_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(stdout, "", format, arguments);
	va_end(arguments);
}

void print_json(const json_t *value)
{
	scoped_buffer line = { 0 };

	output_clear_progress();
	json_add_line(&line, value);
	fputs(line.data, stdout);
}

static void on_progress(void *context UNUSED, const char *what, uint64_t done, uint64_t total)
{
	char text[FORMAT_PROGRESS_MAX];

	if (isatty(STDOUT_FILENO))
		fflush(stdout);
	fprintf(stderr, "\r%s\033[K", format_progress(text, what, done, total));
	progress_is_shown = true;
}

/* A log gets no progress, but it does get the reason for a wait that has lasted a second. */
static void on_progress_in_log(void *context UNUSED, const char *what, uint64_t done UNUSED,
			       uint64_t total UNUSED)
{
	static int reports;

	if (text_equal(what, SYNC_LOCK_WAITING) && ++reports == 10)
		say("%s", what);
}

void output_show_progress(void)
{
	if (isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb"))
		progress_listen(on_progress, NULL);
	else
		progress_listen(on_progress_in_log, NULL);
}

void output_clear_progress(void)
{
	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	progress_is_shown = false;
}

bool output_has_colour(void)
{
	const char *no_colour = getenv("NO_COLOR");

	return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
	       !text_equal(getenv("TERM"), "dumb");
}

bool output_is_interactive(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

/* Returns the length of an SGR sequence, or 0 if there is none or it would conceal text. */
static size_t colour_length(const char *text)
{
	size_t length = text_starts(text, "\033[") ? 2 + strspn(text + 2, "0123456789;") : 0;

	if (!length || length >= 64 || text[length] != 'm')
		return 0;
	for (const char *at = text + 2; at < text + length; at += strcspn(at, ";m") + 1) {
		long code = strtol(at, NULL, 10);

		if (code == 8)
			return 0;
		for (int skip = code != 38 && code != 48     ? 0
				: text_starts(at + 2, ";5;") ? 2
							     : 4;
		     skip--;)
			at += at < text + length ? strcspn(at, ";m") + 1 : 0;
	}
	return length + 1;
}

void sanitize_add(struct buffer *out, struct buffer *text)
{
	size_t whole = text->length - utf8_unfinished(text->data, text->length);

	for (size_t at = 0, size; at < whole; at += size) {
		uint32_t character = ' ';

		size = colour_length(text->data + at);
		if (!size)
			size = utf8_decode(text->data + at, whole - at, &character);
		if (escape_is_needed(character) && character != '\n' && character != '\t' &&
		    character != '\r')
			escape_character(out, character, text->data[at]);
		else
			buffer_add(out, text->data + at, size);
	}
	buffer_consume(text, whole);
}
