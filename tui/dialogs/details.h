/* Dialogs that show an event, a command, a change or a host in full. */
#ifndef TUI_DIALOGS_DETAILS_H
#define TUI_DIALOGS_DETAILS_H

#include "tui/model/model.h"

void details_event(struct model *, int64_t seq);
void details_run(struct model *, const struct execution *); /* Includes its hosts and its diff. */
void details_change(struct model *, const struct change *);
/* Lists the latest events on a path or a host. `subject` must be the timeline's own pointer. */
void details_subject(struct model *, const char *subject);

void details_capabilities(struct model *); /* Compares grants with use, and lists risks. */

#endif
