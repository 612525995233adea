/* Sends an allowed request's head to the server, with the real credentials in it. */
#ifndef CORE_GATEWAY_REQUEST_HEAD_H
#define CORE_GATEWAY_REQUEST_HEAD_H

#include "core/gateway/exchange_state.h"

bool request_head_replaces(const struct exchange *, const struct leak *placeholder);
void request_head_send(struct exchange *, struct http_message *request);

#endif
