/* Moves the secrets of an assistant's login file into the vault, and leaves placeholders. */
#ifndef CORE_BROKER_LOGIN_FILE_H
#define CORE_BROKER_LOGIN_FILE_H

#include "core/broker/vault.h"
#include "core/net/broker_protocol.h"

struct login_file {
	const char *name; /* As written in a profile, with "~/". */
	const struct login_sources *sources;
	const struct keyring *keyring; /* It has this run's credentials. */
	const char *before;	       /* The stored content that this replaces. */
	struct strlist cleartext;      /* As in broker_config. */
};

/* An empty content is a deleted file. Grants that it no longer has are dropped, as by a logout. */
int login_file_redact(const struct login_file *, struct vault *, struct buffer *content,
		      struct login_file_outcome *, struct error *);

/* Adds the hosts that get a grant's tokens. Returns false if no source has the grant's login. */
bool login_hosts(const struct login_sources *, const struct grant *, struct strlist *hosts);
/* It ignores all but https URLs, and http URLs of the servers in `cleartext`. */
void login_add_host_of(struct strlist *hosts, const char *url, const struct strlist *cleartext);
/* Returns the credential of this run that a token stands for, or NULL. */
const struct credential *login_credential(const struct login_sources *, const struct keyring *,
					  const struct grant *, const struct token *);

#endif
