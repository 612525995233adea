/* Menus that rewind and sync a session, revoke its rules and publish its ports. */
#ifndef TUI_DIALOGS_MENUS_H
#define TUI_DIALOGS_MENUS_H

#include "tui/model/model.h"

void menu_checkpoints(struct model *);
void menu_rules(struct model *);
void menu_ports(struct model *);
void menu_offer_port(struct model *, int port); /* Says how to publish it. */

/* Syncs in the background. If the last sync met conflicts, it lists those and asks first. */
void sync_offer(struct model *);
bool sync_needs_attention(const struct model *);
/* Draws "behind: REASON" or the number of conflicts, and the keys of the action, if it has any. */
void sync_draw_state(const struct model *, struct row_writer *, enum act);

#endif
