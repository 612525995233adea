/* Fetches real credentials on the host, keeps them fresh, and gives the jail placeholders. */
#ifndef CORE_SUPERVISOR_CREDENTIALS_H
#define CORE_SUPERVISOR_CREDENTIALS_H

#include "core/supervisor/alerts.h"
#include "core/supervisor/gateway_process.h"

struct credentials;

/* The module borrows all of these. */
struct credentials_spec {
	const struct gateway_keys *keys;
	struct keyring *keyring; /* It gets the credentials, and `values` gets their values. */
	struct known_values *values;
	struct gateway *gateway;
	int broker;
	struct event_base *loop;
	struct recorder *recorder;
};

/* Whether any credential comes from a command or a file, which the broker has to fetch. */
bool credentials_need_broker(const struct gateway_keys *);
/* Fetches each credential, and puts its placeholder into the jail's environment. */
int credentials_load(struct credentials **out, struct credentials_spec, struct strlist *environment,
		     struct error *);
/* Raises an alert for each credential that could not be fetched, and starts the refreshes. */
void credentials_begin(struct credentials *, struct alerts *);
/* Refreshes soon, as after a 401. The mask has a bit for each of the keyring's credentials. */
void credentials_refresh(struct credentials *, uint32_t mask);

#endif
