/* What the review screen writes: exports and their undoing, edits, and resolved conflicts. */
#ifndef TUI_VIEWS_REVIEW_EXPORT_H
#define TUI_VIEWS_REVIEW_EXPORT_H

#include "core/review/marks.h"
#include "tui/model.h"

struct exporter {
	struct model *model;
	struct marks marks;
};

void exporter_offer_apply(struct exporter *); /* Shows a summary, and applies on the user's word. */
void exporter_offer_undo(struct exporter *);
void exporter_offer_resolution(struct exporter *, const struct change *);
void exporter_edit(struct exporter *, const struct change *, size_t line); /* The change is open. */

#endif
