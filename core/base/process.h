/* What a forked helper does to shed its parent's belongings, and facts from /proc. */
#ifndef CORE_BASE_PROCESS_H
#define CORE_BASE_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "core/base/error.h"
#include "core/base/memory.h"

/* Closes every descriptor but those listed, and points 0 to 2 at /dev/null. Sets errno. */
int process_keep_fds(const int *keep, size_t count);
/* Wipes the arguments and environment that the process started with, and shows a title. */
int process_disguise(const char *title);
void process_reset_signals(void);
/* Numeric fields of /proc/PID/stat, from `first`, as proc(5) numbers them. Sets errno. */
int process_stat(pid_t, int first, size_t count, uint64_t *out);
/* Makes a call that blocks for longer than this fail with EINTR. 0 lifts the limit. */
void process_limit_wait(int limit_ms);
/* A status of wait(2) as a shell reports it: the exit code, or 128 plus the signal. */
int process_exit_code(int wait_status);

/* Runs a program, from PATH if it has no slash, and returns such a code once it has ended. */
int process_call(char *const *argv, struct error *);

#endif
