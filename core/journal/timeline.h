/*
 * The journal folded into what views show: commands, files, hosts and waiting prompts. All text
 * in it comes from the jail and is not escaped. Zero is an empty timeline.
 */
#ifndef CORE_JOURNAL_TIMELINE_H
#define CORE_JOURNAL_TIMELINE_H

#include "core/base/table.h"
#include "core/journal/action.h"
#include "core/journal/journal.h"

enum run_state { RUN_ACTIVE, RUN_EXITED, RUN_VANISHED, RUN_DENIED };

/* One exec. */
struct run {
	int64_t seq, started, ended;
	struct run *parent;   /* The exec behind this one. */
	struct run *top;      /* The outermost command among itself and its ancestors, or NULL. */
	struct run *replaced; /* The earlier exec of the same process. */
	/* The tree that views show. An assistant's children there are its housekeeping alone. */
	struct run *above, *first_below, *last_below, *next;
	char *line;
	char *reason; /* Why it was denied. */
	int pid, status;
	unsigned int descendants; /* In the tree. */
	enum run_state state : 8;
	enum role role : 8;
	bool asked : 1;
	bool notable : 1; /* It, or one below it, was denied or asked about. */
	bool hosts : 1;	  /* What it runs starts a tree of its own, as with an interactive shell. */
	bool housekeeping : 1;
};

struct touched_file {
	const char *path;
	int64_t time;
	const struct run *author; /* Of the latest write. */
	enum write_op op;
	unsigned int writes;
	bool denied, is_dir; /* Of the latest write. */
	char *reason;
};

#define ACTIVITY_SLOTS 8
#define ACTIVITY_SLOT_NS 5000000000LL

struct contacted_host {
	char *name; /* With its port. */
	int64_t time;
	const struct run *author;
	unsigned int allowed, denied, requests, requests_denied;
	bool last_denied;
	char *reason; /* Why the latest attempt was denied, or failed. */
	uint64_t sent, received;
	uint64_t activity[ACTIVITY_SLOTS]; /* Bytes, by slot number modulo ACTIVITY_SLOTS, */
	int64_t activity_slot;		   /* up to this one. */
};

enum moment_kind { MOMENT_EXEC, MOMENT_WRITE, MOMENT_CONNECT, MOMENT_HTTP, MOMENT_REMARK };

/* One entry of the merged timeline. */
struct moment {
	int64_t time;
	const char *subject;
	const struct run *run; /* The exec itself, or the one behind it. */
	uint32_t seq;
	enum moment_kind kind : 8;
	enum write_op op : 8;
	bool denied, asked;
};

/* A port on which something in the jail has listened in this run, or that is published. */
struct open_port {
	int port;
	const struct run *author;
	bool published;
};

struct waiting_prompt {
	int64_t id, time;
	struct action action;
	json_t *event;
};

struct raised_alert {
	int64_t seq, time;
	enum severity severity;
	uint64_t count;
	char *message;
	json_t *event;
};

/* One turn of the conversation with a model. */
struct said_turn {
	int64_t seq, time;
	enum turn_role role;
	char *text, *tool, *suspicion; /* Each may be NULL. */
	uint64_t length, input_tokens, output_tokens;
	const struct run *run; /* That a tool call became, or NULL. */
};

struct timeline {
	int64_t seq, started, ended; /* The times are those of the latest run. */
	int status;
	struct run **runs;
	struct touched_file **files;
	struct contacted_host **hosts;
	struct waiting_prompt *prompts; /* Oldest first. */
	struct moment *moments;
	size_t run_count, file_count, host_count, prompt_count, moment_count;
	struct open_port *ports;
	size_t denials, port_count;
	bool paused;
	struct strlist remarks, requests;
	uint64_t disk_changes; /* Grows whenever the workspace's changes may be different. */
	struct raised_alert *alerts;
	struct said_turn *turns;
	size_t alert_count, turn_count;
	uint64_t input_tokens, output_tokens;
	bool tightened;
	struct table alerted, unlinked_calls, unlinked_runs;
	struct table file_index, host_index, read_paths, active;
};

void timeline_add(struct timeline *, json_t *event);
/* Folds up to `limit` events, or all for 0. Returns how many, or -1. */
long timeline_read(struct timeline *, struct journal_reader *, long limit, struct error *);
int timeline_load(struct timeline *, int session_dir, struct error *); /* The whole journal. */
/* Marks what was still running or waiting as gone, as the end of a run does. */
void timeline_interrupt(struct timeline *, int64_t time);
struct run *timeline_run(const struct timeline *, int64_t seq); /* Or NULL. */
/* The gravest alert that names the event among those behind it, or NULL. */
const struct raised_alert *timeline_alert_on(const struct timeline *, int64_t seq);
/* What a person would name as the cause: the outermost command, else the exec itself. */
const struct run *run_author(const struct run *); /* Accepts NULL. */
uint64_t host_activity(const struct contacted_host *, int64_t slot);
void timeline_free(struct timeline *);

#define scoped_timeline scoped(timeline_free) struct timeline

#endif
