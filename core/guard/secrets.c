#include "core/guard/secrets.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <limits.h>
#include <math.h>
#include <pcre2.h>

#include "core/base/document.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/store/places.h"

#define RULES_MAX 64
#define GRAM_LENGTH 3
#define GRAM_BITS 16 /* A whole lane of the vectors in hash_stretch. */
#define START_BITS 10
#define BLOCK_BYTES 16
#define STRETCH_BYTES 2048
/* A word also starts after an escape that ends in a letter: \n in a string, or a colour. */
#define WORD_START "(?:\\b|(?<=\\\\[nrt]|\\[[Km]|[\\[;]\\dm|[\\[;]\\d{2}m|[\\[;]\\d{3}m))"

struct secret_rule {
	char *name;
	pcre2_code *pattern;
	double entropy;
};

struct secret_scanner {
	struct secret_rule *rules;
	size_t count;
	uint64_t anchored;		    /* A bit for each rule that has `starts`, */
	uint64_t by_start[1 << START_BITS]; /* and for those that could match here, by hash. */
	uint8_t is_gram[1 << GRAM_BITS]; /* Whether a start has it at its first or second byte. */
	pcre2_code *placeholder;
	pcre2_match_data *match, *spare;
};

static pcre2_code *compile(const struct node *node, uint32_t options, struct error *err)
{
	scoped_free char *text = NULL;
	PCRE2_UCHAR problem[256];
	PCRE2_SIZE offset;
	pcre2_code *pattern;
	int code;

	if (node_expect(node, NODE_SCALAR, err) < 0)
		return NULL;
	text = text_starts(node->text, "\\b") ? xasprintf(WORD_START "%s", node->text + 2)
					      : xstrdup(node->text);
	pattern = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
				PCRE2_MULTILINE | PCRE2_NEVER_UTF | options, &code, &offset, NULL);
	if (pattern) {
		pcre2_jit_compile(pattern,
				  PCRE2_JIT_COMPLETE); /* Without it, matching is only slower. */
		return pattern;
	}
	pcre2_get_error_message(code, problem, sizeof(problem));
	node_describe(node, err, "%s, at character %zu of the pattern", problem,
		      offset + 1 - MIN(offset, strlen(text) - strlen(node->text)));
	return NULL;
}

/* Of three bytes, whatever their case, from their two pairs. These can also be vectors. */
#define HASH_PAIRS(first, second) (((first) | 0x2020) * 0x9e37 + ((second) | 0x2020) * 0x6a09)

static unsigned int hash_gram(const char *text, int bits)
{
	uint16_t first, second;

	memcpy(&first, text, sizeof(first));
	memcpy(&second, text + 1, sizeof(second));
	return (uint16_t)HASH_PAIRS((unsigned int)first, (unsigned int)second) >> (16 - bits);
}

static int read_starts(struct secret_scanner *scanner, const struct node *list, struct error *err)
{
	uint64_t bit = 1ULL << (scanner->count - 1);

	if (node_expect_scalars(list, err) < 0)
		return -1;
	for (size_t i = 0; i < list->count; i++) {
		const char *text = list->items[i].text;
		size_t length = strlen(text);

		if (length != GRAM_LENGTH && length != GRAM_LENGTH + 1)
			return node_error(&list->items[i], err,
					  "a start has three or four characters");
		scanner->by_start[hash_gram(text, START_BITS)] |= bit;
		scanner->is_gram[hash_gram(text, GRAM_BITS)] = true;
		for (int last = 0; last <= UCHAR_MAX; last++)
			if (length == GRAM_LENGTH || (char)last == text[GRAM_LENGTH])
				scanner->is_gram[hash_gram(
					(char[4]){ text[1], text[2], (char)last }, GRAM_BITS)] =
					true;
	}
	scanner->anchored |= bit;
	return 0;
}

static int read_rule(struct secret_scanner *scanner, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "name", "starts", "match", "entropy", NULL };
	struct secret_rule *rule = array_push(scanner->rules, scanner->count);
	const struct node *starts = node_get(node, "starts");
	const struct node *name = node_get(node, "name"), *entropy = node_get(node, "entropy");

	if (node_expect_keys(node, keys, err) < 0)
		return -1;
	if (!name || !name->text || !node_get(node, "match"))
		return node_error(node, err, "a rule needs a name and a match");
	rule->name = xstrdup(name->text);
	rule->entropy = entropy && entropy->text ? strtod(entropy->text, NULL) : 0;
	rule->pattern = compile(node_get(node, "match"),
				starts ? PCRE2_ANCHORED | PCRE2_NO_START_OPTIMIZE : 0, err);
	return !rule->pattern ? -1 : starts ? read_starts(scanner, starts, err) : 0;
}

static int read_rules(struct secret_scanner *scanner, const struct node *root, struct error *err)
{
	static const char *const keys[] = { "version", "placeholder", "rules", NULL };
	const struct node *rules = node_get(root, "rules");

	if (node_expect_keys(root, keys, err) < 0 || node_expect_version(root, err) < 0)
		return -1;
	if (!rules || !node_get(root, "placeholder"))
		return node_error(root, err, "the keys 'placeholder' and 'rules' are needed");
	scanner->placeholder = compile(node_get(root, "placeholder"), 0, err);
	if (!scanner->placeholder || node_expect(rules, NODE_LIST, err) < 0)
		return -1;
	if (rules->count > RULES_MAX)
		return node_error(rules, err, "more than %d rules", RULES_MAX);
	for (size_t i = 0; i < rules->count; i++)
		if (read_rule(scanner, &rules->items[i], err) < 0)
			return -1;
	return 0;
}

static int build(struct secret_scanner **out, const struct node *root, struct error *err)
{
	struct secret_scanner *scanner = xcalloc(1, sizeof(*scanner));

	if (read_rules(scanner, root, err) < 0) {
		secrets_free(scanner);
		return -1;
	}
	scanner->match = pcre2_match_data_create(2, NULL);
	scanner->spare = pcre2_match_data_create(1, NULL);
	*out = scanner;
	return 0;
}

int secrets_load(struct secret_scanner **out, const char *path, struct error *err)
{
	scoped_document root = { 0 };

	return document_load(&root, path, err) < 0 ? -1 : build(out, &root, err);
}

int secrets_load_shipped(struct secret_scanner **out, struct error *err)
{
	scoped_free char *shipped = place_shipped("profiles", err);
	scoped_free char *path = shipped ? path_join(shipped, SECRET_RULES) : NULL;

	return path ? secrets_load(out, path, err) : -1;
}

int secrets_parse(struct secret_scanner **out, const char *rules, struct error *err)
{
	scoped_document root = { 0 };

	return document_parse(&root, SECRET_RULES, rules, strlen(rules), err) < 0
		       ? -1
		       : build(out, &root, err);
}

/* In bits per character. */
static double entropy_of(const char *text, size_t length)
{
	size_t counts[256] = { 0 };
	double sum = 0;

	for (size_t i = 0; i < length; i++)
		counts[(unsigned char)text[i]]++;
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (counts[i])
			sum -= (double)counts[i] * log2((double)counts[i] / (double)length);
	return length ? sum / (double)length : 0;
}

struct search {
	struct secret_scanner *scanner;
	const char *data;
	size_t length;
	struct secret *found;
	uint64_t wanted; /* A bit for each rule that comes before the best find so far. */
	bool has_find;
};

/* Returns where the rule's next match could start: past the end if there is no need to look. */
static size_t try_rule(struct search *search, int index, size_t from)
{
	struct secret_scanner *scanner = search->scanner;
	const struct secret_rule *rule = &scanner->rules[index];
	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(scanner->match);
	int groups = pcre2_match(rule->pattern, (PCRE2_SPTR)search->data, search->length, from, 0,
				 scanner->match, NULL);
	const PCRE2_SIZE *value = groups == 1 || bounds[2] == PCRE2_UNSET ? bounds : bounds + 2;
	struct secret secret = { rule->name, from, 0 };

	if (groups == PCRE2_ERROR_NOMATCH)
		return SIZE_MAX;
	if (groups >= 0) {
		const char *text = search->data + value[0];

		secret = (struct secret){ rule->name, value[0], value[1] - value[0] };
		if (entropy_of(text, secret.length) < rule->entropy ||
		    pcre2_match(scanner->placeholder, (PCRE2_SPTR)text, secret.length, 0, 0,
				scanner->spare, NULL) >= 0)
			return MAX(bounds[1], from + 1);
	}
	*search->found = secret;
	search->has_find = true;
	search->wanted &= (1ULL << index) - 1;
	return SIZE_MAX;
}

/* The gram at the second byte of each pair. */
static void hash_stretch(uint16_t *hashes, const char *data, size_t length)
{
	for (size_t at = 0; at < length; at += BLOCK_BYTES) {
		uint16_t __attribute__((vector_size(BLOCK_BYTES))) first, second;

		memcpy(&first, data + at + 1, sizeof(first));
		memcpy(&second, data + at + 2, sizeof(second));
		first = HASH_PAIRS(first, second);
		memcpy(hashes + at / 2, &first, sizeof(first));
	}
}

/* Lists the first hash of each block where a start could be, with no branch to guess wrong. */
static size_t sample(const struct secret_scanner *scanner, const uint16_t *hashes, size_t length,
		     uint16_t *blocks)
{
	size_t count = 0;

	for (size_t at = 0; at < length / 2; at += BLOCK_BYTES / 2) {
		uint8_t any = 0;

#pragma GCC unroll 8
		for (size_t i = 0; i < BLOCK_BYTES / 2; i++)
			any |= scanner->is_gram[hashes[at + i]];
		blocks[count] = (uint16_t)at;
		count += any;
	}
	return count;
}

static void try_at(struct search *search, size_t at)
{
	for (uint64_t rules = search->scanner->by_start[hash_gram(search->data + at, START_BITS)];
	     (rules &= search->wanted); rules &= rules - 1)
		try_rule(search, __builtin_ctzll(rules), at);
}

static void try_block(struct search *search, size_t block, const uint16_t *hashes)
{
	const uint8_t *is_gram = search->scanner->is_gram;
	unsigned int pairs = 0;

#pragma GCC unroll 8
	for (int i = BLOCK_BYTES / 2 - 1; i >= 0; i--)
		pairs = pairs * 2 + is_gram[hashes[i]];
	for (; pairs; pairs &= pairs - 1) {
		size_t at = block + 2 * (size_t)__builtin_ctz(pairs);

		if (is_gram[hash_gram(search->data + at, GRAM_BITS)])
			try_at(search, at);
		if (is_gram[hash_gram(search->data + at + 2, GRAM_BITS)])
			try_at(search, at + 1);
	}
}

/* One pass for all rules, and each is tried only where one of its starts may stand. */
static void try_starts(struct search *search)
{
	size_t at = 0;

	while (at + BLOCK_BYTES + GRAM_LENGTH < search->length) {
		uint16_t hashes[STRETCH_BYTES / 2], blocks[STRETCH_BYTES / BLOCK_BYTES];
		size_t left = search->length - at - GRAM_LENGTH - 1;
		size_t length = MIN(left - left % BLOCK_BYTES, STRETCH_BYTES), count;

		hash_stretch(hashes, search->data + at, length);
		count = sample(search->scanner, hashes, length, blocks);
		for (size_t i = 0; i < count; i++)
			try_block(search, at + 2 * (size_t)blocks[i], hashes + blocks[i]);
		at += length;
	}
	for (; at + GRAM_LENGTH < search->length; at++)
		try_at(search, at);
}

int secrets_scan(struct secret_scanner *scanner, const char *data, size_t length,
		 struct secret *found)
{
	struct search search = { scanner, data, length, found, UINT64_MAX, false };

	try_starts(&search);
	for (size_t i = 0; i < scanner->count; i++)
		for (size_t from = 0;
		     (search.wanted & ~scanner->anchored) >> i & 1 && from < length;)
			from = try_rule(&search, (int)i, from);
	return search.has_find;
}

void secrets_free(struct secret_scanner *scanner)
{
	if (!scanner)
		return;
	for (size_t i = 0; i < scanner->count; i++) {
		free(scanner->rules[i].name);
		pcre2_code_free(scanner->rules[i].pattern);
	}
	pcre2_code_free(scanner->placeholder);
	pcre2_match_data_free(scanner->match);
	pcre2_match_data_free(scanner->spare);
	free(scanner->rules);
	free(scanner);
}
