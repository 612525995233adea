#include "core/supervisor/status_feed.h"

#include <termios.h>

#include "core/supervisor/activity.h"
#include "core/supervisor/network.h"
#include "core/util/clock.h"
#include "core/util/loop.h"

#define COALESCE_MS 100
#define QUIET_MS 500
#define RECHECK_MIN_MS 250
#define PROMPTS_BYTES_MAX (1 << 20)

struct status_feed {
	struct control *control;
	const struct request_targets *targets;
	struct redactor *redactor;
	int session_dir;
	struct session_status status;
	struct activity activity;
	/* The first follows a sign of life. The second runs only while the session works. */
	struct event *soon, *recheck;
	struct event *quiet; /* It follows the last output. */
	int64_t last_sign_ms;
	bool prompts_changed;
};

static enum terminal_reader find_reader(const struct status_feed *self, int64_t now)
{
	int terminal = consoles_terminal(self->targets->consoles);
	scoped_process_list processes = { .proc = -1 };
	struct termios settings;

	if (terminal < 0 || *self->targets->is_in_setup || tcgetattr(terminal, &settings) < 0)
		return READER_NONE;
	if (!(settings.c_lflag & ICANON))
		return READER_KEYS;
	/* A busy jail has many processes, and listing them would slow it down. */
	if (self->status.state != STATE_INPUT &&
	    now - MAX(self->activity.output_ms, self->activity.action_ms) < ACTIVITY_SETTLE_MS)
		return READER_NONE;
	processes = process_list_take(self->targets->sandbox->root);
	return process_list_reads_terminal(&processes) ? READER_LINE : READER_NONE;
}

static enum status_state find_state(struct status_feed *self, int64_t now)
{
	if (run_is_paused(self->targets->run))
		return STATE_PAUSED;
	if (self->status.waiting)
		return approvals_need_user(self->targets->approvals) ? STATE_VERDICT
								     : STATE_WORKING;
	return activity_is_waiting(&self->activity, find_reader(self, now),
				   network_awaits_model(self->targets->network), now)
		       ? STATE_INPUT
		       : STATE_WORKING;
}

static void update(void *context)
{
	struct status_feed *self = context;
	struct session_status *status = &self->status;
	int64_t now = clock_steady_ms();
	enum status_state state;

	if (self->prompts_changed) {
		json_decref(status->prompts);
		status->prompts = approvals_oldest(self->targets->approvals, STATUS_PROMPTS_MAX,
						   PROMPTS_BYTES_MAX);
		self->prompts_changed = false;
	}
	state = find_state(self, now);
	if (state != status->state)
		status->since = clock_now();
	status->state = state;
	status->paused_by_alert = self->targets->run->state == RUN_PAUSED_BY_ALERT;
	control_publish(self->control, status);

	/* A program can start to read without a sign. The longer the silence, the rarer the check.
	 */
	event_del(self->recheck);
	if (state == STATE_WORKING && consoles_terminal(self->targets->consoles) >= 0)
		loop_soon(self->recheck,
			  (int)MIN(MAX((now - self->last_sign_ms) / 2, RECHECK_MIN_MS), INT32_MAX));
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	update(context);
}

/* The recording holds back what may yet become a secret, but a preview has to show the screen. */
static void on_quiet(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct status_feed *self = context;
	int64_t offset;
	scoped_free char *tail = consoles_tail(self->targets->consoles, &offset);

	schema_set_text(&self->status.tail, tail);
	self->status.tail_offset = tail ? offset : 0;
	control_publish(self->control, &self->status);
}

static int64_t note_sign(struct status_feed *self)
{
	loop_soon(self->soon, COALESCE_MS);
	return self->last_sign_ms = clock_steady_ms();
}

static void note_port(struct published_port_list *ports, const struct journal_event *event)
{
	int host_port = event->port.host_port ?: event->port.port;
	size_t kept = 0;

	array_foreach(struct published_port, each, ports->items, ports->count) {
		if (each->port == event->port.port)
			schema_free(published_port_schema(), each);
		else
			ports->items[kept++] = *each;
	}
	ports->count = kept;
	if (event->type == EVENT_PUBLISH)
		*array_push(ports->items, ports->count) =
			(struct published_port){ xasprintf("127.0.0.1:%d", host_port), host_port,
						 event->port.port };
}

void status_feed_note_event(struct status_feed *self, const struct journal_event *event)
{
	const char *task =
		event->type == EVENT_MESSAGE ? network_task(self->targets->network) : NULL;
	scoped_event *masked =
		event->type == EVENT_SYNC ? redact_event(self->redactor, event) : NULL;

	if (event->type == EVENT_USAGE)
		return;
	if (task && !self->status.tally.task)
		tally_set_task(&self->status.tally, self->session_dir, task);
	if (masked)
		masked->seq = event->seq;
	tally_add(&self->status.tally, masked ?: event);
	if (event->type == EVENT_PUBLISH || event->type == EVENT_UNPUBLISH)
		note_port(&self->status.ports, event);
	if (event->type == EVENT_PROMPT || event->type == EVENT_ANSWER) {
		self->status.waiting += event->type == EVENT_PROMPT ? 1 : -1;
		self->prompts_changed = true;
	}
	self->prompts_changed |= event->type == EVENT_ESCALATE;
	activity_note_event(&self->activity, event, note_sign(self));
}

void status_feed_note_stream(struct status_feed *self, enum frame_type stream, const char *data,
			     size_t length)
{
	if (stream == FRAME_INPUT) {
		activity_note_input(&self->activity, data, length, note_sign(self));
		return;
	}
	activity_note_output(&self->activity, data, length, note_sign(self));
	event_del(self->quiet);
	loop_soon(self->quiet, QUIET_MS);
}

struct status_feed *status_feed_new(struct event_base *loop, struct control *control,
				    const struct request_targets *targets,
				    struct redactor *redactor, int session_dir)
{
	struct status_feed *self = xcalloc(1, sizeof(*self));

	*self = (struct status_feed){ control,
				      targets,
				      redactor,
				      session_dir,
				      .soon = evtimer_new(loop, on_timer, self),
				      .recheck = evtimer_new(loop, on_timer, self),
				      .quiet = evtimer_new(loop, on_quiet, self) };
	control_on_subscriber(control, update, self);
	tally_load(&self->status.tally, session_dir);
	return self;
}

void status_feed_save(const struct status_feed *self)
{
	tally_save(&self->status.tally, self->session_dir);
}
