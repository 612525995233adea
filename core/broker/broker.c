#include "core/broker/broker.h"

#include <signal.h>
#include <sys/wait.h>

#include "core/broker/oauth.h"
#include "core/gateway/refusal.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/process.h"

#define CALLS_MAX 32
#define CONTENT_BYTES_MAX (64 << 20)
#define HTTP_BAD_GATEWAY 502

enum broker_request_kind {
	BROKER_LIST,
	BROKER_REDACT, /* Comes with the kept content and the new one. */
	BROKER_CALL,   /* Comes with `client` and `stored`. */
};

struct broker_request {
	enum broker_request_kind kind;
	size_t source;
	int64_t seen;
	struct upstream_route route;
};

/* Comes with the list, or the redacted content. */
struct broker_reply {
	int result;
	struct error error;
	struct login_file_outcome outcome;
};

struct call {
	const struct broker *broker;
	const struct upstream_route *route;
	struct http_message request, response;
};

static int post(void *context, struct buffer *body, struct error *err)
{
	struct call *call = context;

	return upstream_post(call->route, call->broker->config, &call->request, &call->response,
			     body, err) < 0
		       ? -1
		       : (int)call->response.parser.status_code;
}

static int answer_call(struct call *call, int64_t seen, int client, struct buffer *out,
		       struct error *err)
{
	scoped_buffer body = { 0 };
	const char *type;
	int status;

	if (upstream_read_request(client, &call->request, &body, err) < 0)
		return -1;
	type = http_header(&call->request, "Content-Type");
	status = (call->request.parser.method == HTTP_GET ? oauth_discover : oauth_call)(
		&(struct oauth_call){ call->broker->dir, call->broker->sources,
				      &call->route->carry_plan.allowed,
				      buffer_text(&call->request.line),
				      type && strcasestr(type, "urlencoded"), seen, post, call },
		&body, err);
	if (status < 0)
		return -1;
	if (!call->response.has_head)
		http_set_header(&call->response, "Content-Type", "application/json");
	buffer_printf(out, "HTTP/1.1 %d %s\r\n", status, buffer_text(&call->response.line));
	upstream_add_rest(out, &call->response, &body);
	return 0;
}

static _Noreturn void serve_call(const struct broker *broker, const struct broker_request *request,
				 int client, int stored)
{
	struct call call = { broker, .route = &request->route };
	scoped_buffer out = { 0 };
	struct error err;
	char byte = 0;

	close(broker->channel);
	signal(SIGTERM, SIG_IGN);
	if (answer_call(&call, request->seen, client, &out, &err) < 0) {
		error_wrap(&err, "fumehood: the login request to %s failed",
			   call.route->carry_plan.allowed.host);
		refusal_compose(&out, "GET ", strlen("GET "), HTTP_BAD_GATEWAY, err.message);
	}
	_exit(write(stored, &byte, 1) != 1 || read(stored, &byte, 1) < 0 ||
	      file_write_all(client, out.data, out.length) < 0);
}

static int start_call(const struct broker *broker, const struct broker_request *request,
		      const int fds[2], size_t *calls, struct error *err)
{
	pid_t child;

	while (waitpid(-1, NULL, WNOHANG) > 0)
		--*calls;
	if (*calls >= CALLS_MAX)
		return error_set(err, "%d login requests are already under way", CALLS_MAX);
	child = fork();
	if (child == 0)
		serve_call(broker, request, fds[0], fds[1]);
	*calls += child > 0;
	return child < 0 ? error_errno(err, "start a process for a login request") : 0;
}

static void list_grant(const struct broker *broker, const struct grant *grant, json_t *list)
{
	scoped_strlist hosts = { 0 };

	if (!login_hosts(broker->sources, grant, &hosts))
		return;
	for (const struct token *token = grant->tokens; token < grant->tokens + grant->count;
	     token++) {
		const struct credential *credential =
			login_credential(broker->sources, broker->config, grant, token);

		for (size_t i = 0; (credential || *token->value) && i < token->placeholders.count;
		     i++)
			json_array_append_new(
				list,
				login_token_to_json(&(struct login_token){
					grant->login, token->placeholders.items[i],
					credential ? "" : token->value, hosts,
					credential ? (int)(credential - broker->config->credentials)
						   : -1,
					grant->is_kept }));
	}
}

static int use_vault(const struct broker *broker, const struct broker_request *request,
		     const int fds[2], struct buffer *content, struct broker_reply *reply)
{
	scoped_vault vault = { .lock = -1 };
	scoped_json *list = json_array();
	scoped_buffer before = { 0 };
	struct error *err = &reply->error;

	if (vault_open(&vault, broker->dir, err) < 0)
		return -1;
	if (request->kind == BROKER_LIST) {
		for (size_t i = 0; i < vault.count; i++)
			list_grant(broker, &vault.grants[i], list);
		json_add_line(content, list);
		return 0;
	}
	if (file_read_all(fds[0], &before, CONTENT_BYTES_MAX) < 0 ||
	    file_read_all(fds[1], content, CONTENT_BYTES_MAX) < 0)
		return error_errno(err, "pass it to the broker");
	if (login_file_redact(&(struct login_file){ broker->sources->items[request->source].file,
						    broker->sources, broker->config,
						    buffer_text(&before) },
			      &vault, content, &reply->outcome, err) < 0)
		return -1;
	return reply->outcome.changes_vault ? vault_save(&vault, err) : 0;
}

static _Noreturn void serve(const struct broker *broker)
{
	struct broker_request request;
	size_t calls = 0;
	int fds[2];

	process_reset_signals();
	signal(SIGPIPE, SIG_IGN);
	if (setsid() < 0 || process_keep_fds((int[]){ broker->channel, broker->dir }, 2) < 0 ||
	    process_disguise("fumehood-broker") < 0)
		_exit(1);
	while (channel_receive(broker->channel, &request, sizeof(request), fds, 2) > 0) {
		struct broker_reply reply = { 0 };
		scoped_buffer content = { 0 };
		scoped_fd int fd = -1;

		reply.result = request.kind == BROKER_CALL
				       ? start_call(broker, &request, fds, &calls, &reply.error)
				       : use_vault(broker, &request, fds, &content, &reply);
		fd = file_from_bytes(buffer_text(&content), content.length);
		channel_send(broker->channel, &reply, sizeof(reply), &fd, fd >= 0);
		close_fd(&fds[0]);
		close_fd(&fds[1]);
	}
	_exit(0);
}

static int start(struct broker *broker)
{
	int ends[2];
	pid_t pid;

	close_fd(&broker->channel);
	if (channel_open(ends) < 0)
		return -1;
	pid = fork();
	broker->channel = ends[pid == 0];
	if (pid == 0)
		serve(broker);
	close(ends[1]);
	return pid < 0 ? -1 : 0;
}

static int ask(struct broker *broker, const struct broker_request *request, const int fds[2],
	       struct buffer *content, struct login_file_outcome *outcome, struct error *err)
{
	size_t count = fds ? 2 : 0;
	struct broker_reply reply;
	scoped_fd int fd = -1;

	if (channel_send(broker->channel, request, sizeof(*request), fds, count) < 0 &&
	    (start(broker) < 0 ||
	     channel_send(broker->channel, request, sizeof(*request), fds, count) < 0))
		return error_errno(err, "reach the broker");
	if (channel_receive(broker->channel, &reply, sizeof(reply), &fd, 1) <= 0)
		return error_set(err, "the broker died");
	if (reply.result < 0)
		return error_set(err, "%s", reply.error.message);
	if (outcome)
		*outcome = reply.outcome;
	if (content)
		buffer_truncate(content, 0);
	return content && file_read_all(fd, content, CONTENT_BYTES_MAX) < 0
		       ? error_errno(err, "read the broker's reply")
		       : 0;
}

int broker_list(struct broker *broker, struct buffer *tokens, struct error *err)
{
	return ask(broker, &(struct broker_request){ .kind = BROKER_LIST }, NULL, tokens, NULL,
		   err);
}

int broker_redact(struct broker *broker, const struct login_source *source,
		  const struct buffer *before, struct buffer *content,
		  struct login_file_outcome *outcome, struct error *err)
{
	scoped_fd int old = file_from_bytes(buffer_text(before), before->length),
		      new = file_from_bytes(buffer_text(content), content->length);

	return ask(broker,
		   &(struct broker_request){ BROKER_REDACT,
					     .source = (size_t)(source - broker->sources->items) },
		   (int[]){ old, new }, content, outcome, err);
}

int broker_call(struct broker *broker, const struct upstream_route *route, int64_t seen, int client,
		int stored, struct error *err)
{
	return ask(broker, &(struct broker_request){ BROKER_CALL, .seen = seen, .route = *route },
		   (int[]){ client, stored }, NULL, NULL, err);
}
