#include "core/gateway/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "core/gateway/tls.h"

#define READ_BYTES (64 << 10)

void link_open(struct link *link, struct event_base *loop, int fd, SSL *tls, event_callback_fn wake,
	       void *context)
{
	*link = (struct link){
		.fd = fd,
		.tls = tls,
		.readable = event_new(loop, fd, EV_READ | EV_PERSIST, wake, context),
		.writable = event_new(loop, fd, EV_WRITE | EV_PERSIST, wake, context),
		.may_read = true,
	};
}

void link_move(struct link *to, struct link *from, event_callback_fn wake, void *context)
{
	struct event_base *loop = event_get_base(from->readable);

	loop_drop(&from->readable);
	loop_drop(&from->writable);
	*to = *from;
	*from = (struct link){ .fd = -1 };
	to->readable = event_new(loop, to->fd, EV_READ | EV_PERSIST, wake, context);
	to->writable = event_new(loop, to->fd, EV_WRITE | EV_PERSIST, wake, context);
}

bool link_is_ready(const struct link *link)
{
	return link->tls ? SSL_is_init_finished(link->tls) : !link->is_pending;
}

/* Converts the result of SSL_read or SSL_write to that of recv or send. */
static ssize_t from_tls(struct link *link, int result)
{
	int code = result > 0 ? SSL_ERROR_NONE : SSL_get_error(link->tls, result);
	bool waits = code == SSL_ERROR_WANT_READ || code == SSL_ERROR_WANT_WRITE ||
		     code == SSL_ERROR_WANT_CLIENT_HELLO_CB;

	link->wants_write |= code == SSL_ERROR_WANT_WRITE;
	if (code == SSL_ERROR_NONE || (code == SSL_ERROR_ZERO_RETURN && link_is_ready(link)))
		return MAX(result, 0);
	if (!waits && !link->problem)
		link->problem = tls_problem(link->tls);
	if (!waits)
		ERR_clear_error();
	errno = waits ? EAGAIN : EPROTO;
	return -1;
}

size_t link_read(struct link *link)
{
	size_t before = link->in.length;
	bool was_ready = link_is_ready(link);

	while (link->may_read && !link->ended && link->in.length < LINK_BUFFER_MAX) {
		char *room = buffer_reserve(&link->in, READ_BYTES);
		ssize_t got = link->tls ? from_tls(link, SSL_read(link->tls, room, READ_BYTES))
					: recv(link->fd, room, READ_BYTES, 0);

		link->broken = got < 0 && errno != EAGAIN && errno != EINTR;
		link->ended = got == 0 || link->broken;
		link->may_read = got > 0;
		buffer_commit(&link->in, (size_t)MAX(got, 0));
	}
	/* The gateway sends nothing after the handshake, so a delayed ACK would stall a client that
	 * uses Nagle's algorithm. */
	if (!was_ready && link_is_ready(link) && SSL_is_server(link->tls))
		setsockopt(link->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){ 1 }, sizeof(int));
	return link->in.length - before;
}

size_t link_write(struct link *link)
{
	size_t done = 0;

	while (!link->write_closed && link_is_ready(link) && done < link->out.length) {
		const char *data = link->out.data + done;
		size_t length = link->out.length - done;
		ssize_t sent = link->tls ? from_tls(link, SSL_write(link->tls, data, (int)length))
					 : send(link->fd, data, length, MSG_NOSIGNAL);

		link->write_closed = sent == 0 || (sent < 0 && errno != EAGAIN && errno != EINTR);
		if (sent <= 0)
			break;
		done += (size_t)sent;
	}
	link->write_closed |= link->ended && !link_is_ready(link);
	buffer_consume(&link->out, link->write_closed ? link->out.length : done);
	if (link->closing && !link->write_closed && !link->out.length) {
		if (link->tls && link_is_ready(link))
			SSL_shutdown(link->tls);
		ERR_clear_error();
		shutdown(link->fd, SHUT_WR);
		link->write_closed = true;
	}
	return done;
}

bool link_pass(struct link *from, struct link *to)
{
	const struct buffer empty = to->out;

	if (to->out.length)
		return false;
	to->out = from->in;
	from->in = empty;
	return to->out.length;
}

void link_take(struct link *link, struct buffer *out)
{
	const struct buffer empty = *out;

	if (out->length) {
		buffer_add(out, link->in.data, link->in.length);
		buffer_truncate(&link->in, 0);
	} else {
		*out = link->in;
		link->in = empty;
	}
}

void link_wake(struct link *link, int fd, short what)
{
	if (fd < 0 || fd != link->fd)
		return;
	link->may_read = true;
	if (what & EV_TIMEOUT)
		event_del(link->writable);
}

/* It takes a timeout, because bytes that are buffered inside OpenSSL cause no event. */
void link_yield(struct link *link)
{
	event_add(link->writable, &(struct timeval){ 0 });
}

static void set_event(struct event *event, bool wanted)
{
	if (event && wanted)
		event_add(event, NULL);
	else if (event)
		event_del(event);
}

void link_arm(struct link *link)
{
	set_event(link->readable, !link->ended && link->in.length < LINK_BUFFER_MAX);
	set_event(link->writable,
		  !link->write_closed &&
			  (link->wants_write || (link->out.length && link_is_ready(link))));
	link->wants_write = false;
	/* An idle connection holds no buffer. */
	if (!link->in.length)
		buffer_free(&link->in);
	if (!link->out.length)
		buffer_free(&link->out);
	/* Buffers are freed only between records. Within one, OpenSSL before 3.0.14 frees memory
	 * that it still uses. */
	if (link->tls && link_is_ready(link) && !link->out.length && !SSL_has_pending(link->tls) &&
	    text_equal(SSL_rstate_string(link->tls), "RH"))
		SSL_free_buffers(link->tls);
}

void link_close(struct link *link)
{
	loop_drop(&link->readable);
	loop_drop(&link->writable);
	/* Without this, OpenSSL would refuse to resume the session. */
	if (link->tls && !link->problem)
		SSL_set_shutdown(link->tls, SSL_SENT_SHUTDOWN);
	SSL_free(link->tls);
	buffer_free(&link->in);
	buffer_free(&link->out);
	free(link->problem);
}
