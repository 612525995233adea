/* The data types of SSH's wire format (RFC 4251, section 5). */
#ifndef CORE_NET_SSH_WIRE_H
#define CORE_NET_SSH_WIRE_H

#include <stdint.h>

#include "core/util/buffer.h"

/* Borrowed bytes. Reading past their end sets `has_failed`, and gives zeros and empty strings. */
struct ssh_bytes {
	const unsigned char *data;
	size_t length;
	bool has_failed;
};

struct ssh_bytes ssh_bytes_of(const struct buffer *);
bool ssh_bytes_equal(struct ssh_bytes, struct ssh_bytes);
bool ssh_bytes_are(struct ssh_bytes, const char *text);

/* These take from the front. A number has `size` bytes, at most 8. */
struct ssh_bytes ssh_take_bytes(struct ssh_bytes *, size_t length);
uint64_t ssh_take_number(struct ssh_bytes *, size_t size);
struct ssh_bytes ssh_take_string(struct ssh_bytes *);
bool ssh_is_finished(const struct ssh_bytes *); /* All was read, and no more. */

void ssh_add_uint32(struct buffer *, uint32_t);
void ssh_add_string(struct buffer *, struct ssh_bytes);
void ssh_add_text(struct buffer *, const char *text);

#endif
