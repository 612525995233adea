/* One item of the jail's other work, opened afresh to be read or exported. It draws nothing. */
#ifndef TUI_SCREENS_WORK_ITEM_H
#define TUI_SCREENS_WORK_ITEM_H

#include "core/review/work.h"
#include "tui/widgets/dialog.h"

/* What the user is shown of an item. Its texts are not escaped. */
struct work_reading {
	struct page page;	/* Every commit, and every file's flags and diff. */
	struct strlist summary; /* What an export would write, held files apart. */
	struct strlist held;
	struct digest digest; /* Of all that. */
};

struct work_order {
	enum work_kind kind;
	char *name;
	struct digest digest; /* Of the reading. If the item differs by now, nothing is written. */
	char *branch;	      /* The name to make. NULL for a directory beside the workspace. */
	bool skips_held;      /* Only for such a directory. */
};

/* Uses the order's kind and name. Always free the reading. */
int work_item_read(struct work_reading *, const struct session *, const struct work_order *,
		   struct error *);
/* Adds sentences for the user to `outcome`: first what was done, then any warnings. */
int work_item_export(struct strlist *outcome, const struct session *, const struct work_order *,
		     struct error *);
void work_reading_free(struct work_reading *);

#endif
