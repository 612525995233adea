/*
 * Slow work on sessions that the user asks for in the dashboard. The jobs have an event loop of
 * their own, so they go on while the user visits another screen, and none holds up another.
 */
#ifndef TUI_MODEL_SESSION_JOBS_H
#define TUI_MODEL_SESSION_JOBS_H

#include "core/review/overlap.h"
#include "tui/output/format.h"

enum job_kind {
	JOB_PAUSE,
	JOB_UNPAUSE,
	JOB_STOP,
	JOB_LIST_LOSSES,
	JOB_DISCARD, /* Its input is the stamp of the losses that the user has seen. */
	JOB_FORK,    /* Its input is the name, or empty. */
	JOB_LIST_OVERLAPS,
	JOB_FLAG_OVERLAPS, /* Its input is the ids to flag. It has no id or label of its own. */
};

/* The ids of the sessions that share a changed file with another, by the worst outcome. */
struct overlap_flags {
	struct strlist merging, conflicting;
};

void overlap_flags_free(struct overlap_flags *);

struct session_job {
	struct session_job *next;
	enum job_kind kind;
	char id[SESSION_ID_LENGTH + 1];
	char *label; /* What the user calls the session. */
	struct strlist input;
	char progress[FORMAT_PROGRESS_MAX];
	bool is_unwanted; /* Its result is dropped. */

	bool is_done; /* The worker owns the remaining fields until this is set. */
	int result;
	struct error error;
	struct strlist lines; /* The losses, or the fork's notices. */
	struct digest losses_stamp;
	char fork_id[SESSION_ID_LENGTH + 1];
	struct overlaps overlaps;
	struct overlap_flags flags;
	int64_t took_ms;
};

/* A zeroed struct has no jobs. */
struct session_jobs {
	struct event_base *loop;
	struct workers *workers;
	struct session_job *first;
};

/* Refuses to repeat a job that is under way. `input` may be NULL. */
int session_jobs_start(struct session_jobs *, enum job_kind, const char *id, const char *label,
		       const struct strlist *input, struct error *);
struct session_job *session_jobs_take_done(struct session_jobs *); /* Or NULL. Never blocks. */
/* Appends "Forking NAME... PROGRESS" for each job that is under way. */
void session_jobs_describe(const struct session_jobs *, struct buffer *);
/* Drops the results of the jobs that only read, because they will be outdated by the next visit. */
void session_jobs_leave(struct session_jobs *);
void session_jobs_wait(struct session_jobs *); /* For all but the jobs that were dropped. */
void session_job_free(struct session_job *);

#endif
