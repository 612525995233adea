/* Computes the remaining part of a system call that a signal interrupted. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_REMAINDER_H
#define CORE_SANDBOX_NAMESPACE_TRAP_REMAINDER_H

#include "core/sandbox/namespace/trap/registers.h"

struct remainder {
	struct stopped_call call; /* Its result adds to that of the original. */
	/* If it moves this many bytes, further buffers follow. 0 if it is the last. */
	uint64_t step_bytes;
	bool has_timeout;
	int64_t timeout_ms;	/* From the start of the original call. */
	int64_t timeout_result; /* What the kernel returns when that has passed. */
};

bool remainder_is_interruption(int64_t result);
bool remainder_is_possible(const struct stopped_call *); /* A check that makes no system call. */
/* Whether the call replaces the signal mask while it waits. */
bool remainder_sets_mask(const struct stopped_call *);
/* Returns false if the call would have ended like this without the signal. */
bool remainder_find(struct remainder *, pid_t process, pid_t thread, const struct stopped_call *);

#endif
