/* Has the host's apt resolve, download and verify packages, without root and without installing. */
#ifndef CORE_PACKAGES_APT_H
#define CORE_PACKAGES_APT_H

#include "core/util/text.h"

/*
 * Fetches the packages, and the dependencies that the host lacks, into the archives of the cache at
 * this path. Adds the names of their files to `files`. The caller has locked the cache, and has
 * made an empty draft directory in it.
 */
int apt_fetch(const char *cache_path, const struct strlist *names, struct strlist *files,
	      struct error *);

#endif
