#include "tui/terminal/input.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "core/util/text.h"
#include "core/util/utf8.h"
#include "tui/terminal/emulator.h"

#define PASTE_END "\033[201~"
#define SEQUENCE_MAX 256
#define KITTY_FUNCTIONAL 57344

static const struct {
	const char *name;
	uint32_t key;
} names[] = {
	{ "tab", K_TAB }, { "enter", K_ENTER }, { "esc", K_ESCAPE }, { "backspace", K_BACKSPACE },
	{ "space", ' ' }, { "up", K_UP }, { "down", K_DOWN }, { "right", K_RIGHT }, { "left", K_LEFT },
	{ "home", K_HOME }, { "end", K_END }, { "insert", K_INSERT }, { "delete", K_DELETE },
	{ "pgup", K_PAGE_UP }, { "pgdn", K_PAGE_DOWN },
}, modifier_names[] = { { "ctrl-", K_CTRL }, { "alt-", K_ALT }, { "shift-", K_SHIFT } };

static uint32_t with_modifiers(uint32_t code, long parameter)
{
	uint32_t held = parameter > 1 ? (uint32_t)((parameter - 1) & 7) << 24 : 0;

	/* A character already includes Shift in its case. */
	if (code > ' ' && code < K_UP && code != K_BACKSPACE && held & K_SHIFT && !(held & K_CTRL))
		return (code < 0x80 ? (uint32_t)toupper((int)code) : code) | (held & K_ALT);
	if (code < 0x80 && held & K_CTRL)
		code = (uint32_t)tolower((int)code);
	return code ? code | held : 0;
}

static uint32_t key_of_letter(char letter)
{
	static const char letters[] = "ABCDHF";
	const char *found = letter ? strchr(letters, letter) : NULL;

	if (letter >= 'P' && letter <= 'S')
		return K_F1 + (uint32_t)(letter - 'P');
	return found ? K_UP + (uint32_t)(found - letters) : letter == 'M' ? K_ENTER : 0;
}

static uint32_t key_of_number(long number)
{
	static const uint32_t keys[] = {
		0,	  K_HOME,   K_INSERT,  K_DELETE,  K_END,    K_PAGE_UP, K_PAGE_DOWN,
		K_HOME,	  K_END,    0,	       0,	  K_F1,	    K_F1 + 1,  K_F1 + 2,
		K_F1 + 3, K_F1 + 4, 0,	       K_F1 + 5,  K_F1 + 6, K_F1 + 7,  K_F1 + 8,
		K_F1 + 9, 0,	    K_F1 + 10, K_F1 + 11,
	};

	return number >= 0 && number < (long)ARRAY_SIZE(keys) ? keys[number] : 0;
}

static uint32_t key_of_code(long code)
{
	static const uint32_t keypad[] = {
		'0',	'1',	   '2',		'3',	'4',	'5',	  '6',
		'7',	'8',	   '9',		'.',	'/',	'*',	  '-',
		'+',	K_ENTER,   '=',		',',	K_LEFT, K_RIGHT,  K_UP,
		K_DOWN, K_PAGE_UP, K_PAGE_DOWN, K_HOME, K_END,	K_INSERT, K_DELETE,
	};
	const long keypad_start = 57399;

	if (code >= keypad_start && code < keypad_start + (long)ARRAY_SIZE(keypad))
		return keypad[code - keypad_start];
	return code > 0 && code < KITTY_FUNCTIONAL ? (uint32_t)code : 0;
}

static void decode_csi(struct input *input, const char *body, char final)
{
	char leader = (char)(*body > ';' && *body < '@' ? *body++ : 0);
	long values[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(values) && *body != final; i++) {
		values[i] = MIN(strtol(body, NULL, 10), INT32_MAX);
		body += strspn(body, "0123456789:");
		body += *body == ';';
	}
	if (leader == '<' && (final == 'M' || final == 'm'))
		*input = (struct input){ INPUT_MOUSE, .button = (int)values[0],
					 .x = (int)values[1] - 1, .y = (int)values[2] - 1,
					 .on = final == 'M' };
	else if (leader)
		input->kind = leader == '?' && final == 'c' ? INPUT_IDENTITY : INPUT_IGNORED;
	else if (final == 'I' || final == 'O')
		*input = (struct input){ INPUT_FOCUS, .on = final == 'I' };
	else if (final == 'Z')
		input->key = K_TAB | K_SHIFT;
	else if (final == 'u' || (final == '~' && values[0] == 27))
		input->key = with_modifiers(key_of_code(values[final == 'u' ? 0 : 2]), values[1]);
	else if (final != 'M')
		input->key = with_modifiers(
			final == '~' ? key_of_number(values[0]) : key_of_letter(final), values[1]);
}

static size_t decode_sequence(struct input *input, const char *data, size_t length)
{
	size_t end = 2;

	if (length >= 6 && memcmp(data, "\033[200~", 6) == 0) {
		const char *stop = memmem(data, length, PASTE_END, strlen(PASTE_END));

		*input = (struct input){ INPUT_PASTE, .text = data + 6,
					 .length = stop ? (size_t)(stop - data - 6) : 0 };
		return stop ? (size_t)(stop - data) + strlen(PASTE_END) : 0;
	}
	while (end < length && end < SEQUENCE_MAX && data[end] >= ' ' && data[end] < '@')
		end++;
	if (end == length)
		return 0;
	/* A terminal without SGR reports sends three raw bytes, which must not count as keys. */
	if (end == 2 && data[1] == '[' && data[2] == 'M')
		return length < 6 ? 0 : 6;
	if (data[end] >= '@')
		decode_csi(input, data + 2, data[end]);
	if (data[1] == 'O' && data[end] == 'M')
		input->key = K_ENTER;
	return end + 1;
}

/* Decodes a reply to OSC 10 or 11, which ends with ;rgb:RRRR/GGGG/BBBB. */
static size_t decode_colour(struct input *input, const char *data, size_t length)
{
	size_t end = 2;
	const char *at;

	while (end < length && data[end] != '\a' && !(data[end] == '\\' && data[end - 1] == '\033'))
		end++;
	if (end == length)
		return length > SEQUENCE_MAX ? length : 0;
	at = memmem(data, end, ";rgb:", 5);
	if (!at)
		return end + 1;
	*input = (struct input){ INPUT_COLOUR, .on = data[3] == '1' };
	at += 4;
	for (int part = 0; part < 3 && at + 2 < data + end; part++) {
		input->colour = input->colour << 8 |
				(uint32_t)strtoul((char[]){ at[1], at[2], 0 }, NULL, 16);
		for (at++; isxdigit((unsigned char)*at);)
			at++;
	}
	return end + 1;
}

static size_t decode_plain(struct input *input, const char *data, size_t length, bool settled)
{
	uint32_t code;
	size_t size = utf8_decode(data, length, &code);

	if (code == UTF8_INVALID)
		return !settled && utf8_unfinished(data, length) == length ? 0 : size;
	if (code < ' ' && code != K_TAB && code != K_ENTER && code != K_ESCAPE)
		code = K_CTRL | (code ? (uint32_t)tolower((int)code + '@') : ' ');
	input->key = code;
	return size;
}

size_t input_decode(struct input *input, const char *data, size_t length, bool settled)
{
	size_t size = 0;

	*input = (struct input){ 0 };
	if (*data == K_ESCAPE && length > 1 && (data[1] == '[' || data[1] == 'O'))
		size = decode_sequence(input, data, length);
	else if (*data == K_ESCAPE && length > 1 && data[1] == ']' &&
		 (length == 2 || data[2] == '1'))
		size = decode_colour(input, data, length);
	else if (*data == K_ESCAPE && length > 1 && data[1] != K_ESCAPE)
		settled |= utf8_unfinished(data + 1, length - 1) != length - 1;
	else if (*data != K_ESCAPE || length > 1 || settled)
		size = decode_plain(input, data, length, settled);
	if (!size && settled && input->kind != INPUT_PASTE) {
		size = 1 + decode_plain(input, data + 1, length - 1, true);
		input->key |= input->key ? K_ALT : 0;
	}
	if (input->key)
		input->kind = INPUT_KEY;
	return size;
}

uint32_t key_parse(const char *name)
{
	uint32_t character;
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(modifier_names); i++) {
		size_t length = strlen(modifier_names[i].name);
		uint32_t rest = strncasecmp(name, modifier_names[i].name, length) == 0
					? key_parse(name + length)
					: 0;

		if (rest)
			return with_modifiers(rest & K_CODE,
					      (long)((rest | modifier_names[i].key) >> 24) + 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i].name) == 0)
			return names[i].key;
	if (tolower((unsigned char)*name) == 'f' && text_number(name + 1, 12, &number) && number)
		return K_F1 + (uint32_t)number - 1;
	return *name && utf8_decode(name, strlen(name), &character) == strlen(name) &&
			       character > ' ' && character != UTF8_INVALID
		       ? character
		       : 0;
}

struct key_names key_text(uint32_t key)
{
	uint32_t code = key & K_CODE;
	scoped_buffer name = { 0 };
	struct key_names full;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].key == code)
			buffer_add_text(&name, names[i].name);
	if (code >= K_F1)
		buffer_printf(&name, "f%u", code - K_F1 + 1);
	else if (!name.length)
		utf8_encode(&name, code);
	snprintf(full.text, sizeof(full.text), "%s%s%s%s", key & K_CTRL ? "ctrl-" : "",
		 key & K_ALT ? "alt-" : "", key & K_SHIFT ? "shift-" : "", name.data);
	return full;
}

static void encode_special(struct buffer *out, const struct modes *modes, uint32_t code,
			   uint32_t modifiers)
{
	static const int numbers[] = { 2, 3, 5, 6, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24 };
	bool is_function = code >= K_F1 && code < K_F1 + 4;
	int letter = code <= K_END ? "ABCDHF"[code - K_UP]
		     : is_function ? (int)('P' + code - K_F1)
				   : 0;

	if (letter && modifiers > 1)
		buffer_printf(out, "\033[1;%u%c", modifiers, letter);
	else if (letter)
		buffer_printf(out, "\033%c%c", is_function || modes->application_cursor ? 'O' : '[',
			      letter);
	else if (modifiers > 1)
		buffer_printf(out, "\033[%d;%u~", numbers[code - K_INSERT], modifiers);
	else
		buffer_printf(out, "\033[%d~", numbers[code - K_INSERT]);
}

static void encode_legacy(struct buffer *out, uint32_t key)
{
	uint32_t code = key & K_CODE;

	if (key & K_ALT)
		buffer_add_byte(out, K_ESCAPE);
	if (code == K_TAB && key & K_SHIFT)
		buffer_add_text(out, "\033[Z");
	/* Assistants insert a newline for this, and shells treat it as Enter. */
	else if (code == K_ENTER && key & K_SHIFT)
		buffer_add_byte(out, '\n');
	else if (key & K_CTRL && (code == ' ' || (code >= '@' && code < K_BACKSPACE)))
		buffer_add_byte(out, (int)code & 0x1f);
	else if (key & K_CTRL && (code == '/' || code == '-' || code == K_BACKSPACE))
		buffer_add_byte(out, code == K_BACKSPACE ? '\b' : 0x1f);
	else
		utf8_encode(out, code);
}

static void encode_key(struct buffer *out, const struct modes *modes, uint32_t key)
{
	uint32_t code = key & K_CODE, modifiers = (key >> 24) + 1;
	bool has_no_legacy_form =
		(code == K_ENTER && key & (K_SHIFT | K_CTRL)) || (key & K_CTRL && key & K_SHIFT);

	if (code >= K_UP) {
		encode_special(out, modes, code, modifiers);
	} else if (modes->keyboard[modes->keyboard_depth] && key == K_ESCAPE) {
		buffer_add_text(out, "\033[27u");
	} else if (modes->keyboard[modes->keyboard_depth] && modifiers > 1 &&
		   key != (K_SHIFT | ' ')) {
		bool capital = code >= 'A' && code <= 'Z';

		buffer_printf(out, "\033[%u;%uu", capital ? code | ' ' : code,
			      modifiers + (capital && !(key & K_SHIFT)));
	} else if (modes->modify_other_keys && has_no_legacy_form) {
		buffer_printf(out, "\033[27;%u;%u~", modifiers, code);
	} else {
		encode_legacy(out, key);
	}
}

/* Strip ESC, so that pasted text cannot end the bracketed paste and continue as keys. */
static void encode_paste(struct buffer *out, const struct modes *modes, const struct input *input)
{
	buffer_add_text(out, modes->bracketed_paste ? "\033[200~" : "");
	for (size_t i = 0; i < input->length; i++)
		if (input->text[i] != K_ESCAPE)
			buffer_add_byte(out, input->text[i]);
	buffer_add_text(out, modes->bracketed_paste ? "\033[201~" : "");
}

static void encode_mouse(struct buffer *out, const struct modes *modes, const struct input *input)
{
	const int legacy_max = 222, no_button = 3;
	bool moved = input->button & MOUSE_MOVED;

	if (!modes->mouse ||
	    (moved &&
	     (modes->mouse == 1000 || (modes->mouse == 1002 && (input->button & 3) == no_button))))
		return;
	if (modes->sgr_mouse)
		buffer_printf(out, "\033[<%d;%d;%d%c", input->button, input->x + 1, input->y + 1,
			      input->on ? 'M' : 'm');
	else if (input->x < legacy_max && input->y < legacy_max)
		buffer_printf(out, "\033[M%c%c%c", ' ' + (input->on ? input->button : no_button),
			      '!' + input->x, '!' + input->y);
}

void encode_input(struct buffer *out, const struct modes *modes, const struct input *input)
{
	if (input->kind == INPUT_KEY)
		encode_key(out, modes, input->key);
	else if (input->kind == INPUT_PASTE)
		encode_paste(out, modes, input);
	else if (input->kind == INPUT_MOUSE)
		encode_mouse(out, modes, input);
	else if (input->kind == INPUT_FOCUS && modes->focus_events)
		buffer_add_text(out, input->on ? "\033[I" : "\033[O");
}
