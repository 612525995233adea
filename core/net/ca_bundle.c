#include "core/net/ca_bundle.h"

#include <arpa/inet.h>
#include <openssl/evp.h>

#include "core/util/encoding.h"
#include "core/util/file.h"

#define DIRECTORY "/run/fumehood"
#define BUNDLE "ca-bundle.pem"
#define KEY_STORE "ca-bundle.jks"
#define WGET_SETTINGS "wgetrc"
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"
#define TRUST_BYTES_MAX (16 << 20)

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

bool ca_bundle_is_custom(void)
{
	return setting("SSL_CERT_FILE") || setting("SSL_CERT_DIR");
}

/* Only certificates are copied, because the file may have a private key too. Sets errno. */
static int add_file(struct buffer *pem, int dir, const char *path)
{
	scoped_buffer text = { 0 };

	if (file_read(dir, path, &text, TRUST_BYTES_MAX) < 0)
		return -1;
	for (const char *at = buffer_text(&text), *stop;
	     (at = strstr(at, PEM_BEGIN)) && (stop = strstr(at, PEM_END)); at = stop)
		buffer_printf(pem, "%.*s%s\n", (int)(stop - at), at, PEM_END);
	return 0;
}

static void add_directory(struct buffer *pem, const char *directory)
{
	scoped_fd int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	file_list(dir, "", &names);
	/* OpenSSL reads only those that are named by their hash. */
	array_foreach(char *, name, names.items, names.count)
		if (strspn(*name, "0123456789abcdef") == 8 && (*name)[8] == '.')
			add_file(pem, dir, *name);
}

int ca_bundle_read(struct buffer *pem, struct error *err)
{
	const char *const system[] = {
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	};
	const char *own = setting("SSL_CERT_FILE");
	scoped_strlist directories = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(system) && !pem->length; i++)
		add_file(pem, AT_FDCWD, system[i]);
	if (own && add_file(pem, AT_FDCWD, own) < 0) {
		error_errno(err, "read %s", own);
		return error_hint(err, "correct SSL_CERT_FILE, or unset it");
	}
	strlist_split(&directories, setting("SSL_CERT_DIR"), ":");
	for (size_t i = 0; i < directories.count; i++)
		add_directory(pem, directories.items[i]);
	return 0;
}

static void add_number(struct buffer *out, uint32_t value)
{
	buffer_add(out, &(uint32_t){ htonl(value) }, sizeof(value));
}

static void add_java_string(struct buffer *out, const char *text)
{
	buffer_add(out, &(uint16_t){ htons((uint16_t)strlen(text)) }, sizeof(uint16_t));
	buffer_add_text(out, text);
}

static uint32_t add_entries(struct buffer *out, const struct buffer *pem)
{
	uint32_t count = 0;

	for (const char *at = buffer_text(pem), *end;
	     (at = strstr(at, PEM_BEGIN)) && (end = strstr(at += strlen(PEM_BEGIN), PEM_END));
	     count++) {
		scoped_free char *alias = xasprintf("ca%u", count);
		scoped_buffer der = { 0 };

		decode_base64(&der, at, (size_t)(end - at));
		add_number(out, 2); /* This tag means a trusted certificate. */
		add_java_string(out, alias);
		buffer_add(out, &(uint64_t){ 0 }, sizeof(uint64_t)); /* The creation date. */
		add_java_string(out, "X.509");
		add_number(out, (uint32_t)der.length);
		buffer_add(out, buffer_text(&der), der.length);
		at = end;
	}
	return count;
}

/* A JKS file ends in a SHA-1 of its password in UTF-16, a fixed phrase, and its content. */
static void make_key_store(struct buffer *out, const struct buffer *pem)
{
	static const char salt[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
	scoped_buffer entries = { 0 };
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned int size = 0;

	buffer_add(out, salt, sizeof(salt) - 1);
	add_number(out, 0xfeedfeed);
	add_number(out, 2);
	add_number(out, add_entries(&entries, pem));
	buffer_add(out, entries.data, entries.length);
	EVP_Digest(out->data, out->length, digest, &size, EVP_sha1(), NULL);
	buffer_consume(out, sizeof(salt) - 1);
	buffer_add(out, digest, size);
}

/* wget with GnuTLS ignores every variable except the one that names its settings file. */
static void make_wget_settings(struct buffer *out, int root)
{
	scoped_fd int system = file_open_regular(root, "etc/wgetrc");

	if (system >= 0)
		file_read_all(system, out, TRUST_BYTES_MAX);
	buffer_add_text(out, "\nca_certificate = " DIRECTORY "/" BUNDLE "\n");
}

int ca_bundle_install(int root, const struct buffer *pem, struct strlist *environment,
		      struct error *err)
{
	static const char *const variables[] = {
		"SSL_CERT_FILE",
		"CURL_CA_BUNDLE",
		"GIT_SSL_CAINFO",
		"NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE",
		"npm_config_cafile",
		"PIP_CERT",
		"CARGO_HTTP_CAINFO",
		"AWS_CA_BUNDLE",
		"DENO_CERT",
		"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
	};
	scoped_fd int dir = file_make_dirs(root, &DIRECTORY[1], 0755);
	scoped_buffer key_store = { 0 };
	scoped_buffer wget = { 0 };
	const char *java = "JAVA_TOOL_OPTIONS=";

	if (dir < 0)
		return error_errno(err, "make " DIRECTORY " in the jail");
	make_key_store(&key_store, pem);
	make_wget_settings(&wget, root);
	if (file_replace(dir, WGET_SETTINGS, wget.data, wget.length, err) < 0 ||
	    file_replace(dir, BUNDLE, pem->data, pem->length, err) < 0 ||
	    file_replace(dir, KEY_STORE, key_store.data, key_store.length, err) < 0)
		return -1;
	for (size_t i = 0; i < environment->count; i++)
		java = text_starts(environment->items[i], "JAVA_TOOL_OPTIONS=")
			       ? environment->items[i]
			       : java;
	strlist_adopt(environment,
		      xasprintf("%s -Djavax.net.ssl.trustStore=" DIRECTORY "/" KEY_STORE, java));
	strlist_add(environment, "SYSTEM_WGETRC=" DIRECTORY "/" WGET_SETTINGS);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		strlist_adopt(environment, xasprintf("%s=" DIRECTORY "/" BUNDLE, variables[i]));
	return 0;
}
