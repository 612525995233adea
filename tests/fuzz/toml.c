/* An assistant's settings in TOML, and in the front matter of Markdown. */
#include "core/util/config_format.h"
#include "tests/fuzz/support.h"

void fuzz_set_up(void)
{
}

/* Any text is accepted, and gives only strings. */
static void try_front_matter(struct bytes input)
{
	scoped_free char *data = bytes_copy(input);
	const struct buffer text = { data, .length = input.length };
	scoped_json *root = config_format_parse(FORMAT_MARKDOWN, "fuzz.md", &text, &ignored);
	const char *key;
	json_t *value;

	require(json_is_object(root));
	json_object_foreach(root, key, value)
		require(json_is_string(value));
}

/* What is written from the settings has to read back the same. */
static void try_toml(struct bytes input)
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

void fuzz_one(struct bytes input)
{
	try_toml(input);
	try_front_matter(input);
}
