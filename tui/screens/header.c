#include "tui/screens/header.h"

#include "core/util/clock.h"
#include "core/util/path.h"
#include "tui/screens/sync.h"

static void draw_totals(struct pen *pen, const struct model *model)
{
	const struct measured_changes *survey = &model->survey;
	char progress[FORMAT_PROGRESS_MAX];

	if (model->timeline.prompt_count)
		pen_right(pen, LOOK_WAITING, 0, "  %zu waiting", model->timeline.prompt_count);
	if (model->timeline.alert_count)
		pen_right(pen, LOOK_DENIED, 0, "  %zu alert%s", model->timeline.alert_count,
			  plural(model->timeline.alert_count));
	if (model->timeline.denials)
		pen_right(pen, LOOK_DENIED, 60, "  %zu denied", model->timeline.denials);
	if (model_progress(model, progress)) {
		pen_right(pen, LOOK_FAINT, 30, "  %s", progress);
		return;
	}
	if (survey->files) {
		pen_right(pen, LOOK_REMOVED, 0, " -%zu", survey->removed);
		pen_right(pen, LOOK_ADDED, 0, " +%zu", survey->added);
	}
	pen_right(pen, LOOK_TEXT, 0, "  %zu file%s", survey->files, plural(survey->files));
}

static void draw_state(struct pen *pen, const struct model *model,
		       const struct attachment *attachment)
{
	const struct timeline *timeline = &model->timeline;
	int64_t seconds =
		timeline->started ? MAX(clock_now() - timeline->started, 0) / NS_PER_SECOND : 0;
	char memory[8];

	if (attachment->is_recording && timeline->ended) {
		pen_right(pen, LOOK_STRONG, 0, "  ended, exit %d", timeline->status);
	} else if (attachment->is_recording) {
		pen_right(pen, timeline->paused ? LOOK_WAITING : LOOK_TEXT, 0, "  %s%s",
			  timeline->paused ? "jail paused " : "",
			  clock_of_day((char[16]){ 0 }, model->now));
	} else if (attachment->closed && attachment->last.type == NOTICE_NONE) {
		pen_right(pen, LOOK_DENIED, 0, "  interrupted");
	} else if (attachment->closed) {
		pen_right(pen, LOOK_STRONG, 0, "  ended, exit %d", attachment->last.end.status);
	} else {
		if (attachment->memory && !sync_needs_attention(model) && !timeline->tightened)
			pen_right(pen, LOOK_FAINT, 28, "  cpu %2d%% mem %4s",
				  attachment->cpu_percent,
				  text_size(memory, (uint64_t)attachment->memory));
		if (seconds < 3600)
			pen_right(pen, LOOK_TEXT, 0, " %02d:%02d", (int)(seconds / 60),
				  (int)(seconds % 60));
		else
			pen_right(pen, LOOK_TEXT, 0, " %dh%02d", (int)(seconds / 3600),
				  (int)(seconds / 60 % 60));
		pen_right(pen, timeline->paused ? LOOK_WAITING : LOOK_ALLOWED, 0, " %s %s",
			  glyph(pen->canvas, GLYPH_LIVE), timeline->paused ? "PAUSED" : "running");
	}
}

void header_draw(const struct model *model, const struct attachment *attachment, struct rect area)
{
	struct pen pen = pen_start(&model->app->canvas, area, 0, LOOK_HEADER);
	const struct session *session = model->session;
	const char *dot = glyph(pen.canvas, GLYPH_DOT);
	bool needs_sync = sync_needs_attention(model);

	pen.right--;
	draw_totals(&pen, model);
	draw_state(&pen, model, attachment);
	pen_text(&pen, LOOK_FOCUS,
		 attachment->is_recording	 ? " Replay  "
		 : pen.right > 40 && !needs_sync ? " fumehood  "
						 : " ");
	pen_text(&pen, LOOK_STRONG, path_base(session->workspace));
	if (model->verification)
		pen_printf(&pen, model->fails_verification ? LOOK_DENIED : LOOK_TEXT, " %s %s", dot,
			   model->verification);
	if (model->timeline.network_closed)
		pen_printf(&pen, LOOK_WARNING, " %s no network", dot);
	if (model->timeline.tightened)
		pen_printf(&pen, LOOK_WARNING, " %s tightened", dot);
	if (needs_sync) {
		pen_printf(&pen, LOOK_TEXT, " %s ", dot);
		sync_draw_state(model, &pen, attachment->is_recording ? ACT_NONE : ACT_SYNC);
		return;
	}
	pen_printf(&pen, LOOK_TEXT, " %s %s %s %s", dot,
		   session->name ? session->name : session->id, dot,
		   session->profiles.count
			   ? path_base(session->profiles.items[session->profiles.count - 1])
			   : "default");
}
