#include "core/event/tool_calls.h"
#include "tui/dialogs/details.h"
#include "tui/panes/pane.h"

/* A row's detail is 0 for one of the timeline's hosts, or else the id of a waiting prompt. */

static void add_name(struct buffer *out, const struct action *action)
{
	if (action->type == ACTION_MCP)
		tool_calls_add_name(out, &action->mcp);
	else
		action_add_subject(out, action);
}

static bool is_listed(struct pane *pane, const struct action *action)
{
	scoped_buffer subject = { 0 };

	if (action->type == ACTION_EXEC || action->type == ACTION_WRITE)
		return false;
	add_name(&subject, action);
	return pane_matches(pane, subject.data);
}

/* Hosts keep their order. Tools follow them, by server and name. */
static int by_place(const void *left, const void *right, void *timeline)
{
	struct contacted_host **hosts = ((struct timeline *)timeline)->hosts;
	const struct pane_row *a = left, *b = right;
	int order =
		(hosts[a->index]->kind == CONTACT_TOOL) - (hosts[b->index]->kind == CONTACT_TOOL);

	if (!order && hosts[a->index]->kind == CONTACT_TOOL)
		return strcmp(hosts[a->index]->name, hosts[b->index]->name);
	return order ?: (a->index > b->index) - (a->index < b->index);
}

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;

	for (size_t i = 0; i < timeline->host_count; i++)
		if (pane_matches(pane, timeline->hosts[i]->name))
			pane_add(pane, i, 0, 0);
	if (pane->count && timeline->call_count)
		qsort_r(pane->rows, pane->count, sizeof(*pane->rows), by_place,
			&pane->model->timeline);
	array_foreach(const struct waiting_prompt, prompt, timeline->prompts,
		      timeline->prompt_count)
		if (is_listed(pane, &prompt->event->action))
			pane_add(pane, 0, (uint32_t)prompt->id, 0);
}

static void add_sparkline(struct buffer *out, const struct pane *pane,
			  const struct contacted_host *host)
{
	static const char *const bars[][2] = { { ".", "▁" }, { ".", "▂" }, { ":", "▃" },
					       { ":", "▄" }, { "+", "▅" }, { "+", "▆" },
					       { "#", "▇" } };
	int64_t ended = pane->model->timeline.ended,
		now = (ended ? ended : model_now(pane->model)) / ACTIVITY_SLOT_NS;
	uint64_t peak = 1;

	for (int i = 0; i < ACTIVITY_SLOTS; i++)
		peak = MAX(peak, host_activity(host, now - i));
	for (int i = ACTIVITY_SLOTS; i--;) {
		uint64_t bytes = host_activity(host, now - i);

		buffer_add_text(out, bytes ? bars[bytes * (ARRAY_SIZE(bars) - 1) / peak]
						 [pane->model->app->canvas.traits.unicode]
					   : " ");
	}
}

static void draw_host(const struct pane *pane, struct row_writer *out,
		      const struct contacted_host *host)
{
	int keep = MIN(text_columns(out->canvas, host->name, strlen(host->name)), 26);
	scoped_buffer sparkline = { 0 };
	char sent[8], received[8];

	if (host->last_denied)
		row_text(out, LOOK_DENIED, "DENY ");
	else if (host->requests_denied)
		row_text(out, LOOK_WARNING, "PART ");
	else
		row_text(out, host->reason ? LOOK_WARNING : LOOK_ALLOWED,
			 host->reason ? "FAIL " : "ALLOW");
	out->x++;
	if (host->kind == CONTACT_SIGNATURE || out->right - out->x >= keep + 38)
		pane_draw_author(out, host->author);
	add_sparkline(&sparkline, pane, host);
	if (host->kind == CONTACT_HOST && out->right - out->x >= keep + 27)
		row_right(out, LOOK_HUNK, keep, " %s", sparkline.data);
	if (host->allowed && host->kind == CONTACT_HOST)
		row_right(out, LOOK_FAINT, keep, " %s%s %s%s", glyph(out->canvas, GLYPH_SENT),
			  text_size(sent, host->sent), glyph(out->canvas, GLYPH_RECEIVED),
			  text_size(received, host->received));
	row_right(out, LOOK_FAINT, keep, " %s%u", glyph(out->canvas, GLYPH_TIMES),
		  host->allowed + host->denied);
	/* Cut the start of a long host name, because its end identifies the owner. */
	row_path(out, LOOK_TEXT, host->name);
}

static void draw_row(const struct pane *pane, struct row_writer *out, struct pane_row row)
{
	const struct waiting_prompt *prompt = timeline_prompt(&pane->model->timeline, row.detail);
	scoped_buffer name = { 0 };

	if (!row.detail)
		draw_host(pane, out, pane->model->timeline.hosts[row.index]);
	if (!prompt)
		return;
	add_name(&name, &prompt->event->action);
	row_text(out, LOOK_WAITING, "WAIT ");
	out->x++;
	pane_draw_author(out,
			 timeline_execution(&pane->model->timeline, prompt->event->action.command));
	row_path(out, LOOK_TEXT, name.data);
}

static void open_row(struct pane *pane, struct pane_row row)
{
	if (!row.detail && pane->model->timeline.hosts[row.index]->kind == CONTACT_TOOL)
		details_tool(pane->model, pane->model->timeline.hosts[row.index]);
	else if (!row.detail)
		details_subject(pane->model, pane->model->timeline.hosts[row.index]->name);
	else if (timeline_prompt(&pane->model->timeline, row.detail))
		details_event(pane->model, row.detail);
}

const struct pane_ops network_pane = {
	"Network", "No host has been contacted.", false, collect, draw_row, open_row, NULL
};
