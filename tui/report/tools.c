#include "tui/report/tools.h"

#include "core/event/tool_calls.h"
#include "core/util/clock.h"
#include "tui/output/mcp_text.h"

static void write_diff_line(void *out, const struct labelled_line *line)
{
	if (*line->label)
		writer_line(out, PATCH_HEADER, line->label, strlen(line->label));
	writer_line(out,
		    line->look == LOOK_ADDED	 ? PATCH_ADDED
		    : line->look == LOOK_REMOVED ? PATCH_REMOVED
						 : PATCH_CONTEXT,
		    line->text, strlen(line->text));
}

void section_changed_tools(struct report_writer *out, const struct report_data *data)
{
	const struct event_rows *rows = &data->mcp_changes;
	size_t done = 0;

	for (; done < rows->count && !writer_is_full(out); done++) {
		const struct journal_event *event = rows->items[done].event;
		const struct mcp_change_event *change = &event->mcp_change;

		writer_paragraph(out, "{code:%s/%s} changed after it was approved (event %jd):",
				 change->server, change->tool, (intmax_t)event->seq);
		mcp_text_change(&(struct line_sink){ write_diff_line, out }, change->pinned,
				change->definition);
	}
	writer_omit(out, UNIT_PARAGRAPH, rows->count - done + rows->dropped);
}

static int by_name(const void *left, const void *right)
{
	return strcmp((*(struct contacted_host *const *)left)->name,
		      (*(struct contacted_host *const *)right)->name);
}

static void write_tools(struct report_writer *out, const struct timeline *timeline)
{
	scoped_free struct contacted_host **tools = NULL;
	size_t count = 0;

	for (size_t i = 0; i < timeline->host_count; i++)
		if (timeline->hosts[i]->kind == CONTACT_TOOL)
			*array_push(tools, count) = timeline->hosts[i];
	array_sort(tools, count, sizeof(struct contacted_host *), by_name);
	writer_table(out, COLUMNS({ "Tool", COLUMN_TEXT }, { "Allowed", COLUMN_NUMBER },
				  { "Denied", COLUMN_NUMBER }));
	for (size_t i = 0; i < count; i++)
		writer_row(out, "{code:%s}|%u|{%s:%u}", tools[i]->name + strlen(TOOL_NAME_PREFIX),
			   tools[i]->allowed, tools[i]->denied ? "warning" : "plain",
			   tools[i]->denied);
}

static void write_call(struct report_writer *out, const struct report_data *data,
		       const struct tool_call *call)
{
	const enum call_state state = tool_call_state(&data->timeline, call);
	scoped_event *result = NULL;
	struct error ignored;
	char time[32];

	if (call->result)
		result = journal_find(data->session->dir, call->result, &ignored);
	writer_row(out, "%.8s|{code:%s}\n{code:%s}", clock_format(time, MAX(call->time, 0)) + 11,
		   call->line,
		   result && result->type == EVENT_MCP_RESULT ? result->mcp_result.text : "");
	writer_add(out, "|{%s:%s}\n{alarm:%s}",
		   state == CALL_DENIED ? "alarm"
		   : state == CALL_DONE ? "plain"
					: "warning",
		   call_state_names[state], call->is_suspect ? "injection?" : "");
	writer_add(out, "|%s|%jd",
		   call->result ? chart_offset(time, call->duration_ms * NS_PER_MS) : "",
		   (intmax_t)call->seq);
}

void section_tool_calls(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;
	const size_t shown = MIN(timeline->call_count, REPORT_ROWS_MAX);

	write_tools(out, timeline);
	writer_table(out, COLUMNS({ "UTC", COLUMN_SHORT }, { "Call and result", COLUMN_TEXT },
				  { "Outcome", COLUMN_SHORT }, { "Took", COLUMN_NUMBER },
				  { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < shown; i++)
		write_call(out, data, &timeline->calls[i]);
	writer_omit(out, UNIT_ROW, timeline->call_count - shown);
}
