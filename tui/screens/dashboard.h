/* The screen that shows every session live, and from which the user starts and manages them. */
#ifndef TUI_SCREENS_DASHBOARD_H
#define TUI_SCREENS_DASHBOARD_H

#include "tui/config/settings.h"
#include "tui/model/session_jobs.h"

/* What the dashboard keeps while the user visits other screens. Start with a zeroed struct. */
struct dashboard_memory {
	char selected[SESSION_ID_LENGTH + 1];
	char *filter; /* Or NULL. */
	struct session_jobs jobs;
	struct error failure; /* Why the last visit failed, unless the message is empty. */
	bool is_unexpected;   /* The user may still be typing to the last screen. */
};

/* Returns when the user quits, or has chosen a route. */
int dashboard_run(const struct settings *, const char *workspace, struct dashboard_memory *,
		  struct error *);
void dashboard_memory_free(struct dashboard_memory *); /* Waits for the jobs, and reports them. */

#endif
