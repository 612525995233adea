#include "tui/model/try_job.h"

#include "core/event/describe.h"
#include "core/session/client.h"
#include "core/util/loop.h"
#include "core/util/progress.h"

#define OUTPUT_BYTES_MAX (512 << 10)

static void finish(void *context)
{
	struct try_job *self = context;

	progress_listen(NULL, NULL);
	self->has_failed = try_finish(&self->run, &self->error) < 0;
}

static void on_over(void *context)
{
	struct try_job *self = context;
	struct app *app = self->origin->app;
	scoped_buffer text = { 0 };

	self->phase = TRY_OVER;
	if (self->is_closing)
		return;
	if (self->has_failed) {
		app_error(app, &self->error);
	} else {
		event_describe_try(&text, &self->run.result->try);
		app_message(app, LOOK_STRONG, "The try %s", text.data);
	}
	model_read_soon(self->origin);
	app_update(app);
}

static void end_run(struct try_job *self)
{
	loop_drop(&self->readable);
	self->phase = TRY_FINISHING;
	workers_run(self->worker, finish, on_over, self);
}

static void add_output(struct try_job *self, const struct frame *frame)
{
	struct buffer *output = &self->output;

	try_add_output(output, frame->data, frame->length);
	if (output->length > 2UL * OUTPUT_BYTES_MAX)
		buffer_consume(output, output->length - OUTPUT_BYTES_MAX);
	self->output_serial++;
	app_redraw(self->origin->app);
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct try_job *self = context;
	bool is_over = wire_fill(&self->run.wire) < 0;
	struct frame frame;
	int more;

	while ((more = wire_next(&self->run.wire, &frame)) > 0) {
		scoped_ipc_notice notice = ipc_read_notice(&frame);

		if (frame.type == FRAME_OUTPUT || frame.type == FRAME_ERRORS)
			add_output(self, &frame);
		else
			model_read_soon(&self->jail);
		is_over |= notice.type == NOTICE_END;
	}
	if (is_over || more < 0)
		end_run(self);
}

static void on_progress(void *context, const char *what UNUSED, uint64_t done UNUSED,
			uint64_t total UNUSED)
{
	const struct try_job *self = context;

	if (self->is_cancelled)
		progress_cancel();
}

/* Locks belong to an open file description, so the worker opens the session again. */
static void start(void *context)
{
	struct try_job *self = context;
	char *words[] = { "sh", "-c", self->command, NULL };
	const struct strlist argv = { words, ARRAY_SIZE(words) - 1 };
	scoped_session *origin = NULL;
	struct try_spec spec = { .argv = &argv, .ask = ASK_WAIT };

	progress_listen(on_progress, self);
	self->has_failed = session_open(&origin, self->origin->session->id, &self->error) < 0;
	spec.origin = origin;
	self->has_failed = self->has_failed || try_start(&self->run, &spec, &self->error) < 0;
}

static void on_started(void *context)
{
	struct try_job *self = context;
	struct app *app = self->origin->app;
	const struct ipc_request no_input = { .type = REQUEST_CLOSE, .close.stream = FRAME_INPUT };

	if (self->has_failed) {
		on_over(self);
		return;
	}
	self->phase = TRY_RUNNING;
	if (self->is_closing)
		return;
	self->has_jail = true;
	if (model_open(&self->jail, app, self->run.session, &self->error) < 0 ||
	    self->is_cancelled) {
		end_run(self);
	} else {
		ipc_add_request(&self->run.wire, &no_input);
		wire_flush(&self->run.wire);
		self->readable = loop_on_readable(app->loop, self->run.wire.fd, on_readable, self);
		/* The wire may already hold frames. */
		event_active(self->readable, EV_READ, 0);
	}
	self->jail.only_reads_journal = true;
	app_redraw(app);
}

struct try_job *try_job_start(struct model *origin, const char *command, struct error *err)
{
	struct workers *worker = NULL;
	struct try_job *self;

	if (workers_new(&worker, origin->app->loop, 1, err) < 0)
		return NULL;
	self = xcalloc(1, sizeof(*self));
	*self = (struct try_job){ origin, xstrdup(command), .run = TRY_RUN_INIT, .worker = worker };
	workers_run(worker, start, on_started, self);
	return self;
}

void try_job_stop(struct try_job *self)
{
	self->is_cancelled = true;
	if (self->phase == TRY_RUNNING)
		end_run(self);
}

void try_job_free(struct try_job *self)
{
	if (!self)
		return;
	self->is_cancelled = self->is_closing = true;
	loop_drop(&self->readable);
	workers_free(self->worker);
	if (self->phase == TRY_RUNNING)
		try_finish(&self->run, &self->error);
	if (self->has_jail)
		model_close(&self->jail);
	try_free(&self->run);
	buffer_free(&self->output);
	free(self->command);
	free(self);
}
