#include "core/event/tool_calls.h"
#include "core/workspace/tree.h"
#include "tui/dialogs/details.h"
#include "tui/panes/pane.h"

#define EVERYTHING "everything"

/* A row's index is that of a moment. */

static bool is_routine(const struct moment *moment)
{
	if (moment->denied || moment->asked)
		return false;
	if (moment->kind == MOMENT_REMARK)
		return moment->is_routine;
	if (moment->kind == MOMENT_EXEC && moment->exec)
		return moment->exec->above != NULL;
	if (moment->kind == MOMENT_WRITE)
		return *moment->subject == '/' || moment->op == OP_MKDIR || moment->op == OP_READ ||
		       tree_is_reserved(moment->subject);
	return false;
}

static bool repeats(const struct pane *pane, const struct moment *moment)
{
	const struct moment *last =
		pane->count ? &pane->model->timeline.moments[pane->rows[pane->count - 1].index]
			    : NULL;

	return last && last->subject == moment->subject && last->denied == moment->denied &&
	       last->exec == moment->exec;
}

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;
	bool everything = pane->filter || table_has(&pane->unfolded, EVERYTHING);

	for (; pane->seen < timeline->moment_count; pane->seen++) {
		const struct moment *moment = &timeline->moments[pane->seen];
		bool by_author = pane->filter && execution_author(moment->exec) &&
				 strcasestr(execution_author(moment->exec)->line, pane->filter);

		if ((pane_matches(pane, moment->subject) || by_author) &&
		    (everything || !(is_routine(moment) || repeats(pane, moment))))
			pane_add(pane, pane->seen, 0, moment->seq);
	}
}

static void draw_row(const struct pane *pane, struct row_writer *out, struct pane_row row)
{
	const struct moment *moment = &pane->model->timeline.moments[row.index];

	pane_draw_time(pane, out, moment->time);
	if (notes_are_on(&pane->model->timeline, moment->seq))
		row_right(out, LOOK_WAITING, 8, " noted");
	if (moment->kind == MOMENT_REMARK) {
		row_text(out, moment->type == EVENT_ALERT ? LOOK_DENIED : LOOK_FAINT,
			 moment->subject);
		return;
	}
	row_printf(out, LOOK_HUNK, "%-8s",
		   moment->kind == MOMENT_HTTP	  ? "http"
		   : moment->kind == MOMENT_SIGN  ? "ssh"
		   : moment->kind == MOMENT_MCP	  ? "mcp"
		   : moment->kind == MOMENT_EXEC  ? "run"
		   : moment->kind == MOMENT_WRITE ? op_names[moment->op]
						  : "connect");
	if (moment->kind == MOMENT_MCP)
		pane_draw_call(pane, out, tool_call_find(&pane->model->timeline, moment->seq));
	else if (moment->denied || moment->asked)
		row_right(out, moment->denied ? LOOK_DENIED : LOOK_ALLOWED, 8,
			  moment->denied ? " denied" : " allowed");
	else if (moment->kind != MOMENT_EXEC)
		pane_draw_author(out, moment->exec);
	else if (moment->exec->state == EXECUTION_EXITED && moment->exec->status)
		row_right(out, LOOK_WARNING, 12, " exit %d", moment->exec->status);
	if (moment->by_approver)
		row_right(out, LOOK_FAINT, 16, " approver");
	(moment->kind == MOMENT_EXEC || moment->kind == MOMENT_HTTP || moment->kind == MOMENT_MCP
		 ? row_text
		 : row_path)(out, is_routine(moment) ? LOOK_FAINT : LOOK_TEXT, moment->subject);
}

static void fold(struct pane *pane, struct pane_row row UNUSED)
{
	pane_toggle(pane, EVERYTHING);
}

const struct pane_ops timeline_pane = {
	"Timeline", "Nothing has happened yet.", true, collect, draw_row, NULL, fold
};
