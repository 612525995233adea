#include "core/event/command_line.h"
#include "tui/dialogs/details.h"
#include "tui/output/format.h"
#include "tui/panes/pane.h"

#define INDENT_MAX 12

/* A row's detail is its depth in the tree. */

static bool is_unfolded(const struct pane *pane, const struct execution *exec)
{
	return pane->unfolded.count && table_has(&pane->unfolded, NUMBER_KEY(exec->seq));
}

/* A denied or prompted command is listed even if its parent is folded. */
static void add_tree(struct pane *pane, const struct execution *exec, uint32_t depth, bool shown)
{
	bool unfolded = shown && is_unfolded(pane, exec);

	shown |= exec->asked || exec->state == EXECUTION_DENIED;
	if (shown)
		pane_add(pane, 0, depth, exec->seq);
	for (const struct execution *below = unfolded || exec->notable ? exec->first_below : NULL;
	     below; below = below->next)
		if (unfolded || below->notable)
			add_tree(pane, below, depth + shown, unfolded);
}

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;

	for (size_t i = 0; i < timeline->execution_count; i++) {
		const struct execution *exec = timeline->executions[i];

		if (pane->filter && pane_matches(pane, exec->line))
			pane_add(pane, 0, 0, exec->seq);
		else if (!pane->filter && !exec->above)
			add_tree(pane, exec, 0, true);
	}
}

static bool exited_badly(const struct execution *exec)
{
	return exec->state == EXECUTION_EXITED && exec->status &&
	       !(exec->is_sshd && exec->status == 255);
}

static void draw_outcome(const struct pane *pane, struct row_writer *out,
			 const struct execution *exec)
{
	char duration[16];

	if (exec->state == EXECUTION_DENIED) {
		row_right(out, LOOK_DENIED, 8, " denied");
		return;
	}
	row_right(out, LOOK_FAINT, 12, " %6s",
		  format_duration(duration, (exec->ended ? exec->ended : model_now(pane->model)) -
						    exec->started));
	if (exited_badly(exec))
		row_right(out, LOOK_WARNING, 12, " exit %d", exec->status);
}

/* `sh -c 'ls -l'` has a child, but unfolding it would show nothing new. */
static bool hides_something(const struct execution *exec)
{
	for (const struct execution *below = exec->first_below; below; below = below->first_below) {
		size_t mark = below->by_user ? strlen(USER_MARK) : 0;

		if (below->next ||
		    strncmp(exec->line, below->line, mark + strcspn(below->line + mark, " ")) != 0)
			return true;
	}
	return false;
}

static void draw_row(const struct pane *pane, struct row_writer *out, struct pane_row row)
{
	const struct execution *exec = timeline_execution(&pane->model->timeline, row.seq);
	bool failed = exec->state == EXECUTION_DENIED || exited_badly(exec);
	scoped_free char *folded = xasprintf(
		"  %s %u%s",
		glyph(out->canvas, is_unfolded(pane, exec) ? GLYPH_UNFOLDED : GLYPH_FOLDED),
		exec->descendants, exec->role == ROLE_ASSISTANT ? " housekeeping" : "");
	int reserved =
		hides_something(exec) ? text_columns(out->canvas, folded, strlen(folded)) : 0;

	pane_draw_time(pane, out, exec->started);
	out->x += 2 * (int)MIN(row.detail, INDENT_MAX);
	row_text(out,
		 failed				   ? LOOK_DENIED
		 : exec->state == EXECUTION_EXITED ? LOOK_ALLOWED
						   : LOOK_WAITING,
		 glyph(out->canvas, failed			      ? GLYPH_NO
				    : exec->state == EXECUTION_EXITED ? GLYPH_YES
				    : exec->state == EXECUTION_ACTIVE ? GLYPH_BUSY
								      : GLYPH_DOT));
	out->x++;
	draw_outcome(pane, out, exec);
	if (exec->by_approver)
		row_right(out, LOOK_FAINT, 24, " approver");
	if (notes_are_on(&pane->model->timeline, exec->seq))
		row_text(out, LOOK_WAITING, "noted ");
	out->right -= reserved;
	row_text(out, exec->housekeeping && !exec->notable ? LOOK_FAINT : LOOK_TEXT, exec->line);
	out->right += reserved;
	if (reserved)
		row_text(out, LOOK_FAINT, folded);
}

static void fold(struct pane *pane, struct pane_row row)
{
	pane_toggle(pane, NUMBER_KEY(row.seq));
}

const struct pane_ops commands_pane = {
	"Commands", "Nothing has run yet.", false, collect, draw_row, NULL, fold
};
