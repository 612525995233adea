/* The keys of a profile that set the gateway up: credentials, logins, inspect, forward, publish. */
#ifndef CORE_POLICY_GATEWAY_KEYS_H
#define CORE_POLICY_GATEWAY_KEYS_H

#include "core/policy/host.h"
#include "core/policy/login_keys.h"
#include "core/util/json.h"
#include "core/util/yaml.h"

#define CREDENTIALS_MAX 32
#define CREDENTIAL_REFRESH_S 300

/* Where a credential comes from: a file, a command, or else the host's variable of its name. */
struct credential_source {
	char *name, *file, *command;
	int refresh_s;
	struct strlist hosts;
	/* The remaining fields come from the assistant's own settings, never from a profile. */
	char *value;	  /* It overrides the host's variable. May be NULL. */
	bool is_withheld; /* It is not used in this run. */
};

/* Every item has been validated. A zeroed struct is empty. */
struct gateway_keys {
	struct strlist inspect, forward, publish;
	struct strlist
		/* The providers whose URL starts with http://. A profile cannot set this. */
		cleartext;
	struct credential_source *credentials;
	size_t credential_count;
	struct login_sources logins;
};

int gateway_keys_read(struct gateway_keys *, const struct node *profile, struct error *);
/* Lists are merged, and a credential replaces an earlier one with the same name. */
void gateway_keys_merge(struct gateway_keys *, const struct gateway_keys *higher);
struct credential_source *gateway_keys_put(struct gateway_keys *, const struct credential_source *);
struct credential_source *gateway_keys_credential(const struct gateway_keys *, const char *name);
void gateway_keys_to_json(const struct gateway_keys *, json_t *profile);
void gateway_keys_free(struct gateway_keys *);

bool ports_have(const struct strlist *ports, int port);

#endif
