/*
 * Known values are found however they were typed, wrapped or redrawn. A long fragment
 * of a value is masked wherever it appears. Shorter fragments are masked if they form a chain: a
 * sequence of matches, called links, that together cover a long part of the value. A link
 * either continues the value exactly, or is printed over or directly after the chain's own cells.
 */
#include <ctype.h>

#include "core/secrets/redact_rows.h"

#define START_MIN 6	 /* The shortest prefix of a value that is masked. */
#define FRAGMENT_MIN 8	 /* The shortest other fragment that is masked. */
#define PLAIN_MIN 12	 /* A fragment below this length is left if it could be a word. */
#define SKIPPED_MAX 1024 /* Bytes of other text between two links of a chain. */
#define EDIT_REACH 32	 /* How far back or ahead in the value a link may start. */
#define MISTYPED_MAX 16	 /* Bytes of a word that may yet be erased. */
#define STRIDE (FRAGMENT_MIN - INDEX_GRAM_LENGTH + 1) /* This stride hits every fragment. */
#define EXEMPT_LENGTH_MAX 512

struct fragment_chain {
	const struct indexed_value *known;
	size_t first, reached; /* The part of the value that its links cover. */
	struct spans links;
	size_t last_link;
	int row, from, until; /* The columns that its links cover in their latest row. */
};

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

void fragments_start_at(struct rows *self, size_t at)
{
	const struct secret_search *search = &self->search;

	for (const struct indexed_value *known =
		     search->redactor->by_first_byte[(unsigned char)search->text[at]];
	     known; known = known->next)
		follow_value(self, known, 0, at);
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

	for (uint32_t number = *index_bucket(redactor, search->text + at); number;
	     number = redactor->grams[number - 1].next) {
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

void fragments_find(struct rows *self)
{
	const struct terminal_text *terminal = self->terminal;
	const struct redactor *redactor = self->search.redactor;
	const char *text = self->search.text;
	size_t length = self->search.length;

	array_foreach(const struct text_break, cut, terminal->breaks, terminal->break_count)
		start_before(self, cut->offset,
			     cut->goes_back ? MISTYPED_MAX : SECRET_START_LENGTH - 1);
	start_before(self, length, MISTYPED_MAX);
	if (!redactor->gram_buckets || length < INDEX_GRAM_LENGTH)
		return;
	for (size_t at = 0; at + INDEX_GRAM_LENGTH <= length; at += STRIDE)
		if (*index_bucket(redactor, text + at))
			at = try_sample(self, at, FRAGMENT_MIN);
	try_sample(self, length - INDEX_GRAM_LENGTH, INDEX_GRAM_LENGTH);
}
