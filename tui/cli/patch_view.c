#include "tui/cli/patch_view.h"

#include <stdio.h>

#include "core/review/highlight.h"
#include "core/review/patch.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "tui/config/settings.h"
#include "tui/output/output.h"

/* The rest of a long diff goes without syntax colours, so that they never hold it up for long. */
#define HIGHLIGHT_TOTAL_MS 2000
#define HIGHLIGHT_WAIT_MS 5000

struct patch_view {
	bool is_ready, is_terminal;
	enum highlighter highlighter;
	struct theme theme;
	int64_t spent_ms; /* On highlighting. */
};

struct shown_patch {
	const struct theme *theme;
	const struct text *new;
	struct buffer classes;
	size_t next_line; /* Of the new side. */
};

static void prepare(struct patch_view *self)
{
	scoped_settings settings = { 0 };
	struct error err;

	*self = (struct patch_view){ true, isatty(STDOUT_FILENO), .highlighter = HIGHLIGHTER_OFF };
	if (!output_has_colour())
		return;
	if (settings_load(&settings, &err) < 0 ||
	    theme_load(&self->theme, settings.theme ?: "dark", &err) < 0)
		say("no syntax colours: %s", err.message);
	else if (theme_has_syntax(&self->theme))
		self->highlighter = settings.highlighter;
}

static void put_raw(void *context UNUSED, enum patch_part part UNUSED, const char *text,
		    size_t length)
{
	fwrite(text, 1, length, stdout);
}

static void add_escaped(struct buffer *line, const char *text, const char *end)
{
	for (const char *tab; (tab = memchr(text, '\t', (size_t)(end - text))); text = tab + 1) {
		escape_bytes(line, text, (size_t)(tab - text));
		buffer_add_byte(line, '\t');
	}
	escape_bytes(line, text, (size_t)(end - text));
}

static void add_foreground(struct buffer *line, uint32_t colour)
{
	uint32_t index = colour & 0xff;

	if (colour & COLOUR_RGB)
		buffer_printf(line, ";38;2;%u;%u;%u", colour >> 16 & 0xff, colour >> 8 & 0xff,
			      index);
	else if (colour && index < 16)
		buffer_printf(line, ";%u", index < 8 ? 30 + index : 90 + index - 8);
	else if (colour)
		buffer_printf(line, ";38;5;%u", index);
}

/* `text` is the next line of the new side, after its sign. */
static void add_with_syntax(struct buffer *line, struct shown_patch *self, const char *colour,
			    const char *text, size_t length)
{
	size_t start = self->new->starts[self->next_line++];

	buffer_add_text(line, *text == '+' ? "\033[7m+" : " ");
	for (size_t at = start, end; at < start + length; at = end) {
		enum look look;

		end = start + length;
		look = theme_syntax_look(self->theme, syntax_run(&self->classes, at, &end),
					 LOOK_TEXT);
		buffer_printf(line, "\033[0%s%s", *colour ? ";" : "", colour);
		if (look != LOOK_TEXT)
			add_foreground(line, self->theme->looks[look].foreground);
		buffer_add_byte(line, 'm');
		add_escaped(line, text + 1 + at - start, text + 1 + end - start);
	}
}

static void put_shown(void *context, enum patch_part part, const char *text, size_t length)
{
	static const char *const colours[] = { "1", "36", "", "31", "32", "" };
	struct shown_patch *self = context;
	bool is_new_line = part == PATCH_ADDED || (part == PATCH_CONTEXT && *text == ' ');
	scoped_buffer line = { 0 };

	if (part == PATCH_RANGE)
		self->next_line = strtoul(text + strcspn(text, "+"), NULL, 10) - 1;
	if (is_new_line && self->classes.length && self->next_line < self->new->count)
		add_with_syntax(&line, self, colours[part], text, length - 2);
	else
		add_escaped(&line, text, text + length - 1);
	output_clear_progress();
	if (output_has_colour())
		printf("\033[%sm%s\033[m\n", colours[part], buffer_text(&line));
	else
		puts(buffer_text(&line));
}

/* A file whose highlighter fails is printed in the colours of a plain diff. */
static void find_syntax(struct patch_view *self, const struct change *change,
			const struct overlay *overlay, struct buffer *classes)
{
	int64_t start_ms = clock_steady_ms();
	struct highlight highlight = { 0 };
	struct error ignored;

	if (self->highlighter == HIGHLIGHTER_OFF || self->spent_ms > HIGHLIGHT_TOTAL_MS)
		return;
	if (highlight_start(&highlight, self->highlighter, change, overlay->session->workspace,
			    &ignored) > 0)
		highlight_finish(&highlight, HIGHLIGHT_WAIT_MS, classes, &ignored);
	self->spent_ms += clock_steady_ms() - start_ms;
}

int patch_view_print(const struct change *change, const struct overlay *overlay, struct error *err)
{
	static struct patch_view view; /* Of the one standard output. */
	struct shown_patch shown = { &view.theme, .new = &change->new.text };
	struct patch_sink sink = { put_raw, .context = &shown };
	int result;

	if (!view.is_ready)
		prepare(&view);
	if (view.is_terminal)
		sink = (struct patch_sink){ put_shown, &shown, .skip_binary = true };
	find_syntax(&view, change, overlay, &shown.classes);
	result = patch_write(change, overlay, &sink, err);
	buffer_free(&shown.classes);
	return result;
}
