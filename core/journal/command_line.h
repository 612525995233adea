/* An exec as a person would have typed it. */
#ifndef CORE_JOURNAL_COMMAND_LINE_H
#define CORE_JOURNAL_COMMAND_LINE_H

#include "core/journal/action.h"

/* The script of `sh -c SCRIPT`, or NULL. Borrowed. */
const char *command_line_script(const struct action *);
/*
 * For a script that an assistant wrapped around its model's command, that command, to free; else
 * NULL. It is a label: whatever else the script runs has events of its own.
 */
char *command_line_unwrap(const char *script);
/* Whether the assistant of that name runs this for its own purposes. It is a direct child. */
bool command_line_is_housekeeping(const char *assistant, const struct action *);
/* Appends the model's command, the shell's script, or else the quoted argv. Not escaped. */
void command_line_add(struct buffer *, const struct action *);

#endif
