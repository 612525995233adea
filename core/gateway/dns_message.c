#include "core/gateway/dns_message.h"

#include <resolv.h>
#include <string.h>

#define ADDRESS_TTL_S 3600
#define POINTER_TO_QUESTION (0xc000 | NS_HFIXEDSZ)

/* Offsets in the header, and its flags. */
enum { AT_FLAGS = 2, AT_QUESTIONS = 4, AT_ANSWERS = 6 };
enum {
	FLAG_RESPONSE = 0x8000,
	FLAG_OPCODE = 0x7800,
	FLAG_TRUNCATED = 0x200,
	FLAG_WANTS_RECURSION = 0x100,
	FLAG_HAS_RECURSION = 0x80,
	FLAG_CODE = 0xf,
};

struct reader {
	const unsigned char *start, *at, *end;
};

static unsigned int get16(const unsigned char *at)
{
	return (unsigned int)at[0] << 8 | at[1];
}

static void add16(struct buffer *out, size_t number)
{
	buffer_add_byte(out, (int)(number >> 8 & 0xff));
	buffer_add_byte(out, (int)(number & 0xff));
}

/* Returns the next bytes, or NULL if the message ends before them. */
static const unsigned char *take(struct reader *in, size_t length)
{
	if ((size_t)(in->end - in->at) < length)
		return NULL;
	in->at += length;
	return in->at - length;
}

static bool take_name(struct reader *in, char name[NS_MAXDNAME])
{
	int length = dn_expand(in->start, in->end, in->at, name, NS_MAXDNAME);

	return length > 0 && length <= NS_MAXCDNAME && take(in, (size_t)length);
}

int dns_query_parse(struct dns_query *query, const void *data, size_t length)
{
	struct reader in = { data, data, (const unsigned char *)data + length };
	const unsigned char *header = take(&in, NS_HFIXEDSZ), *kind;

	if (!header || get16(header + AT_FLAGS) & FLAG_RESPONSE)
		return -1;
	memcpy(query->start, header, NS_HFIXEDSZ);
	query->length = NS_HFIXEDSZ;
	if (get16(header + AT_FLAGS) & FLAG_OPCODE)
		return ns_r_notimpl;
	if (get16(header + AT_QUESTIONS) != 1 || !take_name(&in, query->name))
		return ns_r_formerr;
	kind = take(&in, NS_QFIXEDSZ);
	if (!kind)
		return ns_r_formerr;
	query->type = get16(kind);
	query->length = (size_t)(in.at - in.start);
	memcpy(query->start, header, query->length);
	return get16(kind + 2) == ns_c_in ? ns_r_noerror : ns_r_notimpl;
}

static void add_start(struct buffer *out, const struct dns_query *query, unsigned int flags,
		      size_t answers)
{
	buffer_add(out, query->start, AT_FLAGS);
	add16(out, FLAG_RESPONSE | FLAG_HAS_RECURSION | flags |
			   (get16(query->start + AT_FLAGS) & (FLAG_OPCODE | FLAG_WANTS_RECURSION)));
	add16(out, query->length > NS_HFIXEDSZ);
	add16(out, answers);
	add16(out, 0);
	add16(out, 0);
	buffer_add(out, query->start + NS_HFIXEDSZ, query->length - NS_HFIXEDSZ);
}

static void add_record(struct buffer *out, const struct dns_query *query, uint32_t ttl_s,
		       const void *data, size_t length)
{
	add16(out, POINTER_TO_QUESTION);
	add16(out, query->type);
	add16(out, ns_c_in);
	add16(out, ttl_s >> 16);
	add16(out, ttl_s);
	add16(out, length);
	buffer_add(out, data, length);
}

void dns_reply_empty(struct buffer *out, const struct dns_query *query, int code)
{
	add_start(out, query, (unsigned int)code & FLAG_CODE, 0);
}

void dns_reply_truncated(struct buffer *out, const struct dns_query *query)
{
	add_start(out, query, FLAG_TRUNCATED, 0);
}

void dns_reply_address(struct buffer *out, const struct dns_query *query, uint32_t host_order)
{
	const uint32_t wire = htonl(host_order);

	add_start(out, query, ns_r_noerror, 1);
	add_record(out, query, ADDRESS_TTL_S, &wire, sizeof(wire));
}

/* An SRV or MX record is a few numbers and a name, which may point into the rest of the answer. */
static bool copy_target(struct buffer *data, struct reader in, size_t number_bytes)
{
	const unsigned char *numbers = take(&in, number_bytes);
	unsigned char whole[NS_MAXCDNAME];
	char name[NS_MAXDNAME];
	int length;

	if (!numbers || !take_name(&in, name) || in.at != in.end)
		return false;
	length = dn_comp(name, whole, sizeof(whole), NULL, NULL);
	buffer_add(data, numbers, number_bytes);
	buffer_add(data, whole, (size_t)MAX(length, 0));
	return length > 0;
}

static bool copy_strings(struct buffer *data, struct reader in)
{
	buffer_add(data, in.at, (size_t)(in.end - in.at));
	while (in.at < in.end)
		if (!take(&in, 1U + *in.at))
			return false;
	return true;
}

/* Returns 1 for a record of the query's type, 0 for another such as an alias, or -1. */
static int copy_record(struct buffer *out, const struct dns_query *query, struct reader *in)
{
	scoped_buffer data = { 0 };
	char owner[NS_MAXDNAME];
	const unsigned char *fixed = take_name(in, owner) ? take(in, NS_RRFIXEDSZ) : NULL;
	const unsigned char *start = fixed ? take(in, get16(fixed + 8)) : NULL;
	const struct reader content = { in->start, start, in->at };

	if (!start)
		return -1;
	if (get16(fixed) != query->type || get16(fixed + 2) != ns_c_in)
		return 0;
	if (query->type == ns_t_txt ? !copy_strings(&data, content)
				    : !copy_target(&data, content, query->type == ns_t_srv ? 6 : 2))
		return -1;
	add_record(out, query, get16(fixed + 4) << 16 | get16(fixed + 6), buffer_text(&data),
		   data.length);
	return 1;
}

/* Returns the number of records, or -1. */
static int copy_records(struct buffer *out, const struct dns_query *query, struct reader *in)
{
	const unsigned char *header = take(in, NS_HFIXEDSZ);
	char name[NS_MAXDNAME];
	int count = 0;

	if (!header || get16(header + AT_FLAGS) & FLAG_TRUNCATED ||
	    get16(header + AT_QUESTIONS) != 1 || !take_name(in, name) || !take(in, NS_QFIXEDSZ))
		return -1;
	for (unsigned int left = get16(header + AT_ANSWERS); left; left--) {
		int copied = copy_record(out, query, in);

		if (copied < 0 || query->length + out->length > NS_MAXMSG)
			return -1;
		count += copied;
	}
	return count;
}

void dns_reply_records(struct buffer *out, const struct dns_query *query,
		       const struct buffer *answer)
{
	const unsigned char *start = (const unsigned char *)buffer_text(answer);
	struct reader in = { start, start, start + answer->length };
	scoped_buffer records = { 0 };
	int count = copy_records(&records, query, &in);

	if (count < 0) {
		dns_reply_empty(out, query, ns_r_servfail);
		return;
	}
	add_start(out, query, get16(start + AT_FLAGS) & FLAG_CODE, (size_t)count);
	buffer_add(out, buffer_text(&records), records.length);
}
