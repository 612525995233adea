/* Plays a finished session back in the workbench's panes. */
#ifndef TUI_SCREENS_REPLAY_H
#define TUI_SCREENS_REPLAY_H

#include "core/store/session.h"
#include "tui/config/settings.h"

/* It starts paused at that event, or for 0 plays from the start. */
int replay_run(const struct settings *, const struct session *, int64_t seq, struct error *);

#endif
