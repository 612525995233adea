/* Passes each action that the sandbox traps, and all else that it reports, to the right module. */
#ifndef CORE_SUPERVISOR_DISPATCH_H
#define CORE_SUPERVISOR_DISPATCH_H

#include <event2/event.h>

#include "core/policy/policy.h"
#include "core/sandbox/sandbox.h"

struct dispatcher {
	struct event_base *loop;
	struct commands *commands;
	struct writes *writes;
	struct network *network;
	struct consoles *consoles;
	struct decoys *decoys;
	struct watchdog *watchdog;
	struct workspace_helper *helper;
	int exit_status; /* When the first command exits, this is set and the loop is stopped. */
};

/* The dispatcher has to stay valid until sandbox_unwatch(). */
void dispatch_start(struct dispatcher *, struct sandbox *, const struct policy *,
		    const char *workspace);

#endif
