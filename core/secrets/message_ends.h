/*
 * Finds a secret that is split across WebSocket messages. A message cannot be held back until the
 * next, because the next may depend on the reply to it. So a message that ends in a prefix of a
 * secret is itself a leak, and a prefix that is too short to recognise is scanned again with the
 * next message.
 */
#ifndef CORE_SECRETS_MESSAGE_ENDS_H
#define CORE_SECRETS_MESSAGE_ENDS_H

#include "core/secrets/leaks.h"

/* Zero is the start of a stream. */
struct message_ends {
	struct buffer before; /* The end of the earlier messages, joined. */
	struct buffer head;   /* The start of the current message. */
	struct buffer tail;   /* The latest bytes, starting with `before`. */
};

/* Scans the next bytes of a message, and lists what it finds as leaks that cannot be masked. */
void message_ends_scan(struct message_ends *, struct leak_scan *, const char *data, size_t length,
		       bool is_last);
void message_ends_free(struct message_ends *);

#endif
