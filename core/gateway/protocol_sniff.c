#include "core/gateway/protocol_sniff.h"

#include <ctype.h>
#include <sys/socket.h>

#include "core/gateway/exchange.h"
#include "core/gateway/relay.h"
#include "core/gateway/tls.h"

#define PEEK_BYTES_MAX (32 << 10)
#define SILENCE_MS 250 /* A client that stops this long may be waiting for its server. */
#define PROXY_PATIENCE_MS 30000
#define TLS_HANDSHAKE 22

enum sniffed_protocol { PROTOCOL_UNKNOWN, PROTOCOL_OTHER, PROTOCOL_HTTP, PROTOCOL_TLS };

struct intake {
	struct passage *passage;
	struct event *client_spoke, *server_spoke;
	size_t peeked;
	enum sniffed_protocol protocol;
};

/* Where the web is expected, patience has no end: slowness must not be a way past the checks. */
static bool expects_web(const struct carriage *carriage)
{
	return carriage->allowed.port == 80 || carriage->allowed.port == 443 || carriage->http_only;
}

static void wake_after(int socket, size_t bytes)
{
	setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){ (int)bytes + 1 }, sizeof(int));
}

static void stop_watching(struct intake *intake)
{
	loop_drop(&intake->client_spoke);
	loop_drop(&intake->server_spoke);
	if (intake->peeked) {
		wake_after(intake->passage->client, 0);
		wake_after(intake->passage->server, 0);
	}
	intake->peeked = 0;
}

static struct passage *release(struct intake *intake)
{
	struct passage *passage = intake->passage;

	stop_watching(intake);
	free(intake);
	return passage;
}

static void hand_on(struct intake *intake)
{
	enum sniffed_protocol protocol = intake->protocol;
	struct passage *passage = release(intake);

	if (protocol == PROTOCOL_HTTP || (protocol == PROTOCOL_TLS && passage->carriage.inspect))
		exchange_start(passage, protocol == PROTOCOL_TLS);
	else
		relay_start(passage);
}

static void on_proxy_reply(evutil_socket_t server, short what, void *context)
{
	struct intake *intake = context;
	char reply[8192];
	ssize_t got = what & EV_READ ? recv(server, reply, sizeof(reply) - 1, MSG_PEEK) : -1;
	const char *end;

	reply[MAX(got, 0)] = '\0';
	end = strstr(reply, "\r\n\r\n");
	if (!end && got > (ssize_t)intake->peeked && got < (ssize_t)sizeof(reply) - 1) {
		wake_after(server, intake->peeked = (size_t)got);
		return;
	}
	if (end && text_starts(reply, "HTTP/1.") && text_starts(reply + 8, " 2") &&
	    recv(server, reply, (size_t)(end + 4 - reply), 0) > 0) {
		intake->passage->carriage.proxy = 0;
		hand_on(intake);
		return;
	}
	passage_refuse(release(intake), 502, "proxy",
		       "the host's proxy did not open a tunnel: %.*s",
		       *reply ? (int)MIN(strcspn(reply, "\r\n"), 100) : 100,
		       *reply ? reply : "it did not answer");
}

/* Plain HTTP needs no tunnel, and many proxies would refuse one to its port. */
static void go_on(struct intake *intake, enum sniffed_protocol protocol)
{
	const struct passage *passage = intake->passage;
	const struct timeval patience = loop_duration(PROXY_PATIENCE_MS);
	scoped_buffer request = { 0 };

	intake->protocol = protocol;
	if (!passage->carriage.proxy || protocol == PROTOCOL_HTTP) {
		hand_on(intake);
		return;
	}
	stop_watching(intake);
	proxy_add_connect(&request,
			  &passage->service->config->proxies.items[passage->carriage.proxy - 1],
			  &passage->carriage.beyond);
	send(passage->server, request.data, request.length, MSG_NOSIGNAL);
	intake->server_spoke = event_new(passage->service->loop, passage->server,
					 EV_READ | EV_PERSIST, on_proxy_reply, intake);
	event_add(intake->server_spoke, &patience);
}

/* As leniently as any server: whatever one might take for a request is read as one. */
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
static bool take_hello(struct intake *intake, const char *data, size_t length, bool is_all)
{
	const struct carriage *carriage = &intake->passage->carriage;
	char name[HOST_MAX + 2], plain[HOST_MAX + 1];
	enum hello hello = tls_read_hello(intake->passage, data, length, name);

	if (hello == HELLO_INCOMPLETE && !is_all)
		return false;
	if (hello != HELLO_READ)
		passage_refuse(release(intake), 403, "protocol",
			       "the TLS hello for %s is damaged, or over 32 KiB",
			       carriage->allowed.host);
	else if (*name &&
		 !(host_normalise(plain, name) && text_equal(plain, carriage->allowed.host)))
		passage_refuse(release(intake), 403, "wrong-name",
			       "the connection is to %s, but its TLS asks for %s",
			       carriage->allowed.host, name);
	else if (carriage->http_only && !carriage->inspect)
		passage_refuse(release(intake), 403, "inspection",
			       "rules about requests to %s cannot be checked inside TLS; list it "
			       "under network.inspect",
			       carriage->allowed.host);
	else
		go_on(intake, PROTOCOL_TLS);
	return true;
}

static void on_client(evutil_socket_t client, short what, void *context)
{
	struct intake *intake = context;
	const struct carriage *carriage = &intake->passage->carriage;
	char data[PEEK_BYTES_MAX + 1];
	ssize_t got = recv(client, data, PEEK_BYTES_MAX, MSG_PEEK);
	size_t length = (size_t)MAX(got, 0);
	bool is_all = length == PEEK_BYTES_MAX || (what & EV_READ && length <= intake->peeked);
	enum sniffed_protocol protocol;

	data[length] = '\0';
	if (got < 0 && errno != EAGAIN) {
		passage_close(release(intake), true);
		return;
	}
	if (*data == TLS_HANDSHAKE && (length < 2 || data[1] == 3)) {
		if (!take_hello(intake, data, length, is_all))
			wake_after(client, intake->peeked = length);
		return;
	}
	protocol = length == PEEK_BYTES_MAX && !classify_text(data, length)
			   ? PROTOCOL_HTTP
			   : classify_text(data, length);
	/* Until the client begins, only a proxy has to be told that the server may be first. */
	if (!protocol && !is_all && (what & EV_READ || !(length || carriage->proxy)))
		wake_after(client, intake->peeked = length);
	else if (protocol != PROTOCOL_HTTP && carriage->http_only && length)
		passage_refuse(release(intake), 403, "protocol",
			       "rules about requests apply to %s, and this is not HTTP",
			       carriage->allowed.host);
	else
		go_on(intake, protocol);
}

static void on_server(evutil_socket_t server UNUSED, short what UNUSED, void *context)
{
	go_on(context, PROTOCOL_OTHER);
}

void intake_start(struct passage *passage)
{
	const struct timeval silence = loop_duration(SILENCE_MS);
	struct event_base *loop = passage->service->loop;
	struct intake *intake;

	if (passage->carriage.opaque) {
		relay_start(passage);
		return;
	}
	intake = xcalloc(1, sizeof(*intake));
	intake->passage = passage;
	intake->client_spoke =
		event_new(loop, passage->client, EV_READ | EV_PERSIST, on_client, intake);
	event_add(intake->client_spoke, expects_web(&passage->carriage) ? NULL : &silence);
	if (!expects_web(&passage->carriage))
		intake->server_spoke = loop_on_readable(loop, passage->server, on_server, intake);
}
