/* Builds a run's jail and creates the supervisor's modules, in the order that they need each other.
 */
#ifndef CORE_SUPERVISOR_ASSEMBLY_H
#define CORE_SUPERVISOR_ASSEMBLY_H

#include "core/supervisor/supervisor.h"

/* `first` is the client that started the supervisor. The command begins once the loop runs. */
int assembly_start(struct supervisor *, struct peer *first, struct error *);

#endif
