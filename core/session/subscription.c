#include "core/session/subscription.h"

#include <fcntl.h>

#include "core/ipc/wire.h"
#include "core/util/clock.h"
#include "core/util/loop.h"

#define ANSWER_MS 2000

struct awaited {
	reply_fn *done;
	void *context;
};

struct subscription {
	struct wire wire;
	struct event *readable, *writable, *overdue;
	struct session_status *status;
	subscription_fn *tell;
	void *context;
	struct awaited *awaited; /* Replies come in the order of their requests. */
	size_t awaited_count;
	int64_t heard_ms;
	enum status_state reported; /* The state to restore when a silent supervisor answers. */
};

/* The places stay, because late replies still have to be counted. */
static void fail_awaited(struct subscription *self, const char *why)
{
	for (size_t i = 0, count = self->awaited_count; i < count; i++) {
		const struct awaited awaited = self->awaited[i];

		self->awaited[i].done = NULL;
		if (awaited.done)
			awaited.done(awaited.context, &(struct ipc_reply){ .error = why });
	}
}

static void take_frame(struct subscription *self, const struct frame *frame)
{
	scoped_ipc_notice notice = ipc_read_notice(frame);
	scoped_ipc_reply reply = { 0 };
	struct awaited awaited;

	if (notice.type == NOTICE_STATUS) {
		session_status_free(self->status);
		*self->status = ipc_notice_take(&notice).status;
		self->reported = self->status->state;
		self->tell(self->context, SUBSCRIPTION_CHANGED);
	} else if (notice.type == NOTICE_NONE && self->awaited_count) {
		awaited = self->awaited[0];
		memmove(self->awaited, self->awaited + 1, --self->awaited_count * sizeof(awaited));
		reply = ipc_read_reply(frame);
		if (awaited.done)
			awaited.done(awaited.context, &reply);
	}
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct subscription *self = context;
	int more = wire_fill(&self->wire);
	struct frame frame;

	if (more == 0 && self->wire.in.length > self->wire.taken) {
		self->heard_ms = clock_steady_ms();
		event_del(self->overdue);
		if (self->status->state == STATE_NOT_RESPONDING) {
			self->status->state = self->reported;
			self->tell(self->context, SUBSCRIPTION_CHANGED);
		}
	}
	while (more >= 0 && (more = wire_next(&self->wire, &frame)) > 0)
		take_frame(self, &frame);
	if (more < 0) {
		fail_awaited(self, "the session has ended");
		self->tell(self->context, SUBSCRIPTION_ENDED);
	} else if (self->awaited_count) {
		loop_soon(self->overdue, ANSWER_MS);
	}
}

static void on_overdue(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct subscription *self = context;

	fail_awaited(self, "the session does not respond; it will get the request if it recovers");
	if (self->status->state == STATE_NOT_RESPONDING)
		return;
	self->status->state = STATE_NOT_RESPONDING;
	self->status->since = clock_now();
	self->tell(self->context, SUBSCRIPTION_CHANGED);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct subscription *self = context;

	if (wire_flush(&self->wire) == 0 && self->wire.out.length)
		event_add(self->writable, NULL);
}

void subscription_request(struct subscription *self, const struct ipc_request *request,
			  reply_fn *done, void *context)
{
	ipc_add_request(&self->wire, request);
	*array_push(self->awaited, self->awaited_count) = (struct awaited){ done, context };
	on_writable(-1, EV_WRITE, self);
	loop_soon(self->overdue, ANSWER_MS);
}

/* Subscribing again changes nothing, and gets a reply. */
void subscription_probe(struct subscription *self)
{
	if (!self->awaited_count && clock_steady_ms() - self->heard_ms >= ANSWER_MS)
		subscription_request(self, &(struct ipc_request){ .type = REQUEST_SUBSCRIBE }, NULL,
				     NULL);
}

/* A supervisor of another release refuses and sends no status, so its state stays STATE_RUNNING. */
static void on_subscribed(void *context, const struct ipc_reply *reply)
{
	struct subscription *self = context;

	if (reply->error && self->heard_ms)
		self->tell(self->context, SUBSCRIPTION_CHANGED);
}

struct subscription *subscription_open(struct event_base *loop, const char *session_path,
				       struct ipc_subscribe how, struct session_status *status,
				       subscription_fn *tell, void *context)
{
	scoped_fd int dir = open(session_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct wire wire = WIRE_INIT;
	struct subscription *self;

	if (dir < 0 || wire_connect(&wire, dir) < 0) {
		close_fd(&wire.fd);
		return NULL;
	}
	self = xcalloc(1, sizeof(*self));
	*self = (struct subscription){
		wire,
		loop_on_readable(loop, wire.fd, on_readable, self),
		event_new(loop, wire.fd, EV_WRITE, on_writable, self),
		evtimer_new(loop, on_overdue, self),
		status,
		tell,
		.context = context,
	};
	subscription_request(self, &(struct ipc_request){ REQUEST_SUBSCRIBE, .subscribe = how },
			     on_subscribed, self);
	return self;
}

void subscription_cancel(struct subscription *self, const void *context)
{
	array_foreach(struct awaited, awaited, self->awaited, self->awaited_count)
		if (awaited->context == context)
			awaited->done = NULL;
}

void subscription_free(struct subscription *self)
{
	if (!self)
		return;
	event_free(self->readable);
	event_free(self->writable);
	event_free(self->overdue);
	wire_close(&self->wire);
	free(self->awaited);
	free(self);
}
