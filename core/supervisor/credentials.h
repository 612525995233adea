/* Fetches real credentials on the host, keeps them fresh, and gives the jail placeholders. */
#ifndef CORE_SUPERVISOR_CREDENTIALS_H
#define CORE_SUPERVISOR_CREDENTIALS_H

#include "core/supervisor/alerts.h"
#include "core/supervisor/gateway_process.h"

struct credentials;

/* What this module and logins.h need to keep the run's keyring up to date. All of it is borrowed.
 */
struct keyring_spec {
	const struct policy *policy;
	const struct gateway_keys *keys;
	struct keyring *keyring;
	struct known_values *values; /* It gets each value and placeholder of the keyring. */
	struct gateway *gateway;
	int broker, vault_dir;
	struct event_base *loop;
	struct recorder *recorder;
};

/* Whether any credential comes from a command or a file, which the broker has to fetch. */
bool credentials_need_broker(const struct gateway_keys *);
/* Fetches each credential, and puts its placeholder into the jail's environment. */
int credentials_load(struct credentials **out, struct keyring_spec, struct strlist *environment,
		     struct error *);
/* Raises an alert for each credential that could not be fetched, and starts the refreshes. */
void credentials_begin(struct credentials *, struct alerts *);
/*
 * Says why a registry's token was withheld from a request to the registry's own host, and how to
 * change that. The caller frees it. Returns NULL for any other credential or host.
 */
char *credentials_advise(const struct credentials *, const char *name,
			 const struct endpoint *server, bool is_tls);
/* Soon refreshes the credentials that this server gets, as after a 401. */
void credentials_refresh(struct credentials *, const struct endpoint *server);

#endif
