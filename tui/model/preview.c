#include "tui/model/preview.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "core/event/recording.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/worker.h"
#include "tui/model/playback.h"

/* Of the output before this much, only modes and sizes are followed. */
#define FIRST_TAIL_BYTES (1 << 20)
#define LATER_TAIL_BYTES (128 << 10)
#define STEP_BYTES (1 << 20) /* Between steps, a read can be cancelled. */

struct preview {
	struct app *app;
	struct workers *worker;
	char *wanted, *shown; /* Sessions' directories, or NULL. */
	struct picture picture;
	char *wanted_tail; /* As in the session's status. */
	off_t tail_offset;
	bool is_reading;
	atomic_bool is_cancelled;

	/* The worker owns these while it reads. */
	char *reading, *tail;
	struct playback playback;
	off_t size;
};

static void read_recording(void *context)
{
	struct preview *self = context;
	struct playback *playback = &self->playback;
	scoped_fd int dir = open(self->reading, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct error ignored;

	playback->session_dir = dir;
	playback->skim_until = self->size - (playback->at ? LATER_TAIL_BYTES : FIRST_TAIL_BYTES);
	for (off_t before = -1; playback->at > before && !self->is_cancelled;) {
		before = playback->at;
		playback_run(playback, MIN(before + STEP_BYTES, self->size), &ignored);
	}
	if (self->tail && !self->is_cancelled)
		playback_add(playback, self->tail);
}

static void take_picture(struct picture *picture, const struct emulator *emulator)
{
	const struct grid *grid = &emulator->grid;

	free(picture->cells);
	*picture = (struct picture){ xcalloc((size_t)grid->columns * (size_t)grid->rows,
					     sizeof(*picture->cells)),
				     grid->columns, .cursor_row = emulator->cursor.row };
	for (int y = 0; y < grid->rows; y++) {
		const struct grid_line *line = grid_line(grid, y);

		for (int x = 0; x < MIN(line->length, grid->columns); x++) {
			const struct cell *cell = &line->cells[x];
			struct picture_cell *copy = &picture->cells[y * grid->columns + x];

			grid_cluster(grid, cell, copy->cluster);
			copy->style = (struct style){ cell->foreground, cell->background,
						      (uint8_t)cell->attributes };
			if (*copy->cluster > L' ')
				picture->rows = y + 1;
		}
	}
}

static void start_reading(struct preview *);

static void on_read(void *context)
{
	struct preview *self = context;

	self->is_reading = false;
	if (self->is_cancelled) {
		start_reading(self);
		return;
	}
	take_picture(&self->picture, self->playback.emulator);
	free(self->shown);
	self->shown = xstrdup(self->reading);
	app_redraw(self->app);
}

static void start_reading(struct preview *self)
{
	scoped_free char *path = self->wanted ? path_join(self->wanted, RECORDING_FILE) : NULL;
	const char *tail;
	struct stat status;
	off_t size;

	if (!path)
		return;
	size = lstat(path, &status) == 0 ? status.st_size : 0;
	tail = size == self->tail_offset ? self->wanted_tail : NULL;
	/* A tail cannot be taken out of the emulator, and may be masked further when it is
	 * recorded. */
	if (self->is_cancelled || !text_equal(self->reading, self->wanted) ||
	    size < self->playback.at ||
	    (self->tail && (size != self->size || !text_equal(tail, self->tail)))) {
		free(self->reading);
		emulator_free(self->playback.emulator);
		self->reading = xstrdup(self->wanted);
		self->playback = (struct playback){ .emulator = emulator_new(80, 24) };
	} else if (size == self->size && (self->tail || !tail)) {
		return;
	}
	free(self->tail);
	self->tail = xstrdup_or_null(tail);
	self->size = size;
	self->is_cancelled = false;
	self->is_reading = true;
	workers_run(self->worker, read_recording, on_read, self);
}

int preview_new(struct preview **out, struct app *app, struct error *err)
{
	*out = xcalloc(1, sizeof(**out));
	(*out)->app = app;
	return workers_new(&(*out)->worker, app->loop, 1, err);
}

void preview_follow(struct preview *self, const struct live_session *live)
{
	free(self->wanted);
	free(self->wanted_tail);
	self->wanted = live ? xstrdup(live->session->path) : NULL;
	self->wanted_tail = live ? xstrdup_or_null(live->status.tail) : NULL;
	self->tail_offset = live ? live->status.tail_offset : 0;
	if (!self->is_reading)
		start_reading(self);
	else if (!text_equal(self->reading, self->wanted))
		self->is_cancelled = true;
}

const struct picture *preview_picture(const struct preview *self, const struct session *session)
{
	return text_equal(self->shown, session->path) ? &self->picture : NULL;
}

void preview_free(struct preview *self)
{
	if (!self)
		return;
	preview_follow(self, NULL);
	workers_free(self->worker);
	emulator_free(self->playback.emulator);
	free(self->picture.cells);
	free(self->reading);
	free(self->tail);
	free(self->shown);
	free(self);
}
