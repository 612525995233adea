/* The state that the parts of the MCP filter share, with its outputs and reports. */
#ifndef CORE_GATEWAY_MCP_FILTER_STATE_H
#define CORE_GATEWAY_MCP_FILTER_STATE_H

#include <sys/queue.h>

#include "core/gateway/mcp/filter.h"
#include "core/gateway/mcp/message.h"
#include "core/gateway/mcp/tools.h"
#include "core/gateway/service.h"
#include "core/net/mcp_protocol.h"

#define MCP_HELD_MAX 256	       /* The messages that one filter holds. */
#define MCP_HELD_BYTES_MAX (256 << 20) /* Those of all filters. */
#define MCP_REQUESTS_MAX 1024 /* Beyond it, a filter forgets the oldest that is not held. */
#define MCP_TASK_ID_MAX 4096

enum mcp_stage {
	/* In these, the message is held. */
	STAGE_AWAITS_TOOLS,
	STAGE_AWAITS_VERDICT,
	STAGE_AWAITS_INPUTS, /* It is a server's message with inputRequests, asked one by one. */

	STAGE_SENT,	    /* It waits for its response. */
	STAGE_DENIED,	    /* A ping went in its place, whose response is to be replaced. */
	STAGE_AWAITS_RETRY, /* Its result was input_required, and `key` is the retry's. */
	STAGE_IN_TASK,	    /* Its result was a task, and `key` is the task's id. */
};

/* A request that has had no final result, or another message that is held. */
struct mcp_request {
	TAILQ_ENTRY(mcp_request) link;
	struct mcp_filter *filter;
	struct mcp_channel *channel; /* NULL once it is closed. */
	uint64_t connection;
	enum mcp_side from;
	enum mcp_stage stage;
	enum mcp_method method;
	char *key;		 /* From mcp_id_key(). */
	struct mcp_message held; /* In STAGE_DENIED, its bytes are the replacement. */
	size_t held_bytes;
	int64_t question; /* 0 unless the supervisor expects a result or a withdrawal. */

	char *tool;
	char *task;  /* The key of the task that it is about, or NULL. */
	char *retry; /* In STAGE_AWAITS_INPUTS: the key of the call that it answers, or NULL. */
	bool is_stateless, wants_task, is_next_page;
	struct digest content; /* Of a call or read: all that its verdict depended on. */
	unsigned int retries;
	struct json_cursor inputs; /* In STAGE_AWAITS_INPUTS, it is at the one that is asked. */
};

struct mcp_channel {
	LIST_ENTRY(mcp_channel) link;
	struct mcp_filter *filter;
	uint64_t connection;
	mcp_output_fn *output;
	mcp_header_check_fn *find_wrong_header; /* Or NULL. */
	void *context;
	bool has_client_written;

	/* The filter's own listing of the tools. The timer is NULL unless one is under way. */
	struct event *fetch_timer;
	char fetch_id[64];
	unsigned int fetched_pages;
};

struct mcp_filter {
	struct service *service;
	char *server, *identity;
	enum mcp_topology topology;
	bool is_released;
	LIST_HEAD(mcp_channels, mcp_channel) channels;
	TAILQ_HEAD(mcp_requests, mcp_request) requests; /* The oldest is first. */
	size_t request_count, held_count;
	struct mcp_tools tools;
	char own_id_start[32]; /* The ids of the filter's requests start with this random text. */
	uint64_t own_ids;
	struct table allowed_inputs; /* A task repeats its inputRequests each time it is polled. */
	unsigned int stray_lines;
};

static inline enum mcp_side mcp_other_side(enum mcp_side side)
{
	return side == MCP_CLIENT ? MCP_SERVER : MCP_CLIENT;
}

static inline bool mcp_request_is_held(const struct mcp_request *request)
{
	return request->stage < STAGE_SENT;
}

/* Gives the bytes to the transport, and frees them. They are NULL for MCP_DROP. */
void mcp_output(struct mcp_channel *, enum mcp_side to, enum mcp_delivery, struct buffer *bytes);

/* These fill in the server, and the second also the request's tool and question. */
void mcp_report(const struct mcp_channel *, struct mcp_report, const char *body);
void mcp_request_report(const struct mcp_request *, struct mcp_report, const char *body);

/*
 * Reports a malformed message, and fails the request that it is or answers. `problem` completes
 * "the message ...". A response's request must have been ended.
 */
void mcp_reject(struct mcp_channel *, enum mcp_side from, const struct mcp_message *, int code,
		const char *problem);

/* Fails with RPC_HEADER_MISMATCH if a header disagrees with the client's message. */
int mcp_check_headers(const struct mcp_channel *, const struct mcp_message *, const json_t *schema,
		      struct error *);

/* Starts to track the message, in STAGE_SENT. */
struct mcp_request *mcp_request_new(struct mcp_channel *, enum mcp_side from,
				    const struct mcp_message *);
/* Takes over the message, unless too much is held already. */
int mcp_request_hold(struct mcp_request *, struct mcp_message *, enum mcp_stage, struct error *);
void mcp_request_release(struct mcp_request *); /* Frees the held message: it is now STAGE_SENT. */
void mcp_request_forward(struct mcp_request *); /* Sends it on first. */
/* Reports MCP_ASK, with a new question whose verdict will find the request. */
void mcp_request_ask(struct mcp_request *, struct mcp_report, const char *body);
/* Ends the question without a report, as after a denial. */
void mcp_request_settle(struct mcp_request *);
/* Reports the result if there was a question, and frees the request. */
void mcp_request_finish(struct mcp_request *, size_t bytes, bool is_error, const char *excerpt);
void mcp_request_free(struct mcp_request *); /* Withdraws its question. Accepts NULL. */

/* Finds the request from this side that has the id, and is held or waits for its response. */
struct mcp_request *mcp_request_find(const struct mcp_channel *, enum mcp_side from,
				     struct json_span id);
/* The same for the id of a response, which a server may have turned into a string. */
struct mcp_request *mcp_request_find_answered(const struct mcp_channel *, enum mcp_side from,
					      struct json_span id);
/* Finds one in STAGE_AWAITS_RETRY or STAGE_IN_TASK. The key may be NULL. */
struct mcp_request *mcp_request_find_waiting(const struct mcp_filter *, enum mcp_stage,
					     const char *key);

/*
 * Loads a question's arguments or params, and returns them as JSON to free, which jansson can read.
 * A missing value or null stands for an empty object. The caller also releases *loaded.
 */
char *mcp_question_body(struct json_span, json_t **loaded, struct error *);

static inline bool mcp_needs_verdict(enum mcp_side from, enum mcp_method method)
{
	return from == MCP_CLIENT ? method == METHOD_CALL || method == METHOD_READ
				  : method == METHOD_SAMPLE || method == METHOD_ELICIT;
}

#endif
