/* A trapped system call, with its thread's memory and paths. Failures set the call's errno. */
#ifndef CORE_SANDBOX_NAMESPACE_TRAP_CALL_H
#define CORE_SANDBOX_NAMESPACE_TRAP_CALL_H

#include <limits.h>
#include <sys/stat.h>

#include "core/sandbox/namespace/trap/processes.h"

#define CALL_PAGE 4096

struct trapped_call {
	int number;
	uint64_t arguments[6];
	pid_t thread;
	struct process *process;
	int root; /* The jail's root directory. */
	const struct watch_spec *spec;
	uint64_t page_address; /* The address of the cached page plus one, or 0. */
	char page[CALL_PAGE];
};

int call_read(struct trapped_call *, uint64_t address, void *out, size_t size);
char *call_read_path(struct trapped_call *, uint64_t address); /* To free, or NULL. */
int call_read_argv(struct trapped_call *, uint64_t address, struct strlist *out);

struct location {
	char *path;    /* Absolute in the jail, with no symlink. */
	bool exists;   /* If it does not, its directory does. */
	bool nameless; /* A pipe, a memfd or a deleted file; path only describes it. */
	struct stat status;
};

/*
 * Resolves a path as the thread would. `dir` is one of the thread's descriptors, or AT_FDCWD. An
 * empty path names `dir` itself.
 */
int resolve_path(struct location *, const struct trapped_call *, int dir, const char *path,
		 bool follow);
char *resolve_directory(const struct trapped_call *, int dir); /* Its path, to free, or NULL. */
bool location_is_read_only(const struct location *, const struct trapped_call *);
void location_free(struct location *);

#define scoped_location scoped(location_free) struct location

#endif
