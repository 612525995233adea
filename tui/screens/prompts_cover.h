/* The prompt bar for a screen that is attached to no session, such as the dashboard or a replay. */
#ifndef TUI_SCREENS_PROMPTS_COVER_H
#define TUI_SCREENS_PROMPTS_COVER_H

#include "tui/widgets/app.h"

/* Shows every session's prompts, and answers them after the prefix, until the app is closed. */
void prompts_cover(struct app *);

#endif
