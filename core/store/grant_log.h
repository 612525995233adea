/* What the user has granted to a session, and what they have been offered. */
#ifndef CORE_STORE_GRANT_LOG_H
#define CORE_STORE_GRANT_LOG_H

#include "core/store/session.h"
#include "core/util/schema.h"

#define GRANTS_LOG "grants.jsonl"

enum grant_kind { GRANT_READ, GRANT_FORWARD, GRANT_REVEAL, GRANT_KINDS };

extern const char *const grant_kind_names[]; /* They are the options' names. Ends with NULL. */

/* `what` is an absolute path to read, a port's number, or a hidden path in the workspace. */
#define GRANT_RECORD_FIELDS(F)                                                                     \
	F(ENUM(grant_kind, grant_kind_names), kind, .always = true)                                \
	F(TEXT, what)                                                                              \
	F(FLAG, is_offer, .key = "offered", .always = true)
SCHEMA_STRUCT(session_grant, GRANT_RECORD_FIELDS);

/* Lists each once, oldest first. An offer that was taken is a grant. Always free the list. */
int grant_log_read(struct session_grant_list *, const struct session *, struct error *);
/* Adds the `what` of each grant of one kind. */
int grant_log_list(struct strlist *, const struct session *, enum grant_kind, struct error *);
int grant_log_add(const struct session *, const struct session_grant *, struct error *);

struct session_grant *grant_list_find(const struct session_grant_list *, enum grant_kind,
				      const char *what);
void grant_list_put(struct session_grant_list *, const struct session_grant *); /* Copies it. */
void grant_list_free(struct session_grant_list *);

#define scoped_grant_list scoped(grant_list_free) struct session_grant_list

#endif
