/*
 * A trainer's controls for a lesson in the workbench. The scripted assistant stops before each step
 * and sends a cue. The presenter lets it go on at once, or holds it until a key is pressed.
 */
#ifndef TUI_SCREENS_PRESENTER_H
#define TUI_SCREENS_PRESENTER_H

#include "tui/panes/pane_group.h"

/* `demo` sets this variable, to a name in lesson_mode_names, for the `run` that it starts. */
#define LESSON_VARIABLE "FUMEHOOD_LESSON"
#define EXIT_RESTART 75 /* That `run` asks `demo` to start the lesson again. */

enum lesson_mode { LESSON_NONE, LESSON_PLAYING, LESSON_STEPPING };
extern const char *const lesson_mode_names[];

/* What the script has stopped for. profiles/demos/player.sh describes the cues. */
enum cue_kind { CUE_NONE, CUE_STEP, CUE_MORE, CUE_WAIT, CUE_LISTEN };

struct presenter {
	struct pane_group *panes;
	enum lesson_mode mode;
	enum cue_kind held;
	int step, steps;    /* The latest step that has started, and their number. */
	int next_step;	    /* The step that is held. */
	bool has_key;	    /* The user has asked for a step, which has not started yet. */
	int64_t first_new;  /* This line of the pane is the first since the user's last key. */
	char *reminder;	    /* The script's advice for other screens, or NULL. */
	bool wants_restart; /* The user closed the workbench to start again. */
};

enum lesson_mode presenter_take_mode(void); /* Reads and removes LESSON_VARIABLE. */
/* The panes must have their assistant. Without this call, the other functions do nothing. */
void presenter_start(struct presenter *, struct pane_group *, enum lesson_mode);
/* These two return whether they used the input, or the key that followed the prefix. */
bool presenter_input(struct presenter *, const struct input *);
bool presenter_prefixed(struct presenter *, uint32_t key);
void presenter_note_answer(struct presenter *); /* The room has read what led to a prompt. */
void presenter_draw(const struct presenter *);	/* Draws on the assistant's frame. */
bool presenter_draw_reminder(const struct presenter *, struct row_writer *); /* False if none. */
void presenter_free(struct presenter *);

#endif
