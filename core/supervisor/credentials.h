/* Fetches real credentials on the host, keeps them fresh, and gives the jail placeholders. */
#ifndef CORE_SUPERVISOR_CREDENTIALS_H
#define CORE_SUPERVISOR_CREDENTIALS_H

#include "core/supervisor/network.h"

int credentials_load(struct network *, struct strlist *environment, struct error *);
void credentials_begin(struct network *); /* Tells of those that could not be fetched. */
void credentials_refresh(struct network *, uint32_t which); /* Now, as after a 401. */

#endif
