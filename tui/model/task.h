/* Runs slow work that the user requested on a worker thread, one task at a time. */
#ifndef TUI_MODEL_TASK_H
#define TUI_MODEL_TASK_H

#include "tui/model/model.h"

/* A caller embeds this as the first member of a struct with the task's input and results. */
struct task {
	const struct task_ops *ops;
	struct model *model;
	uint64_t view_serial; /* This view was on top when the task started. */
	int result;
	struct error error;
	struct shared_progress progress;
};

struct task_ops {
	const char *title; /* For example, "Syncing". */
	/*
	 * Runs on the worker thread. Locks belong to an open file description, so the task gets a
	 * newly opened session, whose locks exclude those of the interface.
	 */
	int (*run)(struct task *, const struct session *, struct error *);
	void (*done)(struct task *);	/* Runs after a success, unless we are closing. */
	void (*release)(struct task *); /* Frees the members, but not the task itself. */
};

/* Takes ownership of the task. If another is running, shows a message and frees this one. */
void task_start(struct model *, struct task *, const struct task_ops *);
/* Returns whether the view that started the task is still on top, so that a dialog may open. */
bool task_has_focus(const struct task *);
/* Shows the result. Warnings get a dialog with this title, or else are added to the message. */
void task_report(const struct task *, enum look, const char *text, const char *title,
		 const struct strlist *warnings);
bool task_draw_progress(const struct model *, struct row_writer *); /* False if none runs. */

#endif
