/*
 * The assistant's own settings, as it would read them outside the jail: from the files under
 * `assistant.config`, the host's environment and its command line. Nothing here writes a file.
 */
#ifndef CORE_SETUP_ASSISTANT_CONFIG_H
#define CORE_SETUP_ASSISTANT_CONFIG_H

#include "core/policy/policy.h"
#include "core/sandbox/plan.h"
#include "core/setup/carried.h"
#include "core/util/config_format.h"

enum config_origin {
	CONFIG_USER,	 /* The jail gets a copy, which may be changed. */
	CONFIG_VARIABLE, /* The text of one of the host's variables. */
	CONFIG_FIXED,	 /* The jail sees it unchanged: an argument, or a mounted file. */
	CONFIG_PROJECT,	 /* It is in the workspace, so its author is not trusted. */
};

struct config_file {
	char *name; /* The path at which the jail reads it, or its variable or option. */
	enum config_format format;
	enum config_origin origin;
	json_t *root;
	json_t *excerpted; /* For an excerpt, the list of keys that leads to each setting. */
	bool is_changed;
	bool shows_key; /* It has a key that no placeholder can replace. */
};

/* A zeroed struct has no settings. It owns the last four fields, and borrows the others. */
struct config {
	const struct policy *policy;
	const struct mount_plan *plan;
	const char *workspace, *cwd;
	const struct strlist *argv;
	struct carried *carried;
	struct config_file *files; /* Lowest precedence first. */
	size_t count;
	struct strlist markers;		/* The credentials for which a copy has CONFIG_MARKER. */
	struct secret_scanner *scanner; /* It is loaded when it is first needed. */
};

/*
 * Marks a credential's position until the file has been scrubbed, which would overwrite a
 * placeholder.
 */
#define CONFIG_MARKER "$<%s>"

#define STEP_GRANT "list it under mounts.read in a profile"
#define STEP_PASS "list it under env.pass in a profile"

/* One value, and where it was found. */
struct setting {
	char *name, *text;	  /* The text of a table or an empty list is empty. */
	struct config_file *file; /* NULL for a variable or an option. */
	json_t *parent, *value;
	const char *key;      /* In the parent. */
	bool is_from_profile; /* env.set gives it to the jail. */
};

struct setting_list {
	struct setting *items;
	size_t count;
};

/* Free the config even after a failure. */
int config_load(struct config *, struct error *);
void config_drop_scanner(struct config *); /* Frees its memory until it is needed again. */
void config_free(struct config *);

/*
 * Adds each value of a NAME, an -option or a .dotted.key, with the effective one last. In a key, **
 * matches any number of levels and * matches any name. If `member` is not NULL, the first * matches
 * only that name.
 */
void config_find(const struct config *, const char *reference, const char *member,
		 struct setting_list *out);
/* Whether one name of a dotted key matches. {workspace} stands for its path. */
bool config_name_matches(const struct config *, const char *wanted, const char *name);
void setting_list_free(struct setting_list *);
#define scoped_setting_list scoped(setting_list_free) struct setting_list

/* Adds the effective value of a reference, or each item if that is a list. */
void config_list(const struct config *, const char *reference, const char *member,
		 struct strlist *out);

/* Records which sources an expansion used. */
struct config_trace {
	const struct config_file *project; /* The last workspace file, or NULL. */
	bool is_from_profile;
	struct strlist variables; /* Those that the user's settings name as {env:NAME}. */
};

/* Replaces each ${REFERENCE}. Returns NULL if one has no value. The trace may be NULL. */
char *config_expand(const struct config *, const char *template, const char *member,
		    struct config_trace *);
/* The value with each {env:NAME} filled in, to free. The trace may be NULL. */
char *config_setting_text(const struct setting *, struct config_trace *);
/* REFERENCE holds if it is set and not switched off. REFERENCE=GLOB and REFERENCE!=GLOB compare. */
bool config_holds(const struct config *, const char *condition, const char *member,
		  struct config_trace *);
/* Whether a profile passes this variable in, or sets it. */
bool config_is_passed(const struct config *, const char *name);
/* Adds the names and texts of "FILE .key", from JSON on the host. Returns the path to free, or
 * NULL. */
char *config_read_list(const struct policy *, const char *file_and_key, struct setting_list *out);
/* Returns the text between `opening` and the next closing brace, to free, or NULL. */
char *config_substitution(const char *text, const char *opening);
/* Parses KEY=VALUE, or returns NULL. A value that is not valid TOML is taken as a string. */
json_t *config_parse_assignment(const char *text);
/* Maps a path in the jail to the host's path, by `assistant.moved`. The caller frees it. */
char *config_host_path(const struct policy *, const char *path);
/* Adds the paths in the jail of the host's files that match. A * stays within one name. */
void config_glob(const struct policy *, const char *pattern, struct strlist *out);
/* The same for a path as a profile spells it, which may also be relative to the workspace. */
void config_locate(const struct config *, const char *pattern, struct strlist *out);
/* Whether the scanner finds a secret. It is also true if the scanner's rules cannot be loaded. */
bool config_has_secret(struct config *, const char *text);
/* Whether `default`'s files.hide hides a relative path (1) or exempts it (-1). Else 0. */
int config_default_hiding(const struct policy *, const char *path, bool is_dir);
bool config_is_named_like_secrets(const char *file_name);
/* These add to a list or a map of a profile that is being built. */
void config_layer_add(json_t *profile, const char *section, const char *key, const char *text);
void config_layer_put(json_t *profile, const char *section, const char *key, const char *name,
		      const char *text);
/* Overrides the settings under `assistant.adjust`, in the jail's copy or by adding arguments. */
void config_adjust(struct config *, struct strlist *arguments);

#endif
