/* Parses DNS queries and answers, and writes replies. Both the jail and the answers are hostile. */
#ifndef CORE_GATEWAY_DNS_MESSAGE_H
#define CORE_GATEWAY_DNS_MESSAGE_H

#include <arpa/nameser.h>

#include "core/util/buffer.h"

struct dns_query {
	unsigned char
		start[NS_HFIXEDSZ + NS_MAXCDNAME + NS_QFIXEDSZ]; /* The header and the question. */
	size_t length;
	unsigned int type;
	char name[NS_MAXDNAME]; /* Special bytes are escaped with a backslash. */
};

/* Returns ns_r_noerror, the code to reply with, or -1 if it deserves no reply. */
int dns_query_parse(struct dns_query *, const void *data, size_t length);

/* Each of these fills an empty buffer. */
void dns_reply_empty(struct buffer *, const struct dns_query *, int code);
void dns_reply_truncated(struct buffer *, const struct dns_query *);
void dns_reply_address(struct buffer *, const struct dns_query *, uint32_t host_order);
/*
 * Copies the SRV, MX or TXT records from a resolver's answer, and nothing else, so that the jail
 * learns no real address. A damaged answer gives SERVFAIL.
 */
void dns_reply_records(struct buffer *, const struct dns_query *, const struct buffer *answer);

#endif
