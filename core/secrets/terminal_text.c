#include "core/secrets/terminal_text.h"

#include <string.h>

#include "core/util/text.h"

#define ESCAPE '\033'
#define PLACE_MAX 100000
#define STRING_BYTES_MAX 4096
#define VECTOR_BYTES 16
#define LINE_CELLS 1024
#define DISPLAYED_MAX (256 << 10) /* Beyond this, only the final state of a line is copied. */

struct line_cell {
	uint64_t output; /* The position of its character in the output. */
	char bytes[4];
	unsigned int size; /* Zero for a blank. */
};

enum state { IN_TEXT, IN_ESCAPE, IN_CSI, IN_PRIVATE_CSI, IN_STRING };

static size_t place_of(struct cursor cursor)
{
	return ((size_t)cursor.row * 37 + (size_t)cursor.column) % TERMINAL_PLACES;
}

static bool is_same(struct cursor a, struct cursor b)
{
	return a.row == b.row && a.column == b.column;
}

static void add_text(struct terminal_text *self, const char *data, size_t length, uint64_t output)
{
	const struct text_origin *last =
		self->origin_count ? &self->origins[self->origin_count - 1] : NULL;

	if (!last || last->output + (self->text.length - last->offset) != output)
		*array_push(self->origins, self->origin_count) =
			(struct text_origin){ self->text.length, output };
	buffer_add(&self->text, data, length);
}

static void end_piece(struct terminal_text *self, struct cursor at)
{
	if (!self->in_piece)
		return;
	*array_push(self->breaks, self->break_count) =
		(struct text_break){ self->text.length, 0, at,
				     self->cursor.row == at.row &&
					     self->cursor.column < at.column };
	self->places[place_of(at)].at = at;
	self->places[place_of(at)].number = self->breaks_dropped + self->break_count;
	self->in_piece = false;
}

static struct text_break *break_at_cursor(const struct terminal_text *self)
{
	size_t place = place_of(self->cursor), number = self->places[place].number;

	return number > self->breaks_dropped && is_same(self->places[place].at, self->cursor)
		       ? &self->breaks[number - self->breaks_dropped - 1]
		       : NULL;
}

/* Prints into the edited line, from this column on. Returns the next column. */
static int put_cells(struct edited_line *line, int column, const char *data, size_t length,
		     uint64_t output)
{
	struct line_cell *cells = line->cells;
	int at = line->wrapped + column;

	while (line->length < MIN(at, LINE_CELLS))
		cells[line->length++] = (struct line_cell){ 0 };
	for (size_t i = 0; i < length && at < LINE_CELLS; i++) {
		if ((data[i] & 0xc0) != 0x80)
			cells[at++] = (struct line_cell){ output + i, { data[i] }, 1 };
		else if (at && cells[at - 1].size < sizeof(cells->bytes) &&
			 cells[at - 1].output + cells[at - 1].size == output + i)
			cells[at - 1].bytes[cells[at - 1].size++] = data[i];
	}
	line->length = MAX(line->length, MIN(at, LINE_CELLS));
	return at - line->wrapped;
}

/* Fills the cells from the text before the cursor, so that plain output never needs them. */
static void start_editing(struct terminal_text *self)
{
	const char *text = self->text.data;
	size_t at = self->text.length;
	int column = self->cursor.column;

	self->line = (struct edited_line){ self->line.cells
						   ?: xcalloc(LINE_CELLS, sizeof(struct line_cell)),
					   .row = self->cursor.row, .is_active = true };
	while (at && column && text[at - 1] != '\n')
		column -= (text[--at] & 0xc0) != 0x80;
	for (; at < self->text.length; at++)
		column = put_cells(&self->line, column, text + at, 1,
				   terminal_text_origin(self, at));
}

/* Copies the first `count` cells to the displayed text. A run of blanks becomes a tab. */
static void copy_line(struct terminal_text *self, int count)
{
	const struct line_cell *cells = self->line.cells;

	self->displayed = self->displayed ?: xcalloc(1, sizeof(*self->displayed));
	for (count = MIN(count, self->line.length);
	     count && (unsigned char)*cells[count - 1].bytes <= ' ';)
		count--;
	for (int i = 0; i < count; i++)
		if (cells[i].size)
			add_text(self->displayed, cells[i].bytes, cells[i].size, cells[i].output);
		else if (cells[i + 1].size)
			add_text(self->displayed, "\t", 1, cells[i + 1].output);
	add_text(self->displayed, "\n", 1, self->position);
}

static void stop_editing(struct terminal_text *self)
{
	if (self->line.is_changed)
		copy_line(self, LINE_CELLS);
	self->line.is_active = self->line.is_changed = self->line.has_new_text = false;
}

/*
 * What was typed may be erased next, so it is copied. The cells after the cursor are left out,
 * because they may be a command that is not yet separated from a password.
 */
static void prepare_to_go_back(struct terminal_text *self)
{
	if (!self->line.is_active && !self->has_moved)
		start_editing(self);
	if (self->line.has_new_text &&
	    (!self->displayed || self->displayed->text.length < DISPLAYED_MAX))
		copy_line(self, self->line.wrapped + self->cursor.column);
	self->line.has_new_text = false;
}

/* Erases (K, J, X), deletes (P) or inserts (@) cells at the cursor. */
static void edit_cells(struct terminal_text *self, char final, int count)
{
	struct edited_line *line = &self->line;
	int at = line->wrapped + self->cursor.column, rest = line->length - at;
	struct line_cell *cell;

	if (!line->is_active || line->row != self->cursor.row)
		return;
	if (final == 'K' || final == 'J') {
		line->length = self->parameters[0] == 2 ? 0 : MIN(line->length, at);
		return;
	}
	if (rest <= 0)
		return;
	cell = line->cells + at;
	count = MIN(count, final == '@' ? LINE_CELLS - at : rest);
	line->is_changed = true;
	if (final == 'P') {
		memmove(cell, cell + count, (size_t)(rest - count) * sizeof(*cell));
		line->length -= count;
		return;
	}
	if (final == '@') {
		line->length = MIN(line->length + count, LINE_CELLS);
		memmove(cell + count, cell, (size_t)(line->length - at - count) * sizeof(*cell));
	}
	memset(cell, 0, (size_t)count * sizeof(*cell));
}

/* Cursor moves take effect only when something is printed, because they may cancel out. */
static void apply_moves(struct terminal_text *self)
{
	bool goes_right =
		self->cursor.row == self->left_at.row && self->cursor.column > self->left_at.column;
	struct text_break *resumed;

	self->has_moved = false;
	if (self->cursor.row != self->line.row)
		stop_editing(self);
	if (is_same(self->cursor, self->left_at))
		return;
	if (self->cursor.row != self->left_at.row && self->left_at.row >= 0)
		self->row_start = self->position;
	self->line.is_redrawn = !self->cursor.column && !self->line.wrapped;
	end_piece(self, self->left_at);
	add_text(self, goes_right ? "\t" : "\n", 1, self->position - 1);
	if ((resumed = break_at_cursor(self)))
		resumed->resumed = self->text.length;
}

static void move_to(struct terminal_text *self, int row, int column)
{
	if (row == self->cursor.row && column < self->cursor.column)
		prepare_to_go_back(self);
	if (!self->has_moved)
		self->left_at = self->cursor;
	self->has_moved = true;
	self->cursor = (struct cursor){ MAX(row, 0) % PLACE_MAX, MAX(column, 0) % PLACE_MAX };
}

/* Returns the length of the printable prefix, and stores how many characters it has. */
static size_t measure_run(const char *data, size_t length, size_t *characters)
{
	size_t at = 0, continuations = 0;

	for (; at + VECTOR_BYTES <= length; at += VECTOR_BYTES) {
		signed char __attribute__((vector_size(VECTOR_BYTES))) bytes;
		uint64_t halves[2];

		memcpy(&bytes, data + at, sizeof(bytes));
		bytes = (__typeof__(bytes))(bytes < ' ');
		memcpy(halves, &bytes, sizeof(halves));
		if (!(halves[0] | halves[1]))
			continue;
		at += halves[0] ? (size_t)__builtin_ctzll(le64toh(halves[0])) / 8
				: sizeof(*halves) + (size_t)__builtin_ctzll(le64toh(halves[1])) / 8;
		break;
	}
	for (; at < length && (unsigned char)data[at] >= ' '; at++)
		continuations += (data[at] & 0xc0) == 0x80;
	*characters = at - continuations;
	return at;
}

static size_t read_run(struct terminal_text *self, const char *data, size_t length)
{
	size_t characters, size = measure_run(data, length, &characters);

	if (self->has_moved)
		apply_moves(self);
	add_text(self, data, size, self->position);
	if (self->line.is_active) {
		put_cells(&self->line, self->cursor.column, data, size, self->position);
		self->line.is_changed = true;
		/* A line that is redrawn from its start, as a progress bar is, needs no copy. */
		self->line.has_new_text = !self->line.is_redrawn;
	}
	self->cursor.column = (int)MIN((size_t)self->cursor.column + characters, PLACE_MAX);
	self->in_piece = true;
	return size;
}

static void end_line(struct terminal_text *self, const char *ending, size_t length)
{
	end_piece(self, self->has_moved ? self->left_at : self->cursor);
	add_text(self, ending, length, self->position);
	stop_editing(self);
	self->row_start = self->position + length;
	self->cursor = (struct cursor){ (self->cursor.row + 1) % PLACE_MAX, 0 };
	self->has_moved = false;
}

static size_t read_control(struct terminal_text *self, const char *data, size_t length)
{
	const struct cursor at = self->cursor;
	size_t size = length > 1 && data[0] == '\r' && data[1] == '\n' ? 2 : 1;

	if (data[size - 1] == '\n')
		end_line(self, data, size);
	else if (*data == ESCAPE)
		self->state = IN_ESCAPE;
	else if (*data == '\r' || *data == '\b')
		move_to(self, at.row, *data == '\r' ? 0 : at.column - 1);
	else if (*data == '\t')
		move_to(self, at.row, (at.column | 7) + 1);
	/* After text has wrapped, a carriage return goes to the start of its last row. */
	if (*data == '\r' && self->line.is_active && self->columns > 0 && at.column)
		self->line.wrapped =
			MIN(self->line.wrapped + (at.column - 1) / self->columns * self->columns,
			    LINE_CELLS);
	return size;
}

static void read_escape(struct terminal_text *self, char byte)
{
	self->parameters[0] = self->parameters[1] = self->parameter_count = 0;
	self->string_length = 0;
	if (byte == '[')
		self->state = IN_CSI;
	else if (byte == ']' || byte == 'P' || byte == '_')
		self->state = IN_STRING;
	else if (byte >= '0' || byte < 0)
		self->state = IN_TEXT;
	if (byte == '7')
		self->saved = self->cursor;
	else if (byte == '8')
		move_to(self, self->saved.row, self->saved.column);
	else if (byte == 'D' || byte == 'E' || byte == 'M')
		move_to(self, self->cursor.row + (byte == 'M' ? -1 : 1),
			byte == 'E' ? 0 : self->cursor.column);
}

static void run_csi(struct terminal_text *self, char final)
{
	const struct cursor at = self->cursor;
	int count = MAX(self->parameters[0], 1);

	if (final == 'H' || final == 'f')
		move_to(self, count - 1, self->parameters[1] - 1);
	else if (final == 'A' || final == 'B')
		move_to(self, at.row + (final == 'A' ? -count : count), at.column);
	else if (final == 'C' || final == 'D')
		move_to(self, at.row, at.column + (final == 'D' ? -count : count));
	else if (final == 'E' || final == 'F')
		move_to(self, at.row + (final == 'F' ? -count : count), 0);
	else if (final == 'G' || final == '`')
		move_to(self, at.row, count - 1);
	else if (final == 'd')
		move_to(self, count - 1, at.column);
	else if (is_one_of(final, "KJXP@"))
		edit_cells(self, final, count);
	else if (final == 's')
		self->saved = at;
	else if (final == 'u')
		move_to(self, self->saved.row, self->saved.column);
}

static void read_csi(struct terminal_text *self, char byte)
{
	int *parameter =
		self->parameter_count < 2 ? &self->parameters[self->parameter_count] : NULL;

	if (byte >= '0' && byte <= '9') {
		if (parameter)
			*parameter = MIN(*parameter * 10 + byte - '0', PLACE_MAX);
	} else if (byte == ';' || byte == ':') {
		self->parameter_count += parameter != NULL;
	} else if (byte >= ' ' && byte < '@') {
		self->state = IN_PRIVATE_CSI;
	} else {
		if (self->state == IN_CSI)
			run_csi(self, byte);
		self->state = byte == ESCAPE ? IN_ESCAPE : IN_TEXT;
	}
}

/*
 * A window title or a hyperlink can contain a secret too, so it becomes a separate piece of text.
 */
static void read_string(struct terminal_text *self, const char *data)
{
	bool ends = (unsigned char)*data < ' ' || self->string_length == STRING_BYTES_MAX;

	if (!self->string_length++) {
		end_piece(self, self->has_moved ? self->left_at : self->cursor);
		add_text(self, "\n", 1, self->position - 1);
	}
	if ((unsigned char)*data >= ' ')
		add_text(self, data, 1, self->position);
	if (!ends)
		return;
	self->state = *data == ESCAPE ? IN_ESCAPE : IN_TEXT;
	self->left_at = (struct cursor){ -1, 0 };
	self->has_moved = true;
}

void terminal_text_feed(struct terminal_text *self, const char *output, size_t length)
{
	for (size_t at = 0, size; at < length; at += size, self->position += size) {
		size = 1;
		if (self->state == IN_TEXT && (unsigned char)output[at] >= ' ')
			size = read_run(self, output + at, length - at);
		else if (self->state == IN_TEXT)
			size = read_control(self, output + at, length - at);
		else if (self->state == IN_ESCAPE)
			read_escape(self, output[at]);
		else if (self->state == IN_STRING)
			read_string(self, output + at);
		else
			read_csi(self, output[at]);
	}
}

/* Counts the sorted items whose offset, which is their first member, is at most `offset`. */
static size_t count_until(const void *items, size_t count, size_t size, size_t offset)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const size_t *)((const char *)items + middle * size) <= offset)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

uint64_t terminal_text_origin(const struct terminal_text *self, size_t offset)
{
	size_t count =
		count_until(self->origins, self->origin_count, sizeof(*self->origins), offset);

	if (offset >= self->text.length)
		return self->position;
	return self->origins[count - 1].output + (offset - self->origins[count - 1].offset);
}

const struct text_break *terminal_text_break(const struct terminal_text *self, size_t offset)
{
	size_t count = count_until(self->breaks, self->break_count, sizeof(*self->breaks), offset);

	return count && self->breaks[count - 1].offset == offset ? &self->breaks[count - 1] : NULL;
}

const struct text_break *terminal_text_waiting(const struct terminal_text *self)
{
	return self->has_moved ? break_at_cursor(self) : NULL;
}

struct cursor terminal_text_cursor(const struct terminal_text *self, size_t offset)
{
	size_t next = count_until(self->breaks, self->break_count, sizeof(*self->breaks), offset);
	struct text_break end = { self->text.length,
				  .at = self->has_moved ? self->left_at : self->cursor };

	if (next < self->break_count)
		end = self->breaks[next];
	return (struct cursor){ end.at.row, end.at.column - (int)(end.offset - offset) };
}

struct terminal_text *terminal_text_take_displayed(struct terminal_text *self, bool with_current)
{
	struct terminal_text *displayed;

	if (with_current && self->line.is_changed)
		copy_line(self, LINE_CELLS);
	displayed = self->displayed;
	self->displayed = NULL;
	return displayed;
}

void terminal_text_drop(struct terminal_text *self, size_t length)
{
	size_t breaks = count_until(self->breaks, self->break_count, sizeof(*self->breaks), length);
	size_t origins =
		count_until(self->origins, self->origin_count, sizeof(*self->origins), length);

	if (!length)
		return;
	self->origins[0] = (struct text_origin){ 0, terminal_text_origin(self, length) };
	for (size_t i = origins; i < self->origin_count; i++)
		self->origins[i - origins + 1] =
			(struct text_origin){ self->origins[i].offset - length,
					      self->origins[i].output };
	self->origin_count -= origins - 1;
	for (size_t i = breaks; i < self->break_count; i++) {
		const struct text_break cut = self->breaks[i];

		self->breaks[i - breaks] =
			(struct text_break){ cut.offset - length,
					     cut.resumed ? cut.resumed - length : 0, cut.at,
					     cut.goes_back };
	}
	self->break_count -= breaks;
	self->breaks_dropped += breaks;
	buffer_consume(&self->text, length);
}

void terminal_text_free(struct terminal_text *self)
{
	if (self->displayed)
		terminal_text_free(self->displayed);
	free(self->displayed);
	free(self->line.cells);
	buffer_free(&self->text);
	free(self->breaks);
	free(self->origins);
}
