/* A compiled seccomp filter. Loading one needs no_new_privs, but not libseccomp. */
#ifndef CORE_SANDBOX_SECCOMP_FILTER_H
#define CORE_SANDBOX_SECCOMP_FILTER_H

#include <linux/filter.h>

#include "core/util/error.h"

struct seccomp_filter {
	unsigned short length;
	struct sock_filter code[1024];
};

/* Applies the filter to every thread of the process. */
int seccomp_filter_load(const struct seccomp_filter *, struct error *);
/* Applies it to the calling thread, and returns the descriptor on which trapped calls arrive. */
int seccomp_filter_listen(const struct seccomp_filter *, struct error *);

#endif
