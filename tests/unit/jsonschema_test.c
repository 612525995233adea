/* The JSON in this file has ' for ", to be readable. */
#include "core/gateway/mcp/json_scan.h"
#include "core/jsonschema/uri.h"
#include "core/jsonschema/validator.h"
#include "tests/unit/unit.h"

#define SEVEN "'$schema':'http://json-schema.org/draft-07/schema#',"

static struct error err;

static json_t *parse(const char *text)
{
	scoped_free char *copy = xstrdup(text);
	struct json_span span = { 0 };

	for (char *at = copy; *at; at++)
		if (*at == '\'')
			*at = '"';
	if (json_scan(copy, strlen(copy), JSON_KEYS_UNIQUE, &span, &err))
		fail_msg("%s: %s", text, err.message);
	return json_span_load(span);
}

static enum jsonschema_outcome validate(const char *schema_text, const char *value_text)
{
	scoped_json *document = parse(schema_text);
	scoped_json *value = parse(value_text);
	struct jsonschema *schema = jsonschema_compile(document, &err);
	enum jsonschema_outcome outcome;

	if (!schema)
		fail_msg("%s: %s", schema_text, err.message);
	outcome = jsonschema_validate(schema, value, &err);
	jsonschema_free(schema);
	return outcome;
}

static void check(const char *schema, const char *good, const char *bad, const char *message)
{
	if (validate(schema, good) != JSONSCHEMA_VALID)
		fail_msg("%s refuses %s: %s", schema, good, err.message);
	if (validate(schema, bad) != JSONSCHEMA_INVALID)
		fail_msg("%s does not refuse %s", schema, bad);
	for (char *at = err.message; *at; at++)
		if (*at == '"')
			*at = '\'';
	if (message)
		assert_string_equal(err.message, message);
}

static void check_pattern(const char *pattern, const char *good, const char *bad)
{
	scoped_free char *schema = xstrdup(pattern);
	scoped_free char *whole = NULL;

	text_replace(&schema, "\\", "\\\\");
	whole = xasprintf("{'pattern':'%s'}", schema);
	check(whole, good, bad, NULL);
}

static void check_uncheckable(const char *text, const char *reason)
{
	scoped_json *document = parse(text);

	assert_null(jsonschema_compile(document, &err));
	assert_has(err.message, reason);
}

static char *repeat(const char *before, const char *piece, int count, const char *after)
{
	struct buffer out = { 0 };

	buffer_add_text(&out, before);
	while (count--)
		buffer_add_text(&out, piece);
	buffer_add_text(&out, after);
	return buffer_take(&out);
}

TEST(faults_name_the_place_and_the_cause)
{
	check("{'properties':{'a/b':{'items':{'type':'boolean'}}}}", "{'a/b':[true]}",
	      "{'x':[1],'a/b':[true,1]}", "/a~1b/1: must be a boolean, not a number");
	check("{'required':['to']}", "{'to':null}", "{'to\\u0000':1}",
	      "must have the property 'to'");
	check("{'properties':{'to':{},'cc':{}},'additionalProperties':false}", "{'cc':1}",
	      "{'bcc':1}", "/bcc: is not one of the allowed properties ['to', 'cc']");
	check("{'patternProperties':{'^x-':{'type':'string'}},'additionalProperties':false}",
	      "{'x-a':''}", "{'a':''}", "/a: is not an allowed property");
	check("{'propertyNames':{'maxLength':1}}", "{'é':1}", "{'ab':1}",
	      "/ab: the name must have at most 1 character");
	check("{'dependentRequired':{'user':['host']}}", "{'host':1}", "{'user':1}",
	      "/user: needs the property 'host' beside it");
	check("{'enum':['on',{'a':1,'b':[2]}]}", "{'b':[2.0],'a':1}", "'off'",
	      "must be one of ['on', {'a': 1, 'b': [2]}]");
	check("{'uniqueItems':true}", "[0,false,'a','a\\u0000',[[],1],[[1]]]", "[0,1,-0.0]",
	      "/2: must differ from every earlier item");
	check("{'minLength':2}", "'a\\u0000'", "'😀'", "must have at least 2 characters");
	check("{'contains':{'const':7},'maxContains':1}", "[1,7]", "[1]",
	      "must have an item that matches {'const': 7}");
	check("{'not':{'type':'null'}}", "0", "null", "must not match {'type': 'null'}");
	check("{'if':{'minimum':5},'then':{'maximum':6},'else':false}", "6", "4", "is not allowed");
	check("{'oneOf':[{'minimum':1},{'maximum':3}]}", "4", "2", NULL);
}

TEST(the_closest_alternative_explains_a_union)
{
	check("{'anyOf':[{'type':'string'},{'type':'null'}]}", "null", "[]",
	      "must be a string or null, not an array");
	check("{'anyOf':[{'type':'null'},{'required':['id']}]}", "null", "{}",
	      "must have the property 'id'");
	check("{'oneOf':[{'properties':{'op':{'const':'get'}},'required':['key']},{'properties':{'"
	      "op':{'const':'put'}},'required':['data']}]}",
	      "{'op':'get','key':1}", "{'op':'put'}",
	      "must have the property 'data' (for the closest of the schema's alternatives)");
}

TEST(numbers_are_compared_by_value)
{
	check("{'type':'integer'}", "1e30", "1.5", "must be an integer, not a number");
	check("{'maximum':9007199254740992.0}", "9007199254740992", "9007199254740993", NULL);
	check("{'const':9007199254740992.0}", "9007199254740992", "9007199254740993", NULL);
	check("{'exclusiveMinimum':0.1}", "1", "0.1", "must be above 0.1");
	check("{'multipleOf':0.01}", "19.99", "19.995", "must be a multiple of 0.01");
	check("{'multipleOf':8}", "-9223372036854775808", "100", NULL);
}

TEST(patterns_mean_what_they_do_in_javascript)
{
	check_pattern("^a$", "'a'", "'a\\n'");
	check_pattern("^.$", "'😀'", "'\\r'");
	check_pattern("^\\d\\w$", "'1_'", "'١é'");
	check_pattern("^\\s[\\s]$", "'\\ufeff\\u00a0'", "' \\u0085'");
	check_pattern("^\\S[^\\S]$", "'\\u0085\\u3000'", "'\\u2028 '");
	check_pattern("^\\v$", "'\\u000b'", "'\\n'");
	check_pattern("^[^]$|[]", "'\\n'", "'ab'");
	check_pattern("^[[:digit:]]$", "'d]'", "'1'");
	check_pattern("^[\\w-.]+$", "'a-.'", "'a,'");
	check_pattern("^\\ud83d\\ude00\\u{e9}\\x41$", "'😀éA'", "'😀eA'");
	check_pattern("^\\p{Lowercase_Letter}\\P{gc=Nd}$", "'éa'", "'Éa'");
	check_pattern("^(?:(a)|b)\\1$", "'b'", "'a'");
	check_pattern("^a{,2}$", "'a{,2}'", "'a'");
}

TEST(references_resolve_within_the_document)
{
	static const char *const uris[][2] = {
		{ "../x", "s://h/x" },	{ "./y/../z#f", "s://h/a/z" }, { "/x", "s://h/x" },
		{ "//g/x", "s://g/x" }, { "?r", "s://h/a/b?r" },       { "#f", "s://h/a/b?q" },
		{ "urn:x", "urn:x" },	{ "../../..", "s://h/" }
	};

	for (size_t i = 0; i < ARRAY_SIZE(uris); i++) {
		scoped_free char *uri = uri_resolve("s://h/a/b?q", uris[i][0]);

		assert_string_equal(uri, uris[i][1]);
	}
	check("{'$ref':'#/components/a~1b%20c/0','components':{'a/b c':[{'type':'null'}]}}", "null",
	      "1", NULL);
	check("{'$ref':'#n','maximum':3,'$defs':{'n':{'$anchor':'n','minimum':2}}}", "2", "4",
	      NULL);
	check("{'$id':'s://h/a/root','$ref':'sub/n','$defs':{'n':{'$id':'sub/n','$ref':'#/$defs/"
	      "n','$defs':{'n':{'const':1}}}}}",
	      "1", "2", NULL);
	check("{'$ref':'page','$defs':{'row':{'$dynamicAnchor':'row','type':'string'},'page':{'$id'"
	      ":'page','items':{'$dynamicRef':'#row'},'$defs':{'any':{'$dynamicAnchor':'row'}}}}}",
	      "['a']", "[1]", "/0: must be a string, not a number");
}

TEST(unevaluated_keywords_see_only_what_passed)
{
	check("{'anyOf':[{'properties':{'a':{'const':1}}},{'$ref':'#/$defs/"
	      "b'}],'$defs':{'b':{'properties':{'b':true}}},'unevaluatedProperties':false}",
	      "{'a':1,'b':1}", "{'a':2,'b':1}", "/a: is not an allowed property");
	check("{'allOf':[{'prefixItems':[true]}],'contains':{'const':5},'unevaluatedItems':{'type':"
	      "'null'}}",
	      "[1,null,5]", "[1,5,2]", "/2: must be null, not a number");
	check("{'properties':{'a':true},'allOf':[{'unevaluatedProperties':false}]}", "{}",
	      "{'a':1}", NULL);
}

TEST(draft_7_has_its_own_keywords)
{
	check("{" SEVEN "'items':[{'type':'string'}],'additionalItems':false}", "['a']", "['a',1]",
	      "/1: is not allowed");
	check("{" SEVEN "'items':{'type':'string'},'additionalItems':false}", "['a','b']", "[1]",
	      NULL);
	check("{" SEVEN "'additionalItems':false,'prefixItems':[false],'unevaluatedItems':false,'"
	      "maxItems':1}",
	      "[1]", "[1,2]", NULL);
	check("{" SEVEN "'dependencies':{'a':['b']}}", "{'a':1,'b':1}", "{'a':1}", NULL);
	check("{" SEVEN "'dependencies':{'a':{'maxProperties':1}}}", "{'b':1,'c':1}",
	      "{'a':1,'c':1}", "must have at most 1 property");
	check("{" SEVEN "'$ref':'#n','maximum':3,'definitions':{'n':{'$id':'#n','minimum':2}}}",
	      "4", "1", NULL);
	check("{" SEVEN
	      "'items':{'$id':'other','$ref':'#/definitions/n'},'definitions':{'n':{'const':1}}}",
	      "[1]", "[2]", NULL);
	check("{" SEVEN "'contains':{'const':1},'minContains':0}", "[1]", "[]", NULL);
	check("{'dependencies':{'a':['b']},'format':'email','minLength':1}", "{'a':1}", "''", NULL);
}

TEST(an_uncheckable_schema_says_why)
{
	check_uncheckable("{'items':{'$ref':'https://example.com/s'}}",
			  "https://example.com/s: the reference is to a remote");
	check_uncheckable("{'$ref':'#/$defs/gone'}", "leads nowhere");
	check_uncheckable("{'$schema':'http://json-schema.org/draft-04/schema#'}", "only drafts");
	check_uncheckable("{'properties':{'a':{'required':true}}}",
			  "/properties/a/required: must be an array");
	check_uncheckable("{'items':[{}]}", "/items: a schema must be");
	check_uncheckable("{'type':'text'}", "/type: must name");
	check_uncheckable("{'multipleOf':0}", "above 0");
	check_uncheckable("{'pattern':'('}", "/pattern: bad pattern");
	check_uncheckable("{'pattern':'(*UCP)a'}", "no such kind of group");
	check_uncheckable("{'patternProperties':{'\\\\Z':true}}", "has no \\Z");
	check_uncheckable("{'anyOf':[{'not':{'$ref':'#'}}]}", "endless loop");
	check_uncheckable("7", "a schema must be");
}

TEST(large_honest_work_fits_in_the_budget)
{
	scoped_free char *closing = repeat("1", "]", 200, "");
	scoped_free char *nested = repeat("", "[", 200, closing);
	scoped_free char *text = repeat("'", "abcdefgh", 1 << 17, "'");
	scoped_buffer numbers = { 0 };
	scoped_buffer schema = { 0 };

	for (int i = 0; i < 30000; i++)
		buffer_printf(&numbers, "%c%d", i ? ',' : '[', i);
	buffer_add_byte(&numbers, ']');
	buffer_printf(&schema, "{'uniqueItems':true,'items':{'enum':%s}}", numbers.data);
	assert_int_equal(validate(schema.data, numbers.data), JSONSCHEMA_VALID);
	assert_int_equal(validate("{'pattern':'^[a-z]*$','minLength':1}", text), JSONSCHEMA_VALID);
	/* Without remembered results, this takes 2 to the power of 200 steps. */
	assert_int_equal(
		validate("{'type':'array','anyOf':[{'items':{'$ref':'#'}},{'items':{'$ref':'#'}}]}",
			 nested),
		JSONSCHEMA_INVALID);
	assert_has(err.message, "/0/0: must be an array");
}

TEST(a_value_that_exhausts_the_budget_never_passes)
{
	scoped_free char *few = repeat("'", "a", 60, "!'");
	scoped_free char *many = repeat("'", "a", 100000, "!1'");

	assert_int_equal(validate("{'not':{'pattern':'^(a+)+$'}}", few), JSONSCHEMA_TOO_COSTLY);
	assert_int_equal(validate("{'anyOf':[{'pattern':'[a-z]+[0-9]'},true]}", many),
			 JSONSCHEMA_TOO_COSTLY);
	assert_int_equal(validate("{'$dynamicAnchor':'a','$dynamicRef':'#a'}", "1"),
			 JSONSCHEMA_TOO_COSTLY);
}

RUN(CASE(faults_name_the_place_and_the_cause), CASE(the_closest_alternative_explains_a_union),
    CASE(numbers_are_compared_by_value), CASE(patterns_mean_what_they_do_in_javascript),
    CASE(references_resolve_within_the_document), CASE(unevaluated_keywords_see_only_what_passed),
    CASE(draft_7_has_its_own_keywords), CASE(an_uncheckable_schema_says_why),
    CASE(large_honest_work_fits_in_the_budget), CASE(a_value_that_exhausts_the_budget_never_passes))
