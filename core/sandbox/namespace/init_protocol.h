/* The messages between the supervisor and fumehood-init. They travel on a channel (channel.h). */
#ifndef CORE_SANDBOX_NAMESPACE_INIT_PROTOCOL_H
#define CORE_SANDBOX_NAMESPACE_INIT_PROTOCOL_H

#include <sys/types.h>

#include "core/sandbox/plan.h"

/*
 * The first message to init, which says what to build. A limit of 0 is no limit. The second
 * message is the jail's struct seccomp_filter.
 */
#define INIT_SPEC_FIELDS(F)                                                                        \
	F(STRUCT(mount_plan), plan)                                                                \
	F(TEXT, session_path)                                                                      \
	F(TEXTS, setup)                                                                            \
	F(TEXT, cwd)                                                                               \
	F(NUMBER, temporary_bytes)                                                                 \
	F(NUMBER, pinned_cpus)                                                                     \
	F(NUMBER, processes)                                                                       \
	F(NUMBER, file_bytes)
SCHEMA_STRUCT(init_spec, INIT_SPEC_FIELDS);

#define INIT_COMMAND_FIELDS(F)                                                                     \
	F(TEXTS, argv)                                                                             \
	F(TEXTS, environment)                                                                      \
	F(TEXTS, files)
SCHEMA_STRUCT(init_command, INIT_COMMAND_FIELDS);

/*
 * Every later message to init. An order without a signal starts the command, and carries four
 * descriptors: the three streams, and a file that holds a struct init_command.
 */
struct init_order {
	int command; /* A command's number, or SANDBOX_EVERY_PROCESS. */
	int signal;
	bool finishes_setup; /* The first command, whose descriptors init has kept, may start. */
};

/*
 * Init sends three reports while it starts, and then one whenever a command ends. The first has
 * its pid. The second carries the DNS, listening and ICMP sockets. The third carries the root
 * directory, the seccomp listener, the channel for sockets, and the mount namespace.
 *
 * Each command but the first sends a report itself before it runs, with one end of a new socket
 * pair. The kernel then vouches for its pid.
 */
struct init_report {
	pid_t pid;
	int command;
	int status; /* The command's status, or -1 if a step of the start failed. */
	bool is_starting;
	bool ends_setup; /* `command` is then the index of the set-up command. */
	struct error error;
};

#endif
