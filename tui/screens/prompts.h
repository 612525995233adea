/*
 * The bar on which the user answers prompts, of this session or of another, and continues a paused
 * jail. This is what it shows and what its keys do. prompts_draw.h draws it.
 */
#ifndef TUI_SCREENS_PROMPTS_H
#define TUI_SCREENS_PROMPTS_H

#include "tui/model/prompt_queue.h"

#define PROMPT_NAME_COLUMNS 12 /* The footer has this much room for a session's name. */

/* Set the queue's `app` and `model`, and leave the rest zero. */
struct prompt_bar {
	struct prompt_queue queue;
	bool hides_others; /* A try's bar is in its place. Call prompts_update after a change. */
	struct prompt_ref shown;
	int64_t shown_ms;    /* When it was first drawn, or 0. */
	int64_t vanished_ms; /* When a prompt last left the bar without the user's doing. */
	bool is_unexpected;  /* It took the place of a prompt that the user may have meant. */
	struct prompt_ref answered;
	int64_t newest_own; /* The latest id that has had its turn to displace another session's. */
	uint64_t details, editor;  /* The serials of the views that are about a prompt. */
	struct prompt_ref opened;  /* The prompt in the details. */
	struct draft_answer *sent; /* The answers that have no reply yet. */
	/* The seq of the alert that paused the jail, or 0, and when it was first drawn. */
	int64_t pause_cause, pause_shown_ms;
	size_t pause_alerts; /* This many alerts keep the jail paused. */
};

void prompts_watch_others(struct prompt_bar *); /* Close the bar afterwards. */
void prompts_close(struct prompt_bar *);
void prompts_update(struct prompt_bar *);
bool prompts_show_details(const struct prompt_bar *); /* Returns whether that view is on top. */
void prompts_act(struct prompt_bar *, enum act);
/* Pauses, continues, relaxes or stops the session on screen. */
void prompts_control(const struct prompt_bar *, enum act);

#endif
