/* The workbench's keys that lead to the dashboard, and to the next session that needs the user. */
#ifndef TUI_SCREENS_SWITCHER_H
#define TUI_SCREENS_SWITCHER_H

#include "tui/model/sessions.h"
#include "tui/panes/pane_group.h"

/* In both, `sessions` may be NULL. The first updates what the header says about the others. */
void switcher_count(struct pane_group *, const struct sessions *);
/* Takes ACT_DASHBOARD or ACT_NEXT_SESSION. */
void switcher_act(const struct pane_group *, const struct sessions *, enum act);

#endif
