#include "core/supervisor/requests.h"

#include <signal.h>

#include "core/supervisor/network.h"
#include "core/supervisor/ports.h"
#include "core/supervisor/writes.h"

static struct winsize clamp_size(struct ipc_size size)
{
	return (struct winsize){
		.ws_col = (unsigned short)MIN(MAX(size.columns, 2), CONSOLE_SIZE_MAX),
		.ws_row = (unsigned short)MIN(MAX(size.rows, 1), CONSOLE_SIZE_MAX),
	};
}

static int serve_exec(const struct request_targets *targets, struct peer *peer,
		      const struct ipc_exec *exec, struct error *err)
{
	const struct winsize size = clamp_size(exec->size);

	if (!exec->argv.count || peer->console)
		return error_set(err, "exec needs a command, and a client of its own");
	if (run_is_paused(targets->run))
		return error_set(err, "the session is paused; 'fumehood unpause' lets it go on");
	return consoles_spawn(targets->consoles, peer, &exec->argv, exec->terminal ? &size : NULL,
			      err);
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

static int check_port(int64_t port, struct error *err)
{
	return port < 1 || port > UINT16_MAX ? error_set(err, "there is no such port") : 0;
}

/* Another process of the same user can open our descriptor by this path. */
static char *descriptor_path(int fd)
{
	return xasprintf("/proc/%d/fd/%d", getpid(), fd);
}

enum { SERVED_WITH_REPLY, SERVED_SILENTLY };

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
	case REQUEST_ANSWER:
		return approvals_answer(targets->approvals, &request->answer, err);
	case REQUEST_RELOAD:
		if (verdicts_reload(targets->verdicts, err) < 0)
			return -1;
		approvals_reconsider(targets->approvals);
		return SERVED_WITH_REPLY;
	case REQUEST_PAUSE:
	case REQUEST_UNPAUSE:
		run_handle(targets->run,
			   request->type == REQUEST_PAUSE ? RUN_ON_PAUSE : RUN_ON_UNPAUSE);
		return SERVED_WITH_REPLY;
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
	case REQUEST_RELAX:
		if (verdicts_relax(targets->verdicts))
			recorder_add(targets->recorder, EVENT_OF(EVENT_RELAX));
		approvals_reconsider(targets->approvals);
		return SERVED_WITH_REPLY;
	case REQUEST_PUBLISH:
		if (check_port(request->publish.port, err) < 0)
			return -1;
		return ports_publish(network_ports(targets->network), (int)request->publish.port,
				     err);
	case REQUEST_UNPUBLISH:
		if (check_port(request->unpublish.port, err) < 0)
			return -1;
		return ports_unpublish(network_ports(targets->network),
				       (int)request->unpublish.port, err);
	case REQUEST_NONE:
		break;
	}
	return error_set(err, "the supervisor does not know that request; it may belong to another "
			      "release of fumehood");
}

void requests_serve(const struct request_targets *targets, struct peer *peer,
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
