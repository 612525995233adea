#include "tui/dialogs/mcp_details.h"

#include "core/policy/mcp_pattern.h"
#include "core/util/clock.h"
#include "tui/output/mcp_text.h"
#include "tui/report/chart.h"

static void add_to_page(void *context, const struct labelled_line *given)
{
	struct page *page = context;
	size_t length = strlen(given->text);
	struct page_line *line;

	page_fieldf(page, given->label, "%s", given->text);
	line = &page->lines[page->count - 1];
	line->look = given->look;
	if (given->changed)
		line->changed = memcpy(xcalloc(length, sizeof(bool)), given->changed, length);
}

void mcp_details_request(struct page *page, const struct mcp_action *mcp)
{
	mcp_text_request(&(struct line_sink){ add_to_page, page }, mcp);
}

void mcp_details_answers(struct page *page, const struct mcp_action *mcp)
{
	scoped_buffer exact = { 0 }, server = { 0 };

	mcp_pattern_add(&exact, mcp, false);
	mcp_pattern_add(&server, mcp, true);
	page_field(page, "Would save", "once: no rule");
	page_fieldf(page, "", "session or always: %s%s", exact.data,
		    mcp->operation == MCP_CALL ? ", with any arguments" : "");
	page_fieldf(page, "", "server: %s", server.data);
	if (mcp->operation == MCP_CALL)
		page_field(page, "", "Each of them also approves this definition of the tool.");
}

static void add_result(struct page *page, const struct model *model, const struct tool_call *call)
{
	enum call_state state = tool_call_state(&model->timeline, call);
	scoped_event *result = NULL;
	struct error err;

	if (!call->result || call->result > model->timeline.seq) {
		page_field(page, "Result", state == CALL_DENIED ? NULL : call_state_names[state]);
		return;
	}
	result = journal_find(model->session->dir, call->result, &err);
	if (!result)
		page_field(page, "Result", err.message);
	else if (result->type == EVENT_MCP_RESULT)
		mcp_text_result(&(struct line_sink){ add_to_page, page }, &result->mcp_result);
}

void mcp_details_outcome(struct page *page, const struct model *model,
			 const struct journal_event *event)
{
	const struct tool_call *call = tool_call_find(&model->timeline, event->seq);
	const struct line_sink sink = { add_to_page, page };

	if (call)
		add_result(page, model, call);
	else if (event->type == EVENT_MCP_RESULT)
		mcp_text_result(&sink, &event->mcp_result);
	else if (event->type == EVENT_MCP_CHANGE)
		mcp_text_change(&sink, event->mcp_change.pinned, event->mcp_change.definition);
}

const char *mcp_call_outcome(char out[16], const struct timeline *timeline,
			     const struct tool_call *call)
{
	enum call_state state = tool_call_state(timeline, call);

	return state == CALL_DONE ? chart_offset(out, call->duration_ms * NS_PER_MS)
				  : call_state_names[state];
}
