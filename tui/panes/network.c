#include "core/util/clock.h"
#include "tui/panes/details.h"
#include "tui/panes/pane.h"

/* A row's detail is 0 for one of the timeline's hosts, or else the id of a waiting prompt. */

static void collect(struct pane *pane)
{
	const struct timeline *timeline = &pane->model->timeline;

	for (size_t i = 0; i < timeline->host_count; i++)
		if (pane_matches(pane, timeline->hosts[i]->name))
			pane_add(pane, i, 0);
	for (const struct waiting_prompt *prompt = timeline->prompts;
	     prompt < timeline->prompts + timeline->prompt_count; prompt++)
		if (action_is_network(&prompt->event->action) &&
		    pane_matches(pane, prompt->event->action.net.host))
			pane_add(pane, 0, (uint32_t)prompt->id);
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
						 [pane->model->app->canvas.facts.unicode]
					   : " ");
	}
}

static void draw_host(const struct pane *pane, struct pen *pen, const struct contacted_host *host)
{
	int keep = MIN(text_columns(pen->canvas, host->name, strlen(host->name)), 26);
	scoped_buffer sparkline = { 0 };
	char sent[8], received[8];

	if (host->last_denied)
		pen_text(pen, LOOK_DENIED, "DENY ");
	else if (host->requests_denied)
		pen_text(pen, LOOK_WARNING, "PART ");
	else
		pen_text(pen, host->reason ? LOOK_WARNING : LOOK_ALLOWED,
			 host->reason ? "FAIL " : "ALLOW");
	pen->x++;
	if (pen->right - pen->x >= keep + 38)
		pane_draw_author(pen, host->author);
	add_sparkline(&sparkline, pane, host);
	if (pen->right - pen->x >= keep + 27)
		pen_right(pen, LOOK_HUNK, keep, " %s", sparkline.data);
	if (host->allowed)
		pen_right(pen, LOOK_FAINT, keep, " %s%s %s%s", glyph(pen->canvas, GLYPH_SENT),
			  text_size(sent, host->sent), glyph(pen->canvas, GLYPH_RECEIVED),
			  text_size(received, host->received));
	pen_right(pen, LOOK_FAINT, keep, " %s%u", glyph(pen->canvas, GLYPH_TIMES),
		  host->allowed + host->denied);
	/* The end of a name says whose it is. */
	pen_path(pen, LOOK_TEXT, host->name);
}

static void draw_row(const struct pane *pane, struct pen *pen, struct row row)
{
	const struct waiting_prompt *prompt = timeline_prompt(&pane->model->timeline, row.detail);
	scoped_buffer name = { 0 };

	if (!row.detail)
		draw_host(pane, pen, pane->model->timeline.hosts[row.index]);
	if (!prompt)
		return;
	action_add_subject(&name, &prompt->event->action);
	pen_text(pen, LOOK_WAITING, "WAIT ");
	pen->x++;
	pane_draw_author(pen, timeline_run(&pane->model->timeline, prompt->event->action.command));
	pen_path(pen, LOOK_TEXT, name.data);
}

static void open_row(struct pane *pane, struct row row)
{
	if (!row.detail)
		details_of_subject(pane->model, pane->model->timeline.hosts[row.index]->name);
	else if (timeline_prompt(&pane->model->timeline, row.detail))
		details_of_event(pane->model, row.detail);
}

const struct pane_ops network_pane = {
	"Network", "No host has been contacted.", false, collect, draw_row, open_row, NULL, NULL
};
