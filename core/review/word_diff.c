#include "core/review/word_diff.h"

#include <ctype.h>
#include <string.h>

#include "core/workspace/text_diff.h"

#define TOKENS_MAX 256
#define ALIKE_PERCENT 40

static int class_of(char byte)
{
	return byte & 0x80 || byte == '_' || isalnum((unsigned char)byte) ? 1
	       : byte == ' ' || byte == '\t'				  ? 2
									  : 0;
}

/* Puts each word, each stretch of blanks and each other character on a line of its own. */
static void split_tokens(struct text *tokens, const char *text, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		buffer_add_byte(&tokens->bytes, text[at]);
		if (at + 1 == length || !class_of(text[at]) ||
		    class_of(text[at]) != class_of(text[at + 1]))
			buffer_add_byte(&tokens->bytes, '\n');
	}
	text_split(tokens);
}

bool words_compare(bool changed[WORDS_LINE_MAX], const char *line, size_t length, const char *other,
		   size_t other_length)
{
	scoped_text ours = { 0 }, theirs = { 0 };
	scoped_edits edits = { 0 };
	size_t shared = 0, total = 0;
	struct error ignored;

	if (length > WORDS_LINE_MAX || other_length > WORDS_LINE_MAX)
		return false;
	split_tokens(&ours, line, length);
	split_tokens(&theirs, other, other_length);
	if (MAX(ours.count, theirs.count) > TOKENS_MAX ||
	    text_diff(&edits, &ours, &theirs, &ignored) < 0)
		return false;
	memset(changed, false, length);
	/* A token's offset in the line is its offset among the tokens, less one newline for each.
	 */
	array_foreach(const struct edit, edit, edits.items, edits.count)
		for (size_t i = edit->old_start; i < edit->old_start + edit->old_count; i++)
			memset(changed + ours.starts[i] - i, true,
			       ours.starts[i + 1] - ours.starts[i] - 1);
	for (size_t at = 0; at < length; at++) {
		total += !isblank((unsigned char)line[at]);
		shared += !isblank((unsigned char)line[at]) && !changed[at];
	}
	for (size_t at = 0; at < other_length; at++)
		total += !isblank((unsigned char)other[at]);
	return 2 * shared * 100 >= total * ALIKE_PERCENT;
}
