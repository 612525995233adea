/* Receives the jail's trapped calls, and hands on those that are actions. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_TRAP_H
#define CORE_SANDBOX_NAMESPACE_TRAP_TRAP_H

#include <netinet/in.h>
#include <sys/queue.h>

#include "core/sandbox/namespace/jail.h"
#include "core/sandbox/namespace/trap/exec_verify.h"
#include "core/sandbox/namespace/trap/processes.h"

struct watch;

/* A call that waits for its answer. Only its own thread is blocked. */
struct trap {
	struct watch *watch;
	uint64_t id;
	pid_t pid, thread;	/* The host's numbers. */
	struct context context; /* The process's, before the call. */
	struct action action;
	struct claim claim; /* For an exec. */
	bool is_held;
	int socket;		    /* For a connect: the jail's socket, */
	struct in6_addr address;    /* and where it wants to go. */
	pid_t attach_target;	    /* For a ptrace: as the debugger names it, */
	int64_t attach_deadline_ms; /* and when the call goes ahead regardless. */
	bool is_delayed;	    /* It was not answered at once, and is in the watch's list. */
	LIST_ENTRY(trap) link;
};

struct watch_hooks {
	void (*trapped)(void *context, struct trap *); /* Takes the trap, to answer and free. */
	void (*listens)(void *context, const struct trap *); /* Its action has the port. */
	void (*refused)(void *context, const struct trap *, const char *call);
	process_ended_fn *ended;
	finding_fn *found;
	void *context;
};

struct watch_spec {
	const char *workspace;
	const struct strlist *forwarded;
	struct strlist assistants; /* Names of programs. The watch takes them. */
	const char *home; /* Unless it is NULL, reads are trapped, and those in it count too. */
	bool nests;	  /* A process may have a root of its own. */
};

struct watch *watch_new(struct event_base *, const struct jail *, struct watch_spec,
			struct watch_hooks);
void watch_pause(struct watch *, bool paused); /* Stops every thread that we trace. */
void watch_let_go(struct watch *);	       /* Once the jail was killed, so that it can end. */
void watch_stop(struct watch *);	       /* Once the jail is gone: reports the last exits. */

bool trap_is_waiting(const struct trap *);  /* False once its thread was killed. */
bool trap_has_process(const struct trap *); /* False once its process has ended. */
/* For an exec that is about to be recorded as allowed: has it checked, or marks it as unchecked. */
void trap_hold(struct trap *);
/* Lets the call go ahead. seq is that of its event. */
void trap_allow(struct trap *, int64_t seq);
void trap_return(const struct trap *, int code); /* Ends the call with an errno, or with 0. */
/* Tells the process why it was refused. This may come after the call has returned. */
void trap_explain(const struct trap *, const struct decision *);
void trap_tell(const struct trap *, const char *problem); /* Of a failure that is no verdict. */
void trap_free(struct trap *);				  /* It has to be answered first. */

#endif
