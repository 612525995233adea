#include "tui/output/output.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/util/escape.h"
#include "core/util/progress.h"
#include "tui/output/format.h"

static bool progress_is_shown;

static PRINTF_LIKE(3, 0) void write_line(FILE *stream, const char *prefix, const char *format,
					 va_list arguments)
{
	scoped_buffer line = { 0 };
	char *text;

	text = xvasprintf(format, arguments);
	output_clear_progress();
	buffer_add_text(&line, prefix);
	escape_bytes(&line, text, strlen(text));
	buffer_add_byte(&line, '\n');
	fputs(line.data, stream);
	free(text);
}

void say(const char *format, ...)
{
	va_list arguments;

	fflush(stdout);
	va_start(arguments, format);
	write_line(stderr, "fumehood: ", format, arguments);
	va_end(arguments);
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

void output_show_progress(void)
{
	if (isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb"))
		progress_listen(on_progress, NULL);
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
