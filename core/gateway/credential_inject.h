/* Puts real credentials into a request's headers, and takes them out of what comes back. */
#ifndef CORE_GATEWAY_CREDENTIAL_INJECT_H
#define CORE_GATEWAY_CREDENTIAL_INJECT_H

#include "core/gateway/http.h"
#include "core/net/keyring.h"
#include "core/policy/host.h"

/* What to take out, each with a stand-in of the same length, so that no framing changes. */
struct scrubber {
	struct strlist real, shown;
};

/* `which` has a bit for each credential. */
void credential_inject_keys(struct http_message *, const struct keyring *, uint32_t which,
			    struct scrubber *);
/* The same for the tokens of logins. The server must have been verified. */
void credential_inject_tokens(struct http_message *, const struct keyring *,
			      const struct endpoint *server, struct scrubber *);
/* Returns how many of the last bytes have to wait, since they may be the start of a value. */
size_t scrubber_clean(const struct scrubber *, char *data, size_t length);
void scrubber_free(struct scrubber *);

#endif
