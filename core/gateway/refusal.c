#include "core/gateway/refusal.h"

#include <string.h>
#include <sys/socket.h>

#include "core/gateway/http.h"
#include "core/util/channel.h"
#include "core/util/loop.h"

/* A client that waits for the server to speak first is reset after this long. */
#define SILENCE_MS 1000
#define TLS_HANDSHAKE 22
#define TLS_ALERT 21
#define TLS_ACCESS_DENIED 49
#define TLS_INTERNAL_ERROR 80

struct refusal {
	struct event *event;
	int status;
	char *why;
	bool replied;
};

static bool is_http(const char *first, size_t length)
{
	size_t method = 0;

	while (method < length && first[method] >= 'A' && first[method] <= 'Z')
		method++;
	return method >= 3 && method < length && first[method] == ' ';
}

/* An empty SETTINGS frame, and a GOAWAY with no stream, CONNECT_ERROR, and the reason. */
static void add_goaway(struct buffer *out, const char *why)
{
	const size_t length = 8 + strlen(why);
	const unsigned char settings[9] = { [3] = 4 };
	const unsigned char goaway[17] = { 0, (unsigned char)(length >> 8), (unsigned char)length,
					   7, [16] = 10 };

	buffer_add(out, settings, sizeof(settings));
	buffer_add(out, goaway, sizeof(goaway));
	buffer_add_text(out, why);
}

void refusal_compose(struct buffer *out, const char *first, size_t length, int status,
		     const char *why)
{
	const char alert[] = {
		TLS_ALERT, 3, 3, 0, 2, 2, status == 403 ? TLS_ACCESS_DENIED : TLS_INTERNAL_ERROR,
	};

	if (length && *first == TLS_HANDSHAKE) {
		buffer_add(out, alert, sizeof(alert));
	} else if (length >= strlen(HTTP2_PREFACE) &&
		   memcmp(first, HTTP2_PREFACE, strlen(HTTP2_PREFACE)) == 0) {
		add_goaway(out, why);
	} else if (is_http(first, length)) {
		buffer_printf(out,
			      "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
			      "Content-Length: %zu\r\nConnection: close\r\n\r\n",
			      status, http_status_str((enum http_status)status), strlen(why) + 1);
		if (length < 5 || memcmp(first, "HEAD ", 5) != 0)
			buffer_printf(out, "%s\n", why);
	}
}

/* Input is drained after the reply, because closing with unread bytes would reset the reply. */
static void on_ready(evutil_socket_t client, short what, void *context)
{
	struct refusal *refusal = context;
	scoped_buffer reply = { 0 };
	char chunk[16384];
	ssize_t length = what & EV_READ ? recv(client, chunk, sizeof(chunk), 0) : 0;

	if (length > 0 && !refusal->replied) {
		refusal_compose(&reply, chunk, (size_t)length, refusal->status, refusal->why);
		refusal->replied = reply.length &&
				   send(client, reply.data, reply.length, MSG_NOSIGNAL) > 0 &&
				   shutdown(client, SHUT_WR) == 0;
	}
	if (length > 0 && refusal->replied)
		return;
	if (!refusal->replied)
		socket_arm_reset(client);
	event_free(refusal->event);
	close(client);
	free(refusal->why);
	free(refusal);
}

void refusal_start(struct event_base *loop, int client, int status, const char *why)
{
	struct refusal *refusal = xcalloc(1, sizeof(*refusal));
	const struct timeval silence = loop_duration(SILENCE_MS);

	*refusal = (struct refusal){
		.event = event_new(loop, client, EV_READ | EV_PERSIST, on_ready, refusal),
		.status = status,
		.why = xstrdup(why),
	};
	event_add(refusal->event, &silence);
}
