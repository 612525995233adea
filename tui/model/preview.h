/*
 * Follows the end of a session's recording, and keeps a picture of its terminal. It only reads the
 * file, and on a thread of its own, so it neither disturbs the session nor waits for it.
 */
#ifndef TUI_MODEL_PREVIEW_H
#define TUI_MODEL_PREVIEW_H

#include "tui/model/sessions.h"
#include "tui/terminal/grid.h"
#include "tui/widgets/app.h"

struct picture_cell {
	wchar_t cluster[CLUSTER_MAX + 1];
	struct style style;
};

struct picture {
	struct picture_cell *cells; /* Row by row. */
	int columns, rows;	    /* The blank rows at the end are left out. */
	int cursor_row;
};

struct preview;

int preview_new(struct preview **out, struct app *, struct error *);
/* Reads what is new, and redraws if there was any. Call it regularly. The session may be NULL. */
void preview_follow(struct preview *, const struct live_session *);
/* Returns NULL until that session's recording has been read. */
const struct picture *preview_picture(const struct preview *, const struct session *);
void preview_free(struct preview *); /* Accepts NULL. */

#endif
