/* Puts real credentials into a request's headers, and takes them out of what comes back. */
#ifndef CORE_GATEWAY_CREDENTIAL_INJECT_H
#define CORE_GATEWAY_CREDENTIAL_INJECT_H

#include "core/gateway/http.h"
#include "core/net/keyring.h"

/* The values to remove. Each replacement has the same length, so that no framing changes. */
struct scrubber {
	struct strlist real, shown;
};

/* Injects those of the list that this server gets. The server must have been verified. */
void credential_inject(struct http_message *, const struct keyring *,
		       const struct credential_list *, const struct endpoint *server,
		       struct scrubber *);
/* The same for a request's target, which only a credential with a `url_lead` goes into. */
void credential_inject_target(char **target, const struct credential_list *,
			      const struct endpoint *server);
/* Whether credential_inject() would put a registry's token into a request that is no download. */
bool credential_is_spent(const struct http_message *, const struct credential_list *,
			 const struct endpoint *server);
/* Replaces the values. Returns how many bytes at the end must wait, since they may begin one. */
size_t scrubber_clean(const struct scrubber *, char *data, size_t length);
void scrubber_clean_head(const struct scrubber *, struct http_message *);
void scrubber_free(struct scrubber *);

#endif
