#include "core/supervisor/control.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "core/sandbox/sshd.h"
#include "core/supervisor/network.h"
#include "core/supervisor/published_ports.h"
#include "core/supervisor/writes.h"
#include "core/util/loop.h"

#define VIEWER_TIMEOUT_MS 2000
#define HOLD_TIMEOUT_MS 60000 /* The client may have been suspended. */

struct control {
	struct event_base *loop;
	const struct request_targets *targets;
	int session_dir;
	struct peer *peers;
	struct event *listening;
	struct buffer status; /* The frame of the latest status notice. */
	void (*update_status)(void *context);
	void *status_context;
};

static struct winsize clamp_size(struct ipc_size size)
{
	return (struct winsize){
		.ws_col = (unsigned short)MIN(MAX(size.columns, 2), CONSOLE_SIZE_MAX),
		.ws_row = (unsigned short)MIN(MAX(size.rows, 1), CONSOLE_SIZE_MAX),
	};
}

static int check_can_spawn(const struct request_targets *targets, const struct peer *peer,
			   struct error *err)
{
	if (peer->console)
		return error_set(err, "this client is attached already");
	if (*targets->is_in_setup)
		return error_set(err,
				 "the set-up commands are running; wait until they have finished");
	if (run_is_paused(targets->run))
		return error_set(err, "the session is paused; run 'fumehood unpause' first");
	return 0;
}

static int serve_exec(const struct request_targets *targets, struct peer *peer,
		      const struct ipc_exec *exec, struct error *err)
{
	const struct winsize size = clamp_size(exec->size);
	const struct sandbox_command command = { &exec->argv, targets->environment, NULL };

	if (!exec->argv.count)
		return error_set(err, "exec needs a command");
	if (check_can_spawn(targets, peer, err) < 0)
		return -1;
	return consoles_spawn(targets->consoles, peer, &command, exec->terminal ? &size : NULL,
			      err);
}

static int serve_ssh(const struct request_targets *targets, struct peer *peer, struct error *err)
{
	scoped_strlist argv = { 0 }, files = { 0 };
	const struct sandbox_command command = { &argv, targets->environment, &files };

	if (check_can_spawn(targets, peer, err) < 0 ||
	    sshd_prepare(&argv, &files, targets->session, targets->sandbox->root,
			 targets->environment, err) < 0)
		return -1;
	return consoles_spawn(targets->consoles, peer, &command, NULL, err);
}

static void serve_usage(const struct sandbox *sandbox, struct peer *peer)
{
	scoped_process_list processes = sandbox_usage(sandbox);
	const struct resource_usage usage = process_list_usage(&processes);
	const struct ipc_notice notice = {
		.type = NOTICE_USAGE,
		.usage = { (int64_t)usage.cpu_ms, (int64_t)usage.memory_bytes,
			   (int64_t)usage.processes },
	};

	peer_notify(peer, &notice);
}

static int serve_record(const struct request_targets *targets, const struct ipc_record *record,
			struct error *err)
{
	scoped_event *event = journal_event_from_json(record->type, record->fields);

	if (!event_kinds[event->type].by_client || !json_is_object(record->fields))
		return error_set(err, "a client cannot record that event");
	if (recorder_add(targets->recorder, event) < 0)
		return error_set(err, "%s", recorder_failure(targets->recorder));
	return writes_reload(targets->writes, event, err);
}

/* Another process of the same user can open our descriptor by this path. */
static char *descriptor_path(int fd)
{
	return xasprintf("/proc/%d/fd/%d", getpid(), fd);
}

static void send_status(struct peer *peer)
{
	const struct buffer *status = &peer->control->status;

	if (!peer->lacks_status || peer->wire.out.length || !status->length)
		return;
	peer->lacks_status = false;
	buffer_add(&peer->wire.out, status->data, status->length);
	peer_flush(peer);
}

void control_publish(struct control *control, const struct session_status *status)
{
	scoped_wire latest = WIRE_INIT;

	ipc_add_notice(&latest, &(struct ipc_notice){ NOTICE_STATUS, .status = *status });
	if (buffer_equal(&latest.out, &control->status))
		return;
	buffer_truncate(&control->status, 0);
	buffer_add(&control->status, latest.out.data, latest.out.length);
	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		peer->lacks_status = peer->is_subscribed;
		send_status(peer);
	}
}

void control_on_subscriber(struct control *control, void (*update)(void *context), void *context)
{
	control->update_status = update;
	control->status_context = context;
}

static void subscribe(struct peer *peer, const struct ipc_subscribe *wanted)
{
	const struct control *control = peer->control;

	if (peer->is_subscribed)
		return;
	if (control->update_status)
		control->update_status(control->status_context);
	peer->is_watching = !wanted->is_brief;
	consoles_add_watchers(control->targets->consoles, peer->is_watching);
	peer->is_subscribed = peer->lacks_status = true;
	send_status(peer);
}

static void set_hold(struct run *run, struct peer *peer, bool holds)
{
	const struct timeval limit = loop_duration(HOLD_TIMEOUT_MS);

	if (peer->holds_jail == holds)
		return;
	peer->holds_jail = holds;
	run_hold(run, holds);
	if (holds)
		event_add(peer->readable, &limit);
	else
		event_remove_timer(peer->readable);
}

static int serve_release(struct run *run, struct peer *peer, struct error *err)
{
	bool has_lasted = peer->holds_jail && run_is_frozen(run);

	set_hold(run, peer, false);
	return has_lasted ? 0
			  : error_set(err, "the jail did not stay frozen, because it is ending or "
					   "a minute has passed; try again");
}

enum { SERVED_WITH_REPLY, SERVED_SILENTLY };

static int serve_publish(const struct request_targets *targets, const struct ipc_request *request,
			 struct ipc_reply *reply, struct error *err)
{
	const struct ipc_port *asked = &request->publish;
	const struct port_mapping mapping = { (int)asked->port, (int)asked->host_port };
	struct published_ports *ports = network_published_ports(targets->network);

	if (asked->port < 1 || asked->port > UINT16_MAX || asked->host_port < 0 ||
	    asked->host_port > UINT16_MAX)
		return error_set(err, "there is no such port");
	if (request->type == REQUEST_UNPUBLISH)
		return published_ports_remove(ports, mapping, err);
	reply->host_port = published_ports_add(ports, mapping, err);
	return reply->host_port < 0 ? -1 : SERVED_WITH_REPLY;
}

/* Returns one of the two values above, or -1. The caller frees the reply. */
static int serve(const struct request_targets *targets, struct peer *peer,
		 const struct ipc_request *request, struct ipc_reply *reply, struct error *err)
{
	switch (request->type) {
	case REQUEST_ATTACH:
		if (peer->console)
			return error_set(err, "this client is attached already");
		consoles_attach(targets->consoles, peer, clamp_size(request->attach));
		return SERVED_SILENTLY;
	case REQUEST_EXEC:
		return serve_exec(targets, peer, &request->exec, err) < 0 ? -1 : SERVED_SILENTLY;
	case REQUEST_SSH:
		return serve_ssh(targets, peer, err) < 0 ? -1 : SERVED_SILENTLY;
	case REQUEST_RESIZE:
		console_resize(peer, clamp_size(request->resize));
		return SERVED_SILENTLY;
	case REQUEST_CLOSE:
		console_close_stream(peer, request->close.stream);
		return SERVED_SILENTLY;
	case REQUEST_SIGNAL:
		if (request->signal.number <= 0 || request->signal.number >= NSIG)
			return error_set(err, "there is no such signal");
		console_signal(peer, (int)request->signal.number);
		return SERVED_SILENTLY;
	case REQUEST_USAGE:
		serve_usage(targets->sandbox, peer);
		return SERVED_SILENTLY;
	case REQUEST_PENDING:
		reply->prompts = approvals_pending(targets->approvals);
		reply->paused = run_is_paused(targets->run);
		return SERVED_WITH_REPLY;
	case REQUEST_SUBSCRIBE:
		subscribe(peer, &request->subscribe);
		return SERVED_WITH_REPLY;
	case REQUEST_ANSWER:
		return approvals_answer(targets->approvals, &request->answer, err);
	case REQUEST_PAUSE:
	case REQUEST_UNPAUSE:
		run_handle(targets->run,
			   request->type == REQUEST_PAUSE ? RUN_ON_PAUSE : RUN_ON_UNPAUSE);
		return SERVED_WITH_REPLY;
	case REQUEST_HOLD:
		set_hold(targets->run, peer, true);
		reply->restrictions = verdicts_list_restrictions(targets->verdicts);
		return SERVED_WITH_REPLY;
	case REQUEST_RELEASE:
		return serve_release(targets->run, peer, err);
	case REQUEST_STOP:
		run_handle(targets->run, RUN_ON_STOP);
		return SERVED_WITH_REPLY;
	case REQUEST_RECORD:
		return serve_record(targets, &request->record, err);
	case REQUEST_LEARN:
		network_learn_values(targets->network, true);
		return SERVED_WITH_REPLY;
	case REQUEST_VIEW:
		reply->path = descriptor_path(targets->view);
		reply->root = descriptor_path(targets->sandbox->root);
		return SERVED_WITH_REPLY;
	case REQUEST_MOUNTS:
		reply->plan = schema_to_json(mount_plan_schema(), targets->plan, json_object());
		reply->path = descriptor_path(targets->sandbox->mounts);
		return SERVED_WITH_REPLY;
	case REQUEST_FORWARD:
		if (request->forward.port < 1 || request->forward.port > UINT16_MAX)
			return error_set(err, "there is no such port");
		return network_forward(targets->network, (int)request->forward.port, err);
	case REQUEST_RELAX:
		if (verdicts_relax(targets->verdicts))
			recorder_add(targets->recorder, EVENT_OF(EVENT_RELAX));
		approvals_reconsider(targets->approvals);
		return SERVED_WITH_REPLY;
	case REQUEST_PASTE:
		return consoles_paste(targets->consoles, request->paste.text, err);
	case REQUEST_PUBLISH:
	case REQUEST_UNPUBLISH: /* Both have the same payload. */
		return serve_publish(targets, request, reply, err);
	case REQUEST_NONE:
		break;
	}
	return error_set(err, "the supervisor does not know that request; it may belong to another "
			      "release of fumehood");
}

/* Queues any reply on the peer's wire, for the caller to flush. */
static void answer_request(const struct request_targets *targets, struct peer *peer,
			   const struct ipc_request *request)
{
	scoped_ipc_reply reply = { 0 };
	struct error err;
	int result = serve(targets, peer, request, &reply, &err);

	if (result < 0)
		reply.error = xstrdup(err.message);
	if (result != SERVED_SILENTLY)
		ipc_add_reply(&peer->wire, &reply);
}

static void drop(struct peer *peer)
{
	struct peer **link = &peer->control->peers;

	while (*link != peer)
		link = &(*link)->next;
	*link = peer->next;
	set_hold(peer->control->targets->run, peer, false);
	console_detach(peer);
	if (peer->is_watching)
		consoles_add_watchers(peer->control->targets->consoles, -1);
	event_free(peer->readable);
	event_free(peer->writable);
	wire_close(&peer->wire);
	free(peer);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct peer *peer = context;

	peer_flush(peer);
	console_peer_flushed(peer);
	send_status(peer);
}

static void on_readable(evutil_socket_t fd UNUSED, short what, void *context)
{
	struct peer *peer = context;
	struct frame frame;
	int more = wire_fill(&peer->wire);

	if (what & EV_TIMEOUT)
		set_hold(peer->control->targets->run, peer, false);
	while (more >= 0 && (more = wire_next(&peer->wire, &frame)) > 0) {
		scoped_ipc_request request = ipc_read_request(&frame);

		if (frame.type == FRAME_INPUT)
			console_input(peer, frame.data, frame.length);
		else
			answer_request(peer->control->targets, peer, &request);
	}
	if (more < 0) {
		drop(peer);
	} else if (peer->wire.out.length) {
		peer_flush(peer);
		send_status(peer);
	}
}

struct peer *control_adopt(struct control *control, int socket)
{
	struct peer *peer = xcalloc(1, sizeof(*peer));

	*peer = (struct peer){
		.next = control->peers,
		.control = control,
		.wire.fd = socket,
		.readable = loop_on_readable(control->loop, socket, on_readable, peer),
		.writable = event_new(control->loop, socket, EV_WRITE, on_writable, peer),
	};
	return control->peers = peer;
}

static void on_connection(evutil_socket_t listener, short what UNUSED, void *context)
{
	scoped_fd int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred caller;

	if (socket >= 0 &&
	    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &caller, &(socklen_t){ sizeof(caller) }) ==
		    0 &&
	    caller.uid == geteuid())
		control_adopt(context, take_fd(&socket));
}

struct control *control_new(struct event_base *loop, const struct request_targets *targets)
{
	struct control *control = xcalloc(1, sizeof(*control));

	*control = (struct control){ loop, targets, .session_dir = -1 };
	return control;
}

int control_listen(struct control *control, int session_dir, struct error *err)
{
	int listener = wire_listen(session_dir, err);

	if (listener < 0)
		return -1;
	control->session_dir = session_dir;
	control->listening = loop_on_readable(control->loop, listener, on_connection, control);
	return 0;
}

void control_stop_listening(struct control *control)
{
	int listener = event_get_fd(control->listening);

	unlinkat(control->session_dir, CONTROL_SOCKET, 0);
	loop_drop(&control->listening);
	close(listener);
	/* A client that waits for a reply may hold a lock that the last checkpoint needs. */
	for (struct peer *peer = control->peers, *next; peer; peer = next) {
		next = peer->next;
		peer_flush(peer);
		if (!peer->console && !peer->is_subscribed && !peer->wire.out.length)
			drop(peer);
	}
}

/*
 * Blocks until the peer has all of its output. Only a viewer, which has the recording, times out.
 */
static bool deliver(struct peer *peer)
{
	struct pollfd state = { peer->wire.fd, POLLOUT, 0 };

	while (wire_flush(&peer->wire) == 0) {
		if (!peer->wire.out.length)
			return true;
		if (TEMP_FAILURE_RETRY(poll(&state, 1, peer->is_viewer ? VIEWER_TIMEOUT_MS : -1)) <=
		    0)
			break;
	}
	return false;
}

bool control_close(struct control *control, const struct ipc_notice *notice)
{
	bool was_received = false;

	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		if (peer->console)
			peer_notify(peer, notice);
		peer_flush(peer);
	}
	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		was_received |= !peer->is_subscribed && deliver(peer) && peer->console;
		/* The supervisor may take a while to exit, and the client must not wait for it. */
		shutdown(peer->wire.fd, SHUT_RDWR);
	}
	return was_received;
}
