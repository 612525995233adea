/* All that the gateway knows. It gets a copy when it is forked, and can open no file after that. */
#ifndef CORE_GATEWAY_CONFIG_H
#define CORE_GATEWAY_CONFIG_H

#include "core/gateway/proxy.h"
#include "core/guard/redact.h"
#include "core/policy/gateway_keys.h"

struct credential {
	const struct credential_source *source;
	char *placeholder, *value;
	char *previous; /* The value before the last refresh, or NULL. */
};

struct gateway_config {
	struct credential credentials[CREDENTIALS_MAX];
	size_t credential_count;
	struct known_values values; /* With each credential's value and placeholder. */
	struct redactor
		*redactor; /* It masks each of those values, also one that is added later. */
	struct buffer secret_rules, injection_rules;
	bool records_text;	     /* Of conversations. */
	struct authority *authority; /* NULL if no TLS is opened. */
	struct buffer trust;	     /* The host's certificates, as PEM. */
	struct proxies proxies;
	int dns, errors; /* The jail's sockets for name lookups, and for ICMP. */
};

/* Takes a new value in, and keeps the one before. */
void config_set_credential(struct gateway_config *, size_t index, const char *value);
char *credential_placeholder(const char *value); /* Random, and of the same shape. To free. */

#endif
