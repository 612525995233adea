/* The keys that paste the clipboard's image to the assistant. The clipboard is read in a task. */
#ifndef TUI_PANES_IMAGE_KEY_H
#define TUI_PANES_IMAGE_KEY_H

#include "tui/panes/pane_group.h"

void image_key_paste(struct pane_group *);
/* Takes Ctrl-V if an assistant would get it, and passes it on later if there is no image. */
bool image_key_input(struct pane_group *, const struct input *);

#endif
