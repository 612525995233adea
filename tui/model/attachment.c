#include "tui/model/attachment.h"

#include "core/util/clock.h"
#include "core/util/loop.h"
#include "tui/model/playback.h"
#include "tui/terminal/input.h"

#define CATCH_UP_BYTES (2 << 20) /* Older output is replayed only for its terminal modes. */
#define FRAME_TIMEOUT_MS 150
#define BELL_GAP_MS 1000

static void flush(struct attachment *self)
{
	if (self->closed || wire_flush(&self->wire) < 0)
		buffer_free(&self->wire.out);
	if (self->wire.out.length)
		event_add(self->writable, NULL);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	flush(context);
}

void attachment_play(struct attachment *self, off_t from, off_t to, off_t skim_until)
{
	struct playback playback = { self->emulator, self->model->session->dir, from, skim_until,
				     self->pipes };
	struct error err;

	if (from < to && playback_run(&playback, to, &err) < 0)
		app_message(self->model->app, LOOK_WARNING, "%s", err.message);
}

static void on_usage(struct attachment *self, const struct ipc_usage *usage)
{
	int64_t now = clock_steady_ms(), spent = MAX(usage->cpu_ms - self->cpu_ms, 0);

	self->cpu_percent = self->usage_ms ? (int)(100 * spent / MAX(now - self->usage_ms, 1)) : 0;
	self->cpu_ms = usage->cpu_ms;
	self->usage_ms = now;
	self->memory = usage->memory_bytes;
}

static void on_notice(struct attachment *self, const struct frame *frame)
{
	scoped_ipc_notice notice = ipc_read_notice(frame);

	switch (notice.type) {
	case NOTICE_JOURNAL:
		model_read_soon(self->model);
		return;
	case NOTICE_USAGE:
		on_usage(self, &notice.usage);
		break;
	case NOTICE_MISSED:
		attachment_play(self, notice.missed.from, notice.missed.to,
				notice.missed.to - CATCH_UP_BYTES);
		break;
	case NOTICE_SIZE:
		self->leader = notice.size.leader;
		if (!self->pipes)
			emulator_resize(self->emulator, notice.size.columns, notice.size.rows);
		break;
	case NOTICE_EXIT:
	case NOTICE_END:
		self->last = ipc_notice_take(&notice);
		break;
	case NOTICE_STATUS:
	case NOTICE_NONE:
	case NOTICE_PROGRESS:
	case NOTICE_ATTACHED:
	case NOTICE_DRAINED:
		break;
	}
	app_redraw(self->model->app);
}

static void on_output(struct attachment *self, const char *data, size_t length)
{
	for (const char *end; self->pipes && (end = memchr(data, '\n', length)); data = end + 1) {
		emulator_feed(self->emulator, data, (size_t)(end - data));
		emulator_feed(self->emulator, "\r\n", 2);
		length -= (size_t)(end + 1 - data);
	}
	emulator_feed(self->emulator, data, length);
}

static void after_output(struct attachment *self, bool was_in_frame)
{
	struct app *app = self->model->app;
	struct buffer *replies = &self->emulator->replies;
	int64_t now = clock_steady_ms();

	/* Drop replies while others are unsent, so that endless queries cannot fill memory. */
	if (self->leader && replies->length && !self->wire.out.length)
		wire_add(&self->wire, FRAME_INPUT, replies->data, replies->length);
	buffer_truncate(replies, 0);
	flush(self);
	if (self->emulator->grid.bell && app->settings->bell && now - self->rang_ms > BELL_GAP_MS) {
		self->rang_ms = now;
		screen_ring();
	}
	self->emulator->grid.bell = false;
	if (!self->emulator->modes.synchronised)
		app->hold_until_ms = 0;
	else if (!was_in_frame)
		app->hold_until_ms = MIN(now, app->drawn_ms + 1000) + FRAME_TIMEOUT_MS;
	if (was_in_frame && !app->hold_until_ms)
		event_del(app->draw_timer);
	app_redraw_output(app);
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct attachment *self = context;
	bool was_in_frame = self->emulator->modes.synchronised, printed = false;
	bool open = wire_fill(&self->wire) == 0;
	struct frame frame;

	while (self->last.type == NOTICE_NONE && wire_next(&self->wire, &frame) > 0) {
		if (frame.type == FRAME_MESSAGE)
			on_notice(self, &frame);
		else
			on_output(self, frame.data, frame.length);
		printed |= frame.type != FRAME_MESSAGE;
	}
	if (printed)
		after_output(self, was_in_frame);
	if (self->on_cue && *self->emulator->cue)
		self->on_cue(self->cue_context, self->emulator->cue);
	*self->emulator->cue = '\0';
	if (open && self->last.type == NOTICE_NONE)
		return;
	self->closed = true;
	event_del(self->readable);
	event_del(self->writable);
	model_rescan_now(self->model);
	app_update(self->model->app);
}

void attachment_reset(struct attachment *self, int columns, int rows, bool alternate)
{
	static const char to_alternate[] = "\033[?1049h";

	emulator_free(self->emulator);
	self->emulator = self->pipes && self->columns ? emulator_new(self->columns, self->rows)
						      : emulator_new(columns, rows);
	self->emulator->foreground = self->model->app->canvas.traits.foreground;
	self->emulator->background = self->model->app->canvas.traits.background;
	if (alternate)
		emulator_feed(self->emulator, to_alternate, strlen(to_alternate));
}

struct attachment *attachment_new(struct model *model, struct wire *wire, bool pipes)
{
	struct attachment *self = xcalloc(1, sizeof(*self));

	*self = (struct attachment){ model, WIRE_INIT, .pipes = pipes, .is_recording = !wire,
				     .closed = !wire };
	attachment_reset(self, 80, 24, false);
	if (wire) {
		self->wire = *wire;
		*wire = (struct wire)WIRE_INIT;
		self->readable =
			loop_on_readable(model->app->loop, self->wire.fd, on_readable, self);
		self->writable =
			event_new(model->app->loop, self->wire.fd, EV_WRITE, on_writable, self);
		event_active(self->readable, EV_READ, 0);
	}
	return self;
}

void attachment_send(struct attachment *self, const struct input *input)
{
	scoped_buffer bytes = { 0 };

	encode_input(&bytes, &self->emulator->modes, input);
	if (bytes.length && !self->pipes && (self->leader || input->kind != INPUT_FOCUS))
		wire_add(&self->wire, FRAME_INPUT, bytes.data, bytes.length);
	flush(self);
}

void attachment_resize(struct attachment *self, int columns, int rows)
{
	if (self->pipes || (self->closed && !self->is_recording))
		emulator_resize(self->emulator, columns, rows);
	if (columns == self->columns && rows == self->rows)
		return;
	self->columns = columns;
	self->rows = rows;
	ipc_add_request(&self->wire, &(struct ipc_request){ .type = REQUEST_RESIZE,
							    .resize = { columns, rows } });
	flush(self);
}

void attachment_ask_usage(struct attachment *self)
{
	ipc_add_request(&self->wire, &(struct ipc_request){ .type = REQUEST_USAGE });
	flush(self);
}

void attachment_free(struct attachment *self)
{
	if (!self)
		return;
	loop_drop(&self->readable);
	loop_drop(&self->writable);
	wire_close(&self->wire);
	emulator_free(self->emulator);
	ipc_notice_free(&self->last);
	free(self);
}
