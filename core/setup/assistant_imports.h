/* Brings in the files that the assistant's instructions import, and those that its settings name.
 */
#ifndef CORE_SETUP_ASSISTANT_IMPORTS_H
#define CORE_SETUP_ASSISTANT_IMPORTS_H

#include "core/setup/layout.h"

/* Adds to the layout's copies and mounts. What a repository's files ask for is only recorded. */
void imports_carry(struct layout *);

#endif
