/*
 * The assistant's own settings as it would read them outside: the files under assistant.config, the
 * host's variables and its command line. Nothing here writes a file.
 */
#ifndef CORE_POLICY_ASSISTANT_CONFIG_H
#define CORE_POLICY_ASSISTANT_CONFIG_H

#include "core/policy/policy.h"
#include "core/util/config_format.h"

enum config_origin {
	CONFIG_USER,	 /* The jail gets a copy, which may be changed. */
	CONFIG_VARIABLE, /* The text of one of the host's variables. */
	CONFIG_FIXED,	 /* The jail sees it as it is: an argument, or a file that is granted. */
	CONFIG_PROJECT,	 /* In the workspace, so its author may be a stranger. */
};

struct config_file {
	char *name; /* The path at which the jail reads it, or its variable or option. */
	enum config_format format;
	enum config_origin origin;
	json_t *root;
	bool is_changed;
	bool shows_key; /* It has a key that no placeholder can replace. */
};

/* Zero has no settings. All is borrowed but the last four. */
struct config {
	const struct policy *policy;
	const char *workspace, *cwd;
	const struct strlist *argv;
	struct config_file *files; /* Lowest first. */
	size_t count;
	struct strlist notices; /* For the user. Not escaped. */
	struct strlist markers; /* The credentials for which a copy has CONFIG_MARKER. */
};

/* It stands for a credential until that has a placeholder, which the scanner would overwrite. */
#define CONFIG_MARKER "$<%s>"

/* One value, and where it stands. */
struct setting {
	char *name, *text;	  /* A table's text is empty. */
	struct config_file *file; /* NULL for a variable or an option. */
	json_t *parent, *value;
	const char *key;    /* In the parent. */
	bool is_of_profile; /* env.set gives it to the jail. */
};

struct setting_list {
	struct setting *items;
	size_t count;
};

enum config_access { CONFIG_ABSENT, CONFIG_GRANTED, CONFIG_HIDDEN };
typedef enum config_access config_access_fn(const void *context, const char *path);

/* `access` says what the jail sees of a host's file. Free the config even after a failure. */
int config_load(struct config *, config_access_fn *access, const void *context, struct error *);
void config_free(struct config *);

/*
 * Adds each value of a NAME, an -option or a .dotted.key, the one in force last. In a key, ** is
 * any levels, and * is any name, or the first time `member` unless that is NULL.
 */
void config_find(const struct config *, const char *reference, const char *member,
		 struct setting_list *out);
void setting_list_free(struct setting_list *);
#define scoped_setting_list scoped(setting_list_free) struct setting_list

/* What an expansion drew on. */
struct config_trace {
	const struct config_file *project; /* The last such file, or NULL. */
	bool is_of_profile;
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
/* Adds the values of "FILE .key", from the host's JSON. Returns the path to free, or NULL. */
char *config_read_list(const struct policy *, const char *file_and_key, struct strlist *out);
/* What stands between `opening` and the next closing brace, to free, or NULL. */
char *config_substitution(const char *text, const char *opening);
/* Where the host keeps what the jail has at this path, given assistant.moved. To free. */
char *config_host_path(const struct policy *, const char *path);
/* Gives the settings under assistant.adjust their values. Adds the arguments that are needed. */
void config_adjust(struct config *, struct strlist *arguments);

#endif
