#include "core/net/ca_bundle.h"

#include <arpa/inet.h>

#include "core/util/encoding.h"
#include "core/util/file.h"
#include "core/util/nettle.h"
#include "core/util/path.h"

#define DIRECTORY "/run/fumehood"
#define KEY_STORE "ca-bundle.jks"
#define WGET_SETTINGS "wgetrc"
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"
#define BLANKS " \t\r\n"
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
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

/* A certificate that lacks its last line must not extend over a key that follows it. */
void ca_bundle_list_text(struct strlist *out, const char *text)
{
	for (const char *at = text; (at = strstr(at, PEM_BEGIN));) {
		const char *body = at + strlen(PEM_BEGIN);
		scoped_buffer one = { 0 };

		at = strchrnul(body, '-');
		if (!text_starts(at, PEM_END))
			continue;
		buffer_add_text(&one, PEM_BEGIN "\n");
		while ((body += strspn(body, BLANKS)) < at) {
			size_t length = strcspn(body, BLANKS "-");

			buffer_add(&one, body, length);
			buffer_add_byte(&one, '\n');
			body += length;
		}
		buffer_add_text(&one, PEM_END "\n");
		if (strspn(one.data, BASE64 "- \n") == one.length)
			strlist_adopt(out, buffer_take(&one));
	}
}

static int list_file(struct strlist *out, int dir, const char *path)
{
	scoped_buffer text = { 0 };

	if (file_read(dir, path, &text, TRUST_BYTES_MAX) < 0)
		return -1;
	ca_bundle_list_text(out, buffer_text(&text));
	return 0;
}

int ca_bundle_list_path(struct strlist *out, const char *path)
{
	scoped_fd int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	if (dir < 0)
		return list_file(out, AT_FDCWD, path);
	file_list(dir, "", &names);
	/* OpenSSL reads only those that are named by their hash. */
	array_foreach(char *, name, names.items, names.count)
		if (strspn(*name, "0123456789abcdef") == 8 && (*name)[8] == '.')
			list_file(out, dir, *name);
	return 0;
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
	scoped_strlist directories = { 0 }, found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(system) && !pem->length; i++)
		if (file_read(AT_FDCWD, system[i], pem, TRUST_BYTES_MAX) == 0 && pem->length)
			buffer_add_byte(pem, '\n');
	if (own && list_file(&found, AT_FDCWD, own) < 0) {
		error_errno(err, "read %s", own);
		return error_hint(err, "correct SSL_CERT_FILE, or unset it");
	}
	strlist_split(&directories, setting("SSL_CERT_DIR"), ":");
	for (size_t i = 0; i < directories.count; i++)
		ca_bundle_list_path(&found, directories.items[i]);
	for (size_t i = 0; i < found.count; i++)
		buffer_add_text(pem, found.items[i]);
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
	unsigned char digest[SHA1_DIGEST_SIZE];
	struct sha1_ctx hash;

	buffer_add(out, salt, sizeof(salt) - 1);
	add_number(out, 0xfeedfeed);
	add_number(out, 2);
	add_number(out, add_entries(&entries, pem));
	buffer_add(out, entries.data, entries.length);
	sha1_init(&hash);
	sha1_update(&hash, out->length, (const uint8_t *)out->data);
	NETTLE_FINISH(sha1_digest, &hash, digest);
	buffer_consume(out, sizeof(salt) - 1);
	buffer_add(out, digest, sizeof(digest));
}

/* wget with GnuTLS ignores every variable except the one that names its settings file. */
static void make_wget_settings(struct buffer *out, int root)
{
	scoped_fd int system = file_open_regular(root, "etc/wgetrc");

	if (system >= 0)
		file_read_all(system, out, TRUST_BYTES_MAX);
	buffer_add_text(out, "\nca_certificate = " CA_BUNDLE_PATH "\n");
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
		"CONDA_SSL_VERIFY",
		"MAMBA_SSL_VERIFY",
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
	    file_replace(dir, path_base(CA_BUNDLE_PATH), pem->data, pem->length, err) < 0 ||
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
		strlist_adopt(environment, xasprintf("%s=" CA_BUNDLE_PATH, variables[i]));
	return 0;
}
