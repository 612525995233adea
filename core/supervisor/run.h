/*
 * The state machine of one run of a session. It decides what each input does to the jail, and
 * leaves doing it to a callback, so it performs no I/O.
 */
#ifndef CORE_SUPERVISOR_RUN_H
#define CORE_SUPERVISOR_RUN_H

#include <stdbool.h>

enum run_state {
	RUN_STARTING,
	RUN_RUNNING,
	RUN_PAUSED_BY_USER,
	RUN_PAUSED_BY_ALERT,
	RUN_STOPPING, /* The processes were asked to exit, or the first command has exited. */
	RUN_HALTED,   /* The jail was killed without warning, and every action is denied. */
	RUN_ENDED,    /* No process is left in the jail. */
};

enum run_input {
	RUN_ON_START,
	RUN_ON_PAUSE,
	RUN_ON_UNPAUSE,
	RUN_ON_STOP,
	RUN_ON_TIMEOUT,
	RUN_ON_ALERT_PAUSE,
	RUN_ON_ALERT_STOP,
	RUN_ON_FAILURE, /* The journal cannot be written, or the jail keeps filling the disk. */
	RUN_ON_COMMAND_EXIT,
	RUN_ON_JAIL_EXIT,
};

enum run_effect {
	RUN_DO_NOTHING,
	RUN_DO_FREEZE,
	RUN_DO_THAW,
	RUN_DO_HOLD,	  /* The number of holds has changed. */
	RUN_DO_TERMINATE, /* Ask the processes to exit, and kill them after a grace period. */
	RUN_DO_KILL,
};

/* Why the run ended early. A later value replaces an earlier one. */
enum run_cause { RUN_CAUSE_NONE, RUN_CAUSE_ALERT, RUN_CAUSE_TIMEOUT };

/* Initialise `apply` and `context`, and leave the rest zero. Only these functions change it. */
struct run {
	void (*apply)(void *context, enum run_effect); /* Called after the state has changed. */
	void *context;
	enum run_state state;
	enum run_cause cause;
	unsigned int
		holds;	 /* Each keeps the jail frozen while a fork copies it. That is no pause. */
	bool was_halted; /* It stays set in RUN_ENDED, when the gateway may still have requests. */
};

/* Ignores an input that the current state does not accept. */
void run_handle(struct run *, enum run_input);
bool run_accepts(const struct run *, enum run_input);
bool run_is_paused(const struct run *);
void run_hold(struct run *, bool holds); /* Adds a hold, or removes one. */
bool run_is_frozen(const struct run *);

#endif
