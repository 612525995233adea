/* Drops capabilities and applies Landlock, for the jail and for git. */
#ifndef CORE_SANDBOX_PRIVILEGES_H
#define CORE_SANDBOX_PRIVILEGES_H

#include "core/sandbox/plan.h"

/* Drops every capability for good, and sets no_new_privs. */
int privileges_drop(struct error *);
/* Repeats the plan as Landlock rules, from inside the new root. Does nothing without Landlock. */
int privileges_limit_files(const struct mount_plan *, struct error *);
/* Forbids writes except to /dev/null and beneath these directories. It needs Landlock too. */
int privileges_limit_writes(const int *directories, size_t count, struct error *);
/* Keeps the caller and its descendants from tracing any other process, where there is Landlock. */
int privileges_isolate(struct error *);

#endif
