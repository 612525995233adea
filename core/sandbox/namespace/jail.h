/* The state of a jail that is built from namespaces. jail.c is the back end that owns it. */
#ifndef CORE_SANDBOX_NAMESPACE_JAIL_H
#define CORE_SANDBOX_NAMESPACE_JAIL_H

#include "core/sandbox/sandbox.h"
#include "core/sandbox/seccomp_filter.h"

struct jail {
	struct sandbox sandbox;
	pid_t init;  /* The host's number for init, or 0 once it is reaped. */
	int channel; /* Carries orders to init, and its reports back. */
	int sockets; /* A second channel, on which init lends sockets. */
	int traps;   /* The seccomp listener. */
	int mounts;  /* The mount namespace, which keeps the mounts once the processes are gone. */
	bool nests;
	struct seccomp_filter filter;
	int next_command;
	struct table stopped; /* The processes that freezing has stopped. */
	struct sandbox_hooks hooks;
	struct event *report_ready;
	struct watch *watch;
};

#endif
