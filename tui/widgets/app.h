/* The interface's loop: a stack of views, the keyboard, and when to draw. */
#ifndef TUI_WIDGETS_APP_H
#define TUI_WIDGETS_APP_H

#include "tui/config/settings.h"
#include "tui/widgets/row_writer.h"

#define APP_COLUMNS_MIN 60
#define APP_ROWS_MIN 16

struct ui_view {
	const struct view_ops *ops;
	struct app *app;
	struct ui_view *below;
	uint64_t serial; /* From 1. No two views have the same. */
};

/* All but `free` may be NULL. */
struct view_ops {
	enum key_group groups[3];		     /* Where its keys are looked up, in order. */
	bool floats;				     /* What is below shows around it. */
	void (*draw)(struct ui_view *, struct rect); /* All but the last two rows. */
	void (*footer)(struct ui_view *, struct row_writer *);
	bool (*input)(struct ui_view *,
		      const struct input *); /* True keeps it from the bindings. */
	void (*act)(struct ui_view *, enum act);
	void (*update)(struct ui_view *); /* What it shows has changed. */
	void (*free)(struct ui_view *);
	void (*help)(struct app *);
	bool (*offers)(enum act); /* What its help lists, if not all. */

	/* For the lowest view alone. */
	void (*prefixed)(struct ui_view *, uint32_t key);      /* Without it, there is no prefix. */
	void (*overlay)(struct ui_view *, struct rect screen); /* Drawn last, over any view. */
	void (*status)(struct ui_view *,
		       struct row_writer *); /* The message's row, while there is none. */
	/* Only what a terminal printed. False if that will not do. */
	bool (*draw_output)(struct ui_view *);
};

struct app {
	const struct settings *settings;
	struct canvas canvas;
	struct event_base *loop;
	struct ui_view *top, *bottom;
	uint64_t views_made;
	int width, height;
	bool prefixed; /* The last key was the prefix. */
	bool hung_up;
	int64_t ignore_keys_until_ms; /* Keys that were meant for what was on screen before are
					 dropped. */
	int64_t hold_until_ms;	      /* A program is in the middle of a frame. */

	char *message;
	enum look message_look;
	struct buffer typed;
	struct event *keys, *keys_timer, *draw_timer, *message_timer, *signals[5];
	bool stale; /* Everything has to be drawn. */
	int64_t drawn_ms, typed_ms;
};

int app_open(struct app *, const struct settings *, struct error *); /* Always close it. */
void app_run(struct app *);
void app_quit(struct app *);
void app_close(struct app *);

void app_push(struct app *, struct ui_view *, const struct view_ops *);
void app_pop(struct app *);
void app_update(struct app *); /* Tells every view, and redraws. */
void app_redraw(struct app *);
void app_redraw_output(struct app *);
void app_message(struct app *, enum look, const char *format, ...)
	PRINTF_LIKE(3, 4); /* For a while. */
void app_clear_message(struct app *);
void app_error(struct app *, const struct error *);
/* Rings the bell and sends a desktop notification, as far as the settings allow. */
void app_notify(const struct app *, const char *text);
int app_run_program(struct app *, char *const *argv); /* On the terminal. Returns its exit code. */

/* Adds the keys of these actions to a footer while they fit. ACT_NONE ends the list early. */
#define app_hint(app, out, ...) app_hint_list(app, out, (const enum act[]){ __VA_ARGS__, ACT_NONE })
void app_hint_list(const struct app *, struct row_writer *, const enum act *);
void app_hint_key(struct row_writer *, uint32_t key, const char *label);

#define scoped_app scoped(app_close) struct app

#endif
