#include "core/secrets/scanner.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <limits.h>
#include <math.h>
#include <pcre2.h>

#include "core/store/directories.h"
#include "core/util/path.h"
#include "core/util/text.h"
#include "core/util/yaml.h"

#define RULES_MAX 64
#define GRAM_LENGTH 3
#define GRAM_BITS 16 /* It fills one lane of the vectors in sample_block(). */
#define START_BITS 10
#define BLOCK_BYTES 16
/* A word also starts after an escape that ends in a letter: \n in a string, or a colour. */
#define WORD_START "(?:\\b|(?<=\\\\[nrt]|\\[[Km]|[\\[;]\\dm|[\\[;]\\d{2}m|[\\[;]\\d{3}m))"

struct secret_rule {
	char *name;
	pcre2_code *pattern;
	double entropy;
	enum secret_kind kind;
	uint32_t jit_modes; /* The JIT modes that have been compiled. */
};

struct secret_scanner {
	struct secret_rule *rules;
	size_t count;
	uint64_t anchored;		    /* A bit for each rule that has `starts`. */
	uint64_t by_start[1 << START_BITS]; /* The rules that may match, by hash of 3 bytes. */
	uint8_t is_gram[1 << GRAM_BITS];    /* By hash, the n-grams at offset 0 or 1 of a start. */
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
	if (pattern)
		return pattern;
	pcre2_get_error_message(code, problem, sizeof(problem));
	node_describe(node, err, "%s, at character %zu of the pattern", problem,
		      offset + 1 - MIN(offset, strlen(text) - strlen(node->text)));
	return NULL;
}

/* Hashes three bytes, ignoring case, from their two overlapping pairs. It also takes vectors. */
#define HASH_PAIRS(first, second) (((first) | 0x2020) * 0x9e37 + ((second) | 0x2020) * 0x6a09)

static unsigned int hash_gram(const char *text, int bits)
{
	uint16_t first, second;

	memcpy(&first, text, sizeof(first));
	memcpy(&second, text + 1, sizeof(second));
	return (uint16_t)HASH_PAIRS((unsigned int)first, (unsigned int)second) >> (16 - bits);
}

void secrets_watch(struct secret_scanner *scanner, const char *start)
{
	scanner->is_gram[hash_gram(start, GRAM_BITS)] = true;
	scanner->is_gram[hash_gram(start + 1, GRAM_BITS)] = true;
}

bool secrets_may_start(const struct secret_scanner *scanner, const char *start)
{
	return scanner->is_gram[hash_gram(start, GRAM_BITS)] &&
	       scanner->is_gram[hash_gram(start + 1, GRAM_BITS)];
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
		if (length > GRAM_LENGTH)
			secrets_watch(scanner, text);
		for (int last = 0; length == GRAM_LENGTH && last <= UCHAR_MAX; last++)
			secrets_watch(scanner, (char[]){ text[0], text[1], text[2], (char)last });
	}
	scanner->anchored |= bit;
	return 0;
}

static int read_rule(struct secret_scanner *scanner, const struct node *node, bool is_password,
		     struct error *err)
{
	static const char *const leak_keys[] = { "name", "starts", "match", "entropy", NULL };
	static const char *const password_keys[] = { "name",   "starts", "match",
						     "before", "option", NULL };
	struct secret_rule *rule = array_push(scanner->rules, scanner->count);
	const struct node *starts = node_get(node, "starts"), *match = node_get(node, "match");
	const struct node *name = node_get(node, "name"), *entropy = node_get(node, "entropy");
	const struct node *before = node_get(node, "before"), *option = node_get(node, "option");
	uint32_t groups = 0;

	if (node_expect_keys(node, is_password ? password_keys : leak_keys, err) < 0)
		return -1;
	if (!name || !name->text || !!match + !!before + !!option != 1)
		return node_error(node, err, "a rule needs a name and %s",
				  is_password ? "one of match, before and option" : "a match");
	rule->name = xstrdup(name->text);
	rule->entropy = entropy && entropy->text ? strtod(entropy->text, NULL) : 0;
	rule->pattern = compile(match ?: before ?: option,
				starts ? PCRE2_ANCHORED | PCRE2_NO_START_OPTIMIZE : 0, err);
	if (!rule->pattern)
		return -1;
	pcre2_pattern_info(rule->pattern, PCRE2_INFO_CAPTURECOUNT, &groups);
	if (is_password)
		rule->kind = match ? SECRET_PASSWORD : before ? SECRET_BEFORE : SECRET_OPTION;
	else
		rule->kind = groups ? SECRET_NAMED : SECRET_TOKEN;
	return starts ? read_starts(scanner, starts, err) : 0;
}

static int read_list(struct secret_scanner *scanner, const struct node *list, bool are_passwords,
		     struct error *err)
{
	if (node_expect(list, NODE_LIST, err) < 0)
		return -1;
	if (scanner->count + list->count > RULES_MAX)
		return node_error(list, err, "more than %d rules", RULES_MAX);
	for (size_t i = 0; i < list->count; i++)
		if (read_rule(scanner, &list->items[i], are_passwords, err) < 0)
			return -1;
	return 0;
}

static int read_rules(struct secret_scanner *scanner, const struct node *root, struct error *err)
{
	static const char *const keys[] = { "version", "placeholder", "rules", "passwords", NULL };
	const struct node *rules = node_get(root, "rules"),
			  *passwords = node_get(root, "passwords");

	if (node_expect_keys(root, keys, err) < 0 || node_expect_version(root, err) < 0)
		return -1;
	if (!rules || !node_get(root, "placeholder"))
		return node_error(root, err, "the keys 'placeholder' and 'rules' are needed");
	scanner->placeholder = compile(node_get(root, "placeholder"), 0, err);
	if (!scanner->placeholder || read_list(scanner, rules, false, err) < 0)
		return -1;
	return passwords ? read_list(scanner, passwords, true, err) : 0;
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
	scoped_yaml_file root = { 0 };

	return yaml_file_load(&root, path, err) < 0 ? -1 : build(out, &root, err);
}

int secrets_load_shipped(struct secret_scanner **out, struct error *err)
{
	scoped_free char *shipped = directory_shipped("profiles", err);
	scoped_free char *path = shipped ? path_join(shipped, SECRET_RULES) : NULL;

	return path ? secrets_load(out, path, err) : -1;
}

int secrets_parse(struct secret_scanner **out, const char *rules, struct error *err)
{
	scoped_yaml_file root = { 0 };

	if (yaml_file_parse(&root, SECRET_RULES, rules, strlen(rules), err) < 0)
		return -1;
	return build(out, &root, err);
}

/* Returns the Shannon entropy in bits per character. */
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

/*
 * Most rules are never tried, so each is JIT-compiled on first use. If that fails, PCRE2 interprets
 * it.
 */
static int run_rule(struct secret_scanner *scanner, struct secret_rule *rule,
		    const struct secret_query *query, uint32_t options)
{
	uint32_t mode = query->may_go_on ? PCRE2_JIT_PARTIAL_HARD : PCRE2_JIT_COMPLETE;

	if (!(rule->jit_modes & mode))
		pcre2_jit_compile(rule->pattern, mode);
	rule->jit_modes |= mode;
	return pcre2_match(rule->pattern, (PCRE2_SPTR)query->data, query->length, query->at,
			   options | (query->may_go_on ? PCRE2_PARTIAL_HARD : 0), scanner->match,
			   NULL);
}

/* Reads the latest match. Returns false if it has too little entropy or is a placeholder. */
static bool take_match(struct secret_scanner *scanner, const struct secret_rule *rule,
		       const char *data, int groups, struct secret *out)
{
	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(scanner->match);
	const PCRE2_SIZE *value = groups == 1 || bounds[2] == PCRE2_UNSET ? bounds : bounds + 2;
	const char *text = data + value[0];

	*out = (struct secret){ rule->name, value[0], value[1] - value[0] };
	return rule->kind > SECRET_NAMED ||
	       (entropy_of(text, out->length) >= rule->entropy &&
		pcre2_match(scanner->placeholder, (PCRE2_SPTR)text, out->length, 0, 0,
			    scanner->spare, NULL) < 0);
}

static uint64_t rules_at(const struct secret_scanner *scanner, const struct secret_query *query)
{
	uint64_t all = scanner->count ? UINT64_MAX >> (RULES_MAX - scanner->count) : 0;

	if (query->length - query->at < GRAM_LENGTH)
		return all;
	return scanner->by_start[hash_gram(query->data + query->at, START_BITS)] |
	       (all & ~scanner->anchored);
}

unsigned int secrets_kinds_at(const struct secret_scanner *scanner,
			      const struct secret_query *query)
{
	unsigned int kinds = 0;

	for (uint64_t rules = rules_at(scanner, query); rules; rules &= rules - 1)
		kinds |= scanner->rules[__builtin_ctzll(rules)].kind;
	return kinds;
}

/* If PCRE2 hits a limit, the whole word counts as a secret. */
static size_t word_length(const struct secret_query *query)
{
	size_t end = query->at;

	while (end < query->length && (unsigned char)query->data[end] > ' ')
		end++;
	return end - query->at;
}

size_t secrets_match(struct secret_scanner *scanner, const struct secret_query *query,
		     struct secret_match out[SECRET_MATCHES_MAX])
{
	size_t count = 0;

	for (uint64_t rules = rules_at(scanner, query); rules && count < SECRET_MATCHES_MAX;
	     rules &= rules - 1) {
		int index = __builtin_ctzll(rules), groups;
		struct secret_rule *rule = &scanner->rules[index];
		struct secret_match *match = &out[count];

		if (!(rule->kind & query->kinds))
			continue;
		groups = run_rule(scanner, rule, query,
				  scanner->anchored >> index & 1 ? 0 : PCRE2_ANCHORED);
		if (groups == PCRE2_ERROR_NOMATCH)
			continue;
		*match = (struct secret_match){ { rule->name, query->at, 0 },
						rule->kind,
						groups == PCRE2_ERROR_PARTIAL };
		if (groups < 0 && !match->is_open)
			match->secret.length = word_length(query);
		count += groups < 0 ||
			 take_match(scanner, rule, query->data, groups, &match->secret);
	}
	return count;
}

/*
 * Returns a bit for each odd offset of a block whose n-gram is in some start. A start has two
 * n-grams, so this misses none.
 */
static unsigned int sample_block(const struct secret_scanner *scanner, const char *block)
{
	uint16_t __attribute__((vector_size(BLOCK_BYTES))) first, second, hashes;
	unsigned int hits = 0;

	memcpy(&first, block + 1, sizeof(first));
	memcpy(&second, block + 2, sizeof(second));
	hashes = HASH_PAIRS(first, second);
#pragma GCC unroll 8
	for (int i = BLOCK_BYTES / 2 - 1; i >= 0; i--)
		hits = hits * 2 + scanner->is_gram[hashes[i]];
	return hits;
}

/* Visits each offset that may be the start of any rule, in one pass. */
static void try_starts(const struct secret_scanner *scanner, const char *data, size_t length,
		       secret_start_fn *visit, void *context)
{
	size_t at = 0;

	for (; at + BLOCK_BYTES + GRAM_LENGTH < length; at += BLOCK_BYTES) {
		for (unsigned int hits = sample_block(scanner, data + at); hits; hits &= hits - 1) {
			size_t even = at + 2 * (size_t)__builtin_ctz(hits);

			if (scanner->is_gram[hash_gram(data + even, GRAM_BITS)])
				visit(context, even);
			if (scanner->is_gram[hash_gram(data + even + 2, GRAM_BITS)])
				visit(context, even + 1);
		}
	}
	for (; at + GRAM_LENGTH < length; at++)
		if (secrets_may_start(scanner, data + at))
			visit(context, at);
}

void secrets_locate(const struct secret_scanner *scanner, const char *data, size_t length,
		    secret_start_fn *visit, void *context)
{
	if ((size_t)__builtin_popcountll(scanner->anchored) == scanner->count)
		try_starts(scanner, data, length, visit, context);
	else
		for (size_t at = 0; at < length; at++)
			visit(context, at);
}

void secret_starts_add(void *context, size_t at)
{
	struct secret_starts *starts = context;

	*array_push(starts->offsets, starts->count) = at;
}

/* A rule without `starts` is tried from offset 0, and PCRE2 searches on from there. */
static bool visit_rule(struct secret_scanner *scanner, size_t index, struct secret_query query,
		       secret_find_fn *visit, void *context)
{
	struct secret_rule *rule = &scanner->rules[index];

	do {
		int groups = run_rule(scanner, rule, &query, 0);
		struct secret secret = { rule->name, query.at, 0 };

		if (groups == PCRE2_ERROR_NOMATCH)
			return false;
		if (groups < 0)
			return visit(context, &secret);
		query.at = MAX(pcre2_get_ovector_pointer(scanner->match)[1], query.at + 1);
		if (take_match(scanner, rule, query.data, groups, &secret) &&
		    visit(context, &secret))
			return true;
	} while (!(scanner->anchored >> index & 1) && query.at < query.length);
	return false;
}

bool secrets_visit(struct secret_scanner *scanner, const char *data, size_t length,
		   secret_find_fn *visit, void *context)
{
	struct secret_starts starts = { 0 };
	struct secret_query query = { data, .length = length };
	bool is_done = false;

	try_starts(scanner, data, length, secret_starts_add, &starts);
	for (size_t i = 0; length && !is_done && i < scanner->count; i++) {
		bool is_anchored = scanner->anchored >> i & 1;

		if (scanner->rules[i].kind > SECRET_NAMED)
			continue;
		for (size_t n = 0; !is_done && n < (is_anchored ? starts.count : 1); n++) {
			query.at = is_anchored ? starts.offsets[n] : 0;
			is_done = rules_at(scanner, &query) >> i & 1 &&
				  visit_rule(scanner, i, query, visit, context);
		}
	}
	free(starts.offsets);
	return is_done;
}

static bool take_first(void *found, const struct secret *secret)
{
	*(struct secret *)found = *secret;
	return true;
}

int secrets_scan(struct secret_scanner *scanner, const char *data, size_t length,
		 struct secret *found)
{
	return secrets_visit(scanner, data, length, take_first, found);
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

static bool absorb(struct secret *last, size_t start, size_t end)
{
	if (start < last->offset || start > last->offset + last->length)
		return false;
	last->length = MAX(last->length, end - last->offset);
	return true;
}

void spans_add(struct spans *spans, const char *name, size_t start, size_t end)
{
	if (start < end && !(spans->count && absorb(&spans->finds[spans->count - 1], start, end)))
		*array_push(spans->finds, spans->count) =
			(struct secret){ name, start, end - start };
}

static int by_offset(const void *a, const void *b)
{
	const struct secret *left = a, *right = b;

	return (left->offset > right->offset) - (left->offset < right->offset);
}

void spans_merge(struct spans *spans)
{
	size_t kept = 0;

	array_sort(spans->finds, spans->count, sizeof(*spans->finds), by_offset);
	for (size_t i = 0; i < spans->count; i++) {
		const struct secret find = spans->finds[i];

		if (!kept ||
		    !absorb(&spans->finds[kept - 1], find.offset, find.offset + find.length))
			spans->finds[kept++] = find;
	}
	spans->count = kept;
}

void spans_free(struct spans *spans)
{
	free(spans->finds);
	*spans = (struct spans){ 0 };
}
