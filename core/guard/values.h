/* Secret values that are known by their very bytes. */
#ifndef CORE_GUARD_VALUES_H
#define CORE_GUARD_VALUES_H

#include "core/base/text.h"

#define VALUE_LENGTH_MIN 8

struct known_value {
	char *name, *value;
	bool is_placeholder; /* It only looks like a secret. */
};

struct known_values {
	struct known_value *items;
	size_t count;
};

void values_add(struct known_values *, const char *name, const char *value, bool is_placeholder);
/* Adds those values of a NAME=VALUE file that are named or shaped like secrets. */
void values_add_dotenv(struct known_values *, const char *file, const char *text);
/* The same for each .env file in the workspace and one folder down, samples apart. */
void values_add_workspace(struct known_values *, int workspace);
void values_free(struct known_values *);

#endif
