/*
 * Known values are found however they were typed, wrapped or redrawn. A long fragment
 * of a value is masked wherever it appears. Shorter fragments are masked if they form a chain: a
 * sequence of matches, called links, that together cover a long part of the value. A link
 * either continues the value exactly, or is printed over or directly after the chain's own cells.
 */
#include "core/secrets/redact_rows.h"

#include <ctype.h>

#include "core/secrets/redact_search.h"
#include "core/util/utf8.h"

#define GAP_BYTES_MAX 2048
#define GAP_ROWS_MAX 4
#define MARGIN_COLUMNS 8
#define JOINED_BYTES_MIN 64
#define TOKEN_PART_MIN 10
#define NO_OFFSET SIZE_MAX
#define BREAK_REACH (SECRET_START_LENGTH - 1)
#define START_MIN 6	 /* The shortest prefix of a value that is masked. */
#define FRAGMENT_MIN 8	 /* The shortest other fragment that is masked. */
#define PLAIN_MIN 12	 /* A fragment below this length is left if it could be a word. */
#define SKIPPED_MAX 1024 /* Bytes of other text between two links of a chain. */
#define EDIT_REACH 32	 /* How far back or ahead in the value a link may start. */
#define MISTYPED_MAX 16	 /* Bytes of a word that may yet be erased. */
#define STRIDE (FRAGMENT_MIN - INDEX_GRAM_LENGTH + 1) /* This stride hits every fragment. */
#define EXEMPT_LENGTH_MAX 512

/* The extent of a value's latest chain. A new chain inside it would find nothing new. */
struct chain_span {
	size_t from, until;
};

struct rows {
	struct secret_search search;
	const struct terminal_text *terminal;
	const struct text_break *waiting;
	struct chain_span *spans; /* One for each value, by its number. Zero at first. */
	int columns;
	bool follows_cursor; /* Whether to continue a piece where the cursor returned to it. */
	char joined[SPANS_REACH];
	size_t offsets[SPANS_REACH]; /* The offset in the text of each joined byte. */
};

struct fragment_chain {
	const struct indexed_value *known;
	size_t first, reached; /* The part of the value that its links cover. */
	struct spans links;
	size_t last_link;
	int row, from, until; /* The columns that its links cover in their latest row. */
};

/* Returns the length of a border character (U+2500 to U+259F, or U+2380 to U+23BF), or 0. */
static size_t border_length(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] != 0xe2 || !bytes[1] || !bytes[2])
		return 0;
	return bytes[1] == 0x8e || bytes[1] == 0x94 || bytes[1] == 0x95 ||
			       (bytes[1] == 0x96 && bytes[2] < 0xa0)
		       ? 3
		       : 0;
}

static bool is_gap(const char *text)
{
	return is_filler(*text) || border_length(text);
}

/* Where the gap that ends at this offset starts. */
static size_t gap_start(const char *text, size_t end)
{
	while (end && (is_filler(text[end - 1]) || (end >= 3 && border_length(text + end - 3))))
		end -= is_filler(text[end - 1]) ? 1 : 3;
	return end;
}

static bool is_word_start(const char *text, size_t at)
{
	return !at || !isalnum((unsigned char)text[at - 1]);
}

static size_t word_end(const struct secret_search *search, size_t at, size_t reach)
{
	size_t limit = MIN(search->length, at + reach);

	while (at < limit && !is_gap(search->text + at))
		at++;
	return at;
}

static size_t common_length(const struct secret_search *search, size_t at, const char *value)
{
	size_t same = 0;

	while (value[same] && at + same < search->length && search->text[at + same] == value[same])
		same++;
	return same;
}

/* Whether the match ends its word, or the rest of the word was or may still be erased. */
static bool ends_word(const struct rows *self, size_t at)
{
	size_t end = word_end(&self->search, at, MISTYPED_MAX);
	const struct text_break *cut;

	if (end == at || (end == self->search.length && self->search.may_go_on))
		return true;
	cut = self->search.text[end] == '\n' ? terminal_text_break(self->terminal, end) : NULL;
	return cut && cut->goes_back;
}

/* Whether the chain covers enough of the value to be masked. */
static bool is_recognisable(const struct fragment_chain *chain)
{
	const char *text = chain->known->compact + chain->first;
	size_t length = chain->reached - chain->first;

	if (length == chain->known->compact_length || length >= PLAIN_MIN)
		return true;
	for (size_t i = 1; length >= (chain->first ? FRAGMENT_MIN : START_MIN) && i < length; i++)
		if (!islower((unsigned char)text[i]) && !ispunct((unsigned char)text[i]))
			return true;
	return false;
}

static bool is_on_chain(const struct fragment_chain *chain, struct cursor place)
{
	return place.row == chain->row && place.column >= chain->from &&
	       place.column <= chain->until;
}

static void add_link(const struct rows *self, struct fragment_chain *chain, size_t at, size_t index,
		     size_t length)
{
	const struct cursor place = terminal_text_cursor(self->terminal, at);

	if (!chain->links.count || !is_on_chain(chain, place)) {
		chain->row = place.row;
		chain->from = chain->until = place.column;
	}
	chain->until = MAX(chain->until, place.column + (int)length);
	spans_add(&chain->links, chain->known->name, at, at + length);
	chain->reached = MAX(chain->reached, index + length);
	chain->last_link = at;
}

/*
 * Adds a link if the text here matches the start of the value, or a part near the chain's end. A
 * match that is shorter than an n-gram must be a whole word at the start of a piece. Returns the
 * length of the link, or 0.
 */
static size_t try_link(const struct rows *self, struct fragment_chain *chain, size_t at,
		       bool starts_piece, bool is_sure)
{
	const struct indexed_value *known = chain->known;
	const size_t reached = chain->reached;
	size_t index = 0, length = common_length(&self->search, at, known->compact);
	size_t last = MIN(reached + (is_sure ? EDIT_REACH : 0), known->compact_length - 1);

	for (size_t i = reached - MIN(reached, EDIT_REACH); (starts_piece || is_sure) && i <= last;
	     i++) {
		size_t same = common_length(&self->search, at, known->compact + i);

		if ((same > length || (same == length && i == reached)) &&
		    (same >= INDEX_GRAM_LENGTH || (starts_piece && i <= reached))) {
			length = same;
			index = i;
		}
	}
	if (!length || (length < (is_sure ? INDEX_GRAM_LENGTH : START_MIN) &&
			index + length < known->compact_length && !ends_word(self, at + length)))
		return 0;
	if (!starts_piece && length < INDEX_GRAM_LENGTH && !is_word_start(self->search.text, at))
		return 0;
	if (index != reached && !is_on_chain(chain, terminal_text_cursor(self->terminal, at)))
		return 0;
	add_link(self, chain, at, index, length);
	return length;
}

/* Reads on until a link extends the chain. Returns the offset after that link, or 0. */
static size_t grow(struct rows *self, struct fragment_chain *chain, size_t at, bool may_skip)
{
	struct secret_search *search = &self->search;
	const char *text = search->text;
	const struct text_break *cut = may_skip ? terminal_text_break(self->terminal, at) : NULL;
	size_t reached = chain->reached, limit = at + SKIPPED_MAX, length;
	bool starts_piece = is_gap(text + at), is_sure = is_recognisable(chain);

	for (; at < search->length; at += length) {
		if (at >= limit && !(cut && cut->resumed >= at))
			break;
		if (at >= limit) { /* The cursor came back after much other output. */
			at = cut->resumed;
			limit = at + SKIPPED_MAX;
			starts_piece = true;
		}
		if (is_gap(text + at)) {
			starts_piece |= (unsigned char)text[at] < ' ';
			length = border_length(text + at) ?: 1;
			continue;
		}
		length = starts_piece || is_sure || text[at] == *chain->known->compact
				 ? try_link(self, chain, at, starts_piece, is_sure)
				 : 0;
		if (chain->reached > reached)
			return at + length;
		if (!may_skip)
			return 0;
		starts_piece = length && is_gap(text + at + length);
		length = MAX(length, 1);
	}
	if (search->may_go_on &&
	    (at >= search->length || (cut && cut == self->waiting && !cut->resumed)))
		search->open = MIN(search->open, chain->links.finds[0].offset);
	return 0;
}

/*
 * Builds a chain from offset `at`, where the text matches the value at `index`, and reports it if
 * it is long enough.
 */
static void follow_value(struct rows *self, const struct indexed_value *known, size_t index,
			 size_t at)
{
	struct secret_search *search = &self->search;
	struct chain_span *span = &self->spans[known->number];
	bool is_covered = at >= span->from && at < span->until;
	struct fragment_chain chain = { known, index, .reached = index };
	size_t length = common_length(search, at, known->compact + index), end = at + length;
	bool is_alone = is_word_start(search->text, at);

	if (!length || (length < START_MIN && index + length < known->compact_length &&
			!(is_alone ? ends_word(self, end)
				   : end == search->length || is_gap(search->text + end))))
		return;
	if (is_covered && length < START_MIN)
		return;
	/* A placeholder has the same prefix as the real value. */
	if (length >= START_MIN && index + length < known->compact_length &&
	    index_is_exempt(search->redactor, search->text + at,
			    word_end(search, at, EXEMPT_LENGTH_MAX) - at))
		return;
	add_link(self, &chain, at, index, length);
	while (!is_covered && end && chain.reached < known->compact_length)
		end = grow(self, &chain, end,
			   is_alone || chain.reached - index >= SECRET_START_LENGTH);
	if (!is_covered)
		*span = (struct chain_span){ at, chain.last_link };
	/* While the first word is incomplete, it may still turn out to be a placeholder. */
	for (size_t i = 0;
	     is_recognisable(&chain) && (end || search->open > at) && i < chain.links.count; i++)
		*array_push(search->finds->finds, search->finds->count) = chain.links.finds[i];
	spans_free(&chain.links);
}

/* Follows each value that starts at this offset. */
static void fragments_start_at(struct rows *self, size_t at)
{
	const struct secret_search *search = &self->search;

	for (const struct indexed_value *known =
		     search->redactor->by_first_byte[(unsigned char)search->text[at]];
	     known; known = known->next)
		follow_value(self, known, 0, at);
}

static bool ends_long_word(const char *text, size_t end)
{
	return end >= SECRET_START_LENGTH && !is_word_start(text, end) &&
	       !is_word_start(text, end - 1) && !is_word_start(text, end - 2) &&
	       !is_word_start(text, end - 3);
}

static void start_before(struct rows *self, size_t end, size_t reach)
{
	const char *text = self->search.text;
	size_t at;

	for (at = end = gap_start(text, end); at && end - at < reach && !is_filler(text[at - 1]);)
		at--;
	for (; at < end; at++)
		if (is_word_start(text, at))
			fragments_start_at(self, at);
}

/*
 * Follows each value that has the n-gram at this offset. Returns the offset up to which further
 * samples would find the same fragment.
 */
static size_t try_sample(struct rows *self, size_t at, size_t length_min)
{
	const struct secret_search *search = &self->search;
	const struct redactor *redactor = search->redactor;
	size_t end = SIZE_MAX;

	for (uint32_t number =
		     redactor->gram_table
			     ->buckets[index_hash_gram(search->text + at) % INDEX_GRAM_BUCKETS];
	     number; number = redactor->grams[number - 1].next) {
		const struct value_gram *gram = &redactor->grams[number - 1];
		const char *value = gram->known->compact + gram->index;
		size_t before = 0, after = common_length(search, at, value);

		while (after >= INDEX_GRAM_LENGTH && before < MIN(at, gram->index) &&
		       search->text[at - before - 1] == *(value - before - 1))
			before++;
		if (before + after < length_min)
			continue;
		follow_value(self, gram->known, gram->index - before, at - before);
		end = MIN(end, at + after - INDEX_GRAM_LENGTH);
	}
	return end == SIZE_MAX ? at : end;
}

/* Finds the prefixes that are too short for secrets_locate(), and fragments from inside a value. */
static void fragments_find(struct rows *self)
{
	const struct terminal_text *terminal = self->terminal;
	const struct gram_table *table = self->search.redactor->gram_table;
	const char *text = self->search.text;
	size_t length = self->search.length;

	for (size_t i = 0; i < terminal->break_count; i++) {
		const struct text_break *cut = &terminal->breaks[i];

		if (cut->goes_back || !ends_long_word(text, cut->offset))
			start_before(self, cut->offset,
				     cut->goes_back ? MISTYPED_MAX : SECRET_START_LENGTH - 1);
	}
	start_before(self, length, MISTYPED_MAX);
	if (!table || length < INDEX_GRAM_LENGTH)
		return;
	for (size_t at = 0; at + INDEX_GRAM_LENGTH <= length; at += STRIDE)
		if (table->has[index_hash_gram(text + at)])
			at = try_sample(self, at, FRAGMENT_MIN);
	try_sample(self, length - INDEX_GRAM_LENGTH, INDEX_GRAM_LENGTH);
}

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

	if (cut && (cut->resumed ||
		    (cut->at.column <= self->columns &&
		     cut->at.column >= self->columns - (is_indented ? MARGIN_COLUMNS : 0))))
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
	int ways = self->terminal->has_resumed || self->waiting ? 2 : 1;

	if (is_gap(self->search.text + at))
		return;
	for (int way = 0; way < ways; way++) {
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

size_t redact_find_in_lines(struct redactor *redactor, struct spans *finds,
			    const struct buffer *text, bool may_go_on)
{
	struct secret_search search = { redactor,
					finds,
					buffer_text(text),
					text->length,
					REDACT_TEXT,
					.may_go_on = may_go_on,
					.open = text->length };

	index_update(redactor, search.text, search.length);
	secrets_locate(redactor->scanner, search.text, search.length, search_at, &search);
	return search.open;
}

size_t redact_find_in_rows(struct redactor *redactor, struct spans *finds,
			   const struct terminal_text *terminal, int columns, bool may_go_on)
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
	self->columns = columns;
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
