#include "core/supervisor/activity.h"

#include "tests/unit/unit.h"

static struct activity seen;
static int64_t now;

static void begin(void)
{
	table_free(&seen.commands, NULL);
	table_free(&seen.mcp_calls, NULL);
	seen = (struct activity){ 0 };
	now = 1000000;
	activity_note_event(&seen, EVENT_OF(EVENT_START), now);
}

static void type(const char *keys)
{
	activity_note_input(&seen, keys, strlen(keys), ++now);
}

static void show(const char *text)
{
	activity_note_output(&seen, text, strlen(text), ++now);
}

static void turn(enum turn_role role)
{
	activity_note_event(&seen, EVENT_OF(EVENT_MESSAGE, .message.role = role), ++now);
}

static void start(int pid, bool is_housekeeping)
{
	struct journal_event event = { EVENT_EXEC, .decision.verdict = RECORDED_ALLOW };

	event.action = (struct action){ ACTION_EXEC, pid, .housekeeping = is_housekeeping };
	activity_note_event(&seen, &event, ++now);
}

static void end(int pid)
{
	activity_note_event(&seen, EVENT_OF(EVENT_EXIT, .exit.pid = pid), ++now);
}

static bool waits_after_silence(int ms)
{
	return activity_is_waiting(&seen, READER_KEYS, false, now += ms);
}

static bool waits_after_animation(int ms)
{
	now += ms;
	show("\033[2K*");
	return waits_after_silence(0);
}

static void ask(void)
{
	begin();
	type("go\r");
	turn(TURN_PROMPT);
}

TEST(an_assistant_waits_between_turns_however_it_animates)
{
	begin();
	assert_true(waits_after_animation(1000));
	ask();
	assert_false(activity_is_waiting(&seen, READER_KEYS, true, now += 600000));
	turn(TURN_REPLY);
	assert_false(waits_after_animation(10));
	assert_true(waits_after_animation(1000));
	start(9, true);
	type("half a thought");
	assert_true(waits_after_animation(10));
	type("\033[13u");
	assert_false(waits_after_animation(10));
}

TEST(a_silent_build_is_work_and_a_server_left_behind_is_not)
{
	ask();
	start(7, false); /* The reply is still streaming. */
	turn(TURN_CALL);
	turn(TURN_PROMPT); /* A request for a title, and its reply. */
	turn(TURN_REPLY);
	assert_false(waits_after_silence(3600000));
	turn(TURN_RESULT);
	turn(TURN_CALL); /* The model asks how the command is getting on. */
	assert_false(waits_after_silence(3600000));
	turn(TURN_RESULT);
	turn(TURN_REPLY);
	assert_true(waits_after_animation(1000));
}

TEST(a_call_that_runs_nothing_waits_for_the_assistants_own_permission)
{
	ask();
	turn(TURN_CALL);
	show("\033]0;a title\a");
	assert_false(waits_after_animation(5000));
	show("\a");
	assert_true(waits_after_animation(10));
	start(7, false);
	assert_false(waits_after_silence(5000));
	end(7); /* The user has interrupted it, so no result is sent. */
	assert_true(waits_after_silence(ACTIVITY_QUIET_MS));
	type("instead\r");
	turn(TURN_PROMPT);
	turn(TURN_REPLY);
	assert_true(waits_after_animation(1000));
	turn(TURN_CALL);
	assert_true(waits_after_animation(ACTIVITY_OWN_TOOL_MS));
}

TEST(without_a_conversation_the_terminal_decides)
{
	begin();
	assert_false(activity_is_waiting(&seen, READER_NONE, false, now += 3600000));
	assert_true(activity_is_waiting(&seen, READER_LINE, false, now));
	type("go\r");
	assert_false(waits_after_animation(60000));
	assert_true(waits_after_silence(ACTIVITY_QUIET_MS));
	assert_true(waits_after_animation(10)); /* A redraw after a resize. */
}

TEST(an_mcp_call_in_flight_is_work)
{
	struct journal_event call = { EVENT_MCP, .seq = 7, .decision.verdict = RECORDED_ALLOW };

	begin();
	turn(TURN_CALL);
	activity_note_event(&seen, &call, ++now);
	assert_false(waits_after_silence(2 * ACTIVITY_OWN_TOOL_MS));
	activity_note_event(&seen, EVENT_OF(EVENT_MCP_RESULT, .mcp_result.call = 7), ++now);
	assert_true(waits_after_silence(ACTIVITY_QUIET_MS));
}

RUN(CASE(an_mcp_call_in_flight_is_work), CASE(an_assistant_waits_between_turns_however_it_animates),
    CASE(a_silent_build_is_work_and_a_server_left_behind_is_not),
    CASE(a_call_that_runs_nothing_waits_for_the_assistants_own_permission),
    CASE(without_a_conversation_the_terminal_decides))
