#include "core/supervisor/run.h"

#include "core/util/memory.h"

#define IN(state) (1U << RUN_##state)
#define PAUSED (IN(PAUSED_BY_USER) | IN(PAUSED_BY_ALERT))
#define NOT_ENDED (IN(ENDED) - 1)

static const struct transition {
	enum run_input input;
	unsigned from; /* A set of states. */
	enum run_state to;
	enum run_effect effect;
	enum run_cause cause;
} transitions[] = {
	{ RUN_ON_START, IN(STARTING), .to = RUN_RUNNING },
	{ RUN_ON_PAUSE, IN(RUNNING), .to = RUN_PAUSED_BY_USER, RUN_DO_FREEZE },
	{ RUN_ON_ALERT_PAUSE, IN(RUNNING), .to = RUN_PAUSED_BY_ALERT, RUN_DO_FREEZE },
	{ RUN_ON_ALERT_PAUSE, PAUSED, .to = RUN_PAUSED_BY_ALERT },
	{ RUN_ON_UNPAUSE, PAUSED, .to = RUN_RUNNING, RUN_DO_THAW },
	{ RUN_ON_STOP, IN(STARTING) | IN(RUNNING), .to = RUN_STOPPING, RUN_DO_TERMINATE },
	/* A frozen jail is never thawed to stop it, or a shell would run its next command. */
	{ RUN_ON_STOP, IN(PAUSED_BY_USER), .to = RUN_STOPPING, RUN_DO_KILL },
	{ RUN_ON_STOP, IN(PAUSED_BY_ALERT), .to = RUN_HALTED, RUN_DO_KILL, RUN_CAUSE_ALERT },
	{ RUN_ON_ALERT_STOP, NOT_ENDED, .to = RUN_HALTED, RUN_DO_KILL, RUN_CAUSE_ALERT },
	{ RUN_ON_FAILURE, NOT_ENDED, .to = RUN_HALTED, RUN_DO_KILL },
	{ RUN_ON_COMMAND_EXIT, IN(RUNNING) | IN(PAUSED_BY_USER) | IN(STOPPING), .to = RUN_STOPPING,
	  RUN_DO_KILL },
	{ RUN_ON_COMMAND_EXIT, IN(PAUSED_BY_ALERT), .to = RUN_HALTED, RUN_DO_KILL },
	{ RUN_ON_JAIL_EXIT, NOT_ENDED, .to = RUN_ENDED },
};

static const struct transition *find_transition(enum run_state state, enum run_input input)
{
	/* A timeout differs from a stop only in the cause that is reported. */
	if (input == RUN_ON_TIMEOUT)
		input = RUN_ON_STOP;
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].input == input && transitions[i].from & 1U << state)
			return &transitions[i];
	return NULL;
}

void run_handle(struct run *run, enum run_input input)
{
	const struct transition *transition = find_transition(run->state, input);

	if (input == RUN_ON_TIMEOUT)
		run->cause = RUN_CAUSE_TIMEOUT;
	if (!transition)
		return;
	run->state = transition->to;
	run->was_halted |= run->state == RUN_HALTED;
	if (transition->cause > run->cause)
		run->cause = transition->cause;
	run->apply(run->context, transition->effect);
}

bool run_accepts(const struct run *run, enum run_input input)
{
	return find_transition(run->state, input) != NULL;
}

bool run_is_paused(const struct run *run)
{
	return PAUSED & 1U << run->state;
}

void run_hold(struct run *run, bool holds)
{
	run->holds = holds ? run->holds + 1 : run->holds - 1;
	if (run->state == RUN_RUNNING)
		run->apply(run->context, RUN_DO_HOLD);
}

bool run_is_frozen(const struct run *run)
{
	return (run->holds && run->state == RUN_RUNNING) || run_is_paused(run);
}
