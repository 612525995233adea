/* The input is a reviewer's file. */
#include "core/pack/review_file.h"
#include "tests/fuzz/support.h"

void fuzz_set_up(void)
{
}

void fuzz_one(struct bytes input)
{
	scoped_buffer text = { 0 }, covered = { 0 }, signature = { 0 }, again = { 0 };
	scoped_review_file file = { 0 }, same = { 0 };

	buffer_add(&text, input.data, input.length);
	if (review_file_parse(&file, &covered, &signature, &text, &ignored) < 0)
		return;
	/* The text that a signature covers must be a whole review, which covers itself. */
	require(review_file_parse(&same, &again, &signature, &covered, &ignored) == 0);
	require(buffer_equal(&covered, &again));
}
