/* The keys of a profile that hold no verdict: what the jail is made of, and what runs in it. */
#ifndef CORE_POLICY_KEYS_H
#define CORE_POLICY_KEYS_H

#include "core/policy/rule.h"
#include "core/util/yaml.h"

enum key {
	KEY_FILES_HIDE,
	KEY_FILES_GATE,
	KEY_HARD_LINKS,
	KEY_MAX_FILES,
	KEY_MAX_COPY,
	KEY_REGISTRIES,
	KEY_PLACEHOLDERS,
	KEY_ENV_PASS,
	KEY_ENV_SET,
	KEY_READ,
	KEY_SCRATCH,
	KEY_KEEP,
	KEY_COPY,
	KEY_SCRUB,
	KEY_LINES,
	KEY_HIDE,
	KEY_PATH,
	KEY_BESIDE,
	KEY_GIT_CARRY,
	KEY_USER_NAMESPACES,
	KEY_MEMORY,
	KEY_PROCESSES,
	KEY_CPUS,
	KEY_DISK,
	KEY_TIME,
	KEY_PROGRAMS,
	KEY_ARGUMENTS,
	KEY_ASSISTANT_SETTINGS,
	KEY_SOLO_ARGUMENTS,
	KEY_SOLO_ENV,
	KEY_SOLO_SETTINGS,
	KEY_WRAPPERS,
	KEY_WRAPPING,
	KEY_HOUSEKEEPING,
	KEY_OWN_FILES,
	KEY_REFUSE,
	KEY_MOVED,
	KEY_CONFIG,
	KEY_CONFIG_ENV,
	KEY_PROVIDERS,
	KEY_DECLINED,
	KEY_SCRIPTS,
	KEY_ADJUST,
	KEY_ALERT_LOW,
	KEY_ALERT_MEDIUM,
	KEY_ALERT_HIGH,
	KEY_TIGHTEN,
	KEY_READS,
	KEY_CONVERSATION,
	KEY_DECOYS,
	KEY_DECOY_FILES,
	KEY_SEVERITY, /* This and those below are the detectors'. */
	KEY_WINDOW,
	KEY_SECRET_WINDOW,
	KEY_HOSTS,
	KEY_PORTS,
	KEY_DNS_CHARACTERS,
	KEY_DNS_NAMES,
	KEY_DELETIONS,
	KEY_FAILURES,
	KEY_RUNAWAY_PROCESSES,
	KEY_RUNAWAY_MEMORY,
	KEY_RUNAWAY_BUSY,
	KEY_SECRET_FILES,
	KEY_READERS,
	KEY_DOWNLOADERS,
	KEY_INTERPRETERS,
	KEY_BUILDERS,
	KEY_STARTUP_FILES,
	KEY_ORDINARY_CALLS,
	KEY_ORDINARY_DIRECTORIES,
	KEY_RELAYS,
	KEY_STARTUP_COMMANDS,
	KEY_ORDINARY,
	KEY_INSTALLERS,
	KEY_PACKAGES,
	KEY_COUNT,
};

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
};

enum adjust_field { ADJUST_KEY, ADJUST_VALUE, ADJUST_ARGUMENTS };

/* A scalar, or one item of a list or a map. It has been checked. */
struct key_entry {
	enum key key;
	char *name; /* In a map. */
	char *text, *origin;
	uint64_t number; /* A switch is 0 or 1, CPUs are thousandths, and a limit of `none` is 0. */
	bool is_share;	 /* The number is in 100,000ths of what the machine has. */
	bool is_shared, is_masked; /* Of mounts.keep. */
	struct strlist *fields;	   /* A record's, by its enum. The text is the first of them. */
	struct rule *rule;
	void *pattern; /* A wrapper's, for PCRE2. */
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

/* `layer` names the profile in origins. Free the entries even after a failure. */
int entries_read(struct key_entries *, const struct node *root, const char *layer, struct error *);
void entries_to_json(const struct key_entries *, json_t *profile);
void entries_free(struct key_entries *);

#endif
