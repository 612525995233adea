#include "core/gateway/mcp/json_scan.h"
#include "tests/unit/unit.h"

static struct error err;

static enum json_fault scan(const char *text, enum json_keys keys)
{
	struct json_span span;

	return json_scan(text, strlen(text), keys, &span, &err);
}

static struct json_span span_of(const char *text)
{
	struct json_span span = { 0 };

	assert_int_equal(json_scan(text, strlen(text), JSON_KEYS_UNIQUE, &span, &err),
			 JSON_FAULT_NONE);
	return span;
}

static void assert_span(struct json_span span, const char *text)
{
	assert_int_equal(span.length, strlen(text));
	assert_memory_equal(span.data, text, span.length);
}

TEST(only_strict_json_passes)
{
	static const char *const good[] = { "0",
					    "-0.0e-0",
					    " [ ] ",
					    "{}",
					    "1E+999",
					    "\"\\udc00\\ud800\x7f\"",
					    "[true,false,null]",
					    "\r\n{\"\":\t\"\\u0000é😀\"}" };
	static const char *const bad[] = { "",
					   " ",
					   "01",
					   "-",
					   "1.",
					   ".5",
					   "+1",
					   "1e",
					   "NaN",
					   "tru",
					   "[1,]",
					   "[,1]",
					   "[1}",
					   "{\"a\":1,}",
					   "{\"a\"}",
					   "{a:1}",
					   "{} {}",
					   "\"",
					   "\"\\",
					   "\"\\x41\"",
					   "\"\\u12g4\"",
					   "\"\\u12",
					   "\xef\xbb\xbf{}",
					   "\f1",
					   "\"\xc0\xaf\"",
					   "\"\xed\xa0\x80\"",
					   "\"\xf4\x90\x80\x80\"",
					   "[1]//" };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		span_of(good[i]);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (scan(bad[i], JSON_KEYS_ANY) != JSON_FAULT_SYNTAX)
			fail_msg("accepted %s", bad[i]);
	scan("[1 2]", JSON_KEYS_ANY);
	assert_string_equal(err.message, "invalid JSON: expected a comma or ] at byte 3");
}

TEST(each_byte_is_judged_at_each_place_in_a_string)
{
	for (int byte = 0; byte < 256; byte++) {
		for (size_t at = 1; at <= 20; at++) {
			char text[] = "\"xxxxxxxxxxxxxxxxxxxx\"";
			struct json_span span;

			text[at] = (char)byte;
			assert_int_equal(json_scan(text, 22, JSON_KEYS_ANY, &span, &err) ==
						 JSON_FAULT_NONE,
					 byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\');
		}
	}
}

TEST(depth_is_limited)
{
	char text[2 * JSON_SCAN_DEPTH_MAX + 3] = "";

	memset(text, '[', JSON_SCAN_DEPTH_MAX + 1);
	memset(text + JSON_SCAN_DEPTH_MAX + 1, ']', JSON_SCAN_DEPTH_MAX + 1);
	assert_int_equal(scan(text, JSON_KEYS_ANY), JSON_FAULT_DEPTH);
	text[sizeof(text) - 2] = '\0';
	span_of(text + 1);
}

TEST(duplicate_keys_are_found)
{
	static const char *const folded[] = { "{\"name\":1,\"NAME\":2}",
					      "{\"params\":1,\"paramſ\":2}",
					      "{\"k\":1,\"\\u212a\":2}", "{\"ς\":1,\"Σ\":2}",
					      "{\"Ā\":1,\"ā\":2}" };
	scoped_buffer wide = { 0 };

	assert_int_equal(scan("[{\"x\":{\"a\":1,\"b\":{},\"\\u0061\":2}}]", JSON_KEYS_UNIQUE),
			 JSON_FAULT_DUPLICATE);
	assert_string_equal(err.message, "an object has the key \"a\" twice");
	assert_int_equal(scan("{\"\\ud800\":1,\"\\ud801\":2}", JSON_KEYS_UNIQUE),
			 JSON_FAULT_DUPLICATE);
	assert_int_equal(scan("[{\"a\":1,\"a\":2},]", JSON_KEYS_UNIQUE), JSON_FAULT_SYNTAX);
	assert_int_equal(scan("{\"a\":1,\"a\":2}", JSON_KEYS_ANY), JSON_FAULT_NONE);
	assert_int_equal(scan("{\"a\":{\"a\":1,\"b\":1},\"b\":2,\"a\\u0000\":3,\"ā\":4,\"Ă\":5}",
			      JSON_KEYS_FOLDED),
			 JSON_FAULT_NONE);
	for (size_t i = 0; i < ARRAY_SIZE(folded); i++) {
		span_of(folded[i]);
		assert_int_equal(scan(folded[i], JSON_KEYS_FOLDED), JSON_FAULT_DUPLICATE);
	}
	for (int i = 0; i < 50000; i++)
		buffer_printf(&wide, "%c\"k%d\":0", i ? ',' : '{', i);
	buffer_add_text(&wide, ",\"K7\":0}");
	span_of(wide.data);
	assert_int_equal(scan(wide.data, JSON_KEYS_FOLDED), JSON_FAULT_DUPLICATE);
}

TEST(members_and_items_have_exact_spans)
{
	struct json_span root = span_of(
		" { \"a\\\\\" : \"}\\\"\" , \"\\u0069d\" : 1.50 ,\"l\":[ {\"x\":[\"]\"]} ,null]} ");
	struct json_cursor cursor = json_span_enter(json_span_member(root, "l"));

	assert_span(json_span_member(root, "a\\"), "\"}\\\"\"");
	assert_span(json_span_member(root, "id"), "1.50");
	assert_int_equal(json_span_kind(json_span_member(json_span_member(root, "x"), "y")),
			 JSON_KIND_MISSING);
	assert_true(json_cursor_next(&cursor));
	assert_span(cursor.value, "{\"x\":[\"]\"]}");
	assert_true(json_cursor_next(&cursor));
	assert_int_equal(json_span_kind(cursor.value), JSON_KIND_NULL);
	assert_false(json_cursor_next(&cursor));
	assert_true(json_span_is_folded(span_of("\"Paramſ\""), "params"));
	assert_false(json_span_is(span_of("\"a\\u0000\""), "a"));
	assert_null(json_span_copy(span_of("\"a\\u0000\"")));
}

TEST(a_string_ends_at_each_place_after_escaped_quotes)
{
	static const char *const endings[] = { "", "\\\"", "\\\\", "\\\\\\\"" };

	for (int padding = 0; padding < 40; padding++)
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
			scoped_free char *string =
				xasprintf("\"\\\"%*s%s\"", padding, "", endings[i]);
			scoped_free char *text = xasprintf("{\"a\":%s%20s,\"b\":1}", string, "");

			assert_span(json_span_member(span_of(text), "a"), string);
		}
}

static bool collect(void *context, struct json_text text, bool is_key)
{
	buffer_printf(context, "%.*s%c", (int)text.length, text.data, is_key ? '=' : ';');
	return text.length > 0;
}

TEST(strings_are_visited_decoded)
{
	scoped_buffer seen = { 0 };

	assert_false(json_span_strings(
		span_of("{\"k\" :[1,\"a\\n\\ud83d\\ude00\\ud83d\",\"\",\"z\"]}"), collect, &seen));
	assert_string_equal(seen.data, "k=a\n😀\xef\xbf\xbd;;");
}

TEST(loading_accepts_what_jansson_refuses)
{
	scoped_json *value = json_span_load(span_of(
		"[9007199254740993,100000000000000000000,-1e999,{\"a\\u0000\":\"\\u0000\"}]"));
	scoped_buffer many = { 0 };

	assert_int_equal(json_integer_value(json_array_get(value, 0)), 9007199254740993);
	assert_true(json_real_value(json_array_get(value, 1)) == 1e20);
	assert_true(json_real_value(json_array_get(value, 2)) < -1e308);
	assert_int_equal(json_string_length(json_object_getn(json_array_get(value, 3), "a", 2)), 1);
	for (int i = 0; i < JSON_LOAD_VALUES_MAX; i++)
		buffer_add_text(&many, i ? ",null" : "[null");
	buffer_add_byte(&many, ']');
	assert_null(json_span_load(span_of(many.data)));
}

RUN(CASE(only_strict_json_passes), CASE(each_byte_is_judged_at_each_place_in_a_string),
    CASE(depth_is_limited), CASE(duplicate_keys_are_found),
    CASE(members_and_items_have_exact_spans),
    CASE(a_string_ends_at_each_place_after_escaped_quotes), CASE(strings_are_visited_decoded),
    CASE(loading_accepts_what_jansson_refuses))
