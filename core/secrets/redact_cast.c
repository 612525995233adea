#include "core/secrets/redact_cast.h"

#include "core/secrets/redact_rows.h"
#include "core/util/utf8.h"

#define BATCH_BYTES (64 << 10)
#define HELD_BYTES_MAX (1 << 20)
#define HELD_LINE_MAX 8192
#define CONTEXT_BYTES 512 /* How much of the line is kept before the undecided text. */

struct held_event {
	struct cast_event event;
	char *text;   /* NULL for output, whose text is in the redactor's `output`. */
	uint64_t end; /* The position in the stream after this event. */
};

struct cast_redactor {
	struct redactor *redactor;
	struct cast_sink sink;
	struct held_event *events;
	size_t count, fresh_bytes;
	struct buffer output;
	uint64_t written; /* The position in the stream at which `output` starts. */
	struct terminal_text terminal;
};

struct cast_redactor *cast_redactor_new(struct redactor *redactor, struct cast_sink sink)
{
	struct cast_redactor *self = xcalloc(1, sizeof(*self));

	self->redactor = redactor;
	self->sink = sink;
	self->terminal.columns = sink.columns;
	return self;
}

/*
 * Overwrites a secret in the output without changing its length or its width. Each character gets
 * one star for each column, padded with NULs, which a terminal ignores.
 */
static bool overwrite_secret(struct cast_redactor *self, const struct terminal_text *source,
			     const struct secret *find)
{
	const char *text = source->text.data;
	bool has_changed = false, is_wide = false;

	for (size_t at = find->offset; at < find->offset + find->length; at++) {
		unsigned char byte = (unsigned char)text[at];
		uint64_t position = terminal_text_origin(source, at);
		char star = (byte & 0xc0) != 0x80 || is_wide ? '*' : '\0';

		is_wide = byte >= 0xe3;
		if (byte < ' ' || position < self->written)
			continue;
		has_changed |= self->output.data[position - self->written] != star;
		self->output.data[position - self->written] = star;
	}
	return has_changed;
}

static int64_t time_of(const struct cast_redactor *self, uint64_t position)
{
	size_t i = 0;

	while (i + 1 < self->count && self->events[i].end <= position)
		i++;
	return self->events[i].event.ms;
}

static void overwrite_all(struct cast_redactor *self, const struct terminal_text *source,
			  struct spans *finds)
{
	spans_merge(finds);
	array_foreach(const struct secret, find, finds->finds, finds->count)
		if (overwrite_secret(self, source, find) && self->sink.found)
			self->sink.found(self->sink.context, find->name,
					 time_of(self, terminal_text_origin(source, find->offset)));
}

/*
 * A line editor that has no way to insert prints the rest of the line again. This masks the earlier
 * copies of a secret, which follow the same byte, such as the = of an option.
 */
static void overwrite_earlier_copies(struct cast_redactor *self, const struct terminal_text *lines,
				     const struct secret *find)
{
	uint64_t position = MAX(terminal_text_origin(lines, find->offset), self->written);
	char *end = self->output.data + (position - self->written);
	char *at = end - MIN(position - self->written, HELD_LINE_MAX), *line;

	if (!find->offset || find->length < SECRET_START_LENGTH)
		return;
	line = memrchr(at, '\n', (size_t)(end - at));
	for (at = line ?: at; (at = memmem(at, (size_t)(end - at),
					   lines->text.data + find->offset - 1, find->length + 1));
	     at += find->length + 1)
		memset(at + 1, '*', find->length);
}

static void mask_edited_lines(struct cast_redactor *self, bool with_current)
{
	scoped_free struct terminal_text *lines =
		terminal_text_take_displayed(&self->terminal, with_current);
	scoped_spans finds = { 0 };

	if (!lines)
		return;
	redact_find(self->redactor, &finds, lines->text.data, lines->text.length, REDACT_TEXT);
	overwrite_all(self, lines, &finds);
	for (size_t i = 0; i < finds.count; i++)
		overwrite_earlier_copies(self, lines, &finds.finds[i]);
	terminal_text_free(lines);
}

/*
 * An edit can turn earlier text into a password, as when the option before it is corrected. So the
 * last line waits for its end if it has an option or an assignment, or is being edited. Returns the
 * position from which it waits.
 */
static uint64_t held_line_start(const struct terminal_text *terminal)
{
	const char *text = buffer_text(&terminal->text);
	const char *line = memrchr(text, '\n', terminal->text.length) ?: text;

	if (!terminal->line.is_active && !strchr(line, '=') && !strstr(line, " -"))
		return terminal->position;
	return MAX(terminal->row_start,
		   terminal->position - MIN(terminal->position, HELD_LINE_MAX));
}

/*
 * Returns a held event with its output from *at up to `limit`, and advances *at. Its text must be
 * valid UTF-8, so an incomplete last character is left for the next event.
 */
static struct cast_event next_event(const struct cast_redactor *self, const struct held_event *held,
				    size_t *at, size_t limit)
{
	const char *text = buffer_text(&self->output) + *at;
	size_t length = MIN(held->end - self->written, limit) - *at;

	if (held->text)
		return held->event;
	if (*at + length < self->output.length)
		length -= utf8_unfinished(text, length);
	*at += length;
	return (struct cast_event){ held->event.ms, 'o', text, length };
}

/* Writes the events in the first `limit` bytes of output, and splits one that crosses that. */
static int write_until(struct cast_redactor *self, size_t limit, struct error *err)
{
	size_t done = 0, at = 0;
	int result = 0;

	for (; done < self->count && result == 0; done++) {
		const struct cast_event event = next_event(self, &self->events[done], &at, limit);

		if (event.length)
			result = self->sink.write(self->sink.context, &event, err);
		if (self->events[done].end > self->written + limit)
			break;
		free(self->events[done].text);
	}
	buffer_consume(&self->output, at);
	self->written += at;
	self->count -= done;
	if (done)
		memmove(self->events, self->events + done, self->count * sizeof(*self->events));
	return result;
}

static void drop_text_before(struct cast_redactor *self, size_t open)
{
	const char *text = buffer_text(&self->terminal.text);
	size_t start = open - MIN(open, CONTEXT_BYTES);
	const char *line = memrchr(text + start, '\n', open - start);

	terminal_text_drop(&self->terminal, line ? (size_t)(line - text) : start);
}

int cast_redactor_flush(struct cast_redactor *self, bool is_end, struct error *err)
{
	bool may_go_on = !is_end && self->output.length < HELD_BYTES_MAX;
	scoped_spans finds = { 0 };
	size_t open, limit;
	uint64_t undecided;

	if (!self->count)
		return 0;
	self->fresh_bytes = 0;
	open = redact_find_in_rows(self->redactor, &finds, &self->terminal, may_go_on);
	overwrite_all(self, &self->terminal, &finds);
	undecided = may_go_on ? held_line_start(&self->terminal) : self->terminal.position;
	mask_edited_lines(self, undecided > self->terminal.row_start);
	undecided = MIN(undecided, terminal_text_origin(&self->terminal, open));
	limit = MAX(undecided, self->written) - self->written;
	if (may_go_on)
		limit -= utf8_unfinished(buffer_text(&self->output), limit);
	drop_text_before(self, open);
	return write_until(self, limit, err);
}

int cast_redactor_add(struct cast_redactor *self, const struct cast_event *event, struct error *err)
{
	struct held_event *held = array_push(self->events, self->count);
	int rows;

	held->event = *event;
	if (event->code == 'o') {
		buffer_add(&self->output, event->text, event->length);
		terminal_text_feed(&self->terminal, event->text, event->length);
	} else {
		held->event.text = held->text = xstrndup(event->text, event->length);
		held->event.length = strlen(held->text);
		cast_size(&held->event, &self->terminal.columns, &rows);
	}
	held->end = self->terminal.position;
	self->fresh_bytes += event->length + sizeof(*held);
	return self->fresh_bytes < BATCH_BYTES ? 0 : cast_redactor_flush(self, false, err);
}

void cast_redactor_peek(const struct cast_redactor *self,
			void (*visit)(void *context, const struct cast_event *), void *context)
{
	for (size_t i = 0, at = 0; i < self->count; i++) {
		const struct cast_event event = next_event(self, &self->events[i], &at, SIZE_MAX);

		visit(context, &event);
	}
}

/* The copy has its own output and displayed lines, and only reads the rest. */
void cast_redactor_peek_masked(const struct cast_redactor *self,
			       void (*visit)(void *context, const struct cast_event *),
			       void *context)
{
	struct cast_redactor copy = *self;
	scoped_spans finds = { 0 };

	if (!self->count)
		return;
	copy.sink.found = NULL;
	copy.terminal.displayed = NULL;
	copy.output = (struct buffer){ 0 };
	buffer_add(&copy.output, buffer_text(&self->output), self->output.length);
	redact_find_in_rows(self->redactor, &finds, &self->terminal, false);
	overwrite_all(&copy, &self->terminal, &finds);
	mask_edited_lines(&copy, true);
	cast_redactor_peek(&copy, visit, context);
	buffer_free(&copy.output);
}

void cast_redactor_free(struct cast_redactor *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->count; i++)
		free(self->events[i].text);
	free(self->events);
	buffer_free(&self->output);
	terminal_text_free(&self->terminal);
	free(self);
}
