/* Finds the names that known_hosts files give to a server's host key. It performs no I/O. */
#ifndef CORE_BROKER_KNOWN_HOSTS_H
#define CORE_BROKER_KNOWN_HOSTS_H

#include "core/net/ssh_key.h"
#include "core/util/text.h"

/* Servers are HOST or HOST:PORT, as in a profile. */
struct host_query {
	const struct ssh_key *key;
	/* A hashed or wildcard entry has no name, and can only confirm one of these. */
	const struct strlist *guesses;
	uint64_t now; /* In seconds since the epoch. */
};

/*
 * Adds the names, with confirmed guesses first and in their own order. Fails if the text revokes
 * the key or its authority.
 */
int known_hosts_find(struct strlist *names, const char *text, const struct host_query *,
		     struct error *);

#endif
