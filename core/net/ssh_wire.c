#include "core/net/ssh_wire.h"

#include <arpa/inet.h>
#include <string.h>

static struct ssh_bytes bytes_of_text(const char *text, size_t length)
{
	return (struct ssh_bytes){ (const unsigned char *)text, .length = length };
}

struct ssh_bytes ssh_bytes_of(const struct buffer *buffer)
{
	return bytes_of_text(buffer_text(buffer), buffer->length);
}

bool ssh_bytes_equal(struct ssh_bytes a, struct ssh_bytes b)
{
	return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

bool ssh_bytes_are(struct ssh_bytes bytes, const char *text)
{
	return ssh_bytes_equal(bytes, bytes_of_text(text, strlen(text)));
}

struct ssh_bytes ssh_take_bytes(struct ssh_bytes *from, size_t length)
{
	const struct ssh_bytes taken = { from->data, .length = length };

	if (from->has_failed || length > from->length) {
		*from = (struct ssh_bytes){ from->data, .has_failed = true };
		return *from;
	}
	from->data += length;
	from->length -= length;
	return taken;
}

uint64_t ssh_take_number(struct ssh_bytes *from, size_t size)
{
	const struct ssh_bytes bytes = ssh_take_bytes(from, size);
	uint64_t number = 0;

	for (size_t i = 0; i < bytes.length; i++)
		number = number << 8 | bytes.data[i];
	return number;
}

struct ssh_bytes ssh_take_string(struct ssh_bytes *from)
{
	return ssh_take_bytes(from, ssh_take_number(from, sizeof(uint32_t)));
}

bool ssh_is_finished(const struct ssh_bytes *bytes)
{
	return !bytes->has_failed && !bytes->length;
}

void ssh_add_uint32(struct buffer *out, uint32_t number)
{
	const uint32_t wire = htonl(number);

	buffer_add(out, &wire, sizeof(wire));
}

void ssh_add_string(struct buffer *out, struct ssh_bytes bytes)
{
	ssh_add_uint32(out, (uint32_t)bytes.length);
	buffer_add(out, bytes.data, bytes.length);
}

void ssh_add_text(struct buffer *out, const char *text)
{
	ssh_add_string(out, bytes_of_text(text, strlen(text)));
}
