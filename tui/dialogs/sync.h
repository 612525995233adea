/* The sync key, and what the screens say of a session that is behind or has conflicts. */
#ifndef TUI_DIALOGS_SYNC_H
#define TUI_DIALOGS_SYNC_H

#include "tui/model/model.h"

/* Syncs in the background. If the last sync met conflicts, it lists those and asks first. */
void sync_offer(struct model *);
bool sync_needs_attention(const struct model *);
/* "behind: REASON", or the number of conflicts, with the keys of that action unless it is 0. */
void sync_draw_state(const struct model *, struct row_writer *, enum act);

#endif
