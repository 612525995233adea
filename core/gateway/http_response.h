/* Passes responses to the client, and replaces real credentials in them with placeholders. */
#ifndef CORE_GATEWAY_HTTP_RESPONSE_H
#define CORE_GATEWAY_HTTP_RESPONSE_H

#include "core/gateway/exchange_state.h"

bool http_response_step(struct exchange *); /* Returns whether it made progress. */

#endif
