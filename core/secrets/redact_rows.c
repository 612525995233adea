/* Follows a token across the rows that it wraps over, and runs all searches of terminal text. */
#include "core/secrets/redact_rows.h"

#include <ctype.h>

#include "core/util/utf8.h"

#define GAP_BYTES_MAX 2048
#define GAP_ROWS_MAX 4
#define MARGIN_COLUMNS 8
#define JOINED_BYTES_MIN 64
#define TOKEN_PART_MIN 10
#define NO_OFFSET SIZE_MAX
#define BREAK_REACH (SECRET_START_LENGTH - 1)

/*
 * Returns the offset of the word's next byte, skipping line wraps and box borders. It returns the
 * text's length if that byte has not arrived yet, and NO_OFFSET if the word has ended.
 */
static size_t next_offset(const struct rows *self, size_t at)
{
	const char *text = self->search.text;
	size_t limit = MIN(++at + GAP_BYTES_MAX, self->search.length), rows = 0;
	bool has_break = false;

	for (; at < limit && is_gap(text + at); at += border_length(text + at) ?: 1) {
		const struct text_break *cut = self->follows_cursor && (unsigned char)text[at] < ' '
						       ? terminal_text_break(self->terminal, at)
						       : NULL;

		if (cut && cut == self->waiting && !cut->resumed)
			return self->search.length;
		if (cut && cut->resumed && !is_gap(text + cut->resumed))
			return cut->resumed;
		if (text_starts(text + at, "\n\r\n")) /* An empty row. */
			return NO_OFFSET;
		has_break |= (unsigned char)text[at] < ' ';
		if ((rows += text[at] == '\n') > GAP_ROWS_MAX)
			return NO_OFFSET;
	}
	if (at >= self->search.length)
		return self->search.length;
	return at < limit && (has_break || !is_gap(text + at - 1)) ? at : NO_OFFSET;
}

/*
 * Copies up to `limit` bytes of a wrapped word into `joined`, and returns the count. `is_cut` is
 * set if more may arrive.
 */
static size_t join(struct rows *self, size_t at, size_t limit, bool *is_cut)
{
	const char *text = self->search.text;
	size_t count = 0, length = self->search.length;

	while (count < limit && at < length) {
		self->joined[count] = text[at];
		self->offsets[count++] = at;
		at = at + 1 < length && is_gap(text + at + 1) ? next_offset(self, at) : at + 1;
	}
	*is_cut = at == length && self->search.may_go_on;
	return count;
}

static bool ends_piece(const struct rows *self, size_t index)
{
	return is_gap(self->search.text + self->offsets[index] + 1);
}

static void add_joined(struct rows *self, const char *name, size_t count)
{
	for (size_t i = 0; i < count; i++)
		spans_add(self->search.finds, name, self->offsets[i], self->offsets[i] + 1);
}

static bool match_token(const struct rows *self, size_t count, bool may_go_on,
			struct secret_match *out)
{
	struct secret_match matches[SECRET_MATCHES_MAX];
	const struct secret_query query = { self->joined, count, 0, SECRET_TOKEN, may_go_on };

	if (!secrets_match(self->search.redactor->scanner, &query, matches))
		return false;
	*out = matches[0];
	return true;
}

/* Whether the row that ends with this joined byte was full, so that the word may wrap. */
static bool is_row_full(const struct rows *self, size_t index)
{
	size_t end = self->offsets[index] + 1;
	const char *text = self->search.text + end;
	const struct text_break *cut = terminal_text_break(self->terminal, end);
	bool is_indented = self->offsets[index + 1] > end + strlen("\r\n");

	if (cut && (cut->resumed || (cut->at.column <= self->terminal->columns &&
				     cut->at.column >= self->terminal->columns -
							       (is_indented ? MARGIN_COLUMNS : 0))))
		return true;
	text += *text == ' ' || *text == '\t';
	return *text == '|' || border_length(text);
}

/*
 * A token has no fixed length, so what starts the next row may be a part of it or another word.
 * Returns how many of the joined bytes can belong to it.
 */
static size_t trim_next_words(const struct rows *self, size_t count)
{
	struct secret_match match;

	for (size_t start = 1, end; start < count; start = end) {
		for (end = start + 1; end < count && !ends_piece(self, end - 1) &&
				      (isalnum((unsigned char)self->joined[end]) ||
				       self->joined[end] == '-' || self->joined[end] == '_');)
			end++;
		if (ends_piece(self, start - 1) &&
		    !looks_random(self->joined + start, end - start) &&
		    !is_row_full(self, start - 1) && match_token(self, start, false, &match))
			return start;
	}
	return count;
}

/* Finds the prefix of a token, which stays on the screen while the rest is typed. */
static void find_token_part(struct rows *self, size_t count)
{
	struct secret_match match;
	size_t size = 1;

	while (size < count && !ends_piece(self, size - 1))
		size++;
	if (size >= TOKEN_PART_MIN &&
	    looks_random(self->joined + SECRET_START_LENGTH, size - SECRET_START_LENGTH) &&
	    match_token(self, size, true, &match) && match.is_open &&
	    !index_is_exempt(self->search.redactor, self->joined, size))
		add_joined(self, match.secret.name, size);
}

static void find_token(struct rows *self, size_t at)
{
	struct secret_match match;
	size_t count;
	bool is_cut;

	if (self->search.text[at] == '-' ||
	    (at && isalnum((unsigned char)self->search.text[at - 1]) &&
	     terminal_text_origin(self->terminal, at) ==
		     terminal_text_origin(self->terminal, at - 1) + 1))
		return;
	for (size_t limit = JOINED_BYTES_MIN;; limit *= 2) {
		count = join(self, at, limit, &is_cut);
		if (!match_token(self, count, true, &match)) {
			match.is_open = false;
			break;
		}
		if (!match.is_open || count < limit || limit == sizeof(self->joined))
			break;
	}
	if (match.is_open && is_cut)
		self->search.open = MIN(self->search.open, at);
	else if (!match_token(self, trim_next_words(self, count), false, &match))
		find_token_part(self, count);
	else if (!index_is_exempt(self->search.redactor, self->joined, match.secret.length))
		add_joined(self, match.secret.name, match.secret.length);
}

static void follow_token(struct rows *self, size_t at)
{
	for (int way = 0; way < 2 && !is_gap(self->search.text + at); way++) {
		self->follows_cursor = way;
		find_token(self, at);
	}
}

static void on_start(void *context, size_t at)
{
	struct rows *self = context;
	const struct secret_query query = { self->search.text, self->search.length, .at = at };

	search_at(&self->search, at);
	fragments_start_at(self, at);
	if (secrets_kinds_at(self->search.redactor->scanner, &query) & SECRET_TOKEN)
		follow_token(self, at);
}

/*
 * Looks for the start of a secret just before `end`. secrets_locate() misses a start that a break
 * splits, or that is still incomplete.
 */
static void look_before(struct rows *self, size_t end, bool follows_cursor)
{
	const char *text = self->search.text;
	char window[2 * BREAK_REACH];
	size_t before = 0, after = 0, next;

	end = gap_start(text, end);
	while (before < MIN(end, BREAK_REACH) && !is_filler(text[end - before - 1]))
		before++;
	if (!before)
		return;
	self->follows_cursor = follows_cursor;
	memcpy(window, text + end - before, before);
	for (next = end - 1; after < BREAK_REACH && next < self->search.length; after++) {
		next = after && !is_gap(text + next + 1) ? next + 1 : next_offset(self, next);
		if (next >= self->search.length)
			break;
		window[before + after] = text[next];
	}
	for (size_t i = 0; i < before; i++)
		if (i + SECRET_START_LENGTH <= before + after
			    ? secrets_may_start(self->search.redactor->scanner, window + i)
			    : next != NO_OFFSET) {
			fragments_start_at(self, end - before + i);
			follow_token(self, end - before + i);
		}
}

/* A fast path: most breaks are a CR LF between two words that do not join into a secret's start. */
static bool is_plain_break(const struct rows *self, size_t at)
{
	const struct secret_scanner *scanner = self->search.redactor->scanner;
	const char *text = self->search.text + at;
	char window[2 * BREAK_REACH];
	bool has_gap = false;

	if (at < BREAK_REACH || at + 2 + BREAK_REACH > self->search.length || text[1] != '\n')
		return false;
	memcpy(window, text - BREAK_REACH, BREAK_REACH);
	memcpy(window + BREAK_REACH, text + 2, BREAK_REACH);
	for (size_t i = 0; i < sizeof(window); i++)
		has_gap |= ((signed char)window[i] <= ' ') | (window[i] == '|');
	return !has_gap && !secrets_may_start(scanner, window) &&
	       !secrets_may_start(scanner, window + 1) && !secrets_may_start(scanner, window + 2);
}

size_t redact_find_in_rows(struct redactor *redactor, struct spans *finds,
			   const struct terminal_text *terminal, bool may_go_on)
{
	scoped_free struct rows *self = xrealloc(NULL, 1, sizeof(*self));
	scoped_free struct chain_span *spans = NULL;
	const char *text = buffer_text(&terminal->text);
	size_t length = terminal->text.length -
			(may_go_on ? utf8_unfinished(text, terminal->text.length) : 0);

	self->search = (struct secret_search){ redactor,      finds,	   text,
					       length,	      REDACT_TEXT, .may_go_on = may_go_on,
					       .open = length };
	self->terminal = terminal;
	self->waiting = terminal_text_waiting(terminal);
	index_update(redactor, text, length);
	spans = xcalloc(redactor->value_count + 1, sizeof(*spans));
	self->spans = spans;
	secrets_locate(redactor->scanner, self->search.text, length, on_start, self);
	for (size_t i = 0; i < terminal->break_count; i++) {
		const struct text_break *cut = &terminal->breaks[i];

		if (!is_plain_break(self, cut->offset))
			look_before(self, cut->offset, false);
		if (cut->resumed || cut == self->waiting)
			look_before(self, cut->offset, true);
	}
	look_before(self, length, false);
	fragments_find(self);
	for (size_t at = length - MIN(length, BREAK_REACH); may_go_on && at < length; at++)
		search_at(&self->search, at);
	return self->search.open;
}
