/*
 * The state that the views show, built from the journal's events: commands, files, hosts and
 * pending prompts. All its text comes from the jail and is not escaped. A zeroed struct is an empty
 * timeline.
 */
#ifndef CORE_EVENT_TIMELINE_H
#define CORE_EVENT_TIMELINE_H

#include "core/event/journal.h"
#include "core/util/table.h"

enum execution_state { EXECUTION_ACTIVE, EXECUTION_EXITED, EXECUTION_VANISHED, EXECUTION_DENIED };

/* One exec. */
struct execution {
	int64_t seq, started, ended;
	struct execution *parent; /* The exec that started this one. */
	struct execution *top; /* The outermost command among itself and its ancestors, or NULL. */
	struct execution *replaced; /* The earlier exec of the same process. */
	/* The tree that views show. In it, an assistant has only its housekeeping as children. */
	struct execution *above, *first_below, *last_below, *next;
	char *line;
	const char *reason; /* Why it was denied. */
	int pid, status;
	unsigned int descendants; /* Their number in that tree. */
	enum execution_state state : 8;
	enum role role : 8;
	bool asked : 1;
	bool by_approver : 1;
	bool notable : 1; /* It, or one below it, was denied or asked about. */
	/* Each child starts its own tree, as under an interactive shell. */
	bool starts_trees : 1;
	bool housekeeping : 1;
	bool by_user : 1;
	bool is_sshd : 1; /* It serves the user's connection, and exits with 255 when that closes.
			   */
};

struct touched_file {
	const char *path;
	/* The other fields, except `first_seq`, are those of the latest write. */
	const struct execution *author;
	enum write_op op;
	bool denied;
	uint32_t first_seq;
	const char *reason;
};

#define ACTIVITY_SLOTS 8
#define ACTIVITY_SLOT_NS 5000000000LL

/* What a `contacted_host` counts. For the last two, its name is not a host's. */
enum contact_kind { CONTACT_HOST, CONTACT_SIGNATURE, CONTACT_TOOL };

struct contacted_host {
	char *name; /* With its port. */
	const struct execution *author;
	unsigned int allowed, denied, requests, requests_denied;
	bool last_denied;
	enum contact_kind kind : 8;
	uint32_t first_seq;
	const char *reason; /* Why the latest attempt was denied, or failed. */
	uint64_t sent, received;
	uint64_t activity[ACTIVITY_SLOTS]; /* Bytes, by slot number modulo ACTIVITY_SLOTS. */
	int64_t activity_slot;		   /* The number of the latest slot. */
};

enum moment_kind {
	MOMENT_EXEC,
	MOMENT_WRITE,
	MOMENT_CONNECT,
	MOMENT_HTTP,
	MOMENT_SIGN,
	MOMENT_MCP,
	MOMENT_REMARK
};

/* One row of the Timeline pane: an action, or a remark that describes another event. */
struct moment {
	int64_t time;
	const char *subject;
	const struct execution *exec; /* The exec itself, or the one behind it. */
	uint32_t seq;
	enum moment_kind kind : 8;
	enum event_type type : 8;
	enum write_op op : 8;
	bool denied, asked, by_approver;
	bool is_routine; /* It only reports that a saved file was synced. */
};

/* A port on which something in the jail has listened in this run, or that is published. */
struct open_port {
	int port, host_port; /* The host's port counts only while it is published. */
	const struct execution *author;
	bool has_listened, published;
};

struct waiting_prompt {
	int64_t id;
	struct journal_event *event;
};

struct raised_alert {
	int64_t seq, time;
	enum severity severity;
	uint64_t count;
	char *message; /* It belongs to the event. */
	struct journal_event *event;
};

/* One turn of the conversation with a model. */
struct conversation_turn {
	int64_t seq, time;
	enum turn_role role;
	const char *text, *tool, *suspicion; /* Each may be NULL. */
	uint64_t length, input_tokens, output_tokens;
	const struct execution *exec; /* The exec that a tool call caused, or NULL. */
	int64_t call;		      /* The seq of the `mcp` event that it caused, or 0. */
};

/* A reviewer's note, on an event or on a hunk. */
struct reviewer_note {
	int64_t seq, time, event;
	const char *hunk, *path, *author, *text; /* The first two may be NULL. */
	const struct note_event *about;		 /* It lives as long as the timeline. */
	bool is_sent;				 /* It was part of some feedback. */
};

/* The `signature` of a review that came inside a pack, which could have made it up. */
#define SIGNATURE_CLAIMED "claimed"

/* The verdict from a reviewer's file. */
struct loaded_review {
	int64_t seq, time;
	const struct review_event *about; /* It lives as long as the timeline. */
};

/* One run of the session, from its start to its end, or to the last event before a crash. */
struct run_period {
	int64_t started, ended;
	int64_t recorded_ms; /* The recording's time at its start, or 0 if that is not known. */
	bool headless;
};

/* The sizes of the lists with the whole journal. */
struct timeline_totals {
	int64_t seq;
	size_t executions, files, hosts, moments, alerts, turns;
};

struct timeline {
	int64_t seq, time;	/* Those of the latest event. Neither ever decreases. */
	int64_t started, ended; /* Of the latest run. */
	int status;
	int64_t checkpoint; /* The id of the latest. */
	struct execution **executions;
	struct touched_file **files;
	struct contacted_host **hosts;
	struct waiting_prompt *prompts; /* Oldest first. */
	struct moment *moments;
	size_t execution_count, file_count, host_count, prompt_count, moment_count;
	struct open_port *ports;
	size_t denials, port_count;
	bool paused;
	int64_t running_from; /* The event at which the jail last started or was unpaused. */
	/* As the latest sync left them, whichever run that was in. */
	const char *behind; /* Why the session is behind the workspace, or NULL. */
	size_t sync_conflicts;
	uint64_t disk_changes; /* Grows whenever the workspace's changes may be different. */
	struct raised_alert *alerts;
	struct conversation_turn *turns;
	size_t alert_count, turn_count;
	uint64_t input_tokens, output_tokens;
	bool tightened, network_closed;
	struct table alerted, unlinked_calls, unlinked_execs;
	struct table file_index, host_index, texts, active;
	void **owned; /* The allocations that live as long as the timeline. */
	size_t owned_count;

	/* Seeking leaves these as they are. */
	struct reviewer_note *notes; /* Oldest first, without those removed or replaced. */
	struct journal_event **note_events;
	size_t note_event_count;
	uint64_t note_changes;	       /* Grows whenever a note is added, removed or sent. */
	struct table sent_rejections;  /* The keys that `feedback` events list. */
	struct loaded_review *reviews; /* Oldest first, without those that were replaced. */
	size_t review_count;
	struct tool_call *calls; /* See tool_calls.h. */
	size_t call_count;
	int64_t files_changed; /* The seq of the last checkpoint that saved a file. */
	struct run_period *run_periods;
	struct journal_event *last_try; /* Or NULL. */
	size_t note_count, run_period_count;

	/* For a pack, set this to its hash before the first event. It is borrowed. */
	const char *pack;
	bool keeps_steps; /* Set this before the first event to enable seeking. */
	struct timeline_step *steps;
	size_t step_count, steps_taken;
	struct timeline_totals totals;
	uint64_t rewinds; /* Grows whenever the lists have been cut shorter. */
};

void timeline_add(struct timeline *, const struct journal_event *);
int timeline_load(struct timeline *, int session_dir, struct error *); /* The whole journal. */
/* Marks what was still running or waiting as gone, as the end of a run does. */
void timeline_interrupt(struct timeline *, int64_t time);
/* Restores the state just after that event. Events can be added only at the end of the timeline. */
void timeline_seek(struct timeline *, int64_t seq);
struct timeline_totals timeline_totals(const struct timeline *);
int64_t timeline_seq_at(const struct timeline *, int64_t time); /* The last event by then, or 0. */
int64_t timeline_time_of(const struct timeline *, int64_t seq);
int64_t timeline_next_change(const struct timeline *); /* When it next changes, or INT64_MAX. */
/* An alert or denial, or 0. */
int64_t timeline_next_alert_or_denial(const struct timeline *, bool forward);
/* The last write to a path before a checkpoint; without one, the checkpoint's own event, or 0. */
int64_t timeline_last_write(const struct timeline *, const char *path, int64_t checkpoint);
/*
 * Returns the id of the next checkpoint, or 0, and adds the paths whose current content it will
 * save.
 */
int64_t timeline_saved_ahead(const struct timeline *, struct table *paths);

struct execution *timeline_execution(const struct timeline *, int64_t seq);	   /* Or NULL. */
const struct waiting_prompt *timeline_prompt(const struct timeline *, int64_t id); /* Or NULL. */
struct reviewer_note *timeline_note(const struct timeline *, int64_t seq);	   /* Or NULL. */
/* Returns the most severe alert that names the event as a cause, or NULL. */
const struct raised_alert *timeline_alert_on(const struct timeline *, int64_t seq);
/* Counts the alerts that keep the jail paused. Returns the first of the most severe, or NULL. */
const struct raised_alert *timeline_pausing_alert(const struct timeline *, size_t *count);
bool timeline_can_relax(const struct timeline *); /* Whether an alert has tightened the policy. */
/* What a person would name as the cause: the outermost command, else the exec itself. */
const struct execution *execution_author(const struct execution *); /* Accepts NULL. */
uint64_t host_activity(const struct contacted_host *, int64_t slot);
void timeline_free(struct timeline *);

#define scoped_timeline scoped(timeline_free) struct timeline

#endif
