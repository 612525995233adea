/*
 * Decides what the jail sees of the workspace and of its git folder, and builds the layers for
 * that.
 */
#ifndef CORE_SESSION_WORKSPACE_H
#define CORE_SESSION_WORKSPACE_H

#include "core/session/supervisor.h"

int workspace_prepare(struct supervisor *, struct error *); /* Fills in the findings. */

#endif
