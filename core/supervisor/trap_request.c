#include "core/supervisor/trap_request.h"

static bool is_alive(void *trap)
{
	return trap_is_waiting(trap);
}

void trap_request_submit(struct approvals *approvals, struct trap *trap,
			 void (*reply)(void *trap, const struct decision *))
{
	approvals_submit(approvals, (struct approval_request){ &trap->action, trap->context.line,
							       is_alive, reply, trap });
}

int64_t trap_request_record(struct approvals *approvals, const struct trap *trap,
			    const struct decision *decision)
{
	int64_t seq = approvals_record(approvals, &trap->action, decision);

	if (decision->verdict != VERDICT_ALLOW)
		trap_explain(trap, decision);
	if (seq < 0)
		trap_return(trap, EPERM);
	return seq;
}
