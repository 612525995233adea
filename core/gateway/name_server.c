#include "core/gateway/name_server.h"

#include <stdio.h>
#include <sys/socket.h>

#include "core/gateway/dns_message.h"
#include "core/gateway/link.h"
#include "core/secrets/leaks.h"
#include "core/util/clock.h"

#define WAITING_MAX 4096
#define STREAMS_OPEN_MAX 64
#define STREAM_IDLE_MS 30000
#define KEPT_MAX 16
#define KEPT_MS 5000

/* An answer that was too long for UDP. The client's retry over TCP needs no second verdict. */
struct kept_answer {
	struct dns_query query;
	struct buffer answer;
	int64_t until_ms;
};

struct name_server {
	struct service *service;
	int socket;
	uint64_t last_id;
	struct table lookups; /* Those that wait for the supervisor. */
	size_t stream_count;
	struct kept_answer kept[KEPT_MAX];
	size_t kept_count;
};

/* A TCP connection. It has one lookup under way at a time, and lasts at least as long as that. */
struct stream {
	struct name_server *server;
	struct link link;
	struct event *timer;
	int port;
	bool is_waiting;
};

struct lookup {
	struct dns_query query;
	struct stream *stream; /* NULL for UDP. */
	struct sockaddr_in client;
};

static void send_reply(struct name_server *self, const struct lookup *lookup,
		       const struct buffer *reply)
{
	const uint16_t length = htons((uint16_t)reply->length);

	if (!lookup->stream) {
		sendto(self->socket, reply->data, reply->length, 0,
		       (const struct sockaddr *)&lookup->client, sizeof(lookup->client));
		return;
	}
	buffer_add(&lookup->stream->link.out, &length, sizeof(length));
	buffer_add(&lookup->stream->link.out, reply->data, reply->length);
	lookup->stream->is_waiting = false;
	event_active(lookup->stream->link.readable, EV_READ, 0);
}

static void search(struct leak_scan *leaks, const char *text)
{
	leak_scan_search(leaks, (struct leak_text){ text, strlen(text), .is_unmaskable = true });
}

/* A label has at most 63 bytes, so the name is also searched without its dots. */
static const struct leak *find_secret(struct leak_scan *leaks, const char *name)
{
	scoped_free char *joined = xstrdup(name);
	const struct leak *found = NULL;

	text_replace(&joined, ".", "");
	search(leaks, name);
	search(leaks, joined);
	array_foreach(const struct leak, leak, leaks->found, leaks->count)
		if (!leak->is_placeholder && (!found || text_starts(leak->name, DECOY_NAME_START)))
			found = leak;
	return found;
}

static void scan_name(struct service *service, struct gateway_report *report)
{
	scoped(leak_scan_free) struct leak_scan leaks = { service->scanner,
							  .values = &service->values };
	const struct leak *leak = find_secret(&leaks, report->text);

	if (!leak)
		return;
	snprintf(report->name, sizeof(report->name), "%s", leak->name);
	leak_scan_free(&leaks);
	report->question.has_secret_domain = find_secret(&leaks, host_domain(report->text));
}

static const struct buffer *find_kept(const struct name_server *self, const struct dns_query *query)
{
	array_foreach(const struct kept_answer, kept, self->kept, KEPT_MAX)
		if (kept->until_ms > clock_steady_ms() && kept->query.type == query->type &&
		    text_equal(kept->query.name, query->name))
			return &kept->answer;
	return NULL;
}

/* Returns -1 once the supervisor has been asked, or else the code of an empty reply. */
static int ask_supervisor(struct name_server *self, const struct lookup *lookup)
{
	const struct dns_query *query = &lookup->query;
	struct gateway_report report = {
		.kind = REPORT_LOOKUP,
		.question = { .type = query->type,
			      .port = lookup->stream ? lookup->stream->port
						     : ntohs(lookup->client.sin_port) },
	};
	bool leaves = lookup_type_name(query->type) != NULL;
	struct lookup *waiting;
	struct error ignored;

	/* An empty answer, and not an error, makes a client go on with its IPv4 address. */
	if (query->type != ns_t_a && !leaves)
		return ns_r_noerror;
	if (self->lookups.count >= WAITING_MAX ||
	    (leaves && service_load_rules(self->service, &ignored) < 0))
		return ns_r_servfail;
	snprintf(report.text, sizeof(report.text), "%s", query->name);
	if (leaves)
		scan_name(self->service, &report);
	report.id = ++self->last_id;
	waiting = xcalloc(1, sizeof(*waiting));
	*waiting = *lookup;
	table_put(&self->lookups, NUMBER_KEY(report.id), waiting);
	service_report(self->service, &report);
	return -1;
}

static void take_query(struct name_server *self, struct lookup *lookup, const char *data,
		       size_t length)
{
	int code = dns_query_parse(&lookup->query, data, length);
	const struct buffer *kept =
		code == ns_r_noerror && lookup->stream ? find_kept(self, &lookup->query) : NULL;
	scoped_buffer reply = { 0 };

	if (code == ns_r_noerror && !kept) {
		code = ask_supervisor(self, lookup);
		if (lookup->stream)
			lookup->stream->is_waiting = code < 0;
	}
	if (code < 0)
		return;
	if (kept)
		dns_reply_records(&reply, &lookup->query, kept);
	else
		dns_reply_empty(&reply, &lookup->query, code);
	send_reply(self, lookup, &reply);
}

static void on_datagram(evutil_socket_t socket, short what UNUSED, void *context)
{
	struct lookup lookup = { 0 };
	char data[NS_PACKETSZ];
	socklen_t length = sizeof(lookup.client);
	ssize_t got =
		recvfrom(socket, data, sizeof(data), 0, (struct sockaddr *)&lookup.client, &length);

	if (got > 0)
		take_query(context, &lookup, data, (size_t)got);
}

/* Returns false if no whole query has arrived. */
static bool read_stream_query(struct stream *stream)
{
	struct buffer *in = &stream->link.in;
	struct lookup lookup = { .stream = stream };
	uint16_t length;

	if (in->length < sizeof(length))
		return false;
	memcpy(&length, in->data, sizeof(length));
	length = ntohs(length);
	if (in->length < sizeof(length) + length)
		return false;
	take_query(stream->server, &lookup, in->data + sizeof(length), length);
	buffer_consume(in, sizeof(length) + length);
	return true;
}

static void on_stream(evutil_socket_t fd UNUSED, short what, void *context)
{
	const struct timeval idle = loop_duration(STREAM_IDLE_MS);
	struct stream *stream = context;
	struct link *link = &stream->link;

	link->may_read = true;
	link_read(link);
	do
		link_write(link);
	while (!stream->is_waiting && !link->out.length && read_stream_query(stream));
	if (stream->is_waiting || !(what & EV_TIMEOUT || (link->ended && !link->out.length))) {
		link_arm(link);
		event_add(stream->timer, &idle);
		return;
	}
	stream->server->stream_count--;
	loop_drop(&stream->timer);
	link_close(link);
	close(link->fd);
	free(stream);
}

void name_server_accept(struct name_server *self, int client, int port)
{
	struct stream *stream;

	if (self->stream_count >= STREAMS_OPEN_MAX) {
		close(client);
		return;
	}
	self->stream_count++;
	stream = xcalloc(1, sizeof(*stream));
	*stream =
		(struct stream){ self, .timer = evtimer_new(self->service->loop, on_stream, stream),
				 .port = port };
	link_open(&stream->link, self->service->loop, client, NULL, on_stream, stream);
	on_stream(client, EV_READ, stream);
}

static void reply_with_records(struct name_server *self, const struct lookup *lookup, int file,
			       struct buffer *reply)
{
	scoped_buffer answer = { 0 };
	ssize_t got =
		pread(file, buffer_reserve(&answer, DNS_ANSWER_BYTES_MAX), DNS_ANSWER_BYTES_MAX, 0);
	struct kept_answer *kept;

	buffer_commit(&answer, (size_t)MAX(got, 0));
	dns_reply_records(reply, &lookup->query, &answer);
	if (lookup->stream || reply->length <= NS_PACKETSZ)
		return;
	kept = &self->kept[self->kept_count++ % KEPT_MAX];
	buffer_free(&kept->answer);
	*kept = (struct kept_answer){ lookup->query, answer, clock_steady_ms() + KEPT_MS };
	answer = (struct buffer){ 0 };
	buffer_truncate(reply, 0);
	dns_reply_truncated(reply, &lookup->query);
}

void name_server_answer(struct name_server *self, const struct gateway_order *order,
			int answer_file)
{
	scoped_free struct lookup *lookup = table_remove(&self->lookups, NUMBER_KEY(order->id));
	scoped_buffer reply = { 0 };

	if (!lookup)
		return;
	if (answer_file >= 0)
		reply_with_records(self, lookup, answer_file, &reply);
	else if (order->address)
		dns_reply_address(&reply, &lookup->query, order->address);
	else
		dns_reply_empty(&reply, &lookup->query, order->status);
	send_reply(self, lookup, &reply);
}

void name_server_start(struct service *service, int udp_socket)
{
	struct name_server *self = service->name_server = xcalloc(1, sizeof(*self));

	/* A late answer for a gateway that died must not match a lookup of its replacement. */
	*self = (struct name_server){ service, udp_socket,
				      .last_id = (uint64_t)clock_steady_ms() << 16 };
	loop_on_readable(service->loop, udp_socket, on_datagram, self);
}
