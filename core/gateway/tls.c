#include "core/gateway/tls.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/policy/host.h"
#include "core/util/table.h"

#define HTTP_1 "\x08http/1."
#define HTTP_1_1 HTTP_1 "1"
#define HTTP_2 "\x02h2"
#define READ_AHEAD_BYTES (64 << 10)
/* These are OpenSSL's default TLS 1.3 suites, with the fastest first as in browsers. */
#define SUITES "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"
#define SESSIONS_MAX 256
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

/* Otherwise OpenSSL's first use loads the system's settings, which a confined process cannot. */
static void start_openssl(void)
{
	OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
}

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

	start_openssl();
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

/* Returns a borrowed certificate, or NULL. */
static X509 *certificate_for(struct ca *ca, const char *host)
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
	return certificate;
}

/* Returns the entry of an ALPN list that starts with this length and text, or NULL. */
static const unsigned char *find_protocol(const unsigned char *list, size_t size, const char *start)
{
	for (size_t at = 0; at < size; at += list[at] + 1U)
		if (at + list[at] < size && list[at] == *start &&
		    memcmp(list + at, start, strlen(start)) == 0)
			return list + at;
	return NULL;
}

/* The extension holds the list's length, the type 0, the name's length, and the name. Any other
 * content gives the name "?". */
static void read_name(SSL *tls, char *name)
{
	const unsigned char *list;
	size_t size;

	if (!SSL_client_hello_get0_ext(tls, TLSEXT_TYPE_server_name, &list, &size))
		return;
	*name = '?';
	if (size > 5 && size - 5 <= HOST_MAX + 1 && !list[2] &&
	    (size_t)(list[3] << 8 | list[4]) == size - 5 && !memchr(list + 5, 0, size - 5))
		memcpy(name, list + 5, size - 5);
}

static int on_hello(SSL *tls, int *alert UNUSED, void *context UNUSED)
{
	struct tls_hello *hello = SSL_get_app_data(tls);
	const unsigned char *list;
	size_t size;

	if (hello->name) {
		read_name(tls, hello->name);
		return SSL_CLIENT_HELLO_RETRY;
	}
	if (!hello->offers_http1 && !hello->offers_http2 &&
	    SSL_client_hello_get0_ext(tls, TLSEXT_TYPE_application_layer_protocol_negotiation,
				      &list, &size) &&
	    size > 2) {
		hello->offers_http1 = find_protocol(list + 2, size - 2, HTTP_1);
		hello->offers_http2 = find_protocol(list + 2, size - 2, HTTP_2);
		hello->awaits_server = hello->offers_http2;
	}
	return hello->awaits_server ? SSL_CLIENT_HELLO_RETRY : SSL_CLIENT_HELLO_SUCCESS;
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
	SSL_CTX *context;

	start_openssl();
	context = SSL_CTX_new(method);
	if (!context)
		abort();
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_ciphersuites(context, SUITES);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE |
					  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
					  SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_read_ahead(context, 1);
	SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD_BYTES);
	return context;
}

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *length,
			   const unsigned char *offered, unsigned int size, void *context UNUSED)
{
	const struct tls_hello *hello = SSL_get_app_data(tls);
	const unsigned char *entry =
		find_protocol(offered, size, hello->gets_http2 ? HTTP_2 : HTTP_1);

	if (!entry)
		return SSL_TLSEXT_ERR_ALERT_FATAL;
	*chosen = entry + 1;
	*length = *entry;
	return SSL_TLSEXT_ERR_OK;
}

/* Returns a TLS server that has not begun its handshake. */
static SSL *new_server(struct service *service)
{
	SSL *tls;

	if (!service->towards_client) {
		SSL_CTX *context = service->towards_client = new_context(TLS_server_method());

		SSL_CTX_set_client_hello_cb(context, on_hello, NULL);
		SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
		SSL_CTX_set_num_tickets(context, 0);
		/* This side never leaves the machine, so a few fast algorithms are enough. */
		SSL_CTX_set1_groups_list(context, "X25519:P-256");
		SSL_CTX_set1_sigalgs_list(context, "ECDSA+SHA256:ECDSA+SHA384");
		SSL_CTX_set_cipher_list(context, "ECDHE+ECDSA+AES:ECDHE+ECDSA+CHACHA20");
		SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_NO_TICKET);
		SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
	}
	tls = SSL_new(service->towards_client);
	if (!tls)
		abort();
	SSL_set_accept_state(tls);
	return tls;
}

enum hello tls_read_hello(struct service *service, const char *data, size_t length,
			  char name[HOST_MAX + 2])
{
	SSL *tls = new_server(service);
	BIO *input = BIO_new_mem_buf(data, (int)length);
	struct tls_hello hello = { .name = name };
	int outcome;

	if (!input)
		abort();
	memset(name, 0, HOST_MAX + 2);
	BIO_set_mem_eof_return(input, -1);
	SSL_set_bio(tls, input, BIO_new(BIO_s_null()));
	SSL_set_app_data(tls, &hello);
	ERR_clear_error();
	outcome = SSL_get_error(tls, SSL_accept(tls));
	SSL_free(tls);
	ERR_clear_error();
	return outcome == SSL_ERROR_WANT_CLIENT_HELLO_CB ? HELLO_READ
	       : outcome == SSL_ERROR_WANT_READ		 ? HELLO_INCOMPLETE
							 : HELLO_INVALID;
}

SSL *tls_towards_client(struct gateway_connection *connection)
{
	struct ca *ca = connection->service->ca;
	X509 *certificate = certificate_for(ca, connection->plan.allowed.host);
	SSL *tls = new_server(connection->service);

	SSL_set_app_data(tls, &connection->hello);
	if (certificate && SSL_use_cert_and_key(tls, certificate, ca->host_key, NULL, 1) &&
	    SSL_set_fd(tls, connection->client))
		return tls;
	SSL_free(tls);
	return NULL;
}

static void load_trust(SSL_CTX *context, const char *pem)
{
	BIO *memory = BIO_new_mem_buf(pem, -1);

	while (memory && !BIO_eof(memory)) {
		X509 *certificate = PEM_read_bio_X509(memory, NULL, NULL, NULL);

		if (certificate)
			X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
		X509_free(certificate);
	}
	BIO_free(memory);
	ERR_clear_error();
}

static char *session_key(const struct endpoint *server)
{
	return xasprintf("%s %d", server->host, server->port);
}

static void free_session(void *session)
{
	SSL_SESSION_free(session);
}

/* OpenSSL offers a session only once the handshake, and so the verification, has succeeded. */
static int on_session(SSL *tls, SSL_SESSION *session)
{
	const struct gateway_connection *connection = SSL_get_app_data(tls);
	struct table *sessions = &connection->service->tls_sessions;
	scoped_free char *key = session_key(&connection->plan.allowed);

	if (sessions->count >= SESSIONS_MAX)
		table_free(sessions, free_session);
	free_session(table_put(sessions, key, session));
	return 1;
}

SSL_CTX *tls_new_verifier(const char *trusted_pem)
{
	SSL_CTX *context = new_context(TLS_client_method());

	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_alpn_protos(context, (const unsigned char *)HTTP_1_1, strlen(HTTP_1_1));
	load_trust(context, trusted_pem);
	return context;
}

SSL *tls_new_client(SSL_CTX *verifier, int socket, const char *host)
{
	SSL *tls = SSL_new(verifier);

	if (!tls)
		abort();
	SSL_set_connect_state(tls);
	SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	if (SSL_set_fd(tls, socket) &&
	    (address_parse(&(struct in6_addr){ 0 }, host)
		     ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host)
		     : SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host)))
		return tls;
	SSL_free(tls);
	return NULL;
}

SSL *tls_towards_server(struct gateway_connection *connection)
{
	struct service *service = connection->service;
	scoped_free char *key = session_key(&connection->plan.allowed);
	SSL *tls;

	if (!service->towards_server) {
		service->towards_server = tls_new_verifier(service->config->trusted_pem);
		SSL_CTX_set_session_cache_mode(service->towards_server,
					       SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
		SSL_CTX_sess_set_new_cb(service->towards_server, on_session);
	}
	tls = tls_new_client(service->towards_server, connection->server,
			     connection->plan.allowed.host);
	if (tls) {
		SSL_set_session(tls, table_get(&service->tls_sessions, key));
		SSL_set_app_data(tls, connection);
	}
	return tls;
}

void tls_offer_protocols(SSL *tls, const struct tls_hello *hello)
{
	const char *list = hello->offers_http1 ? HTTP_2 HTTP_1_1 : HTTP_2;

	if (hello->offers_http2)
		SSL_set_alpn_protos(tls, (const unsigned char *)list, (unsigned int)strlen(list));
}

bool tls_has_chosen_http2(const SSL *tls)
{
	const unsigned char *name;
	unsigned int length;

	SSL_get0_alpn_selected(tls, &name, &length);
	return length == 2 && memcmp(name, "h2", 2) == 0;
}

char *tls_problem(const SSL *tls)
{
	const char *reason = ERR_reason_error_string(ERR_peek_last_error());
	long verdict = SSL_get_verify_result(tls);
	bool lacks_root = verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
			  verdict == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN ||
			  verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT ||
			  verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
			  verdict == X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE;

	if (verdict != X509_V_OK)
		return xasprintf("%s%s", X509_verify_cert_error_string(verdict),
				 lacks_root ? ". If it has a CA of its own, name that in "
					      "SSL_CERT_FILE on the host"
					    : "");
	return xstrdup(reason ? reason : "it hung up");
}
