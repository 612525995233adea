/* Moves the secrets of an assistant's login file into the vault, and leaves placeholders. */
#ifndef CORE_BROKER_LOGIN_FILE_H
#define CORE_BROKER_LOGIN_FILE_H

#include "core/broker/vault.h"
#include "core/gateway/config.h"

struct login_file {
	const char *name; /* As profiles have it, with "~/". */
	const struct login_sources *sources;
	const struct gateway_config *config; /* For this run's credentials. */
	const char *before;		     /* The kept content that this replaces. */
};

struct login_file_outcome {
	bool changes_vault;
	bool has_unnamed; /* A new secret has no host, so its placeholder would not work. */
	bool is_void;	  /* All it has is the placeholder of a variable that is not set. */
};

/* An empty content is a deleted file. Grants that it no longer has are dropped, as by a logout. */
int login_file_redact(const struct login_file *, struct vault *, struct buffer *content,
		      struct login_file_outcome *, struct error *);

/* Adds the hosts that get a grant's tokens. Returns false if no source has the grant's login. */
bool login_hosts(const struct login_sources *, const struct grant *, struct strlist *hosts);
/* Whether a login's file names its hosts, as an MCP server's does. It finds its own endpoints. */
bool login_is_discovered(const struct login_sources *, const char *login);
/* The source of the logins to servers that no profile names, as MCP servers are. Or NULL. */
const struct login_source *login_of_any_server(const struct login_sources *);
void login_add_host_of(struct strlist *hosts, const char *url); /* If it is an https URL. */
/* This run's credential that a token stands for, or NULL. */
const struct credential *login_credential(const struct login_sources *,
					  const struct gateway_config *, const struct grant *,
					  const struct token *);

#endif
