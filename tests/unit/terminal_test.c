#include "core/review/word_diff.h"
#include "tests/unit/unit.h"
#include "tui/terminal/emulator.h"
#include "tui/terminal/input.h"

static struct emulator *emulator;

static void start(int columns, int rows)
{
	emulator_free(emulator);
	emulator = emulator_new(columns, rows);
}

/* A byte at a time, so that every sequence is also split at every place. */
static void feed(const char *text)
{
	while (*text)
		emulator_feed(emulator, text++, 1);
}

static const char *contents(void)
{
	static struct buffer text;
	const struct grid *grid = &emulator->grid;

	buffer_truncate(&text, 0);
	grid_add_text(grid, &text, (struct position){ -grid->history_count, 0 },
		      (struct position){ grid->rows - 1, grid->columns });
	while (text.length && text.data[text.length - 1] == '\n')
		buffer_truncate(&text, text.length - 1);
	return buffer_text(&text);
}

static const struct cell *cell(int row, int column)
{
	return &grid_line(&emulator->grid, row)->cells[column];
}

TEST(the_known_faults_of_libvterm_are_kept_from_it)
{
	start(20, 3);
	feed("\033[5b\033[0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;0;2ma\033[2b\033_Gapc\033\\\033[s\033["
	     "22mé\033[3;3H\033[u日");
	assert_string_equal(contents(), "aaa日");
	assert_int_equal(cell(0, 0)->attributes, STYLE_DIM);
	feed("\033[?1000;1002;1006;2026h");
	assert_true(emulator->modes.mouse == 1002 && emulator->modes.sgr_mouse &&
		    emulator->modes.synchronised);
}

TEST(colours_come_in_every_spelling)
{
	start(20, 3);
	feed("\033[38;2;1;2;3ma\033[38:2::1:2:3;1mb\033[38:2:1:2:3;58;5;4;4:3mc\033[0;91;48;5;"
	     "200md");
	for (int column = 0; column < 3; column++)
		assert_int_equal(cell(0, column)->foreground, COLOUR_RGB | 0x010203);
	assert_int_equal(cell(0, 2)->attributes, STYLE_BOLD | STYLE_UNDERLINE);
	assert_int_equal(cell(0, 3)->foreground, COLOUR_INDEXED | 9);
	assert_int_equal(cell(0, 3)->background, COLOUR_INDEXED | 200);
}

TEST(editing_sequences_move_cells)
{
	start(10, 4);
	feed("abcdef\033[1;2H\033[2P\033[@\r\n2\r\n3\r\n4\033[2;3r\033[2;1H\033M\033[r\033(0q\033("
	     "B");
	assert_string_equal(contents(), "─ def\n\n2\n4");
	feed("\033[2J\033[H日本\033[2Gx");
	assert_string_equal(contents(), " x本");
}

TEST(wrapped_lines_survive_resizing)
{
	start(10, 3);
	feed("0123456789\r\nabcdefghi日本語xyz\r\n$ ");
	for (int columns = 3; columns < 30; columns++) {
		emulator_resize(emulator, columns, 2 + columns % 3);
		assert_string_equal(contents(), "0123456789\nabcdefghi日本語xyz\n$");
		assert_int_equal(emulator->cursor.column, 2);
	}
}

TEST(the_alternate_screen_leaves_no_trace)
{
	start(10, 3);
	feed("one\033[?1049h1\r\n2\r\n3\r\n4");
	emulator_resize(emulator, 8, 5);
	feed("\033[?1049l!");
	assert_string_equal(contents(), "one!");
}

static void add_noise(struct buffer *out, uint32_t *seed)
{
	static const char *const pieces[] = {
		"\0337",       "\0338",	      "\033M",	     "\033D",	 "\033E",
		"\033H",       "\033c",	      "\033(0",	     "\033(B",	 "\033#6",
		"\t",	       "\b",	      "\r",	     "\n",	 "\016",
		"\017",	       "日",	      "\xcc\x81",    "🦀",	 "text and more",
		"\033[?6h",    "\033[?6l",    "\033[?7l",    "\033[?7h", "\033[?69h",
		"\033[4h",     "\033[?1049h", "\033[?1049l", "\033[!p",	 "\033[3g",
		"\033]8;;x\a", "\033[>1u",    "\033[<9u",
	};
	uint32_t kind = next_random(seed, 10);

	if (kind < 5) {
		buffer_add_text(out, pieces[next_random(seed, ARRAY_SIZE(pieces))]);
	} else if (kind < 9) {
		buffer_add_text(out, "\033[");
		for (uint32_t count = next_random(seed, next_random(seed, 20) ? 3 : 50); count--;)
			buffer_printf(out, "%u%s",
				      next_random(seed, next_random(seed, 5) ? 12 : 1 << 23),
				      count ? ";" : "");
		buffer_add_byte(out, '@' + (int)next_random(seed, 63));
	} else {
		buffer_add_byte(out, (int)next_random(seed, 256));
	}
}

TEST(no_output_breaks_it)
{
	uint32_t seed = 1;

	start(80, 24);
	for (int round = 0; round < 40000; round++) {
		scoped_buffer noise = { 0 };

		for (int i = 0; i < 25; i++)
			add_noise(&noise, &seed);
		emulator_feed(emulator, noise.data, noise.length);
		if (!next_random(&seed, 20))
			emulator_resize(emulator, (int)next_random(&seed, 40),
					(int)next_random(&seed, 12));
		assert_in_range(emulator->cursor.row, 0, emulator->grid.rows - 1);
		assert_in_range(emulator->cursor.column, 0, emulator->grid.columns - 1);
	}
}

static uint32_t key_of(const char *bytes)
{
	struct input input;

	assert_int_equal(input_decode(&input, bytes, strlen(bytes), true), strlen(bytes));
	return input.key;
}

TEST(every_protocol_gives_the_same_keys)
{
	struct input input;

	assert_int_equal(key_of("\034"), key_parse("ctrl-\\"));
	assert_int_equal(key_of("\033[92;5u"), key_parse("Ctrl-\\"));
	assert_int_equal(key_of("\033[27;5;92~"), K_CTRL | '\\');
	assert_int_equal(key_of("\033[27;2;71~"), 'G');
	assert_int_equal(key_of("\033[9;2u"), key_parse("shift-tab"));
	assert_int_equal(key_of("\033OA"), K_UP);
	assert_int_equal(key_of("\033[15;3~"), key_parse("alt-f5"));
	assert_int_equal(key_of("\033é"), K_ALT | 0xe9);
	assert_int_equal(key_of("\033"), K_ESCAPE);
	assert_int_equal(input_decode(&input, "\033", 1, false), 0);
	assert_int_equal(input_decode(&input, "\033[200~y", 7, true), 0);
}

TEST(only_similar_lines_get_words_marked)
{
	bool changed[WORDS_LINE_MAX];

	assert_true(words_compare(changed, "f(a, new)", 9, "f(a, old)", 9));
	assert_memory_equal(changed, "\0\0\0\0\0\1\1\1\0", 9);
	assert_false(words_compare(changed, "one thing", 9, "another matter", 14));
}

RUN(CASE(the_known_faults_of_libvterm_are_kept_from_it), CASE(colours_come_in_every_spelling),
    CASE(editing_sequences_move_cells), CASE(wrapped_lines_survive_resizing),
    CASE(the_alternate_screen_leaves_no_trace), CASE(no_output_breaks_it),
    CASE(every_protocol_gives_the_same_keys), CASE(only_similar_lines_get_words_marked))
