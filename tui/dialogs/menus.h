/* Menus that rewind a session, revoke its rules and publish its ports. */
#ifndef TUI_DIALOGS_MENUS_H
#define TUI_DIALOGS_MENUS_H

#include "tui/model/model.h"

void menu_checkpoints(struct model *);
void menu_rules(struct model *);
void menu_ports(struct model *);
void menu_offer_port(struct model *, int port); /* Says how to publish it. */

#endif
