#include <sys/auxv.h>

#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/json.h"
#include "core/util/table.h"
#include "core/util/utf8.h"
#include "core/util/yaml.h"
#include "tests/unit/unit.h"

TEST(escaping_leaves_nothing_that_acts_or_hides)
{
	scoped_free char *shown = escape_text("é\033[2J\n\xc2\x9b\xff\xe2\x80\x8b\xf3\xa0\x81\x81");

	assert_string_equal(shown, "é\\x1b[2J\\n<U+009B>\\xff<U+200B><U+E0041>");
}

TEST(overlong_forms_and_surrogates_are_not_utf8)
{
	assert_true(utf8_is_valid("\xf0\x9f\xa6\x80", 4));
	assert_false(utf8_is_valid("\xc0\xaf", 2));
	assert_false(utf8_is_valid("\xed\xa0\x80", 3));
	assert_int_equal(utf8_unfinished("a\xf0\x9f", 3), 2);
}

TEST(any_bytes_survive_json)
{
	scoped_json *object = json_object();
	scoped_free char *back = NULL;

	field_set_text(object, "path", "a\xff");
	back = field_bytes(object, "path");
	assert_string_equal(field_text(object, "path"), "a\xef\xbf\xbd");
	assert_string_equal(field_text(object, "path_b64"), "Yf8=");
	assert_string_equal(back, "a\xff");
}

TEST(paths_compare_by_whole_names)
{
	scoped_free char *plain = path_normalise("/a//b/../../../c/./d/");
	scoped_free char *sibling = path_relative("/ab/c", "/a"),
			 *above = path_relative("/", "/a/b");

	assert_string_equal(plain, "/c/d");
	assert_string_equal(sibling, "../ab/c");
	assert_string_equal(above, "../..");
	assert_string_equal(path_beneath("/a/b", "/a"), "b");
	assert_null(path_beneath("/ab", "/a"));
	assert_true(path_has_component("x/.GIT/y", ".git"));
}

TEST(opening_follows_no_link_and_waits_for_no_fifo)
{
	scoped_fd int dir = scratch_directory();

	assert_int_equal(symlinkat("/etc", dir, "link") | mkfifoat(dir, "fifo", 0600), 0);
	assert_int_equal(file_open_beneath(dir, "link/passwd", O_RDONLY, 0), -1);
	assert_int_equal(file_open_beneath(dir, "..", O_RDONLY, 0), -1);
	assert_int_equal(file_open_regular(dir, "fifo"), -1);
}

TEST(a_table_grows_and_forgets)
{
	struct table table = { 0 };

	for (int i = 0; i < 5000; i++)
		table_put(&table, NUMBER_KEY(i), &table);
	for (int i = 0; i < 5000; i += 2)
		assert_ptr_equal(table_remove(&table, NUMBER_KEY(i)), &table);
	assert_int_equal(table.count, 2500);
	assert_true(table_has(&table, NUMBER_KEY(4999)) && !table_has(&table, NUMBER_KEY(4998)));
	table_free(&table, NULL);
}

TEST(times_round_trip)
{
	char text[32];

	assert_string_equal(clock_format(text, 1700000000123456000), "2023-11-14T22:13:20.123456Z");
	assert_int_equal(clock_parse(text), 1700000000123456000);
}

TEST(an_alias_bomb_is_refused)
{
	scoped_buffer text = { 0 };
	scoped_yaml_file root = { 0 };
	struct error err;

	buffer_add_text(&text, "k0: &a0 [x, x]\n");
	for (int i = 1; i < 12; i++)
		buffer_printf(&text,
			      "k%1$d: &a%1$d [*a%2$d, *a%2$d, *a%2$d, *a%2$d, *a%2$d, *a%2$d]\n", i,
			      i - 1);
	assert_int_equal(yaml_file_parse(&root, "bomb.yaml", text.data, text.length, &err), -1);
	assert_has(err.message, "bomb.yaml:");
}

TEST(a_json_line_escapes_what_a_terminal_would_act_on)
{
	static const char expected[] = "{\"a\":\"\\u001B \\u009B \\u202E \xc3\xa9\"}\n";
	scoped_json *value = json_parse_line(expected, strlen(expected));
	scoped_buffer line = { 0 };

	json_add_line(&line, value);
	assert_string_equal(line.data, expected);
}

/* The hash of an empty key is the seed. The address of these bytes can be guessed. */
TEST(a_table_is_seeded_with_the_kernels_random_bytes)
{
	struct table table = { 0 };
	uint64_t halves[2];

	memcpy(halves, (const void *)getauxval(AT_RANDOM), sizeof(halves));
	table_put(&table, "", NULL);
	assert_int_equal(table_next(&table, NULL)->hash, halves[0] ^ halves[1]);
	table_free(&table, NULL);
}

RUN(CASE(a_table_is_seeded_with_the_kernels_random_bytes),
    CASE(a_json_line_escapes_what_a_terminal_would_act_on),
    CASE(escaping_leaves_nothing_that_acts_or_hides),
    CASE(overlong_forms_and_surrogates_are_not_utf8), CASE(any_bytes_survive_json),
    CASE(paths_compare_by_whole_names), CASE(opening_follows_no_link_and_waits_for_no_fifo),
    CASE(a_table_grows_and_forgets), CASE(times_round_trip), CASE(an_alias_bomb_is_refused))
