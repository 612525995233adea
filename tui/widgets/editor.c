#include "tui/widgets/editor.h"

#include "core/util/utf8.h"

#define TEXT_BYTES_MAX 4096

struct editor_view {
	struct ui_view view;
	struct editor editor;
	struct buffer text;
	size_t cursor;
};

static size_t step(const struct editor_view *self, size_t at, int direction)
{
	while (direction < 0 ? at > 0 : at < self->text.length) {
		at += (size_t)direction;
		if ((self->text.data[at] & 0xc0) != 0x80)
			break;
	}
	return at;
}

static void splice_text(struct editor_view *self, size_t from, size_t to, const char *text,
			size_t length)
{
	struct buffer changed = { 0 };

	buffer_add(&changed, self->text.data, from);
	for (size_t i = 0; i < length && self->text.length + i < TEXT_BYTES_MAX; i++)
		buffer_add_byte(&changed, (unsigned char)text[i] < ' ' ? ' ' : text[i]);
	self->cursor = changed.length;
	buffer_add_text(&changed, buffer_text(&self->text) + to);
	buffer_free(&self->text);
	self->text = changed;
}

static size_t word_start(const struct editor_view *self)
{
	size_t at = self->cursor;

	while (at && self->text.data[at - 1] == ' ')
		at--;
	while (at && self->text.data[at - 1] != ' ')
		at--;
	return at;
}

static void edit(struct editor_view *self, uint32_t key)
{
	scoped_buffer typed = { 0 };
	size_t at = self->cursor, end = self->text.length;

	if (key == K_LEFT || key == K_RIGHT)
		self->cursor = step(self, at, key == K_LEFT ? -1 : 1);
	else if (key == K_HOME || key == (K_CTRL | 'a') || key == K_END || key == (K_CTRL | 'e'))
		self->cursor = key == K_HOME || key == (K_CTRL | 'a') ? 0 : end;
	else if (key == K_BACKSPACE || key == (K_CTRL | 'h'))
		splice_text(self, step(self, at, -1), at, "", 0);
	else if (key == K_DELETE || key == (K_CTRL | 'k'))
		splice_text(self, at, key == K_DELETE ? step(self, at, 1) : end, "", 0);
	else if (key == (K_CTRL | 'u') || key == (K_CTRL | 'w'))
		splice_text(self, key == (K_CTRL | 'u') ? 0 : word_start(self), at, "", 0);
	else if (key >= ' ' && key < K_UP)
		utf8_encode(&typed, key);
	if (typed.length)
		splice_text(self, at, at, typed.data, typed.length);
}

static void finish(struct editor_view *self, bool accepted)
{
	struct editor editor = self->editor;
	scoped_free char *text = accepted ? buffer_take(&self->text) : NULL;

	self->editor.data = NULL;
	app_pop(self->view.app);
	editor.done(&editor, text);
	if (editor.data)
		editor.free_data(editor.data);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct editor_view *self = (struct editor_view *)view;

	if (input->key == K_ENTER || input->key == K_ESCAPE || input->key == (K_CTRL | 'c')) {
		finish(self, input->key == K_ENTER);
		return true;
	}
	if (input->kind == INPUT_PASTE)
		splice_text(self, self->cursor, self->cursor, input->text, input->length);
	edit(self, input->key);
	if (self->editor.live)
		self->editor.done(&self->editor, buffer_text(&self->text));
	return true;
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	const struct editor_view *self = (struct editor_view *)view;
	const char *text = buffer_text(&self->text);
	size_t from = self->cursor;
	int used = 0;

	row_printf(out, LOOK_KEY, "%s ", self->editor.label);
	while (from && used < out->right - out->x - 10) {
		size_t before = step(self, from, -1);

		used += text_columns(out->canvas, text + before, from - before);
		from = before;
	}
	screen_place_cursor(out->x + used, out->y, 0);
	row_text(out, LOOK_TEXT, text + from);
}

static void release(struct ui_view *view)
{
	struct editor_view *self = (struct editor_view *)view;

	if (self->editor.data)
		self->editor.free_data(self->editor.data);
	buffer_free(&self->text);
	free(self);
}

void editor_open(struct app *app, const struct editor *editor)
{
	static const struct view_ops ops = {
		.floats = true, .footer = footer, .input = on_input, .free = release
	};
	struct editor_view *self = xcalloc(1, sizeof(*self));

	self->editor = *editor;
	buffer_add_text(&self->text, editor->initial ? editor->initial : "");
	self->cursor = self->text.length;
	app_push(app, &self->view, &ops);
}
