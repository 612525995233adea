#include "core/event/tool_calls.h"
#include "tui/dialogs/details.h"
#include "tui/panes/pane.h"

/* A row's index is that of a turn. With a detail, the row is the total of tokens. */

static const char *text_of(const struct timeline *timeline, const struct conversation_turn *turn)
{
	const struct tool_call *call = tool_call_find(timeline, turn->call);

	if (call)
		return call->line;
	return turn->exec ? turn->exec->line : turn->text ? turn->text : "";
}

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;

	for (size_t i = 0; i < timeline->turn_count; i++)
		if (pane_matches(pane, text_of(timeline, &timeline->turns[i])))
			pane_add(pane, i, 0, timeline->turns[i].seq);
	if (pane->count && !pane->filter)
		pane_add(pane, 0, 1, 0);
}

static void draw_tokens(struct row_writer *out, uint64_t input, uint64_t output)
{
	row_right(out, LOOK_FAINT, 12, " %s%ju %s%ju tokens", glyph(out->canvas, GLYPH_SENT),
		  (uintmax_t)input, glyph(out->canvas, GLYPH_RECEIVED), (uintmax_t)output);
}

static void draw_row(const struct pane *pane, struct row_writer *out, struct pane_row row)
{
	const struct timeline *timeline = &pane->model->timeline;
	const struct conversation_turn *turn = &timeline->turns[row.index];
	const struct tool_call *call = tool_call_find(timeline, turn->call);

	if (row.detail) {
		draw_tokens(out, timeline->input_tokens, timeline->output_tokens);
		row_text(out, LOOK_FAINT,
			 turn->text ? "Total" : "Total; watch.conversation_text records the text");
		return;
	}
	pane_draw_time(pane, out, turn->time);
	row_printf(out, turn->role == TURN_PROMPT ? LOOK_STRONG : LOOK_HUNK, "%-7s",
		   turn_role_names[turn->role]);
	if (turn->role == TURN_REPLY)
		draw_tokens(out, turn->input_tokens, turn->output_tokens);
	if (turn->exec && turn->exec->state == EXECUTION_EXITED)
		row_right(out, turn->exec->status ? LOOK_WARNING : LOOK_FAINT, 12, " exit %d",
			  turn->exec->status);
	pane_draw_call(pane, out, call);
	if (turn->suspicion)
		row_text(out, LOOK_DENIED, "injection? (heuristic) ");
	if (turn->tool && !call)
		row_printf(out, LOOK_FAINT, "%s ", turn->tool);
	if (turn->exec || call || turn->text)
		row_text(out, turn->role == TURN_RESULT ? LOOK_FAINT : LOOK_TEXT,
			 text_of(timeline, turn));
	else if (turn->length)
		row_printf(out, LOOK_FAINT, "(%ju bytes)", (uintmax_t)turn->length);
}

static void open_row(struct pane *pane, struct pane_row row)
{
	const struct conversation_turn *turn = &pane->model->timeline.turns[row.index];

	if (!row.detail && turn->exec)
		details_command(pane->model, turn->exec);
	else if (!row.detail)
		details_event(pane->model, tool_call_find(&pane->model->timeline, turn->call)
						   ? turn->call
						   : turn->seq);
}

const struct pane_ops conversation_pane = {
	"Conversation",
	"Nothing yet. The model's host has to be inspected, or have a credential.",
	false,
	collect,
	draw_row,
	open_row,
	NULL
};
