/*
 * Finds the packages that an installer copied from a local directory or archive, by the records
 * that it keeps. Such a copy may be the project's own code. A link or an editable install is no
 * copy.
 */
#ifndef CORE_SESSION_LOCAL_INSTALLS_H
#define CORE_SESSION_LOCAL_INSTALLS_H

#include "core/util/table.h"
#include "core/workspace/tree.h"

/* If the entry is a directory of packages, this adds the paths of the copies in it. */
void local_installs_find(struct table *paths, const struct tree_entry *);

#endif
