/* The main screen, which shows the assistant's terminal next to lists of its actions. */
#ifndef TUI_SCREENS_WORKBENCH_H
#define TUI_SCREENS_WORKBENCH_H

#include "core/ipc/messages.h"
#include "core/ipc/wire.h"
#include "core/store/session.h"
#include "tui/config/settings.h"
#include "tui/screens/presenter.h"

struct workbench_start {
	const struct settings *settings;
	const struct session *session;
	struct wire *wire; /* The workbench takes over this attached connection. */
	bool is_exec;	   /* `exec` started the command. */
	bool pipes;	   /* It has no terminal. */
	enum lesson_mode lesson;
};

/*
 * Fills `last` with the exit or end notice, which the caller frees, or with NOTICE_NONE if the user
 * left earlier. Sets `hung_up` if the terminal was lost. Returns 0, -1, or in a lesson
 * EXIT_RESTART.
 */
int workbench_run(const struct workbench_start *, struct ipc_notice *last, bool *hung_up,
		  struct error *);
/* Runs only the review screen, with the session's prompts if it is running. With
 * `compared_id`, it starts in the comparison with that session. */
int workbench_review(const struct settings *, const struct session *, bool only_new,
		     const char *compared_id, struct error *);

#endif
