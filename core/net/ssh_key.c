#include "core/net/ssh_key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/sha.h>

#include "core/util/encoding.h"
#include "core/util/text.h"

#define CERTIFIED "-cert-v01@openssh.com"
#define RSA_BITS_MIN 1024

/* The inputs of EVP_DigestVerify. */
struct verifier {
	EVP_PKEY *key;
	const char *digest;
	struct buffer signature;
};

/* A key's fields, and the two parts of a signature. */
struct signed_by {
	const struct ssh_key_type *type;
	struct ssh_bytes fields, algorithm, signature;
};

struct ssh_key_type {
	const char *name, *certificate_name;
	int field_count;
	void (*prepare)(struct verifier *, struct signed_by); /* It leaves no key if it fails. */
	const char *curve, *digest;
};

static void prepare_ed25519(struct verifier *out, struct signed_by by)
{
	const struct ssh_bytes point = ssh_take_string(&by.fields);

	buffer_add(&out->signature, by.signature.data, by.signature.length);
	if (ssh_bytes_are(by.algorithm, by.type->name))
		out->key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, point.data,
						       point.length);
}

static BIGNUM *take_integer(struct ssh_bytes *from)
{
	const struct ssh_bytes bytes = ssh_take_string(from);

	return BN_bin2bn(bytes.data, (int)bytes.length, NULL);
}

static EVP_PKEY *make_key(const char *kind, OSSL_PARAM *parameters)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, kind, NULL);
	EVP_PKEY *key = NULL;

	if (context && parameters && EVP_PKEY_fromdata_init(context) == 1)
		EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
	EVP_PKEY_CTX_free(context);
	return key;
}

static void prepare_rsa(struct verifier *out, struct signed_by by)
{
	BIGNUM *exponent = take_integer(&by.fields);
	BIGNUM *modulus = take_integer(&by.fields);
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();

	out->digest = ssh_bytes_are(by.algorithm, "rsa-sha2-512")   ? "SHA512"
		      : ssh_bytes_are(by.algorithm, "rsa-sha2-256") ? "SHA256"
		      : ssh_bytes_are(by.algorithm, "ssh-rsa")	    ? "SHA1"
								    : NULL;
	if (out->digest && exponent && modulus && builder && BN_num_bits(modulus) >= RSA_BITS_MIN &&
	    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
	    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent)) {
		OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);

		out->key = make_key("RSA", parameters);
		OSSL_PARAM_free(parameters);
		/* Some servers drop a signature's leading zeros. */
		for (size_t i = by.signature.length; i < (size_t)BN_num_bytes(modulus); i++)
			buffer_add_byte(&out->signature, 0);
		buffer_add(&out->signature, by.signature.data, by.signature.length);
	}
	OSSL_PARAM_BLD_free(builder);
	BN_free(exponent);
	BN_free(modulus);
}

/* SSH has two integers where OpenSSL wants DER. */
static void add_ecdsa_signature(struct buffer *out, struct ssh_bytes signature)
{
	BIGNUM *r = take_integer(&signature);
	BIGNUM *s = take_integer(&signature);
	ECDSA_SIG *pair = ECDSA_SIG_new();
	unsigned char *der = NULL;
	int length = 0;

	if (pair && ssh_is_finished(&signature) && ECDSA_SIG_set0(pair, r, s)) {
		length = i2d_ECDSA_SIG(pair, &der);
	} else {
		BN_free(r);
		BN_free(s);
	}
	if (length > 0)
		buffer_add(out, der, (size_t)length);
	OPENSSL_free(der);
	ECDSA_SIG_free(pair);
}

static void prepare_ecdsa(struct verifier *out, struct signed_by by)
{
	const struct ssh_bytes curve = ssh_take_string(&by.fields);
	const struct ssh_bytes point = ssh_take_string(&by.fields);
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, (char *)by.type->curve,
						 0),
		OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, (void *)point.data,
						  point.length),
		OSSL_PARAM_construct_end(),
	};

	out->digest = by.type->digest;
	add_ecdsa_signature(&out->signature, by.signature);
	if (ssh_bytes_are(by.algorithm, by.type->name) &&
	    ssh_bytes_are(curve, strrchr(by.type->name, '-') + 1))
		out->key = make_key("EC", parameters);
}

#define NAMED(name) name, name CERTIFIED
#define NAMED_BY_OPENSSH(name) name "@openssh.com", name CERTIFIED

static const struct ssh_key_type types[] = {
	{ NAMED("ssh-ed25519"), 1, .prepare = prepare_ed25519 },
	{ NAMED("ssh-rsa"), 2, .prepare = prepare_rsa },
	{ NAMED("ecdsa-sha2-nistp256"), 2, prepare_ecdsa, "P-256", "SHA256" },
	{ NAMED("ecdsa-sha2-nistp384"), 2, prepare_ecdsa, "P-384", "SHA384" },
	{ NAMED("ecdsa-sha2-nistp521"), 2, prepare_ecdsa, "P-521", "SHA512" },
	{ NAMED("ssh-dss"), .field_count = 4 },
	{ NAMED_BY_OPENSSH("sk-ssh-ed25519"), .field_count = 2 },
	{ NAMED_BY_OPENSSH("sk-ecdsa-sha2-nistp256"), .field_count = 3 },
};

static void take_certificate(struct ssh_key *key, struct ssh_bytes *rest, struct ssh_bytes whole)
{
	ssh_take_number(rest, sizeof(uint64_t)); /* The serial number. */
	key->role = ssh_take_number(rest, sizeof(uint32_t));
	ssh_take_string(rest); /* The key's id. */
	key->principals = ssh_take_string(rest);
	key->valid_after = ssh_take_number(rest, sizeof(uint64_t));
	key->valid_before = ssh_take_number(rest, sizeof(uint64_t));
	key->critical_options = ssh_take_string(rest);
	ssh_take_string(rest); /* The extensions. */
	ssh_take_string(rest); /* A reserved field. */
	key->authority = ssh_take_string(rest);
	key->signed_part = ssh_take_bytes(&whole, whole.length - rest->length);
	key->signature = ssh_take_string(rest);
}

bool ssh_key_parse(struct ssh_key *key, struct ssh_bytes whole)
{
	struct ssh_bytes rest = whole;
	const struct ssh_bytes name = ssh_take_string(&rest);

	*key = (struct ssh_key){ 0 };
	array_foreach(const struct ssh_key_type, type, types, ARRAY_SIZE(types))
		if (ssh_bytes_are(name, type->name) || ssh_bytes_are(name, type->certificate_name))
			key->type = type;
	if (!key->type)
		return false;
	key->is_certificate = !ssh_bytes_are(name, key->type->name);
	if (key->is_certificate)
		ssh_take_string(&rest); /* The nonce. */
	key->fields = rest;
	for (int i = 0; i < key->type->field_count; i++)
		ssh_take_string(&rest);
	key->fields.length -= rest.length;
	if (key->is_certificate)
		take_certificate(key, &rest, whole);
	return ssh_is_finished(&rest);
}

bool ssh_key_equal(const struct ssh_key *a, const struct ssh_key *b)
{
	return a->type == b->type && ssh_bytes_equal(a->fields, b->fields);
}

char *ssh_key_fingerprint(struct ssh_bytes bytes)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	scoped_buffer plain = { 0 };
	struct buffer text = { 0 };
	struct ssh_key key;

	if (ssh_key_parse(&key, bytes)) {
		ssh_add_text(&plain, key.type->name);
		buffer_add(&plain, key.fields.data, key.fields.length);
		bytes = ssh_bytes_of(&plain);
	}
	SHA256(bytes.data, bytes.length, digest);
	buffer_add_text(&text, "SHA256:");
	encode_base64(&text, digest, sizeof(digest));
	buffer_truncate(&text, strcspn(text.data, "="));
	return buffer_take(&text);
}

bool ssh_key_verify(const struct ssh_key *key, struct ssh_bytes data, struct ssh_bytes signature)
{
	struct signed_by by = { key->type, .fields = key->fields };
	struct verifier verifier = { 0 };
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool is_valid;

	by.algorithm = ssh_take_string(&signature);
	by.signature = ssh_take_string(&signature);
	if (key->type->prepare && ssh_is_finished(&signature))
		key->type->prepare(&verifier, by);
	signature = ssh_bytes_of(&verifier.signature);
	is_valid = context && verifier.key &&
		   EVP_DigestVerifyInit_ex(context, NULL, verifier.digest, NULL, NULL, verifier.key,
					   NULL) == 1 &&
		   EVP_DigestVerify(context, signature.data, signature.length, data.data,
				    data.length) == 1;
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(verifier.key);
	buffer_free(&verifier.signature);
	return is_valid;
}

bool ssh_key_from_text(struct buffer *out, const char *text)
{
	const char *name = text + strspn(text, " \t");
	size_t length = strcspn(name, " \t\r\n");
	const char *digits = name + length + strspn(name + length, " \t");
	const struct ssh_bytes type = { (const unsigned char *)name, .length = length };
	struct ssh_bytes decoded;

	buffer_truncate(out, 0);
	decode_base64(out, digits, strcspn(digits, " \t\r\n"));
	decoded = ssh_bytes_of(out);
	return length && ssh_bytes_equal(ssh_take_string(&decoded), type);
}

void ssh_key_add_text(struct buffer *out, struct ssh_bytes key)
{
	struct ssh_bytes rest = key;
	const struct ssh_bytes name = ssh_take_string(&rest);

	buffer_add(out, name.data, name.length);
	buffer_add_byte(out, ' ');
	encode_base64(out, key.data, key.length);
}
