#include "core/supervisor/paste.h"

#include "tests/unit/unit.h"

static bool is_on_after(const char *output)
{
	struct paste_mode whole = { 0 }, in_pieces = { 0 };

	paste_mode_follow(&whole, output, strlen(output));
	for (const char *at = output; *at; at++)
		paste_mode_follow(&in_pieces, at, 1);
	assert_int_equal(whole.is_on, in_pieces.is_on);
	return whole.is_on;
}

TEST(the_mode_is_followed_across_reads)
{
	assert_true(is_on_after("text\033[?2004hmore"));
	assert_true(is_on_after("\033[?1004;2004;25h\033[?25l\033[2004l\033[?2004$p"));
	assert_true(is_on_after("\033[?20\033[?2004h"));
	assert_false(is_on_after("[?2004h\033[2004h\033[?12004h\033[?4294969300h"));
	assert_false(is_on_after("\033[?2004h\033[?1;2004l"));
	assert_false(is_on_after("\033[?2004h\033c"));
}

TEST(only_visible_text_is_pasted)
{
	static const char *const refused[] = { "\033[201~", "\r",	"\003", "\177",
					       "\233",	    "\302\233", "\377", "\342\200\256" };
	scoped_buffer out = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(paste_encode(&out, refused[i], &err), -1);
	assert_int_equal(paste_encode(&out, "a\tb\n\303\251", &err), 0);
	assert_string_equal(out.data, "\033[200~a\tb\n\303\251\033[201~");
}

RUN(CASE(the_mode_is_followed_across_reads), CASE(only_visible_text_is_pasted))
