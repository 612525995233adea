/*
 * Makes `npm install -g` and `pip install --user` work. Their usual places are read-only in the
 * jail, so both get a prefix in its private HOME.
 */
#ifndef CORE_SETUP_GLOBAL_INSTALLS_H
#define CORE_SETUP_GLOBAL_INSTALLS_H

#include "core/util/text.h"

/* Appends NAME=VALUE to a list in which the last value wins. A profile's own choice stays. */
void global_installs_add_variables(struct strlist *variables, const char *home);
/* Lets Python still find the user's own packages. `root` is the jail's root directory. */
void global_installs_populate(int root, const char *home);

#endif
