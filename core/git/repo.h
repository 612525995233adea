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
	struct strlist variables; /* Environment variables as NAME=VALUE. The last one wins. */
	struct strlist settings;  /* KEY=VALUE, as for `git -c`. */
	/* If set, the child calls this, and is not confined. See user.h. */
	void (*exec)(const struct repo *, const char *const *argv);
};

/* A running git process. A zeroed struct stands for none. */
struct repo_process {
	pid_t pid;
	int output, errors;
	const char *command;
	bool is_jailed;
};

/* `path` is relative to the workspace: "" for its own repository, or that of a nested one. */
struct repo repo_on_host(const char *workspace, const char *path);
struct repo repo_in_jail(int root, const char *workspace, const char *path);
struct repo repo_with(const struct repo *, const char *name, const char *value);
/* Git fails if it cannot run a required filter, so call this before commands that read files. */
int repo_disable_filters(struct repo *, struct error *);
void repo_free(struct repo *);

/* These fail with git's own message. Input and output may be NULL, and output is replaced. */
int repo_run(const struct repo *, const char *const *argv, const struct buffer *input,
	     struct buffer *output, struct error *);
/* Runs a command that answers with its exit status. Returns 1 for status 0, and 0 for status 1. */
int repo_ask(const struct repo *, const char *const *argv, struct buffer *output, struct error *);
int repo_ask_about(const struct repo *, const char *const *argv, const struct buffer *input,
		   struct buffer *output, struct error *);
/* Returns the first line of the output, to free, or NULL. */
char *repo_line(const struct repo *, const char *const *argv, const struct buffer *input,
		struct error *);
/* Like repo_line, for a command that exits with status 1 if it has no answer. */
char *repo_ask_line(const struct repo *, const char *const *argv, struct error *);
/* Runs git with these descriptors as its input and output. Either may be -1. */
int repo_stream(const struct repo *, const char *const *argv, int input, int output,
		struct error *);

/* These run commands in parallel. If `output` is -1, repo_finish returns what git printed. */
int repo_start(struct repo_process *, const struct repo *, const char *const *argv, int input,
	       int output, struct error *);
int repo_finish(struct repo_process *, struct buffer *output, struct error *);
void repo_abandon(struct repo_process *);

/* Returns the next field of git's output, or NULL at the end. The `end` byte becomes a NUL. */
char *repo_next_field(struct buffer *output, size_t *at, char end);
bool repo_is_id(const char *text); /* Whether it is a full SHA-1 or SHA-256 object id. */

/* The directory of git's own programs, or NULL if git is not installed. */
const char *repo_exec_path(void);

#define scoped_repo scoped(repo_free) struct repo
#define scoped_repo_process scoped(repo_abandon) struct repo_process

#endif
