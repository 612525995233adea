#include "tui/screens/header.h"

#include "core/util/clock.h"
#include "core/util/path.h"
#include "tui/screens/sync.h"

static void draw_totals(struct row_writer *row_out, const struct model *model)
{
	const struct measured_changes *rescan = &model->rescan;
	char progress[FORMAT_PROGRESS_MAX];

	if (model->timeline.prompt_count)
		row_writer_right(row_out, LOOK_WAITING, 0, "  %zu waiting",
				 model->timeline.prompt_count);
	if (model->timeline.alert_count)
		row_writer_right(row_out, LOOK_DENIED, 0, "  %zu alert%s",
				 model->timeline.alert_count, plural(model->timeline.alert_count));
	if (model->timeline.denials)
		row_writer_right(row_out, LOOK_DENIED, 60, "  %zu denied", model->timeline.denials);
	if (model_progress(model, progress)) {
		row_writer_right(row_out, LOOK_FAINT, 30, "  %s", progress);
		return;
	}
	if (rescan->files) {
		row_writer_right(row_out, LOOK_REMOVED, 0, " -%zu", rescan->removed);
		row_writer_right(row_out, LOOK_ADDED, 0, " +%zu", rescan->added);
	}
	row_writer_right(row_out, LOOK_TEXT, 0, "  %zu file%s", rescan->files,
			 plural(rescan->files));
}

static void draw_state(struct row_writer *row_out, const struct model *model,
		       const struct attachment *attachment)
{
	const struct timeline *timeline = &model->timeline;
	int64_t seconds =
		timeline->started ? MAX(clock_now() - timeline->started, 0) / NS_PER_SECOND : 0;
	char memory[8];

	if (attachment->is_recording && timeline->ended) {
		row_writer_right(row_out, LOOK_STRONG, 0, "  ended, exit %d", timeline->status);
	} else if (attachment->is_recording) {
		row_writer_right(row_out, timeline->paused ? LOOK_WAITING : LOOK_TEXT, 0, "  %s%s",
				 timeline->paused ? "jail paused " : "",
				 clock_of_day((char[16]){ 0 }, model->now));
	} else if (attachment->closed && attachment->last.type == NOTICE_NONE) {
		row_writer_right(row_out, LOOK_DENIED, 0, "  interrupted");
	} else if (attachment->closed) {
		row_writer_right(row_out, LOOK_STRONG, 0, "  ended, exit %d",
				 attachment->last.end.status);
	} else {
		if (attachment->memory && !sync_needs_attention(model) && !timeline->tightened)
			row_writer_right(row_out, LOOK_FAINT, 28, "  cpu %2d%% mem %4s",
					 attachment->cpu_percent,
					 text_size(memory, (uint64_t)attachment->memory));
		if (seconds < 3600)
			row_writer_right(row_out, LOOK_TEXT, 0, " %02d:%02d", (int)(seconds / 60),
					 (int)(seconds % 60));
		else
			row_writer_right(row_out, LOOK_TEXT, 0, " %dh%02d", (int)(seconds / 3600),
					 (int)(seconds / 60 % 60));
		row_writer_right(row_out, timeline->paused ? LOOK_WAITING : LOOK_ALLOWED, 0,
				 " %s %s", glyph(row_out->canvas, GLYPH_LIVE),
				 timeline->paused ? "PAUSED" : "running");
	}
}

void header_draw(const struct model *model, const struct attachment *attachment, struct rect area)
{
	struct row_writer row_out = row_writer_start(&model->app->canvas, area, 0, LOOK_HEADER);
	const struct session *session = model->session;
	const char *dot = glyph(row_out.canvas, GLYPH_DOT);
	bool needs_sync = sync_needs_attention(model);

	row_out.right--;
	draw_totals(&row_out, model);
	draw_state(&row_out, model, attachment);
	row_writer_text(&row_out, LOOK_FOCUS,
			attachment->is_recording	    ? " Replay  "
			: row_out.right > 40 && !needs_sync ? " fumehood  "
							    : " ");
	row_writer_text(&row_out, LOOK_STRONG, path_base(session->workspace));
	if (model->verification)
		row_writer_printf(&row_out, model->fails_verification ? LOOK_DENIED : LOOK_TEXT,
				  " %s %s", dot, model->verification);
	if (model->timeline.network_closed)
		row_writer_printf(&row_out, LOOK_WARNING, " %s no network", dot);
	if (model->timeline.tightened)
		row_writer_printf(&row_out, LOOK_WARNING, " %s tightened", dot);
	if (needs_sync) {
		row_writer_printf(&row_out, LOOK_TEXT, " %s ", dot);
		sync_draw_state(model, &row_out, attachment->is_recording ? ACT_NONE : ACT_SYNC);
		return;
	}
	row_writer_printf(&row_out, LOOK_TEXT, " %s %s %s %s", dot,
			  session->name ? session->name : session->id, dot,
			  session->profiles.count
				  ? path_base(session->profiles.items[session->profiles.count - 1])
				  : "default");
}
