/* Keeps a session's timeline and its changed files up to date for the views. */
#ifndef TUI_MODEL_MODEL_H
#define TUI_MODEL_MODEL_H

#include "core/event/timeline.h"
#include "core/review/review.h"
#include "core/util/worker.h"
#include "tui/output/format.h"
#include "tui/widgets/app.h"

/* An item of the jail's other work, such as commits or a stash, as the screens list it. */
struct listed_work {
	enum work_kind kind;
	char *name, *phrase, *line;
	bool is_exportable;
};

/* The result of one scan for changes. All but the ignored changes have been inspected. */
struct change_scan {
	struct review *review;	       /* This is NULL until the first scan ends. */
	uint64_t serial, disk_changes; /* The timeline's counter when the scan began. */
	size_t files, ignored, added, removed;

	/* The remaining fields need git, so a scan fills them only after model_want_work. */
	bool includes_work;
	struct listed_work *work;
	size_t work_count;
	bool is_stopped; /* No jail runs, so the journal's sync state may be stale. */
	char *behind;	 /* Why the stopped session is behind, or NULL. */
};

struct model {
	struct app *app;
	const struct session *session;
	struct timeline timeline;
	struct journal_walk journal;
	struct error journal_error;
	bool caught_up; /* Every event so far has been read. */
	struct change_scan scan;
	struct rescan_job *job;
	int64_t not_before_ms;
	struct workers *worker;
	struct event *read_timer, *rescan_timer;
	bool wants_work, is_closing;
	bool is_compared;    /* Another session shares the screen, so prompts must name this one. */
	int64_t last_export; /* When the workspace last had an apply or undo, as far as is known. */
	struct task *task;   /* The running task, or NULL. */
	struct workers *task_worker;
	/* A background sync found these, and they are not yet shown. */
	struct strlist unseen_conflicts;

	struct try_job *try_job; /* The latest try that this screen started, or NULL. */
	bool only_reads_journal; /* It never scans for changes. */

	/* Replay sets `now`, `go_to` and `player`. */
	int64_t now;
	/* Closes other views and seeks to an event. A seq of 0 only pauses. */
	void (*go_to)(void *player, int64_t seq);
	void *player;
	struct journal_event *unmasked; /* This caches the result of model_unmasked. */
	const char *verification;	/* The header shows this summary, unless it is NULL. */
	bool fails_verification;
};

/* Close the model even if this fails. */
int model_open(struct model *, struct app *, const struct session *, struct error *);
void model_close(struct model *);
void model_read_soon(struct model *);  /* Call it when the journal may have grown. */
void model_rescan_now(struct model *); /* Call it after changing the jail's files. */
/* Call it regularly. It rescans a stopped session that another's export has left behind. */
void model_poll_exports(struct model *);
/* Moves a replay to an event, and schedules a scan. */
void model_seek(struct model *, int64_t seq, int64_t time);
/* Sets whether scans also list commits and other work. */
void model_want_work(struct model *, bool);
const char *model_why_behind(const struct model *); /* Returns unescaped text, or NULL. */
int64_t model_now(const struct model *);
/* Returns whether the latest scan includes every change that the journal reports. */
bool model_is_current(const struct model *);
/* Returns the progress of the running scan, or NULL. */
const char *model_progress(const struct model *, char out[FORMAT_PROGRESS_MAX]);
/*
 * For a waiting prompt, returns its version with the secrets that the journal redacts. Otherwise
 * returns the event itself. The result is borrowed.
 */
const struct journal_event *model_unmasked(struct model *, const struct journal_event *);

/* These are the `free_data` of a dialog or an editor whose data is an event, or JSON. */
static inline void free_event(void *event)
{
	journal_event_free(event);
}

static inline void free_json(void *json)
{
	json_decref(json);
}

/* A task is slow work that the user requested. One runs at a time, on a worker thread. */
struct task {
	const struct task_ops *ops;
	struct model *model;
	uint64_t view_serial; /* This view was on top when the task started. */
	void *data;	      /* Its input and results. To keep them, `done` sets this to NULL. */
	int result;
	struct error error;
	char progress[FORMAT_PROGRESS_MAX];
};

struct task_ops {
	const char *title; /* For example, "Syncing". */
	/*
	 * Runs on the worker thread. Locks belong to an open file description, so the task gets a
	 * newly opened session, whose locks exclude those of the interface.
	 */
	int (*run)(struct task *, const struct session *, struct error *);
	void (*done)(struct task *); /* Runs after a success, unless we are closing. */
	void (*free_data)(void *);
};

/* Takes ownership of the data. If another task is running, it only shows a message. */
void task_start(struct model *, const struct task_ops *, void *data);
/* Returns whether the view that started the task is still on top, so that a dialog may open. */
bool task_has_focus(const struct task *);
/* Shows the result. Warnings get a dialog with this title, or else are added to the message. */
void task_report(const struct task *, enum look, const char *text, const char *title,
		 const struct strlist *warnings);
bool task_draw_progress(const struct model *, struct row_writer *); /* False if none runs. */

#endif
