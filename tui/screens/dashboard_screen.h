/* The state that the dashboard's files share. */
#ifndef TUI_SCREENS_DASHBOARD_SCREEN_H
#define TUI_SCREENS_DASHBOARD_SCREEN_H

#include "tui/model/preview.h"
#include "tui/model/sessions.h"
#include "tui/screens/dashboard.h"
#include "tui/widgets/list.h"

struct dashboard {
	struct ui_view view;
	const char *workspace;
	struct dashboard_memory *memory;
	struct sessions *sessions;
	struct preview *preview;
	struct event *tick;

	/* The sessions that pass the filter. They are collected again before each use. */
	const struct live_session **rows;
	struct list list;
	struct rect list_box;
	struct table seen_running; /* These keep their place when they end. */

	char compared[SESSION_ID_LENGTH + 1]; /* The first of two sessions to compare, or "". */
	struct overlap_flags overlaps;
	char *overlaps_basis; /* Describes the changes that the flags were last requested for. */
	int64_t overlaps_due_ms;
};

static inline const struct live_session *dashboard_selected(const struct dashboard *self)
{
	return self->list.count ? self->rows[self->list.cursor] : NULL;
}

static inline const char *dashboard_label(const struct live_session *live)
{
	return live->session->name ?: live->session->id;
}

/* dashboard_draw.c draws the screen. */
const char *dashboard_state(const struct live_session *);
void dashboard_draw(struct dashboard *, struct rect area);
void dashboard_footer(struct ui_view *, struct row_writer *);
void dashboard_status(struct ui_view *, struct row_writer *);

/* dashboard_actions.c carries out the keys that concern a session. */
void dashboard_act_on(struct dashboard *, const struct live_session *, enum act);
void dashboard_report_job(struct dashboard *, const struct session_job *);

#endif
