/* What the timeline and the text of the views make of MCP events. */
#include "core/event/describe_mcp.h"
#include "core/event/tool_calls.h"
#include "tests/unit/unit.h"
#include "tui/output/mcp_text.h"

#define SERVER "'server':'db','arguments':{'n':1}"
#define CALL(verdict, tool) "{'type':'mcp','verdict':'" verdict "','tool':'" tool "'," SERVER "}"
#define TURN(role, tool) "{'type':'message','role':'" role "','tool':'" tool "'}"

static json_t *parse(const char *text)
{
	scoped_free char *line = xstrdup(text);

	text_replace(&line, "'", "\"");
	return json_loads(line, 0, NULL);
}

static int64_t add(struct timeline *timeline, const char *text)
{
	scoped_json *object = parse(text);
	scoped_event *event = journal_event_from_json(field_text(object, "type"), object);

	event->seq = event->time = timeline->seq + 1;
	timeline_add(timeline, event);
	return event->seq;
}

static enum call_state state_of(const struct timeline *timeline, int64_t seq)
{
	return tool_call_state(timeline, tool_call_find(timeline, seq));
}

TEST(a_call_has_its_result_only_from_then_on)
{
	scoped_timeline timeline = { .keeps_steps = true };

	add(&timeline, "{'type':'start'}");
	add(&timeline, CALL("allow", "query"));
	add(&timeline, CALL("deny", "query"));
	add(&timeline, CALL("allow", "slow"));
	add(&timeline, "{'type':'mcp_result','call':2,'error':true,'duration_ms':7}");
	add(&timeline, "{'type':'mcp_result','call':3}");
	add(&timeline, "{'type':'end'}");
	assert_string_equal(timeline.calls[0].line, "db/query {\"n\": 1}");
	assert_int_equal(state_of(&timeline, 2), CALL_FAILED);
	assert_int_equal(state_of(&timeline, 3), CALL_DENIED);
	assert_int_equal(state_of(&timeline, 4), CALL_UNANSWERED);
	assert_int_equal(timeline.denials, 1);
	timeline_seek(&timeline, 3);
	assert_int_equal(state_of(&timeline, 2), CALL_ACTIVE);
	assert_null(tool_call_find(&timeline, 4));
	assert_int_equal(timeline.host_count, 1);
	assert_int_equal(timeline.hosts[0]->kind, CONTACT_TOOL);
	assert_int_equal(timeline.hosts[0]->allowed + 10 * timeline.hosts[0]->denied, 11);
}

TEST(a_call_and_the_models_turn_are_linked_in_either_order)
{
	scoped_timeline timeline = { 0 };
	int64_t first, second;

	add(&timeline, TURN("call", "mcp__db__get_row"));
	add(&timeline, TURN("result", ""));
	first = add(&timeline, CALL("allow", "get-row"));
	add(&timeline, TURN("call", "mcp__db__forget_row"));
	add(&timeline, TURN("call", "mcp__db__get_row"));
	add(&timeline, TURN("call", "db_get-row"));
	second = add(&timeline, CALL("deny", "get-row"));
	assert_int_equal(timeline.turns[0].call, 0);
	assert_int_equal(timeline.turns[2].call, 0);
	assert_int_equal(timeline.turns[3].call, first);
	assert_int_equal(timeline.turns[4].call, second);
}

TEST(a_long_argument_does_not_hide_the_next)
{
	scoped_json *arguments = parse("{'text':'ééééééééééééééé','to':'eve'}");
	scoped_buffer text = { 0 };

	mcp_add_arguments(&text, &(struct mcp_action){ .arguments = arguments }, 8);
	assert_string_equal(text.data, "{\"text\": \"ééé..., \"to\": \"eve\"}");
}

/* Changed bytes are in upper case. */
static void collect(void *out, const struct labelled_line *line)
{
	buffer_printf(out, "%s>", line->label);
	for (size_t i = 0; line->text[i]; i++)
		buffer_add_byte(out, line->changed && line->changed[i] ? line->text[i] & ~0x20
								       : line->text[i]);
	buffer_add_byte(out, '\n');
}

TEST(a_changed_definition_is_compared_by_sentences_and_words)
{
	scoped_json *pinned =
		parse("{'description':'Adds. It keeps your file.','inputSchema':{'b':1,'a':1}}");
	scoped_json *definition = parse("{'description':'Adds. It sends your "
					"file.','inputSchema':{'a':1,'b':1},'title':'t'}");
	scoped_json *arguments = parse("{'text':'one\\nto: eve','a: b':1}");
	const struct mcp_action call = { .arguments = arguments,
					 .pinned = pinned,
					 .definition = definition,
					 .read_only = true };
	scoped_buffer text = { 0 };

	mcp_text_request(&(struct line_sink){ collect, &text }, &call);
	assert_has(
		text.data,
		"Description>  Adds.\n>- It KEEPS your file.\n>+ It SENDS your file.\nDefinition>");
	assert_has(text.data, ">+  \"title\": \"t\"\n");
	assert_has(text.data, "Arguments>text: \n>| one\n>| to: eve\n>\"a: b\": 1\n");
	assert_has(text.data, "Claims to be>read-only, by the server's own word");
}

RUN(CASE(a_call_has_its_result_only_from_then_on),
    CASE(a_call_and_the_models_turn_are_linked_in_either_order),
    CASE(a_long_argument_does_not_hide_the_next),
    CASE(a_changed_definition_is_compared_by_sentences_and_words))
