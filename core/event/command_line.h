/* An exec as a person would have typed it. */
#ifndef CORE_EVENT_COMMAND_LINE_H
#define CORE_EVENT_COMMAND_LINE_H

#include "core/event/action.h"
#include "core/util/hash.h"

/* The script of `sh -c SCRIPT`, or NULL. Borrowed. */
const char *command_line_script(const struct action *);
/* Appends the model's command, the shell's script, or else the quoted argv. Not escaped. */
void command_line_add(struct buffer *, const struct action *);

/* By which a tool call is matched with its command, where no text is recorded. */
struct digest command_line_digest(const char *command);

#endif
