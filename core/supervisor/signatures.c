#include "core/supervisor/signatures.h"

#include <stdio.h>
#include <sys/un.h>

#include "core/net/agent_protocol.h"
#include "core/net/broker_protocol.h"
#include "core/net/ssh_config.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define SOCKET_DIRECTORY "/run/fumehood"
#define SOCKET_NAME "ssh-agent"
/* Each can occupy a child of the broker, which must have room for logins. The others wait. */
#define CLIENTS_MAX 24
#define RECENT_MAX 32
#define SSH_FAILURE 255 /* The exit status of ssh and ssh-keygen. */

struct signatures {
	struct signatures_spec spec;
	struct approvals *approvals;
	int listener;
	struct event *connections;
	size_t client_count;
	int64_t serial;
	struct endpoint
		recent[RECENT_MAX]; /* The servers that the jail connected to, latest first. */
	int64_t ssh_command;	    /* The seq of the latest exec of ssh. */
	int unserved_pid; /* The latest process that listed the keys, until it asks for a signature.
			   */
};

/* One connection from the jail. It has at most one request at a time. */
struct client {
	struct signatures *owner;
	int channel;
	struct event *requests, *broker_reply;
	struct trap peer; /* It is never answered. Its action is the request's. */
	struct agent_request request;
	bool is_queued; /* The approval queue has it, so it cannot be freed. */
};

static void drop_broker_reply(struct client *client)
{
	scoped_fd int socket UNUSED =
		client->broker_reply ? event_get_fd(client->broker_reply) : -1;

	loop_drop(&client->broker_reply);
}

static void close_client(struct client *client)
{
	struct signatures *self = client->owner;

	drop_broker_reply(client);
	loop_drop(&client->requests);
	close_fd(&client->channel);
	if (client->is_queued)
		return;
	action_free(&client->peer.action);
	free(client);
	self->client_count--;
	event_add(self->connections, NULL);
}

/* `reply` is a file, or -1 for a failure. */
static void answer(struct client *client, int reply)
{
	const char byte = 0;

	if (channel_send(client->channel, &byte, 1, &reply, reply >= 0) < 0)
		close_client(client);
}

static void notice_once(const struct signatures *self, const char *message)
{
	if (recorder_is_first(self->spec.recorder, message))
		recorder_notice(self->spec.recorder, "%s", message);
}

static void tell(const struct client *client, const char *problem)
{
	trap_tell(&client->peer, problem);
	notice_once(client->owner, problem);
}

/* Hashed entries of known_hosts need guesses. A rule's host is one, so that a denial always holds.
 */
static int write_guesses(const struct signatures *self)
{
	const struct policy *policy = self->spec.policy;
	scoped_buffer text = { 0 };

	for (size_t i = 0; i < RECENT_MAX && *self->recent[i].host; i++) {
		scoped_free char *server = endpoint_text(&self->recent[i]);

		buffer_printf(&text, "%s\n", server);
	}
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_SIGN];

		array_foreach(const struct rule, rule, section->rules, section->count) {
			scoped_free char *server = endpoint_text(&rule->sign->server);

			buffer_printf(&text, "%s\n", server);
		}
	}
	return file_from_bytes(buffer_text(&text), text.length);
}

static void ask_broker(struct client *client, enum broker_request_kind kind,
		       event_callback_fn on_reply)
{
	const struct signatures *self = client->owner;
	const struct broker_request request = { .kind = kind };
	scoped_fd int file = file_from_bytes(&client->request, sizeof(client->request));
	scoped_fd int guesses = kind == BROKER_SSH_IDENTIFY ? write_guesses(self) : -1;
	const int fds[] = { file, guesses };
	struct error err;
	int socket = broker_send(self->spec.broker, &request, fds, 1U + (guesses >= 0), &err);

	if (socket >= 0) {
		client->broker_reply = loop_on_readable(self->spec.loop, socket, on_reply, client);
		return;
	}
	tell(client, err.message);
	answer(client, -1);
}

static bool is_empty_list(int reply)
{
	struct stat status;

	return fstat(reply, &status) == 0 && (size_t)status.st_size == 1 + sizeof(uint32_t);
}

static void on_agent_reply(evutil_socket_t socket, short what UNUSED, void *context)
{
	struct client *client = context;
	struct error err;
	scoped_fd int reply = broker_receive(socket, NULL, &err);

	drop_broker_reply(client);
	if (reply < 0)
		tell(client, err.message);
	else if (client->request.kind == AGENT_LIST && is_empty_list(reply))
		tell(client, "your ssh-agent has no key for this; run 'ssh-add' on the host");
	else if (client->request.kind == AGENT_LIST)
		client->owner->unserved_pid = client->peer.action.pid;
	answer(client, reply);
}

static void on_decision(void *context, const struct decision *decision)
{
	struct client *client = context;
	int64_t seq = approvals_record(client->owner->approvals, &client->peer.action, decision);

	client->is_queued = false;
	if (decision->verdict != VERDICT_ALLOW)
		trap_explain(&client->peer, decision);
	if (seq > 0 && client->channel >= 0)
		ask_broker(client, BROKER_SSH_AGENT, on_agent_reply);
	else
		answer(client, -1);
}

static bool is_alive(void *context)
{
	const struct client *client = context;

	return client->channel >= 0;
}

/* `found` has the keys and hosts that the broker has identified. */
static void describe_request(struct client *client, struct sign_action found)
{
	const struct agent_request *request = &client->request;
	struct action *action = &client->peer.action;

	found.purpose = request->kind == AGENT_LOGIN	   ? SIGN_LOGIN
			: request->kind == AGENT_SIGN_DATA ? SIGN_DATA
							   : SIGN_OTHER;
	found.account = found.purpose == SIGN_LOGIN ? request->account : NULL;
	found.namespace = found.purpose == SIGN_DATA ? request->namespace : NULL;
	found.serial = ++client->owner->serial;
	schema_free(sign_action_schema(), &action->sign);
	schema_copy(sign_action_schema(), &action->sign, &found);
	if (client->owner->unserved_pid == action->pid)
		client->owner->unserved_pid = 0;
}

static void refuse(struct client *client, const char *why)
{
	describe_request(client, (struct sign_action){ 0 });
	on_decision(client, &(struct decision){ .by = BY_BUILTIN, .why = why });
}

static void on_identified(evutil_socket_t socket, short what UNUSED, void *context)
{
	struct client *client = context;
	struct error err = { .message = "the broker's reply could not be read" };
	scoped_fd int reply = broker_receive(socket, NULL, &err);
	/* An answer for the rest of a command line covers a rebase's commits, but no login. */
	const int64_t line =
		client->request.kind == AGENT_SIGN_DATA ? client->peer.context.line : 0;
	struct sign_action found;

	drop_broker_reply(client);
	if (reply >= 0 && client->request.kind == AGENT_LIST) {
		ask_broker(client, BROKER_SSH_AGENT, on_agent_reply);
	} else if (reply < 0 || payload_read(sign_action_schema(), &found, reply) < 0) {
		refuse(client, err.message);
	} else {
		describe_request(client, found);
		schema_free(sign_action_schema(), &found);
		client->is_queued = true;
		approvals_submit(client->owner->approvals,
				 (struct approval_request){ &client->peer.action, line, is_alive,
							    on_decision, client });
	}
}

/* A second request must not replace the one that is getting its verdict. */
static void on_request(evutil_socket_t channel, short what UNUSED, void *context)
{
	struct client *client = context;
	struct agent_request *request = &client->request;

	if (client->is_queued || client->broker_reply ||
	    channel_receive(channel, request, sizeof(*request), NULL, 0) <= 0 ||
	    !agent_request_is_valid(request))
		close_client(client);
	else if (*request->problem || request->kind == AGENT_OTHER)
		refuse(client, request->problem);
	else
		ask_broker(client, BROKER_SSH_IDENTIFY, on_identified);
}

static void on_connection(evutil_socket_t listener, short what UNUSED, void *context)
{
	struct signatures *self = context;
	const struct gateway_order order = { .kind = ORDER_SSH_AGENT };
	scoped_fd int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct trap peer = { .action.type = ACTION_SIGN, .socket = -1 };
	struct client *client;
	int ends[2];

	if (socket < 0 || !sandbox_find_peer(self->spec.sandbox, socket, &peer) ||
	    channel_open(ends) < 0)
		return;
	client = xcalloc(1, sizeof(*client));
	client->owner = self;
	client->channel = ends[0];
	client->peer = peer;
	client->requests = loop_on_readable(self->spec.loop, ends[0], on_request, client);
	if (++self->client_count == CLIENTS_MAX)
		event_del(self->connections);
	/* If the gateway does not get its end, the channel closes, and that frees the client. */
	if (file_set_nonblocking(ends[0]) == 0)
		gateway_send(self->spec.gateway, &order, (int[]){ socket, ends[1] }, 2);
	close(ends[1]);
}

int signatures_open(struct signatures **out, struct signatures_spec spec,
		    struct strlist *environment, struct error *err)
{
	struct signatures *self = *out = xcalloc(1, sizeof(*self));
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	scoped_fd int dir = -1;

	self->spec = spec;
	if (!spec.has_agent)
		return 0;
	dir = file_make_dirs(spec.sandbox->root, &SOCKET_DIRECTORY[1], 0755);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME, FD_PATH(dir));
	self->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (dir < 0 || self->listener < 0 ||
	    bind(self->listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(self->listener, SOMAXCONN) < 0)
		return error_errno(err, "make the jail's socket for the ssh-agent");
	strlist_add(environment, "SSH_AUTH_SOCK=" SOCKET_DIRECTORY "/" SOCKET_NAME);
	return 0;
}

void signatures_begin(struct signatures *self, struct approvals *approvals)
{
	self->approvals = approvals;
	if (self->spec.has_agent)
		self->connections =
			loop_on_readable(self->spec.loop, self->listener, on_connection, self);
}

static void note_server(struct signatures *self, const struct network_action *net)
{
	size_t old = 0;

	while (old < RECENT_MAX - 1 && !(self->recent[old].port == net->port &&
					 text_equal(self->recent[old].host, net->host)))
		old++;
	memmove(self->recent + 1, self->recent, old * sizeof(*self->recent));
	snprintf(self->recent->host, sizeof(self->recent->host), "%s", net->host);
	self->recent->port = net->port;
}

static void hint_at_agent(const struct signatures *self)
{
	if (ssh_config_has_keys(self->spec.policy->home) &&
	    policy_number(self->spec.policy, KEY_SSH_AGENT, false))
		notice_once(self, "ssh in the jail cannot use your keys, because no ssh-agent is "
				  "running; " SSH_AGENT_STEP);
}

void signatures_observe(struct signatures *self, const struct journal_event *event)
{
	const struct action *action = &event->action;

	if (event->type == EVENT_EXEC && text_equal(path_base(action->exec.path), "ssh")) {
		self->ssh_command = event->seq;
	} else if (event->type == EVENT_CONNECT && journal_event_is_allowed(event)) {
		note_server(self, &action->net);
		if (!self->spec.has_agent && action->command &&
		    action->command == self->ssh_command)
			hint_at_agent(self);
	} else if (event->type == EVENT_EXIT && event->exit.pid == self->unserved_pid) {
		self->unserved_pid = 0;
		if (event->exit.status.value == SSH_FAILURE)
			notice_once(self, "a program failed without using any key in your "
					  "ssh-agent; if the one that it needs is not in 'ssh-add "
					  "-l', run 'ssh-add FILE' on the host");
	}
}
