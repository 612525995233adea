/*
 * A child of the workspace helper that watches the set-up commands, and saves their result in the
 * cache. Only a new session's result is saved, and before its first command starts, so nothing that
 * an assistant wrote is ever cached.
 */
#ifndef CORE_SETUP_SETUP_SAVER_H
#define CORE_SETUP_SETUP_SAVER_H

#include "core/setup/helper_protocol.h"
#include "core/setup/setup_cache.h"

/*
 * Sends HELPER_DONE once the commands may start, and again after it has served HELPER_SAVE_SETUP.
 * `root` and `view` are the jail's root and workspace, whose HOME has been populated.
 */
_Noreturn void setup_saver_run(int channel, const struct setup_job *,
			       const struct helper_populate *, int root, int view);

#endif
