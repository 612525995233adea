/* What the review screen writes to the workspace: exports, and their undoing. */
#ifndef TUI_SCREENS_REVIEW_EXPORT_H
#define TUI_SCREENS_REVIEW_EXPORT_H

#include "core/review/marks.h"
#include "tui/model/model.h"

struct exporter {
	struct model *model;
	struct marks marks;
};

void exporter_offer_apply(struct exporter *); /* Shows a summary, and applies on the user's word. */
void exporter_offer_undo(struct exporter *);

#endif
