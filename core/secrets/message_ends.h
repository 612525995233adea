/*
 * Finds a secret that is divided among the messages of a WebSocket. A message cannot wait for the
 * next, which may be the answer to its answer. So one that ends in the start of a secret is a leak
 * itself, and a start too short to tell is read again with the next message.
 */
#ifndef CORE_SECRETS_MESSAGE_ENDS_H
#define CORE_SECRETS_MESSAGE_ENDS_H

#include "core/secrets/leaks.h"

/* Zero is the start of a stream. */
struct message_ends {
	struct buffer before; /* The end of the earlier messages, joined. */
	struct buffer head;   /* The start of this one. */
	struct buffer tail;   /* Its end so far, after `before`. */
};

/* Takes the next bytes of a message, and lists what it finds as leaks that cannot be masked. */
void message_ends_scan(struct message_ends *, struct leak_scan *, const char *data, size_t length,
		       bool is_last);
void message_ends_free(struct message_ends *);

#endif
