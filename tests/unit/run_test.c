#include "core/supervisor/run.h"

#include "tests/unit/unit.h"

static struct run run;
static enum run_effect last_effect;

static void note_effect(void *context UNUSED, enum run_effect effect)
{
	last_effect = effect;
}

#define assert_step(input, expected_state, expected_effect)                                        \
	do {                                                                                       \
		last_effect = RUN_DO_NOTHING;                                                      \
		run_handle(&run, input);                                                           \
		assert_int_equal(run.state, expected_state);                                       \
		assert_int_equal(last_effect, expected_effect);                                    \
	} while (0)

static void start(void)
{
	run = (struct run){ .apply = note_effect };
	assert_step(RUN_ON_START, RUN_RUNNING, RUN_DO_NOTHING);
}

TEST(a_command_that_exits_ends_the_run_without_a_cause)
{
	start();
	assert_step(RUN_ON_COMMAND_EXIT, RUN_STOPPING, RUN_DO_KILL);
	assert_step(RUN_ON_JAIL_EXIT, RUN_ENDED, RUN_DO_NOTHING);
	assert_int_equal(run.cause, RUN_CAUSE_NONE);
	assert_false(run.was_halted);
}

TEST(the_jail_is_frozen_and_thawed_once_for_each_pause)
{
	start();
	assert_step(RUN_ON_UNPAUSE, RUN_RUNNING, RUN_DO_NOTHING);
	assert_step(RUN_ON_PAUSE, RUN_PAUSED_BY_USER, RUN_DO_FREEZE);
	assert_true(run_is_paused(&run));
	assert_step(RUN_ON_PAUSE, RUN_PAUSED_BY_USER, RUN_DO_NOTHING);
	assert_step(RUN_ON_ALERT_PAUSE, RUN_PAUSED_BY_ALERT, RUN_DO_NOTHING);
	assert_step(RUN_ON_PAUSE, RUN_PAUSED_BY_ALERT, RUN_DO_NOTHING);
	assert_step(RUN_ON_UNPAUSE, RUN_RUNNING, RUN_DO_THAW);
	assert_false(run_is_paused(&run));
}

TEST(a_stop_kills_what_the_user_paused_and_cannot_be_paused)
{
	start();
	run_handle(&run, RUN_ON_PAUSE);
	assert_step(RUN_ON_STOP, RUN_STOPPING, RUN_DO_KILL);
	assert_step(RUN_ON_STOP, RUN_STOPPING, RUN_DO_NOTHING);
	assert_step(RUN_ON_PAUSE, RUN_STOPPING, RUN_DO_NOTHING);
	assert_false(run_accepts(&run, RUN_ON_ALERT_PAUSE));
	assert_step(RUN_ON_ALERT_STOP, RUN_HALTED, RUN_DO_KILL);
}

TEST(a_stop_kills_what_an_alert_paused)
{
	start();
	assert_step(RUN_ON_ALERT_PAUSE, RUN_PAUSED_BY_ALERT, RUN_DO_FREEZE);
	assert_step(RUN_ON_STOP, RUN_HALTED, RUN_DO_KILL);
	assert_int_equal(run.cause, RUN_CAUSE_ALERT);
}

TEST(a_timeout_stays_the_cause)
{
	start();
	assert_step(RUN_ON_TIMEOUT, RUN_STOPPING, RUN_DO_TERMINATE);
	assert_step(RUN_ON_ALERT_STOP, RUN_HALTED, RUN_DO_KILL);
	assert_int_equal(run.cause, RUN_CAUSE_TIMEOUT);
}

TEST(no_input_revives_a_halted_or_ended_run)
{
	for (enum run_input input = RUN_ON_START; input <= RUN_ON_JAIL_EXIT; input++) {
		start();
		assert_step(RUN_ON_FAILURE, RUN_HALTED, RUN_DO_KILL);
		run_handle(&run, input);
		assert_int_equal(run.state, input == RUN_ON_JAIL_EXIT ? RUN_ENDED : RUN_HALTED);
		run_handle(&run, RUN_ON_JAIL_EXIT);
		assert_step(input, RUN_ENDED, RUN_DO_NOTHING);
		assert_true(run.was_halted);
	}
}

RUN(CASE(a_command_that_exits_ends_the_run_without_a_cause),
    CASE(the_jail_is_frozen_and_thawed_once_for_each_pause),
    CASE(a_stop_kills_what_the_user_paused_and_cannot_be_paused),
    CASE(a_stop_kills_what_an_alert_paused), CASE(a_timeout_stays_the_cause),
    CASE(no_input_revives_a_halted_or_ended_run))
