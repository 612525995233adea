/*
 * The stage of a run in which the profiles' set-up commands run. When they have succeeded, their
 * result is saved, and only then does the first command start.
 */
#ifndef CORE_SUPERVISOR_SETUP_RUN_H
#define CORE_SUPERVISOR_SETUP_RUN_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/run.h"
#include "core/supervisor/workspace_helper.h"

/* A zeroed struct has no command to run. */
struct setup_run {
	struct strlist commands;
	bool is_running;
	char *failure; /* For the user, once a command has failed. */

	/* Set these before setup_run_begin(). */
	struct event_base *loop;
	struct sandbox *sandbox;
	struct recorder *recorder;
	const struct run *run;

	int saver; /* The channel to the process of setup_saver.h. */
	struct event *saver_watch;
};

/* Call this once HOME is populated, and before the loop runs. */
int setup_run_begin(struct setup_run *, struct workspace_helper *, struct error *);
/* For the sandbox's `setup_ended` hook. */
void setup_run_end(struct setup_run *, size_t step, int status);

#endif
