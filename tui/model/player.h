/* Plays a finished session back, keeping its timeline and its terminal in step. */
#ifndef TUI_MODEL_PLAYER_H
#define TUI_MODEL_PLAYER_H

#include "core/event/recording_index.h"
#include "tui/model/attachment.h"

struct player {
	struct model *model;
	struct attachment *screen; /* Borrowed. */
	struct recording_index index;
	struct recording_index_place shown;
	int64_t time; /* This is a journal timestamp. */
	int speed;    /* Playback runs at 2 to the power of this. */
	bool playing, skips_idle;
	int64_t ticked_ms, quiet_ms;
	struct event *tick;
};

/* Nothing may be played until the model has the whole journal and the index is open. */
void player_play(struct player *, bool playing);
void player_go_to_event(struct player *, int64_t seq);
/* A position counts the time that the session ran, without the gaps between its runs. */
void player_go_to_position(struct player *, int64_t position);
int64_t player_position(const struct player *, int64_t time);
int64_t player_length(const struct player *);
void player_free(struct player *);

#endif
