/*
 * Parses settings as the dotenv libraries of Node, Python, Ruby, PHP and Go do, and as a shell
 * does. They disagree about escapes, comments and variables, so one value can have several
 * interpretations.
 */
#ifndef CORE_SECRETS_DOTENV_H
#define CORE_SECRETS_DOTENV_H

/* The name is empty for a line that has only a value. */
typedef void dotenv_value_fn(void *context, const char *name, const char *value);

/* Visits each interpretation of each value, even in comments. It accepts any text. */
void dotenv_read(const char *text, dotenv_value_fn *, void *context);

#endif
