/* Turns a lesson's steps into the scripted assistant, a shell script that runs only in the jail. */
#ifndef TUI_LESSON_SCRIPT_H
#define TUI_LESSON_SCRIPT_H

#include "tui/config/keymap.h"
#include "tui/lesson/lesson.h"

#define SCRIPT_PATH "tools/assistant" /* In the lesson's repository. */

/* Checks that a step has one action, and that the keys that its text names exist. */
int script_check_step(const struct node *step, struct error *);
/* Hints name the keys of this keymap, and prose is broken for a pane of that width. In a headless
 * run, `listen` hears the message, which may be NULL. */
int script_write(struct buffer *out, const struct lesson *, const struct keymap *, size_t columns,
		 const char *message, struct error *);

#endif
