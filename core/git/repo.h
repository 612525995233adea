/*
 * Runs the user's own git on a repository of the host or of a jail. That process can start no other
 * program and open no socket, so no hook, filter, fsmonitor or lazy fetch runs, whatever the
 * repository's configuration says. Only plumbing that works in one process can be used.
 */
#ifndef CORE_GIT_REPO_H
#define CORE_GIT_REPO_H

#include <sys/types.h>

#include "core/util/buffer.h"
#include "core/util/text.h"

#define REPO_OUTPUT_MAX (1024L << 20)
#define GIT(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct repo {
	char *path;	  /* The top of the working tree, absolute. */
	bool is_jailed;	  /* git is confined to `root`, and reads none of the user's settings. */
	int root;	  /* Borrowed. */
	bool is_writable; /* If not, git sees the host's file systems read-only. */
	struct strlist variables; /* NAME=VALUE. The last for a name holds. */
	struct strlist settings;  /* KEY=VALUE, as for `git -c`. */
};

/* A git that is still at work. Zero is none. */
struct repo_process {
	pid_t pid;
	int output, errors;
	const char *command;
	bool is_jailed;
};

/* `path` is relative to the workspace: "" for its own repository, or that of a nested one. */
struct repo repo_on_host(const char *workspace, const char *path);
struct repo repo_in_jail(int root, const char *workspace, const char *path);
struct repo repo_with(const struct repo *, const char *name, const char *value); /* A copy. */
/* git would fail where it cannot run a required filter, so commands that read files need this. */
int repo_disable_filters(struct repo *, struct error *);
void repo_free(struct repo *);

/* These fail with git's own message. Input and output may be NULL, and output is replaced. */
int repo_run(const struct repo *, const char *const *argv, const struct buffer *input,
	     struct buffer *output, struct error *);
/* For a command that answers by its exit status. Returns 1 for status 0, and 0 for status 1. */
int repo_ask(const struct repo *, const char *const *argv, struct buffer *output, struct error *);
/* The first line of the output, to free, or NULL. */
char *repo_line(const struct repo *, const char *const *argv, const struct buffer *input,
		struct error *);
/* Between descriptors, of which either may be -1. */
int repo_stream(const struct repo *, const char *const *argv, int input, int output,
		struct error *);

/* For commands that run side by side. With an output of -1, repo_finish returns what git prints. */
int repo_start(struct repo_process *, const struct repo *, const char *const *argv, int input,
	       int output, struct error *);
int repo_finish(struct repo_process *, struct buffer *output, struct error *);
void repo_abandon(struct repo_process *);

/* The next field of git's output that ends with `end`, which becomes a NUL, or NULL at the end. */
char *repo_next_field(struct buffer *output, size_t *at, char end);
bool repo_is_id(const char *text); /* A whole SHA-1 or SHA-256. */

/* The directory of git's own programs, or NULL if git is not installed. */
const char *repo_exec_path(void);

#define scoped_repo scoped(repo_free) struct repo
#define scoped_repo_process scoped(repo_abandon) struct repo_process

#endif
