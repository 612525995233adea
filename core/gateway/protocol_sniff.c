#include "core/gateway/protocol_sniff.h"

#include <ctype.h>
#include <sys/socket.h>

#include "core/gateway/exchange.h"
#include "core/gateway/http.h"
#include "core/gateway/tls.h"
#include "core/net/proxy_handshake.h"

#define PEEK_BYTES_MAX (32 << 10)
#define SILENCE_MS 250 /* A client that is silent this long may be waiting for its server. */
#define PROXY_TIMEOUT_MS 30000
#define TLS_HANDSHAKE 22

enum sniffed_protocol { PROTOCOL_UNKNOWN, PROTOCOL_OTHER, PROTOCOL_HTTP };

struct protocol_sniff {
	struct gateway_connection *connection;
	struct event *client_readable, *server_readable;
	size_t peeked;
	enum exchange_mode mode; /* It is set once the protocol is known. */
	struct proxy_handshake tunnel;
};

/* Where HTTP or TLS is expected there is no sniffing timeout, so a slow client cannot avoid the
 * checks. */
static bool expects_web(const struct connection_plan *plan)
{
	return plan->allowed.port == 80 || plan->allowed.port == 443 || plan->http_only;
}

static void set_low_water_mark(int socket, size_t bytes)
{
	setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){ (int)bytes + 1 }, sizeof(int));
}

static void stop_watching(struct protocol_sniff *sniff)
{
	loop_drop(&sniff->client_readable);
	loop_drop(&sniff->server_readable);
	if (sniff->peeked)
		set_low_water_mark(sniff->connection->client, 0);
	sniff->peeked = 0;
}

static struct gateway_connection *release(struct protocol_sniff *sniff)
{
	struct gateway_connection *connection = sniff->connection;

	stop_watching(sniff);
	proxy_handshake_free(&sniff->tunnel);
	free(sniff);
	return connection;
}

/* Nothing else has been sent on the socket, so it has room. */
static void send_to_proxy(struct protocol_sniff *sniff)
{
	struct buffer *out = &sniff->tunnel.out;

	if (out->length)
		send(sniff->connection->server, out->data, out->length, MSG_NOSIGNAL);
	buffer_truncate(out, 0);
}

static void on_proxy_reply(evutil_socket_t server, short what, void *context)
{
	struct protocol_sniff *sniff = context;
	enum exchange_mode mode = sniff->mode;

	while (sniff->tunnel.wanted) {
		char reply[PROXY_WANTED_MAX];
		ssize_t got = what & EV_READ ? recv(server, reply, sniff->tunnel.wanted, 0) : 0;
		struct error err;

		if (got < 0 && errno == EAGAIN)
			return;
		if (proxy_handshake_feed(&sniff->tunnel, reply, (size_t)MAX(got, 0), &err) < 0) {
			gateway_connection_refuse(release(sniff), 502, "proxy",
						  "the host's proxy did not open a tunnel: %s",
						  err.message);
			return;
		}
		send_to_proxy(sniff);
	}
	sniff->connection->plan.proxy = 0;
	exchange_start(release(sniff), mode);
}

/* Plain HTTP needs no tunnel through an HTTP proxy, and many would refuse one to its port. */
static void on_protocol_known(struct protocol_sniff *sniff, enum exchange_mode mode)
{
	const struct gateway_connection *connection = sniff->connection;
	const struct timeval timeout = loop_duration(PROXY_TIMEOUT_MS);

	sniff->mode = mode;
	if (!connection->plan.proxy ||
	    (mode == EXCHANGE_HTTP && !proxy_is_socks(gateway_connection_proxy(connection)))) {
		exchange_start(release(sniff), mode);
		return;
	}
	stop_watching(sniff);
	proxy_handshake_start(&sniff->tunnel, gateway_connection_proxy(connection),
			      &connection->plan.proxy_target);
	send_to_proxy(sniff);
	sniff->server_readable = event_new(connection->service->loop, connection->server,
					   EV_READ | EV_PERSIST, on_proxy_reply, sniff);
	event_add(sniff->server_readable, &timeout);
}

/* This is as lenient as any server: whatever one might accept as a request is parsed as one. */
static enum sniffed_protocol classify_text(const char *data, size_t length)
{
	size_t start = strspn(data, "\r\n \t"), word = start;
	const char *end = memchr(data + start, '\n', length - start);

	while (word < length && (isalnum((unsigned char)data[word]) ||
				 (data[word] && strchr("!#$%&'*+-.^_`|~", data[word]))))
		word++;
	if (word < length && (word == start || (data[word] != ' ' && data[word] != '\t')))
		return PROTOCOL_OTHER;
	if (!end)
		return PROTOCOL_UNKNOWN;
	for (const char *at = data + word; at < end; at++)
		if (strncasecmp(at, "HTTP/", 5) == 0)
			return PROTOCOL_HTTP;
	return PROTOCOL_OTHER;
}

/* Returns false while more of the hello has to come. */
static bool take_hello(struct protocol_sniff *sniff, const char *data, size_t length, bool is_all)
{
	const struct connection_plan *plan = &sniff->connection->plan;
	char name[HOST_MAX + 2], plain[HOST_MAX + 1];
	enum hello hello = tls_read_hello(sniff->connection->service, data, length, name);

	if (hello == HELLO_INCOMPLETE && !is_all)
		return false;
	if (hello != HELLO_READ)
		gateway_connection_refuse(release(sniff), 403, "protocol",
					  "the TLS hello for %s is damaged, or over 32 KiB",
					  plan->allowed.host);
	else if (*name && !(host_normalise(plain, name) && text_equal(plain, plan->allowed.host)))
		gateway_connection_refuse(release(sniff), 403, "wrong-name",
					  "the connection is to %s, but its TLS asks for %s",
					  plan->allowed.host, name);
	else if (plan->http_only && !plan->inspect)
		gateway_connection_refuse(
			release(sniff), 403, "inspection",
			"rules about requests to %s cannot be checked inside TLS; list it "
			"under network.inspect",
			plan->allowed.host);
	else if (plan->inspect && !sniff->connection->service->ca)
		gateway_connection_refuse(
			release(sniff), 403, "inspection",
			"the MCP server at %s was not in your settings when this run began, so its "
			"TLS cannot be inspected; resume the session with this in a profile: "
			"network: {inspect: [\"%s:%d\"]}",
			plan->allowed.host, plan->allowed.host, plan->allowed.port);
	else
		on_protocol_known(sniff, plan->inspect ? EXCHANGE_HTTPS : EXCHANGE_RELAY);
	return true;
}

static void on_client(evutil_socket_t client, short what, void *context)
{
	struct protocol_sniff *sniff = context;
	const struct connection_plan *plan = &sniff->connection->plan;
	char data[PEEK_BYTES_MAX + 1];
	ssize_t got = recv(client, data, PEEK_BYTES_MAX, MSG_PEEK);
	size_t length = (size_t)MAX(got, 0);
	bool is_all = length == PEEK_BYTES_MAX || (what & EV_READ && length <= sniff->peeked);
	enum sniffed_protocol protocol;

	data[length] = '\0';
	if (got < 0 && errno != EAGAIN) {
		gateway_connection_close(release(sniff), true);
		return;
	}
	if (*data == TLS_HANDSHAKE && (length < 2 || data[1] == 3)) {
		if (!take_hello(sniff, data, length, is_all))
			set_low_water_mark(client, sniff->peeked = length);
		return;
	}
	protocol = classify_text(data, length);
	if (!protocol && length == PEEK_BYTES_MAX)
		protocol = PROTOCOL_HTTP;
	/* While the client is silent, only a proxied connection goes on, because its tunnel has to
	 * be open before the server can speak first. */
	if (!protocol && !is_all && (what & EV_READ || !(length || plan->proxy)))
		set_low_water_mark(client, sniff->peeked = length);
	else if (protocol != PROTOCOL_HTTP && plan->http_only && length)
		gateway_connection_refuse(
			release(sniff), 403, "protocol", "%s %s, and this is not HTTP",
			plan->has_mcp ? "an MCP server is at" : "rules about requests apply to",
			plan->allowed.host);
	else if (protocol == PROTOCOL_HTTP)
		on_protocol_known(sniff, text_starts(data, HTTP2_PREFACE) ? EXCHANGE_HTTP2
									  : EXCHANGE_HTTP);
	else
		on_protocol_known(sniff, EXCHANGE_RELAY);
}

/* An HTTP/2 server may speak first, with a SETTINGS frame, but its client does not wait for that.
 */
static void on_server(evutil_socket_t server, short what UNUSED, void *context)
{
	struct protocol_sniff *sniff = context;
	unsigned char frame[9];

	if (recv(server, frame, sizeof(frame), MSG_PEEK) == sizeof(frame) && !frame[0] &&
	    !frame[1] && frame[2] % 6 == 0 && memcmp(frame + 3, "\4\0\0\0\0\0", 6) == 0)
		loop_drop(&sniff->server_readable);
	else
		on_protocol_known(sniff, EXCHANGE_RELAY);
}

static void on_redialled(evutil_socket_t server UNUSED, short what UNUSED, void *context)
{
	static const enum exchange_mode modes[] = { [CARRIES_BYTES] = EXCHANGE_RELAY,
						    [CARRIES_PROXY_REQUESTS] = EXCHANGE_HTTP,
						    [CARRIES_TLS] = EXCHANGE_HTTPS };
	struct protocol_sniff *sniff = context;

	on_protocol_known(sniff, modes[sniff->connection->plan.carries]);
}

void protocol_sniff_start(struct gateway_connection *connection)
{
	const struct timeval silence = loop_duration(SILENCE_MS);
	struct event_base *loop = connection->service->loop;
	struct protocol_sniff *sniff;

	if (connection->plan.opaque) {
		exchange_start(connection, EXCHANGE_RELAY);
		return;
	}
	sniff = xcalloc(1, sizeof(*sniff));
	sniff->connection = connection;
	if (connection->plan.carries) {
		event_base_once(loop, connection->server, EV_WRITE, on_redialled, sniff, NULL);
		return;
	}
	sniff->client_readable =
		event_new(loop, connection->client, EV_READ | EV_PERSIST, on_client, sniff);
	event_add(sniff->client_readable, expects_web(&connection->plan) ? NULL : &silence);
	if (!expects_web(&connection->plan))
		sniff->server_readable =
			loop_on_readable(loop, connection->server, on_server, sniff);
}
