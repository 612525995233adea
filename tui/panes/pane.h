/* A live list next to the assistant. Each kind of pane collects and draws its own rows. */
#ifndef TUI_PANES_PANE_H
#define TUI_PANES_PANE_H

#include "core/util/table.h"
#include "tui/model/model.h"
#include "tui/widgets/list.h"

struct pane_row {
	uint32_t index, detail; /* What these mean is up to the kind of pane. */
	uint32_t seq;		/* The event that the row stands for, or 0. */
};

struct pane {
	const struct pane_ops *ops;
	struct model *model;
	struct rect box;
	struct list list;
	struct pane_row *rows;
	size_t count, total; /* The total is the count without the filter. */
	size_t seen;	     /* A pane that only appends has processed this many items. */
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
	void (*open)(struct pane *, struct pane_row); /* NULL shows the details of its event. */
	void (*fold)(struct pane *, struct pane_row); /* Or NULL. */
};

extern const struct pane_ops commands_pane, files_pane, network_pane, timeline_pane, alerts_pane,
	conversation_pane;

void pane_draw(struct pane *, int number, bool focused);
void pane_act(struct pane *, enum act);
int64_t pane_event(struct pane *); /* Returns the seq under the cursor, or 0. */
void pane_mouse(struct pane *, const struct input *);
void pane_free(struct pane *);

/* These helpers are for implementations of pane_ops. */
void pane_add(struct pane *, size_t index, uint32_t detail, int64_t seq);
bool pane_matches(struct pane *, const char *text); /* Also counts the text in `total`. */
void pane_toggle(struct pane *, const char *key);   /* Adds or removes a key in `unfolded`. */
void pane_draw_time(const struct pane *, struct row_writer *, int64_t time);
void pane_draw_author(struct row_writer *, const struct execution *);
/* At the right edge, how long an MCP request took, or what became of it. */
void pane_draw_call(const struct pane *, struct row_writer *, const struct tool_call *);

#endif
