/* The terminal or the pipes of a command in the jail. */
#ifndef CORE_SANDBOX_NAMESPACE_STREAMS_H
#define CORE_SANDBOX_NAMESPACE_STREAMS_H

#include <sys/ioctl.h>

/* Both ends of stdin, stdout and stderr. With a terminal, the outer stderr is -1. */
struct streams {
	int inner[3], outer[3];
};

/*
 * Opens a terminal from the devpts beneath `root` if there is a size, and pipes if not. It sets
 * errno. The caller closes both sets of ends, even after a failure.
 */
int streams_open(struct streams *, int root, const struct winsize *);
void streams_close(int ends[3]);

#endif
