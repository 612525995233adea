/* Plants fake credentials in the private home directory, and hears from inotify when one is opened.
 */
#ifndef CORE_SUPERVISOR_DECOYS_H
#define CORE_SUPERVISOR_DECOYS_H

#include "core/secrets/known_values.h"
#include "core/supervisor/supervisor.h"

/* Adds their values, which are the same in each run of a session. */
int decoys_plant(struct supervisor *, struct known_values *, struct error *);
/* Those that keep honest tools from opening a decoy. Accepts NULL. */
void decoys_add_variables(const struct decoys *, struct strlist *variables);
/* Records the reads so far, so that the next verdict can know of them. Accepts NULL. */
void decoys_poll(struct decoys *);

#endif
