/*
 * Scans the strings of a protobuf message, without its schema. The length before a string or the
 * tag after it can be a letter, and so hide from the scanner where a token starts or ends.
 */
#ifndef CORE_GATEWAY_PROTOBUF_H
#define CORE_GATEWAY_PROTOBUF_H

#include "core/secrets/leaks.h"

/* Call it after the ordinary scan. What that has missed is listed, and cannot be masked. */
void protobuf_scan(struct leak_scan *, const char *message, size_t length);

#endif
