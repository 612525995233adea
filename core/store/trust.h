/* Stores the digest of the repository's own profile that the user has chosen to trust. */
#ifndef CORE_STORE_TRUST_H
#define CORE_STORE_TRUST_H

#include <stdbool.h>

#include "core/util/error.h"
#include "core/util/hash.h"

bool trust_is_pinned(const char *workspace, const struct digest *);
/* NULL revokes the trust. */
int trust_pin(const char *workspace, const struct digest *, struct error *);

#endif
