#include "tui/dialogs/details.h"
#include "tui/output/format.h"
#include "tui/panes/pane.h"

#define INDENT_MAX 12

/* A row's detail is its depth in the tree. */

static bool is_unfolded(const struct pane *pane, const struct execution *run)
{
	return pane->unfolded.count && table_has(&pane->unfolded, NUMBER_KEY(run->seq));
}

/* A denied or prompted command is listed even if its parent is folded. */
static void add_tree(struct pane *pane, const struct execution *run, uint32_t depth, bool shown)
{
	bool unfolded = shown && is_unfolded(pane, run);

	shown |= run->asked || run->state == EXECUTION_DENIED;
	if (shown)
		pane_add(pane, 0, depth, run->seq);
	for (const struct execution *below = unfolded || run->notable ? run->first_below : NULL;
	     below; below = below->next)
		if (unfolded || below->notable)
			add_tree(pane, below, depth + shown, unfolded);
}

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;

	for (size_t i = 0; i < timeline->execution_count; i++) {
		const struct execution *run = timeline->executions[i];

		if (pane->filter && pane_matches(pane, run->line))
			pane_add(pane, 0, 0, run->seq);
		else if (!pane->filter && !run->above)
			add_tree(pane, run, 0, true);
	}
}

static void draw_outcome(const struct pane *pane, struct row_writer *out,
			 const struct execution *run)
{
	char duration[16];

	if (run->state == EXECUTION_DENIED) {
		row_right(out, LOOK_DENIED, 8, " denied");
		return;
	}
	row_right(out, LOOK_FAINT, 12, " %6s",
		  format_duration(duration, (run->ended ? run->ended : model_now(pane->model)) -
						    run->started));
	if (run->state == EXECUTION_EXITED && run->status)
		row_right(out, LOOK_WARNING, 12, " exit %d", run->status);
}

/* `sh -c 'ls -l'` has a child, but unfolding it would show nothing new. */
static bool hides_something(const struct execution *run)
{
	for (const struct execution *below = run->first_below; below; below = below->first_below)
		if (below->next || strncmp(run->line, below->line, strcspn(below->line, " ")) != 0)
			return true;
	return false;
}

static void draw_row(const struct pane *pane, struct row_writer *out, struct pane_row row)
{
	const struct execution *run = timeline_execution(&pane->model->timeline, row.seq);
	bool failed =
		run->state == EXECUTION_DENIED || (run->state == EXECUTION_EXITED && run->status);
	scoped_free char *folded = xasprintf(
		"  %s %u%s",
		glyph(out->canvas, is_unfolded(pane, run) ? GLYPH_UNFOLDED : GLYPH_FOLDED),
		run->descendants, run->role == ROLE_ASSISTANT ? " housekeeping" : "");
	int reserved = hides_something(run) ? text_columns(out->canvas, folded, strlen(folded)) : 0;

	pane_draw_time(pane, out, run->started);
	out->x += 2 * (int)MIN(row.detail, INDENT_MAX);
	row_text(out,
		 failed				  ? LOOK_DENIED
		 : run->state == EXECUTION_EXITED ? LOOK_ALLOWED
						  : LOOK_WAITING,
		 glyph(out->canvas, failed			     ? GLYPH_NO
				    : run->state == EXECUTION_EXITED ? GLYPH_YES
				    : run->state == EXECUTION_ACTIVE ? GLYPH_BUSY
								     : GLYPH_DOT));
	out->x++;
	draw_outcome(pane, out, run);
	if (notes_are_on(&pane->model->timeline, run->seq))
		row_text(out, LOOK_WAITING, "noted ");
	out->right -= reserved;
	row_text(out, run->housekeeping && !run->notable ? LOOK_FAINT : LOOK_TEXT, run->line);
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
