/* Finds the certificate authorities that the user's tools trust, and the system does not. */
#ifndef CORE_SETUP_COMPANY_CAS_H
#define CORE_SETUP_COMPANY_CAS_H

#include "core/git/settings.h"
#include "core/setup/layout.h"

/*
 * Returns the certificates under network.ca_files and network.ca_settings, to add to those of
 * ca_bundle_read(), as PEM, to free. The layout's settings that name a file then name the jail's.
 */
char *company_cas_collect(struct layout *, const struct policy *, const struct git_settings *);

#endif
