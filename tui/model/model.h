/* What the views show of a session, kept up to date: its timeline, and its changes on disk. */
#ifndef TUI_MODEL_MODEL_H
#define TUI_MODEL_MODEL_H

#include <pthread.h>

#include "core/event/timeline.h"
#include "core/review/review.h"
#include "core/util/worker.h"
#include "tui/output/format.h"
#include "tui/widgets/app.h"

struct shared_progress {
	pthread_mutex_t lock;
	char text[FORMAT_PROGRESS_MAX];
};

/* A progress_fn, whose context is the struct. */
void shared_progress_set(void *context, const char *what, uint64_t done, uint64_t total);
/* NULL until something has been reported. */
const char *shared_progress_get(struct shared_progress *, char out[FORMAT_PROGRESS_MAX]);

/* An item of the jail's other work, such as commits or a stash, as the screens list it. */
struct listed_work {
	enum work_kind kind;
	char *name, *phrase, *line;
	bool is_exportable;
};

/* The session's changes at one moment. All but the ignored ones have been inspected. */
struct change_scan {
	struct review *review;	       /* NULL until the first is done. */
	uint64_t serial, disk_changes; /* The latter is the timeline's, from when it began. */
	size_t files, ignored, added, removed;

	/* These cost runs of git, so they are found only while the model wants them. */
	bool includes_work;
	struct listed_work *work;
	size_t work_count;
	bool is_stopped; /* No jail ran, so the journal may not know that it is behind. */
	char *behind;	 /* Why it then was, or NULL. */
};

struct model {
	struct app *app;
	const struct session *session;
	struct timeline timeline;
	struct journal_reader reader;
	bool caught_up, broken; /* With the journal. */
	struct change_scan scan;
	struct rescan_job *job;
	int64_t not_before_ms;
	struct workers *worker;
	struct event *read_timer, *rescan_timer;
	bool wants_work, is_closing;
	struct task *task; /* Under way, or NULL. */
	struct workers *task_worker;
	struct strlist unseen_conflicts; /* Of a sync that ended while the user was elsewhere. */

	/* In a replay alone. */
	int64_t now;
	void (*go_to)(void *player, int64_t seq); /* Closes other views. For 0, it only pauses. */
	void *player;
	struct journal_event *unmasked; /* The latest prompt whose real arguments were asked for. */
	const char *verification;	/* Its summary, once that is known and worth showing. */
	bool fails_verification;
};

/* Always close it. */
int model_open(struct model *, struct app *, const struct session *, struct error *);
void model_close(struct model *);
void model_read_soon(struct model *);			    /* The journal may have grown. */
void model_rescan_now(struct model *);			    /* The user has changed something. */
void model_seek(struct model *, int64_t seq, int64_t time); /* The survey follows later. */
void model_want_work(struct model *, bool);	    /* Whether surveys list the other work too. */
const char *model_why_behind(const struct model *); /* Not escaped. NULL if it is not. */
int64_t model_now(const struct model *);
/* Whether the survey has all that the journal tells of. */
bool model_is_current(const struct model *);
/* Of the survey under way, or NULL. */
const char *model_progress(const struct model *, char out[FORMAT_PROGRESS_MAX]);
/* A prompt that still waits, with the secrets that the journal lacks, or else the event. Borrowed.
 */
const struct journal_event *model_unmasked(struct model *, const struct journal_event *);

#endif
