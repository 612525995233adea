/* Lists from which the user changes a session. */
#ifndef TUI_SCREENS_MENUS_H
#define TUI_SCREENS_MENUS_H

#include "tui/model.h"

void menu_of_checkpoints(struct model *);
void menu_of_rules(struct model *);
void menu_of_ports(struct model *);
void menu_offer_port(struct model *, int port); /* Says how to publish it. */

#endif
