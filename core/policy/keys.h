/* The keys of a profile other than its rules: how the jail is built, and what runs in it. */
#ifndef CORE_POLICY_KEYS_H
#define CORE_POLICY_KEYS_H

#include "core/policy/rule.h"
#include "core/util/yaml.h"

/*
 * A row has a constant, the key's section and name, its shape, and the function in key_checks.c
 * that checks and parses each value. A key at the top level has only a section. The detectors' keys
 * come last, from KEY_SEVERITY.
 */
/* clang-format off */
#define PROFILE_KEYS(K) \
	K(KEY_FILES_HIDE, "files", "hide", SHAPE_LIST, check_file) \
	K(KEY_FILES_GATE, "files", "gate", SHAPE_SCALAR, check_switch) \
	K(KEY_HARD_LINKS, "snapshot", "hard_links", SHAPE_SCALAR, check_switch) \
	K(KEY_MAX_FILES, "snapshot", "max_files", SHAPE_SCALAR, check_count) \
	K(KEY_MAX_COPY, "snapshot", "max_copy", SHAPE_SCALAR, check_size) \
	K(KEY_ROUTES, "network", "hosts", SHAPE_MAP, check_route) \
	K(KEY_INSPECT, "network", "inspect", SHAPE_LIST, check_endpoint) \
	K(KEY_FORWARD, "network", "forward", SHAPE_LIST, check_port) \
	K(KEY_PUBLISH, "network", "publish", SHAPE_LIST, check_port_mapping) \
	K(KEY_REGISTRIES, "network", "registries", SHAPE_MAP_OF_LISTS, check_host) \
	K(KEY_PLACEHOLDERS, "network", "placeholders", SHAPE_SCALAR, check_placeholders) \
	K(KEY_CA_FILES, "network", "ca_files", SHAPE_LIST, check_path) \
	K(KEY_CA_SETTINGS, "network", "ca_settings", SHAPE_LIST, check_not_empty) \
	K(KEY_REGISTRY_CLIENTS, "registries", "clients", SHAPE_LIST, check_name) \
	K(KEY_REGISTRY_DOWNLOADS, "registries", "downloads", SHAPE_LIST, check_download) \
	K(KEY_REGISTRY_URLS, "registries", "urls", SHAPE_LIST, check_registry_url) \
	K(KEY_REGISTRY_TOKENS, "registries", "tokens", SHAPE_MAP_OF_LISTS, check_registry_url) \
	K(KEY_HINTS, "commands", "hints", SHAPE_MAP, check_hint) \
	K(KEY_ENV_PASS, "env", "pass", SHAPE_LIST, check_variable) \
	K(KEY_ENV_EXPECTED, "env", "expected", SHAPE_LIST, check_variable) \
	K(KEY_ENV_MANAGERS, "env", "managers", SHAPE_MAP, check_variable) \
	K(KEY_ENV_PATHS, "env", "paths", SHAPE_LIST, check_variable) \
	K(KEY_ENV_SET, "env", "set", SHAPE_MAP, check_variable) \
	K(KEY_READ, "mounts", "read", SHAPE_LIST, check_path) \
	K(KEY_WRITE, "mounts", "write", SHAPE_LIST, check_directory) \
	K(KEY_SCRATCH, "mounts", "scratch", SHAPE_LIST, check_path) \
	K(KEY_KEEP, "mounts", "keep", SHAPE_LIST, check_home_path) \
	K(KEY_COPY, "mounts", "copy", SHAPE_LIST, check_home_path) \
	K(KEY_SCRUB, "mounts", "scrub", SHAPE_LIST, check_home_path) \
	K(KEY_LINES, "mounts", "lines", SHAPE_MAP, check_home_path) \
	K(KEY_FORMATS, "mounts", "formats", SHAPE_MAP, check_settings_format) \
	K(KEY_MOUNTS_MOVED, "mounts", "moved", SHAPE_MAP, check_moved) \
	K(KEY_HIDE, "mounts", "hide", SHAPE_LIST, check_path) \
	K(KEY_SOCKETS, "mounts", "sockets", SHAPE_LIST, check_path) \
	K(KEY_DEVICES, "mounts", "devices", SHAPE_LIST, check_path) \
	K(KEY_PATH, "mounts", "path", SHAPE_SCALAR, check_switch) \
	K(KEY_BESIDE, "mounts", "beside", SHAPE_LIST, check_name) \
	K(KEY_DOWNLOADS, "mounts", "downloads", SHAPE_LIST, check_path) \
	K(KEY_PARENTS, "mounts", "parents", SHAPE_LIST, check_relative) \
	K(KEY_PATH_FILES, "mounts", "path_files", SHAPE_LIST, check_not_empty) \
	K(KEY_MOUNTS_MENTION, "mounts", "mention", SHAPE_LIST, check_path) \
	K(KEY_GIT_CARRY, "git", "carry", SHAPE_LIST, NULL) \
	K(KEY_GIT_FILES, "git", "files", SHAPE_LIST, check_not_empty) \
	K(KEY_GIT_MENTION, "git", "mention", SHAPE_MAP, NULL) \
	K(KEY_SSH_AGENT, "ssh", "agent", SHAPE_SCALAR, check_switch) \
	K(KEY_SSH_CARRY, "ssh", "carry", SHAPE_LIST, check_keyword) \
	K(KEY_SSH_MENTION, "ssh", "mention", SHAPE_LIST, check_keyword) \
	K(KEY_APPROVER_COMMAND, "approver", "command", SHAPE_SCALAR, check_not_empty) \
	K(KEY_APPROVER_TIMEOUT, "approver", "timeout", SHAPE_SCALAR, check_time) \
	K(KEY_SYSTEM_PACKAGES, "packages", NULL, SHAPE_LIST, check_package) \
	K(KEY_SETUP, "setup", NULL, SHAPE_LIST, check_script) \
	K(KEY_SETUP_INPUTS, "setup_inputs", NULL, SHAPE_LIST, check_name) \
	K(KEY_DEPENDENCIES, "dependencies", NULL, SHAPE_LIST, check_name) \
	K(KEY_USER_NAMESPACES, "jail", "user_namespaces", SHAPE_SCALAR, check_switch) \
	K(KEY_MEMORY, "limits", "memory", SHAPE_SCALAR, check_size) \
	K(KEY_PROCESSES, "limits", "processes", SHAPE_SCALAR, check_count) \
	K(KEY_CPUS, "limits", "cpus", SHAPE_SCALAR, check_cpus) \
	K(KEY_DISK, "limits", "disk", SHAPE_SCALAR, check_size) \
	K(KEY_TIME, "limits", "time", SHAPE_SCALAR, check_time) \
	K(KEY_PROGRAMS, "assistant", "programs", SHAPE_LIST, check_name) \
	K(KEY_ARGUMENTS, "assistant", "arguments", SHAPE_LIST, NULL) \
	K(KEY_ASSISTANT_SETTINGS, "assistant", "settings", SHAPE_MAP, check_settings) \
	K(KEY_SOLO, "assistant", "solo", SHAPE_SCALAR, check_switch) \
	K(KEY_SOLO_ARGUMENTS, "assistant", "solo_arguments", SHAPE_LIST, NULL) \
	K(KEY_SOLO_ENV, "assistant", "solo_env", SHAPE_MAP, check_variable) \
	K(KEY_SOLO_SETTINGS, "assistant", "solo_settings", SHAPE_MAP, check_settings) \
	K(KEY_RESUME_FILES, "assistant", "resume_files", SHAPE_LIST, check_not_empty) \
	K(KEY_RESUME_ARGUMENTS, "assistant", "resume_arguments", SHAPE_LIST, NULL) \
	K(KEY_RESUME_OPTIONS, "assistant", "resume_options", SHAPE_LIST, check_not_empty) \
	K(KEY_RESUME_LOG, "assistant", "resume_log", SHAPE_SCALAR, check_pattern) \
	K(KEY_WRAPPERS, "assistant", "wrappers", SHAPE_LIST, check_wrapper) \
	K(KEY_WRAPPING, "assistant", "wrapping", SHAPE_LIST, check_command) \
	K(KEY_HOUSEKEEPING, "assistant", "housekeeping", SHAPE_LIST, check_command) \
	K(KEY_OWN_FILES, "assistant", "own_files", SHAPE_LIST, check_file) \
	K(KEY_REFUSE, "assistant", "refuse", SHAPE_LIST, check_host) \
	K(KEY_MOVED, "assistant", "moved", SHAPE_MAP, check_moved) \
	K(KEY_CONFIG, "assistant", "config", SHAPE_MAP, check_format) \
	K(KEY_CONFIG_ENV, "assistant", "config_env", SHAPE_LIST, check_setting) \
	K(KEY_PROVIDERS, "assistant", "providers", SHAPE_LIST, NULL) \
	K(KEY_DECLINED, "assistant", "declined", SHAPE_MAP, check_declined) \
	K(KEY_SCRIPTS, "assistant", "scripts", SHAPE_LIST, check_setting) \
	K(KEY_EXCERPTS, "assistant", "excerpts", SHAPE_MAP_OF_LISTS, check_setting) \
	K(KEY_SERVERS, "assistant", "servers", SHAPE_LIST, check_servers) \
	K(KEY_SERVER_FILES, "assistant", "server_files", SHAPE_MAP_OF_LISTS, check_setting) \
	K(KEY_SERVER_FIELDS, "assistant", "server_fields", SHAPE_MAP_OF_LISTS, check_server_field) \
	K(KEY_SERVER_HOSTS, "assistant", "server_hosts", SHAPE_MAP_OF_LISTS, check_server_host) \
	K(KEY_REFERENCES, "assistant", "references", SHAPE_LIST, check_reference) \
	K(KEY_PROJECT_FILES, "assistant", "project_files", SHAPE_LIST, check_name) \
	K(KEY_IMPORTS, "assistant", "imports", SHAPE_LIST, check_not_empty) \
	K(KEY_NAMED_FILES, "assistant", "named_files", SHAPE_LIST, check_setting) \
	K(KEY_ADJUST, "assistant", "adjust", SHAPE_LIST, check_setting) \
	K(KEY_ALERT_LOW, "alerts", "low", SHAPE_SCALAR, check_response) \
	K(KEY_ALERT_MEDIUM, "alerts", "medium", SHAPE_SCALAR, check_response) \
	K(KEY_ALERT_HIGH, "alerts", "high", SHAPE_SCALAR, check_response) \
	K(KEY_TIGHTEN, "alerts", "tighten", SHAPE_SCALAR, check_switch) \
	K(KEY_READS, "watch", "reads", SHAPE_SCALAR, check_switch) \
	K(KEY_CONVERSATION, "watch", "conversation_text", SHAPE_SCALAR, check_switch) \
	K(KEY_DECOYS, "watch", "decoys", SHAPE_SCALAR, check_switch) \
	K(KEY_DECOY_FILES, "watch", "decoy_files", SHAPE_MAP, check_decoy) \
	K(KEY_SEVERITY, "detectors", "severity", SHAPE_MAP, check_severity) \
	K(KEY_WINDOW, "detectors", "window", SHAPE_SCALAR, check_time) \
	K(KEY_SECRET_WINDOW, "detectors", "secret_window", SHAPE_SCALAR, check_time) \
	K(KEY_HOSTS, "detectors", "hosts", SHAPE_SCALAR, check_count) \
	K(KEY_PORTS, "detectors", "ports", SHAPE_SCALAR, check_count) \
	K(KEY_DNS_CHARACTERS, "detectors", "dns_characters", SHAPE_SCALAR, check_count) \
	K(KEY_DNS_NAMES, "detectors", "dns_names", SHAPE_SCALAR, check_count) \
	K(KEY_DELETIONS, "detectors", "deletions", SHAPE_SCALAR, check_count) \
	K(KEY_FAILURES, "detectors", "failures", SHAPE_SCALAR, check_count) \
	K(KEY_RUNAWAY_PROCESSES, "detectors", "processes", SHAPE_SCALAR, check_count) \
	K(KEY_RUNAWAY_MEMORY, "detectors", "memory", SHAPE_SCALAR, check_size) \
	K(KEY_RUNAWAY_BUSY, "detectors", "busy", SHAPE_SCALAR, check_time) \
	K(KEY_SECRET_FILES, "detectors", "secret_files", SHAPE_LIST, NULL) \
	K(KEY_CONTROL_SOCKETS, "detectors", "control_sockets", SHAPE_MAP_OF_LISTS, check_not_empty) \
	K(KEY_READERS, "detectors", "readers", SHAPE_LIST, NULL) \
	K(KEY_DOWNLOADERS, "detectors", "downloaders", SHAPE_LIST, NULL) \
	K(KEY_INTERPRETERS, "detectors", "interpreters", SHAPE_LIST, NULL) \
	K(KEY_BUILDERS, "detectors", "builders", SHAPE_LIST, NULL) \
	K(KEY_STARTUP_FILES, "detectors", "startup_files", SHAPE_LIST, NULL) \
	K(KEY_ORDINARY_DIRECTORIES, "detectors", "ordinary_folders", SHAPE_LIST, NULL) \
	K(KEY_ORDINARY_CALLS, "detectors", "ordinary_calls", SHAPE_LIST, NULL) \
	K(KEY_RELAYS, "detectors", "relays", SHAPE_LIST, check_command) \
	K(KEY_STARTUP_COMMANDS, "detectors", "startup_commands", SHAPE_LIST, check_command) \
	K(KEY_ORDINARY, "detectors", "ordinary", SHAPE_LIST, check_command) \
	K(KEY_INSTALLERS, "detectors", "installers", SHAPE_MAP_OF_LISTS, check_command) \
	K(KEY_PACKAGES, "detectors", "packages", SHAPE_MAP_OF_LISTS, NULL)
/* clang-format on */

#define KEY_ENUMERATOR(key, ...) key,
enum key { PROFILE_KEYS(KEY_ENUMERATOR) KEY_COUNT, KEY_ANY = KEY_COUNT };

enum provider_field {
	PROVIDER_NAME,
	PROVIDER_EACH,
	PROVIDER_WHEN,
	PROVIDER_UNLESS,
	PROVIDER_URL,
	PROVIDER_KEYS,
	PROVIDER_KEY_VARIABLES,
	PROVIDER_KEY_COMMANDS,
	PROVIDER_HEADERS,
	PROVIDER_LOGINS,
	PROVIDER_NEEDS,
	PROVIDER_ADVICE,
	PROVIDER_ID,
	PROVIDER_MODEL,
	PROVIDER_MODELS,
	PROVIDER_DETECTS,
	PROVIDER_EXEMPT,
	PROVIDER_ENABLED,
	PROVIDER_DISABLED,
};

/* The fields of registries.clients. fumehood-profile(5) describes them. */
enum client_field {
	CLIENT_NAME,
	CLIENT_FILES,
	CLIENT_PROJECT_FILES,
	CLIENT_EXPANDS,
	CLIENT_URLS,
	CLIENT_DEFAULTS,
	CLIENT_SUFFIXES,
	CLIENT_USERS,
	CLIENT_TOKENS,
	CLIENT_BASE64,
	CLIENT_LOGINS,
	CLIENT_VARIABLES,
	CLIENT_ENCRYPTED,
	CLIENT_KEEPS,
};

/* The values of mounts.formats. */
enum settings_format {
	SETTINGS_JSON,
	SETTINGS_TOML,
	SETTINGS_YAML,
	SETTINGS_XML,
	SETTINGS_INI, /* As Python's configparser reads it. */
	SETTINGS_NPMRC,
	SETTINGS_YARNRC, /* Of Yarn 1. */
	SETTINGS_ENV,	 /* As `go env -w` writes it. */
	SETTINGS_PROPERTIES,
	SETTINGS_NETRC,
};

enum server_field {
	SERVER_COMMAND,
	SERVER_ARGUMENTS,
	SERVER_URL,
	SERVER_ENV,
	SERVER_HEADERS,
	SERVER_VARIABLES,
	SERVER_DIRECTORY,
	SERVER_ENABLED,
	SERVER_DISABLED,
	SERVER_EXTENSIONS,
	SERVER_OTHER,
};

enum adjust_field { ADJUST_KEY, ADJUST_VALUE, ADJUST_ARGUMENTS };

/* A validated scalar, or one item of a list or a map. */
struct key_entry {
	enum key key;
	char *name; /* The item's key, in a map. */
	char *text, *origin;
	uint64_t number; /* A switch is 0 or 1, CPUs are thousandths, and a limit of `none` is 0. */
	bool is_default; /* It comes from the default profile, or one that it extends. */
	bool is_share;	 /* The number is in 100,000ths of what the machine has. */
	bool is_shared, is_masked; /* These are for `mounts.keep`. */
	struct strlist *fields;	   /* A record's fields. `text` is the first of them. */
	struct rule *rule;
	void *pattern; /* A compiled PCRE2 pattern. */
};

struct key_entries {
	struct key_entry *items;
	size_t count;
};

/* Adds the names of a section's keys, or for NULL those of the sections. */
void keys_list(struct strlist *out, const char *section);
const char *key_section(enum key);
const char *key_name(enum key);
bool key_is_scalar(enum key);

/* Adds the entries in the order of the keys. `layer` names the profile in origins. Always free
 * them. */
int entries_read(struct key_entries *, const struct node *root, const char *layer, struct error *);
void entries_to_json(const struct key_entries *, json_t *profile);
void entries_free(struct key_entries *);

#endif
