/* The URIs of $id and $ref, which are only names: nothing is fetched. */
#ifndef CORE_JSONSCHEMA_URI_H
#define CORE_JSONSCHEMA_URI_H

#include "core/util/buffer.h"

/* Resolves a reference as RFC 3986 does, and leaves out its fragment. The caller frees it. */
char *uri_resolve(const char *base, const char *reference);
/* Appends a slash and a key, escaped as in a JSON pointer. A long key is shortened. */
void pointer_add_key(struct buffer *, const char *key, size_t length);
/* Cuts a long pointer, so that an error message has room for what follows it. */
void pointer_shorten(struct buffer *);

#endif
