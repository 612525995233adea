#include "core/jsonschema/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "core/util/encoding.h"
#include "core/util/text.h"

#define SOURCE_MAX 8192
#define HEAP_MAX_KB (64 << 10)
#define OPTIONS                                                                                    \
	(PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF |        \
	 PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT)

/* What \s, \S and the dot match in ECMA-262. */
#define SPACES "\\t-\\r \\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000\\ufeff"
#define NOT_SPACES                                                                                 \
	"\\x00-\\x08\\x0e-\\x1f!-\\x9f\\xa1-\\u167f\\u1681-\\u1fff\\u200b-\\u2027\\u202a-\\u202e"  \
	"\\u2030-\\u205e\\u2060-\\u2fff\\u3001-\\ufefe\\uff00-\\u{10ffff}"
#define DOT "[^\\n\\r\\u2028\\u2029]"

struct pattern {
	pcre2_code *code;
	size_t lookahead; /* How far one item can read, and then fail without having moved. */
	size_t weight;	  /* Long classes and many groups make each step slower. */
};

struct rewrite {
	const char *at, *end; /* A NUL follows the end. */
	bool in_class;
	size_t class_start; /* In the output. */
	struct buffer *out;
	struct pattern *pattern;
};

struct search {
	const struct pattern *pattern;
	struct budget *budget;
	size_t position;
};

/* PCRE2 knows general categories only by their short names. */
static const char *const categories[][2] = {
	{ "Letter", "L" },
	{ "Cased_Letter", "L&" },
	{ "LC", "L&" },
	{ "Uppercase_Letter", "Lu" },
	{ "Lowercase_Letter", "Ll" },
	{ "Titlecase_Letter", "Lt" },
	{ "Modifier_Letter", "Lm" },
	{ "Other_Letter", "Lo" },
	{ "Mark", "M" },
	{ "Combining_Mark", "M" },
	{ "Nonspacing_Mark", "Mn" },
	{ "Spacing_Mark", "Mc" },
	{ "Enclosing_Mark", "Me" },
	{ "Number", "N" },
	{ "Decimal_Number", "Nd" },
	{ "digit", "Nd" },
	{ "Letter_Number", "Nl" },
	{ "Other_Number", "No" },
	{ "Punctuation", "P" },
	{ "punct", "P" },
	{ "Connector_Punctuation", "Pc" },
	{ "Dash_Punctuation", "Pd" },
	{ "Open_Punctuation", "Ps" },
	{ "Close_Punctuation", "Pe" },
	{ "Initial_Punctuation", "Pi" },
	{ "Final_Punctuation", "Pf" },
	{ "Other_Punctuation", "Po" },
	{ "Symbol", "S" },
	{ "Math_Symbol", "Sm" },
	{ "Currency_Symbol", "Sc" },
	{ "Modifier_Symbol", "Sk" },
	{ "Other_Symbol", "So" },
	{ "Separator", "Z" },
	{ "Space_Separator", "Zs" },
	{ "Line_Separator", "Zl" },
	{ "Paragraph_Separator", "Zp" },
	{ "Other", "C" },
	{ "Control", "Cc" },
	{ "cntrl", "Cc" },
	{ "Format", "Cf" },
	{ "Surrogate", "Cs" },
	{ "Private_Use", "Co" },
	{ "Unassigned", "Cn" },
};

static bool is_class_escape(const char *at)
{
	return at[0] == '\\' && is_one_of(at[1], "dDsSwWpP");
}

static void copy(struct rewrite *rewrite, size_t length)
{
	buffer_add(rewrite->out, rewrite->at, length);
	rewrite->at += length;
}

static void replace(struct rewrite *rewrite, size_t length, const char *text)
{
	buffer_add_text(rewrite->out, text);
	rewrite->at += length;
}

static int rewrite_property(struct rewrite *rewrite, struct error *err)
{
	const char *brace = strchr(rewrite->at, '}'), *name;
	scoped_free char *given = NULL;

	if (rewrite->at[2] != '{' || !brace)
		return error_set(err, "\\%c needs a name in braces", rewrite->at[1]);
	copy(rewrite, 3);
	given = xstrndup(rewrite->at, (size_t)(brace - rewrite->at));
	name = given;
	if (text_starts(name, "General_Category=") || text_starts(name, "gc="))
		name += strcspn(name, "=") + 1;
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		if (text_equal(name, categories[i][0]))
			name = categories[i][1];
	replace(rewrite, strlen(given), name);
	copy(rewrite, 1);
	return 0;
}

static int rewrite_escape(struct rewrite *rewrite, struct error *err)
{
	const struct escape pair =
		read_json_escape(rewrite->at, (size_t)(rewrite->end - rewrite->at));
	const char letter = rewrite->at[1];

	if (!letter)
		return error_set(err, "a backslash escapes nothing");
	if (letter == 'p' || letter == 'P')
		return rewrite_property(rewrite, err);
	if (letter == 'k' || (letter >= '1' && letter <= '9'))
		rewrite->pattern->lookahead = SIZE_MAX;
	if (pair.width == 12) {
		buffer_printf(rewrite->out, "\\u{%x}", pair.value);
		rewrite->at += pair.width;
	} else if (text_starts(rewrite->at, "\\u{")) {
		copy(rewrite, 3);
	} else if (letter == 's') {
		replace(rewrite, 2, rewrite->in_class ? SPACES : "[" SPACES "]");
	} else if (letter == 'S') {
		replace(rewrite, 2, rewrite->in_class ? NOT_SPACES : "[^" SPACES "]");
	} else if (letter == 'v') {
		replace(rewrite, 2, "\\x0b");
	} else if (letter == 'c' && isalpha((unsigned char)rewrite->at[2])) {
		copy(rewrite, 3);
	} else if (isalpha((unsigned char)letter) && !is_one_of(letter, "bBdDfknrtuwWx")) {
		return error_set(err, "ECMA-262 has no \\%c", letter);
	} else {
		copy(rewrite, 2);
	}
	return 0;
}

static void rewrite_in_class(struct rewrite *rewrite)
{
	const char *at = rewrite->at;

	if (*at == ']') {
		size_t length = rewrite->out->length - rewrite->class_start;

		rewrite->pattern->weight = MAX(rewrite->pattern->weight, 1 + length / 32);
		rewrite->in_class = false;
	} else if (is_one_of(*at, "[:.=") || (*at == '-' && is_class_escape(at + 1))) {
		buffer_add_byte(rewrite->out, '\\'); /* It starts no POSIX class or range. */
	}
	copy(rewrite, 1);
}

static int rewrite_outside_class(struct rewrite *rewrite, struct error *err)
{
	const char *at = rewrite->at;

	/* This keeps out PCRE2's verbs, options and recursion. */
	if (text_starts(at, "(*") || text_starts(at, "(?<*") ||
	    (text_starts(at, "(?") && !is_one_of(at[2], ":=!<")))
		return error_set(err, "ECMA-262 has no such kind of group");
	if (*at == '.') {
		replace(rewrite, 1, DOT);
		return 0;
	}
	if (*at == '[') {
		rewrite->in_class = true;
		rewrite->class_start = rewrite->out->length;
	} else if (*at == '{' && isdigit((unsigned char)at[1])) {
		size_t repeats = strtoul(at + 1, NULL, 10);

		rewrite->pattern->lookahead = MAX(rewrite->pattern->lookahead, repeats);
	} else if (*at == '{') {
		buffer_add_byte(rewrite->out, '\\');
	}
	copy(rewrite, 1);
	return 0;
}

static int rewrite_all(struct rewrite *rewrite, struct error *err)
{
	while (rewrite->at < rewrite->end) {
		if (*rewrite->at == '\\') {
			bool is_set = rewrite->in_class && is_class_escape(rewrite->at);

			if (rewrite_escape(rewrite, err) < 0)
				return -1;
			if (is_set && *rewrite->at == '-')
				replace(rewrite, 1, "\\-");
		} else if (rewrite->in_class) {
			rewrite_in_class(rewrite);
		} else if (rewrite_outside_class(rewrite, err) < 0) {
			return -1;
		}
	}
	return 0;
}

static int compile(struct pattern *pattern, const struct buffer *text, struct budget *budget,
		   struct error *err)
{
	pcre2_compile_context *context = pcre2_compile_context_create(NULL);
	PCRE2_UCHAR problem[128];
	size_t offset, size;
	uint32_t groups;
	int code;

	if (!context)
		abort();
	pcre2_set_compile_extra_options(context,
					PCRE2_EXTRA_ALT_BSUX | PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
	pattern->code = pcre2_compile((PCRE2_SPTR)buffer_text(text), text->length, OPTIONS, &code,
				      &offset, context);
	pcre2_compile_context_free(context);
	if (!pattern->code) {
		pcre2_get_error_message(code, problem, sizeof(problem));
		return error_set(err, "%s", (const char *)problem);
	}
	pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &groups);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_SIZE, &size);
	pattern->weight += groups / 32;
	budget_spend(budget, 4 * (size + text->length));
	return 0;
}

struct pattern *pattern_new(const char *source, size_t length, struct budget *budget,
			    struct error *err)
{
	scoped_buffer text = { 0 };
	struct pattern pattern = { .weight = 1 };
	struct rewrite rewrite = { source, source + length, .out = &text, .pattern = &pattern };

	if (length > SOURCE_MAX) {
		error_describe(err, 0, "it is longer than %d bytes", SOURCE_MAX);
		return NULL;
	}
	if (rewrite_all(&rewrite, err) < 0 || compile(&pattern, &text, budget, err) < 0)
		return NULL;
	return memcpy(xcalloc(1, sizeof(pattern)), &pattern, sizeof(pattern));
}

/*
 * PCRE2's match limit starts again at each position, and does not count the characters that a
 * repeat reads. So it calls this before each item, and the distance moved is charged too.
 */
static int on_item(pcre2_callout_block *block, void *context)
{
	struct search *search = context;
	size_t now = block->current_position;
	size_t moved = MAX(now, search->position) - MIN(now, search->position);
	size_t ahead = MIN(search->pattern->lookahead, block->subject_length - now);

	search->position = now;
	if (budget_spend(search->budget,
			 (1 + (moved + ahead) / BYTES_PER_STEP) * search->pattern->weight))
		return 0;
	return PCRE2_ERROR_CALLOUT;
}

bool pattern_search(const struct pattern *pattern, const char *text, size_t length,
		    struct budget *budget)
{
	struct search search = { pattern, budget, 0 };
	pcre2_match_context *context;
	pcre2_match_data *match;
	int result;

	if (!budget_spend(budget, 4 + length / BYTES_PER_STEP))
		return false;
	context = pcre2_match_context_create(NULL);
	match = pcre2_match_data_create(1, NULL);
	if (!context || !match)
		abort();
	pcre2_set_callout(context, on_item, &search);
	pcre2_set_heap_limit(context, HEAP_MAX_KB);
	result = pcre2_match(pattern->code, (PCRE2_SPTR)text, length, 0, 0, match, context);
	pcre2_match_data_free(match);
	pcre2_match_context_free(context);
	if (result < 0 && result != PCRE2_ERROR_NOMATCH)
		budget->exceeded = true;
	return result >= 0;
}

void pattern_free(struct pattern *pattern)
{
	if (pattern)
		pcre2_code_free(pattern->code);
	free(pattern);
}
