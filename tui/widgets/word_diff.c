#include "tui/widgets/word_diff.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#define TOKENS_MAX 256
#define ALIKE_PERCENT 40

struct tokens {
	const char *text;
	size_t starts[TOKENS_MAX + 1], count, non_blank;
};

static int class_of(char byte)
{
	return byte & 0x80 || byte == '_' || isalnum((unsigned char)byte) ? 1
	       : byte == ' ' || byte == '\t'				  ? 2
									  : 0;
}

static bool split(struct tokens *tokens, const char *text, size_t length)
{
	tokens->text = text;
	tokens->count = tokens->non_blank = 0;
	for (size_t at = 0; at < length; at++) {
		tokens->non_blank += class_of(text[at]) != 2;
		if (at && class_of(text[at]) && class_of(text[at]) == class_of(text[at - 1]))
			continue;
		if (tokens->count == TOKENS_MAX)
			return false;
		tokens->starts[tokens->count++] = at;
	}
	tokens->starts[tokens->count] = length;
	return true;
}

static size_t size_of(const struct tokens *tokens, size_t index)
{
	return tokens->starts[index + 1] - tokens->starts[index];
}

static bool same(const struct tokens *a, size_t i, const struct tokens *b, size_t j)
{
	return size_of(a, i) == size_of(b, j) &&
	       memcmp(a->text + a->starts[i], b->text + b->starts[j], size_of(a, i)) == 0;
}

bool words_compare(bool changed[WORDS_LINE_MAX], const char *line, size_t length, const char *other,
		   size_t other_length)
{
	struct tokens a, b;
	scoped_free uint16_t(*common)[TOKENS_MAX + 1] = NULL; /* This is the LCS table. */
	size_t shared = 0;

	if (length > WORDS_LINE_MAX || other_length > WORDS_LINE_MAX || !split(&a, line, length) ||
	    !split(&b, other, other_length))
		return false;
	common = xcalloc(a.count + 1, sizeof(*common));
	for (size_t i = a.count; i--;)
		for (size_t j = b.count; j--;)
			common[i][j] =
				(uint16_t)(same(&a, i, &b, j)
						   ? common[i + 1][j + 1] + size_of(&a, i)
						   : MAX(common[i + 1][j], common[i][j + 1]));
	memset(changed, true, length);
	for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
		if (same(&a, i, &b, j)) {
			memset(changed + a.starts[i], false, size_of(&a, i));
			shared += class_of(line[a.starts[i]]) != 2 ? size_of(&a, i) : 0;
			i++;
			j++;
		} else if (common[i + 1][j] >= common[i][j + 1]) {
			i++;
		} else {
			j++;
		}
	}
	return 2 * shared * 100 >= (a.non_blank + b.non_blank) * ALIKE_PERCENT;
}
