/* Gets a credential's value from the user's command or file. */
#ifndef CORE_BROKER_FETCH_H
#define CORE_BROKER_FETCH_H

#include "core/policy/gateway_keys.h"

/* Appends the command's output or the file's content. It blocks for up to 30 seconds. */
int fetch_credential(const struct credential_source *, const char *home, struct buffer *value,
		     struct error *);

#endif
