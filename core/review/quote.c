#include "core/review/quote.h"

#include "core/util/utf8.h"

static const struct spans *secrets_of(struct quoter *self, bool is_new)
{
	const struct text *texts[] = { self->old, self->new };

	for (int side = 0; side < 2 && !self->has_searched; side++)
		redact_find(self->redactor, &self->secrets[side], buffer_text(&texts[side]->bytes),
			    texts[side]->bytes.length, REDACT_FILE);
	self->has_searched = true;
	return &self->secrets[is_new];
}

static size_t without_ending(const char *line, size_t length)
{
	length -= length && line[length - 1] == '\n';
	return length - (length && line[length - 1] == '\r');
}

static void add_masked(struct buffer *out, const struct text *text, const struct spans *secrets,
		       size_t line)
{
	size_t length, at = text->starts[line], end;
	const char *start = text_lines(text, line, 1, &length);

	end = at + without_ending(start, length);
	array_foreach(const struct secret, secret, secrets->finds, secrets->count) {
		if (secret->offset + secret->length <= at || secret->offset >= end)
			continue;
		buffer_add(out, text->bytes.data + at, MAX(secret->offset, at) - at);
		buffer_add_text(out, REDACTED);
		at = MIN(secret->offset + secret->length, end);
	}
	buffer_add(out, text->bytes.data + at, end - at);
}

void quote_line(struct quote *quote, struct quoter *quoter, char sign, size_t line)
{
	scoped_buffer masked = { 0 };
	size_t kept;

	if (++quote->count > QUOTE_LINES_MAX)
		return;
	add_masked(&masked, sign == '-' ? quoter->old : quoter->new,
		   secrets_of(quoter, sign != '-'), line);
	kept = strnlen(buffer_text(&masked), QUOTE_LINE_BYTES_MAX);
	if (kept < masked.length)
		kept -= utf8_unfinished(masked.data, kept);
	buffer_printf(&quote->text, "%c%.*s%s\n", sign, (int)kept, buffer_text(&masked),
		      kept < masked.length ? QUOTE_CUT : "");
}

/* Returns the index of the first edit that does not end before the span on both sides. */
static size_t first_edit_of(const struct edits *edits, const struct edit *span)
{
	size_t first = 0, end = edits->count;

	while (first < end) {
		size_t middle = first + (end - first) / 2;
		const struct edit *edit = &edits->items[middle];

		if (edit->new_start + edit->new_count < span->new_start &&
		    (!span->old_count || edit->old_start + edit->old_count < span->old_start))
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

void quote_span(struct quote *quote, struct quoter *quoter, const struct edits *edits,
		struct edit span)
{
	size_t line = span.new_start, end = span.new_start + span.new_count;

	for (size_t i = first_edit_of(edits, &span); i < edits->count; i++) {
		const struct edit *edit = &edits->items[i];
		size_t old_end =
			MIN(edit->old_start + edit->old_count, span.old_start + span.old_count);

		if (edit->new_start > end && edit->old_start >= span.old_start + span.old_count)
			break;
		while (line < MIN(edit->new_start, end))
			quote_line(quote, quoter, ' ', line++);
		for (size_t old = MAX(edit->old_start, span.old_start); old < old_end; old++)
			quote_line(quote, quoter, '-', old);
		while (line < MIN(edit->new_start + edit->new_count, end))
			quote_line(quote, quoter, '+', line++);
	}
	while (line < end)
		quote_line(quote, quoter, ' ', line++);
}

char *quote_finish(struct quote *quote)
{
	if (quote->count > QUOTE_LINES_MAX)
		buffer_printf(&quote->text, "\\ %zu more line%s left out\n",
			      quote->count - QUOTE_LINES_MAX,
			      plural(quote->count - QUOTE_LINES_MAX));
	return buffer_take(&quote->text);
}

bool quote_line_matches(const char *quoted, const struct text *text, size_t line)
{
	const char *gap = strstr(++quoted, REDACTED) ?: strstr(quoted, QUOTE_CUT);
	size_t length, known = gap ? (size_t)(gap - quoted) : strlen(quoted);
	const char *bytes = text_lines(text, line, 1, &length);

	length = without_ending(bytes, length);
	return (gap ? length >= known : length == known) && memcmp(bytes, quoted, known) == 0;
}

void quoter_free(struct quoter *self)
{
	spans_free(&self->secrets[0]);
	spans_free(&self->secrets[1]);
}
