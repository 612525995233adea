/* Pages that show one thing uncut. */
#ifndef TUI_DIALOGS_DETAILS_H
#define TUI_DIALOGS_DETAILS_H

#include "tui/model/model.h"

void details_event(struct model *, int64_t seq);
void details_run(struct model *, const struct run *); /* With its hosts, and its own diff. */
void details_change(struct model *, const struct change *);
/* The latest events on a path or a host. The pointer is the timeline's own. */
void details_subject(struct model *, const char *subject);

void details_capabilities(struct model *); /* Granted against used, and the riskiest events. */

#endif
