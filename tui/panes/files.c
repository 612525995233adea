#include "core/review/flags.h"
#include "core/workspace/tree.h"
#include "tui/dialogs/details.h"
#include "tui/panes/pane.h"

/* A row's detail says whether its index is a change, one of the timeline's files, or a count. */
enum { ROW_CHANGE, ROW_TOUCHED, ROW_IGNORED, ROW_ELSEWHERE };

static const char *const fold_keys[] = { [ROW_IGNORED] = "ignored", [ROW_ELSEWHERE] = "elsewhere" };

static bool is_unfolded(const struct pane *pane, uint32_t kind)
{
	return pane->filter || table_has(&pane->unfolded, fold_keys[kind]);
}

static bool is_elsewhere(const struct touched_file *file)
{
	return !file->denied && (*file->path == '/' || tree_is_reserved(file->path));
}

static void add_changes(struct pane *pane, bool ignored)
{
	const struct review *review = pane->model->scan.review;

	for (size_t i = 0; review && i < review->count; i++) {
		const struct change *change = &review->changes[i];

		if (change->ignored == ignored && (change->hunk_count || !change->known) &&
		    pane_matches(pane, change->path))
			pane_add(pane, i, ROW_CHANGE, 0);
	}
}

/* The folded groups come first, because the pane scrolls to its end. */
static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;
	size_t elsewhere = 0;

	for (size_t i = 0; i < timeline->file_count; i++)
		elsewhere += is_elsewhere(timeline->files[i]);
	if (elsewhere && !pane->filter)
		pane_add(pane, elsewhere, ROW_ELSEWHERE, 0);
	for (size_t i = 0, count = is_unfolded(pane, ROW_ELSEWHERE) ? timeline->file_count : 0;
	     i < count; i++)
		if (is_elsewhere(timeline->files[i]) &&
		    pane_matches(pane, timeline->files[i]->path))
			pane_add(pane, i, ROW_TOUCHED, 0);
	if (pane->model->scan.ignored && !pane->filter)
		pane_add(pane, pane->model->scan.ignored, ROW_IGNORED, 0);
	if (is_unfolded(pane, ROW_IGNORED))
		add_changes(pane, true);
	add_changes(pane, false);
	for (size_t i = 0; i < timeline->file_count; i++)
		if (timeline->files[i]->denied && pane_matches(pane, timeline->files[i]->path))
			pane_add(pane, i, ROW_TOUCHED, 0);
}

static void draw_change(const struct pane *pane, struct row_writer *out,
			const struct change *change)
{
	const struct touched_file *touched =
		table_get(&pane->model->timeline.file_index, change->path);

	row_printf(out, format_status_look(change), "%c ", format_status(change));
	pane_draw_author(out, touched ? touched->author : NULL);
	if (change->removed)
		row_right(out, LOOK_REMOVED, 12, " -%zu", change->removed);
	if (change->added)
		row_right(out, LOOK_ADDED, 12, " +%zu", change->added);
	if (change->flags & (FLAGS_HELD | FLAG_CONFLICT))
		row_right(out, LOOK_DENIED, 12,
			  change->flags & FLAG_CONFLICT ? " conflict" : " held");
	row_path(out, change->ignored ? LOOK_FAINT : LOOK_TEXT, change->path);
}

static void draw_row(const struct pane *pane, struct row_writer *out, struct pane_row row)
{
	if (row.detail == ROW_CHANGE) {
		draw_change(pane, out, &pane->model->scan.review->changes[row.index]);
	} else if (row.detail == ROW_TOUCHED) {
		const struct touched_file *file = pane->model->timeline.files[row.index];

		row_printf(out, LOOK_DENIED, "%s ",
			   file->denied ? glyph(out->canvas, GLYPH_NO) : " ");
		pane_draw_author(out, file->author);
		row_right(out, file->denied ? LOOK_DENIED : LOOK_FAINT, 12, " %s",
			  file->denied ? "denied" : op_names[file->op]);
		row_path(out, file->denied ? LOOK_TEXT : LOOK_FAINT, file->path);
	} else {
		row_printf(out, LOOK_FAINT, "%s %u %s",
			   glyph(out->canvas,
				 is_unfolded(pane, row.detail) ? GLYPH_UNFOLDED : GLYPH_FOLDED),
			   row.index,
			   row.detail == ROW_IGNORED ? "ignored" : "in HOME, /tmp or .git");
	}
}

static void open_row(struct pane *pane, struct pane_row row)
{
	if (row.detail == ROW_CHANGE)
		details_change(pane->model, &pane->model->scan.review->changes[row.index]);
	else if (row.detail == ROW_TOUCHED)
		details_subject(pane->model, pane->model->timeline.files[row.index]->path);
	else
		pane_act(pane, ACT_FOLD);
}

static void fold(struct pane *pane, struct pane_row row)
{
	if (row.detail >= ROW_IGNORED)
		pane_toggle(pane, fold_keys[row.detail]);
}

const struct pane_ops files_pane = {
	"Files", "Nothing has changed yet.", false, collect, draw_row, open_row, fold
};
