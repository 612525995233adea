#include "core/net/proxy_handshake.h"

#define HTTP_REPLY_BYTES_MAX 8192
#define CHECK_SCHEME "; check the scheme and port in %s"
#define CORRECT_LOGIN "; correct the user and password in %s"

/* From RFC 1928 and RFC 1929. */
enum { SOCKS_VERSION = 5, LOGIN_VERSION = 1, COMMAND_CONNECT = 1 };
enum { METHOD_NONE = 0, METHOD_PASSWORD = 2 };
enum { ADDRESS_IPV4 = 1, ADDRESS_NAME = 3, ADDRESS_IPV6 = 4 };
enum { REPLY_START_BYTES = 5 }; /* They end with the first byte of the address. */

static void expect(struct proxy_handshake *self, int step, size_t bytes)
{
	self->step = step;
	self->wanted = bytes;
	buffer_truncate(&self->in, 0);
}

static void add_counted(struct buffer *out, const char *text)
{
	buffer_add_byte(out, (int)strlen(text));
	buffer_add_text(out, text);
}

static void send_connect(struct proxy_handshake *self)
{
	scoped_buffer place = { 0 };

	endpoint_add(&place, &self->to);
	buffer_printf(&self->out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", place.data, place.data);
	if (self->proxy->authorization)
		buffer_printf(&self->out, "Proxy-Authorization: %s\r\n",
			      self->proxy->authorization);
	buffer_add_text(&self->out, "\r\n");
	expect(self, STEP_HTTP, 1);
}

static void send_socks_request(struct proxy_handshake *self)
{
	static const char start[] = { SOCKS_VERSION, COMMAND_CONNECT, 0 };
	struct in6_addr address;

	buffer_add(&self->out, start, sizeof(start));
	if (!address_parse(&address, self->to.host)) {
		buffer_add_byte(&self->out, ADDRESS_NAME);
		add_counted(&self->out, self->to.host);
	} else if (IN6_IS_ADDR_V4MAPPED(&address)) {
		buffer_add_byte(&self->out, ADDRESS_IPV4);
		buffer_add(&self->out, &address.s6_addr32[3], sizeof(struct in_addr));
	} else {
		buffer_add_byte(&self->out, ADDRESS_IPV6);
		buffer_add(&self->out, &address, sizeof(address));
	}
	buffer_add_byte(&self->out, self->to.port >> 8);
	buffer_add_byte(&self->out, self->to.port & 0xff);
	expect(self, STEP_REPLY, REPLY_START_BYTES);
}

void proxy_handshake_start(struct proxy_handshake *self, const struct proxy *proxy,
			   const struct endpoint *to)
{
	const char methods[] = { SOCKS_VERSION, proxy->user ? 2 : 1, METHOD_NONE, METHOD_PASSWORD };

	*self = (struct proxy_handshake){ proxy, .to = *to };
	if (!proxy_is_socks(proxy)) {
		send_connect(self);
		return;
	}
	buffer_add(&self->out, methods, proxy->user ? 4 : 3);
	expect(self, STEP_METHOD, 2);
}

static int read_http_reply(struct proxy_handshake *self, struct error *err)
{
	const char *reply = self->in.data;
	int shown;

	if (strncmp(reply, "HTTP/1.", MIN(self->in.length, strlen("HTTP/1."))) != 0 ||
	    self->in.length >= HTTP_REPLY_BYTES_MAX)
		return error_set(err, "its reply is not HTTP" CHECK_SCHEME, self->proxy->variable);
	if (self->in.length < strlen("HTTP/1.1 200\r\n\r\n") ||
	    memcmp(reply + self->in.length - 4, "\r\n\r\n", 4) != 0) {
		self->wanted = 1;
		return 0;
	}
	shown = (int)MIN(strcspn(reply, "\r\n"), 100);
	if (text_starts(reply + 8, " 407"))
		return error_set(err, "%.*s" CORRECT_LOGIN, shown, reply, self->proxy->variable);
	return text_starts(reply + 8, " 2") ? 0 : error_set(err, "%.*s", shown, reply);
}

static int read_method(struct proxy_handshake *self, const unsigned char *reply, struct error *err)
{
	const struct proxy *proxy = self->proxy;

	if (reply[0] != SOCKS_VERSION)
		return error_set(err, "its reply is not SOCKS5" CHECK_SCHEME, proxy->variable);
	if (reply[1] == METHOD_NONE) {
		send_socks_request(self);
		return 0;
	}
	if (!proxy->user)
		return error_set(err, "it wants a login; add user:password@ to %s",
				 proxy->variable);
	if (reply[1] != METHOD_PASSWORD)
		return error_set(err, "it wants another kind of login than a password");
	buffer_add_byte(&self->out, LOGIN_VERSION);
	add_counted(&self->out, proxy->user);
	add_counted(&self->out, proxy->password);
	expect(self, STEP_LOGIN, 2);
	return 0;
}

static int read_socks_reply(struct proxy_handshake *self, const unsigned char *reply,
			    struct error *err)
{
	static const char *const failures[] = {
		"it failed for an unknown reason",
		"it reports a general failure",
		"its rules forbid the connection",
		"it cannot reach the network",
		"it cannot reach the host",
		"the server refused its connection",
		"its connection timed out",
		"it does not support TCP connections",
		"it does not support this kind of address",
	};
	size_t address_bytes = reply[3] == ADDRESS_IPV4	  ? sizeof(struct in_addr)
			       : reply[3] == ADDRESS_IPV6 ? sizeof(struct in6_addr)
			       : reply[3] == ADDRESS_NAME ? 1U + reply[4]
							  : 0;

	if (reply[1])
		return error_set(err, "%s",
				 failures[reply[1] < ARRAY_SIZE(failures) ? reply[1] : 0]);
	if (reply[0] != SOCKS_VERSION || !address_bytes)
		return error_set(err, "its reply is not SOCKS5" CHECK_SCHEME,
				 self->proxy->variable);
	expect(self, STEP_ADDRESS, address_bytes - 1 + sizeof(in_port_t));
	return 0;
}

static int read_reply(struct proxy_handshake *self, struct error *err)
{
	const unsigned char *reply = (const unsigned char *)self->in.data;

	switch (self->step) {
	case STEP_HTTP:
		return read_http_reply(self, err);
	case STEP_METHOD:
		return read_method(self, reply, err);
	case STEP_LOGIN:
		if (reply[1])
			return error_set(err, "it refused the login" CORRECT_LOGIN,
					 self->proxy->variable);
		send_socks_request(self);
		break;
	case STEP_REPLY:
		return read_socks_reply(self, reply, err);
	case STEP_ADDRESS:
		break;
	}
	return 0;
}

int proxy_handshake_feed(struct proxy_handshake *self, const char *data, size_t length,
			 struct error *err)
{
	/* OpenSSH's proxy reports every failure by hanging up. */
	if (!length && self->step == STEP_REPLY)
		return error_set(
			err, "it hung up or stayed silent, so it may be unable to reach the host");
	if (!length)
		return error_set(err, "it did not answer" CHECK_SCHEME, self->proxy->variable);
	buffer_add(&self->in, data, length);
	self->wanted -= length;
	return self->wanted ? 0 : read_reply(self, err);
}

void proxy_handshake_free(struct proxy_handshake *self)
{
	buffer_free(&self->in);
	buffer_free(&self->out);
}
