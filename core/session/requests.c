#include "core/session/requests.h"

#include <signal.h>

#include "core/jail/census.h"
#include "core/policy/remembered.h"
#include "core/session/alarm.h"
#include "core/session/console.h"
#include "core/session/gate.h"
#include "core/session/network.h"
#include "core/session/ports.h"
#include "core/session/workspace.h"

struct exchange {
	struct peer *peer;
	struct supervisor *supervisor;
	const json_t *request;
	json_t *reply;
};

static struct winsize size_of(const json_t *request)
{
	return (struct winsize){
		.ws_col = (unsigned short)MIN(MAX(field_number(request, "columns"), 2),
					      CONSOLE_SIZE_MAX),
		.ws_row = (unsigned short)MIN(MAX(field_number(request, "rows"), 1),
					      CONSOLE_SIZE_MAX),
	};
}

static int serve_attach(const struct exchange *exchange, struct error *err)
{
	if (exchange->peer->console)
		return error_set(err, "this client is attached already");
	console_attach(exchange->peer, size_of(exchange->request));
	return 0;
}

static int serve_exec(const struct exchange *exchange, struct error *err)
{
	const struct winsize size = size_of(exchange->request);
	scoped_strlist argv = { 0 };

	field_list(exchange->request, "argv", &argv);
	if (!argv.count || exchange->peer->console)
		return error_set(err, "exec needs a command, and a client of its own");
	if (exchange->supervisor->paused)
		return error_set(err, "the session is paused; 'fumehood unpause' lets it go on");
	return console_start(exchange->supervisor, exchange->peer, &argv,
			     field_flag(exchange->request, "terminal") ? &size : NULL, err);
}

static int serve_resize(const struct exchange *exchange, struct error *err UNUSED)
{
	console_resize(exchange->peer, size_of(exchange->request));
	return 0;
}

static int serve_close(const struct exchange *exchange, struct error *err UNUSED)
{
	console_close_stream(exchange->peer, (int)field_number(exchange->request, "stream"));
	return 0;
}

static int serve_signal(const struct exchange *exchange, struct error *err)
{
	int64_t number = field_number(exchange->request, "signal");

	if (number <= 0 || number >= NSIG)
		return error_set(err, "there is no such signal");
	console_signal(exchange->peer, (int)number);
	return 0;
}

static int serve_usage(const struct exchange *exchange, struct error *err UNUSED)
{
	scoped_census census = census_take(exchange->supervisor->jail.fds[JAIL_ROOT]);
	const struct usage usage = census_usage(&census);

	peer_tell(exchange->peer,
		  json_pack("{ss sI sI sI}", "notice", "usage", "cpu_ms", (json_int_t)usage.cpu_ms,
			    "memory", (json_int_t)usage.memory_bytes, "processes",
			    (json_int_t)usage.processes));
	return 0;
}

static int serve_pending(const struct exchange *exchange, struct error *err UNUSED)
{
	json_object_set_new(exchange->reply, "prompts", gate_pending(exchange->supervisor->gate));
	field_set_flag(exchange->reply, "paused", exchange->supervisor->paused);
	return 0;
}

static int serve_answer(const struct exchange *exchange, struct error *err)
{
	const json_t *request = exchange->request;
	int scope = text_index(scope_names, field_text(request, "scope"));
	scoped_free char *note = field_bytes(request, "note");
	scoped_free char *pattern = field_bytes(request, "pattern");
	const struct answer answer = {
		.prompt = field_number(request, "prompt"),
		.allow = field_is(request, "verdict", "allow"),
		.mask = field_is(request, "verdict", "mask"),
		.scope = scope < 0 ? SCOPE_ONCE : (enum scope)scope,
		.whole_line = field_is(request, "scope", "line"),
		.only_check = field_flag(request, "only_check"),
		.note = note && *note ? note : NULL,
		.pattern = pattern,
	};

	return gate_answer(exchange->supervisor->gate, &answer, err);
}

static int serve_reload(const struct exchange *exchange, struct error *err)
{
	struct supervisor *supervisor = exchange->supervisor;

	if (remembered_load(&supervisor->policy, supervisor->session, err) < 0)
		return -1;
	gate_reconsider(supervisor->gate);
	return 0;
}

static int serve_pause(const struct exchange *exchange, struct error *err UNUSED)
{
	supervisor_pause(exchange->supervisor, field_is(exchange->request, "op", "pause"));
	return 0;
}

static int serve_relax(const struct exchange *exchange, struct error *err UNUSED)
{
	alarm_relax(exchange->supervisor);
	return 0;
}

static int serve_stop(const struct exchange *exchange, struct error *err UNUSED)
{
	supervisor_stop(exchange->supervisor);
	return 0;
}

static int serve_publish(const struct exchange *exchange, struct error *err)
{
	int64_t port = field_number(exchange->request, "port");

	if (port < 1 || port > UINT16_MAX)
		return error_set(err, "there is no such port");
	return (field_is(exchange->request, "op", "publish") ? ports_publish : ports_unpublish)(
		exchange->supervisor->network, (int)port, err);
}

static int serve_record(const struct exchange *exchange, struct error *err)
{

	struct supervisor *supervisor = exchange->supervisor;
	const char *type = field_text(exchange->request, "type");
	json_t *fields = json_object_get(exchange->request, "fields");

	if (!journal_may_follow_end(type) || !json_is_object(fields))
		return error_set(err, "a client cannot record that event");
	if (supervisor_record(supervisor, type, json_incref(fields)) < 0)
		return error_set(err, "%s", supervisor->failure);
	return workspace_reload(supervisor, type, err);
}

static int serve_learn(const struct exchange *exchange, struct error *err UNUSED)
{
	network_learn_values(exchange->supervisor->network, true);
	return 0;
}

static int serve_view(const struct exchange *exchange, struct error *err UNUSED)
{
	scoped_free char *path = xasprintf("/proc/%d/fd/%d", getpid(), exchange->supervisor->view);
	scoped_free char *root =
		xasprintf("/proc/%d/fd/%d", getpid(), exchange->supervisor->jail.fds[JAIL_ROOT]);

	field_set_text(exchange->reply, "path", path);
	field_set_text(exchange->reply, "root", root);
	return 0;
}

static const struct {
	const char *op;
	int (*serve)(const struct exchange *, struct error *);
	bool replies; /* The others are answered by notices, or only when they fail. */
} services[] = {
	{ "attach", serve_attach, false },    { "exec", serve_exec, false },
	{ "resize", serve_resize, false },    { "close", serve_close, false },
	{ "signal", serve_signal, false },    { "usage", serve_usage, false },
	{ "pending", serve_pending, true },   { "answer", serve_answer, true },
	{ "reload", serve_reload, true },     { "pause", serve_pause, true },
	{ "unpause", serve_pause, true },     { "stop", serve_stop, true },
	{ "record", serve_record, true },     { "view", serve_view, true },
	{ "relax", serve_relax, true },	      { "publish", serve_publish, true },
	{ "unpublish", serve_publish, true }, { "learn", serve_learn, true },
};

void requests_serve(struct peer *peer, const json_t *request)
{
	scoped_json *reply = json_pack("{sb}", "reply", true);
	const struct exchange exchange = { peer, peer->supervisor, request, reply };
	struct error err = { .message = "the supervisor does not know that request; it may belong "
					"to another release of fumehood" };
	size_t i = 0;

	while (i < ARRAY_SIZE(services) && !field_is(request, "op", services[i].op))
		i++;
	if (i == ARRAY_SIZE(services) || services[i].serve(&exchange, &err) < 0)
		field_set_text(reply, "error", err.message);
	else if (!services[i].replies)
		return;
	peer_tell(peer, json_incref(reply));
}
