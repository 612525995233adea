#include "tui/terminal/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termios.h>

#include "core/util/clock.h"
#include "core/util/encoding.h"
#include "core/util/file.h"
#include "tui/terminal/input.h"

/* This comes last, because it defines a macro for every capability's name. */
#include <term.h>

/* Bracketed paste, focus events, and both ways of telling Shift-Enter from Enter. */
#define MODES_ON "\033[?2004h\033[?1004h\033[>4;2m\033[>1u"
#define MOUSE_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MODES_OFF "\033[?1006l\033[?1002l\033[?1000l\033[<u\033[>4m\033[?1004l\033[?2004l\033[0 q"
#define QUERIES "\033]10;?\033\\\033]11;?\033\\\033[c"
#define REPLY_TIMEOUT_MS 250

#define MAGIC_WIDE_NUMBERS 01036
/* An extended section: its five counts, one flag that is set, and that flag's name, "RGB". */
#define RGB_SECTION "010000000000010004000100000052474200"
#define COLOURS_DIRECT 0x1000000
/* Colour numbers below 256 still select from the palette. */
#define SET_COLOUR(plain, bright, extended)                                                        \
	"\033[%?%p1%{8}%<%t" plain "%p1%d%e%p1%{16}%<%t" bright                                    \
	"%p1%{8}%-%d%e%p1%{256}%<%t" extended ";5;%p1%d%e" extended                                \
	";2;%p1%{65536}%/%d;%p1%{256}%/%{255}%&%d;%p1%{255}%&%d%;m"

/* Appends a little-endian number as hex digits. */
static void add_number(struct buffer *out, long value, int bytes)
{
	for (int i = 0; i < bytes; i++)
		buffer_printf(out, "%02lX", (unsigned long)value >> 8 * i & 255);
}

static void add_string(struct buffer *out, const char *text)
{
	do
		add_number(out, *text, 1);
	while (*text++);
}

static const char *string_capability(const char *name)
{
	if (strcmp(name, "setaf") == 0)
		return SET_COLOUR("3", "9", "38");
	if (strcmp(name, "setab") == 0)
		return SET_COLOUR("4", "10", "48");
	return strcmp(name, "initc") == 0 || strcmp(name, "oc") == 0 ? NULL : tigetstr(name);
}

/*
 * Returns the terminal's description with 24-bit colour added, as a $TERMINFO value to free.
 * ncurses detects such colour only from a description, and few terminals have one that declares it.
 * The layout is that of term(5), with two hex digits for each byte.
 */
static char *describe_with_direct_colour(const char *name)
{
	scoped_buffer header = { 0 }, body = { 0 }, strings = { 0 };
	long count;

	add_number(&header, MAGIC_WIDE_NUMBERS, 2);
	add_string(&body, name);
	add_number(&header, (long)strlen(name) + 1, 2);
	for (count = 0; boolnames[count]; count++)
		add_number(&body,
			   tigetflag(boolnames[count]) > 0 && strcmp(boolnames[count], "ccc") != 0,
			   1);
	add_number(&header, count, 2);
	add_number(&body, 0, body.length % 4 != 0); /* Numbers start at an even offset. */
	for (count = 0; numnames[count]; count++)
		add_number(&body,
			   strcmp(numnames[count], "colors") == 0 ? COLOURS_DIRECT
			   : strcmp(numnames[count], "pairs") == 0
				   ? 0x10000
				   : MAX(tigetnum(numnames[count]), -1),
			   4);
	add_number(&header, count, 2);
	for (count = 0; strnames[count]; count++) {
		const char *value = string_capability(strnames[count]);
		bool present = value && (intptr_t)value != -1;

		add_number(&body, present ? (long)strings.length / 2 : -1, 2);
		if (present)
			add_string(&strings, value);
	}
	add_number(&header, count, 2);
	add_number(&header, (long)strings.length / 2, 2);
	add_number(&strings, 0, strings.length % 4 != 0);
	return xasprintf("hex:%s%s%s" RGB_SECTION, header.data, body.data, strings.data);
}

/* xterm's defaults. */
static int palette(int index)
{
	static const int first[] = {
		0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
		0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
	};
	static const int level[] = { 0, 95, 135, 175, 215, 255 };

	if (index < 16)
		return first[index];
	if (index >= 232)
		return (8 + 10 * (index - 232)) * 0x010101;
	index -= 16;
	return level[index / 36] << 16 | level[index / 6 % 6] << 8 | level[index % 6];
}

static int nearest(int rgb, int from, int to)
{
	int best = from, least = INT_MAX;

	for (int index = from; index < to; index++) {
		int distance = 0, candidate = palette(index);

		for (int shift = 0; shift < 24; shift += 8) {
			int difference = (rgb >> shift & 255) - (candidate >> shift & 255);

			distance += difference * difference;
		}
		best = distance < least ? index : best;
		least = MIN(distance, least);
	}
	return best;
}

/* Returns the nearest colour number that the terminal has, or -1 for its default. */
static int fit_colour(uint32_t colour, int available)
{
	int value = (int)(colour & 0xffffff);

	if (!colour || available < 8)
		return -1;
	if (colour & COLOUR_INDEXED && (value < 16 || available >= 256))
		return value < available ? value : value == 8 ? 7 : value - 8;
	value = colour & COLOUR_INDEXED ? palette(value) : value;
	if (available >= COLOURS_DIRECT)
		return value < 256 ? value | 0x100 : value;
	return available >= 256 ? nearest(value, 16, 256) : nearest(value, 0, MIN(available, 16));
}

/* The state is global, because the crash handler has to restore the terminal. */
static struct {
	SCREEN *curses;
	struct termios original;
	struct screen_traits traits;
	bool mouse, speaks_xterm, is_kept;
	int cursor_x, cursor_y, shape, shown_shape;
	struct {
		uint32_t foreground, background;
		int number;
	} last_pair;
} screen;

static void emit(const char *text)
{
	if (screen.speaks_xterm)
		file_write_all(STDOUT_FILENO, text, strlen(text));
}

static void on_crash(int number)
{
	emit(MODES_OFF "\033[m\033[?25h\033[?1049l");
	tcsetattr(STDIN_FILENO, TCSANOW, &screen.original);
	raise(number);
}

int screen_check(struct error *err)
{
	const char *name = getenv("TERM");
	int status;
	bool capable;

	if (screen.curses)
		return 0;
	if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return error_set(
			err, "this system does not know the terminal '%s'; set TERM=xterm-256color",
			name ? name : "");
	capable = tigetstr("cup") != NULL;
	del_curterm(cur_term);
	return capable ? 0
		       : error_set(err,
				   "the terminal '%s' cannot move its cursor; set TERM, or run "
				   "with --headless",
				   name);
}

struct winsize screen_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
		return (struct winsize){ .ws_col = 80, .ws_row = 24 };
	return size;
}

static SCREEN *start_curses(void)
{
	const char *name = getenv("TERM"), *depth = getenv("COLORTERM");
	scoped_free char *theirs = xstrdup_or_null(getenv("TERMINFO"));
	scoped_free char *direct = NULL;
	SCREEN *curses;
	int status;

	if (name && (text_equal(depth, "truecolor") || text_equal(depth, "24bit")) &&
	    setupterm(NULL, STDOUT_FILENO, &status) == OK) {
		direct = tigetnum("colors") >= 8 ? describe_with_direct_colour(name) : NULL;
		del_curterm(cur_term);
	}
	if (direct)
		setenv("TERMINFO", direct, 1);
	use_tioctl(TRUE);
	curses = newterm(NULL, stdout, stdin);
	if (theirs)
		setenv("TERMINFO", theirs, 1);
	else
		unsetenv("TERMINFO");
	return curses;
}

/* Returns true at the reply to the last query, which every terminal answers. */
static bool read_replies(struct buffer *heard, struct buffer *typed)
{
	struct input input = { 0 };

	for (size_t size; input.kind != INPUT_IDENTITY && heard->length &&
			  (size = input_decode(&input, heard->data, heard->length, false));) {
		if (input.kind == INPUT_COLOUR)
			*(input.on ? &screen.traits.background : &screen.traits.foreground) =
				input.colour;
		else
			buffer_add(typed, heard->data, size);
		buffer_consume(heard, size);
	}
	return input.kind == INPUT_IDENTITY;
}

static void learn_colours(struct buffer *typed)
{
	const char *hint = getenv("COLORFGBG");
	bool light = hint && (text_ends(hint, ";7") || text_ends(hint, ";15"));
	int64_t until_ms = clock_steady_ms() + REPLY_TIMEOUT_MS;
	scoped_buffer heard = { 0 };
	uint32_t back;

	screen.traits.foreground = light ? 0 : 0xffffff;
	screen.traits.background = light ? 0xffffff : 0;
	emit(QUERIES);
	while (screen.speaks_xterm && !read_replies(&heard, typed) &&
	       poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1,
		    (int)MAX(until_ms - clock_steady_ms(), 0)) > 0) {
		char chunk[256];
		ssize_t got = read(STDIN_FILENO, chunk, sizeof(chunk));

		if (got <= 0)
			break;
		buffer_add(&heard, chunk, (size_t)got);
	}
	buffer_add(typed, heard.data, heard.length);
	back = screen.traits.background;
	screen.traits.light = (back >> 16) * 3 + (back >> 8 & 255) * 6 + (back & 255) > 1280;
}

static void restore_on(int number)
{
	const struct sigaction action = { .sa_handler = on_crash,
					  .sa_flags = SA_RESETHAND | SA_NODEFER };

	sigaction(number, &action, NULL);
}

void screen_guard(void)
{
	if (screen.curses)
		restore_on(SIGTERM);
}

/* The terminal may have been resized while no screen was listening. */
static void reopen(struct screen_traits *traits)
{
	const struct winsize size = screen_size();

	if (is_term_resized(size.ws_row, size.ws_col))
		screen_fit();
	*traits = screen.traits;
}

int screen_open(struct screen_traits *traits, bool mouse, struct buffer *typed, struct error *err)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };
	const char *no_colour = getenv("NO_COLOR"), *name = getenv("TERM");

	if (screen.curses) {
		reopen(traits);
		return 0;
	}
	if (tcgetattr(STDIN_FILENO, &screen.original) < 0 || !(screen.curses = start_curses()))
		return error_set(err, "the terminal cannot be used; check TERM");
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		restore_on(crashes[i]);
	screen.mouse = mouse;
	screen.speaks_xterm = name && !text_starts(name, "linux") && !text_starts(name, "vt");
	screen.traits.unicode = text_equal(nl_langinfo(CODESET), "UTF-8");
	raw();
	noecho();
	nonl();
	typeahead(-1);
	if (!(no_colour && *no_colour) && has_colors() && start_color() == OK &&
	    use_default_colors() == OK)
		screen.traits.colours = COLORS;
	screen_resume();
	learn_colours(typed);
	*traits = screen.traits;
	return 0;
}

void screen_suspend(void)
{
	emit(MODES_OFF);
	screen.shown_shape = 0;
	endwin();
}

/* Each screen buffer has its own kitty keyboard mode, so set it after switching buffers. */
void screen_resume(void)
{
	refresh();
	screen_fit();
	emit(screen.mouse ? MODES_ON MOUSE_ON : MODES_ON);
}

bool screen_keep(bool is_kept)
{
	bool was_kept = screen.is_kept;

	screen.is_kept = is_kept;
	return was_kept;
}

bool screen_is_showing(void)
{
	return screen_is_open() && !isendwin();
}

bool screen_is_open(void)
{
	return screen.curses != NULL;
}

void screen_close(void)
{
	if (!screen.curses || screen.is_kept)
		return;
	screen_suspend();
	delscreen(screen.curses);
	screen.curses = NULL;
}

void screen_fit(void)
{
	const struct winsize size = screen_size();

	resize_term(size.ws_row, size.ws_col);
	screen_repaint();
}

void screen_repaint(void)
{
	clearok(curscr, TRUE);
}

static int pair_for(struct style style)
{
	int foreground, background;

	if (style.foreground == screen.last_pair.foreground &&
	    style.background == screen.last_pair.background)
		return screen.last_pair.number;
	foreground = fit_colour(style.foreground, screen.traits.colours);
	background = fit_colour(style.background, screen.traits.colours);
	screen.last_pair.foreground = style.foreground;
	screen.last_pair.background = style.background;
	screen.last_pair.number =
		foreground < 0 && background < 0 ? 0 : alloc_pair(foreground, background);
	return screen.last_pair.number = MAX(screen.last_pair.number, 0);
}

static cchar_t compose(const wchar_t *cluster, struct style style)
{
	static const attr_t attributes[] = { A_BOLD,	  A_DIM,     A_ITALIC,
					     A_UNDERLINE, A_REVERSE, A_BLINK };
	int pair = pair_for(style);
	attr_t chosen = A_NORMAL;
	cchar_t cell;

	for (size_t bit = 0; style.attributes >> bit && bit < ARRAY_SIZE(attributes); bit++)
		chosen |= style.attributes >> bit & 1 ? attributes[bit] : 0;
	setcchar(&cell, cluster, chosen, 0, &pair);
	return cell;
}

static wchar_t ascii_for(wchar_t character)
{
	if (character < 0x2500 || character > 0x257f)
		return character == 0xa0 ? L' ' : L'?';
	return character <= 0x2501 || character == 0x2550   ? L'-'
	       : character <= 0x2503 || character == 0x2551 ? L'|'
							    : L'+';
}

void screen_put(int x, int y, const wchar_t *cluster, struct style style)
{
	bool plain = *cluster >= L' ' && *cluster < 0x7f && !cluster[1];
	bool printable = plain || (screen.traits.unicode && wcwidth(*cluster) > 0);
	const cchar_t cell = compose(printable ? cluster
					       : (wchar_t[]){ *cluster >= L' ' && *cluster < 0x7f
								      ? *cluster
								      : ascii_for(*cluster),
							      0 },
				     style);

	mvadd_wch(y, x, &cell);
}

void screen_fill(int x, int y, int width, struct style style)
{
	const cchar_t blank = compose(L" ", style);

	if (width > 0)
		mvhline_set(y, x, &blank, width);
}

void screen_place_cursor(int x, int y, int shape)
{
	screen.cursor_x = x;
	screen.cursor_y = y;
	screen.shape = shape;
}

void screen_show(void)
{
	if (screen.cursor_x < 0)
		curs_set(0);
	leaveok(stdscr, screen.cursor_x < 0);
	move(screen.cursor_y, MAX(screen.cursor_x, 0));
	refresh();
	if (screen.cursor_x >= 0)
		curs_set(1);
	if (screen.shape != screen.shown_shape)
		emit((char[]){ '\033', '[', (char)('0' + (screen.shown_shape = screen.shape)), ' ',
			       'q', 0 });
}

void screen_ring(void)
{
	beep();
}

void screen_notify(const char *text)
{
	const char *name = getenv("TERM");
	bool wants_777 = getenv("VTE_VERSION") ||
			 (name && (text_starts(name, "foot") || text_starts(name, "rxvt")));
	scoped_buffer sequence = { 0 };

	buffer_add_text(&sequence, wants_777 ? "\033]777;notify;fumehood;" : "\033]9;fumehood: ");
	for (; *text && sequence.length < 200; text++)
		buffer_add_byte(&sequence,
				*text >= ' ' && *text < 0x7f && *text != ';' ? *text : '?');
	buffer_add_text(&sequence, "\033\\");
	emit(sequence.data);
}

void screen_copy(const char *text, size_t length)
{
	scoped_buffer sequence = { 0 };

	buffer_add_text(&sequence, "\033]52;c;");
	encode_base64(&sequence, text, length);
	buffer_add_text(&sequence, "\033\\");
	emit(sequence.data);
}
