/*
 * Moves between the dashboard and the screens of sessions, in one process and without leaving the
 * terminal's alternate screen. Each visit to a session runs the subcommand that the route names.
 */
#ifndef TUI_CLI_TOUR_H
#define TUI_CLI_TOUR_H

#include "tui/cli/command.h"

/* The session of the `run`, `resume` or `attach` that the user typed, and has switched away from.
 */
struct tour_origin {
	const char *id;
	bool has_ended; /* It ended during a visit, which gave this exit status. */
	int status;
	bool was_last; /* The tour ended with a visit to it. */
};

/* Follows the route, or else opens the dashboard, until the user leaves. `origin` may be NULL. */
int tour_run(struct invocation *, struct tour_origin *, struct error *);
bool tour_is_running(void);
/* Outside a tour, these do nothing. */
void tour_note_session(const char *id); /* The dashboard is to select it. */
void tour_note_end(const char *id, int status);
void tour_adopt(pid_t supervisor); /* The tour reaps it after it has exited. */

#endif
