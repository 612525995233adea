/*
 * The cache of unpacked system packages. A layer has what the host lacks of a set of packages, so
 * it is valid only until the host's own packages change. Its directory mirrors the root.
 */
#ifndef CORE_STORE_PACKAGE_LAYERS_H
#define CORE_STORE_PACKAGE_LAYERS_H

#include "core/util/text.h"

#define PACKAGES_CACHE "packages" /* In the state directory. Whoever changes it locks it. */
/* These are in the cache. */
#define PACKAGES_LAYERS "layers"
#define PACKAGES_ARCHIVES "archives"
#define PACKAGES_LISTS "lists"
#define PACKAGES_DRAFT "draft"

#define DPKG_STATUS "/var/lib/dpkg/status"

/* The layer's path in the cache, to free. The names must be sorted. */
char *package_layer_path(const struct strlist *names);
/* Returns a descriptor that keeps the layer from being deleted, or -1 if there is no such layer. */
int package_layer_hold(int cache, const char *path);
/* Deletes what is outdated or was not used for a month. The caller has locked the cache. */
void package_layers_prune(int cache);
void package_layers_collect(void); /* The same, unless another process has the lock. */

#endif
