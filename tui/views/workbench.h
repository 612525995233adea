/* The main screen: the assistant's terminal beside what it does. */
#ifndef TUI_VIEWS_WORKBENCH_H
#define TUI_VIEWS_WORKBENCH_H

#include "core/session/wire.h"
#include "core/store/session.h"
#include "tui/settings.h"
#include "tui/terminal/screen.h"

struct workbench_start {
	const struct settings *settings;
	const struct session *session;
	struct wire *wire; /* Attached to a command, and taken over. */
	bool guest;	   /* That command came by `exec`. */
	bool pipes;	   /* It has no terminal. */
};

struct winsize workbench_pane_size(void); /* What a command gets in this terminal. */
/*
 * *end is the notice of the command's end, or NULL if the user left before it. Its `hung_up` is set
 * if the terminal was lost.
 */
int workbench_run(const struct workbench_start *, json_t **end, struct error *);
/* The review screen alone, with the session's prompts if it is running. */
int workbench_review(const struct settings *, const struct session *, struct error *);

#endif
