/*
 * Looks at how a connection begins, without taking a byte from it: checks the TLS server name,
 * opens a tunnel through the proxy, and hands it on to be relayed or read.
 */
#ifndef CORE_GATEWAY_PROTOCOL_SNIFF_H
#define CORE_GATEWAY_PROTOCOL_SNIFF_H

#include "core/gateway/service.h"

void protocol_sniff_start(struct gateway_connection *); /* Takes it. */

#endif
