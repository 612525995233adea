/* Carries bytes both ways, untouched. */
#ifndef CORE_GATEWAY_RELAY_H
#define CORE_GATEWAY_RELAY_H

#include "core/gateway/service.h"

void relay_start(struct gateway_connection *); /* Takes it. */

#endif
