#include "core/supervisor/trap_request.h"

struct trap_request {
	struct trap *trap;
	trap_decided_fn *decided;
	void *context;
};

static bool is_alive(void *context)
{
	const struct trap_request *request = context;

	return trap_is_waiting(request->trap);
}

static void on_decision(void *context, const struct decision *decision)
{
	scoped_free struct trap_request *request = context;

	request->decided(request->context, request->trap, decision);
}

void trap_request_submit(struct approvals *approvals, struct trap *trap, trap_decided_fn *decided,
			 void *context)
{
	struct trap_request *request = xcalloc(1, sizeof(*request));

	*request = (struct trap_request){ trap, decided, context };
	approvals_submit(approvals, (struct approval_request){ &trap->action, trap->context.line,
							       is_alive, on_decision, request });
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
