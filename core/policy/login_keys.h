/* The `logins` of a profile: where an assistant stores its tokens, and which hosts they are for. */
#ifndef CORE_POLICY_LOGIN_KEYS_H
#define CORE_POLICY_LOGIN_KEYS_H

#include "core/util/json.h"
#include "core/util/yaml.h"

struct text_map {
	struct strlist keys, values;
};

/* fumehood-profile(5) describes each field. A path in a JSON file has names joined by slashes. */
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

int login_sources_read(struct login_sources *, const struct node *list, struct error *);
/* For two logins with the same name, lists are merged and other keys come from `higher`. */
void login_sources_merge(struct login_sources *, const struct login_sources *higher);
void login_sources_to_json(const struct login_sources *, json_t *profile);
void login_sources_free(struct login_sources *);

const struct login_source *login_sources_find(const struct login_sources *, const char *name);
/* Whether a request's target is one of its endpoints, however the path is spelled. */
bool login_source_has_endpoint(const struct login_source *, const char *host, int port,
			       const char *target);

/* Whether a login's hosts come from its file and from OAuth discovery, as an MCP server's do. */
bool login_is_discovered(const struct login_sources *, const char *login);
/* Returns the source of logins to servers that no profile names, such as MCP servers, or NULL. */
const struct login_source *login_of_any_server(const struct login_sources *);

#endif
