/* Finds the links, such as awk and java, that packages would have update-alternatives make. */
#ifndef CORE_PACKAGES_ALTERNATIVES_H
#define CORE_PACKAGES_ALTERNATIVES_H

#include "core/util/text.h"

struct alternative {
	char *link, *target; /* Absolute paths. */
	long priority;
};

/* It has each link once, with the target of the highest priority. A zeroed struct is empty. */
struct alternatives {
	struct alternative *items;
	size_t count;
};

/* Reads the calls in a maintainer script that have literal paths. The script is never run. */
void alternatives_read_script(struct alternatives *, const char *script);
/* Reads a JVM's .jinfo file. Its script has the same links, but in loops. */
void alternatives_read_jinfo(struct alternatives *, const char *text);
void alternatives_free(struct alternatives *);

#endif
