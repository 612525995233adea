/* A live list beside the assistant. Each kind says what its rows are, and how they look. */
#ifndef TUI_PANES_PANE_H
#define TUI_PANES_PANE_H

#include "core/util/table.h"
#include "tui/model/model.h"
#include "tui/widgets/list.h"

/* What the two numbers mean is up to the kind of pane. */
struct pane_row {
	uint32_t index, detail;
};

struct pane {
	const struct pane_ops *ops;
	struct model *model;
	struct rect box;
	struct list list;
	struct pane_row *rows;
	size_t count, total; /* The total is what there would be to match, without the filter. */
	size_t seen; /* For a kind that only appends: how much of its source it has been through. */
	char *filter;
	struct table unfolded;
	uint64_t rescan_serial, rewinds;
	int64_t collected_seq, not_before_ms;
};

struct pane_ops {
	const char *title, *empty;
	bool appends; /* Rows are kept between collections. */
	void (*collect)(struct pane *);
	void (*draw_row)(const struct pane *, struct row_writer *, struct pane_row);
	void (*open)(struct pane *, struct pane_row);
	void (*fold)(struct pane *, struct pane_row);		/* Or NULL. */
	int64_t (*event)(const struct pane *, struct pane_row); /* The one behind a row. Or NULL. */
};

extern const struct pane_ops commands_pane, files_pane, network_pane, timeline_pane, alerts_pane,
	conversation_pane;

void pane_init(struct pane *, const struct pane_ops *, struct model *);
void pane_draw(struct pane *, int number, bool focused);
void pane_act(struct pane *, enum act);
int64_t pane_event(struct pane *); /* The one under the cursor, or 0. */
void pane_mouse(struct pane *, const struct input *);
void pane_free(struct pane *);

/* For the kinds. */
void pane_add(struct pane *, size_t index, uint32_t detail);
bool pane_matches(struct pane *, const char *text); /* Counts it towards the total. */
void pane_toggle(struct pane *, const char *key);   /* In `unfolded`. */
void pane_draw_time(const struct pane *, struct row_writer *, int64_t time);
void pane_draw_author(struct row_writer *, const struct run *);

#endif
