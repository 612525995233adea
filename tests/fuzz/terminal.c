/* Parts, each of which is two bytes for a size and then output. All of it is also tried as input.
 */
#include "tests/fuzz/support.h"
#include "tui/output/output.h"
#include "tui/terminal/emulator.h"
#include "tui/terminal/input.h"

void fuzz_set_up(void)
{
}

static void check_screen(const struct emulator *emulator)
{
	const struct grid *grid = &emulator->grid;
	scoped_buffer text = { 0 };

	require(emulator->cursor.row >= 0 && emulator->cursor.row < grid->rows);
	require(emulator->cursor.column >= 0 && emulator->cursor.column <= grid->columns);
	grid_add_text(grid, &text, (struct position){ -MIN(grid->history_count, 50), 0 },
		      (struct position){ grid->rows - 1, grid->columns });
	require_sanitize(&text, "\n");
}

static void type(const struct modes *modes, struct bytes keys)
{
	scoped_buffer out = { 0 };

	while (keys.length) {
		struct input input;
		size_t length = input_decode(&input, keys.data, keys.length, false);

		if (!length)
			length = input_decode(&input, keys.data, keys.length, true);
		if (!length)
			return; /* A paste that has no end yet. */
		require(length <= keys.length);
		encode_input(&out, modes, &input);
		if (input.kind == INPUT_KEY)
			buffer_add_text(&out, key_text(input.key).text);
		take_bytes(&keys, length);
	}
}

static void filter(struct bytes output)
{
	scoped_buffer pending = { 0 };
	scoped_buffer safe = { 0 };

	while (output.length) {
		const struct bytes part = take_part(&output);

		buffer_add(&pending, part.data, part.length);
		sanitize_add(&safe, &pending);
	}
	require_sanitize(&safe, "\n\r\t\033");
	for (const char *at = buffer_text(&safe); (at = strchr(at, '\033')); at++)
		require(at[1] == '[' && at[2 + strspn(at + 2, "0123456789;")] == 'm');
}

void fuzz_one(struct bytes input)
{
	struct emulator *emulator = emulator_new(20, 5);

	for (struct bytes rest = input; rest.length;) {
		struct bytes part = take_part(&rest);
		const unsigned int columns = take_byte(&part), rows = take_byte(&part);

		emulator_resize(emulator, (int)columns % 100, (int)rows % 32);
		emulator->modes_only = rows >= 224;
		while (part.length) {
			const struct bytes piece = take_bytes(&part, rows & 32 ? 3 : SIZE_MAX);

			emulator_feed(emulator, piece.data, piece.length);
		}
		check_screen(emulator);
	}
	type(&emulator->modes, input);
	filter(input);
	emulator_free(emulator);
}
