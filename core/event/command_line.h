/* Reads the arguments of an exec as a person would. Every function takes an ACTION_EXEC. */
#ifndef CORE_EVENT_COMMAND_LINE_H
#define CORE_EVENT_COMMAND_LINE_H

#include "core/event/action.h"

/* The line of a command of the user's starts with this, and no other line does. */
#define USER_MARK "(you) "

#define FILE_ARGUMENTS_MAX 32 /* Later arguments are not examined for file names. */

/* Returns the script of `sh -c SCRIPT`, or NULL. */
const char *command_line_script(const struct action *);
/* Appends the model's command, the shell's script, or else the quoted argv, without escaping. */
void command_line_add(struct buffer *, const struct action *);
bool command_line_is_sshd(const struct action *); /* It serves a connection of the user's. */
/*
 * The hash that links a tool call to its command, even if the conversation's text is not recorded.
 */
struct digest command_line_digest(const char *command);

/* Returns an argument as an absolute path, to free. */
char *command_line_path(const struct action *, const char *word);
/* Adds the absolute paths of the arguments that could name input files. */
void command_line_files(const struct action *, struct strlist *paths);
/* Whether one of these short options comes before the first operand. */
bool command_line_has_option(const struct action *, const char *letters);

/* For an interpreter: the file that it runs or NULL, and whether it runs its standard input. */
const char *command_line_script_file(const struct action *);
bool command_line_runs_stdin(const struct action *);

#endif
