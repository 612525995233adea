/* Each subcommand describes itself in a struct, which drives parsing, --help and completion. */
#ifndef TUI_CLI_COMMAND_H
#define TUI_CLI_COMMAND_H

#include <stdio.h>

#include "core/store/session.h"
#include "tui/output/output.h"

struct cli_option {
	const char *name;
	char letter;
	const char *value; /* The value's name, or its choices as "a|b", or NULL for a flag. */
	const char *help;
};

struct invocation {
	const struct subcommand *command;
	const struct subcommand *const *all_commands; /* The table ends with NULL. */
	struct strlist names, values;		      /* The options, in order. */
	const char *verb;
	struct strlist operands;
	const struct cli_option *unfinished; /* The next word is this option's value. */
	bool options_ended, is_usage_error;
	char *workspace;	 /* cli_find_workspace sets it. */
	struct session *session; /* cli_open_session sets it. */
};

enum command_flag {
	NO_SESSION = 1 << 0,	  /* The command takes no -s. */
	RUNS_COMMAND = 1 << 1,	  /* Options end at the first operand, and we fail with 125. */
	READS_PACK = 1 << 2,	  /* -s may name a pack. */
	COMPARES_PACK = 1 << 3,	  /* -s may name a pack, to compare with the workspace. */
	NEEDS_WORKSPACE = 1 << 4, /* The workspace must still be the session's own. */
	MARKS_USED = 1 << 5,	  /* The session becomes the workspace's default one. */
	MARKS_USED_IF_RUNNING = 1 << 6,
	OPENS_DAMAGED = 1 << 7,	 /* The session's own files may be unreadable. */
	SKIPS_RECOVERY = 1 << 8, /* The session is neither recovered nor migrated first. */
	VERIFIES_PACK = 1 << 9,	 /* A pack must pass verification, whose result is printed. */
};

struct subcommand {
	const char *name, *summary, *details;
	const char *usage; /* By default it lists the options. */
	const char *verbs; /* The choices for a word before the operands, as "a|b", or NULL. */
	const struct cli_option *options; /* Ends with a NULL name, or is NULL. */
	size_t operands_min, operands_max;
	unsigned int flags;
	int (*run)(struct invocation *, struct error *); /* Returns the exit status, or -1. */
};

#define OPTIONS(...) ((const struct cli_option[]){ __VA_ARGS__, { 0 } })
/* clang-format off */
#define OPTION_JSON { "json", 0, NULL, "print one JSON object per line" }
/* clang-format on */

extern const struct subcommand command_compare, command_revert;
extern const struct subcommand command_dashboard, command_run, command_resume, command_attach,
	command_exec, command_pause, command_unpause, command_stop, command_list, command_discard,
	command_pending, command_answer, command_rules, command_log, command_diff, command_changes,
	command_commits, command_review, command_mark, command_apply, command_undo,
	command_checkpoints, command_rewind, command_sync, command_keys, command_publish,
	command_grant, command_ssh_config, command_demo, command_profile, command_doctor,
	command_alerts, command_capabilities, command_learn, command_replay, command_note,
	command_feedback, command_pack, command_verify, command_receipts, command_report,
	command_completion, command_try, command_fork, command_verdict, command_load_review;

const struct subcommand *cli_find_subcommand(const struct subcommand *const *all, const char *name);
int cli_parse(struct invocation *, char **words, struct error *);
int cli_parse_word(struct invocation *, const char *word, struct error *);
bool cli_is_option(const struct invocation *, const char *next_word);
/* Returns the options that every command shares. The list ends with a NULL name. */
const struct cli_option *cli_common_options(const struct subcommand *);
/* Returns the option in a word such as -pNAME or --profile=NAME, or NULL. */
const struct cli_option *cli_find_option(const struct subcommand *, const char *word);
const char *cli_attached_value(const char *word); /* The NAME in such a word, or NULL. */
char *cli_usage(const struct subcommand *);	  /* The caller frees the line. */
void invocation_free(struct invocation *);

bool cli_flag(const struct invocation *, const char *name);
/* Returns the last value, or NULL. */
const char *cli_value(const struct invocation *, const char *name);
void cli_values(const struct invocation *, const char *name, struct strlist *out);
#define cli_usage_error(call, err, ...) ((call)->is_usage_error = true, error_set(err, __VA_ARGS__))
int cli_number(struct invocation *, const char *what, const char *text, int64_t *out,
	       struct error *);
/* Prints `json` if --json was given, and otherwise the line of text. */
void cli_print(const struct invocation *, const json_t *json, const char *format, ...)
	PRINTF_LIKE(3, 4);
bool cli_names_pack(const struct invocation *); /* Returns whether -s names a file. */
/* Finds the directory that -C names, or else the current repository. */
int cli_find_workspace(struct invocation *, struct error *);
/*
 * Opens the session that -s and -C select, unless the command has set one itself, and prepares it
 * as the command's flags say. If `changing` is set, it refuses to guess between several running
 * sessions, and names the one that it uses on stderr.
 */
int cli_open_session(struct invocation *, bool changing, struct error *);
/* The same, for a session that an operand names. */
int cli_open_named(struct invocation *, const char *selector, struct error *);

#endif
