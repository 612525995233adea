#include "tui/model/player.h"

#include "core/util/clock.h"
#include "core/util/loop.h"

#define TICK_MS 33
#define IDLE_MS 1000		/* Playback skips ahead after this long without a change. */
#define REBUILD_BYTES (1 << 20) /* A seek rebuilds the terminal from this much output. */

int64_t player_position(const struct player *self, int64_t time)
{
	const struct timeline *timeline = &self->model->timeline;
	int64_t position = 0;

	for (size_t i = 0;
	     i < timeline->run_period_count && timeline->run_periods[i].started < time; i++)
		position += MIN(time, timeline->run_periods[i].ended) -
			    timeline->run_periods[i].started;
	return position;
}

int64_t player_length(const struct player *self)
{
	return player_position(self, INT64_MAX);
}

/* Returns whether anything was printed. */
static bool show_terminal(struct player *self)
{
	const struct recording_index_place place =
		recording_index_find(&self->index, &self->model->timeline, self->time);
	off_t from = self->shown.offset;

	if (place.offset < from || place.offset - from > REBUILD_BYTES) {
		const struct recording_index_mark mark =
			recording_index_mark_before(&self->index, place.offset - REBUILD_BYTES);

		attachment_reset(self->screen, mark.columns, mark.rows, mark.alternate);
		from = mark.offset;
	}
	attachment_play(self->screen, from, place.offset, from);
	self->shown = place;
	return from != place.offset;
}

static void go(struct player *self, int64_t seq, int64_t time)
{
	int64_t next_change = timeline_next_change(&self->model->timeline);

	self->time = time;
	model_seek(self->model, seq, time);
	if (show_terminal(self) || next_change != timeline_next_change(&self->model->timeline))
		self->quiet_ms = 0;
	app_update(self->model->app);
}

void player_go_to_event(struct player *self, int64_t seq)
{
	seq = MAX(seq, 1);
	go(self, seq, timeline_time_of(&self->model->timeline, seq));
}

void player_go_to_position(struct player *self, int64_t position)
{
	const struct timeline *timeline = &self->model->timeline;

	position = MAX(position, 0);
	array_foreach(const struct run_period, run_period, timeline->run_periods,
		      timeline->run_period_count) {
		if (position < run_period->ended - run_period->started) {
			int64_t time = run_period->started + position;

			go(self, timeline_seq_at(timeline, time), time);
			return;
		}
		position -= run_period->ended - run_period->started;
	}
	player_play(self, false);
	player_go_to_event(self, timeline_totals(timeline).seq);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct player *self = context;
	int64_t passed_ms = clock_steady_ms() - self->ticked_ms, passed = passed_ms * NS_PER_MS;
	int64_t position = player_position(self, self->time) +
			   (self->speed < 0 ? passed >> -self->speed : passed << self->speed);

	self->ticked_ms += passed_ms;
	self->quiet_ms += passed_ms;
	if (self->skips_idle && self->quiet_ms > IDLE_MS) {
		int64_t next = MIN(timeline_next_change(&self->model->timeline), self->shown.next);

		position = MAX(position, player_position(self, next));
	}
	player_go_to_position(self, position);
}

void player_play(struct player *self, bool playing)
{
	if (playing && self->model->timeline.seq == timeline_totals(&self->model->timeline).seq)
		player_go_to_event(self, 1);
	loop_drop(&self->tick);
	self->playing = playing;
	self->ticked_ms = clock_steady_ms();
	if (playing)
		self->tick = loop_every(self->model->app->loop, TICK_MS, on_tick, self);
	app_redraw(self->model->app);
}

void player_free(struct player *self)
{
	loop_drop(&self->tick);
	recording_index_free(&self->index);
}
