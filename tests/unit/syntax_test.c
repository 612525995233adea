#include "core/review/syntax.h"
#include "tests/unit/unit.h"

/* Returns the classes as digits, or "refused". */
static const char *classes_of(const char *text, const char *output)
{
	static const enum syntax_class palette[SYNTAX_PALETTE_SIZE] = {
		[1] = SYNTAX_KEYWORD, [9] = SYNTAX_STRING
	};
	static char digits[32];
	scoped_buffer ours = { 0 }, theirs = { 0 }, classes = { 0 };

	buffer_add_text(&ours, text);
	buffer_add_text(&theirs, output);
	if (!syntax_read(&classes, &ours, &theirs, palette))
		return classes.length ? "kept" : "refused";
	for (size_t i = 0; i < classes.length; i++)
		digits[i] = (char)('0' + classes.data[i]);
	digits[classes.length] = '\0';
	return digits;
}

TEST(only_the_foreground_counts)
{
	assert_string_equal(classes_of("abcd", "\033[31ma\033[mb\033[38;5;9mc\033[39;49;00md"),
			    "1020");
	assert_string_equal(classes_of("abc", "\033[8;41ma\033[91;48;5;31mb\033[38;5;999mc"),
			    "020");
	assert_string_equal(classes_of("ab", "\033[38ma\033[;;99999999999999999999999;mb"), "00");
}

TEST(any_other_difference_is_refused)
{
	static const char *const outputs[] = { "",	    "a",       "abc",	 "aB",
					       "a\033[2Kb", "ab\033[", "ab\033", "a\033]0;x\007b" };

	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		assert_string_equal(classes_of("ab", outputs[i]), "refused");
}

TEST(the_text_has_no_escapes_and_no_character_is_split)
{
	assert_string_equal(classes_of("\033[31ma\r", " [31ma "), "0000000");
	assert_string_equal(classes_of("e\xcc\x81!", "\033[31me\033[mx\033[91mx!"), "1112");
}

RUN(CASE(only_the_foreground_counts), CASE(any_other_difference_is_refused),
    CASE(the_text_has_no_escapes_and_no_character_is_split))
