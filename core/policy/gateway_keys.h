/* The keys of a profile that set the gateway up: credentials and logins. */
#ifndef CORE_POLICY_GATEWAY_KEYS_H
#define CORE_POLICY_GATEWAY_KEYS_H

#include "core/policy/host.h"
#include "core/policy/port_mapping.h"
#include "core/util/schema.h"
#include "core/util/yaml.h"

#define CREDENTIALS_MAX 32
#define CREDENTIAL_REFRESH_S 300

struct text_map {
	struct strlist keys, values;
};

/*
 * Where an assistant stores its tokens, and which hosts they are for. fumehood-profile(5) describes
 * each field. A path in a JSON file has names joined by slashes.
 */
struct login_source {
	char *name, *file, *each, *variable;
	struct strlist hosts; /* It includes the hosts of the endpoints. */
	struct strlist backups, endpoints, urls, expects, settings_if, settings_unless;
	struct text_map fields, when, settings;
};

struct login_sources {
	struct login_source *items;
	size_t count;
};

/*
 * Where a credential comes from: a file, a command, or else the host's variable of its name. The
 * assistant's own settings, but no profile, can override the variable with `value`, or withhold the
 * credential from this run. A registry's token has `scopes`, a `value` and a `placeholder`, and no
 * variable of its name.
 */
/* clang-format off */
#define CREDENTIAL_SOURCE_FIELDS(F) \
	F(TEXT, name, .key = "env", .optional = true) \
	F(TEXT, file, .optional = true) \
	F(TEXT, command, .optional = true) \
	F(INT, refresh_s, .key = "refresh") \
	F(TEXTS, hosts) \
	F(TEXT, value, .optional = true) \
	F(TEXT, url_lead, .optional = true) /* As in struct credential. */ \
	F(TEXT, placeholder, .optional = true) \
	F(TEXTS, scopes) \
	F(FLAG, is_withheld)
/* clang-format on */
SCHEMA_STRUCT(credential_source, CREDENTIAL_SOURCE_FIELDS);

/* Every item has been validated. A zeroed struct is empty. */
struct gateway_keys {
	struct strlist inspect, forward, publish; /* Only policy_gateway_keys() fills these in. */
	struct port_mapping
		*mappings; /* One for each of `publish`, which has only the jail's ports. */
	/* The providers and registries whose URL starts with http://. A profile cannot set this. */
	struct strlist cleartext;
	struct credential_source *credentials;
	size_t credential_count;
	struct login_sources logins;
};

int gateway_keys_read(struct gateway_keys *, const struct node *profile, struct error *);
/* Lists are merged, and a credential replaces an earlier one with the same name. */
void gateway_keys_merge(struct gateway_keys *, const struct gateway_keys *higher);
struct credential_source *gateway_keys_put(struct gateway_keys *, const struct credential_source *);
struct credential_source *gateway_keys_credential(const struct gateway_keys *, const char *name);
void gateway_keys_to_json(const struct gateway_keys *, json_t *profile);
void gateway_keys_free(struct gateway_keys *);

const struct login_source *login_sources_find(const struct login_sources *, const char *name);
/* Whether a request's target is one of its endpoints, however the path is spelled. */
bool login_source_has_endpoint(const struct login_source *, const char *host, int port,
			       const char *target);

/* Whether a login's hosts come from its file and from OAuth discovery, as an MCP server's do. */
bool login_is_discovered(const struct login_sources *, const char *login);
/* Returns the source of logins to servers that no profile names, such as MCP servers, or NULL. */
const struct login_source *login_of_any_server(const struct login_sources *);

bool ports_have(const struct strlist *ports, int port);

#endif
