/* Passes requests to the server. No byte is sent before it is scanned and has its verdict. */
#ifndef CORE_GATEWAY_HTTP_REQUEST_H
#define CORE_GATEWAY_HTTP_REQUEST_H

#include "core/gateway/exchange_state.h"

bool http_request_step(struct exchange *);  /* Returns whether it made progress. */
void http_request_clear(struct exchange *); /* Frees what belongs to the current request. */

#endif
