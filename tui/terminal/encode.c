#include "tui/terminal/encode.h"

#include "core/util/utf8.h"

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
