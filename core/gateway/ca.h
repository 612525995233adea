/* A session's certificate authority. Its key is only ever in memory. */
#ifndef CORE_GATEWAY_CA_H
#define CORE_GATEWAY_CA_H

#include <openssl/types.h>

#include "core/util/buffer.h"

struct ca *ca_new(const char *name, struct error *); /* Returns NULL on failure. */
void ca_add_pem(const struct ca *, struct buffer *); /* Appends the CA's certificate. */
/* Makes the context's next connections present a certificate for the host. */
bool ca_issue_certificate(struct ca *, SSL_CTX *, const char *host);

#endif
