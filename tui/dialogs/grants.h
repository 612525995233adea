/* The menu that lists a session's offers and grants, and takes a grant that the user types. */
#ifndef TUI_DIALOGS_GRANTS_H
#define TUI_DIALOGS_GRANTS_H

#include "tui/model/model.h"

void menu_grants(struct model *);
/* Shows an offer in the footer, with the key of the menu. It does not take the keyboard. */
void menu_tell_offer(struct model *, const struct moment *offer);

#endif
