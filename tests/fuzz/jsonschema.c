/* The JSON scanner, and the validator. The input is a schema, and then values to check against it.
 */
#include "core/gateway/mcp/json_scan.h"
#include "core/jsonschema/validator.h"
#include "core/util/utf8.h"
#include "tests/fuzz/support.h"

void fuzz_set_up(void)
{
}

static bool check_string(void *context UNUSED, struct json_text text, bool is_key UNUSED)
{
	require(utf8_is_valid(text.data, text.length));
	return true;
}

/* Each member's span has to be exactly one value. */
static void check_members(struct json_span span, const json_t *loaded)
{
	struct json_cursor cursor = json_span_enter(span);
	size_t count = 0;

	for (; json_cursor_next(&cursor); count++) {
		struct json_span again = { 0 };

		require(!json_scan(cursor.value.data, cursor.value.length, JSON_KEYS_UNIQUE, &again,
				   &ignored));
		require(again.length == cursor.value.length);
	}
	require(count == json_object_size(loaded) + json_array_size(loaded));
}

/* The scanner has to agree with jansson, except where that refuses valid JSON. */
static json_t *load(struct bytes input)
{
	scoped_free char *text = bytes_copy(input);
	json_error_t problem;
	scoped_json *expected =
		json_loadb(text, input.length,
			   JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
	struct json_span span = { 0 };
	enum json_fault folded = json_scan(text, input.length, JSON_KEYS_FOLDED, &span, &ignored);
	enum json_fault fault = json_scan(text, input.length, JSON_KEYS_UNIQUE, &span, &ignored);
	json_t *loaded;

	require(folded == fault || (folded == JSON_FAULT_DUPLICATE && !fault));
	if (fault) {
		/* jansson skips a NUL after a number or a word. */
		require(!expected || fault == JSON_FAULT_DEPTH || memchr(text, 0, input.length));
		return NULL;
	}
	loaded = json_span_load(span);
	if (expected)
		require(json_equal(loaded, expected));
	else
		require(json_error_code(&problem) == json_error_numeric_overflow ||
			strstr(text, "\\u"));
	check_members(span, loaded);
	json_span_strings(span, check_string, NULL);
	return loaded;
}

void fuzz_one(struct bytes input)
{
	scoped_json *document = load(take_part(&input));
	struct jsonschema *schema = document ? jsonschema_compile(document, &ignored) : NULL;

	require(schema || utf8_is_valid(ignored.message, strlen(ignored.message)));
	while (schema && input.length) {
		scoped_json *value = load(take_part(&input));
		enum jsonschema_outcome outcome =
			value ? jsonschema_validate(schema, value, &ignored) : JSONSCHEMA_VALID;

		if (outcome != JSONSCHEMA_VALID)
			require(*ignored.message &&
				utf8_is_valid(ignored.message, strlen(ignored.message)));
		if (outcome == JSONSCHEMA_TOO_COSTLY)
			break;
	}
	jsonschema_free(schema);
}
