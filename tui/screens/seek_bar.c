#include "tui/screens/seek_bar.h"

#include <stdio.h>
#include <sys/param.h>

#include "core/util/clock.h"
#include "tui/screens/notes.h"

/* In rising order of weight. */
enum { MARK_NONE, MARK_NOTE, MARK_DENIAL, MARK_ALERT };

static int column_of(const struct seek_bar *self, const struct player *player, int64_t time)
{
	double share =
		(double)player_position(player, time) / (double)MAX(player_length(player), 1);

	return MIN((int)(share * self->track.width), self->track.width - 1);
}

int64_t seek_bar_position_at(const struct seek_bar *self, const struct player *player, int x)
{
	return player_length(player) / MAX(self->track.width - 1, 1) *
	       MIN(MAX(x - self->track.x, 0), self->track.width);
}

static void place_marks(struct seek_bar *self, const struct player *player)
{
	const struct timeline *timeline = &player->model->timeline;
	const struct timeline_totals totals = timeline_totals(timeline);

	free(self->marks);
	self->marks = xcalloc((size_t)self->track.width, 1);
	self->note_count = timeline->note_count;
	for (size_t i = 0; i < timeline->note_count; i++)

		self->marks[column_of(
			self, player,
			timeline_time_of(timeline, notes_moment(timeline, &timeline->notes[i])))] =
			MARK_NOTE;
	for (size_t i = 0; i < totals.moments; i++)
		if (timeline->moments[i].denied)
			self->marks[column_of(self, player, timeline->moments[i].time)] =
				MARK_DENIAL;
	for (size_t i = 0; i < totals.alerts; i++)
		self->marks[column_of(self, player, timeline->alerts[i].time)] = MARK_ALERT;
}

static void draw_track(const struct seek_bar *self, const struct player *player,
		       struct row_writer *row_out)
{
	static const char *const signs[] = { NULL, "n", "x", "!" };
	bool unicode = row_out->canvas->facts.unicode;
	int here = column_of(self, player, player->time);

	for (int x = 0; x < self->track.width; x++) {
		int mark = (unsigned char)self->marks[x];

		if (x == here)
			row_writer_text(row_out, LOOK_FOCUS, glyph(row_out->canvas, GLYPH_LIVE));
		else if (mark)
			row_writer_text(row_out, mark == MARK_NOTE ? LOOK_WAITING : LOOK_DENIED,
					signs[mark]);
		else if (x < here)
			row_writer_text(row_out, LOOK_FOCUS, unicode ? "━" : "=");
		else
			row_writer_text(row_out, LOOK_BORDER, unicode ? "─" : "-");
	}
}

static const char *as_clock(char out[32], int64_t position, int64_t length)
{
	intmax_t seconds = position / NS_PER_SECOND;

	if (length >= 3600 * NS_PER_SECOND)
		snprintf(out, 32, "%jd:%02jd:%02jd", seconds / 3600, seconds / 60 % 60,
			 seconds % 60);
	else if (length >= 60 * NS_PER_SECOND)
		snprintf(out, 32, "%02jd:%02jd", seconds / 60, seconds % 60);
	else
		snprintf(out, 32, "%02jd.%jds", seconds,
			 (intmax_t)(position / (NS_PER_SECOND / 10) % 10));
	return out;
}

void seek_bar_draw(struct seek_bar *self, const struct player *player, struct row_writer *row_out)
{
	int64_t length = player_length(player);
	char now[32], total[32], speed[16];

	snprintf(speed, sizeof(speed), player->speed < 0 ? "1/%dx" : "%dx",
		 1 << abs(player->speed));
	row_writer_text(row_out, player->playing ? LOOK_ALLOWED : LOOK_WAITING,
			player->playing ? " playing " : " paused  ");
	row_writer_printf(row_out, LOOK_TEXT, "%s ",
			  as_clock(now, player_position(player, player->time), length));
	row_writer_right(row_out, LOOK_FAINT, 0, " %4s %-10s ", speed,
			 player->skips_idle ? "skips idle" : "real time");
	row_writer_right(row_out, LOOK_TEXT, 0, " %s", as_clock(total, length, length));
	if (row_out->right - row_out->x < 2)
		return;
	if (self->track.width != row_out->right - row_out->x ||
	    self->note_count != player->model->timeline.note_count) {
		self->track.width = row_out->right - row_out->x;
		place_marks(self, player);
	}
	self->track = (struct rect){ row_out->x, row_out->y, self->track.width, 1 };
	draw_track(self, player, row_out);
}

void seek_bar_free(struct seek_bar *self)
{
	free(self->marks);
}
