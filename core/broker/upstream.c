#include "core/broker/upstream.h"

#include <openssl/ssl.h>

#include "core/broker/oauth.h"
#include "core/gateway/http.h"
#include "core/gateway/tls.h"
#include "core/net/proxy_handshake.h"
#include "core/util/file.h"

#define UPSTREAM_BYTES_MAX (256 << 10) /* The limit for a request or a response. */
#define TIMEOUT_S 120
#define READ_BYTES (16 << 10)

struct token_call {
	const struct upstream_route *route;
	const struct broker *broker;
	bool is_cleartext;
	struct http_message request, response;
};

static void free_tls(SSL **tls)
{
	SSL_free(*tls);
}

static int read_message(int socket, SSL *tls, enum http_parser_type type,
			struct http_message *message, struct buffer *body, struct error *err)
{
	scoped_buffer in = { 0 };
	size_t total = 0;
	int result = 0;

	while (result == 0) {
		char *room = buffer_reserve(&in, READ_BYTES);
		ssize_t got =
			tls ? SSL_read(tls, room, READ_BYTES) : read(socket, room, READ_BYTES);

		buffer_commit(&in, (size_t)MAX(got, 0));
		total += (size_t)MAX(got, 0);
		if (total > UPSTREAM_BYTES_MAX)
			return error_set(err, "a message is over %d KiB", UPSTREAM_BYTES_MAX >> 10);
		result = message->has_head ? 0 : http_read_head(message, type, &in);
		if (result >= 0 && message->has_head)
			result = http_read_body(message, &in, got == 0, body);
		if (result == 0 && got <= 0)
			return error_set(err, "the connection ended, or was silent for %d seconds",
					 TIMEOUT_S);
	}
	return result < 0 ? error_set(err, "%s", message->problem) : 0;
}

static int write_all(int socket, SSL *tls, struct buffer *out)
{
	if (!tls)
		return file_write_all(socket, buffer_text(out), out->length);
	for (int sent; out->length; buffer_consume(out, (size_t)sent))
		if ((sent = SSL_write(tls, out->data, (int)out->length)) <= 0)
			return -1;
	return 0;
}

/* `tls` is NULL unless it is an HTTPS proxy. */
static int open_tunnel(int socket, SSL *tls, const struct proxy *proxy, const struct endpoint *to,
		       struct error *err)
{
	scoped(proxy_handshake_free) struct proxy_handshake tunnel = { 0 };
	struct buffer *out = &tunnel.out;

	for (proxy_handshake_start(&tunnel, proxy, to); tunnel.wanted;) {
		char reply[PROXY_WANTED_MAX];
		ssize_t got;

		if (write_all(socket, tls, out) < 0)
			return error_set(err, "the host's proxy hung up");
		buffer_truncate(out, 0);
		got = tls ? SSL_read(tls, reply, (int)tunnel.wanted)
			  : read(socket, reply, tunnel.wanted);
		if (proxy_handshake_feed(&tunnel, reply, (size_t)MAX(got, 0), err) < 0)
			return error_wrap(err, "the host's proxy did not open a tunnel");
	}
	return 0;
}

/* Returns NULL, or why the handshake failed, to free. It runs inside `outer`, unless that is NULL.
 */
static char *start_tls(SSL **tls, SSL_CTX *verifier, int socket, SSL *outer, const char *host)
{
	BIO *inside = outer ? BIO_new(BIO_f_ssl()) : NULL;

	*tls = tls_new_client(verifier, socket, host);
	if (!*tls || (outer && !inside))
		return xstrdup("OpenSSL refused the name");
	if (outer) {
		BIO_set_ssl(inside, outer, BIO_NOCLOSE);
		SSL_set_bio(*tls, inside, inside);
	}
	return SSL_do_handshake(*tls) == 1 ? NULL : tls_problem(*tls);
}

static int pass_proxy(SSL **tls, SSL_CTX *verifier, int socket, const struct token_call *call,
		      struct error *err)
{
	const struct connection_plan *plan = &call->route->plan;
	const struct proxy *proxy = &call->broker->proxies.items[plan->proxy - 1];
	scoped_free char *problem = proxy->kind == PROXY_HTTPS
					    ? start_tls(tls, verifier, socket, NULL, proxy->at.host)
					    : NULL;

	if (problem)
		return error_set(err, PROXY_TLS_FAILED, proxy->variable, problem);
	return open_tunnel(socket, *tls, proxy, &plan->proxy_target, err);
}

/* Appends the headers and the body, with "Connection: close". */
static void add_rest(struct buffer *out, struct http_message *message, const struct buffer *body)
{
	scoped_free char *length = xasprintf("%zu", body->length);

	http_set_header(message, "Transfer-Encoding", NULL);
	http_set_header(message, "Content-Length", length);
	http_set_header(message, "Connection", "close");
	http_add_headers(out, message);
	buffer_add(out, buffer_text(body), body->length);
}

/* Replaces `body` with the response's, and returns its status, or -1. */
static int post(void *context, struct buffer *body, struct error *err)
{
	struct token_call *call = context;
	const struct upstream_route *route = call->route;
	const struct broker *broker = call->broker;
	struct http_message *request = &call->request;
	const struct timeval timeout = { .tv_sec = TIMEOUT_S };
	scoped_fd int fd = socket(route->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	SSL_CTX *verifier = tls_new_verifier(buffer_text(&broker->trusted_pem));
	scoped(free_tls) SSL *proxy_tls = NULL;
	scoped(free_tls) SSL *tls = NULL;
	scoped_free char *problem = NULL;
	scoped_buffer out = { 0 };

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, (const struct sockaddr *)&route->address, sizeof(route->address)) < 0)
		return error_errno(err, "connect");
	if (route->plan.proxy && pass_proxy(&proxy_tls, verifier, fd, call, err) < 0)
		return -1;
	if (!call->is_cleartext)
		problem = start_tls(&tls, verifier, fd, proxy_tls, route->plan.allowed.host);
	if (problem)
		return error_set(err, "its TLS failed, so nothing was sent: %s", problem);
	http_set_header(request, "Accept-Encoding", "identity");
	http_set_header(request, "Expect", NULL);
	buffer_printf(&out, "%s %s HTTP/1.1\r\n", http_method(request),
		      buffer_text(&request->line));
	add_rest(&out, request, body);
	if (write_all(fd, tls ?: proxy_tls, &out) < 0)
		return error_set(err, "the server hung up");
	buffer_truncate(body, 0);
	if (read_message(fd, tls ?: proxy_tls, HTTP_RESPONSE, &call->response, body, err) < 0)
		return -1;
	return (int)call->response.parser.status_code;
}

int upstream_answer(const struct broker *broker, int client, const struct broker_request *order,
		    struct buffer *response, struct error *err)
{
	struct token_call call = { &order->route, .broker = broker,
				   .is_cleartext = order->is_cleartext };
	scoped_buffer body = { 0 };
	const char *type;
	int status;

	if (read_message(client, NULL, HTTP_REQUEST, &call.request, &body, err) < 0)
		return -1;
	type = http_header(&call.request, "Content-Type");
	status = (call.request.parser.method == HTTP_GET ? oauth_discover : oauth_call)(
		&(struct oauth_call){ BROKER_VAULT_FD, &broker->config.logins,
				      &order->route.plan.allowed, buffer_text(&call.request.line),
				      type && strcasestr(type, "urlencoded"), order->by_assistant,
				      order->seen, post, &call, broker->config.cleartext,
				      order->is_cleartext },
		&body, err);
	if (status < 0)
		return -1;
	if (!call.response.has_head)
		http_set_header(&call.response, "Content-Type", "application/json");
	buffer_printf(response, "HTTP/1.1 %d %s\r\n", status, buffer_text(&call.response.line));
	add_rest(response, &call.response, &body);
	return 0;
}
