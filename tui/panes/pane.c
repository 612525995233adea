#include "tui/panes/pane.h"

#include "core/util/clock.h"
#include "tui/dialogs/details.h"
#include "tui/dialogs/mcp_details.h"
#include "tui/widgets/editor.h"

#define BACKOFF_FACTOR 10
#define AUTHOR_WIDTH 10
#define TIMES_FROM_WIDTH 50

void pane_add(struct pane *pane, size_t index, uint32_t detail, int64_t seq)
{
	*array_push(pane->rows, pane->count) =
		(struct pane_row){ (uint32_t)index, detail, (uint32_t)seq };
}

bool pane_matches(struct pane *pane, const char *text)
{
	pane->total++;
	return !pane->filter || strcasestr(text, pane->filter);
}

static void collect(struct pane *pane, bool afresh)
{
	int64_t started_ms = clock_steady_ms();

	if (afresh || !pane->ops->appends) {
		free(pane->rows);
		pane->rows = NULL;
		pane->count = pane->total = pane->seen = 0;
	}
	pane->ops->collect(pane);
	pane->collected_seq = pane->model->timeline.seq;
	pane->rescan_serial = pane->model->scan.serial;
	pane->rewinds = pane->model->timeline.rewinds;
	pane->not_before_ms = started_ms + BACKOFF_FACTOR * (clock_steady_ms() - started_ms);
	list_fit(&pane->list, pane->count, pane->list.height);
}

/* Rows may lag behind a flood of events, but must be rebuilt before they point at freed data. */
static void refresh(struct pane *pane)
{
	if (pane->rewinds != pane->model->timeline.rewinds)
		collect(pane, true);
	else if (pane->rescan_serial != pane->model->scan.serial ||
		 (pane->collected_seq != pane->model->timeline.seq &&
		  (pane->model->now || clock_steady_ms() >= pane->not_before_ms)))
		collect(pane, false);
}

void pane_toggle(struct pane *pane, const char *key)
{
	if (!table_remove(&pane->unfolded, key))
		table_put(&pane->unfolded, key, pane);
}

static int row_height(const struct pane *pane)
{
	return pane->model->app->canvas.theme.roomy && pane->box.height > 8 ? 2 : 1;
}

void pane_draw(struct pane *pane, int number, bool focused)
{
	const struct canvas *canvas = &pane->model->app->canvas;
	scoped_free char *name = xasprintf("%d %s", number, pane->ops->title);
	struct row_writer title;
	struct rect inside = frame_draw(canvas, pane->box, name, focused, &title);
	int step = row_height(pane);

	refresh(pane);
	list_fit(&pane->list, pane->count, (inside.height + step - 1) / step);
	if (pane->filter)
		row_printf(&title, LOOK_WARNING, " /%s  %zu of %zu ", pane->filter, pane->count,
			   pane->total);
	if (pane->count > (size_t)pane->list.height)
		row_right(&title, LOOK_FAINT, 0, " %zu/%zu ", pane->list.cursor + 1, pane->count);
	if (!pane->count) {
		struct row_writer out = row_start(canvas, inside, 0, LOOK_TEXT);

		row_printf(&out, LOOK_FAINT, " %s",
			   pane->filter ? "Nothing matches." : pane->ops->empty);
	}
	for (size_t at = pane->list.top;
	     at < MIN(pane->count, pane->list.top + (size_t)pane->list.height); at++) {
		struct row_writer out =
			row_start(canvas, inside, (int)(at - pane->list.top) * step,
				  focused && at == pane->list.cursor ? LOOK_SELECTED : LOOK_TEXT);

		out.x++;
		out.right--;
		out.highlight = pane->filter;
		pane->ops->draw_row(pane, &out, pane->rows[at]);
	}
}

static void set_filter(struct pane *pane, const char *text)
{
	text = text && *text ? text : NULL;
	if (text_equal(text, pane->filter))
		return;
	free(pane->filter);
	pane->filter = xstrdup_or_null(text);
	pane->list.follow = true;
	collect(pane, true);
}

static void on_filter(struct editor *editor, const char *text)
{
	set_filter(editor->owner, text);
}

void pane_act(struct pane *pane, enum act act)
{
	refresh(pane);
	if (list_act(&pane->list, act)) {
		pane->list.follow = act == ACT_LAST;
	} else if (act == ACT_SEARCH) {
		editor_open(pane->model->app, &(struct editor){ "Filter:", pane->filter, on_filter,
								.live = true, .owner = pane });
	} else if (act == ACT_BACK) {
		set_filter(pane, NULL);
	} else if (act == ACT_OPEN && pane->count && pane->ops->open) {
		pane->ops->open(pane, pane->rows[pane->list.cursor]);
	} else if (act == ACT_OPEN && pane->count) {
		details_command_or_event(pane->model, pane->rows[pane->list.cursor].seq);
	} else if (act == ACT_FOLD && pane->ops->fold) {
		pane->list.follow &= pane->ops->appends;
		if (pane->count || pane->ops->appends)
			pane->ops->fold(pane, pane->count ? pane->rows[pane->list.cursor]
							  : (struct pane_row){ 0 });
		collect(pane, true);
	}
}

int64_t pane_event(struct pane *pane)
{
	refresh(pane);
	return pane->count ? pane->rows[pane->list.cursor].seq : 0;
}

void pane_mouse(struct pane *pane, const struct input *input)
{
	long row = (input->y - pane->box.y - 1) / row_height(pane);

	if (list_wheel(&pane->list, input))
		pane->list.follow = pane->list.cursor + 1 >= pane->count;
	else if (input->button == 0 && input->on && row >= 0 &&
		 pane->list.top + (size_t)row < pane->count)
		list_move(&pane->list, (long)pane->list.top + row - (long)pane->list.cursor);
}

void pane_draw_time(const struct pane *pane, struct row_writer *out, int64_t time)
{
	char text[16];

	if (pane->box.width >= TIMES_FROM_WIDTH && !out->canvas->theme.roomy)
		row_printf(out, LOOK_FAINT, "%s ", clock_of_day(text, time));
}

void pane_draw_author(struct row_writer *out, const struct execution *exec)
{
	const struct execution *author = execution_author(exec);
	const char *line =
		!author ? ""
		: author->role == ROLE_SHELL && !author->by_user && strpbrk(author->line, ";|&\n")
			? "shell"
			: author->line;
	scoped_free char *name = xstrndup(line, strcspn(line, " \n"));
	size_t fits = text_fit(out->canvas, name, strlen(name), AUTHOR_WIDTH, false);

	row_right(out, LOOK_FAINT, 28, " %.*s%*s", (int)fits, name,
		  AUTHOR_WIDTH - text_columns(out->canvas, name, fits), "");
}

void pane_draw_call(const struct pane *pane, struct row_writer *out, const struct tool_call *call)
{
	static const enum look looks[] = { [CALL_DENIED] = LOOK_DENIED,
					   [CALL_ACTIVE] = LOOK_WAITING,
					   [CALL_DONE] = LOOK_FAINT,
					   [CALL_FAILED] = LOOK_WARNING,
					   [CALL_UNANSWERED] = LOOK_WARNING };
	const struct timeline *timeline = &pane->model->timeline;
	char outcome[16];

	if (!call)
		return;
	row_right(out, looks[tool_call_state(timeline, call)], 8, " %s",
		  mcp_call_outcome(outcome, timeline, call));
	if (call->is_suspect && call->result <= timeline->seq)
		row_right(out, LOOK_DENIED, 8, " injection?");
}

void pane_free(struct pane *pane)
{
	free(pane->rows);
	free(pane->filter);
	table_free(&pane->unfolded, NULL);
}
