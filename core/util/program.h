/* Starts fumehood's other executables, from the build directory or from libexec. */
#ifndef CORE_UTIL_PROGRAM_H
#define CORE_UTIL_PROGRAM_H

#include <sys/types.h>

#include "core/util/error.h"

#define PROGRAM_FIRST_FD 3

/* The real path of one of the executables, to free, or NULL if it is not installed. */
char *program_find(const char *name);

/*
 * Starts the executable `name` and returns its pid, or -1. It gets `fds` as descriptors
 * PROGRAM_FIRST_FD and up, /dev/null as its standard streams, and no other descriptor. Its signals
 * are unblocked and have their default actions.
 */
pid_t program_start(const char *name, const int *fds, size_t fd_count, char *const *environment,
		    struct error *);
/* The same, but the first descriptor is a new channel. *channel gets the other end, or -1. */
pid_t program_start_with_channel(const char *name, int *channel, const int *fds, size_t fd_count,
				 char *const *environment, struct error *);

/*
 * The first call in the main function of such an executable. It marks the inherited descriptors
 * close-on-exec and ignores SIGPIPE. If they are missing, as when a user runs the executable by
 * hand, it says so and exits.
 */
void program_begin(size_t fd_count);

#endif
