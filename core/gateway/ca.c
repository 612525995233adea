#include "core/gateway/ca.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/policy/host.h"
#include "core/util/table.h"

#define DAY_S 86400L
#define LIFETIME_DAYS 365
#define ISSUED_MAX 1024

struct ca {
	EVP_PKEY *key, *host_key;
	X509 *certificate;
	struct table issued;
};

struct extension {
	int kind;
	const char *value;
};

static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extension)
{
	X509V3_CTX context = { 0 };

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (; extension->kind; extension++) {
		X509_EXTENSION *made =
			X509V3_EXT_nconf_nid(NULL, &context, extension->kind, extension->value);
		bool added = made && X509_add_ext(certificate, made, -1);

		X509_EXTENSION_free(made);
		if (!added)
			return false;
	}
	return true;
}

/* While the CA has no certificate, the result is self-signed. */
static X509 *issue(const struct ca *ca, EVP_PKEY *key, const char *name,
		   const struct extension *extensions)
{
	X509 *made = X509_new(), *issuer = ca->certificate ? ca->certificate : made;
	X509 *copy = NULL;
	uint64_t serial = 0;

	if (made && RAND_bytes((unsigned char *)&serial, sizeof(serial)) == 1 &&
	    X509_set_version(made, X509_VERSION_3) &&
	    ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial >> 1 | 1) &&
	    X509_gmtime_adj(X509_getm_notBefore(made), -DAY_S) &&
	    X509_gmtime_adj(X509_getm_notAfter(made), LIFETIME_DAYS * DAY_S) &&
	    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
				       (const unsigned char *)name,
				       (int)strnlen(name, ub_common_name), -1, 0) &&
	    X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
	    X509_set_pubkey(made, key) && add_extensions(made, issuer, extensions) &&
	    X509_sign(made, ca->key, EVP_sha256()))
		copy = X509_dup(made); /* A copy caches its DER encoding. */
	X509_free(made);
	return copy;
}

struct ca *ca_new(const char *name, struct error *err)
{
	static const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign,cRLSign" },
		{ NID_subject_key_identifier, "hash" },
		{ 0 },
	};
	struct ca *ca = xcalloc(1, sizeof(*ca));

	ca->key = EVP_EC_gen("P-256");
	ca->host_key = EVP_EC_gen("P-256");
	if (ca->key && ca->host_key && (ca->certificate = issue(ca, ca->key, name, extensions)))
		return ca;
	free(ca);
	error_set(err, "OpenSSL could not make the session's certificate authority");
	return NULL;
}

void ca_add_pem(const struct ca *ca, struct buffer *out)
{
	BIO *memory = BIO_new(BIO_s_mem());
	char *text;
	long length;

	if (!memory || !PEM_write_bio_X509(memory, ca->certificate))
		abort();
	length = BIO_get_mem_data(memory, &text);
	buffer_add(out, text, (size_t)length);
	BIO_free(memory);
}

static void free_certificate(void *certificate)
{
	X509_free(certificate);
}

bool ca_issue_certificate(struct ca *ca, SSL_CTX *context, const char *host)
{
	scoped_free char *name = xasprintf(
		"%s:%s", address_parse(&(struct in6_addr){ 0 }, host) ? "IP" : "DNS", host);
	const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_subject_key_identifier, "hash" },
		{ NID_authority_key_identifier, "keyid" },
		{ NID_subject_alt_name, name },
		{ 0 },
	};
	X509 *certificate = table_get(&ca->issued, host);

	if (!certificate && ca->issued.count >= ISSUED_MAX)
		table_free(&ca->issued, free_certificate);
	if (!certificate && (certificate = issue(ca, ca->host_key, host, extensions)))
		table_put(&ca->issued, host, certificate);
	return certificate &&
	       (SSL_CTX_get0_certificate(context) == certificate ||
		SSL_CTX_use_cert_and_key(context, certificate, ca->host_key, NULL, 1));
}
