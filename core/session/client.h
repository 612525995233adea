/* A session from the outside, whether or not its supervisor runs. */
#ifndef CORE_SESSION_CLIENT_H
#define CORE_SESSION_CLIENT_H

#include "core/session/wire.h"
#include "core/store/session.h"

/* A supervisor that is starting or ending holds its locks, but does not listen. */
#define CLIENT_PATIENCE_MS 30000
#define CLIENT_RETRY_US 5000

/* Sends a request, whose reference it takes, and returns the reply. Code ESRCH: not running. */
json_t *client_request(const struct session *, json_t *request, struct error *);
int client_order(const struct session *, json_t *request, struct error *); /* Drops the reply. */
/* Connects and sends an `attach` or `exec` request, whose reference it takes. */
int client_attach(struct wire *, const struct session *, json_t *request, struct error *);
json_t *client_await_attached(struct wire *, struct error *); /* The notice, or NULL. */
int client_stop(const struct session *, struct error *);      /* Returns once it has ended. */

/* Takes back a rule of remembered_list, also in every session that runs by it. */
int client_revoke(const struct session *, json_t *rule, struct error *);
/*
 * Saves the deny rule that an alert offers, for its workspace, and in every session that runs
 * there.
 */
int client_adopt_rule(const struct session *, const json_t *alert, struct error *);
int client_record(const struct session *, const char *type, json_t *fields, struct error *);
/* `about` has an `event`, or a `hunk` and its `path`. */
int client_leave_note(const struct session *, json_t *about, const char *text, struct error *);

#endif
