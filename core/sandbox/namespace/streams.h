/* The terminal or the pipes of a command in the jail. */
#ifndef CORE_SANDBOX_NAMESPACE_STREAMS_H
#define CORE_SANDBOX_NAMESPACE_STREAMS_H

#include <sys/ioctl.h>

/* Input, output and errors. With a terminal, the outer errors are -1. */
struct streams {
	int inner[3], outer[3];
};

/* A size asks for a terminal, from the devpts beneath root. Sets errno. Always close them. */
int streams_open(struct streams *, int root, const struct winsize *);
void streams_close(int ends[3]);

#endif
