/* The event loop of the interface. It keeps a stack of views, routes keys and schedules redraws. */
#ifndef TUI_WIDGETS_APP_H
#define TUI_WIDGETS_APP_H

#include "tui/config/settings.h"
#include "tui/widgets/row_writer.h"

#define APP_COLUMNS_MIN 60
#define APP_ROWS_MIN 16
#define APP_CHANGE_OF_SCREEN_MS 400 /* A screen that opens by itself ignores keys this long. */

struct ui_view {
	const struct view_ops *ops;
	struct app *app;
	struct ui_view *below;
	uint64_t serial; /* It is unique, and starts at 1. */
};

/* Every callback except `free` may be NULL. */
struct view_ops {
	enum key_group groups[3]; /* Keys are looked up in these groups, in order. */
	bool floats;		  /* The view below stays visible around it. */
	void (*draw)(struct ui_view *, struct rect); /* It gets all but the last two rows. */
	void (*footer)(struct ui_view *, struct row_writer *);
	/* Returns true if it used the input. */
	bool (*input)(struct ui_view *, const struct input *);
	void (*act)(struct ui_view *, enum act);
	void (*update)(struct ui_view *); /* The view's data has changed. */
	void (*free)(struct ui_view *);
	void (*help)(struct app *);
	bool (*offers)(enum act); /* Filters the help. NULL lists every key. */

	/* The remaining callbacks are used only on the bottom view. */
	void (*prefixed)(struct ui_view *, uint32_t key);      /* NULL disables the prefix key. */
	void (*overlay)(struct ui_view *, struct rect screen); /* Draws over every other view. */
	/* Draws the message row while it is empty. */
	void (*status)(struct ui_view *, struct row_writer *);
	/* Redraws only a terminal's new output. */
	void (*draw_output)(struct ui_view *);
};

struct app {
	const struct settings *settings;
	struct canvas canvas;
	struct event_base *loop;
	struct ui_view *top, *bottom;
	/* Or NULL. It is outside the stack, and has the prefix key and an overlay. The app frees
	 * it. */
	struct ui_view *cover;
	int cover_rows; /* The views leave these to it, above the row for messages. */
	uint64_t views_made;
	int width, height;
	bool prefixed; /* The last key was the prefix. */
	bool hung_up;
	bool in_lesson;		/* The keys of GROUP_LESSON work. */
	bool is_syntax_toggled; /* Syntax colours are the opposite of what the settings say. */
	int64_t ignore_keys_until_ms; /* This drops keys that were meant for the previous screen. */
	int64_t hold_until_ms;	      /* Drawing waits for a program's synchronised update. */

	char *message;
	enum look message_look;
	bool message_wraps; /* Set it after app_message() to show a long message whole. */
	struct buffer typed;
	struct event *keys, *keys_timer, *draw_timer, *message_timer, *signals[5];
	bool stale; /* The next draw must be a full one. */
	int64_t drawn_ms, typed_ms;
};

int app_open(struct app *, const struct settings *, struct error *); /* Close it even on failure. */
void app_run(struct app *);
void app_quit(struct app *);
void app_close(struct app *);

void app_push(struct app *, struct ui_view *, const struct view_ops *);
void app_pop(struct app *);
void app_update(struct app *); /* Calls each view's `update`, and redraws. */
/* Clears a row of the screen, and returns a writer after its left margin. */
struct row_writer app_row(const struct app *, int y);
void app_redraw(struct app *);
void app_redraw_output(struct app *);
/* Shows a message above the footer for a few seconds. */
void app_message(struct app *, enum look, const char *format, ...) PRINTF_LIKE(3, 4);
void app_clear_message(struct app *);
void app_error(struct app *, const struct error *);
/* Rings the bell and sends a desktop notification, as far as the settings allow. */
void app_notify(const struct app *, const char *text);
/* Between these two, the terminal is free for plain input and output. */
void app_suspend(struct app *);
void app_resume(struct app *);
/* Hands the terminal to a program, and returns the program's exit code. */
int app_run_program(struct app *, char *const *argv);

/* Adds the keys of these actions to a footer while they fit. ACT_NONE ends the list early. */
#define app_hint(app, out, ...) app_hint_list(app, out, (const enum act[]){ __VA_ARGS__, ACT_NONE })
void app_hint_list(const struct app *, struct row_writer *, const enum act *);
void app_hint_key(struct row_writer *, uint32_t key, const char *label);

#define scoped_app scoped(app_close) struct app

#endif
