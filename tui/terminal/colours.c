#include "tui/terminal/colours.h"

#include <limits.h>
#include <string.h>

#include "core/util/buffer.h"

/* These come last, because term.h defines a macro for every capability's name. */
#include <curses.h>
#include <term.h>

#define MAGIC_WIDE_NUMBERS 01036
/* Colour numbers below 256 still select from the palette. */
#define SET_COLOUR(plain, bright, extended)                                                        \
	"\033[%?%p1%{8}%<%t" plain "%p1%d%e%p1%{16}%<%t" bright                                    \
	"%p1%{8}%-%d%e%p1%{256}%<%t" extended ";5;%p1%d%e" extended                                \
	";2;%p1%{65536}%/%d;%p1%{256}%/%{255}%&%d;%p1%{255}%&%d%;m"

static void add_number(struct buffer *out, long value, int bytes)
{
	for (int i = 0; i < bytes; i++)
		buffer_add_byte(out, (int)((unsigned long)value >> 8 * i & 255));
}

static void add_even(struct buffer *out, const struct buffer *part)
{
	buffer_add(out, part->data, part->length);
	if (out->length % 2)
		buffer_add_byte(out, 0);
}

static const char *string_capability(const char *name)
{
	if (strcmp(name, "setaf") == 0)
		return SET_COLOUR("3", "9", "38");
	if (strcmp(name, "setab") == 0)
		return SET_COLOUR("4", "10", "48");
	return strcmp(name, "initc") == 0 || strcmp(name, "oc") == 0 ? NULL : tigetstr(name);
}

/* The layout is that of term(5). */
static void compile(struct buffer *out, const char *name)
{
	scoped_buffer head = { 0 };
	scoped_buffer numbers = { 0 };
	scoped_buffer offsets = { 0 };
	scoped_buffer strings = { 0 };

	buffer_add(&head, name, strlen(name) + 1);
	for (size_t i = 0; boolnames[i]; i++)
		buffer_add_byte(&head,
				tigetflag(boolnames[i]) > 0 && strcmp(boolnames[i], "ccc") != 0);
	for (size_t i = 0; numnames[i]; i++)
		add_number(&numbers,
			   strcmp(numnames[i], "colors") == 0  ? COLOURS_DIRECT
			   : strcmp(numnames[i], "pairs") == 0 ? 0x10000
							       : MAX(tigetnum(numnames[i]), -1),
			   4);
	for (size_t i = 0; strnames[i]; i++) {
		const char *value = string_capability(strnames[i]);
		bool present = value && (intptr_t)value != -1;

		add_number(&offsets, present ? (long)strings.length : -1, 2);
		if (present)
			buffer_add(&strings, value, strlen(value) + 1);
	}
	add_number(out, MAGIC_WIDE_NUMBERS, 2);
	add_number(out, (long)strlen(name) + 1, 2);
	add_number(out, (long)(head.length - strlen(name) - 1), 2);
	add_number(out, (long)numbers.length / 4, 2);
	add_number(out, (long)offsets.length / 2, 2);
	add_number(out, (long)strings.length, 2);
	add_even(out, &head);
	add_even(out, &numbers);
	add_even(out, &offsets);
	add_even(out, &strings);
	/* The extended section: its five counts, one flag that is set, and that flag's name. */
	buffer_add(out,
		   "\1\0\0\0\0\0\1\0\4\0"
		   "\1\0"
		   "\0\0"
		   "RGB",
		   18);
}

char *colours_direct_description(const char *name)
{
	scoped_buffer compiled = { 0 };
	struct buffer text = { 0 };

	compile(&compiled, name);
	buffer_add_text(&text, "hex:");
	for (size_t i = 0; i < compiled.length; i++)
		buffer_printf(&text, "%02X", (unsigned char)compiled.data[i]);
	return buffer_take(&text);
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

int colours_fit(uint32_t colour, int available)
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
