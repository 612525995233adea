/* An assistant's settings in TOML. What is written from them has to read back the same. */
#include "core/util/config_format.h"
#include "tests/fuzz/support.h"

void fuzz_set_up(void)
{
}

void fuzz_one(struct bytes input)
{
	scoped_free char *text = bytes_copy(input);
	scoped_json *root = toml_parse("fuzz.toml", text, &ignored);
	scoped_json *again = NULL;
	scoped_buffer written = { 0 };

	if (!root) {
		require(text_starts(ignored.message, "fuzz.toml:"));
		return;
	}
	config_format_write(FORMAT_TOML, &written, root);
	again = toml_parse("written.toml", buffer_text(&written), &ignored);
	/* Headers nest without counting towards a value's depth, but are written as values. */
	require(again ? json_equal(root, again) : text_ends(ignored.message, "nested too deeply"));
}
