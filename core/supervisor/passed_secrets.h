/* Recognises the secrets that a profile passes into the jail, which are meant to be sent. */
#ifndef CORE_SUPERVISOR_PASSED_SECRETS_H
#define CORE_SUPERVISOR_PASSED_SECRETS_H

#include "core/secrets/redact.h"

/* Takes a leak's name and hash. A value in a known token format is judged as any such token is. */
bool passed_secrets_have(const struct strlist *environment, struct redactor *, const char *name,
			 const char *hash);

#endif
