/* The jail's seccomp filter: which system calls are trapped, and which are refused. */
#ifndef CORE_SANDBOX_NAMESPACE_JAIL_FILTER_H
#define CORE_SANDBOX_NAMESPACE_JAIL_FILTER_H

#include "core/sandbox/sandbox.h"
#include "core/sandbox/seccomp_filter.h"

int jail_filter_compile(struct seccomp_filter *, const struct sandbox_spec *, bool trap_exits,
			struct error *);
/* From Linux 6.6, each side then wakes the other on its own CPU, which halves a trap's cost. */
void jail_filter_wake_in_place(int listener);
/* Whether the filter passes this call to the supervisor. */
bool jail_filter_traps(const struct seccomp_filter *, int call, const uint64_t arguments[6]);
/* The name of a call that is trapped only to be recorded and refused, to free. Else NULL. */
char *jail_filter_refused_name(int call);

#endif
