#include "core/guard/secrets.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <math.h>
#include <pcre2.h>

#include "core/base/document.h"

struct secret_rule {
	char *name;
	pcre2_code *pattern;
	double entropy;
};

struct secret_scanner {
	struct secret_rule *rules;
	size_t count;
	pcre2_code *placeholder;
	pcre2_match_data *match, *spare;
};

static pcre2_code *compile(const struct node *node, struct error *err)
{
	PCRE2_UCHAR problem[256];
	PCRE2_SIZE offset;
	pcre2_code *pattern;
	int code;

	if (node_expect(node, NODE_SCALAR, err) < 0)
		return NULL;
	pattern = pcre2_compile((PCRE2_SPTR)node->text, PCRE2_ZERO_TERMINATED,
				PCRE2_MULTILINE | PCRE2_NEVER_UTF, &code, &offset, NULL);
	if (pattern) {
		pcre2_jit_compile(pattern,
				  PCRE2_JIT_COMPLETE); /* Without it, matching is only slower. */
		return pattern;
	}
	pcre2_get_error_message(code, problem, sizeof(problem));
	node_describe(node, err, "%s, at character %zu of the pattern", problem, offset + 1);
	return NULL;
}

static int read_rule(struct secret_rule *rule, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "name", "match", "entropy", NULL };
	const struct node *name = node_get(node, "name"), *entropy = node_get(node, "entropy");

	if (node_expect_keys(node, keys, err) < 0)
		return -1;
	if (!name || !name->text || !node_get(node, "match"))
		return node_error(node, err, "a rule needs a name and a match");
	rule->name = xstrdup(name->text);
	rule->entropy = entropy && entropy->text ? strtod(entropy->text, NULL) : 0;
	rule->pattern = compile(node_get(node, "match"), err);
	return rule->pattern ? 0 : -1;
}

static int read_rules(struct secret_scanner *scanner, const struct node *root, struct error *err)
{
	static const char *const keys[] = { "version", "placeholder", "rules", NULL };
	const struct node *rules = node_get(root, "rules");

	if (node_expect_keys(root, keys, err) < 0 || node_expect_version(root, err) < 0)
		return -1;
	if (!rules || !node_get(root, "placeholder"))
		return node_error(root, err, "the keys 'placeholder' and 'rules' are needed");
	scanner->placeholder = compile(node_get(root, "placeholder"), err);
	if (!scanner->placeholder || node_expect(rules, NODE_LIST, err) < 0)
		return -1;
	for (size_t i = 0; i < rules->count; i++)
		if (read_rule(array_push(scanner->rules, scanner->count), &rules->items[i], err) <
		    0)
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

static int scan_with(struct secret_scanner *scanner, const struct secret_rule *rule,
		     const char *data, size_t length, struct secret *found)
{
	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(scanner->match);

	for (size_t from = 0; from < length; from = MAX(bounds[1], from + 1)) {
		int groups = pcre2_match(rule->pattern, (PCRE2_SPTR)data, length, from, 0,
					 scanner->match, NULL);
		const PCRE2_SIZE *value =
			groups == 1 || bounds[2] == PCRE2_UNSET ? bounds : bounds + 2;

		if (groups == PCRE2_ERROR_NOMATCH)
			return 0;
		*found = (struct secret){ rule->name, from, 0 };
		if (groups < 0)
			return 1;
		*found = (struct secret){ rule->name, value[0], value[1] - value[0] };
		if (entropy_of(data + found->offset, found->length) >= rule->entropy &&
		    pcre2_match(scanner->placeholder, (PCRE2_SPTR)data + found->offset,
				found->length, 0, 0, scanner->spare, NULL) < 0)
			return 1;
	}
	return 0;
}

int secrets_scan(struct secret_scanner *scanner, const char *data, size_t length,
		 struct secret *found)
{
	for (size_t i = 0; i < scanner->count; i++)
		if (scan_with(scanner, &scanner->rules[i], data, length, found))
			return 1;
	return 0;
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
