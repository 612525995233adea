/*
 * The supervisor's side of the jail's network: it keeps a gateway running, and hears its reports.
 */
#ifndef CORE_SUPERVISOR_NETWORK_H
#define CORE_SUPERVISOR_NETWORK_H

#include "core/net/proxy.h"
#include "core/secrets/fingerprint_log.h"
#include "core/supervisor/gateway_process.h"
#include "core/supervisor/host_names.h"
#include "core/supervisor/supervisor.h"

#define NETWORK_CONNECTIONS_MAX 4096

struct network {
	struct supervisor *supervisor;
	struct gateway_keys keys;
	struct keyring keyring;
	struct known_values values;
	struct proxies proxies;
	struct fingerprint_log fingerprints;
	struct gateway *gateway;
	int broker, vault_dir;
	struct event *broker_exit;
	struct buffer trusted_pem;
	bool records_text;
	bool assistant_trusts_us; /* It has sent a request over TLS that the gateway opened. */
	int64_t next_poll_ms;

	struct workers *resolvers;
	struct host_names names;
	size_t unfinished; /* Connections that the gateway does not have yet. */
	struct table connections, published;
	struct credentials *credentials;
	struct logins *logins;
};

/* The jail's init must be forked first, so that it has no copy of a secret. Both add variables. */
int network_open(struct network **out, struct supervisor *, struct strlist *environment,
		 struct error *);
int network_populate(struct network *, struct strlist *environment,
		     struct error *);		     /* The built jail. */
int network_begin(struct network *, struct error *); /* What has to follow the journal's `start`. */
/* Returns once the redactor and the gateway know the secrets that the host's files have gained. */
void network_learn_values(struct network *, bool in_directories);
/* The same if some time has passed. The follower tells of a save only once all is quiet. */
void network_poll_values(struct network *);
void network_wind_down(const struct network *); /* Lets an idle gateway go while the jail does. */
void network_close(struct network *);		/* Lets the gateway pass on what it still holds. */

#endif
