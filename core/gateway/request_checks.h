/* What a request says about itself: where it goes, and what kind it is. Nothing here does I/O. */
#ifndef CORE_GATEWAY_REQUEST_CHECKS_H
#define CORE_GATEWAY_REQUEST_CHECKS_H

#include "core/gateway/exchange_state.h"

bool request_names_allowed_host(const struct exchange *, const char *authority, size_t length);
/* Also turns a whole URL, as it would be sent to a proxy, into its path. */
bool request_is_for_allowed_host(struct exchange *);
bool request_overrides_method_or_path(const struct http_message *);
bool request_has_checksum(const struct http_message *);
bool request_may_be_grant(const struct exchange *); /* Whether it may ask for an OAuth token. */

#endif
