/* Slow work that the user has asked for, off the interface's thread. One runs at a time. */
#ifndef TUI_MODEL_TASK_H
#define TUI_MODEL_TASK_H

#include "tui/model/model.h"

/* The first member of an allocation that holds the work's input and results. */
struct task {
	const struct task_ops *ops;
	struct model *model;
	uint64_t view_serial; /* The serial of the view that was on top. */
	int result;
	struct error error;
	struct shared_progress progress;
};

struct task_ops {
	const char *title; /* "Syncing". */
	/*
	 * On another thread. Locks belong to an open file description, so it gets a session of its
	 * own, whose locks exclude those of the interface.
	 */
	int (*run)(struct task *, const struct session *, struct error *);
	void (*done)(struct task *);	/* After a success, unless the interface is closing. */
	void (*release)(struct task *); /* What it holds, and not the task itself. */
};

/* Takes the task. If another runs, it says so and drops this one. */
void task_start(struct model *, struct task *, const struct task_ops *);
/* Whether the screen that asked still has the keys, so that a dialog would not steal any. */
bool task_has_focus(const struct task *);
/* Shows the result. Warnings get a dialog with this title, or else are added to the message. */
void task_report(const struct task *, enum look, const char *text, const char *title,
		 const struct strlist *warnings);
bool task_draw_progress(const struct model *, struct row_writer *); /* False if none runs. */

#endif
