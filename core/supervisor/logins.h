/*
 * The supervisor's side of logins. It asks the broker, and keeps the gateway's tokens up to date.
 */
#ifndef CORE_SUPERVISOR_LOGINS_H
#define CORE_SUPERVISOR_LOGINS_H

#include "core/net/broker_protocol.h"
#include "core/supervisor/credentials.h"

struct logins;

/* The keyring must already have the run's credentials. Without logins, the broker is not used. */
int logins_open(struct logins **out, struct keyring_spec, struct error *);

/* Learns the tokens that any session has stored. It costs one stat if nothing has changed. */
void logins_update(struct logins *);
/* Adds the `settings` of each login that is signed in to the home directory beneath `root`. */
void logins_populate(struct logins *, int root, const struct strlist *environment);

/*
 * Takes files with the old and the new content of the login file at `path`. Returns a file that has
 * the new content with placeholders, or -1.
 */
int logins_redact(struct logins *, const char *path, const int contents[2],
		  struct login_file_outcome *, struct error *);

bool logins_have_host(const struct logins *, const char *host, int port);
/* Whether the assistant may sign in over this connection, to a server that no profile names. */
bool logins_may_start(const struct logins *, const struct action *);
/* If the request is for a token endpoint, sets the socket on which the broker awaits it. */
int logins_divert(struct logins *, const struct upstream_route *, const struct action *,
		  int question_flags, int *socket, struct error *);
/* Whether a secret that the gateway found is a login's own, on its way to that login's host. */
bool logins_expect(const struct logins *, const struct action *, const char *name,
		   const char *hash);
/* A server answered 401 to a request that was sent at that time. */
void logins_note_rejection(struct logins *, int64_t sent);

#endif
