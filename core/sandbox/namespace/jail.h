/* The state of a jail that is built from namespaces. jail.c is the back end that owns it. */
#ifndef CORE_SANDBOX_NAMESPACE_JAIL_H
#define CORE_SANDBOX_NAMESPACE_JAIL_H

#include <sys/queue.h>

#include "core/sandbox/namespace/trap/decode.h"
#include "core/sandbox/sandbox.h"
#include "core/sandbox/seccomp_filter.h"

struct jail {
	struct sandbox sandbox;
	pid_t init;  /* The host's number for init, or 0 once it is reaped. */
	int channel; /* Carries orders to init, and its reports back. */
	int sockets; /* A second channel, on which init sends new sockets. */
	int traps;   /* The seccomp listener. */
	bool nests, has_setup;
	struct seccomp_filter filter;
	int next_command;
	struct table stopped;	/* The processes that freezing has stopped. */
	struct table terminals; /* Those that commands were started on. */

	/* The rest is zero until sandbox_watch(). */
	struct watch_spec spec;
	struct sandbox_hooks hooks;
	struct event *report_ready, *trap_ready;
	struct processes *processes;
	struct tracer *tracer; /* NULL again once the jail was killed and reaped. */
	struct assistant assistant;
	struct notification *current; /* The trap just received, until it is released. */
	LIST_HEAD(notifications, notification) delayed; /* Those not answered at once. */
	struct event *revisit;				/* It looks at those again. */
};

#endif
