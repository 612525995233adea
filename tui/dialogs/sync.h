/* Runs a sync from the interface, and shows that a session is behind or has conflicts. */
#ifndef TUI_DIALOGS_SYNC_H
#define TUI_DIALOGS_SYNC_H

#include "tui/model/model.h"

/* Syncs in the background. If the last sync met conflicts, it lists those and asks first. */
void sync_offer(struct model *);
bool sync_needs_attention(const struct model *);
/*
 * Draws "behind: REASON" or the number of conflicts, with the keys of the action if there is one.
 */
void sync_draw_state(const struct model *, struct row_writer *, enum act);

#endif
