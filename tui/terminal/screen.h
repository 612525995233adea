/* Draws on the user's terminal through ncurses, and restores it on every catchable exit. */
#ifndef TUI_TERMINAL_SCREEN_H
#define TUI_TERMINAL_SCREEN_H

#include <sys/ioctl.h>
#include <wchar.h>

#include "core/util/buffer.h"
#include "tui/terminal/style.h"

struct screen_traits {
	bool unicode;
	int colours;
	bool light;			 /* The background is light. */
	uint32_t foreground, background; /* 0xRRGGBB, as it reports them, or a guess. */
};

int screen_check(struct error *); /* Fails if TERM names an unusable terminal. */
struct winsize screen_size(void);
/* Keys that arrive while it asks the terminal for its colours are put in `typed`. */
int screen_open(struct screen_traits *, bool mouse, struct buffer *typed, struct error *);
void screen_close(void);
/* While it is kept, screen_close leaves it open for the next screen. Returns the earlier value. */
bool screen_keep(bool is_kept);
bool screen_is_open(void);
bool screen_is_showing(void); /* It is open, and not suspended. */
void screen_guard(void);      /* Between two screens, SIGTERM is to restore the terminal too. */
void screen_suspend(void);    /* Frees the terminal for another program. */
void screen_resume(void);
void screen_fit(void); /* Adapts to the terminal's new size. */

void screen_put(int x, int y, const wchar_t *cluster, struct style);
void screen_fill(int x, int y, int width, struct style);
void screen_place_cursor(int x, int y, int shape); /* A negative x hides it. */
void screen_show(void);
void screen_repaint(void); /* Makes the next screen_show redraw everything. */

void screen_ring(void);
void screen_notify(const char *text); /* A desktop notification, where the terminal can. */
void screen_copy(const char *text, size_t length); /* To the clipboard, where the terminal can. */

#endif
