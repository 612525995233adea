/* Helpers for running and waiting for processes, and for reading /proc. */
#ifndef CORE_UTIL_PROCESS_H
#define CORE_UTIL_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "core/util/error.h"
#include "core/util/memory.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum stat_field {
	STAT_PARENT = 4,
	STAT_TICKS_FIRST = 14, /* Its own time, and its reaped children's. */
	STAT_TICKS_LAST = 17,
	STAT_THREADS = 20,
	STAT_START_TICK = 22,
	STAT_RESIDENT_PAGES = 24,
	STAT_EXIT_STATUS = 52,
	STAT_END
};

struct process_stat {
	char name[16], state;
	uint64_t fields[STAT_END];
};

/* Closes every descriptor but those listed, and points 0 to 2 at /dev/null. Sets errno. */
int process_keep_fds(const int *keep, size_t count);
void process_reset_signals(void);
void process_raise_file_limit(void);	/* Raises the soft RLIMIT_NOFILE to the hard one. */
NEVER_NULL char *process_boot_id(void); /* It differs after each start of the machine. To free. */
/* `proc` is an open /proc, or AT_FDCWD for the usual one. Pid 0 is the caller. Sets errno. */
int process_stat(struct process_stat *, int proc, pid_t);
/* Makes a call that blocks for longer than this fail with EINTR. 0 lifts the limit. */
void process_limit_wait(int limit_ms);
/* A status of wait(2) as a shell reports it: the exit code, or 128 plus the signal. */
int process_exit_code(int wait_status);

bool process_is_installed(const char *program, const char *search_path); /* Accepts a NULL path. */
/* Runs a program, from PATH if it has no slash, and returns such a code once it has ended. */
int process_call(char *const *argv, struct error *);
/* The same, with these as its standard streams. It inherits those that are -1. */
int process_call_with(char *const *argv, const int streams[3], struct error *);

#endif
