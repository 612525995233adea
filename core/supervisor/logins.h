/* The supervisor's side of logins: it asks the broker, and keeps the gateway's tokens up to date.
 */
#ifndef CORE_SUPERVISOR_LOGINS_H
#define CORE_SUPERVISOR_LOGINS_H

#include "core/broker/broker.h"

struct network;
struct logins;

/* Before the gateway starts. Leaves NULL, which the others accept, if no profile has a login. */
int logins_open(struct logins **out, struct network *, struct error *);
/* Takes in what this session or another has stored. It costs one stat if there is nothing. */
void logins_update(struct logins *);
/* Adds the `settings` of each login that is signed in to the jail's home directory. */
void logins_populate(struct logins *);

const struct login_source *logins_of_file(const struct logins *, const char *path); /* Or NULL. */
/* Puts placeholders into `content`, which is to replace `before` as that source's kept file. */
int logins_redact(struct logins *, const struct login_source *, const struct buffer *before,
		  struct buffer *content, struct login_file_outcome *, struct error *);

bool logins_have_host(const struct logins *, const char *host, int port);
/* Whether the assistant may sign in over this connection, to a server that no profile names. */
bool logins_may_start(const struct logins *, const struct action *);
/* For a request to a token endpoint, sets the socket on which the broker takes it. */
int logins_divert(struct logins *, const struct upstream_route *, const struct action *,
		  bool may_be_grant, int *broker, struct error *);
/* Whether a secret that the gateway found is a login's own, on its way to that login's host. */
bool logins_expect(const struct logins *, const struct action *, const char *name,
		   const char *hash);
void logins_note_rejection(struct logins *, int64_t sent); /* A 401, to a request of that time. */

#endif
