/* Turns trapped calls into actions, and carries out the verdicts that take more than an answer. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_DECODE_H
#define CORE_SANDBOX_NAMESPACE_TRAP_DECODE_H

#include <netinet/in.h>
#include <sys/stat.h>

#include "core/sandbox/namespace/trap/call.h"
#include "core/sandbox/sandbox.h"

enum decoded {
	DECODED_FAILURE = -1, /* The call fails with errno. */
	DECODED_NOTHING,      /* It changes nothing that is watched, and goes ahead. */
	DECODED_ACTION,
};

/* The program that the user named, so that it is known when it executes itself again. */
struct assistant {
	bool started;
	const struct strlist *programs; /* The assistants that profiles name. */
	char *name, *real_path;
	char *interpreter; /* The name on its #! line, or NULL. */
};

/* The exec as it was allowed. It owns its strings. */
struct allowed_exec {
	pid_t thread, process; /* The host's numbers. */
	int jail_pid;
	int64_t seq;
	char *named; /* The path as the call gave it. */
	char *real_path;
	struct stat program;
	struct strlist argv;
	uint64_t environment; /* Its address in the process. */
};

enum decoded decode_exec(struct action *, struct allowed_exec *, struct trapped_call *,
			 struct assistant *);
enum decoded decode_write(struct action *, struct trapped_call *);
/* The action has the port but no host yet. The caller owns *socket, a copy of the jail's. */
enum decoded decode_connect(struct action *, struct trapped_call *, int *socket, struct in6_addr *);
int decode_listen(const struct trapped_call *); /* Returns the TCP port, or 0. */
/* Whether this descriptor is a network socket, other than one between the jail's processes. */
bool decode_leaves_jail(const struct process *, int stream);

/* Implements trap_accept. It connects the socket to the gateway, whatever its destination was. */
int divert_connect(struct trap *, int *code);

/*
 * Checks that an exec ran what was allowed. The kernel reads the call's arguments again after the
 * verdict, so the process must be stopped at the end of its exec. Its argv is added to `ran`.
 */
enum finding exec_verify(int jail_root, const struct allowed_exec *, struct strlist *ran);
void allowed_exec_free(struct allowed_exec *);

#endif
