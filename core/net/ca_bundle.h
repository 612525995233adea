/* Reads the certificates that the host trusts, and makes the jail's programs trust a bundle. */
#ifndef CORE_NET_CA_BUNDLE_H
#define CORE_NET_CA_BUNDLE_H

#include "core/util/buffer.h"
#include "core/util/text.h"

#define CA_BUNDLE_PATH "/run/fumehood/ca-bundle.pem" /* In the jail. */

/* Each adds the certificates as PEM, and nothing else, because a file may have a private key too.
 */
void ca_bundle_list_text(struct strlist *out, const char *text);
int ca_bundle_list_path(struct strlist *out, const char *path); /* Also a directory. Sets errno. */

bool ca_bundle_is_custom(void); /* Whether SSL_CERT_FILE or SSL_CERT_DIR adds any. */
int ca_bundle_read(struct buffer *pem, struct error *); /* Appends the system's and those. */
/*
 * Writes `pem` beneath the jail's root, also as a Java key store, and adds variables that name it.
 */
int ca_bundle_install(int root, const struct buffer *pem, struct strlist *environment,
		      struct error *);

#endif
